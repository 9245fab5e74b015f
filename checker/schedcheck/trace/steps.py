"""Finding the step that leads from one given state to another.

The evaluator lists the choices. Where those are too many, the action's arguments or Z3 say where
to look, and the evaluator still takes the step itself.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from schedcheck.backends.python.evaluator import Action, Evaluator, Step
from schedcheck.search.symmetry import identity_of
from schedcheck.tla.errors import EvalError, LimitExceeded, OutOfWork
from schedcheck.tla.values import State

if TYPE_CHECKING:
    from schedcheck.steps.guide import StepPattern

WORTH_A_GUIDE = 200_000  # the work of listing choices
_GUIDED_WORK = 20_000_000


def is_a_start(evaluator: Evaluator, state: State) -> bool:
    def listed() -> Step | None:
        return Step(state, ()) if evaluator.is_initial(state) else None

    return _found(evaluator, listed, (), state, None) is not None


def step_between(
    evaluator: Evaluator, before: State, after: State, action: Action | None = None
) -> Step | None:
    return _found(evaluator, partial(_listed, evaluator, before, after), before, after, action)


def witnessed_step(evaluator: Evaluator, before: State, after: State) -> Step | None:
    """By the choices that Z3 suggests. None does not show that there is no such step."""
    from schedcheck.backends.smt.witnesses import witnesses
    from schedcheck.steps.guide import StepPattern
    from schedcheck.trace.itf import encode

    behaviour = evaluator.spec.behaviour
    found = witnesses(evaluator, behaviour.next if before else behaviour.init, before, after)
    chosen = {binder: [*map(encode, values)] for binder, values in found.items()}
    return _guided(evaluator, before, after, StepPattern(chosen=chosen)) if chosen else None


def _found(
    evaluator: Evaluator,
    listed: Callable[[], Step | None],
    before: State,
    after: State,
    action: Action | None,
) -> Step | None:
    """With no state before, it is a step of Init. Only a whole listing can say that none exists."""
    with suppress(OutOfWork, LimitExceeded), evaluator.work_limit(WORTH_A_GUIDE):
        return listed()
    evaluator.run.meter.spend(1)  # raises if the limit was the caller's
    step = _guided(evaluator, before, after, _by_arguments(action)) if action else None
    return step or witnessed_step(evaluator, before, after) or listed()


def _listed(evaluator: Evaluator, before: State, after: State) -> Step | None:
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


def _by_arguments(action: Action) -> "StepPattern":
    from schedcheck.steps.guide import StepPattern
    from schedcheck.trace.itf import encode  # slow to load

    return StepPattern(action.name, dict(enumerate(map(encode, action.args))))


def _guided(
    evaluator: Evaluator, before: State, after: State, pattern: "StepPattern"
) -> Step | None:
    from schedcheck.steps.guide import Guide
    from schedcheck.trace.itf import encode

    guide, pattern = Guide(evaluator), pattern._replace(state=dict(enumerate(map(encode, after))))
    with suppress(OutOfWork, LimitExceeded), evaluator.work_limit(_GUIDED_WORK):
        if not before:
            return Step(after, ()) if after in guide.initial_states(pattern) else None
        return next((step for step in guide.steps(before, pattern) if step.state == after), None)
    return None
