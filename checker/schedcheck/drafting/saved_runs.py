"""A run of the spec from an ITF trace, and back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from schedcheck.backends.python.evaluator import Step
from schedcheck.foreign.matching import as_value, matches
from schedcheck.plan.checks import Setup
from schedcheck.plan.options import Options
from schedcheck.steps.guide import Guide, StepPattern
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
    """ITF writes a model value as a string, so each state is looked for among the spec's own.

    One that the spec does not allow is taken as written: a draft changes under its traces.
    """
    variables, guide = setup.spec.variables, Guide(setup.evaluator)
    run: list[Step] = []
    is_allowed = True
    for number, entry in enumerate(states_of(saved, setup, at)):
        given = {i: entry.values[name] for i, name in enumerate(variables) if name in entry.values}
        setup.evaluator.level = number
        candidates = _candidates(guide, run[-1].state if run else None, entry.meta, given)
        fitting = (s for s in candidates if all(matches(s.state[i], given[i]) for i in given))
        step = next(fitting, None)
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


def _candidates(
    guide: Guide, before: State | None, told: itf.SavedAction, given: dict[int, Any]
) -> Iterator[Step]:
    pattern = StepPattern(state=given)
    with suppress(EvalError):  # which is shown when that state's actions are listed
        if before is None:
            yield from (Step(state, ()) for state in guide.initial_states(pattern))
            return
        if told.action:
            args = dict(enumerate(told.args or ()))
            yield from guide.steps(before, StepPattern(told.action, args, given))
        yield from guide.steps(before, pattern)
    if before is not None:
        yield Step(before, (("Stuttering", (), False),))


def write_run(path: Path, setup: Setup, options: Options, run: Sequence[Step], broken: str) -> None:
    """`broken` is the property that `replay` is to ask about, or empty for all of them."""
    origin = origin_of(setup, options)
    write_text(path, itf.dumps(Trace(broken, tuple(run)), setup.spec.variables, origin))
