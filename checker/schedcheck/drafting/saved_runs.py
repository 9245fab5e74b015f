"""Reading a run of the spec from an ITF trace, and writing one."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from schedcheck.backends.python.step import Step
from schedcheck.foreign.matching import as_value
from schedcheck.plan.checks import Setup
from schedcheck.plan.options import Options
from schedcheck.steps.pattern import StepPattern
from schedcheck.steps.stepper import Stepper
from schedcheck.tla.errors import EvalError, InputError, Location
from schedcheck.tla.files import write_text
from schedcheck.tla.values import State
from schedcheck.trace import itf
from schedcheck.trace.dialects import states_of, with_model_values
from schedcheck.trace.origin import origin_of
from schedcheck.trace.trace import Trace


def read_run(
    setup: Setup, saved: itf.SavedTrace, at: Location, note: Callable[[str], None]
) -> tuple[Step, ...]:
    """Finds each saved state among the spec's own, since ITF writes a model value as a string.

    A state that the spec does not allow is taken as written, because the spec may have been edited.
    """
    variables, stepper = setup.spec.variables, Stepper(setup.evaluator, use_kernel=False)
    run: list[Step] = []
    is_allowed = True
    for number, entry in enumerate(states_of(saved, setup, at)):
        given = {i: entry.values[name] for i, name in enumerate(variables) if name in entry.values}
        with setup.evaluator.at_level(number):
            step = _fitting(stepper, run[-1].state if run else None, entry.meta, given)
        if step is None:
            fault = f"the spec does not allow {f'step {number}' if run else 'the first state'}"
            for name in sorted(set(variables) - entry.values.keys()):
                raise InputError(f"{fault}, which gives {name} no value", at)
            if is_allowed:
                note(f"{at}: {fault}. The trace's states are taken as written.")
            names, is_allowed = setup.config.model_values(), False
            state = tuple(with_model_values(as_value(data), names) for data in given.values())
            step = Step(state, ((entry.meta.action or "?", (), False),))
        run.append(step)
    return tuple(run)


def _fitting(
    stepper: Stepper, before: State | None, told: itf.SavedAction, given: dict[int, Any]
) -> Step | None:
    """Finds a step to the saved state, by the saved action if it can."""
    unnamed, patterns = StepPattern(state=given), []
    if before is not None and told.action:
        patterns.append(StepPattern(told.action, dict(enumerate(told.args or ())), given))
    for pattern in (*patterns, unnamed):
        try:
            steps = stepper.steps(before, pattern).steps
        except EvalError:
            break  # The error is shown when that state's actions are listed.
        if step := next((each for each in steps if unnamed.agrees_with(each.state)), None):
            return step
    if before is not None and unnamed.agrees_with(before):
        return Step(before, (("Stuttering", (), False),))
    return None


def write_run(path: Path, setup: Setup, options: Options, run: Sequence[Step], broken: str) -> None:
    """`broken` is the property that `replay` is to ask about, or empty for all of them."""
    origin = origin_of(setup, options)
    write_text(path, itf.dumps(Trace(broken, tuple(run)), setup.spec.variables, origin))
