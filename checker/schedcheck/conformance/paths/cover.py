"""Chooses test paths through the state graph, which take a driver where chance would seldom go.

A small graph gets edge coverage: every edge is on some path. A large graph has too many edges, so
they are sorted into classes (see `edge_classes`) and each class gets a few. This is partition
testing. The classes take turns as in stride scheduling (Waldspurger and Weihl, 1995): each is due
at some turn, and every edge of it that a path takes puts that turn off by the class's interval.

A path is built for one edge of the class that is due first. It takes a shortest way to that edge,
and is then extended to nearby edges that are due too, since that is cheaper than a new driver.
"""

import heapq
import math
import random
from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import chain, dropwhile, islice
from typing import NamedTuple

from schedcheck.conformance.driver.contract import Contract
from schedcheck.conformance.paths.call_graph import CallGraph, Calls
from schedcheck.conformance.paths.edge_classes import EdgeClass, EdgeClasses
from schedcheck.limits import LIMITS

# Starting a new driver is taken to cost as much as this many steps.
_STEPS_TO_START = 4
# An edge near a path's end is taken if its class is due within this multiple of the current turn.
_EARLY = 1.5
# Shallow edges come first. Up to this much is added to each depth at random, so that seeds differ.
_DEPTH_BLUR = 6


class Cover(NamedTuple):
    """The test paths, shortest first, and whether they take every step that the spec allows."""

    paths: list[Calls]
    has_every_edge: bool


def cover(
    contract: Contract,
    graph: CallGraph,
    seed: int,
    examples: int,
    longest: int,
    avoided: Container[int] = (),
) -> Cover:
    """Returns paths of about `longest` calls at most. More examples buy more paths.

    No path takes one of the `avoided` edges.
    """
    limits = LIMITS.fuzzing
    longest *= limits.steps_per_call if contract.actions.internal else 1
    turns = limits.least_turns + limits.turns * examples
    covering = _Covering(contract, graph, random.Random(seed), longest, turns, avoided)
    is_small = graph.is_whole and len(graph.targets) <= limits.small_graph_edges * examples
    paths, left = [], limits.path_edges * examples
    for path in covering.every_edge() if is_small else covering.each_class():
        paths.append(graph.calls_along(path))
        if (left := left - len(path)) <= 0:
            break
    has_every_edge = (
        graph.is_whole
        and all(covering.is_covered)
        and all(len(graph.steps_from(n)) == len(own) for n, own in enumerate(graph.edges_from))
    )
    return Cover(sorted(dict.fromkeys(paths), key=len), has_every_edge)


