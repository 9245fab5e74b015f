"""Steps that are drawn, and searches that start again, against the evaluator's."""

from collections import Counter

import pytest

from generated import INVARIANTS, SEEDS
from schedcheck.backends.native.system import Kernel
from schedcheck.search import graph
from schedcheck.search.exhaustive import Question, Search
from schedcheck.search.random_runs import NativeRuns, random_runs
from schedcheck.search.reference import Exploration
from schedcheck.steps.native import KernelActions
from schedcheck.tla.errors import EvalError
from schedcheck.trace.confirm import confirm, follow
from searches import Generated, natively
from support import checks


@pytest.fixture(params=SEEDS)
def generated(request, spec):
    return Generated(spec, request.param)


def test_listed_and_drawn_steps_are_the_evaluator_s(generated):
    for number in generated.sound():
        evaluator = generated.ask(number).setup.evaluator
        stepper, found = KernelActions(evaluator), Exploration(evaluator, [], False).run()
        for seed, state in enumerate(map(found.state, range(min(found.distinct_states, 30)))):
            steps = Counter(evaluator.steps(state))
            assert Counter(stepper.steps(state, 10_000)) == steps
            assert stepper.draw(state, seed) in (steps or [None])


def test_both_searches_leave_the_same_graph(generated):
    for number in generated.sound():
        evaluator = generated.ask(number).setup.evaluator
        slow = Exploration(evaluator, [], False, keeps_steps=True).run()
        with graph.explored(evaluator, 10**6) as (fast, is_whole, _):
            assert is_whole and fast.counts[:5] == slow.counts[:5]
            for n in range(slow.counts.distinct):
                assert (fast.state(n), fast.parent(n)) == (slow.state(n), slow.parent(n))
                assert fast.successors(n) == slow.successors(n)


def test_a_state_with_no_step_has_no_successor(spec):
    body = "VARIABLE x\nInit == x = 0\nNext == x = 0 /\\ x' \\in 0..2\nInv == TRUE"
    with graph.explored(checks(spec(body))[0].setup.evaluator, 10) as found:
        assert [*map(found.graph.successors, range(3))] == [[0, 1, 2], [], []]


def test_a_random_run_is_a_run_and_fails_only_where_a_search_does(generated):
    failures = 0
    for number in generated.sound()[:3]:
        for invariant in range(0, INVARIANTS, 3):
            check = generated.ask(number, f"INVARIANT I{invariant}")
            evaluator, question = check.setup.evaluator, Question(check.properties, False)
            runs, searched = random_runs(evaluator, question), natively(check)
            assert isinstance(runs, NativeRuns)
            try:
                follow(evaluator, [step.state for step in runs.sample(10).steps])
                if not (run := runs.first_failure(200, 20, 10**9, lambda _: None)):
                    continue
            except EvalError:
                pass
            else:
                confirm(evaluator, [step.state for step in run.steps], *question)
            assert searched.count is None
            failures += 1
    assert failures


@pytest.mark.parametrize(
    "members",
    [
        "SUBSET (1..70)",
        "(SUBSET (1..70)) \\ {{}}",
        "[1..40 -> BOOLEAN]",
        "[size : 1..99999, nodes : SUBSET (1..40)]",
        "(SUBSET (1..40)) \\cup (SUBSET (50..90))",
        "(1..99999) \\X (1..99999)",
    ],
)
def test_a_draw_from_a_vast_set_is_a_member_and_varies(spec, members):
    body = f"VARIABLE x\nInit == x = 0\nNext == x' \\in {members}\nInv == TRUE"
    evaluator = checks(spec(body))[0].setup.evaluator
    stepper = KernelActions(evaluator)
    assert stepper.steps((0,), 1_000) is None
    drawn = {stepper.draw((0,), seed).state for seed in range(50)}
    assert len(drawn) > 25
    assert all(evaluator.holds(evaluator.spec.behaviour.next, (0,), state) for state in drawn)


def test_a_search_that_ran_out_of_work_starts_again_unspoilt(generated):
    check = generated.ask(generated.sound()[0])
    with Kernel(check.setup.spec) as kernel:
        search = Search(kernel, check.setup.evaluator, [Question([], False)])
        for work in (1, 7, 20):
            kernel.allow_work(work)
            assert "out of work" in str(dict(search.answers())[0])
            search.switch(0)
        kernel.allow_work()
        assert dict(search.answers()) == {0: None}
        assert search.graph.counts.distinct == natively(check).count
