"""What the stages have achieved for a check, in a form that can be saved as a checkpoint."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Final, Self

from schedcheck.backends.python.step import Action, Step
from schedcheck.explain.story import Story
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.results import Outcome
from schedcheck.run.cache import CacheEntry
from schedcheck.run.jobs import Checkpoint
from schedcheck.search.reference import FailingRun
from schedcheck.trace.trace import Trace

# What can be going on, in order. Each name can start a sentence.
SEARCHING: Final = "The search"
IN_THE_ENGINE: Final = "The engine's work on the counterexample"  # such as shrinking it
WAITING: Final = "Waiting for the other checks of a shared search"
CONFIRMING: Final = "Confirming the counterexample"
SHORTENING: Final = "Shortening the counterexample"
REPLAYING: Final = "Replaying the counterexample on the driver"
SAVING: Final = "Saving the calls for the kit"
EXPLAINING: Final = "Explaining the counterexample"
REPORTING: Final = "Writing the trace"


@dataclass
class Findings:
    """Holds all that a new process needs, beside the check, to go on with the next stage."""

    outcome: Outcome
    story: Story | None = None
    driver_note: str = ""
    driver_calls: Sequence[Action] | None = None  # They are set if the driver followed the trace.
    driver_loop: int | None = None  # From here they repeat, if that shows the failure.
    driver_digest: str = ""
    kit_test: str | None = None  # This is the text of a file that a kit can replay.
    is_the_driver_s: bool = False  # The trace is a failure of the code, and no longer the engine's.
    finished: set[str] = field(default_factory=set)  # These stages need not run again.
    cut_short: dict[str, str] = field(default_factory=dict)  # It has each stage's cause.
    is_further: bool = False  # It is one of another's `further`.
    further: list["Findings"] = field(init=False)  # There is one for each of the outcome's.

    def __post_init__(self) -> None:
        self.further = [
            Findings(outcome, cut_short=self.cut_short, is_further=True)
            for outcome in self.outcome.further
        ]

    @classmethod
    def interrupted(cls, outcome: Outcome, error: Exception) -> Self:
        """Returns what stands when an engine raises after it has found a violation."""
        return cls(outcome, cut_short={IN_THE_ENGINE: Outcome.of_failure(error).message})

    @classmethod
    def restored(cls, checkpoint: Checkpoint) -> Self | None:
        """Returns None if the search must be made again."""
        found: Self = pickle.loads(checkpoint.state)
        stage, lost = checkpoint.stage, checkpoint.lost
        if stage == SEARCHING:
            if lost is None:
                return None
            message = f"{lost.cause} {found.outcome.message}"
            return cls(replace(lost.outcome(), message=message, engine=found.outcome.engine))
        if stage == IN_THE_ENGINE or (lost and stage != WAITING):
            found.cut_short[stage] = lost.cause if lost else "Another check ended its process."
        return found

    def checkpoint(self, stage: str) -> Checkpoint:
        is_needed_for_a_report = stage in (CONFIRMING, REPORTING)
        least_seconds = LIMITS.running.least_stage_seconds if is_needed_for_a_report else 0.0
        try:
            state = pickle.dumps(self)
        except (pickle.PicklingError, AttributeError, TypeError):
            state = pickle.dumps(self._without_values())
        return Checkpoint(stage, state, least_seconds)

    def _without_values(self) -> "Findings":
        """An infinite set or function holds code, which cannot be saved. The verdict can."""
        outcome = _without_states(self.outcome)
        cut_short = self.cut_short | {REPORTING: "It holds a value that could not be saved."}
        return Findings(outcome, is_the_driver_s=self.is_the_driver_s, cut_short=cut_short)

    @property
    def has_violation(self) -> bool:
        outcomes = self.outcome, *self.outcome.further
        return any(outcome.trace or outcome.verdict == "violated" for outcome in outcomes)

    @property
    def is_vouched_for(self) -> bool:
        """An expected violation passes only with a trace that the evaluator and the driver ran."""
        return self.cut_short.keys().isdisjoint((CONFIRMING, REPLAYING, REPORTING))

    def is_as_cached(self, entry: CacheEntry | None) -> bool:
        """Says whether this is the cache's answer, for a driver whose code has not changed."""
        is_unchanged = entry is not None and entry.driver_digest == self.driver_digest
        return is_unchanged and not (self.is_the_driver_s or self.cut_short)

    def what_was_cut_short(self) -> str:
        causes = self.cut_short.items()
        return " ".join(f"{s} was cut short. {cause.removesuffix('.')}." for s, cause in causes)


def _without_states(outcome: Outcome) -> Outcome:
    trace, run = outcome.trace, outcome.run
    return replace(
        outcome,
        trace=trace and Trace(trace.property, (Step((), ()),) * len(trace.steps)),
        run=run and FailingRun(run.name, [()] * len(run.states)),
        further=tuple(map(_without_states, outcome.further)),
    )