class _Covering:
    """Builds paths as lists of edges, and remembers which edges they have covered."""

    def __init__(
        self,
        contract: Contract,
        graph: CallGraph,
        chance: random.Random,
        longest: int,
        turns: float,
        avoided: Container[int],
    ) -> None:
        self._graph, self._longest, self._turns = graph, longest, turns
        self._most_of_a_class = turns // LIMITS.fuzzing.turns_per_edge
        self.is_covered = bytearray(len(graph.targets))
        depths = graph.depths(avoided)
        self._depths = [
            math.inf if edge in avoided else depths.get(source, math.inf)
            for edge, source in enumerate(graph.sources)
        ]
        ranks = [depth + _DEPTH_BLUR * chance.random() for depth in self._depths]
        self._edges = [edge for edge, depth in enumerate(self._depths) if depth < longest]
        self._edges.sort(key=ranks.__getitem__)
        # For each state, these are the last edges of the shortest paths to it.
        self._arrivals = defaultdict[int, list[int]](list)
        for edge in self._edges:
            if depths[graph.targets[edge]] > self._depths[edge]:
                self._arrivals[graph.targets[edge]].append(edge)
        self._classes = EdgeClasses(contract, graph, self._edges, self._arrivals)

    def every_edge(self) -> Iterator[list[int]]:
        """Yields paths until every edge within reach is covered."""
        for edge in self._edges:
            if not self.is_covered[edge]:
                yield self._through([edge], math.inf)

    def each_class(self) -> Iterator[list[int]]:
        """Yields a path for the class that is due first, until the turns are used up."""
        # A class gives its edges by rank, and each once. These were its last candidates.
        passed_over = defaultdict[EdgeClass, list[int]](list)
        queue = [(each.turn, number, each) for number, each in enumerate(self._classes.all)]
        heapq.heapify(queue)
        while queue and queue[0][0] <= self._turns:
            turn, number, wanted = heapq.heappop(queue)
            if wanted.turn == turn:
                left = dropwhile(
                    self.is_covered.__getitem__, chain(passed_over[wanted], wanted.edges)
                )
                candidates = passed_over[wanted] = [*islice(left, LIMITS.fuzzing.candidate_edges)]
                if not candidates:
                    continue
                edge = max(reversed(candidates), key=self._worth_per_step)
                arrivals = self._arrivals[self._graph.sources[edge]]
                before = arrivals[:1] if wanted.is_pair else []
                yield self._through([*before, edge], _EARLY * turn)
            heapq.heappush(queue, (wanted.turn, number, wanted))

    def _worth(self, edge: int) -> float:
        """An uncovered edge is worth more the sooner its classes are due."""
        if self.is_covered[edge]:
            return 0
        return sum([each.turn**-2 for each in self._classes.by_value(edge)])

    def _worth_per_step(self, edge: int) -> float:
        return self._worth(edge) / (self._depths[edge] + _STEPS_TO_START)

    def _through(self, path: list[int], last_turn: float) -> list[int]:
        """Extends the edges back to an initial state, and on to edges that are due."""
        while ways := self._arrivals[self._graph.sources[path[0]]]:
            path.insert(0, max(ways, key=self._worth) if ways[1:] else ways[0])
        for before, edge in zip([None, *path], path, strict=False):
            self._take(edge, before)
        # A new path would get to an edge that is further away about as soon.
        reach = max(1, len(path) // 2)
        while more := self._onward(path[-1], min(reach, self._longest - len(path)), last_turn):
            for edge in more:
                self._take(edge, path[-1])
                path.append(edge)
        return path

    def _onward(self, last: int, reach: int, last_turn: float) -> list[int]:
        """Returns the edges up to a near one whose class is due by that turn, or else none."""
        graph, ways, looked_at = self._graph, [[last]], 0
        seen = {graph.targets[last]}
        while ways and len(ways[0]) <= reach and looked_at <= LIMITS.fuzzing.lookahead_edges:
            longer = [[*way, edge] for way in ways for edge in self._after(way[-1])]
            if due := [way[1:] for way in longer if self._is_due(way[-1], way[-2], last_turn)]:
                return max(due, key=self._preference)
            looked_at += len(longer)
            ends = {graph.targets[way[-1]]: way for way in longer}
            ways = [way for end, way in ends.items() if end not in seen]
            seen.update(ends)
        return []

    def _after(self, edge: int) -> list[int]:
        state, edges_from = self._graph.targets[edge], self._graph.edges_from
        edges = edges_from[state] if state < len(edges_from) else ()
        return [edge for edge in edges if self._depths[edge] < self._longest]

    def _is_due(self, edge: int, before: int, last_turn: float) -> bool:
        return not self.is_covered[edge] and (
            min([each.turn for each in self._classes.of(edge, before)]) <= last_turn
        )

    def _preference(self, way: list[int]) -> tuple[bool, float]:
        """A self-loop is preferred, since the state's other edges can still be taken after it."""
        graph, edge = self._graph, way[-1]
        return graph.sources[edge] == graph.targets[edge], sum(map(self._worth, way))

    def _take(self, edge: int, before: int | None) -> None:
        if not self.is_covered[edge]:
            self.is_covered[edge] = True
            for each in self._classes.of(edge, before):
                is_full = each.turn >= each.interval * self._most_of_a_class
                each.turn = math.inf if is_full else each.turn + each.interval
