"""Every built-in design has the verdicts, lengths and state count that TLC gives it."""

import re

import pytest

from schedcheck.engines.explore import run_together
from schedcheck.engines.tlc.engine import as_tlc_should_see_it
from schedcheck.explain.narration import Narrator
from schedcheck.plan import targets
from schedcheck.plan.expressions import with_model_values
from schedcheck.records import replace
from schedcheck.results import Outcome
from schedcheck.tla.printing import show
from schedcheck.tla.sources import Module, Sources
from schedcheck.trace.confirm import confirm
from support import checks, named, plain_tlc, quiet

DESIGNS = [
    pytest.param(path, design, id=f"{model}-{design}")
    for model, path in targets.built_in_models().items()
    for design in targets.load(path).manifest.designs
]


def by_tlc(check, watched=(), loop=None):
    """An invariant that is only watched says when it first fails, so that one run serves all.

    With `loop`, TLC must find its counterexample among that trace's states. Any that it finds
    there is one of the whole spec, since a constraint does not change what is enabled.
    """
    setup = as_tlc_should_see_it(check).setup
    sources, sections = setup.parsed.sources, dict(setup.config.sections)
    lines = ["---- MODULE Watching ----", f"EXTENDS {sources.root}", "Tlc == INSTANCE TLC"]
    if loop:
        lines[1] += ", TLC"
        names = setup.config.model_values() - setup.parsed.root_scope.keys()
        lines += [f"CONSTANT {name}" for name in names]
        setup = replace(setup, config=with_model_values(setup.config, sorted(names)))
        lines.append("OnTheTrace ==")
        for state in loop.states():
            pairs = zip(setup.spec.variables, state, strict=True)
            lines.append(
                "  \\/ " + " /\\ ".join(f"{name} = {show(value)}" for name, value in pairs)
            )
        sections["CONSTRAINT"] = [*sections.get("CONSTRAINT", ()), named("OnTheTrace")]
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


def confirmed(check, run):
    return confirm(
        check.setup.evaluator, run.states, check.properties, check.goal.deadlock, run.loop
    )


@pytest.mark.parametrize(("manifest", "design"), DESIGNS)
def test_the_design(manifest, design):
    *failing, rest = own = checks(manifest, engine="explore", designs=(design,), workers=1)
    outcomes = dict(run_together(own, quiet))
    assert all(isinstance(outcome, Outcome) for outcome in outcomes.values())
    watched = {}
    for index, check in enumerate(failing):
        trace = confirmed(check, outcomes[index].run)
        assert trace.property == check.goal.label
        if check.goal.expects == "violated":  # The model's picture shows what is wrong.
            assert "mark='bad'" in repr(Narrator(check.setup).scenes(trace.steps)[-1].picture)
        if check.goal.claims and check.goal.claims[0].keyword == "INVARIANT":
            watched[check.goal.claims[0].name.text] = len(trace.steps) - 1
            continue
        printed = by_tlc(check, loop=None if trace.loop is None else trace)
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


def test_keeping_tlc_to_a_trace_makes_no_violation_of_its_own():
    own = checks(targets.built_in_models()["gang"], engine="explore", designs=("task-gated",))
    check = next(check for check in own if check.goal.label == "GangForms")
    ((_, outcome),) = run_together([check], quiet)
    trace = confirmed(check, outcome.run)
    short = replace(trace, steps=trace.steps[: trace.loop - 1])
    assert "No error has been found" in by_tlc(check, loop=short)
