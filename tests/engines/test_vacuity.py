import json
import os

import pytest

from support import CASES, edit


def test_what_never_happens_is_named_with_its_line(ask, spec):
    body = """
        VARIABLE x
        Init == x = 0
        Up == x' = (x + 1) % 300
        Down == x > 400 /\\ x' = 0
        Next == Up \\/ Down
        Inv == /\\ x = 299 => x > 0
               /\\ \\A i \\in 1..3 : x = -i => FALSE
        Steps == [][x' < x => x' = 0]_x /\\ [][x' = x + 2 => FALSE]_x
    """
    ran = ask("check", spec(body, "INIT Init NEXT Next INVARIANT Inv PROPERTY Steps"))
    assert (ran.status, ran.only["verdict"]) == (0, "holds")
    assert ran.only["warnings"] == [
        "M.tla:6: action Down is never enabled",
        "M.tla:9: in Inv, the left side of an implication is never true",
        "M.tla:10: in Steps, the left side of an implication is never true",
    ]
    assert "warning: M.tla:6" in ran.err


def test_an_action_that_some_design_uses_is_no_cause_for_a_warning(ask, starter):
    edit(
        starter / "Quota.tla",
        "Next == ",
        "Over == used > Limit /\\ UNCHANGED vars\nNext == Over \\/ ",
    )
    assert "warning" not in ask("check", "--engine", "z3").err
    assert "Over is never enabled" in ask("check", "--engine", "z3", "--design", "recheck").err


@pytest.mark.parametrize("engine", ["explore", "tlc"])
def test_an_action_under_a_constraint_on_the_level_fires(ask, engine):
    result = ask("check", CASES / "language/Levelled.tla", "--engine", engine).only
    assert (result["verdict"], result["warnings"]) == ("bounded", [])


LATE = """
    VARIABLE x
    Init == x = 0
    Up == x < LAST /\\ x' = x + 1
    Wrap == x = LAST /\\ x' = 0
    Down == x < 0 /\\ x' = 0
    Next == Up \\/ Wrap \\/ Down
    Inv == (x = LAST => TRUE) /\\ (x = -1 => FALSE)
"""
IDLE = [
    "M.tla:7: action Down is never enabled",
    "M.tla:9: in Inv, the left side of an implication is never true",
]


def test_another_engine_s_pass_is_looked_at_in_every_state(ask, spec, tmp_path):
    path = spec(LATE.replace("LAST", "200000"))
    assert ask("check", path, "--engine", "z3", "--depth", 2).only["warnings"] == IDLE
    run = json.loads((tmp_path / ".schedcheck/results.sarif").read_text())["runs"][0]
    found = [(r["ruleId"], r["locations"][0]["physicalLocation"]["region"]) for r in run["results"]]
    assert [(rule, at["startLine"]) for rule, at in found] == [
        ("NeverEnabled", 7),
        ("NeverTrue", 9),
    ]


def test_with_no_kernel_the_evaluator_looks(ask, spec, tmp_path):
    env = {**os.environ, "SCHEDCHECK_KERNEL": str(tmp_path / "absent.so")}
    assert ask("check", spec(LATE.replace("LAST", "300")), env=env).only["warnings"] == IDLE


def test_a_warning_says_if_not_every_state_was_looked_at(ask, spec):
    path = spec(LATE.replace("LAST", "2000000000"))
    warnings = ask("check", path, "--engine", "z3", "--depth", 2).only["warnings"]
    assert len(warnings) == 3
    assert all(
        text.endswith("in the 1,000,000 states searched, which are not all") for text in warnings
    )
