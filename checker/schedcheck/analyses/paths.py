"""Paths through the spec's state graph, which take a driver where chance would seldom go."""

import operator
import time
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple

from schedcheck.backends.python.evaluator import Action
from schedcheck.drivers.contract import Contract
from schedcheck.tla.errors import EvalError
from schedcheck.tla.values import State

Route = tuple[Action, ...]
_STATES_FOR_EACH_ROUTE = 3
_EDGES_FOR_EACH_STATE = 30


class _Edge(NamedTuple):
    source: State
    call: Action | None  # None for an internal step
    target: State


class Tour:
    """Every edge of a small graph. Of a large one, an edge of each kind that was seen."""

    def __init__(self, contract: Contract, most_routes: int, longest: int, deadline: float) -> None:
        self._contract, self._longest = contract, longest
        self._arrivals: dict[State, tuple[Route, _Edge | None]] = dict.fromkeys(
            contract.initial_states, ((), None)
        )
        self._edges: dict[State, list[_Edge]] = {}
        self._kinds: dict[Hashable, _Edge] = {}
        self.is_complete = False
        with suppress(EvalError):  # for a run to find, with the steps that lead to it
            self._explore(_STATES_FOR_EACH_ROUTE * most_routes, deadline)
        every_edge = [edge for edges in self._edges.values() for edge in edges]
        self.routes = self._covering(every_edge) if self.is_complete else []
        if not self.is_complete or len(self.routes) > most_routes:
            self.is_complete = False
            self.routes = self._covering(list(self._kinds.values()))[:most_routes]

    def route_to(self, state: State) -> Route | None:
        """A short one, if the state was seen."""
        return self._arrivals[state][0] if state in self._arrivals else None

    def _explore(self, most_states: int, deadline: float) -> None:
        """Breadth first, except that a new kind of step is followed up at once."""
        pending, is_cut = deque(self._arrivals), False
        while pending and len(self._edges) < most_states:
            if (
                len(self._arrivals) > _EDGES_FOR_EACH_STATE * most_states
                or time.monotonic() > deadline
            ):
                return
            state = pending.popleft()
            route, arrival = self._arrivals[state]
            moves = self._contract.moves(state)
            edges = [_Edge(state, c, s.state) for c, steps in moves.by_call.items() for s in steps]
            edges += [_Edge(state, None, step.state) for step in moves.internal]
            is_cut |= bool(edges) and len(route) >= self._longest
            self._edges[state] = edges if len(route) < self._longest else []
            last_kind = arrival and kind_of_step(*arrival)
            for edge in self._edges[state]:
                is_new = self._kinds.setdefault((last_kind, kind_of_step(*edge)), edge) is edge
                if edge.target not in self._arrivals:
                    self._arrivals[edge.target] = _extended(route, edge), edge
                    (pending.appendleft if is_new else pending.append)(edge.target)
        self.is_complete = not pending and not is_cut

    def _covering(self, edges: list[_Edge]) -> list[Route]:
        wanted, routes = dict.fromkeys(edges), []
        while wanted:
            edge: _Edge | None = next(reversed(wanted))
            assert edge is not None
            route, earlier = self._arrivals[edge.source]
            while earlier:
                wanted.pop(earlier, None)
                earlier = self._arrivals[earlier.source][1]
            while edge and len(route) < self._longest:
                wanted.pop(edge, None)
                route = _extended(route, edge)
                edge = next((e for e in self._edges.get(edge.target, ()) if e in wanted), None)
            routes.append(route)
        return sorted(dict.fromkeys(routes), key=len)


def _extended(route: Route, edge: _Edge) -> Route:
    return (*route, edge.call) if edge.call else route


def kind_of_step(before: State, call: Action | None, after: State) -> Hashable:
    """Two branches of an action seldom change the same variables."""
    return call and call.name, *map(operator.eq, before, after)
