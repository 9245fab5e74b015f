"""Shrinking a failure to a smaller one that fails in the same way.

The method is the greedy reduction of Hypothesis's shrinker (MacIver and Donaldson, "Test-Case
Reduction via Test-Case Generation", 2020). A pass proposes candidates that are derived from the
current failure, and each candidate is run. The first one that fails in the same way and is smaller
becomes the current failure, and the passes start again from the first.

The order is the caller's `size`, a tuple that is compared from left to right. The current failure
is always one that was really run, and its size only falls, so shrinking ends and may be stopped at
any point. The passes at the end of this module suit any sequence, and callers add their own.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import combinations
from typing import Generic, NamedTuple, TypeVar

F = TypeVar("F")  # a failure
C = TypeVar("C")  # a candidate, which is what is run
T = TypeVar("T")


class ShrinkAttempt(Enum):
    """What became of a candidate that gave no failure."""

    DID_NOT_FAIL = "it passed, or it failed in another way"
    GIVE_UP = "it has no verdict, and no more candidates are to be run"


class Shrunk(NamedTuple, Generic[F]):
    """The smallest failure that was found. It is minimal if every pass ran to its end on it."""

    failure: F
    is_minimal: bool


@dataclass(frozen=True)
class Shrinker(Generic[F, C]):
    """Shrinks failures of one kind. The passes are tried in order, so the boldest go first."""

    passes: Sequence[Callable[[F], Iterable[C]]]
    attempt: Callable[[C], F | ShrinkAttempt]
    size: Callable[[F], tuple[int, ...]]
    # This is what running a candidate takes from the budget.
    cost: Callable[[C], int] = lambda _: 1
    # If this is given, candidates with the same key are run only once.
    key: Callable[[C], Hashable] | None = None
    on_smaller: Callable[[F], None] = lambda _: None

    def shrink(self, failure: F, budget: float = math.inf) -> Shrunk[F]:
        """Shrinks the failure until no pass makes it smaller, or the budget is spent."""
        tried: set[Hashable] = set()
        while True:
            size = self.size(failure)
            for candidate in self._candidates(failure, tried):
                budget -= self.cost(candidate)
                found = self.attempt(candidate) if budget >= 0 else ShrinkAttempt.GIVE_UP
                if found is ShrinkAttempt.GIVE_UP:
                    return Shrunk(failure, is_minimal=False)
                if not isinstance(found, ShrinkAttempt) and self.size(found) < size:
                    failure = found
                    self.on_smaller(failure)
                    break
            else:
                return Shrunk(failure, is_minimal=True)

    def _candidates(self, failure: F, tried: set[Hashable]) -> Iterator[C]:
        for propose in self.passes:
            for candidate in propose(failure):
                if self.key:
                    if (key := self.key(candidate)) in tried:
                        continue
                    tried.add(key)
                yield candidate


def without_a_block(items: Sequence[T]) -> Iterator[tuple[T, ...]]:
    """Deletes consecutive items, as delta debugging does, halving the block down to one item.

    Blocks of one width overlap by half, so that items which only go together are often in one.
    """
    for power in reversed(range(len(items).bit_length())):
        width = 2**power
        for start in range(0, len(items), max(width // 2, 1)):
            yield (*items[:start], *items[start + width :])


def without_a_pair(items: Sequence[T]) -> Iterator[tuple[T, ...]]:
    """Deletes any two items, such as a step and the one that undoes it."""
    for first, second in combinations(range(len(items)), 2):
        yield (*items[:first], *items[first + 1 : second], *items[second + 1 :])
