"""From a counterexample to its story."""

from collections.abc import Hashable, Sequence

from schedcheck.backends.python.evaluator import Step
from schedcheck.explain.blame import blame
from schedcheck.explain.contrast import contrast
from schedcheck.explain.narration import Narrator
from schedcheck.explain.overtaking import overtaken
from schedcheck.explain.races import Reorder, examine, happens_before
from schedcheck.explain.rerun import Rerun, RerunResult, steps_with_closing
from schedcheck.explain.story import Ordering, Race, Story
from schedcheck.explore.reference import DEADLOCK
from schedcheck.model.checks import Check
from schedcheck.tla.tree import RANDOM, RUN
from schedcheck.trace.trace import Trace

# For each stage, on the evaluator's meter.
_WORK = 2_000_000
_DRIVER_STEPS = 2_000  # in all the swaps that are tried on a driver
_REMEMBERED_STORIES = 64
_TOLD: dict[Hashable, Story] = {}


def _rerun(check: Check, trace: Trace) -> Rerun | None:
    """None where running the actions again would not show whether they fail."""
    broken = [item for item in check.properties if item.name == trace.property]
    formulas = [check.setup.spec.behaviour.next, *(part for p in broken for part in p.safety)]
    if any(formula.reads & (RUN | RANDOM) for formula in formulas):
        return None
    is_deadlock = trace.property == DEADLOCK
    if not broken and not is_deadlock:
        return None
    return Rerun(check.setup.evaluator, broken, is_deadlock, _may_list(check))


def _may_list(check: Check) -> bool:
    return check.engine.is_exhaustive or check.engine.calls_the_driver


def shortened(check: Check, trace: Trace) -> Trace:
    rerun = _rerun(check, trace)
    with check.setup.evaluator.work_limit(_WORK):
        return rerun.shortened(trace) if rerun else trace


def explain(check: Check, trace: Trace, on_the_driver: Reorder | None = None) -> Story:
    """The same run is told once, however many engines find it."""
    if trace.departure or on_the_driver:
        return _story(check, trace, on_the_driver)
    claims = tuple(claim for claim in check.goal.claims if claim.label == trace.property)
    key: tuple[Hashable, ...]
    key = check.setup.evaluator, claims, trace.property, trace.steps, trace.loop
    key += len(check.others), _may_list(check)
    if key not in _TOLD:
        if len(_TOLD) >= _REMEMBERED_STORIES:
            _TOLD.clear()
        _TOLD[key] = _story(check, trace, None)
    return _TOLD[key]


def _story(check: Check, trace: Trace, on_the_driver: Reorder | None) -> Story:
    evaluator, narrator = check.setup.evaluator, Narrator(check.setup)
    steps = steps_with_closing(evaluator, trace)
    broken = next((item for item in check.properties if item.name == trace.property), None)
    claim = next((item for item in check.goal.claims if item.label == trace.property), None)
    others = check.others if _rerun(check, trace) else ()
    return Story(
        scenes=narrator.scenes(trace.steps),
        meaning=check.setup.model.manifest.properties.get(trace.property, ""),
        ending=_ending(trace, steps),
        loop=trace.loop,
        blame=blame(evaluator, trace, broken) if broken else None,
        departure=trace.departure,
        excerpts=narrator.excerpts(trace.steps),
        ordering=_ordering(check, trace, steps, on_the_driver),
        contrasts=tuple(contrast(o, trace, steps, claim, _may_list(check)) for o in others),
    )


def _ordering(
    check: Check, trace: Trace, steps: Sequence[Step], on_the_driver: Reorder | None
) -> Ordering:
    evaluator, rerun = check.setup.evaluator, _rerun(check, trace)
    if len(trace.steps) == 1:
        return Ordering()
    with evaluator.work_limit(_WORK):
        graph = happens_before(evaluator, trace.steps)
    if rerun is None:
        swaps = 1 + _DRIVER_STEPS // len(trace.steps)
        return examine(evaluator, trace.steps, graph, on_the_driver, lambda: None, swaps)

    meter = evaluator.run.meter
    end = meter.spent + _WORK

    def on_the_spec(order: Sequence[int]) -> RerunResult:
        actions = [steps[number].action for number in (*order, *range(len(order) + 1, len(steps)))]
        with evaluator.work_limit(end - meter.spent):
            attempt = rerun.attempt(steps[0].state, actions, trace.loop)
        return attempt._replace(skipped=tuple(i for i in attempt.skipped if i < len(order)))

    def due() -> Race | None:
        with evaluator.work_limit(_WORK):
            return overtaken(evaluator, Narrator(check.setup), rerun, steps, trace.loop)

    return examine(evaluator, trace.steps, graph, on_the_spec, due)


def _ending(trace: Trace, steps: Sequence[Step]) -> str:
    if trace.loop is None:
        return "No action is possible after this." if trace.property == DEADLOCK else ""
    if trace.loop == len(trace.steps) - 1:
        return "The run then stays in this state forever, and no fairness condition forbids that."
    action = steps[-1].action if len(steps) > len(trace.steps) else "A stuttering step"
    return (
        f"{action} then leads back to the state after step {trace.loop}, and this repeats forever."
    )
