"""The internal steps that the spec's fairness promises, which idle code must have taken.

A fairness condition on an action says that the action is taken in the end if it stays enabled.
Code that is idle takes no step until it is called again. So if only internal steps can satisfy an
enabled condition, and the code is idle, it has lost a wake-up.
"""

from collections.abc import Iterator
from functools import lru_cache

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.python.step import Step
from schedcheck.conformance.actions import DriverActions
from schedcheck.conformance.driver.moves import Moves
from schedcheck.explain.fairness import Condition, Fairness
from schedcheck.limits import LIMITS
from schedcheck.tla.tree import Call, walk
from schedcheck.tla.values import State


class FairInternalSteps:
    """Finds the enabled internal steps of a state that a fairness condition covers."""

    def __init__(
        self, evaluator: Evaluator, actions: DriverActions, moves: Moves, start: State
    ) -> None:
        self._actions, self._moves = actions, moves
        self._fairness = Fairness(evaluator, start)
        self._conditions = self._fairness.conditions
        self._named = {
            formula: {node.definition.name for node in walk(formula) if isinstance(node, Call)}
            for formula in {condition.taken for condition in self._conditions}
        }
        self.enabled = lru_cache(LIMITS.steps.remembered_states)(self._enabled)
        self.due = lru_cache(LIMITS.steps.remembered_states)(self._due)

    def _covered(self, state: State) -> Iterator[tuple[Condition, Step]]:
        for step in self._moves.internal(state) if self._conditions else ():
            for condition in self._conditions:
                if self._fairness.meets(condition, state, step.state):
                    yield condition, step

    def _enabled(self, state: State) -> frozenset[str]:
        """Returns the names of the internal actions that have a fair step from the state."""
        return frozenset().union(*(self._actions.internal_in(s) for _, s in self._covered(state)))

    def _due(self, state: State) -> Step | None:
        """Returns a step that the code must take by itself, if the state has one."""
        owed = (s for c, s in self._covered(state) if not self._is_left_to_a_call(c, state))
        return next(owed, None)

    def _is_left_to_a_call(self, condition: Condition, state: State) -> bool:
        """A condition on several actions, such as `WF_vars(Next)`, is met by any one of them."""
        names = self._named[condition.taken].intersection(self._actions.driven)
        if not names:
            return False
        listing = self._moves.listed(state)
        if listing is None:  # The calls of a wide state are too many to rule out.
            return True
        return any(
            self._fairness.meets(condition, state, step.state)
            for call, steps in listing.by_call.items()
            if call.name in names
            for step in steps
        )
