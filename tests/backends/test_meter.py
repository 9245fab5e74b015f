"""The evaluator's count of its own work."""

import pytest

from schedcheck.tla.errors import OutOfWork
from support import checks

SPEC = r"""
VARIABLE x
Squares == {n * n : n \in 1..50}
Sums[n \in 0..9] == Cardinality({k \in 0..n : k > 2})
Init == x = {}
Next == \/ x = {} /\ x' \in SUBSET (1..64)
        \/ x # {} /\ \E s \in SUBSET (1..64) : 65 \in s /\ x' = s
Inv == \A n \in 1..9 : n + Cardinality(x) + Sums[n] \in Squares \cup Nat
"""


@pytest.fixture
def check(spec):
    return checks(spec(SPEC))[0]


@pytest.mark.parametrize("value", [frozenset(), frozenset({1})])
def test_a_huge_choice_ends_and_leaves_the_evaluator_sound(check, value):
    evaluator = check.setup.evaluator
    with pytest.raises(OutOfWork), evaluator.work_limit(1000):
        list(evaluator.successors((value,)))
    assert next(evaluator.successors((frozenset(),))) == (frozenset(),)


def test_the_cost_is_the_same_whatever_has_been_computed_before(check):
    evaluator, costs = check.setup.evaluator, []
    for _ in range(2):
        before = evaluator.run.meter.spent
        with evaluator.work_limit(9):
            assert evaluator.holds(check.properties[0].always[0], (frozenset(),))
        costs.append(evaluator.run.meter.spent - before)
    assert costs == [9, 9]


def test_an_inner_limit_does_not_lift_an_outer_one(check):
    evaluator = check.setup.evaluator
    with pytest.raises(OutOfWork), evaluator.work_limit(8), evaluator.work_limit(1000):
        evaluator.holds(check.properties[0].always[0], (frozenset(),))
