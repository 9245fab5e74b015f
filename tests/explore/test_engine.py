"""The explorer as a user meets it."""

import os
import re
import subprocess

import pytest

import schedcheck
from schedcheck.tla.jvm.jar import embedded_jar
from support import COMMAND, summary

COUNTER = r"""
VARIABLE x
Init == x = 0
Up == x < 3 /\ x' = x + 1
Next == Up \/ (x = 3 /\ x' = 0)
Inv == x <= 3
Counted == TLCGet("distinct") < 9 /\ Next
Timed == JavaTime > 0 /\ Next
RECURSIVE Endless(_)
Endless(n) == Endless(n + 1)
Bottomless == Endless(x)
Overflowing == x' = 2 * x + 1
Large == x' = 0 /\ {f \in [1..7 -> 0..7] \ {<<>>} : f[1] = x} # {}
"""
GROWING = "VARIABLE x\nInit == x = <<>>\nNext == \\E i \\in 1..2 : x' = Append(x, i)\nInv == TRUE"


def who(result):
    return result["verdict"], result["engine"]


def test_it_is_the_default_and_goes_by_its_own_name(ask, cli, spec):
    path = spec(COUNTER)
    result = ask("check", path).only
    assert (*who(result), result["cross_checked"]) == ("holds", "explore", "full")
    told = cli("check", path, "--invariant", "x < 2").out
    assert "Found by the explorer" in told and re.search(r"property +explore", told)


@pytest.mark.parametrize(
    ("options", "engine"),
    [
        (["--engine", "tlc"], "tlc"),
        (["--jar", embedded_jar()], "explore"),
        (["--jar", embedded_jar(), "--engine", "tlc"], "tlc"),
    ],
)
def test_tlc_itself_runs_only_when_it_is_asked_for(ask, spec, options, engine):
    assert who(ask("check", spec(COUNTER), *options).only) == ("holds", engine)


def test_the_api_says_who_explored(spec, tmp_path):
    loaded = schedcheck.load(spec(COUNTER), out=tmp_path / "out")
    results = [*loaded.check("explore", workers=1), *loaded.check("z3", depth=2)]
    assert [r.engine for r in results] == ["explore", "z3"]


@pytest.mark.parametrize(
    ("action", "verdict", "why"),
    [
        ("Counted", "holds", "M.tla:8: TLCGet depends on the order of the search"),
        ("Timed", "holds", "M.tla:9: JavaTime depends on the order of the search"),
        ("Large", "holds", "more than 1,000,000 elements"),
    ],
)
def test_what_it_cannot_take_is_left_to_tlc_with_the_reason(ask, spec, action, verdict, why):
    result = ask("check", spec(COUNTER, f"INIT Init NEXT {action} INVARIANT Inv")).only
    assert who(result) == (verdict, "tlc")
    assert why in result["message"]


def test_without_a_kernel_it_works_and_says_that_it_is_slower(ask, spec, tmp_path):
    env = {**os.environ, "SCHEDCHECK_KERNEL": str(tmp_path / "none.so")}
    result = ask("check", spec(COUNTER), env=env).only
    assert who(result) == ("holds", "tlc")
    assert "slower" in result["message"] and "no native kernel" in result["message"]


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("NEXT Next INVARIANT Bottomless", "M.tla:11: the recursion is too deep"),
        ("NEXT Overflowing", "M.tla:13: the result for 2 and 2147483647 overflows"),
    ],
)
def test_an_error_has_the_evaluator_s_line_and_cause(ask, spec, config, said):
    ran = ask("check", spec(COUNTER, f"INIT Init {config}"))
    assert (ran.status, ran.only["verdict"]) == (2, "error")
    assert said in ran.only["message"]


@pytest.mark.parametrize(
    ("options", "megabytes", "said"),
    [([], "30", "Out of memory"), (["--timeout", 6], "", "Timed out")],
)
def test_running_out_is_unknown_with_the_true_count_and_depth(ask, spec, options, megabytes, said):
    env = {**os.environ, "SCHEDCHECK_MEMORY_MB": megabytes}
    ran = ask("check", spec(GROWING), *options, env=env)
    assert (ran.status, *who(ran.only)) == (3, "unknown", "explore")
    states, depth = re.search(
        rf"{said}.* ([\d,]+) states and depth (\d+)", ran.only["message"]
    ).groups()
    assert int(states.replace(",", "")) == ran.only["distinct_states"]
    assert ran.only["distinct_states"].bit_length() == int(depth) + 1  # it is a binary tree


