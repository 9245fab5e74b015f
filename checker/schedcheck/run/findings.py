"""What the stages have achieved for a check, and the result that can be made of it at any point."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Final, Self

from schedcheck.backends.python.evaluator import Action, Step
from schedcheck.engines import verdicts
from schedcheck.explain.story import Story
from schedcheck.plan.checks import Check
from schedcheck.results import Outcome, Result
from schedcheck.run import reporting
from schedcheck.run.batches import Checkpoint
from schedcheck.run.cache import CacheEntry
from schedcheck.search.reference import FailingRun
from schedcheck.trace.trace import Trace

# The stages that follow the finding of a violation, in order. Each name can start a sentence.
IN_THE_ENGINE: Final = "The engine's work on the counterexample"  # such as shrinking it
WAITING: Final = "Waiting for the other checks of a shared search"
CONFIRMING: Final = "Confirming the counterexample"
SHORTENING: Final = "Shortening the counterexample"
REPLAYING: Final = "Replaying the counterexample on the driver"
EXPLAINING: Final = "Explaining the counterexample"
REPORTING: Final = "Writing the trace"

_NEEDED_FOR_A_REPORT = (CONFIRMING, REPORTING)
_LEAST_SECONDS = 30.0  # for each of those, however short `--timeout` is


@dataclass
class Findings:
    """All that a new process needs, beside the check, to go on with the next stage."""

    outcome: Outcome
    story: Story | None = None
    driver_note: str = ""
    driver_calls: Sequence[Action] | None = None  # if the driver went the trace's way
    driver_loop: int | None = None  # where those start to repeat, if that shows the failure
    driver_digest: str = ""
    is_the_driver_s: bool = False  # The trace is a failure of the code, and no longer the engine's.
    cut_short: dict[str, str] = field(default_factory=dict)  # the cause, by stage

    @classmethod
    def interrupted(cls, outcome: Outcome, error: Exception) -> Self:
        """Returns what stands when an engine raises after it has found a violation."""
        return cls(outcome, cut_short={IN_THE_ENGINE: Outcome.of_failure(error).message})

    @classmethod
    def restored(cls, checkpoint: Checkpoint) -> Self:
        found: Self = pickle.loads(checkpoint.state)
        stage, lost = checkpoint.stage, checkpoint.lost
        if stage == IN_THE_ENGINE or (lost and stage != WAITING):
            found.cut_short[stage] = lost.cause if lost else "Another check ended its process."
        return found

    def checkpoint(self, stage: str) -> Checkpoint:
        least_seconds = _LEAST_SECONDS if stage in _NEEDED_FOR_A_REPORT else 0.0
        try:
            state = pickle.dumps(self)
        except (pickle.PicklingError, AttributeError, TypeError):
            state = pickle.dumps(self._without_values())
        return Checkpoint(stage, state, least_seconds)

    def _without_values(self) -> "Findings":
        """An infinite set or function holds code, which cannot be saved. The verdict can."""
        trace, run = self.outcome.trace, self.outcome.run
        outcome = replace(
            self.outcome,
            trace=trace and Trace(trace.property, (Step((), ()),) * len(trace.steps)),
            run=run and FailingRun(run.name, [()] * len(run.states)),
        )
        cut_short = self.cut_short | {REPORTING: "It holds a value that could not be saved."}
        return Findings(outcome, is_the_driver_s=self.is_the_driver_s, cut_short=cut_short)

    @property
    def has_violation(self) -> bool:
        return bool(self.outcome.trace) or self.outcome.verdict == "violated"

    def result(self, check: Check, entry: CacheEntry | None = None) -> Result:
        """Reports as much of the trace and its story as there is."""
        outcome = self.outcome
        trace, run = outcome.trace, outcome.run
        if trace is None and run and not self._is_in_doubt(check):
            trace = Trace(run.name, tuple(Step(state, ()) for state in run.states), run.loop)
        if trace is None and self.cut_short and self.has_violation:
            return self.verdict_alone(check, entry)
        if trace is None:
            return reporting.without_trace(check, outcome)
        from schedcheck.explain.plain import plain_story  # A pass needs no explanation.

        story = self.story or plain_story(check.setup.spec.variables, trace)
        replayed = reporting.OnTheDriver(
            self.driver_note, self.driver_calls, self.is_the_driver_s, self.driver_loop
        )
        noted = replace(outcome, message=f"{outcome.message} {self._cuts()}".strip())
        result = reporting.with_trace(check, noted, trace, story, replayed)
        if result.ok and not self._is_vouched_for():
            result = replace(result, ok=False, is_expected_but_unchecked=True)
        return result if outcome.trace else replace(result, confirmed_by=())

    def verdict_alone(self, check: Check, entry: CacheEntry | None) -> Result:
        """This is the last resort, and takes no work that grows with the trace."""
        outcome = self.outcome
        if self._is_in_doubt(check):
            doubt = "A violation was found, but the VIEW may hide something that matters."
            return reporting.without_trace(check, Outcome("unknown", f"{doubt} {self._cuts()}"))
        if outcome.trace:
            name, states = outcome.trace.property, len(outcome.trace.steps)
        elif outcome.run:
            name, states = outcome.run.name, len(outcome.run.states)
        else:
            assert entry
            name, states = entry.property, len(entry.states)
        verdict, ok = verdicts.of_trace(check, outcome, Trace(name, ()), self.is_the_driver_s)
        is_worst_case = outcome.maximum is not None
        summary = outcome.message if is_worst_case else f"{name} is {verdict}."
        return replace(
            reporting.blank_result(check),
            verdict=verdict,
            ok=ok and self._is_vouched_for(),
            property=None if is_worst_case else name,
            maximum=outcome.maximum,
            steps=states - 1 if outcome.steps is None else outcome.steps,
            confirmed_by=("evaluator",) if outcome.trace else (),
            message=f"{summary} {self._cuts()}",
        )

    def _is_in_doubt(self, check: Check) -> bool:
        """Under a VIEW, a run that has not been confirmed may be no run of the spec."""
        return bool(self.outcome.run and check.setup.config.one("VIEW"))

    def _is_vouched_for(self) -> bool:
        """An expected violation passes only with a trace that the evaluator and the driver ran."""
        return self.cut_short.keys().isdisjoint((CONFIRMING, REPLAYING, REPORTING))

    def _cuts(self) -> str:
        causes = self.cut_short.items()
        return " ".join(f"{s} was cut short. {cause.removesuffix('.')}." for s, cause in causes)
