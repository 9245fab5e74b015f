"""Counted work, in place of a clock. Counts are weighed to make a unit 1 to 2 microseconds."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from schedcheck.tla.errors import OutOfWork


@dataclass
class SolverBudget:
    """The work that a search or a proof may do, and how much of it is spent."""

    limit: float = math.inf
    spent: int = 0
    pause_at: float = math.inf  # once this much is spent, `on_pause` is called, and work goes on
    on_pause: Callable[[], None] = lambda: None

    @property
    def left(self) -> float:
        return self.limit - self.spent

    @property
    def left_at_a_stretch(self) -> float:
        return min(self.limit, self.pause_at) - self.spent

    def spend(self, work: int) -> None:
        """For work that has been done. It ends whatever was to follow, if none is left."""
        self.spent += work
        if self.spent >= self.pause_at:
            self.pause_at = math.inf
            self.on_pause()
        if self.left <= 0:
            raise OutOfWork("its budget of work is spent")
