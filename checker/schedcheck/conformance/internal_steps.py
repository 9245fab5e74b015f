"""The states that internal steps lead to, found within a budget of steps.

This is the epsilon closure of a set of states, by breadth-first search. A closure may be endless,
so it can be cut short, and each cut is recorded. An event that cannot be explained is then tried
again with larger budgets, as in iterative deepening.
"""

from collections.abc import Callable, Generator, Iterable
from typing import Generic, NamedTuple, TypeVar

from schedcheck.backends.python.evaluator import Step
from schedcheck.tla.values import State

MAX_CANDIDATES = 100_000
_MOST_REACHED = 90_000  # This leaves room for the states that an event adds.
_FREE_DEPTH = 16  # Steps are followed this deep without counting against a budget.
# Beyond that depth, this many are followed in the hope of reaching their end. A run that has once
# failed to reach it stays at the free depth, or else an endless action would slow every event.
_USUAL_BUDGET = 5_000
_LARGER_BUDGETS = (100, 1_000, 10_000, 200_000)

H = TypeVar("H")  # how a state was reached
Steps = Callable[[State], Iterable[Step]]


class _Budgets(NamedTuple):
    """How many steps an event's first closure may take, and each later one."""

    first: int
    later: int


class InternalSteps(Generic[H]):
    """Computes the closures of one run."""

    def __init__(
        self,
        steps: Steps,
        add: Callable[[dict[State, H], H, Step], bool],
        over_budget: set[frozenset[State]],
    ) -> None:
        """`add` records a step, and returns whether its state is to be expanded.

        `over_budget` remembers, for later runs, where the usual budget was too small.
        """
        self._steps, self._add, self._over_budget = steps, add, over_budget
        self._has_given_up = False  # on the usual budget
        self._budgets: _Budgets | None = None  # while an event is tried again
        self._cuts: list[bool] = []  # for each closure of the attempt, whether it was cut short

    @property
    def is_cut(self) -> bool:
        """Whether some closure of the current attempt was cut short."""
        return any(self._cuts)

    def forget_cuts(self) -> None:
        """Is called once an observation has shown that the cuts lost nothing."""
        self._cuts = [False] * len(self._cuts)

    def attempts(self) -> Generator[None, None, None]:
        """Yields once for each attempt at an event, with budgets that grow from the usual one.

        Each state before the event starts its own search after it. So a budget is first spent
        only after the event, and then on both sides if the side before was cut.
        """
        try:
            self._cuts = []
            yield
            for budget in _LARGER_BUDGETS:
                self._budgets, self._cuts = _Budgets(0, budget), []
                yield
                if any(self._cuts[:1]):
                    self._budgets, self._cuts = _Budgets(budget, budget), []
                    yield
        finally:
            self._budgets = None

    def closure(self, starts: dict[State, H]) -> dict[State, H]:
        """Returns the starts, and then the states that internal steps lead to from them."""
        reached, frontier = dict(starts), list(starts)
        for _ in range(_FREE_DEPTH):
            frontier, _taken = self._expand(reached, frontier)
            if not frontier:
                break
        is_whole = not frontier
        if frontier and self._budgets:
            budget = self._budgets.later if self._cuts else self._budgets.first
            is_whole = self._exhaust(reached, frontier, budget)
        elif frontier and not self._has_given_up:
            key, further = frozenset(starts), dict(reached)
            if key not in self._over_budget and self._exhaust(further, frontier, _USUAL_BUDGET):
                reached, is_whole = further, True
            else:
                self._over_budget.add(key)
                self._has_given_up = True
        self._cuts.append(not is_whole)
        return reached

    def _expand(self, reached: dict[State, H], frontier: list[State]) -> tuple[list[State], int]:
        """Takes the frontier's steps. Returns the next frontier, and how many steps it took."""
        following, taken = [], 0
        for state in frontier:
            for step in self._steps(state):
                taken += 1
                if self._add(reached, reached[state], step):
                    following.append(step.state)
        return following, taken

    def _exhaust(self, reached: dict[State, H], frontier: list[State], budget: int) -> bool:
        """Returns whether the steps came to an end within the budget."""
        while frontier and budget > 0 and len(reached) < _MOST_REACHED:
            frontier, taken = self._expand(reached, frontier)
            budget -= taken
        return not frontier
