"""A filter that Z3 tests and does not list has an error just where the evaluator's has one."""

import pytest

from schedcheck.engines import smt
from schedcheck.run.worker_process import deep_recursion
from schedcheck.tla.errors import EvalError, Unsupported
from support import checks, quiet

deep_recursion()


def search(spec, invariant):
    body = (
        "VARIABLES x, y\n"
        "Divisors == {0} \\cup {n \\in Nat : 12 % n = 0}\n"
        "Others == {n \\in Nat : 12 % n = 0} \\ {5}\n"
        "Init == x \\in 0..3 /\\ y = 2\n"
        "Next == x' \\in 0..3 /\\ y' = IF y > 0 THEN y - 1 ELSE y\n"
        f"Inv == {invariant}"
    )
    return smt.run(checks(spec(body, "INIT Init NEXT Next INVARIANT Inv"), depth=3)[0], quiet)


@pytest.mark.parametrize(
    "invariant",
    [
        "x \\in Divisors",
        "x # 0 => x \\in Others",
        "x \\in {i \\in 0..5000 : 600 \\div (i + y + 1) < 1000}",
    ],
)
def test_a_member_that_is_never_tested_is_no_error(spec, invariant):
    assert search(spec, invariant).verdict == "bounded"


@pytest.mark.parametrize(
    "invariant",
    [
        "x \\in Others",
        "1 \\in {i \\in 0..5000 : 600 \\div (i + y) < 1000}",
        "{i \\in 0..5000 : 600 \\div (i + y) < 1000} \\cap {1} # {}",
        "1 \\in {i \\in (1..900) \\cup {y} : 600 \\div i < 1000}",
    ],
)
def test_a_member_that_is_tested_and_has_no_value_is_an_error(spec, invariant):
    with pytest.raises(EvalError, match=r"by 0|positive"):
        search(spec, invariant)


def test_an_error_that_the_evaluator_may_skip_is_not_blamed_on_the_spec(spec):
    with pytest.raises(Unsupported, match="order of evaluation"):
        search(spec, "x \\in {0} \\cup {i \\in Int : 6 \\div i > y - 9}")
