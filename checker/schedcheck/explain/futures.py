"""What could have followed a point of a counterexample, had the timing been different.

A future takes the spec's fair steps, and the trace's other steps that are still to come, in any
order. It takes no other unfair step, so a node that does not die in the trace dies in none.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, partial
from graphlib import CycleError, TopologicalSorter
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from schedcheck.backends.python.step import Step
from schedcheck.explain.evidence import Evidence
from schedcheck.limits import LIMITS
from schedcheck.search.breadth_first import UNBOUNDED, BreadthFirstSearch, Visit, not_in
from schedcheck.tla.errors import OutOfWork
from schedcheck.tla.values import State

if TYPE_CHECKING:
    from schedcheck.search.liveness import LoopSearch

_EDGE_WORK = 5  # The meter is charged this much for each edge that is followed.
_FEW_STEPS = 50  # Trying this many from a point is covered by the limit on points.


class Point(NamedTuple):
    """A state of a future, and the trace's unfair steps that it may still take."""

    state: State
    to_come: int  # Bit n is set if step n of the trace is still to come.


Move = tuple[Step, Point | None]  # The target is None if the step fails.
Route = Visit[Point, Step]


class Escape(NamedTuple):
    """In the place of the trace's step with this number, these steps rule the failure out."""

    number: int
    steps: Sequence[Step]


def _bits(number: int) -> list[int]:
    """Returns the positions of the bits that are set, lowest first."""
    return [position for position, digit in enumerate(reversed(f"{number:b}")) if digit == "1"]


