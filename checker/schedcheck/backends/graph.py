"""This is the interface of the state graph that a search leaves, on either backend."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from schedcheck.tla.tree import Definition
from schedcheck.tla.values import State


class Counts(NamedTuple):
    """These counts say how far a search has come."""

    distinct: int
    expanded: int  # The states with numbers below this have their steps in the graph.
    generated: int
    depth: int  # This many steps lead to the deepest state.
    initial: int
    initial_picks: int = 0  # Init tried this many values in the kernel.


class Graph(ABC):
    """A graph numbers states breadth first. One stands for all that a VIEW or SYMMETRY merges."""

    @property
    @abstractmethod
    def counts(self) -> Counts: ...

    @abstractmethod
    def state(self, number: int) -> State: ...

    def rows(self, count: int) -> Sequence[Sequence[Hashable]]:
        """Returns the first states with a key for each value, which may be cheaper to get."""
        return [*map(self.state, range(count))]

    @abstractmethod
    def find(self, state: State) -> int | None: ...

    @abstractmethod
    def parent(self, number: int) -> int | None: ...

    @abstractmethod
    def successors(self, source: int) -> Sequence[int]:
        """Returns the targets of an expanded state's edges. The search must have kept them."""

    @abstractmethod
    def identities(self) -> Sequence[Hashable]:
        """Returns a key for each state, which is the same in any search on this backend object."""

    @abstractmethod
    def has_taken(self, action: Definition) -> bool: ...

    def path_to(self, number: int | None) -> list[int]:
        """Returns a shortest path to the state from an initial one."""
        path = []
        while number is not None:
            path.append(number)
            number = self.parent(number)
        return path[::-1]
