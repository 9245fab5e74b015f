"""Which steps must come before which, and the two whose order makes the failure."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from schedcheck.tla.errors import CheckerError
from schedcheck.tla.evaluation.dissection import Cell, Dissection
from schedcheck.tla.evaluation.evaluator import Evaluator, Step
from schedcheck.tla.printing import show
from schedcheck.trace.rerun import Attempt
from schedcheck.trace.story import Ordering, Race

Reorder = Callable[[Sequence[int]], Attempt]  # runs the steps with these numbers
_SECONDS = 5.0


@dataclass(frozen=True)
class _Access:
    step: int
    cell: Cell
    is_write: bool


def happens_before(evaluator: Evaluator, steps: Sequence[Step]) -> Any:
    """An edge from each step to a later one that touches the same `cells`, if either writes."""
    import networkx  # slow to load

    graph = networkx.DiGraph()
    graph.add_nodes_from(range(1, len(steps)))
    accesses: list[_Access] = []
    for number, (before, step) in enumerate(pairwise(steps), 1):
        parts = Dissection(evaluator, before.state, step)
        own = [_Access(number, cell, cell in parts.writes) for cell in parts.reads | parts.writes]
        for earlier in accesses:
            for later in own:
                if (earlier.is_write or later.is_write) and earlier.cell.overlaps(later.cell):
                    if not graph.has_edge(earlier.step, number):
                        graph.add_edge(earlier.step, number, cells=set())
                    finer = later.cell if earlier.cell.key is None else earlier.cell
                    graph.edges[earlier.step, number]["cells"].add(finer)
        # What a write hides is ordered through it, which keeps a long trace's graph sparse.
        accesses = [
            a
            for a in accesses
            if a.cell not in parts.writes and Cell(a.cell.variable) not in parts.writes
        ] + own
    return graph


def _swaps(graph: Any, first: int, second: int) -> Iterator[list[int]]:
    """Orders with `second` before `first`, moving as little as can be."""
    head, tail = range(1, first), range(second + 1, len(graph) + 1)
    between = range(first + 1, second)
    yield [*head, *between, second, first, *tail]
    if between:
        yield [*head, second, first, *between, *tail]
        dependent: set[int] = set()
        for number in between:
            if any(earlier == first or earlier in dependent for earlier in graph.pred[number]):
                dependent.add(number)
        free = [number for number in between if number not in dependent]
        yield [*head, *free, second, first, *sorted(dependent), *tail]


def examine(
    evaluator: Evaluator, steps: Sequence[Step], actors: Sequence[str], reorder: Reorder | None
) -> Ordering:
    """A race is named only after its swapped order has been run, and has not failed."""
    import networkx

    graph = happens_before(evaluator, steps)
    direct = networkx.transitive_reduction(graph)
    edges = tuple(sorted(direct.edges))
    if reorder is None:
        return Ordering("unexamined", edges)
    deadline = time.monotonic() + _SECONDS
    kind: Literal["sequential", "undecided"] = "sequential"
    races: list[Race] = []
    pairs = [(a, b) for a, b in graph.edges if b - a > 1 or steps[a].action != steps[b].action]
    pairs.sort(
        key=lambda p: (actors[p[0]] == actors[p[1]], not direct.has_edge(*p), p[1] - p[0], -p[1])
    )
    for first, second in pairs:
        for order in _swaps(graph, first, second):
            if time.monotonic() > deadline:
                return Ordering("race", edges, races[0]) if races else Ordering("undecided", edges)
            try:
                attempt = reorder(order)
            except CheckerError:
                kind = "undecided"
                continue
            impossible = tuple(order[position] for position in attempt.skipped)
            if not attempt.fails and not {first, second} & set(impossible):
                over = _names(evaluator, graph.edges[first, second]["cells"], steps[second])
                races.append(Race(first, second, over, tuple(order), impossible))
                if not impossible:
                    return Ordering("race", edges, races[-1])
    return Ordering("race", edges, races[0]) if races else Ordering(kind, edges)


def _names(evaluator: Evaluator, cells: set[Cell], step: Step) -> tuple[str, ...]:
    def name(cell: Cell) -> str:
        variable = evaluator.spec.variables[cell.variable]
        is_whole = cell.key is None or type(step.state[cell.variable]) is frozenset
        return variable if is_whole else f"{variable}[{show(cell.key)}]"

    return tuple(sorted({name(cell) for cell in cells}))
