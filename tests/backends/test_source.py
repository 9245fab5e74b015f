"""Generated definitions of one shape share their code, and keep their own names and lines."""

import pytest

from schedcheck.tla.errors import EvalError
from support import checks

SPEC = r"""
VARIABLE v1
f1(k2) == v1' = 6 \div (v1 - k2)
f2(k2) == v1' = 8 \div (v1 - k2)
Init == v1 = 0
Next == f1(1) \/ f2(2)
Inv == TRUE
"""


@pytest.fixture
def evaluator(spec):
    return checks(spec(SPEC))[0].setup.evaluator


def test_the_spec_s_names_may_look_like_generated_ones(evaluator):
    steps = [(str(step.action), step.state) for step in evaluator.steps((3,))]
    assert steps == [("f1(1)", (3,)), ("f2(2)", (8,))]


@pytest.mark.parametrize("number", [1, 2])
def test_an_error_has_the_line_of_its_own_definition(evaluator, number):
    with pytest.raises(EvalError, match="division by 0") as raised:
        list(evaluator.steps((number,)))
    assert raised.value.at.line == evaluator.spec.parsed.root_scope[f"f{number}"].at.line
