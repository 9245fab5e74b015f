"""From a counterexample to its story."""

import math
import time
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TypeVar

from schedcheck.backends.python.evaluator import Step
from schedcheck.explain.blame import blame
from schedcheck.explain.contrast import contrast
from schedcheck.explain.narration import Narrator
from schedcheck.explain.overtaking import overtaken
from schedcheck.explain.races import Reorder, examine
from schedcheck.explain.rerun import Attempt, Rerun, steps_with_closing, successors_of
from schedcheck.explain.story import Ordering, Race, Story
from schedcheck.explain.time_limit import within
from schedcheck.explore.reference import DEADLOCK
from schedcheck.model.checks import Check
from schedcheck.tla.tree import RANDOM, RUN
from schedcheck.trace.trace import Trace

T = TypeVar("T")
_SECONDS = 3.0  # for each of the two ways to look for a race
_REMEMBERED_STORIES = 64
_TOLD: dict[Hashable, Story] = {}


def _rerun(check: Check, trace: Trace) -> Rerun | None:
    """None where running the actions again would not show whether they fail."""
    broken = [item for item in check.properties if item.name == trace.property]
    formulas = [check.setup.spec.behaviour.next, *(part for p in broken for part in p.safety)]
    if any(formula.reads & (RUN | RANDOM) for formula in formulas):
        return None
    is_deadlock = trace.property == DEADLOCK
    successors_of(check.setup.evaluator).may_list |= (
        check.engine.is_exhaustive or check.engine.calls_the_driver
    )
    return Rerun(check.setup.evaluator, broken, is_deadlock) if broken or is_deadlock else None


def _seconds(check: Check) -> float:
    """Explaining must not use up the time that finding has left."""
    return min(_SECONDS, (check.options.timeout or math.inf) / 20)


def _if_in_time(check: Check, work: Callable[[], T]) -> T | None:
    """Running one action again can mean listing a choice that Z3 kept symbolic."""
    answer = within(3 * _seconds(check), work)
    for setup in (check.setup, *check.others) if answer is None else ():
        setup.forget()
    return answer


def shortened(check: Check, trace: Trace) -> Trace:
    rerun = _rerun(check, trace)
    return (_if_in_time(check, partial(rerun.shortened, trace)) or trace) if rerun else trace


def explain(check: Check, trace: Trace, on_the_driver: Reorder | None = None) -> Story:
    """The same run is told once, however many engines find it."""
    if trace.departure or on_the_driver:
        return _story(check, trace, on_the_driver)
    claims = tuple(claim for claim in check.goal.claims if claim.label == trace.property)
    key = check.setup.evaluator, claims, trace.property, trace.steps, trace.loop, len(check.others)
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
    may_list = successors_of(evaluator).may_list
    return Story(
        scenes=narrator.scenes(trace.steps),
        meaning=check.setup.model.manifest.properties.get(trace.property, ""),
        ending=_ending(trace, steps),
        loop=trace.loop,
        blame=blame(evaluator, trace, broken) if broken else None,
        departure=trace.departure,
        excerpts=narrator.excerpts(trace.steps),
        ordering=_if_in_time(check, partial(_ordering, check, trace, steps, on_the_driver))
        or Ordering("undecided"),
        contrasts=_if_in_time(
            check, lambda: tuple(contrast(o, trace, steps, claim, may_list) for o in others)
        )
        or (),
    )


def _ordering(
    check: Check, trace: Trace, steps: Sequence[Step], on_the_driver: Reorder | None
) -> Ordering:
    evaluator, rerun = check.setup.evaluator, _rerun(check, trace)
    if len(trace.steps) == 1:
        return Ordering()
    if rerun is None:
        return examine(
            evaluator, trace.steps, on_the_driver, lambda: None, time.monotonic() + _seconds(check)
        )

    def on_the_spec(order: Sequence[int]) -> Attempt:
        actions = [steps[number].action for number in (*order, *range(len(order) + 1, len(steps)))]
        attempt = rerun.attempt(steps[0].state, actions, trace.loop)
        return attempt._replace(skipped=tuple(i for i in attempt.skipped if i < len(order)))

    def due() -> Race | None:
        deadline = time.monotonic() + _seconds(check)
        return overtaken(evaluator, Narrator(check.setup), rerun, steps, trace.loop, deadline)

    return examine(evaluator, trace.steps, on_the_spec, due, time.monotonic() + _seconds(check))


def _ending(trace: Trace, steps: Sequence[Step]) -> str:
    if trace.loop is None:
        return "No action is possible after this." if trace.property == DEADLOCK else ""
    if trace.loop == len(trace.steps) - 1:
        return "The run then stays in this state forever, and no fairness condition forbids that."
    action = steps[-1].action if len(steps) > len(trace.steps) else "A stuttering step"
    return (
        f"{action} then leads back to the state after step {trace.loop}, and this repeats forever."
    )
