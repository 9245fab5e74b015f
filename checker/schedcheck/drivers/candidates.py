"""Every state of the spec that agrees with what has been observed of a run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from schedcheck.backends.python.evaluator import Action, Step
from schedcheck.tla.errors import OutOfResources
from schedcheck.tla.spec import Property
from schedcheck.tla.values import State, Value
from schedcheck.trace.matching import differences, matches
from schedcheck.trace.trace import CONFORMANCE, Departure, Trace

MAX_INTERNAL_STEPS = 16  # before a call, and again after it
_MAX_CANDIDATES = 100_000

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


class Tracker:
    def __init__(
        self,
        variables: Sequence[str],
        properties: Sequence[Property],
        broken: Callable[[State | None, State], frozenset[str]],
        internal: Steps | None,
        calls: list[Action] | None = None,
        matches: Callable[[Value, Any], bool] = matches,
        confirm: Callable[[], None] = lambda: None,
    ) -> None:
        """`confirm` is called before a run is said to have left the spec."""
        self._variables, self._broken, self._internal = variables, broken, internal
        self._names = frozenset(item.name for item in properties)
        self._calls, self._matches, self._confirm = calls, matches, confirm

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
            raise OutOfResources(cause)
        return True

    def with_internal_steps(self, candidates: Candidates) -> Candidates:
        if self._internal is None:
            return candidates
        reached, frontier = dict(candidates), list(candidates)
        for _ in range(MAX_INTERNAL_STEPS):
            frontier = [
                step.state
                for state in frontier
                for step in self._internal(state)
                if self._add(reached, reached[state], step)
            ]
            if not frontier:
                break
        return reached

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
        if agreeing := self.agreeing(candidates, seen):
            return agreeing
        nearest = min(candidates, key=lambda s: sum(not matches(s[i], seen[i]) for i in seen))
        found = (d for i in seen for d in differences(self._variables[i], nearest[i], seen[i]))
        raise self.departed(candidates[nearest], refused, Departure(cause, tuple(found)))

    def departed(self, history: History, refused: Action | None, departure: Departure) -> Departed:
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
        first = next(iter(candidates.values()))
        return names & self.broken_by_all(candidates) or names & first.broken
