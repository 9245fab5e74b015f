"""What the model's other designs do on a counterexample's actions."""

from collections.abc import Sequence

from schedcheck.backends.python.step import Step
from schedcheck.explain.changes import changes
from schedcheck.explain.rerun import Rerun, RerunResult
from schedcheck.explain.story import Contrast
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Claim, Setup
from schedcheck.search.reference import DEADLOCK
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.printing import clipped
from schedcheck.tla.tree import variables_of
from schedcheck.tla.values import State, Value, is_function, pairs
from schedcheck.trace.trace import Trace

_SHOWN_CHANGES, _WIDTH = 2, 40


def contrast(
    other: Setup, trace: Trace, steps: Sequence[Step], claim: Claim | None, may_list: bool
) -> Contrast:
    """Runs the trace's actions on the other design. `claim` is None for a deadlock."""
    name = other.design or ""
    design = other.model.manifest.designs[name]
    at_size = design.sizes.get(other.size or "")
    expected = [*design.violates, *design.reaches]
    expected += [*at_size.violates, *at_size.reaches] if at_size else []
    is_correct = trace.property not in expected
    try:
        evaluator, properties = other.evaluator, [other.property(claim)] if claim else []
        start = steps[0].state
        rerun = Rerun(evaluator, properties, trace.property == DEADLOCK, may_list)
        with evaluator.work_limit(LIMITS.explaining.contrast_work):
            if not evaluator.is_initial(start):
                start = next(evaluator.initial_states())
            attempt = rerun.attempt(start, [step.action for step in steps[1:]], trace.loop)
    except (CheckerError, StopIteration):
        return Contrast(name, is_correct, None)
    formulas = [part for item in properties for part in item.safety + item.liveness]
    watched = {index for formula in formulas for index in variables_of(formula)}
    own = [step.state for step in steps]
    run = max(attempt.runs, key=lambda run: sum(a == b for a, b in zip(run, own, strict=False)))
    number = _parting(own, run, attempt, watched) or _parting(
        own, run, attempt, set(range(len(start)))
    )
    if number is None or number - 1 in attempt.skipped:
        return Contrast(name, is_correct, attempt.fails, number)
    apart = [_apart(own, run, number, i) for i in range(len(start))]
    differing = [i for i, (old, new) in enumerate(apart) if old != new]
    shown = [i for i in differing if i in watched] or differing
    names = [other.spec.variables[i] for i in shown]
    found = changes(names, *(tuple(apart[i][side] for i in shown) for side in (0, 1)))
    told = (
        f"{c.name} is {clipped(c.after, _WIDTH)}, not {clipped(c.before, _WIDTH)}"
        if c.before
        else clipped(str(c))
        for c in found
    )
    return Contrast(name, is_correct, attempt.fails, number, "; ".join([*told][:_SHOWN_CHANGES]))


def _apart(
    own: Sequence[State], run: Sequence[State], number: int, index: int
) -> tuple[Value, Value]:
    """Returns a variable's value after the step in each of the two runs.

    Designs may differ from the start, so a difference that the step did not make is left out.
    """
    steps = [(states[number - 1][index], states[number][index]) for states in (own, run)]
    (_, mine), (_, theirs) = steps
    if all(before == after for before, after in steps):
        return mine, mine
    if all(is_function(value) and type(value) is not tuple for step in steps for value in step):
        was, now, they_had, they_have = (dict(pairs(value)) for step in steps for value in step)
        keys = {key for key in now | they_have if now.get(key) != they_have.get(key)}
        if all((was.get(k), they_had.get(k)) == (now.get(k), they_have.get(k)) for k in keys):
            return mine, mine
    return mine, theirs


def _parting(
    own: Sequence[State], run: Sequence[State], attempt: RerunResult, watched: set[int]
) -> int | None:
    for number in range(1, len(run)):
        apart = (_apart(own, run, number, index) for index in watched)
        if number - 1 in attempt.skipped or any(mine != theirs for mine, theirs in apart):
            return number
    return None
