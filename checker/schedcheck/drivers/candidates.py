"""Every state of the spec that agrees with what has been observed of a run.

Drivers and logs share this conformance monitor. It is the subset construction, done on the fly:
each event takes a set of candidate states to those that can follow them, through any number of
internal steps, and an observation keeps the ones that agree.

Each candidate is reached by a real run of the spec, so a candidate that is left proves conformance.
A failure is proved only if no candidate is missing. Where internal steps go on beyond the budget,
as an unbounded clock's do, some may be, and a failure then ends as `unknown`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from schedcheck.backends.python.evaluator import Action, Step
from schedcheck.tla.errors import OutOfResources
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import variables_of
from schedcheck.tla.values import State, Value
from schedcheck.trace.guide import StepPattern
from schedcheck.trace.matching import differences, matches
from schedcheck.trace.trace import CONFORMANCE, Departure, Trace

_MAX_CANDIDATES = 100_000
_FREE_DEPTH = 16  # Internal steps are followed this deep without counting against a budget.
# Beyond that depth, this many are followed in the hope of reaching their end. A run that has once
# failed to reach it stays at the free depth, or else an endless action would slow every event.
_USUAL_BUDGET = 5_000
# An event that cannot be explained is tried again with each of these budgets.
_LARGER_BUDGETS = (100, 1_000, 10_000, 200_000)
_HEADROOM = 0.9  # A budget fills this share of the candidates, so that an event can add to them.

Steps = Callable[[State], Iterable[Step]]
Observation = Mapping[int, Any]  # by the variable's index


class History(NamedTuple):
    """One way to have reached a state, and the properties that it broke on the way."""

    step: Step
    before: "History | None"
    broken: frozenset[str]
    # The same for each other way, unless that broke all of these too.
    broken_otherwise: frozenset[frozenset[str]] = frozenset()

    def broken_by_way(self) -> tuple[frozenset[str], ...]:
        return self.broken, *self.broken_otherwise

    def steps(self) -> tuple[Step, ...]:
        steps, history = [self.step], self.before
        while history is not None:
            steps.append(history.step)
            history = history.before
        return tuple(reversed(steps))

    def recent(self, length: int) -> "History":
        first, *later = self.steps()[-length - 1 :]
        history = self._replace(step=first, before=None)
        for step in later:
            history = self._replace(step=step, before=history)
        return history


Candidates = dict[State, History]


class Departed(Exception):
    """The code or the log left the spec."""

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace.departure)
        self.trace = trace
        self.error: BaseException | None = None  # what the code raised


class _Budgets(NamedTuple):
    """How many internal steps an event's first search may take, and each later one."""

    first: int
    later: int


class _TooManyCandidates(OutOfResources):
    """The states that fit a run would take too much memory."""


