import json
import os

import pytest

from support import summary

COUNTER = """
VARIABLE x
Init == x = 0
Up == x < 3 /\\ x' = x + 1
Reset == x = 3 /\\ x' = 0
Next == Up \\/ Reset
Spec == Init /\\ [][Next]_x
Fair == Spec /\\ WF_x(Next)
Inv == x <= 3
Grows == [][x' > x]_x
Returns == []<>(x = 3)
Settles == <>[](x = 3)
Trivial == <>TRUE
Four == TLCGet("distinct") = 4
Five == TLCGet("distinct") = 5
"""
ENDLESS = "VARIABLES x, y\nInit == x = 0 /\\ y = <<>>\nInv == TRUE\n"
ENDLESS += "Next == \\E i \\in 0..9 : x' = x + 1 /\\ y' = Append(y, i)"


@pytest.fixture(params=["explore", "tlc"])
def check(request, ask):
    """The two exhaustive engines answer alike."""
    return lambda *arguments, **named: ask("check", *arguments, "--engine", request.param, **named)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("SPECIFICATION Spec INVARIANT Inv", ("holds", None, None)),
        ("SPECIFICATION Spec PROPERTY Grows", ("violated", "Grows", 4)),
        ("INIT Init NEXT Up", ("violated", "Deadlock", 3)),
        ("INIT Init NEXT Up CHECK_DEADLOCK FALSE", ("holds", None, None)),
        ("SPECIFICATION Fair PROPERTY Returns", ("holds", None, None)),
        ("SPECIFICATION Fair PROPERTY Trivial", ("holds", None, None)),
        ("SPECIFICATION Spec POSTCONDITION Four", ("holds", None, None)),
        ("SPECIFICATION Spec POSTCONDITION Five", ("error", None, None)),
    ],
)
def test_each_kind_of_property(check, spec, config, expected):
    assert summary(check(spec(COUNTER, config)).only) == expected


@pytest.mark.parametrize(("behaviour", "broken"), [("Spec", "Returns"), ("Fair", "Settles")])
def test_a_liveness_failure_is_a_named_lasso_that_replays(
    check, ask, spec, tmp_path, behaviour, broken
):
    path = spec(COUNTER, f"SPECIFICATION {behaviour} INVARIANT Inv PROPERTY {broken}")
    result = check(path).only
    assert result["property"] == broken
    assert "loop" in json.loads((tmp_path / result["trace"]).read_text())
    assert summary(ask("replay", path, result["trace"]).only) == summary(result)


@pytest.mark.parametrize(("fairness", "verdict"), [("WF_f(Next)", "holds"), ("TRUE", "violated")])
def test_the_evaluator_checks_liveness_where_the_jar_is_unsafe(ask, spec, fairness, verdict):
    body = f"""
    VARIABLE f
    Init == f = [s \\in SUBSET {{1}} |-> 0]
    Next == f' = [[s \\in SUBSET {{1}} |-> f[s]] EXCEPT ![{{}}] = 1]
    Spec == Init /\\ [][Next]_f /\\ {fairness}
    Set == <>(f[{{}}] = 1)
    """
    result = ask("check", spec(body, "SPECIFICATION Spec PROPERTY Set"), "--engine", "tlc").only
    assert result["verdict"] == verdict
    assert verdict == "violated" or result["explored_by"] == "evaluator"


def test_symmetry_does_not_hide_a_pasted_state(check, spec):
    body = """
    CONSTANT Nodes
    VARIABLE up
    Init == up = {}
    Next == \\E n \\in Nodes : up' = up \\cup {n}
    Alike == Permutations(Nodes)
    """
    path = spec(body, "CONSTANT Nodes = {a, b, c} INIT Init NEXT Next SYMMETRY Alike")
    assert check(path).only["distinct_states"] == 4
    assert check(path, "--invariant", "up # {c}").only["steps"] == 1


def test_tlc_s_liveness_is_not_called_fully_cross_checked(ask, spec):
    path = spec(COUNTER, "SPECIFICATION Fair INVARIANT Inv PROPERTY Returns")
    extents = [
        ask("check", path, "--engine", "tlc", *only).only["cross_checked"]
        for only in ((), ("--invariant", "Inv"))
    ]
    assert extents == ["partial", "full"]


def test_a_timeout_is_unknown(check, spec):
    ran = check(spec(ENDLESS), "--timeout", 2)
    assert (ran.status, ran.only["verdict"]) == (3, "unknown")


def test_an_exhausted_heap_is_unknown(ask, spec):
    body = "VARIABLE x\nInit == x = <<1>>\n"
    body += "Next == x' = <<x, [i \\in 1..900000 |-> <<i, Len(x)>>]>>\nInv == TRUE"
    small_heap = {**os.environ, "JAVA_TOOL_OPTIONS": "-Xmx48m"}
    ran = ask("check", spec(body), "--engine", "tlc", "--timeout", 60, env=small_heap)
    assert (ran.status, ran.only["verdict"]) == (3, "unknown")
    assert "memory" in ran.only["message"]


def test_no_java_is_needed_and_nothing_is_left_beside_the_spec(check, spec, tmp_path):
    path = spec(COUNTER, "SPECIFICATION Spec PROPERTY Grows")
    assert check(path, env={"PATH": ""}).only["verdict"] == "violated"
    assert {item.name for item in tmp_path.iterdir()} == {"M.tla", "M.cfg", ".schedcheck"}
