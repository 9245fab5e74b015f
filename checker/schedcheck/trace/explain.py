"""From a counterexample to its story."""

import math
import time
from collections.abc import Sequence

from schedcheck.model.checks import Check
from schedcheck.tla.evaluation.evaluator import Step
from schedcheck.tla.evaluation.explore import DEADLOCK
from schedcheck.tla.tree import RANDOM, RUN
from schedcheck.trace.blame import blame
from schedcheck.trace.contrast import contrast
from schedcheck.trace.narration import Narrator
from schedcheck.trace.order import Reorder, examine
from schedcheck.trace.overtaking import overtaken
from schedcheck.trace.rerun import Attempt, Rerun, steps_with_closing
from schedcheck.trace.story import Ordering, Race, Story
from schedcheck.trace.trace import Trace

_SECONDS = 5.0  # for each of the two ways to look for a race


def _rerun(check: Check, trace: Trace) -> Rerun | None:
    """None where running the actions again would not show whether they fail."""
    broken = [item for item in check.properties if item.name == trace.property]
    formulas = [check.setup.spec.behaviour.next, *(part for p in broken for part in p.safety)]
    if any(formula.reads & (RUN | RANDOM) for formula in formulas):
        return None
    is_deadlock = trace.property == DEADLOCK
    return Rerun(check.setup.evaluator, broken, is_deadlock) if broken or is_deadlock else None


def shortened(check: Check, trace: Trace) -> Trace:
    rerun = _rerun(check, trace)
    return rerun.shortened(trace) if rerun else trace


def explain(check: Check, trace: Trace, on_the_driver: Reorder | None = None) -> Story:
    evaluator, narrator = check.setup.evaluator, Narrator(check.setup)
    steps = steps_with_closing(evaluator, trace)
    scenes, rerun = narrator.scenes(trace.steps), _rerun(check, trace)
    broken = next((item for item in check.properties if item.name == trace.property), None)
    claim = next((item for item in check.goal.claims if item.label == trace.property), None)

    def on_the_spec(order: Sequence[int]) -> Attempt:
        assert rerun is not None
        actions = [steps[number].action for number in (*order, *range(len(order) + 1, len(steps)))]
        attempt = rerun.attempt(steps[0].state, actions, trace.loop)
        return attempt._replace(skipped=tuple(i for i in attempt.skipped if i < len(order)))

    ordering = Ordering()
    if len(trace.steps) > 1:
        # Explaining must not use up the time that finding has left.
        seconds = min(_SECONDS, (check.options.timeout or math.inf) / 20)

        def due() -> Race | None:
            deadline = time.monotonic() + seconds
            return (
                overtaken(evaluator, narrator, rerun, steps, trace.loop, deadline)
                if rerun
                else None
            )

        ordering = examine(
            evaluator,
            trace.steps,
            on_the_spec if rerun else on_the_driver,
            due,
            time.monotonic() + seconds,
        )
    return Story(
        scenes=scenes,
        meaning=check.setup.model.manifest.properties.get(trace.property, ""),
        ending=_ending(trace, steps),
        loop=trace.loop,
        blame=blame(evaluator, trace, broken) if broken else None,
        departure=trace.departure,
        ordering=ordering,
        contrasts=tuple(contrast(other, trace, steps, claim) for other in check.others if rerun),
        excerpts=narrator.excerpts(trace.steps),
    )


def _ending(trace: Trace, steps: Sequence[Step]) -> str:
    if trace.loop is None:
        return "No action is possible after this." if trace.property == DEADLOCK else ""
    if trace.loop == len(trace.steps) - 1:
        return "The run then stays in this state forever, and no fairness condition forbids that."
    action = steps[-1].action if len(steps) > len(trace.steps) else "A stuttering step"
    return (
        f"{action} then leads back to the state after step {trace.loop}, and this repeats forever."
    )
