"""A clock that moves only when it is told to."""

import math
import time
from numbers import Real
from typing import Any

from schedcheck.virtual.misuse import misuse, require

_EPOCH = 1_700_000_000  # what time.time() gives at first, in every run
_DIGITS = 9  # so that waits of 0.1 and 0.2 end with one of 0.3


class Stalled(Exception):
    """The code will not get any further."""

    def __init__(self, cause: str, is_slow: bool = False) -> None:
        super().__init__(cause)
        self.is_slow = is_slow  # to find out, so that shrinking would take long


class Clock:
    def __init__(self) -> None:
        self.now = 0.0

    def deadline(self, when: float) -> float:
        """Rounded, but not back to the present: code that waits for the rest would spin."""
        if when <= self.now:
            return self.now
        soonest = max(self.now + 10**-_DIGITS, math.nextafter(self.now, math.inf))
        return max(round(when, _DIGITS), soonest)

    def stand_ins(self) -> dict[Any, Any]:
        """For the clocks of `time`."""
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
