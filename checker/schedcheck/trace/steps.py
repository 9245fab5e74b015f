"""Finding the step that leads from one given state to another, by the evaluator alone.

The evaluator lists the choices. Where those are too many, the action's arguments, the state's
values or Z3 say where to look, and the evaluator still takes the step itself.
"""

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.python.step import Action, Step
from schedcheck.foreign.data import encode
from schedcheck.limits import LIMITS
from schedcheck.search.symmetry import identity_of
from schedcheck.steps.pattern import StepPattern
from schedcheck.steps.stepper import FoundSteps, Stepper
from schedcheck.tla.values import State


def step_between(
    evaluator: Evaluator, before: State | None, after: State, action: Action | None = None
) -> Step | None:
    """Returns a step of `Next`, or with no state before of `Init`, that leads to the state.

    The action only says where to look first. Only a whole listing can show that there is no step.
    """
    found = _listed(evaluator, before, after, LIMITS.steps.quick_work)
    if not found.steps and not found.is_complete:
        values = StepPattern(state=dict(enumerate(map(encode, after))))
        step = _hinted(evaluator, before, after, StepPattern.of(action)) if action else None
        step = step or _hinted(evaluator, before, after, values, LIMITS.steps.quick_work)
        if step := step or witnessed_step(evaluator, before, after):
            return step
        with evaluator.streaming():
            found = _listed(evaluator, before, after, None)
    return next(iter(found.steps or found.all()), None)


def witnessed_step(evaluator: Evaluator, before: State | None, after: State) -> Step | None:
    """Tries the choices that Z3 suggests. None does not show that there is no such step."""
    from schedcheck.backends.smt.witnesses import witnesses  # Z3 is slow to load.

    behaviour = evaluator.spec.behaviour
    found = witnesses(evaluator, behaviour.next if before else behaviour.init, before or (), after)
    chosen = {binder: [*map(encode, values)] for binder, values in found.items()}
    return _hinted(evaluator, before or None, after, StepPattern(chosen=chosen)) if chosen else None


def _listed(
    evaluator: Evaluator, before: State | None, after: State, work: int | None
) -> FoundSteps:
    stepper = Stepper(evaluator, use_kernel=False)
    found = stepper.steps(before, StepPattern(target=after), most=1, work=work)
    if found.is_complete and before and evaluator.spec.config.one("SYMMETRY"):
        # TLC may print a state that is only symmetric to the successor.
        identity, every = identity_of(evaluator), stepper.steps(before, work=work)
        wanted = identity(after)
        return FoundSteps([s for s in every.steps if identity(s.state) == wanted], every.limit)
    return found


def _hinted(
    evaluator: Evaluator,
    before: State | None,
    after: State,
    hint: StepPattern,
    work: int = LIMITS.steps.patient_work,
) -> Step | None:
    stepper, pattern = Stepper(evaluator, use_kernel=False), hint._replace(target=after)
    found = stepper.steps(before, pattern, most=1, work=work)
    return next(iter(found.steps), None)
