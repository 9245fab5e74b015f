"""Scaling policies: how many workers to start, and sometimes where."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from schedref.pin.cluster import Clock, Slots

CACHE_SECONDS = 1


@dataclass(frozen=True)
class Decision:
    workers: int
    pins: Slots | None = None


class ReservationReader:
    """One run's cached view of its reservation."""

    def __init__(self, fetch: Callable[[bool], Slots], clock: Clock) -> None:
        self._fetch = fetch
        self._clock = clock
        self._read_at = float("-inf")
        self.last = Slots()

    def read(self) -> Slots:
        if self._clock() - self._read_at >= CACHE_SECONDS:
            return self.refresh()
        return self.last

    def refresh(self, recompute: bool = False) -> Slots:
        # As upstream: after a failure the caller gets the old reservation, and cannot tell.
        with suppress(ConnectionError):
            self.last, self._read_at = self._fetch(recompute), self._clock()
        return self.last


class Policy(Protocol):
    def decide(self, running: int) -> Decision | None:
        """A group to replace the one of `running` workers, or None to leave things be."""


@dataclass
class ElasticPolicy:
    """Uses every reserved slot. The coordinator grants no more than the maximum."""

    reader: ReservationReader
    min_workers: int
    reads_fresh: bool
    pins_its_read: bool

    def decide(self, running: int) -> Decision | None:
        seen = self.reader.refresh(recompute=True) if self.reads_fresh else self.reader.read()
        if seen.total() < self.min_workers or seen.total() == running:
            return None
        return Decision(seen.total(), seen if self.pins_its_read else None)


@dataclass
class FixedPolicy:
    reader: ReservationReader
    workers: int
    waits_for_reservation: bool

    def decide(self, running: int) -> Decision | None:
        if running:
            return None
        if not self.waits_for_reservation:
            return Decision(self.workers)
        if self.reader.read().total() < self.workers:
            return None
        fresh = self.reader.refresh(recompute=True)
        return Decision(self.workers, fresh) if fresh.total() >= self.workers else None
