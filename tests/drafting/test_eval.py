import json

import pytest

COUNTER = """
    CONSTANT Nodes
    VARIABLES x, owner
    Init == x \\in 1..2 /\\ owner \\in Nodes
    Next == x' = x + 1 /\\ owner' \\in Nodes
    Inverse == 1 \\div (x - 1)
"""
CONFIG = "INIT Init NEXT Next CONSTANT Nodes = {a, b}"


@pytest.fixture
def ev(cli, spec):
    spec(COUNTER, CONFIG)
    return lambda *arguments: cli("eval", "M.tla", *arguments)


def write_trace(folder, *states):
    (folder / "t.json").write_text(json.dumps({"vars": ["x", "owner"], "states": states}))


def test_the_value_alone_is_printed(ev):
    text = '-x :> [who |-> owner, is |-> owner = a, s |-> {"z", "y"}]'
    assert ev(text) == (0, '(-1 :> [is |-> TRUE, s |-> {"y", "z"}, who |-> a])\n', "")
    assert ev("Cardinality(Nodes)", "--const", "Nodes=1..5").out == "5\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x + onwer", "column 5: onwer is not defined. Did you mean owner?"),
        ("x + ", "column 5: syntax error: the expression is not finished"),
        ("Len(", "column 5: syntax error: the expression is not finished"),
        ("x + 1)", "column 6: syntax error: `)` is not expected here"),
        ("x == 1", "column 3: syntax error: `==` defines"),
        ("1 +\n x ; 2", "line 2, column 4: syntax error: `;` is not expected here"),
        ("1 + <<x>>[3]", "column 5: 3 is not in the function's domain"),
        ("Inverse", "M.tla:7: division by 0"),
        ("x'", "column 1: it has primes"),
        ("[](x > 0)", "column 1: a temporal formula"),
        (" ", "the expression is empty"),
    ],
)
def test_a_mistake_has_its_column_and_cause(ev, text, said):
    ran = ev(text)
    assert (ran.status, ran.out) == (2, "")
    assert said in ran.err


def test_a_constant_needs_no_behaviour_and_no_config(cli, spec):
    spec("Square(n) == n * n").with_suffix(".cfg").unlink()
    assert cli("eval", "M.tla", "Square(12)") == (0, "144\n", "")


def test_another_tool_s_trace(ev, tmp_path):
    write_trace(tmp_path, {"x": 2, "owner": "b"}, {"x": {"#bigint": "3"}, "owner": "a"})
    trace = "--trace", "t.json"
    assert ev("<<x, owner>>", *trace) == (0, "<<3, a>>\n", "")
    assert ev("<<owner, owner'>>", *trace, "--step", 0).out == "<<b, a>>\n"
    assert "no step follows" in ev("x'", *trace).err
    assert "t.json: there is no step 2" in ev("x", *trace, "--step", 2).err
    assert "needs --trace" in ev("x", "--step", 0).err


def test_a_trace_that_the_spec_does_not_allow_is_read_with_a_note(ev, tmp_path):
    write_trace(tmp_path, {"x": 1, "owner": "a"}, {"x": 7, "owner": "b"})
    ran = ev("<<x, owner>>", "--trace", "t.json")
    assert (ran.status, ran.out) == (0, "<<7, b>>\n")
    assert "does not allow step 1" in ran.err
    write_trace(tmp_path, {"x": 1, "onwer": "a"})
    assert "Did you mean owner?" in ev("x", "--trace", "t.json").err


def test_the_design_is_stated_or_is_the_trace_s(cli, ask, starter):
    ran = cli("eval", ".", "Rechecks")
    assert ran.out == "TRUE\n" and "using design recheck" in ran.err
    options = "--design", "trust-the-pick", "--engine", "explore", "--const", "Limit=1"
    trace = ask("check", ".", *options).results[0]["trace"]
    asked = "<<Rechecks, Limit, WithinQuota>>"
    assert cli("eval", ".", asked, "--trace", trace) == (0, "<<FALSE, 1, FALSE>>\n", "")
