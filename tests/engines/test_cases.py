"""Specs on which a careless checker passes, and public scheduler bugs."""

import csv

import pytest

from support import CASES, summary

FIELD, SCHEDULERS = (
    [*csv.DictReader((CASES / name / "expected.tsv").read_text().splitlines(), delimiter="\t")]
    for name in ("field", "schedulers")
)
COMMANDS = ["check", "check --engine tlc", "search", "prove"]


def label(row):
    return f"{row['module']}-{row['cfg']}"


@pytest.mark.parametrize("row", SCHEDULERS, ids=label)
def test_scheduler_bugs(ask, row):
    folder = CASES / "schedulers" / row["folder"]
    result = ask("check", folder / f"{row['module']}.tla", "--config", folder / row["cfg"]).only
    assert result["engine"] == "explore"
    for key in ("verdict", "property", "steps", "distinct_states"):
        assert row[key] in ("-", str(result[key]))


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("row", FIELD, ids=label)
def test_field_bugs(ask, row, command):
    folder = CASES / "field" / row["folder"]
    ran = ask(*command.split(), folder / f"{row['module']}.tla", "--config", folder / row["cfg"])
    if row["verdict"] == "violated":
        assert summary(ran.only) == ("violated", row["property"], int(row["steps"]))
        assert (ran.status, ran.only["confirmed_by"]) == (1, ["evaluator"])
    else:
        assert (ran.status, ran.only["verdict"]) == (
            0,
            "bounded" if command == "search" else "holds",
        )
    if command.startswith("check") and row["verdict"] == "holds":
        assert ran.only["distinct_states"] == int(row["distinct_states"])
        assert ran.only["cross_checked"] == "full"


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("name", "verdict", "steps", "said"),
    [
        ("LazySlots", "violated", 1, "LazySlots.tla:8"),
        ("NestedInit", "violated", 0, "NobodyLeadsItself"),
        ("EmptyInit", "error", None, "no initial state"),
        ("ConstrainedLiveness", "bounded", None, "CONSTRAINT Few"),
        ("NarrowType", "violated", 2, "NeverLost"),
        ("LongQueue", "violated", 12, "Short"),
        ("MissingKey", "error", None, "MissingKey.tla:7"),
    ],
)
def test_false_passes(ask, command, name, verdict, steps, said):
    result = ask(*command.split(), CASES / f"false-pass/{name}.tla").only
    assert (result["verdict"], result["steps"]) == (verdict, steps)
    assert said in result["message"]


@pytest.mark.parametrize("command", ["check --engine tlc", "prove"])
def test_a_deep_violation_that_the_jar_misses_is_never_a_pass(ask, command):
    result = ask(*command.split(), CASES / "false-pass/DeepLazySlots.tla", "--timeout", 8).only
    assert result["verdict"] in ("violated", "unknown")


def test_the_explorer_finds_that_deep_violation(ask):
    result = ask("check", CASES / "false-pass/DeepLazySlots.tla").only
    assert (result["verdict"], result["engine"]) == ("violated", "explore")


def test_z3_finds_the_bug_and_proves_the_fix_at_96_nodes(ask):
    module = CASES / "scale/Resize.tla"
    bug = ask("search", module, "--config", module.with_name("bug.cfg")).only
    assert summary(bug) == ("violated", "NoStall", 5)
    assert (
        ask("prove", module, "--config", module.with_name("fixed.cfg")).only["verdict"] == "holds"
    )
