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
    ALONE = "in place of an answer that the other parts may have spoilt"


@dataclass(frozen=True)
class Errand(Generic[T]):
    """What one process is to do of a batch."""

    parts: Sequence[int]
    answered: Mapping[int, T | Lost]  # by the processes before it
    cores: int
    progress: Progress
    working_on: Callable[[Sequence[int]], None]  # their clocks run, and no others


@dataclass(frozen=True)
class Batch(Generic[T]):
    """The parts that `work` leaves unanswered go to a new process."""

    size: int
    work: Callable[[Errand[T]], Iterator[tuple[int, T | Retry]]]
    uses_threads: bool = False
    prepare: Callable[[], None] | None = None  # before the fork, for later processes to inherit


def of_one(work: Callable[[Progress], T]) -> Batch[T]:
    return Batch(1, partial(_only_part, work))


def _only_part(work: Callable[[Progress], T], given: Errand[T]) -> Iterator[tuple[int, T]]:
    yield 0, work(given.progress)


class Clocks:
    """Time that parts spend together counts in full against each one's limit."""

    def __init__(self, parts: Sequence[int], now: float) -> None:
        self.running = parts[:1]
        self._since = now
        self._alone = dict.fromkeys(parts, 0.0)
        self.together = dict.fromkeys(parts, 0.0)
        self._shares = dict.fromkeys(parts, 0.0)

    def switch(self, running: Sequence[int], now: float) -> None:
        for part in self.running:
            (self.together if self.running[1:] else self._alone)[part] += now - self._since
            self._shares[part] += (now - self._since) / len(self.running)
        self.running, self._since = running, now

    def overdue(self, limit: float, now: float) -> list[int]:
        left = limit - (now - self._since)
        return [part for part in self.running if self._alone[part] + self.together[part] > left]

    def stop(self, part: int, now: float) -> float:
        """Its seconds, with an equal share of those that it spent with others."""
        self.switch([other for other in self.running if other != part], now)
        return self._shares[part]
