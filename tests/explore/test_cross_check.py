"""The evaluator's second opinion on a pass, and that it can refuse one."""

import pytest

from schedcheck.backends.native.system import Kernel
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.search.cross_check import Disagreement, cross_check
from schedcheck.search.exhaustive import Question, Search
from schedcheck.tla.tree import Const
from schedcheck.tla.values import FALSE, TRUE
from support import checks, configured, write_spec

MODULE = r"""
CONSTANT N
VARIABLES x, y
AtTheEnd == x = N
IsSecond == y' = 1
Keeps == ~AtTheEnd
Starts == y \in 0..1
Init == x = 0 /\ Starts
IsFirst == x = 0
Up == x < N /\ x' = x + 1 /\ (y' = y \/ (IsFirst /\ y' = y))
Last == x = N /\ x' = x /\ (y' = 0 \/ IsSecond)
Next == Up \/ Last
Spec == Init /\ [][Next]_<<x, y>> /\ WF_x(Up)
Inv == x <= N
Bad == Keeps
Arrives == <>AtTheEnd
Stays == <>[]Keeps
OnlyX == x
Busy == \A n \in 1..1000 : n + x > 0
Applied == \A n \in 1..100 : [a |-> n, b |-> x].a > 0
Growing == \A n \in 1..(1 + 1000 * x) : n > 0
Costly == y < Cardinality({s \in SUBSET (1..18) : s \subseteq {1}})
"""


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    path = write_spec(tmp_path_factory.mktemp("m"), MODULE, "CONSTANT N = 1 SPECIFICATION Spec")
    (check,) = checks(path)
    return lambda n, more: configured(check, f"CONSTANT N = {n} SPECIFICATION Spec {more}")


def extent(check, wrong=None, value=None):
    """The kernel is given the spec with one definition wrong, and the evaluator the right one."""
    at = wrong and check.setup.parsed.root_scope[wrong].body.at
    setup = replace(
        check.setup, rewrite=lambda span, node: Const(at, value) if span == at else node
    )
    with Kernel(setup.spec) as kernel:
        question = Question(replace(check, setup=setup).properties, False)
        search = Search(kernel, setup.evaluator, [question])
        assert [*search.answers()] == [(0, None)]
        search.evaluator = check.setup.evaluator
        return cross_check(search, Question(check.properties, False))


@pytest.mark.parametrize(
    ("size", "more", "expected"),
    [
        (5, "INVARIANT Inv PROPERTY Arrives", "full"),
        (5, "PROPERTY Arrives VIEW OnlyX", "partial"),
        (5, "INVARIANT Costly", "partial"),
        (5000, "INVARIANT Inv PROPERTY Arrives", "partial"),
    ],
)
def test_full_means_that_everything_was_repeated(ask, size, more, expected):
    assert extent(ask(size, more)) == expected


@pytest.mark.parametrize(
    ("size", "more", "wrong", "value", "about"),
    [
        (5000, "", "IsSecond", FALSE, "the steps from <<5000"),
        (5000, "INVARIANT Bad", "Keeps", TRUE, "Bad in <<5000"),
        (5, "PROPERTY Stays", "Keeps", TRUE, "Stays"),
    ],
)
def test_a_fault_in_the_deepest_state_alone_is_no_pass(ask, size, more, wrong, value, about):
    with pytest.raises(Disagreement, match=about):
        extent(ask(size, more), wrong, value)


def test_costly_steps_end_it_after_a_few_states(ask, monkeypatch):
    check = ask(5, "INVARIANT Busy")
    assert extent(check) == "full"
    monkeypatch.setattr(LIMITS.search, "evaluator_repeat_work", 5_000)
    assert extent(check) == "partial"


def test_operators_count_as_work(ask, monkeypatch):
    """The quantifier lists 100 members in each of about 25 tests, which alone would fit."""
    monkeypatch.setattr(LIMITS.search, "evaluator_repeat_work", 6_000)
    assert extent(ask(5, "INVARIANT Applied")) == "partial"


def test_the_shallowest_states_are_checked_if_the_deepest_is_too_costly(ask, monkeypatch):
    monkeypatch.setattr(LIMITS.search, "evaluator_repeat_work", 16_000)
    monkeypatch.setattr(LIMITS.search, "evaluator_cross_check_work", 6_000)
    check = ask(50, "INVARIANT Growing")
    assert extent(check) == "partial"
    with pytest.raises(Disagreement, match="the steps from <<0"):
        extent(check, "IsFirst", FALSE)
