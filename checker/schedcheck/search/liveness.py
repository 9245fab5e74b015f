"""Searching a state graph in Python for a fair loop that breaks a temporal property.

This is the tableau method (Lichtenstein and Pnueli, 1985). The graph is multiplied with what the
negated property still asks of the run. A strongly connected component of that product holds a
counterexample if it keeps every `<>` promise and meets every fairness condition. A component that
fails only a strong condition is searched again without the edges that enable it (Emerson and Lei).
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from functools import cache, partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import networkx

from schedcheck.backends.graph import Graph
from schedcheck.backends.system import TransitionSystem
from schedcheck.search.temporal import (
    Grounding,
    Obligations,
    TemporalFormula,
    advances,
    conjuncts,
    negation,
)
from schedcheck.tla.tree import NEXT, RUN, Node
from schedcheck.tla.values import State

Position = tuple[int, Obligations]  # a state's number, and what the rest of the run must do


class _Edge(NamedTuple):
    source: Position
    target: Position
    postponed: Obligations


class Loop(NamedTuple):
    """An endless run, as its states up to the end of the first time round its loop."""

    states: list[State]
    start: int  # the last state leads back to this one


class LoopSearch:
    """Finds fair loops. It can go through several graphs, and compiles its tests only once."""

    def __init__(self, system: TransitionSystem) -> None:
        self._system = system
        self._grounding = grounding = Grounding(system)
        self._ground, self._reads_next = cache(grounding.ground), cache(self._any_reads_next)
        parts = [*conjuncts(grounding.ground(f) for f in system.spec.behaviour.fairness)]
        self._fairness = [part for part in parts if part.kind in ("weak", "strong")]
        self._assumed = [part for part in parts if part not in self._fairness]
        self._graph: Graph | None = None  # It gives the states their levels.

    def load_graph(self, graph: Graph) -> None:
        numbers = range(graph.counts.distinct)
        self.load(
            [*map(graph.state, numbers)], graph.counts.initial, map(graph.successors, numbers)
        )
        self._graph = graph

    def load(
        self, states: list[State], initial: int, successors: Iterable[Iterable[int]], past: int = 0
    ) -> None:
        """Takes a graph in which any state may stutter, except for the first `past` ones."""
        self._states, self._initial = states, range(initial)
        self._successors = [
            sorted({*targets} if n < past else {n, *targets})
            for n, targets in enumerate(successors)
        ]
        self._holds = cache(self._evaluate)
        self._graph = None

    def _evaluate(self, test: int, before: int, after: int) -> bool:
        node, step = self._grounding.tests[test - 1], (self._states[before], self._states[after])
        if self._graph and node.reads & RUN:
            with self._system.at_level(len(self._graph.path_to(before))):
                return self._system.holds(node, *step)
        return self._system.holds(node, *step)

    def _any_reads_next(self, formulas: Iterable[TemporalFormula]) -> bool:
        return any(
            self._grounding.tests[abs(f.test) - 1].reads & NEXT
            if f.test
            else self._any_reads_next(f.parts)
            for f in formulas
        )

    def _truth(self, before: int, after: int, test: int) -> bool:
        reads_next = self._grounding.tests[abs(test) - 1].reads & NEXT
        return self._holds(abs(test), before, after if reads_next else before) == (test > 0)

    def breaking(self, formula: Node) -> Generator[None, None, Loop | None]:
        """Returns a fair loop that breaks the formula. It yields after each edge, for pauses."""
        for part in conjuncts([self._ground(formula)]):
            starts = [(n, frozenset([*self._assumed, negation(part)])) for n in self._initial]
            edges: list[_Edge] = []
            for edge in self._product(starts):
                edges.append(edge)
                yield None
            if needed := self._fair_cycle(edges):
                return self._through(starts, edges, *needed)
        return None

    def find(self, formula: Node, on_each_edge: Callable[[], None]) -> Loop | None:
        search = self.breaking(formula)
        try:
            while True:
                next(search)
                on_each_edge()
        except StopIteration as end:
            found: Loop | None = end.value
            return found

    def _product(self, starts: list[Position]) -> Iterator[_Edge]:
        seen, pending = set(starts), list(starts)
        for position in pending:
            before, obligations = position
            options = None
            for after in self._successors[before]:
                if options is None or self._reads_next(obligations):
                    options = advances(obligations, partial(self._truth, before, after))
                for option in options:
                    target = after, option.remaining
                    if target not in seen:
                        seen.add(target)
                        pending.append(target)
                    yield _Edge(position, target, option.postponed)

    def _fair_cycle(self, edges: list[_Edge]) -> tuple[list[_Edge], list[_Edge]] | None:
        """Finds a component in which a fair run can stay, and the edges that it must take."""
        pending = _components(edges)
        while pending:
            inside = pending.pop()
            needed = [
                next((edge for edge in inside if promise not in edge.postponed), None)
                for promise in inside[0].postponed
            ]
            for condition in self._fairness if None not in needed else ():
                is_enabled, is_taken = map(self._on_edge, condition.parts)
                taken = next(filter(is_taken, inside), None)
                excused = [edge for edge in inside if not is_enabled(edge)] if not taken else []
                if condition.kind == "strong" and not taken and len(excused) < len(inside):
                    pending += _components(excused)
                    excused = []
                needed.append(taken or next(iter(excused), None))
                if needed[-1] is None:
                    break
            if None not in needed:
                return inside, [inside[0], *filter(None, needed)]
        return None

    def _on_edge(self, formula: TemporalFormula) -> Callable[[_Edge], bool]:
        return lambda edge: self._truth(edge.source[0], edge.target[0], formula.test)

    def _through(
        self, starts: list[Position], edges: list[_Edge], inside: list[_Edge], needed: list[_Edge]
    ) -> Loop:
        whole, component = _graph(edges), _graph(inside)
        whole.add_edges_from(("start", position) for position in starts)
        prefix = networkx.shortest_path(whole, "start", needed[0].source)[1:]
        cycle = [needed[0].source]
        for edge, following in pairwise([*needed, needed[0]]):
            cycle += networkx.shortest_path(component, edge.target, following.source)
        before, around = _without_stuttering(prefix)[:-1], _without_stuttering(cycle)
        return Loop([self._states[n] for n in before + (around[:-1] or around)], len(before))


def _graph(edges: list[_Edge]) -> Any:
    return networkx.DiGraph([edge[:2] for edge in edges])


def _components(edges: list[_Edge]) -> list[list[_Edge]]:
    """Returns the edges inside each strongly connected component."""
    groups = enumerate(networkx.strongly_connected_components(_graph(edges)))
    group_of = {position: number for number, group in groups for position in group}
    inside: dict[int, list[_Edge]] = {}
    for edge in edges:
        if group_of[edge.source] == group_of[edge.target]:
            inside.setdefault(group_of[edge.source], []).append(edge)
    return list(inside.values())[::-1]


def _without_stuttering(path: list[Position]) -> list[int]:
    return [number for number, _ in groupby(number for number, _ in path)]
