"""Which steps must come before which, and the orders in which two change places."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from schedcheck.backends.python.evaluator import Evaluator, Step
from schedcheck.explain.dissection import Cell, Dissection
from schedcheck.explain.rerun import RerunResult
from schedcheck.explain.story import Ordering, Race
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.printing import show

Reorder = Callable[[Sequence[int]], RerunResult]  # runs the steps with these numbers
Edges = dict[tuple[int, int], set[Cell]]


class Swap(NamedTuple):
    first: int
    second: int
    order: list[int]  # in which `second` comes just before `first`


@dataclass(frozen=True)
class _Access:
    step: int
    cell: Cell
    is_write: bool


def happens_before(evaluator: Evaluator, steps: Sequence[Step]) -> Edges:
    """An edge from each step to a later one that touches the same cells, if either writes."""
    graph: Edges = {}
    accesses: list[_Access] = []
    for number, (before, step) in enumerate(pairwise(steps), 1):
        parts = Dissection(evaluator, before.state, step)
        own = [_Access(number, cell, cell in parts.writes) for cell in parts.reads | parts.writes]
        for earlier in accesses:
            for later in own:
                if (earlier.is_write or later.is_write) and earlier.cell.overlaps(later.cell):
                    finer = later.cell if earlier.cell.key is None else earlier.cell
                    graph.setdefault((earlier.step, number), set()).add(finer)
        # What a change hides is ordered through it, which keeps a long trace's graph sparse.
        hiding = {cell for cell in parts.writes if any(map(cell.overlaps, parts.changes))}
        accesses = [a for a in accesses if not {a.cell, Cell(a.cell.variable)} & hiding] + own
    return graph


def reduced(graph: Edges) -> tuple[tuple[int, int], ...]:
    """Without the edges that follow from the others."""
    earlier: dict[int, set[int]] = {}
    kept = []
    for first, second in sorted(graph, key=lambda edge: (edge[1], -edge[0])):
        known = earlier.setdefault(second, set())
        if first not in known:
            kept.append((first, second))
            known |= {first, *earlier.get(first, ())}
    return tuple(sorted(kept))


def _orders(graph: Edges, end: int, first: int, second: int) -> Iterator[list[int]]:
    """Orders with `second` before `first`, moving as little as can be."""
    head, tail = range(1, first), range(second + 1, end)
    between = range(first + 1, second)
    yield [*head, *between, second, first, *tail]
    if between:
        yield [*head, second, first, *between, *tail]
        dependent: set[int] = set()
        for number in between:
            if any((earlier, number) in graph for earlier in (first, *dependent)):
                dependent.add(number)
        free = [number for number in between if number not in dependent]
        yield [*head, *free, second, first, *sorted(dependent), *tail]


def swaps(graph: Edges, steps: Sequence[object]) -> Iterator[Swap]:
    """The latest step first, put off by as little as can be. Equal neighbours are left alone."""
    pairs = [(a, b) for a, b in graph if b - a > 1 or steps[a] != steps[b]]
    for first, second in sorted(pairs, key=lambda pair: (-pair[0], pair[1])):
        for order in _orders(graph, len(steps), first, second):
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
    if not is_repeatable:  # so that any other order would seem to help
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


def shared_cells(one: Dissection, other: Dissection) -> set[Cell]:
    """What one changes and the other touches, or else what they only might."""

    def touched(writes: Callable[[Dissection], set[Cell]]) -> set[Cell]:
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
