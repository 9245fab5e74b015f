"""What a search needs of a backend."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.tree import Node
from schedcheck.tla.values import State, Value


class TransitionSystem(ABC):
    """Both backends give the same states in the same order, and fail on the same expressions."""

    spec: ElaboratedSpec
    # TLCGet("level") of the state that is being read: 1 for an initial state, and 0 before it.
    level: int | None = None
    switched_on = 0

    @contextmanager
    def at_level(self, level: int | None) -> Iterator[None]:
        """Gives `TLCGet("level")` this value within the block. A generator must not yield in it."""
        outer, self.level = self.level, level
        try:
            yield
        finally:
            self.level = outer

    @abstractmethod
    def switch(self, number: int) -> None:
        """Makes this `Switch` the one that is true, with nothing compiled again."""

    @abstractmethod
    def initial_states(self) -> Iterator[State]:
        """Yields the initial states, possibly with repeats."""

    @abstractmethod
    def successors(self, state: State) -> Iterator[State]:
        """Yields the states that `Next` leads to, possibly with repeats."""

    @abstractmethod
    def value(self, node: Node, state: State = (), after: State = ()) -> Value: ...

    @abstractmethod
    def holds(self, node: Node, state: State = (), after: State = ()) -> bool: ...

    def holds_on_arrival(self, node: Node, before: State, after: State) -> bool:
        """Judges a step, while `level` is that of its end."""
        with self.at_level(self.level and self.level - 1):
            return self.holds(node, before, after)

    def allows(self, state: State | None, after: State) -> bool:
        """Returns whether the spec's constraints let the search go on from this step's end."""
        if not all(self.holds(constraint, after) for constraint in self.spec.constraints):
            return False
        actions = self.spec.action_constraints
        return state is None or all(self.holds_on_arrival(each, state, after) for each in actions)
