"""A job, which is the one unit of work, and the clock that each of its parts has to itself.

A job's parts share a process, so that they can share what is compiled and searched. A part is a
check or a mutant. The parts that a process leaves unanswered go to a new process.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum
from functools import partial
from typing import Generic, Literal, NamedTuple, TypeVar

from msgspec import Struct

from schedcheck.machine import MemoryShare
from schedcheck.plan.checks import Check
from schedcheck.results import Outcome, Progress

T = TypeVar("T")


class Lost(NamedTuple):
    """Stands in for the answer of a part whose process was stopped or died."""

    cause: str
    verdict: Literal["unknown", "error"] = "unknown"

    def outcome(self) -> Outcome:
        return Outcome(self.verdict, self.cause, ran_out=self.verdict == "unknown")


class Retry(Enum):
    """Stands in for the answer of a part that is to run again, in a process of its own."""

    ALONE = "the other parts may have spoilt the answer"
    WITH_ALL_MEMORY = "its share of the memory ran out, so it waits until nothing else runs"


class Checkpoint(NamedTuple):
    """What a part has achieved so far. If its process is lost, a new one goes on from here."""

    stage: str  # The part's clock starts again whenever this changes.
    state: bytes
    least_seconds: float = 0.0  # The stage has this long, even if the time limit is shorter.
    lost: Lost | None = None  # This is set if the process was lost while it worked on the stage.


class Job(Struct, Generic[T], frozen=True):
    """A job has one or more parts. `work` runs in a worker, and yields each part's answer."""

    titles: Sequence[str]  # The progress display calls the parts by these.
    work: Callable[["JobAttempt[T]"], Iterator[tuple[int, T | Retry]]]
    uses_threads: bool = False
    prepare: Callable[[], None] | None = None  # It runs before a fork, so that workers inherit it.
    check: Check | None = None  # A cluster is sent the files of this check.

    @classmethod
    def single(
        cls, title: str, work: Callable[[Progress], T], check: Check | None = None
    ) -> "Job[T]":
        return cls([title], partial(_only_part, work), check=check)

    @property
    def parts(self) -> range:
        return range(len(self.titles))


def _only_part(work: Callable[[Progress], T], attempt: "JobAttempt[T]") -> Iterator[tuple[int, T]]:
    yield 0, work(attempt.progress)


def _send_nothing(_kind: str, _content: object) -> None:
    pass


class JobAttempt(Struct, Generic[T], frozen=True):
    """One process attempts these parts of a job. The methods report to the parent process."""

    job: Job[T]
    parts: Sequence[int]
    answered: Mapping[int, T | Lost]  # Earlier attempts gave these answers.
    checkpoints: Mapping[int, Checkpoint]  # They also left these.
    cores: int
    memory: MemoryShare
    has_all_memory: bool  # It is false while other processes share the memory.
    send: Callable[[str, object], None] = _send_nothing  # The worker puts its pipe here.

    def progress(self, detail: object) -> None:
        if isinstance(detail, str):
            self.send("detail", detail)

    def working_on(self, parts: Sequence[int]) -> None:
        """Runs the clocks of these parts, and stops the others."""
        self.send("parts", [*parts])

    def save(self, part: int, checkpoint: Checkpoint) -> None:
        self.send("checkpoint", (part, checkpoint))


class Clocks:
    """The time that each part has taken. Shared time counts in full against each one's limit."""

    def __init__(self, parts: Sequence[int], now: float) -> None:
        self.running: Sequence[int] = ()
        self._since = now
        self._alone = dict.fromkeys(parts, 0.0)
        self.together = dict.fromkeys(parts, 0.0)
        self._shares = dict.fromkeys(parts, 0.0)
        self._least_limits = dict.fromkeys(parts, 0.0)

    def switch(self, running: Sequence[int], now: float) -> None:
        for part in self.running:
            (self.together if self.running[1:] else self._alone)[part] += now - self._since
            self._shares[part] += (now - self._since) / len(self.running)
        self.running, self._since = running, now

    def restart(self, part: int, least_limit: float, now: float) -> None:
        """Gives the part its whole limit again. The seconds that `stop` reports keep adding up."""
        self.switch(self.running, now)
        self._alone[part] = self.together[part] = 0.0
        self._least_limits[part] = least_limit

    def overdue(self, limit: float, now: float) -> dict[int, float]:
        """Returns the running parts that are past their limits, each with its limit."""
        self.switch(self.running, now)
        limits = {part: max(limit, self._least_limits[part]) for part in self.running}
        return {p: own for p, own in limits.items() if self._alone[p] + self.together[p] > own}

    def stop(self, part: int, now: float) -> float:
        """Returns the part's seconds, with an equal share of those that it spent with others."""
        self.switch([other for other in self.running if other != part], now)
        return self._shares[part]
