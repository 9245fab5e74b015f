"""No engine is believed: the evaluator runs each counterexample before it is shown."""

from collections.abc import Sequence
from contextlib import suppress

from schedcheck.backends.python.evaluator import Action, Evaluator, Step
from schedcheck.search.reference import DEADLOCK, broken_by
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.spec import Property
from schedcheck.tla.values import State
from schedcheck.trace.lasso import Lasso
from schedcheck.trace.steps import is_a_start, step_between
from schedcheck.trace.trace import Trace


class NotConfirmed(CheckerError):
    """The states are not a run of the spec, or they break nothing."""


def confirm(
    evaluator: Evaluator,
    states: Sequence[State],
    properties: Sequence[Property],
    check_deadlock: bool,
    loop: int | None = None,
    actions: Sequence[Action] = (),
) -> Trace:
    """The run with its actions, named after the property that it breaks."""
    steps = follow(evaluator, states, actions)
    if loop is None:
        return first_violation(evaluator, steps, properties, check_deadlock)
    states = [step.state for step in steps]
    with suppress(NotConfirmed):  # TLC gives a loop for `\A x \in S : []P`
        return first_violation(evaluator, steps, properties, check_deadlock=False)
    return Trace(_broken_liveness(evaluator, states, properties, loop), steps, loop)


def first_violation(
    evaluator: Evaluator,
    steps: tuple[Step, ...],
    properties: Sequence[Property],
    check_deadlock: bool,
) -> Trace:
    """Of steps that the evaluator has found."""
    states = [step.state for step in steps]
    for index, state in enumerate(states):
        evaluator.level = index + 1
        if broken := broken_by(evaluator, properties, states[index - 1] if index else None, state):
            return Trace(broken.name, steps[: index + 1])
    if check_deadlock and next(evaluator.successors(states[-1]), None) is None:
        return Trace(DEADLOCK, steps)
    raise NotConfirmed("the run breaks no property")


def follow(
    evaluator: Evaluator, states: Sequence[State], actions: Sequence[Action] = ()
) -> tuple[Step, ...]:
    """Recovers each step's action and arguments. Those that are given only say where to look."""
    evaluator.level = 0
    if not is_a_start(evaluator, states[0]):
        raise NotConfirmed("the run does not start in an initial state")
    steps = [Step(states[0], ())]
    for number, state in enumerate(states[1:], 1):
        evaluator.level = number
        step = step_between(evaluator, steps[-1].state, state, actions[number] if actions else None)
        if step is None:
            raise NotConfirmed(f"step {number} is not a step of the spec")
        steps.append(step)
    return tuple(steps)


def _broken_liveness(
    evaluator: Evaluator, states: Sequence[State], properties: Sequence[Property], loop: int
) -> str:
    if states[-1] != states[loop] and step_between(evaluator, states[-1], states[loop]) is None:
        raise NotConfirmed("the loop does not close")
    lasso = Lasso(evaluator, states, loop)
    if not all(map(lasso.satisfies, evaluator.spec.behaviour.fairness)):
        raise NotConfirmed("the loop is not fair")
    for item in properties:
        if not all(map(lasso.satisfies, item.liveness)):
            return item.name
    raise NotConfirmed("the loop breaks no property")
