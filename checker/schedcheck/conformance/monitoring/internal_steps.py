"""The states that internal steps lead to, found within a budget of steps.

This is the epsilon closure of a set of states, by breadth-first search. A closure may be endless,
as that of an unbounded clock is, so each says whether it is complete.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from schedcheck.conformance.monitoring.candidates import Candidates, History, merge
from schedcheck.conformance.monitoring.spec_steps import StepsFrom
from schedcheck.limits import LIMITS
from schedcheck.search.breadth_first import BreadthFirstSearch, SearchBudget
from schedcheck.tla.values import State

# It returns the names of the properties that a step breaks, or with None an initial state.
Broken = Callable[[State | None, State], frozenset[str]]


class InternalClosure(NamedTuple):
    """Some candidates, followed by the states that internal steps lead to from them."""

    candidates: Candidates
    is_complete: bool


class InternalSteps:
    """Computes the closures of one history."""

    def __init__(
        self, steps: StepsFrom, broken: Broken, over_budget: set[frozenset[State]]
    ) -> None:
        """`over_budget` remembers, for later histories, where the usual budget was too small."""
        self._steps, self._broken, self._over_budget = steps, broken, over_budget
        self._has_given_up = False

    def closure(self, starts: Candidates, budget: int | None = None) -> InternalClosure:
        """Follows internal steps to a fixed depth, and beyond that for `budget` more steps.

        Without a budget it takes the usual one. Once that has been too small, the history stays at
        the fixed depth, or else an endless action would slow down every event.
        """
        limits, reached = LIMITS.conformance, dict(starts)
        edges = partial(self._edges, reached)
        search = BreadthFirstSearch(starts.values(), edges, is_new=partial(merge, reached))
        if search.run(SearchBudget(depth=limits.internal_depth)):
            return InternalClosure(reached, True)

        def exhausts(steps: int) -> bool:
            most_states = limits.candidates_by_internal_steps
            return search.run(SearchBudget(most_states, search.edge_count + steps))

        if budget is not None:
            return InternalClosure(reached, exhausts(budget))
        shallow = dict(reached)
        if not self._has_given_up:
            key = frozenset(starts)
            if key not in self._over_budget and exhausts(limits.internal_steps):
                return InternalClosure(reached, True)
            self._over_budget.add(key)
            self._has_given_up = True
        return InternalClosure(shallow, False)

    def _edges(self, reached: Candidates, arrival: History) -> Iterator[tuple[None, History]]:
        state = arrival.step.state
        history = reached[state]  # It also has the runs that were merged since this one arrived.
        for step in self._steps(state):
            yield None, history.then(step, self._broken(state, step.state))
