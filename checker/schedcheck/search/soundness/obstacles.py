"""What stands in the way of showing a reduction sound."""

from typing import NamedTuple

from schedcheck.tla.errors import Location


class ReductionObstacle(NamedTuple):
    """A place in the spec that may tell apart two states that a reduction merges."""

    at: Location
    cause: str  # It completes a sentence that starts with the place.

    def __str__(self) -> str:
        return f"{self.at} {self.cause}"
