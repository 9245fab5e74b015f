"""The two entries to this package: shortening a counterexample, and telling its story."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from schedcheck.explain import races
from schedcheck.explain.blame import blame
from schedcheck.explain.contrast import contrast
from schedcheck.explain.evidence import Evidence
from schedcheck.explain.inquiry import RaceAnalysis
from schedcheck.explain.narration import Narrator
from schedcheck.explain.races import Reorder
from schedcheck.explain.rerun import Rerun, steps_with_closing, with_hash_kept
from schedcheck.explain.story import Ordering, Scene, Story
from schedcheck.explain.waiting import Awaited, awaited_in, waiting
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.search.reference import DEADLOCK
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.printing import clipped
from schedcheck.tla.tree import RANDOM, RUN
from schedcheck.trace.trace import Trace

_LISTED_ACTIONS, _ACTION_WIDTH = 10, 60
_TOLD: dict[Hashable, Story] = {}


def _rerun(check: Check, trace: Trace) -> Rerun | None:
    """Returns None where running the actions again would not show whether they fail."""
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
    with check.setup.evaluator.work_limit(LIMITS.explaining.work):
        return rerun.shortened(trace) if rerun else trace


def explain(check: Check, trace: Trace, on_the_driver: Reorder | None = None) -> Story:
    """Returns the trace's story. The same run is told once, however many engines find it."""
    trace = replace(trace, steps=tuple(map(with_hash_kept, trace.steps)))
    with check.setup.evaluator.at_level(len(trace.steps)):
        return _remembered_story(check, trace, on_the_driver)


def _remembered_story(check: Check, trace: Trace, on_the_driver: Reorder | None) -> Story:
    if trace.departure or on_the_driver:
        return _story(check, trace, on_the_driver)
    claims = tuple(claim for claim in check.goal.claims if claim.label == trace.property)
    key: tuple[Hashable, ...]
    key = check.setup.evaluator, claims, trace.property, trace.steps, trace.loop
    key += len(check.others), _may_list(check)
    if key not in _TOLD:
        if len(_TOLD) >= LIMITS.explaining.remembered_stories:
            _TOLD.clear()
        _TOLD[key] = _story(check, trace, None)
    return _TOLD[key]


def _story(check: Check, trace: Trace, on_the_driver: Reorder | None) -> Story:
    evaluator, narrator, rerun = check.setup.evaluator, Narrator(check.setup), _rerun(check, trace)
    steps = steps_with_closing(evaluator, trace)
    broken = next((item for item in check.properties if item.name == trace.property), None)
    claim = next((item for item in check.goal.claims if item.label == trace.property), None)
    others = check.others if rerun else ()
    scenes = narrator.scenes(steps)
    evidence = Evidence(evaluator, rerun, steps, trace.loop) if rerun else None
    awaited = awaited_in(evaluator, trace, broken) if broken else None
    ordering = _ordering(check, trace, narrator, evidence, awaited, on_the_driver)
    wait = None
    if evidence and awaited:
        try:
            with evaluator.work_limit(LIMITS.explaining.work):
                wait = waiting(evidence, awaited)
        except CheckerError:  # The story then does not say what the loop waits for.
            wait = None
    return Story(
        scenes=scenes[: len(trace.steps)],
        closing=scenes[-1] if len(steps) > len(trace.steps) else None,
        meaning=check.setup.model.manifest.properties.get(trace.property, ""),
        ending=_ending(trace, scenes),
        loop=trace.loop,
        blame=blame(evaluator, trace, broken) if broken else None,
        departure=trace.departure,
        excerpts=narrator.excerpts(steps),
        ordering=ordering,
        wait=wait,
        contrasts=tuple(contrast(o, trace, steps, claim, _may_list(check)) for o in others),
    )


def _ordering(
    check: Check,
    trace: Trace,
    narrator: Narrator,
    evidence: Evidence | None,
    awaited: Awaited | None,
    on_the_driver: Reorder | None,
) -> Ordering:
    evaluator = check.setup.evaluator
    if len(trace.steps) == 1:
        return Ordering()
    with evaluator.work_limit(LIMITS.explaining.work):
        graph = races.happens_before(evaluator, trace.steps)
    if evidence:
        return RaceAnalysis(evidence, narrator, graph, awaited, LIMITS.explaining.work).ordering()
    if on_the_driver:
        swaps = 1 + LIMITS.explaining.driver_steps // len(trace.steps)
        return races.on_the_driver(evaluator, trace.steps, graph, on_the_driver, swaps)
    return Ordering("unexamined", races.reduced(graph))


def _ending(trace: Trace, steps: Sequence[Scene]) -> str:
    if trace.loop is None:
        return "No action is possible after this." if trace.property == DEADLOCK else ""
    if trace.loop == len(trace.steps) - 1:
        return "The run then stays in this state forever, and no fairness condition forbids that."
    if len(steps) == len(trace.steps):
        return f"A stuttering step then leads back to the state after step {trace.loop}, forever."
    action = steps[-1].action
    repeated = [clipped(step.action, _ACTION_WIDTH) for step in steps[trace.loop + 1 :]]
    if len(repeated) > _LISTED_ACTIONS:
        repeated[_LISTED_ACTIONS - 2 : -1] = ["..."]
    return (
        f"Step {len(trace.steps)}, {action}, leads back to the state after step {trace.loop}, "
        f"and these steps repeat forever: {', '.join(repeated)}."
    )
