import json
import os
import subprocess

import pytest

from support import COMMAND, summary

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
        ("SPECIFICATION Spec POSTCONDITION Four", ("holds", None, None)),
        ("SPECIFICATION Spec POSTCONDITION Five", ("error", None, None)),
    ],
)
def test_each_kind_of_property(check, spec, config, expected):
    assert summary(check(spec(COUNTER, config)).only) == expected


@pytest.mark.parametrize(("engine", "verdict"), [("explore", "holds"), ("tlc", "unknown")])
def test_the_old_jars_false_lasso_is_no_violation(ask, spec, engine, verdict):
    path = spec(COUNTER, "SPECIFICATION Fair PROPERTY Trivial")
    assert summary(ask("check", path, "--engine", engine).only) == (verdict, None, None)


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
def test_liveness_never_passes_where_the_jar_is_unsafe(ask, spec, fairness, verdict):
    body = f"""
    VARIABLE f
    Init == f = [s \\in SUBSET {{1}} |-> 0]
    Next == f' = [[s \\in SUBSET {{1}} |-> f[s]] EXCEPT ![{{}}] = 1]
    Spec == Init /\\ [][Next]_f /\\ {fairness}
    Set == <>(f[{{}}] = 1)
    """
    path = spec(body, "SPECIFICATION Spec PROPERTY Set")
    assert ask("check", path).only["verdict"] == verdict
    result = ask("check", path, "--engine", "tlc").only
    if verdict == "holds" or result["verdict"] != "violated":
        assert result["verdict"] == "unknown"
        assert "M.tla:5" in result["message"] and "--jar" in result["message"]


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


def test_the_temporary_folder_may_have_any_name_under_any_locale(check, spec, tmp_path):
    (folder := tmp_path / "tempor\u00e4r").mkdir()
    env = {**os.environ, "LC_ALL": "C", "TMPDIR": str(folder)}
    ran = check(spec(COUNTER, "SPECIFICATION Spec PROPERTY Grows"), env=env)
    assert ran.only["verdict"] == "violated"


def test_no_java_is_needed_and_nothing_is_left_beside_the_spec(check, spec, tmp_path):
    path = spec(COUNTER, "SPECIFICATION Spec PROPERTY Grows")
    assert check(path, env={"PATH": ""}).only["verdict"] == "violated"
    assert {item.name for item in tmp_path.iterdir()} == {"M.tla", "M.cfg", ".schedcheck"}


EACH = """
VARIABLE c
Spec == c = [n \\in 1..2 |-> 0] /\\ [][\\E n \\in 1..2 : c' = [c EXCEPT ![n] = (@ + 1) % 3]]_c
Below(n, most) == [](c[n] < most)
Low == \\A n \\in 1..2 : Below(n, 2)
Within == \\A n \\in 1..2 : \\A most \\in 3..4 : c[n] = 0 /\\ Below(n, most)
Grows == \\A n \\in 1..2 : [][c'[n] >= c[n]]_c
Both == \\A n \\in 1..2 : Below(n, 3) /\\ <>(c[n] = 1)
"""


@pytest.mark.parametrize("command", ["check", "check --engine tlc", "search", "prove", "simulate"])
@pytest.mark.parametrize(("name", "steps"), [("Low", 2), ("Grows", 3)])
def test_safety_for_each_member_of_a_set_is_safety(ask, spec, command, name, steps):
    result = ask(*command.split(), spec(EACH, f"SPECIFICATION Spec PROPERTY {name}")).only
    assert summary(result) == ("violated", name, steps)


@pytest.mark.parametrize(("name", "verdict"), [("Within", "holds"), ("Both", "violated")])
def test_the_rest_of_such_a_property_is_checked_too(check, spec, name, verdict):
    assert check(spec(EACH, f"SPECIFICATION Spec PROPERTY {name}")).only["verdict"] == verdict


@pytest.mark.parametrize("key", ['"exit"', '"ex" \\o "it"'])
def test_a_search_that_the_spec_stops_is_bounded(check, spec, key):
    body = "VARIABLE x\nInit == x = 0\nNext == \\E i \\in 1..2 : x' = (x + i) % 100\n"
    body += f'Small == x < 50\nBudget == TLCSet({key}, TLCGet("level") > 10)'
    result = check(spec(body, "INIT Init NEXT Next INVARIANT Small Budget")).only
    assert result["verdict"] == "bounded" and "stop early" in result["message"]


@pytest.mark.parametrize("command", ["check", "search"])
@pytest.mark.parametrize("given", [("x < 2", "Inv"), ("Inv", "x < 2")])
def test_every_invariant_that_is_given_is_checked(ask, spec, command, given):
    path = spec(COUNTER, "SPECIFICATION Spec")
    result = ask(command, path, "--invariant", given[0], "--invariant", given[1]).only
    assert summary(result) == ("violated", "x < 2", 2)
    assert summary(ask("replay", path, result["trace"]).only) == summary(result)


def test_deadlock_can_be_allowed(check, spec):
    result = check(spec(COUNTER, "INIT Init NEXT Up INVARIANT Inv"), "--no-deadlock").only
    assert (result["verdict"], result["distinct_states"]) == ("holds", 4)
    assert "deadlock" not in result["message"]


def test_tlc_starts_in_a_limited_address_space(spec, tmp_path):
    path = spec(COUNTER, "SPECIFICATION Spec INVARIANT Inv")
    limited = ["sh", "-c", 'ulimit -v 4000000 && exec "$@"', "sh", *COMMAND]
    done = subprocess.run(
        [*limited, "check", path, "--engine", "tlc", "--json"], cwd=tmp_path, capture_output=True
    )
    assert json.loads(done.stdout)["results"][0]["verdict"] == "holds"