class Tracker:
    """Takes the candidates of one run from each event to the next."""

    def __init__(
        self,
        variables: Sequence[str],
        properties: Sequence[Property],
        broken: Callable[[State | None, State], frozenset[str]],
        internal: Steps | None,
        calls: list[Action] | None = None,
        matches: Callable[[Value, Any], bool] = matches,
        confirm: Callable[[], None] = lambda: None,
        over_budget: set[frozenset[State]] | None = None,
    ) -> None:
        """`confirm` is called before a run is said to have left the spec.

        `over_budget` remembers, for later runs, where the usual budget was too small.
        """
        self._variables, self._broken, self._internal = variables, broken, internal
        self._names = frozenset(item.name for item in properties)
        self._calls, self._matches, self._confirm = calls, matches, confirm
        self._invariants = [p for p in properties if p.safety == p.always]
        self._over_budget = set() if over_budget is None else over_budget
        self._usual_budget = _USUAL_BUDGET
        self._budgets: _Budgets | None = None  # while an event is tried again
        self._is_in_an_event = False
        self._was_complete = True  # before the current event
        self._cuts: list[bool] = []  # for each search of the event, whether it was cut short
        self._seen: Observation = {}
        self._proved = frozenset[str]()  # the properties that the run has certainly broken

    @property
    def is_complete(self) -> bool:
        """Whether the last event's candidates are all the states that fit the run."""
        return self._was_complete

    @property
    def _is_exact(self) -> bool:
        """Whether no candidate is missing so far in the current event."""
        return self._was_complete and not any(self._cuts)

    def follow(self, event: Callable[[], Candidates]) -> Candidates:
        """Returns the candidates after an event, which must give the same when it is run again.

        It raises `Departed` if the event has certainly left the spec. If the event has left it or
        broken a property only as far as the budget could tell, it raises `OutOfResources`.
        """
        if self._internal is None:
            return event()
        was_complete, doubt, self._is_in_an_event = self._was_complete, "", True
        try:
            for budgets in self._attempts():
                self._budgets, self._was_complete, self._cuts = budgets, was_complete, []
                try:
                    after = event()
                except _TooManyCandidates:
                    if budgets is None:
                        raise
                    continue
                except Departed as departed:
                    if self._is_exact or departed.trace.departure is None:
                        raise
                    doubt = departed.trace.departure.cause
                else:
                    if self._is_exact or not self._is_broken_in_doubt(after):
                        self._was_complete = self._is_exact
                        self._proved |= self.broken(after)
                        return after
                    doubt = "a property is broken"
                if not any(self._cuts):
                    break
        finally:
            self._budgets, self._is_in_an_event = None, False
        raise self.undecided(doubt)

    def _attempts(self) -> Iterator[_Budgets | None]:
        """Yields the budgets to try an event with, from the usual one up.

        Each state before the event starts its own search after it. So a budget is first spent
        only after the event, and then on both sides if the side before was cut.
        """
        yield None
        for budget in _LARGER_BUDGETS:
            yield _Budgets(0, budget)
            if any(self._cuts[:1]):
                yield _Budgets(budget, budget)

    def undecided(self, doubt: str) -> OutOfResources:
        """Returns the error for a failure that a missing candidate might explain."""
        return OutOfResources(
            f"there are too many internal steps to follow them all. In the runs that were "
            f"followed, {doubt}. Bound the internal actions in the spec, or report their steps."
        )

    def _is_broken_in_doubt(self, candidates: Candidates) -> bool:
        """An invariant that reads only observed variables is as false in a missing candidate."""
        if not self.broken(candidates, self._names - self._proved):
            return False
        state = next(iter(candidates))
        broken_here = self._broken(state, state)
        return not any(
            item.name in broken_here
            and all(self._seen.keys() >= {*variables_of(part)} for part in item.always)
            for item in self._invariants
        )

    def start(self, states: Iterable[State]) -> Candidates:
        return {
            state: History(Step(state, ()), None, self._broken(None, state)) for state in states
        }

    def advanced(self, before: Candidates, steps: Steps) -> Candidates:
        after: Candidates = {}
        for state, history in before.items():
            for step in steps(state):
                self._add(after, history, step)
        return self.with_internal_steps(after)

    def through(self, before: Candidates, pattern: StepPattern, steps: Steps) -> Candidates:
        """Takes the step that a log's line or a call reports. `steps` gives those that fit it."""
        after = self.advanced(before, steps)
        if pattern.action is None:  # A state may be reported twice.
            for history in before.values():
                self.merge(after, history)
        return after

    def _add(self, candidates: Candidates, history: History, step: Step) -> bool:
        broken, others = self._broken(history.step.state, step.state), history.broken_otherwise
        if others and broken:
            others = frozenset(other | broken for other in others)
        return self.merge(candidates, History(step, history, history.broken | broken, others))

    def merge(self, candidates: Candidates, history: History) -> bool:
        """Whether it reaches a new state, or a known one without some failure."""
        if known := candidates.get(history.step.state):
            if not known.broken:
                return False
            old, new = known.broken_by_way(), history.broken_by_way()
            if all(any(before <= way for before in old) for way in new):
                return False
            history = min(known, history, key=lambda item: len(item.broken))
            others = frozenset(way for way in (*old, *new) if not history.broken <= way)
            history = history._replace(broken_otherwise=others)
        candidates[history.step.state] = history
        if len(candidates) > _MAX_CANDIDATES:
            cause = f"over {_MAX_CANDIDATES:,} states agree with what was observed. Observe more."
            raise _TooManyCandidates(cause)
        return True

    def with_internal_steps(self, candidates: Candidates) -> Candidates:
        """Adds the states that internal steps lead to, in breadth-first order."""
        if self._internal is None:
            return candidates
        reached, frontier = dict(candidates), list(candidates)
        for _ in range(_FREE_DEPTH):
            frontier, _steps = self._expand(reached, frontier)
            if not frontier:
                break
        is_whole = not frontier
        if frontier and self._budgets:
            budget = self._budgets.later if self._cuts else self._budgets.first
            is_whole = self._exhaust(reached, frontier, budget)
        elif frontier and self._usual_budget:
            starts, further = frozenset(candidates), dict(reached)
            is_known = starts in self._over_budget
            if is_whole := not is_known and self._exhaust(further, frontier, self._usual_budget):
                reached = further
            else:
                self._over_budget.add(starts)
                self._usual_budget = 0
        self._cuts.append(not is_whole)
        return reached

    def _expand(self, reached: Candidates, frontier: list[State]) -> tuple[list[State], int]:
        """Takes the frontier's internal steps. Returns the next frontier, and how many it took."""
        assert self._internal is not None
        following, taken = [], 0
        for state in frontier:
            for step in self._internal(state):
                taken += 1
                if self._add(reached, reached[state], step):
                    following.append(step.state)
        return following, taken

    def _exhaust(self, reached: Candidates, frontier: list[State], budget: int) -> bool:
        """Returns whether the internal steps came to an end within the budget."""
        while frontier and budget > 0 and len(reached) < _MAX_CANDIDATES * _HEADROOM:
            frontier, taken = self._expand(reached, frontier)
            budget -= taken
        return not frontier

    def agreeing(self, candidates: Candidates, seen: Observation) -> Candidates:
        return {
            state: history
            for state, history in candidates.items()
            if all(self._matches(state[index], data) for index, data in seen.items())
        }

    def observed(
        self, candidates: Candidates, seen: Observation, cause: str, refused: Action | None = None
    ) -> Candidates:
        """Those that agree. If none does, raises `Departed` with the nearest."""
        self._seen = seen
        if agreeing := self.agreeing(candidates, seen):
            # Then no other state fits, and another way to this one could not break less.
            is_whole = not self._is_exact and len(seen) == len(self._variables)
            if is_whole and not any(history.broken for history in agreeing.values()):
                self._was_complete, self._cuts = True, [False] * len(self._cuts)
            return agreeing
        nearest = min(candidates, key=lambda s: sum(not matches(s[i], seen[i]) for i in seen))
        found = (d for i in seen for d in differences(self._variables[i], nearest[i], seen[i]))
        raise self.departed(candidates[nearest], refused, Departure(cause, tuple(found)))

    def departed(self, history: History, refused: Action | None, departure: Departure) -> Departed:
        if self._is_exact or not self._is_in_an_event:  # Otherwise it will not be reported.
            self._confirm()
        steps = history.steps()
        if refused is not None:
            steps += (Step(steps[-1].state, ((refused.name, refused.args, False),)),)
        calls = None if self._calls is None else tuple(self._calls)
        return Departed(Trace(CONFORMANCE, steps, departure=departure, calls=calls))

    def broken_by_all(self, candidates: Candidates) -> frozenset[str]:
        ways = (way for history in candidates.values() for way in history.broken_by_way())
        return self._names.intersection(*ways)

    def broken(self, candidates: Candidates, among: Iterable[str] | None = None) -> frozenset[str]:
        """Nothing, unless every run that fits has broken one of these properties.

        Then those that all have broken, or else those that the first candidate's run has.
        """
        names = self._names if among is None else frozenset(among)
        for history in candidates.values():
            if any(map(names.isdisjoint, history.broken_by_way())):
                return frozenset()
        if not candidates:
            return frozenset()
        first = next(iter(candidates.values()))
        return names & self.broken_by_all(candidates) or names & first.broken
