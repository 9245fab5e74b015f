"""This module has the virtual clock, which moves only when it is told to."""

import math
import time
from numbers import Real
from typing import Any

from schedcheck.virtual.misuse import misuse, require

_EPOCH = 1_700_000_000  # time.time() starts from this in every run.
_DIGITS = 9  # Times are rounded, so that waits of 0.1 and 0.2 end together with one of 0.3.


class Stalled(Exception):
    """The code under test will not get any further."""

    def __init__(self, cause: str, is_slow: bool = False) -> None:
        super().__init__(cause)
        self.is_slow = is_slow  # The stall took long to detect, so shrinking its run would be slow.


class Clock:
    """A clock holds the virtual time, in seconds since the run began."""

    def __init__(self) -> None:
        self.now = 0.0

    def deadline(self, when: float) -> float:
        """Rounds a time, but never back to the present, where code that waits for it would spin."""
        if when <= self.now:
            return self.now
        soonest = max(self.now + 10**-_DIGITS, math.nextafter(self.now, math.inf))
        return max(round(when, _DIGITS), soonest)

    def stand_ins(self) -> dict[Any, Any]:
        """Returns a replacement for each clock of the `time` module."""
        return {
            time.time: lambda: _EPOCH + self.now,
            time.time_ns: lambda: _EPOCH * 10**9 + round(self.now * 10**9),
            time.monotonic: lambda: self.now,
            time.monotonic_ns: lambda: round(self.now * 10**9),
            time.perf_counter: lambda: self.now,
            time.perf_counter_ns: lambda: round(self.now * 10**9),
        }


def check_advance(seconds: float) -> None:
    require(seconds, Real, "advance takes a number of seconds")
    if not 0 <= seconds < math.inf:
        raise misuse(ValueError(f"the clock cannot advance by {seconds} seconds"))