@pytest.mark.parametrize(("size", "verdict"), [(2**18, "holds"), (0, "error")])
def test_a_costly_assume_is_checked(ask, spec, size, verdict):
    body = f"ASSUME Cardinality({{n \\in 1..2^18 : n > 0}}) = {size}"
    assert ask("check", spec(body, "")).only["verdict"] == verdict


def test_a_limit_on_addresses_is_a_limit_on_memory(spec, tmp_path):
    limited = ["sh", "-c", 'ulimit -v 2000000 && exec "$@"', "sh", *COMMAND]
    done = subprocess.run([*limited, "check", spec(GROWING)], cwd=tmp_path, capture_output=True)
    assert done.returncode == 3
    assert re.search(rb"Out of memory at \d+,\d+,\d+ states", done.stderr)


def test_a_mistyped_memory_limit_is_named(ask, spec):
    ran = ask("check", spec(COUNTER), env={**os.environ, "SCHEDCHECK_MEMORY_MB": "4G"})
    assert ran.status == 2 and "SCHEDCHECK_MEMORY_MB: expected a number" in ran.only["message"]


def test_a_loop_under_a_view_is_followed_until_it_closes(ask, spec):
    body = r"""
    VARIABLES x, rounds
    Next == x' = 1 - x /\ rounds' = (rounds + x) % 3
    Spec == x = 0 /\ rounds = 0 /\ [][Next]_<<x, rounds>> /\ WF_<<x, rounds>>(Next)
    Rests == <>[](x = 0)
    OnlyX == x
    """
    result = ask("check", spec(body, "SPECIFICATION Spec VIEW OnlyX PROPERTY Rests")).only
    assert summary(result) == ("violated", "Rests", 5)


def test_what_never_comes_into_play_is_known_of_every_state(ask, spec):
    body = r"""
    VARIABLE x
    Init == x = 0
    Up == x < 300000 /\ x' = x + 1
    Wrap == x = 300000 /\ x' = 0
    Never == x < 0 /\ x' = x
    Next == Up \/ Wrap \/ Never
    Inv == /\ \A n \in 0..1 : n = 0 \/ (300000 \div n = x => x > 0)
           /\ x < 0 => FALSE
    """
    warnings = ask("check", spec(body)).only["warnings"]
    assert [text.partition(":")[2][:22] for text in warnings] == [
        "7: action Never is nev",
        "10: in Inv, the left s",
    ]
    assert not any("not all" in text for text in warnings)


def test_a_filter_streams_a_set_that_is_too_large_to_build(ask, spec):
    body = r"""
    VARIABLE x
    Init == x \in {r \in [a : 0..1000, b : 0..1000] : r.a + r.b = 7}
    Next == UNCHANGED x
    """
    result = ask("check", spec(body, "INIT Init NEXT Next")).only
    assert (*who(result), result["distinct_states"]) == ("holds", "explore", 8)


def test_a_filter_may_keep_more_members_than_a_set_that_is_built(ask, spec):
    body = r"""
    VARIABLE x
    Init == x \in {n \in 0..1200000 : n % 100 # 0}
    Next == UNCHANGED x
    """
    result = ask("check", spec(body, "INIT Init NEXT Next")).only
    assert (*who(result), result["distinct_states"]) == ("holds", "explore", 1_188_000)


@pytest.mark.parametrize(
    ("init", "step", "invariant", "steps"),
    [
        (r"x \in Few", "UNCHANGED x", "x # 500000", 0),
        ("x = 0", r"x' \in Few", "x # 500000", 1),
        ("x = 0", r"\E n \in Few : x' = n", "x # 500000", 1),
        ("x = 0", r"x = 0 /\ x' = Cardinality(Few)", "x # 3", 1),
        ("x = 0", "x' = 1", r"x \in Few", 1),
    ],
)
def test_a_failure_behind_a_streamed_filter_is_confirmed(ask, spec, init, step, invariant, steps):
    body = rf"""
    VARIABLE x
    Few == {{n \in 0..1000000 : n % 500000 = 0}}
    Init == {init}
    Next == {step}
    Inv == {invariant}
    """
    result = ask("check", spec(body, "INIT Init NEXT Next INVARIANT Inv")).only
    assert (*who(result), result["steps"]) == ("violated", "explore", steps)
