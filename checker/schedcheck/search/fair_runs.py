"""Looking for a liveness failure in random runs: any steps at first, and then only fair ones.

A loop that takes a step for each node is far too long for Z3 to reach, but a run gets there.
"""

import copy
from collections.abc import Iterator, Sequence
from itertools import cycle

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.search.exhaustive import Question
from schedcheck.search.random_runs import random_runs
from schedcheck.search.reference import FailingRun
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import TEMPORAL, Bind, Call, Const, Enabled, Let, Node, Op, opened, under
from schedcheck.tla.values import FALSE, State

_STEP_WORK = 2_000  # Bringing a step out of the kernel takes as long as this much work in it.


def _fair_actions(node: Node) -> Iterator[Node]:
    """Yields the actions that a fairness formula is about."""
    if not node.reads & TEMPORAL:
        return
    match node:
        case Op(name=Operator.FAIR, args=(_, Enabled(abstract_count=0) as enabled, _)):
            yield enabled.action
        case Op(name=Operator.AND):
            yield from (action for part in node.args for action in _fair_actions(part))
        case Op(name=Operator.IMPLIES | Operator.IF, args=(test, *arms)):
            for guard, arm in zip((test, Op(test.at, Operator.NOT, (test,))), arms, strict=False):
                if not guard.reads:
                    yield from (Op(a.at, Operator.AND, (guard, a)) for a in _fair_actions(arm))
        case Bind(name=Quantifier.FORALL):
            for action in _fair_actions(node.body):
                yield Bind(node.at, Quantifier.EXISTS, node.binders, action)
        case Call() | Let():
            body, lets = opened(node)
            if not isinstance(body, Call | Let):
                yield from (under(lets, action) for action in _fair_actions(body))


def _with_fair_steps_only(evaluator: Evaluator) -> Evaluator:
    spec, behaviour = copy.copy(evaluator.spec), evaluator.spec.behaviour
    actions = [action for item in behaviour.fairness for action in _fair_actions(item)]
    at = behaviour.next.at
    step = Op(at, Operator.OR, tuple(actions)) if actions else Const(at, FALSE)
    spec.behaviour = replace(behaviour, next=step)
    return Evaluator(spec)


def candidate_loops(
    evaluator: Evaluator, properties: Sequence[Property], most_work: int
) -> Iterator[FailingRun]:
    """Yields lassos that are likely to be fair, for the caller to judge.

    A run that meets an error of the spec, or a limit of the evaluator, raises it.
    """
    name, nothing = properties[0].name, Question([], False)
    free = random_runs(evaluator, nothing)
    fair = random_runs(_with_fair_steps_only(evaluator), nothing)
    most_fair_steps = LIMITS.search.fair_steps
    for number, prefix in enumerate(cycle(LIMITS.search.steps_before_a_fair_run)):
        steps = free.tally.steps + fair.tally.steps + number
        if free.work + fair.work + _STEP_WORK * steps > most_work:
            return
        start = [step.state for step in free.sample(prefix).steps]
        if not start:
            continue
        rest = [step.state for step in fair.sample(most_fair_steps, start[-1]).steps[1:]]
        if len(rest) < most_fair_steps:
            yield FailingRun(name, start + rest, len(start + rest) - 1)
        elif loop := _longest_loop(start + rest, len(start) - 1):
            yield FailingRun(name, *loop)
        if loop := _longest_loop(start, 0):
            yield FailingRun(name, *loop)


def _longest_loop(states: list[State], earliest: int) -> tuple[list[State], int] | None:
    """Returns the longest loop in the run, since more steps meet more fairness conditions."""
    first: dict[State, int] = {}
    spans = [(first.setdefault(state, n), n) for n, state in enumerate(states) if n >= earliest]
    start, end = max(spans, key=lambda span: span[1] - span[0])
    return (states[:end], start) if start < end else None
