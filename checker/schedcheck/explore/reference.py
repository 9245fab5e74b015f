"""Breadth-first search in plain Python: the second opinion on the kernel's search and on TLC."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from schedcheck.backends.system import TransitionSystem
from schedcheck.explore.symmetry import identity_of
from schedcheck.tla.spec import Property
from schedcheck.tla.values import State

DEADLOCK = "Deadlock"


@dataclass(frozen=True)
class Violation:
    name: str
    states: list[State]
    loop: int | None = None


def broken_by(
    system: TransitionSystem, properties: Sequence[Property], before: State | None, state: State
) -> Property | None:
    """The first property that the step, or the initial state, breaks."""
    return _broken_in_state(system, properties, state) or broken_on_arrival(
        system, properties, before, state
    )


def names_broken_by(
    system: TransitionSystem, properties: Sequence[Property], before: State | None, state: State
) -> frozenset[str]:
    return frozenset(p.name for p in properties if broken_by(system, [p], before, state))


def _broken_in_state(
    system: TransitionSystem, properties: Sequence[Property], state: State
) -> Property | None:
    for item in properties:
        for formula in item.always:
            if not system.holds(formula, state):
                return item
    return None


def broken_on_arrival(
    system: TransitionSystem, properties: Sequence[Property], before: State | None, state: State
) -> Property | None:
    for item in properties:
        if before is None:
            is_kept = all(system.holds(formula, state) for formula in item.initially)
        else:
            is_kept = all(system.holds_on_arrival(f, before, state) for f in item.each_step)
        if not is_kept:
            return item
    return None


class Exploration:
    """Counts states as TLC does. It can be paused and resumed."""

    def __init__(
        self, system: TransitionSystem, properties: Sequence[Property], check_deadlock: bool
    ) -> None:
        self._system = system
        self._properties = properties
        self._check_deadlock = check_deadlock
        self._identity = identity_of(system)
        self._parents: dict[Hashable, State | None] = {}
        self._work = self._search()
        self.is_finished = False
        self.violation: Violation | None = None

    @property
    def distinct_states(self) -> int:
        return len(self._parents)

    def run(self, should_pause: Callable[[], bool] = lambda: False) -> "Exploration":
        for count, _ in enumerate(self._work):
            if count % 64 == 0 and should_pause():
                return self
        self.is_finished = True
        return self

    def include_liveness(self) -> None:
        """Once every state has been explored, go on to look for a loop that breaks a property."""
        if not self.violation and any(item.liveness for item in self._properties):
            self._work, self.is_finished = chain(self._work, self._search_loops()), False

    def _search_loops(self) -> Iterator[None]:
        from schedcheck.explore.liveness import LoopSearch  # networkx is slow to load

        system, identity = self._system, self._identity
        if self.violation or not self._parents:
            return
        first_seen: dict[Hashable, State] = {}
        graph: dict[State | None, list[State]] = {}
        pending: list[State | None] = [None]
        for before in pending:
            graph[before] = []
            for state in self._after(before):
                if system.allows(before, state):
                    if identity(state) not in first_seen:
                        pending.append(first_seen.setdefault(identity(state), state))
                    graph[before].append(first_seen[identity(state)])
            yield None
        search = LoopSearch(system, graph[None], {s: graph[s] for s in first_seen.values()})
        for item in self._properties:
            for formula in item.liveness:
                if loop := (yield from search.breaking(formula)):
                    self.violation = Violation(item.name, *loop)
                    return

    def _after(self, state: State | None) -> Iterator[State]:
        system = self._system
        return system.initial_states() if state is None else system.successors(state)

    def _search(self) -> Iterator[None]:
        system, properties = self._system, self._properties
        is_constrained = bool(system.spec.constraint_names)
        queue: deque[tuple[State | None, int]] = deque([(None, 0)])
        while queue:
            before, level = queue.popleft()
            system.level = level
            is_stuck = before is not None
            for state in self._after(before):
                is_stuck, system.level = False, level + 1
                is_allowed = not is_constrained or system.allows(before, state)
                identity = self._identity(state)
                is_new = not is_allowed or identity not in self._parents
                if is_new and is_allowed:
                    self._parents[identity] = before
                    queue.append((state, level + 1))
                # Like TLC, this checks a state that a constraint then drops.
                broken = _broken_in_state(system, properties, state) if is_new else None
                broken = broken or broken_on_arrival(system, properties, before, state)
                if broken:
                    self.violation = Violation(broken.name, [*self._path_to(before), state])
                    return
                system.level = level
                yield None
            if is_stuck and self._check_deadlock:
                self.violation = Violation(DEADLOCK, self._path_to(before))
                return

    def _path_to(self, state: State | None) -> list[State]:
        path = []
        while state is not None:
            path.append(state)
            state = self._parents[self._identity(state)]
        return path[::-1]
