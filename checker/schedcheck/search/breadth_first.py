"""Breadth-first search over any kind of node, within a budget.

Nodes are visited in order of their distance from the starts, so the path to each is a shortest one.
The search is lazy, and it can be resumed with a larger budget. It is complete only once every node
that was reached has been expanded in full, so a search that was cut short is never taken for a
proof that there is no path.
"""

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from enum import Enum
from typing import Generic, Literal, NamedTuple, TypeVar

N = TypeVar("N")  # a node
L = TypeVar("L")  # the label of an edge


class NotFound(Enum):
    """The reason why a search has found nothing."""

    UNREACHABLE = "every node was visited"
    INCOMPLETE = "some nodes were not visited"


# The edges from a node, each as its label and its target. `INCOMPLETE` stands for missing edges.
Edges = Iterable[tuple[L, N] | Literal[NotFound.INCOMPLETE]]


class SearchBudget(NamedTuple):
    """A search expands no further node once it has reached one of these, counted from its start."""

    nodes: float = math.inf
    edges: float = math.inf
    depth: float = math.inf


UNBOUNDED = SearchBudget()


class Visit(Generic[N, L]):
    """A node that a search has reached, with the edge by which it got there."""

    __slots__ = ("_arrival", "depth", "node")

    def __init__(self, node: N, arrival: "tuple[Visit[N, L], L] | None" = None) -> None:
        self.node, self._arrival = node, arrival
        self.depth: int = arrival[0].depth + 1 if arrival else 0

    def path(self) -> list[tuple[L, N]]:
        """Returns the edges from a start to this node, each as its label and its target."""
        edges, visit = [], self
        while visit._arrival:
            parent, label = visit._arrival
            edges.append((label, visit.node))
            visit = parent
        return edges[::-1]


def not_in(seen: set[Hashable], key: Callable[[N], Hashable] | None = None) -> Callable[[N], bool]:
    """Returns a test of whether a node's key is new, which also adds the key to `seen`."""

    def is_new(node: N) -> bool:
        count = len(seen)
        seen.add(key(node) if key else node)
        return len(seen) > count

    return is_new


class BreadthFirstSearch(Generic[N, L]):
    """One search from some starts, each of which is visited and expanded.

    By default, a node is visited once. A caller that keeps its own record of the nodes passes
    `is_new`, which is asked about the target of each edge and never about a start.
    """

    def __init__(
        self,
        starts: Iterable[N],
        edges: Callable[[N], Edges[L, N]],
        is_new: Callable[[N], bool] | None = None,
    ) -> None:
        self._queue: deque[Visit[N, L]] = deque(map(Visit, starts))
        self._edges = edges
        self._is_new = is_new or not_in({visit.node for visit in self._queue})
        self._unreported: Iterator[Visit[N, L]] = iter(list(self._queue))
        self._has_missing_edges = False
        self.node_count = len(self._queue)
        self.edge_count = 0

    @property
    def is_complete(self) -> bool:
        """Whether every node that can be reached has been visited."""
        return not (self._queue or self._has_missing_edges)

    def visits(self, budget: SearchBudget) -> Iterator[Visit[N, L]]:
        """Yields the nodes that have not been yielded yet, nearest first."""
        queue = self._queue
        while True:
            # `yield from` would close the expansion if the caller stops, and lose its other edges.
            for visit in self._unreported:  # noqa: UP028
                yield visit
            if not queue or queue[0].depth >= budget.depth:
                return
            if self.node_count >= budget.nodes or self.edge_count >= budget.edges:
                return
            self._unreported = self._expand(queue.popleft())

    def run(self, budget: SearchBudget) -> bool:
        """Searches as far as the budget allows, and returns whether the search is complete."""
        deque(self.visits(budget), maxlen=0)
        return self.is_complete

    def find(self, is_goal: Callable[[N], bool], budget: SearchBudget) -> Visit[N, L] | NotFound:
        """Returns the nearest goal that has not been visited yet, or why there is none."""
        for visit in self.visits(budget):
            if is_goal(visit.node):
                return visit
        return NotFound.UNREACHABLE if self.is_complete else NotFound.INCOMPLETE

    def _expand(self, source: Visit[N, L]) -> Iterator[Visit[N, L]]:
        # Edges are missing until the expansion ends, and for good if an exception ends it.
        had_missing_edges, self._has_missing_edges = self._has_missing_edges, True
        for edge in self._edges(source.node):
            if edge is NotFound.INCOMPLETE:
                had_missing_edges = True
                continue
            label, target = edge
            self.edge_count += 1
            if self._is_new(target):
                self.node_count += 1
                self._queue.append(visit := Visit(target, (source, label)))
                yield visit
        self._has_missing_edges = had_missing_edges
