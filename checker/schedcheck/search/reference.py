"""Breadth-first search in plain Python, as a second opinion on the kernel's search and on TLC.

It numbers states, counts them and finds violations in the same order as they do. It shares no code
with either, nor with `breadth_first`, whose nodes have no numbers.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property
from itertools import chain

from msgspec import Struct

from schedcheck.backends.graph import Counts, Graph
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.python.step import Action
from schedcheck.backends.system import TransitionSystem
from schedcheck.search.symmetry import identity_of
from schedcheck.tla.spec import ElaboratedSpec, Property
from schedcheck.tla.tree import NEXT, RUN, Definition, Node
from schedcheck.tla.values import State

DEADLOCK = "Deadlock"


class FailingRun(Struct, frozen=True):
    """A run that an engine says breaks the named property. It has not been confirmed yet."""

    name: str
    states: list[State]
    loop: int | None = None
    actions: Sequence[Action] = ()  # These led to each state, if they are known.


def broken_by(
    system: TransitionSystem, properties: Sequence[Property], before: State | None, state: State
) -> Property | None:
    """Returns the first property that the step, or the initial state, breaks."""
    return _broken_in_state(system, properties, state) or broken_on_arrival(
        system, properties, before, state
    )


def names_broken_by(
    system: TransitionSystem, properties: Sequence[Property], before: State | None, state: State
) -> frozenset[str]:
    """Returns the names of all the properties that the step, or the initial state, breaks."""
    if not broken_by(system, properties, before, state):
        return frozenset()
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


def reads_level(spec: ElaboratedSpec, properties: Sequence[Property]) -> bool:
    """Returns whether a search for violations of safety may evaluate `TLCGet("level")`."""
    formulas = [spec.behaviour.init, spec.behaviour.next, *spec.section("VIEW")]
    formulas += [*spec.constraints, *spec.action_constraints]
    formulas += [part for item in properties for part in item.safety]
    return any(formula.reads & RUN for formula in formulas)


class Exploration(Graph):
    """A search in the evaluator that counts states as TLC does. It can be paused and resumed."""

    def __init__(
        self,
        system: Evaluator,
        properties: Sequence[Property],
        check_deadlock: bool,
        keeps_steps: bool = False,
    ) -> None:
        self._system = system
        self._properties = properties
        self._check_deadlock = check_deadlock
        self._keeps_steps = keeps_steps or any(item.liveness for item in properties)
        self._identity = identity_of(system)
        self._numbers: dict[Hashable, int] = {}
        self._states: list[State] = []
        self._parents: list[int | None] = []
        self._successors: list[list[int]] = []
        self._generated = 0
        # Setting the level for every step takes time, and few specs read it.
        self._at_level = system.at_level if reads_level(system.spec, properties) else nullcontext
        self._work = self._search()
        self.is_finished = False
        self.violation: FailingRun | None = None

    @property
    def distinct_states(self) -> int:
        return len(self._states)

    @property
    def counts(self) -> Counts:
        distinct, initial = len(self._states), self._parents.count(None)
        depth = len(self.path_to(distinct - 1)) - 1 if distinct else 0
        return Counts(distinct, len(self._successors), self._generated, depth, initial)

    def state(self, number: int) -> State:
        return self._states[number]

    def find(self, state: State) -> int | None:
        return self._numbers.get(self._identity(state))

    def parent(self, number: int) -> int | None:
        return self._parents[number]

    def successors(self, source: int) -> Sequence[int]:
        return self._successors[source]

    def identities(self) -> Sequence[Hashable]:
        return [*self._numbers]

    def has_taken(self, action: Definition) -> bool:
        return action.name in self._actions_taken

    @cached_property
    def _actions_taken(self) -> set[str]:
        names = set()
        for state, level in self._expanded():
            with self._system.at_level(level):
                names |= {name for step in self._system.steps(state) for name, _, _ in step.path}
        return names

    def was_ever_true(self, cover: Node) -> bool:
        """Returns whether the formula holds in an expanded state, or on a step from one."""
        system = self._system
        for state, level in self._expanded():
            with system.at_level(level):
                ends = chain([state], system.successors(state) if cover.reads & NEXT else ())
                if any(system.holds(cover, state, after) for after in ends):
                    return True
        return False

    def _expanded(self) -> Iterator[tuple[State, int]]:
        """Yields each expanded state with its level."""
        levels: dict[int | None, int] = {None: 0}
        for number in range(len(self._successors)):
            levels[number] = levels[self._parents[number]] + 1
            yield self._states[number], levels[number]

    def run(self, should_pause: Callable[[], bool] = lambda: False) -> "Exploration":
        for count, _ in enumerate(self._work):
            if count % 64 == 0 and should_pause():
                return self
        self.is_finished = True
        return self

    def include_liveness(self) -> None:
        """Makes the search go on after the last state, to look for a loop that fails."""
        if not self.violation and any(item.liveness for item in self._properties):
            self._work, self.is_finished = chain(self._work, self._search_loops()), False

    def _search_loops(self) -> Iterator[None]:
        from schedcheck.search.liveness import LoopSearch  # networkx is slow to load

        if self.violation or not self._states:
            return
        search = LoopSearch(self._system)
        search.load_graph(self)
        for item in self._properties:
            for formula in item.liveness:
                if loop := (yield from search.breaking(formula)):
                    self.violation = FailingRun(item.name, *loop)
                    return

    def _search(self) -> Iterator[None]:
        """Yields after each step, so that the search can be paused."""
        system, properties, numbers = self._system, self._properties, self._numbers
        is_constrained = bool(system.spec.constraint_names)
        queue: deque[tuple[int | None, int]] = deque([(None, 0)])
        while queue:
            source, level = queue.popleft()
            before = None if source is None else self._states[source]
            is_stuck, targets = before is not None, []
            for state in self._following(before, level):
                is_stuck = False
                self._generated += 1
                with self._at_level(level + 1):
                    is_allowed = not is_constrained or system.allows(before, state)
                    identity = self._identity(state)
                    is_new = not is_allowed or identity not in numbers
                    if is_new and is_allowed:
                        queue.append((numbers.setdefault(identity, len(numbers)), level + 1))
                        self._states.append(state)
                        self._parents.append(source)
                    if is_allowed and self._keeps_steps:
                        targets.append(numbers[identity])
                    # Like TLC, this checks a state that a constraint then drops.
                    broken = _broken_in_state(system, properties, state) if is_new else None
                    broken = broken or broken_on_arrival(system, properties, before, state)
                if broken:
                    self.violation = FailingRun(broken.name, [*self._run_to(source), state])
                    return
                yield None
            if is_stuck and self._check_deadlock:
                self.violation = FailingRun(DEADLOCK, self._run_to(source))
                return
            if source is not None:
                self._successors.append(targets)

    def _following(self, state: State | None, level: int) -> Iterator[State]:
        """Returns the state's successors, or the initial states. Each is computed at this level."""
        system = self._system
        states = system.initial_states() if state is None else system.successors(state)

        def next_state() -> State | None:
            with system.at_level(level):
                return next(states, None)

        return states if self._at_level is nullcontext else iter(next_state, None)

    def _run_to(self, number: int | None) -> list[State]:
        return [*map(self.state, self.path_to(number))]
