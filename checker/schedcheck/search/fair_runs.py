"""Looking for a liveness failure in random runs: any steps at first, and then only fair ones.

A loop that takes a step for each node is far too long for Z3 to reach, but a run gets there.
"""

import copy
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.search.exhaustive import Question
from schedcheck.search.random_runs import random_runs
from schedcheck.search.reference import FailingRun
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import TEMPORAL, Bind, Call, Const, Enabled, Let, Node, Op, opened, under
from schedcheck.tla.values import FALSE, State

_PREFIXES = (2, 4, 8, 16, 32, 200)
_MOST_FAIR_STEPS = 500
_STEP_WORK = 2_000  # of bringing one out of the kernel


def _fair_actions(node: Node) -> Iterator[Node]:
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
    """Lassos that are likely to be fair. The caller judges them."""
    name, nothing = properties[0].name, Question([], False)
    with suppress(CheckerError):
        free = random_runs(evaluator, nothing)
        fair = random_runs(_with_fair_steps_only(evaluator), nothing)
        for number in count():
            steps = free.tally.steps + fair.tally.steps + number
            if free.work + fair.work + _STEP_WORK * steps > most_work:
                return
            start = [step.state for step in free.sample(_PREFIXES[number % len(_PREFIXES)]).steps]
            if not start:
                continue
            rest = [step.state for step in fair.sample(_MOST_FAIR_STEPS, start[-1]).steps[1:]]
            if len(rest) < _MOST_FAIR_STEPS:
                yield FailingRun(name, start + rest, len(start + rest) - 1)
            elif loop := _longest_loop(start + rest, len(start) - 1):
                yield FailingRun(name, *loop)
            if loop := _longest_loop(start, 0):
                yield FailingRun(name, *loop)


def _longest_loop(states: list[State], earliest: int) -> tuple[list[State], int] | None:
    """The more steps it has, the more fairness conditions it meets."""
    first: dict[State, int] = {}
    spans = [(first.setdefault(state, n), n) for n, state in enumerate(states) if n >= earliest]
    start, end = max(spans, key=lambda span: span[1] - span[0])
    return (states[:end], start) if start < end else None
