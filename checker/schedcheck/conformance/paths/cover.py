"""Test paths through the state graph, which take a driver where chance would seldom go."""

import heapq
import math
import random
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from schedcheck.conformance.contract import Contract
from schedcheck.conformance.paths.call_graph import CallGraph, Calls
from schedcheck.conformance.paths.edge_classes import EdgeClass, EdgeClasses

# For each example:
_MOST_EDGES_TAKEN = 60
_EDGES_OF_A_SMALL_GRAPH = 30
_TURNS = 0.125

_FEWEST_TURNS = 3
_TURNS_FOR_AN_EDGE = 2.5  # which caps the edges of a coarse class
_STEPS_FOR_A_CALL = 4  # where some are internal
_STEPS_TO_START = 4  # what a new driver costs
_CANDIDATES = 4  # of a class, for the edge that a path is made for
_LOOKAHEAD = 30  # edges, for one that is worth going on to
_EARLY = 1.5  # how much sooner a class gets an edge that is on the way
_DEPTH_BLUR = 6  # shallow edges come first, but not the same ones with every seed


class Cover(NamedTuple):
    paths: list[Calls]  # the shortest first
    has_every_edge: bool


def cover(contract: Contract, graph: CallGraph, seed: int, examples: int, longest: int) -> Cover:
    """Every edge of a small graph. Of a large one, a few of each class: more with more examples."""
    longest *= _STEPS_FOR_A_CALL if contract.actions.internal else 1
    turns = _FEWEST_TURNS + _TURNS * examples
    covering = _Covering(contract, graph, random.Random(seed), longest, turns)
    is_small = graph.is_whole and len(graph.targets) <= _EDGES_OF_A_SMALL_GRAPH * examples
    paths, left = [], _MOST_EDGES_TAKEN * examples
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
    """A path takes a shortest way to the edge that it is made for, and then goes on to others."""

    def __init__(
        self,
        contract: Contract,
        graph: CallGraph,
        chance: random.Random,
        longest: int,
        turns: float,
    ) -> None:
        self._graph, self._longest, self._turns = graph, longest, turns
        self._most_of_a_class = turns // _TURNS_FOR_AN_EDGE
        self.is_covered = bytearray(len(graph.targets))
        depths = dict.fromkeys(range(graph.initial_count), 0)
        for source, target in zip(graph.sources, graph.targets, strict=True):
            depths.setdefault(target, depths[source] + 1)
        self._depths = [depths[source] for source in graph.sources]
        self._ranks = [depth + _DEPTH_BLUR * chance.random() for depth in self._depths]
        self._edges = [edge for edge, depth in enumerate(self._depths) if depth < longest]
        self._edges.sort(key=self._ranks.__getitem__)
        self._arrivals = defaultdict[int, list[int]](list)  # the last edges of shortest paths
        for edge in self._edges:
            if depths[graph.targets[edge]] > self._depths[edge]:
                self._arrivals[graph.targets[edge]].append(edge)
        self._classes = EdgeClasses(contract, graph, self._edges, self._arrivals)

    def every_edge(self) -> Iterator[list[int]]:
        for edge in self._edges:
            if not self.is_covered[edge]:
                yield self._through([edge], math.inf)

    def each_class(self) -> Iterator[list[int]]:
        @cache
        def left_of(wanted: EdgeClass) -> list[int]:
            return sorted(chain(*wanted.groups), key=self._ranks.__getitem__, reverse=True)

        queue = [(each.turn, number, each) for number, each in enumerate(self._classes.all)]
        heapq.heapify(queue)
        while queue and queue[0][0] <= self._turns:
            turn, number, wanted = heapq.heappop(queue)
            if wanted.turn == turn:
                left = left_of(wanted)
                while left and self.is_covered[left[-1]]:
                    left.pop()
                if not left:
                    continue
                edge = max(left[-_CANDIDATES:], key=self._worth_its_way)
                before = self._arrivals[self._graph.sources[edge]][: wanted.is_pair]
                yield self._through([*before, edge], _EARLY * turn)
            heapq.heappush(queue, (wanted.turn, number, wanted))

    def _worth(self, edge: int) -> float:
        if self.is_covered[edge]:
            return 0
        return sum([each.turn**-2 for each in self._classes.by_value(edge)])

    def _worth_its_way(self, edge: int) -> float:
        return self._worth(edge) / (self._depths[edge] + _STEPS_TO_START)

    def _through(self, path: list[int], last_turn: float) -> list[int]:
        while ways := self._arrivals[self._graph.sources[path[0]]]:
            path.insert(0, max(ways, key=self._worth) if ways[1:] else ways[0])
        for before, edge in zip([None, *path], path, strict=False):
            self._take(edge, before)
        reach = max(1, len(path) // 2)  # beyond which a new run gets there about as soon
        while more := self._onward(path[-1], min(reach, self._longest - len(path)), last_turn):
            for edge in more:
                self._take(edge, path[-1])
                path.append(edge)
        return path

    def _onward(self, last: int, reach: int, last_turn: float) -> list[int]:
        """The way to a near edge whose class is due by that turn, if there is one."""
        graph, ways, looked_at = self._graph, [[last]], 0
        seen = {graph.targets[last]}
        while ways and len(ways[0]) <= reach and looked_at <= _LOOKAHEAD:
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
        """An edge that stays in its state gives up none of the others."""
        graph, edge = self._graph, way[-1]
        return graph.sources[edge] == graph.targets[edge], sum(map(self._worth, way))

    def _take(self, edge: int, before: int | None) -> None:
        if not self.is_covered[edge]:
            self.is_covered[edge] = True
            for each in self._classes.of(edge, before):
                is_full = each.turn >= each.interval * self._most_of_a_class
                each.turn = math.inf if is_full else each.turn + each.interval
