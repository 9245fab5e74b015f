"""Work in several parts that share a process, and the clock that each part has to itself."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Generic, Literal, NamedTuple, TypeVar

from schedcheck.results import Outcome, Progress

T = TypeVar("T")


class Lost(NamedTuple):
    """In place of the answer of a part that was stopped or that died."""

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


@dataclass(frozen=True)
class Errand(Generic[T]):
    """What one process is to do of a batch."""

    parts: Sequence[int]
    answered: Mapping[int, T | Lost]  # by the processes before it
    cores: int
    progress: Progress
    working_on: Callable[[Sequence[int]], None]  # their clocks run, and no others
    checkpoints: Mapping[int, Checkpoint]  # that earlier processes have left
    save: Callable[[int, Checkpoint], None]
    has_all_memory: bool  # and not a share, because other processes run beside it


@dataclass(frozen=True)
class Batch(Generic[T]):
    """The parts that `work` leaves unanswered go to a new process."""

    size: int
    work: Callable[[Errand[T]], Iterator[tuple[int, T | Retry]]]
    uses_threads: bool = False
    prepare: Callable[[], None] | None = None  # runs before a fork, so that workers inherit it


def of_one(work: Callable[[Progress], T]) -> Batch[T]:
    return Batch(1, partial(_only_part, work))


def _only_part(work: Callable[[Progress], T], given: Errand[T]) -> Iterator[tuple[int, T]]:
    yield 0, work(given.progress)


class Clocks:
    """Time that parts spend together counts in full against each one's limit."""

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
        """Its seconds, with an equal share of those that it spent with others."""
        self.switch([other for other in self.running if other != part], now)
        return self._shares[part]
