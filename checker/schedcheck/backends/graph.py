"""The state graph that a search leaves, whichever backend it ran on."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from schedcheck.tla.tree import Definition
from schedcheck.tla.values import State


class Counts(NamedTuple):
    distinct: int
    expanded: int  # the first so many have their steps in the graph
    generated: int
    depth: int  # the steps to the deepest state
    initial: int
    initial_picks: int = 0  # how many values Init tried in the kernel


class Graph(ABC):
    """States are numbered breadth first. One stands for all that a VIEW or a SYMMETRY merges."""

    @property
    @abstractmethod
    def counts(self) -> Counts: ...

    @abstractmethod
    def state(self, number: int) -> State: ...

    def row(self, number: int) -> Sequence[Hashable]:
        """A key for each variable's value, which may be cheaper than the value."""
        return self.state(number)

    @abstractmethod
    def find(self, state: State) -> int | None: ...

    @abstractmethod
    def parent(self, number: int) -> int | None: ...

    @abstractmethod
    def successors(self, source: int) -> Sequence[int]:
        """Of an expanded state, if steps are kept: where each leads, within the constraints."""

    @abstractmethod
    def identities(self) -> Sequence[Hashable]:
        """A key for each state, which is the same in any search on the same backend object."""

    @abstractmethod
    def has_taken(self, action: Definition) -> bool: ...

    def path_to(self, number: int | None) -> list[int]:
        """A shortest one, from an initial state."""
        path = []
        while number is not None:
            path.append(number)
            number = self.parent(number)
        return path[::-1]
