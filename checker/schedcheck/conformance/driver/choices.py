"""The calls that may be made at one point of a run, and the guarded ones that may not."""

import random
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from schedcheck.backends.python.step import Action, Step
from schedcheck.conformance.driver.contract import Contract
from schedcheck.limits import LIMITS
from schedcheck.search.breadth_first import UNBOUNDED, BreadthFirstSearch
from schedcheck.tla.values import State


class Choices:
    """Says which calls the spec allows and which it forbids, at one point of a run.

    A candidate allows a call if it enables the call, at once or after internal steps. A call is
    allowed if every candidate allows it, and forbidden if none does. That is never concluded from
    random draws. `reached` has the candidates, and then the states that internal steps lead to.
    Where several calls would do, the number `pick` decides.
    """

    def __init__(
        self,
        contract: Contract,
        candidates: Collection[State],
        reached: Sequence[State],
        once_enabled: Collection[Action],
        is_willing: Callable[[str], bool],
    ) -> None:
        self._actions, self._moves = contract.actions, contract.moves
        self._offers = contract.moves.guarded_calls
        self._candidates, self._reached = candidates, reached
        self._once_enabled, self._is_willing = once_enabled, is_willing
        # For each state, these are the internal steps into it, each with its source.
        self._sources: dict[State, list[tuple[Step, State]]] = {}
        for state in reached if self._actions.internal and len(candidates) > 1 else ():
            for step in self._moves.internal(state):
                self._sources.setdefault(step.state, []).append((step, state))
        self._by_name = self._listed()

    def _listed(self) -> Mapping[str, Sequence[Action]] | None:
        """Returns the allowed calls by name, or None if a state has too many steps to list."""
        listings = [*filter(None, map(self._moves.listed, self._reached))]
        if len(listings) < len(self._reached):
            return None
        if len(listings) == 1:
            return listings[0].by_name
        by_name: dict[str, list[Action]] = {}
        for call in dict.fromkeys(call for listing in listings for call in listing.by_call):
            if len(self._candidates) == 1 or self._is_allowed_by_all(call):
                by_name.setdefault(call.name, []).append(call)
        return by_name

    def _enabling(self, call: Action) -> Iterator[State]:
        return (state for state in self._reached if self._moves.of_call(state, call))

    def _is_allowed_by_all(self, call: Action) -> bool:
        """Searches backwards along the internal steps, from the states that enable the call."""
        if len(self._candidates) == 1:
            return next(self._enabling(call), None) is not None
        if not self._sources:
            return all(self._moves.of_call(state, call) for state in self._candidates)
        search = BreadthFirstSearch(self._enabling(call), lambda s: self._sources.get(s, ()))
        return {visit.node for visit in search.visits(UNBOUNDED)}.issuperset(self._candidates)

    def allows(self, call: Action) -> bool:
        """Returns whether the spec allows the call, and the driver has not disabled it."""
        return self._is_allowed_by_all(call) and self._is_willing(call.name)

    def _forbids(self, call: Action) -> bool:
        return next(self._enabling(call), None) is None and self._is_willing(call.name)

    def names(self) -> list[str]:
        """Returns the actions that may have an allowed call."""
        return self._actions.driven if self._by_name is None else [*self._by_name]

    def allowed(self, name: str, pick: int) -> Action | None:
        """Returns an allowed call of the action, if one is found."""
        if self._by_name is not None:
            calls = self._by_name.get(name)
            return calls[pick % len(calls)] if calls and self._is_willing(name) else None
        states = self._reached
        for seed in _seeds(pick):
            call = self._moves.draw(states[seed % len(states)], name, seed)
            if call and self.allows(call):
                return call
            if not call and len(states) == 1:
                break
        return None

    def forbidden(self, pick: int, most: int) -> list[Action]:
        """Returns up to `most` guarded calls that the spec forbids."""
        state = self._reached[0]
        if self._by_name is None:
            offered = [call for seed in _seeds(pick) for call in self._offers.drawn(state, seed)]
        else:
            offered = self._offers.listed(state)
        # `\E n \in alive : Die(n)` offers no dead node, but one that was alive is worth a try.
        calls = [*dict.fromkeys([*offered, *self._once_enabled])]
        random.Random(pick).shuffle(calls)
        return [*islice(filter(self._forbids, calls), most)]

    def guarded(self, taken: Action | None) -> list[Action]:
        """Returns the guarded calls that are known to be allowed, given one that is."""
        guarded = self._actions.guarded
        if self._by_name is None:
            return [taken] if taken and taken.name in guarded else []
        return [call for name, calls in self._by_name.items() if name in guarded for call in calls]

    def like(self, name: str, args: Sequence[Any]) -> Iterable[Action]:
        """Returns calls that include each allowed one with this name and these arguments."""
        steps = (step for s in self._reached for step in self._moves.described(s, name, args))
        return filter(None, map(self._actions.call_for, steps))

    def find_forbidden(
        self, name: str, args: Sequence[Any], is_wanted: Callable[[Action], bool]
    ) -> Action | None:
        """Returns a forbidden call that is wanted, which has this name and these arguments."""
        if name not in self._actions.guarded:
            return None
        state, offers = self._reached[0], self._offers
        offered = offers.near(state, args) if self._by_name is None else offers.listed(state)
        wanted = filter(is_wanted, chain(self._once_enabled, offered))
        return next(filter(self._forbids, wanted), None)


def _seeds(pick: int) -> range:
    """Returns the seeds of the draws that one pick gets in a wide state."""
    draws = LIMITS.conformance.draws_for_a_call
    return range(pick * draws, (pick + 1) * draws)
