"""Which steps must come before which, and the orders in which two change places.

The graph is the happens-before relation of dynamic partial-order reduction (Flanagan and Godefroid,
2005). Two steps conflict if they touch the same cell and one writes it. Each pair that conflicts is
joined by a path, so only the ends of an edge are worth swapping.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.python.step import Step
from schedcheck.explain.footprint import Cell, Footprint
from schedcheck.explain.rerun import RerunResult
from schedcheck.explain.story import Ordering, Race
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.printing import show

Reorder = Callable[[Sequence[int]], RerunResult]  # It runs the steps with these numbers.
Edges = dict[tuple[int, int], set[Cell]]


class Swap(NamedTuple):
    """Two steps by number, and an order of all steps with `second` just before `first`."""

    first: int
    second: int
    order: list[int]


def happens_before(evaluator: Evaluator, steps: Sequence[Step]) -> Edges:
    """Returns an edge from each step to a later one that conflicts with it."""
    graph: Edges = {}
    # The steps that a later one can still conflict with, by variable and then by cell.
    readers: dict[int, dict[Cell, list[int]]] = defaultdict(dict)
    writers: dict[int, dict[Cell, list[int]]] = defaultdict(dict)
    for number, (before, step) in enumerate(pairwise(steps), 1):
        parts = Footprint(evaluator, before.state, step)
        touched = parts.reads | parts.writes
        for cell in touched:
            for accesses in (writers, readers) if cell in parts.writes else (writers,):
                for earlier, numbers in _overlapping(accesses[cell.variable], cell):
                    finer = cell if earlier.key is None else earlier
                    for first in numbers:
                        graph.setdefault((first, number), set()).add(finer)
        # Earlier accesses to a changed cell are ordered through this step, so the graph is sparse.
        for cell in parts.writes:
            if any(map(cell.overlaps, parts.changes)):
                for cells in (readers[cell.variable], writers[cell.variable]):
                    for hidden in [*cells] if cell.key is None else [cell]:
                        cells.pop(hidden, None)
        for cell in touched:
            cells = (writers if cell in parts.writes else readers)[cell.variable]
            cells.setdefault(cell, []).append(number)
    return graph


def _overlapping(cells: dict[Cell, list[int]], cell: Cell) -> list[tuple[Cell, list[int]]]:
    candidates = cells if cell.key is None else (cell, Cell(cell.variable))
    return [(other, cells[other]) for other in candidates if other in cells]


def reduced(graph: Edges) -> tuple[tuple[int, int], ...]:
    """Returns the transitive reduction, which lacks the edges that follow from the others."""
    earlier: dict[int, int] = defaultdict(int)  # Its bits are the steps before each step.
    kept = []
    for first, second in sorted(graph, key=lambda edge: (edge[1], -edge[0])):
        if not earlier[second] >> first & 1:
            kept.append((first, second))
            earlier[second] |= 1 << first | earlier[first]
    return tuple(sorted(kept))


def _orders(needs: dict[int, list[int]], end: int, first: int, second: int) -> Iterator[list[int]]:
    """Yields orders with `second` before `first`, moving as little as can be."""
    head, tail = range(1, first), range(second + 1, end)
    between = range(first + 1, second)
    yield [*head, *between, second, first, *tail]
    if between:
        yield [*head, second, first, *between, *tail]
        dependent: set[int] = set()
        for number in between:
            if any(earlier == first or earlier in dependent for earlier in needs[number]):
                dependent.add(number)
        free = [number for number in between if number not in dependent]
        yield [*head, *free, second, first, *sorted(dependent), *tail]


def swaps(graph: Edges, steps: Sequence[object], favoured: int = 0) -> Iterator[Swap]:
    """The favoured step is put off first, and then the latest, each by as little as can be.

    Equal neighbours are left alone.
    """
    needs: dict[int, list[int]] = defaultdict(list)
    for earlier, later in graph:
        needs[later].append(earlier)
    pairs = [(a, b) for a, b in graph if b - a > 1 or steps[a] != steps[b]]
    for first, second in sorted(pairs, key=lambda pair: (pair[0] != favoured, -pair[0], pair[1])):
        for order in _orders(needs, len(steps), first, second):
            yield Swap(first, second, order)


def on_the_driver(
    evaluator: Evaluator, steps: Sequence[Step], graph: Edges, reorder: Reorder, most_swaps: int
) -> Ordering:
    """A race is named only after its swapped order has been run, and has not failed."""
    edges = reduced(graph)
    try:
        is_repeatable = not edges or reorder(range(1, len(steps))).fails
    except CheckerError:
        is_repeatable = False
    if not is_repeatable:  # Any other order would then seem to help.
        return Ordering("undecided", edges)
    races: list[Race] = []
    untried, is_cut = swaps(graph, [step.action for step in steps]), False
    for swap in islice(untried, most_swaps):
        try:
            attempt = reorder(swap.order)
        except CheckerError:
            is_cut = True
            continue
        if not attempt.fails and all(i > swap.order.index(swap.first) for i in attempt.skipped):
            over = cell_names(evaluator, graph[swap.first, swap.second], steps[swap.second])
            races.append(Race(*swap[:2], over, tuple(swap.order[i] for i in attempt.skipped)))
            if not attempt.skipped:
                break
    if races:
        return Ordering("race", edges, min(races, key=lambda race: len(race.impossible)))
    return Ordering("undecided" if is_cut or next(untried, None) else "no swap", edges)


def shared_cells(one: Footprint, other: Footprint) -> set[Cell]:
    """Returns the cells that one step changes and the other touches, or else those that may be."""

    def touched(writes: Callable[[Footprint], set[Cell]]) -> set[Cell]:
        return {
            cell if written.key is None else written
            for writer, toucher in ((one, other), (other, one))
            for written in writes(writer)
            for cell in toucher.reads | writes(toucher)
            if written.overlaps(cell)
        }

    in_both = {cell.variable for cell in one.writes} & {cell.variable for cell in other.writes}
    return touched(lambda s: s.changes) or touched(lambda s: s.writes) or set(map(Cell, in_both))


def cell_names(evaluator: Evaluator, cells: set[Cell], step: Step) -> tuple[str, ...]:
    def name(cell: Cell) -> str:
        variable = evaluator.spec.variables[cell.variable]
        is_whole = cell.key is None or type(step.state[cell.variable]) is frozenset
        return variable if is_whole else f"{variable}[{show(cell.key)}]"

    names = {name(cell) for cell in cells}
    return tuple(sorted(n for n in names if "[" not in n or n.partition("[")[0] not in names))