class CounterfactualGraph:
    """The graph of the futures, built on demand. It raises `OutOfWork` if it grows too large.

    `is_allowed` admits further steps.
    """

    def __init__(
        self, evidence: Evidence, is_allowed: Callable[[State, Step], bool] | None = None
    ) -> None:
        self._evidence, self._is_allowed = evidence, is_allowed
        steps = evidence.steps
        self._unfair = evidence.unfair_steps
        self._trace = [self.point(step.state, n) for n, step in enumerate(steps)]
        self._is_safe = dict.fromkeys(self._trace, False)
        self._moves: dict[Point, list[Move]] = {}

    def point(self, state: State, done: int, skipped: Sequence[int] = ()) -> Point:
        """Returns the point after `done` steps of the trace. A loop's steps are always to come."""
        loop = self._evidence.loop
        done = done if loop is None else min(done, loop)
        later = -1 << (done + 1)
        return Point(state, self._unfair & (later | sum(1 << n for n in {*skipped})))

    def moves(self, point: Point) -> list[Move]:
        if point not in self._moves:
            if len(self._moves) == LIMITS.explaining.future_points:
                raise OutOfWork("there are too many futures")
            self._moves[point] = [*self._find_moves(point)]
        self._evidence.evaluator.run.meter.spend(_EDGE_WORK * len(self._moves[point]))
        return self._moves[point]

    def _find_moves(self, point: Point) -> Iterator[Move]:
        evidence, state = self._evidence, point.state
        found: dict[Step, int] = {}
        if evidence.fairness.conditions or self._is_allowed:
            for step in evidence.choices(state):
                is_allowed = self._is_allowed and self._is_allowed(state, step)
                if is_allowed or evidence.fairness.is_fair(state, step):
                    found[step] = point.to_come
        to_come = _bits(point.to_come)
        evidence.evaluator.run.meter.spend(_EDGE_WORK * max(0, len(to_come) - _FEW_STEPS))
        for number in to_come:
            repeats = evidence.loop is not None and number > evidence.loop
            steps = evidence.rerun.steps(state, evidence.steps[number].action)
            for step in evidence.like(evidence.footprint(number), state, steps, exact=False):
                if step.state != state:
                    found.setdefault(step, point.to_come & ~(0 if repeats else 1 << number))
        for step, left in found.items():
            fails = evidence.fails(state, step.state) or evidence.rerun.is_stuck(step.state)
            yield step, None if fails else Point(step.state, left)

    def routes(
        self,
        start: Point,
        closed: set[Hashable] | None = None,
        may_open: Callable[[Step], bool] = lambda _: True,
    ) -> Iterator[Route]:
        """Yields a route to each other point that is reached without failing, nearest first.

        It enters no point in `closed`, and adds to that set. `may_open` filters the first steps.
        """

        def edges(point: Point) -> Iterator[tuple[Step, Point]]:
            moves = ((step, to) for step, to in self.moves(point) if to and to not in seen)
            return (move for move in moves if point != start or may_open(move[0]))

        seen = set[Hashable]() if closed is None else closed
        seen.add(start)
        return islice(BreadthFirstSearch([start], edges, not_in(seen)).visits(UNBOUNDED), 1, None)

    def last_escape(self, is_preferred: Callable[[int, Step], bool]) -> Escape | None:
        """Returns a shortest escape from the latest step, with a preferred first step if it can."""
        loop = self._evidence.loop
        closed = set[Hashable](self._trace[-1 if loop is None else loop :])
        for number in reversed(range(1, len(self._trace))):
            start, later = self._trace[number - 1], set(closed)
            if found := self._escape(number, self.routes(start, closed)):
                try:
                    if is_preferred(number, found.steps[0]):
                        return found
                    routes = self.routes(start, later, partial(is_preferred, number))
                    return self._escape(number, routes) or found
                except OutOfWork:  # The first escape is as real, and only reads less well.
                    return found
        return None

    def _escape(self, number: int, routes: Iterator[Route]) -> Escape | None:
        safe = next((route for route in routes if self._rules_it_out(number, route)), None)
        return Escape(number, [step for step, _ in safe.path()]) if safe else None

    def _rules_it_out(self, number: int, route: Route) -> bool:
        end, reached = route.node, []
        if end in self._is_safe:
            return self._is_safe[end]
        for way in chain([Visit(end)], self.routes(end)):
            reached.append(way.node)
            if not all(to and self._is_safe.get(to, True) for _, to in self.moves(way.node)):
                self._is_safe.update(dict.fromkeys([end, *(to for _, to in way.path())], False))
                return False
        if self._evidence.loop is None:
            self._is_safe.update(dict.fromkeys(reached, True))
            return True
        past = [*self._evidence.states[:number], *(step.state for step, _ in route.path()[:-1])]
        return not self._has_a_bad_loop(past, reached)

    def _has_a_bad_loop(self, past: Sequence[State], points: Sequence[Point]) -> bool:
        numbers = {point: len(past) + index for index, point in enumerate(points)}
        successors = [[n + 1] for n in range(len(past))]
        successors += [[numbers[t] for _, t in self.moves(point) if t] for point in points]
        search = self._loops
        search.load([*past, *(point.state for point in points)], 1, successors, len(past))
        meter = self._evidence.evaluator.run.meter
        for item in self._evidence.rerun.properties:
            for formula in item.liveness:
                if found := search.find(formula, lambda: meter.spend(_EDGE_WORK)):
                    around = set(found.states[found.start :])
                    self._is_safe.update((p, False) for p in points if p.state in around)
                    return True
        return False

    @cached_property
    def _loops(self) -> "LoopSearch":
        from schedcheck.search.liveness import LoopSearch  # It loads networkx, which is slow.

        return LoopSearch(self._evidence.evaluator)

    def catches_up(self, start: Point, skipped: Sequence[int]) -> bool:
        """Returns whether the trace's skipped steps fail as soon as they can be taken."""
        evidence = self._evidence
        actions = [evidence.steps[number].action for number in skipped]
        for point in chain([start], (r.node for r in self.routes(start))) if actions else ():
            if evidence.is_possible(actions[0], point.state):
                return evidence.rerun.attempt(point.state, actions).fails
        return False

    def is_doomed(self, start: Point) -> bool:
        """Returns whether every future fails, so that none comes to rest or goes round forever."""
        if self._evidence.rerun.is_stuck(start.state):
            return True
        targets: dict[Point, list[Point]] = {}
        for route in chain([Visit(start)], self.routes(start, {self._trace[-1]})):
            if not (moves := self.moves(route.node)):
                return False
            targets[route.node] = [to for _, to in moves if to]
        try:
            TopologicalSorter(targets).prepare()
        except CycleError:
            return False
        return True
