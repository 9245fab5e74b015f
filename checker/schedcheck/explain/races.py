"""Which steps must come before which, and the two whose order makes the failure."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from schedcheck.backends.python.evaluator import Evaluator, Step
from schedcheck.explain.dissection import Cell, Dissection
from schedcheck.explain.rerun import RerunResult
from schedcheck.explain.story import Ordering, Race
from schedcheck.tla.errors import CheckerError, OutOfWork
from schedcheck.tla.printing import show

Reorder = Callable[[Sequence[int]], RerunResult]  # runs the steps with these numbers
Edges = dict[tuple[int, int], set[Cell]]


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
        # What a write hides is ordered through it, which keeps a long trace's graph sparse.
        accesses = [
            a
            for a in accesses
            if a.cell not in parts.writes and Cell(a.cell.variable) not in parts.writes
        ] + own
    return graph


def _reduced(graph: Edges) -> tuple[tuple[int, int], ...]:
    """Without the edges that follow from the others."""
    earlier: dict[int, set[int]] = {}
    kept = []
    for first, second in sorted(graph, key=lambda edge: (edge[1], -edge[0])):
        known = earlier.setdefault(second, set())
        if first not in known:
            kept.append((first, second))
            known |= {first, *earlier.get(first, ())}
    return tuple(sorted(kept))


def _swaps(graph: Edges, end: int, first: int, second: int) -> Iterator[list[int]]:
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


def examine(
    evaluator: Evaluator,
    steps: Sequence[Step],
    graph: Edges,
    reorder: Reorder | None,
    overtaken: Callable[[], Race | None],
    most_swaps: int | None = None,
) -> Ordering:
    """A race is named only after its swapped order has been run, and has not failed.

    Best is a swap that leaves every step possible, and next a step that was due but never came.
    """
    edges = _reduced(graph)
    if reorder is None:
        return Ordering("unexamined", edges)
    try:
        is_repeatable = not edges or reorder(range(1, len(steps))).fails
    except CheckerError:
        is_repeatable = False
    if not is_repeatable:  # so that any other order would seem to help
        return Ordering("undecided", edges)
    is_cut = False
    races: list[Race] = []
    pairs = [(a, b) for a, b in graph if b - a > 1 or steps[a].action != steps[b].action]
    nearest_the_failure = sorted(pairs, key=lambda pair: (-pair[1], -pair[0]))
    swaps = ((*p, order) for p in nearest_the_failure for order in _swaps(graph, len(steps), *p))
    for tried, (first, second, order) in enumerate(swaps):
        if tried == most_swaps:
            is_cut = True
            break
        try:
            attempt = reorder(order)
        except OutOfWork:
            is_cut = True
            break
        except CheckerError:
            is_cut = True
            continue
        # A step that is lost before the swap is complete was lost to the shuffling.
        if not attempt.fails and all(position > order.index(first) for position in attempt.skipped):
            over = cell_names(evaluator, graph[first, second], steps[second])
            races.append(Race(first, second, over, tuple(order[i] for i in attempt.skipped)))
            if not attempt.skipped:
                return Ordering("race", edges, races[-1])
    try:
        race = overtaken()
    except OutOfWork:
        race, is_cut = None, True
    race = race or min(races, key=lambda race: len(race.impossible), default=None)
    return Ordering("race" if race else "undecided" if is_cut else "sequential", edges, race)


def shared_cells(one: Dissection, other: Dissection) -> set[Cell]:
    """Or else the variables of which both write a part."""
    in_both = {cell.variable for cell in one.writes} & {cell.variable for cell in other.writes}
    return {
        touched if written.key is None else written
        for writer, toucher in ((one, other), (other, one))
        for written in writer.writes
        for touched in toucher.reads | toucher.writes
        if written.overlaps(touched)
    } or set(map(Cell, in_both))


def cell_names(evaluator: Evaluator, cells: set[Cell], step: Step) -> tuple[str, ...]:
    def name(cell: Cell) -> str:
        variable = evaluator.spec.variables[cell.variable]
        is_whole = cell.key is None or type(step.state[cell.variable]) is frozenset
        return variable if is_whole else f"{variable}[{show(cell.key)}]"

    return tuple(sorted({name(cell) for cell in cells}))
