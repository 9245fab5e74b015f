"""Confirming a counterexample. No engine is trusted, so the evaluator runs each one again."""

from collections.abc import Sequence

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.python.step import Action, Step
from schedcheck.search.reference import DEADLOCK, broken_by
from schedcheck.steps.stepper import Stepper
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.spec import Property
from schedcheck.tla.values import State
from schedcheck.trace.lasso import Lasso
from schedcheck.trace.steps import step_between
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
    """Returns the run as a trace with its actions, named after the property that it breaks."""
    steps = follow(evaluator, states, actions)
    with evaluator.streaming():
        if loop is None:
            return first_violation(evaluator, steps, properties, check_deadlock)
        # TLC gives `\A x \in S : []P` a loop.
        if unsafe := _first_unsafe(evaluator, steps, properties):
            return unsafe
        states = [step.state for step in steps]
        with evaluator.at_level(len(states)):
            return Trace(_broken_liveness(evaluator, states, properties, loop), steps, loop)


def first_violation(
    evaluator: Evaluator,
    steps: tuple[Step, ...],
    properties: Sequence[Property],
    check_deadlock: bool,
) -> Trace:
    """Returns the steps, which the evaluator has found, up to the first that breaks a property."""
    if unsafe := _first_unsafe(evaluator, steps, properties):
        return unsafe
    with evaluator.at_level(len(steps)):
        if check_deadlock and not Stepper(evaluator, use_kernel=False).has_a_step(steps[-1].state):
            return Trace(DEADLOCK, steps)
    raise NotConfirmed("the run breaks no property")


def _first_unsafe(
    evaluator: Evaluator, steps: tuple[Step, ...], properties: Sequence[Property]
) -> Trace | None:
    before = None
    for level, step in enumerate(steps, 1):
        with evaluator.at_level(level):
            if broken := broken_by(evaluator, properties, before, step.state):
                return Trace(broken.name, steps[:level])
        before = step.state
    return None


def follow(
    evaluator: Evaluator, states: Sequence[State], actions: Sequence[Action] = ()
) -> tuple[Step, ...]:
    """Recovers each step's action and arguments. The given actions only say where to look."""
    with evaluator.at_level(0):
        if step_between(evaluator, None, states[0]) is None:
            raise NotConfirmed("the run does not start in an initial state")
    steps = [Step(states[0], ())]
    for number, state in enumerate(states[1:], 1):
        action = actions[number] if actions else None
        with evaluator.at_level(number):
            step = step_between(evaluator, steps[-1].state, state, action)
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
