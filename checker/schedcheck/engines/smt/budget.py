"""Counted work, in place of a clock. Counts are weighed to make a unit 1 to 2 microseconds."""

import math
from dataclasses import dataclass

from schedcheck.tla.errors import OutOfWork


@dataclass
class Budget:
    limit: float = math.inf
    spent: int = 0

    @property
    def left(self) -> float:
        return self.limit - self.spent

    def spend(self, work: int) -> None:
        """For work that has been done. It ends whatever was to follow, if none is left."""
        self.spent += work
        if self.left <= 0:
            raise OutOfWork("its budget of work is spent")
