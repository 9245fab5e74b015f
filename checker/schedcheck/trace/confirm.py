"""No engine is believed: the evaluator runs each counterexample before it is shown."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress

from schedcheck.backends.python.evaluator import Action, Evaluator, Step
from schedcheck.explore.reference import DEADLOCK, broken_by
from schedcheck.explore.symmetry import identity_of
from schedcheck.tla.errors import CheckerError, EvalError, OutOfWork
from schedcheck.tla.spec import Property
from schedcheck.tla.values import State
from schedcheck.trace.lasso import Lasso
from schedcheck.trace.trace import Trace

WORTH_A_GUIDE = 200_000  # the work of listing choices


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
    if not evaluator.is_initial(states[0]):
        raise NotConfirmed("the run does not start in an initial state")
    steps = [Step(states[0], ())]
    for number, state in enumerate(states[1:], 1):
        evaluator.level = number
        before = steps[-1].state
        try:
            with evaluator.work_limit(WORTH_A_GUIDE) if actions else nullcontext():
                step = step_between(evaluator, before, state)
        except OutOfWork:
            if not actions:  # so the limit was the caller's
                raise
            step = _guided_step(evaluator, before, state, actions[number])
        if step is None:
            raise NotConfirmed(f"step {number} is not a step of the spec")
        steps.append(step)
    return tuple(steps)


def _guided_step(evaluator: Evaluator, before: State, after: State, action: Action) -> Step | None:
    from schedcheck.trace.guide import Guide, StepPattern
    from schedcheck.trace.itf import encode  # slow to load

    args, state = (dict(enumerate(map(encode, values))) for values in (action.args, after))
    steps = Guide(evaluator).steps(before, StepPattern(action.name, args, state))
    found = next((step for step in steps if step.state == after), None)
    return found or step_between(evaluator, before, after)


def step_between(evaluator: Evaluator, before: State, after: State) -> Step | None:
    try:
        step = next(evaluator.steps(before, given=after), None)
    except EvalError:
        step = next((step for step in evaluator.steps(before) if step.state == after), None)
    if step is None and evaluator.spec.config.one("SYMMETRY"):
        # TLC may print a state that is only symmetric to the successor.
        identity = identity_of(evaluator)
        similar = (
            item for item in evaluator.steps(before) if identity(item.state) == identity(after)
        )
        return next(similar, None)
    return step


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
