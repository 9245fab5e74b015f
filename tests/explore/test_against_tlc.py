"""Every built-in design has the verdicts, lengths and state count that TLC gives it."""

import re
from dataclasses import replace

import pytest

from schedcheck.engines.explore import run_together
from schedcheck.engines.tlc.engine import as_tlc_should_see_it
from schedcheck.model import targets
from schedcheck.tla.sources import Module, Sources
from support import checks, named, plain_tlc, quiet

DESIGNS = [
    pytest.param(path, design, id=f"{model}-{design}")
    for model, path in targets.built_in_models().items()
    for design in targets.load(path).manifest.designs
]


def by_tlc(check, watched=()):
    """An invariant that is only watched says when it first fails, so that one run serves all."""
    setup = as_tlc_should_see_it(check).setup
    sources, sections = setup.parsed.sources, dict(setup.config.sections)
    lines = ["---- MODULE Watching ----", f"EXTENDS {sources.root}", "Tlc == INSTANCE TLC"]
    for i, name in enumerate(watched, 1):
        told = f'Tlc!TLCSet({i}, TRUE) /\\ Tlc!PrintT(<<"failed", {i}, Tlc!TLCGet("level")>>)'
        lines += [
            f"ASSUME Tlc!TLCSet({i}, FALSE)",
            f"Watch{i} == Tlc!TLCGet({i}) \\/ {name} \\/ ({told})",
        ]
        sections["INVARIANT"] = [*sections.get("INVARIANT", ()), named(f"Watch{i}")]
    whole = Sources(
        "Watching", {**sources.modules, "Watching": Module("", "\n".join([*lines, "===="]))}
    )
    setup = replace(setup, config=replace(setup.config, sections=sections))
    return plain_tlc(
        setup,
        *["-deadlock"] * (not check.goal.deadlock),
        sources=whole,
        is_long=check.goal.expects == "holds",
    )


@pytest.mark.parametrize(("manifest", "design"), DESIGNS)
def test_the_design(manifest, design):
    *failing, rest = own = checks(manifest, engine="explore", designs=(design,), workers=1)
    outcomes = dict(run_together(own, quiet))
    assert {outcome.explored_by for outcome in outcomes.values()} == {"native"}
    watched = {}
    for index, check in enumerate(failing):
        trace = outcomes[index].trace
        assert trace.property == check.goal.label
        if check.goal.claims and check.goal.claims[0].keyword == "INVARIANT":
            watched[check.goal.claims[0].name.text] = len(trace.steps) - 1
            continue
        printed = by_tlc(check)
        assert re.search("Error: .*(violated|Deadlock reached)", printed), printed
        if trace.loop is None:
            assert len(re.findall(r"^State \d+:", printed, re.MULTILINE)) == len(trace.steps)
    printed = by_tlc(rest, watched)
    assert "No error has been found" in printed, printed
    assert outcomes[len(failing)].verdict == "holds"
    count = re.search(r"^\d+ states generated, (\d+) distinct states found", printed, re.MULTILINE)
    assert int(count[1]) == outcomes[len(failing)].distinct_states
    # In an invariant, the embedded TLC gives the level of the state before: the number of steps.
    failures = sorted(
        tuple(map(int, pair)) for pair in re.findall(r'"failed", (\d+), (\d+)', printed)
    )
    assert failures == [*enumerate(watched.values(), 1)]
