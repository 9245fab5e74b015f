"""Every state of the spec that agrees with what has been observed of a run.

Drivers and logs share this conformance monitor. It is the subset construction, done on the fly:
each event takes a set of candidate states to those that can follow them, through any number of
internal steps, and an observation keeps the ones that agree.

Each candidate is reached by a real run of the spec, so a candidate that is left proves conformance.
A failure is proved only if no candidate is missing. Where internal steps go on beyond the budget,
as an unbounded clock's do, some may be, and a failure then ends as `unknown`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from schedcheck.backends.python.evaluator import Action, Step
from schedcheck.conformance.actions import Dependencies
from schedcheck.conformance.internal_steps import MAX_CANDIDATES, InternalSteps, Steps
from schedcheck.foreign.matching import differences, matches
from schedcheck.steps.guide import StepPattern
from schedcheck.tla.errors import OutOfResources
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import variables_of
from schedcheck.tla.values import State, Value
from schedcheck.trace.trace import CONFORMANCE, Departure, Trace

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


class ConformanceError(Exception):
    """The code or the log left the spec."""

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace.departure)
        self.trace = trace
        self.is_certain = True  # It is false if a missing candidate may explain the run.
        self.error: BaseException | None = None  # what the code raised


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
        self._variables, self._broken = variables, broken
        over_budget = set() if over_budget is None else over_budget
        self._internal = InternalSteps(internal, self._add, over_budget) if internal else None
        self._names = frozenset(item.name for item in properties)
        self._calls, self._matches, self._confirm = calls, matches, confirm
        self._invariants = [p for p in properties if p.safety == p.always]
        self._is_in_an_event = self._is_step_independent = False
        self._independent = frozenset[int]()
        self._was_complete = True  # before the current event
        self._seen: Observation = {}
        self._proved = frozenset[str]()  # the properties that the run has certainly broken

    @property
    def is_complete(self) -> bool:
        """Whether the last event's candidates are all the states that fit the run."""
        return self._was_complete

    @property
    def _is_exact(self) -> bool:
        """Whether no candidate is missing so far in the current event."""
        return self._was_complete and not (self._internal and self._internal.is_cut)

    def follow(
        self, event: Callable[[], Candidates], dependencies: Dependencies | None = None
    ) -> Candidates:
        """Returns the candidates after an event, which must give the same when it is run again.

        It raises `ConformanceError` if the event has certainly left the spec.
        If the event has left it or
        broken a property only as far as the budget could tell, it raises `OutOfResources`.
        `dependencies` is of the event's action, if it has just one.
        """
        if self._internal is None:
            return event()
        was_complete, doubt, self._is_in_an_event = self._was_complete, "", True
        self._independent, self._is_step_independent = self._independent_of_the_rest(dependencies)
        try:
            with closing(self._internal.attempts()) as attempts:
                for _ in attempts:
                    self._was_complete = was_complete
                    try:
                        after = event()
                    except _TooManyCandidates:
                        if not doubt:  # Even the usual budget gives too many.
                            raise
                        continue
                    except ConformanceError as departed:
                        if departed.is_certain or departed.trace.departure is None:
                            raise
                        doubt = departed.trace.departure.cause
                    else:
                        if self._is_exact or not self._is_broken_in_doubt(after):
                            self._was_complete = self._is_exact
                            self._proved |= self.broken(after)
                            return after
                        doubt = "a property is broken"
                    if not self._internal.is_cut:
                        break
        finally:
            self._is_in_an_event = False
        raise self.undecided(doubt)

    def _independent_of_the_rest(
        self, dependencies: Dependencies | None
    ) -> tuple[frozenset[int], bool]:
        """Says what no missing candidate could change about the coming event.

        That is the values of some variables after it, and perhaps whether its step is enabled.
        They follow from variables that are known before it and that no internal step writes.
        """
        if dependencies is None:
            return frozenset(), False
        seen = frozenset(self._seen) - dependencies.written_internally
        every = frozenset(range(len(self._variables))) - dependencies.written_internally
        known = every if self._was_complete else seen
        return (known, True) if dependencies.reads <= known else (seen - dependencies.writes, False)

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
        if len(candidates) > MAX_CANDIDATES:
            cause = f"over {MAX_CANDIDATES:,} states agree with what was observed. Observe more."
            raise _TooManyCandidates(cause)
        return True

    def with_internal_steps(self, candidates: Candidates) -> Candidates:
        """Adds the states that internal steps lead to."""
        return self._internal.closure(candidates) if self._internal else candidates

    def agreeing(self, candidates: Candidates, seen: Observation) -> Candidates:
        return {
            state: history
            for state, history in candidates.items()
            if all(self._matches(state[index], data) for index, data in seen.items())
        }

    def observed(
        self, candidates: Candidates, seen: Observation, cause: str, refused: Action | None = None
    ) -> Candidates:
        """Those that agree. If none does, raises `ConformanceError` with the nearest."""
        self._seen = seen
        if agreeing := self.agreeing(candidates, seen):
            # Then no other state fits, and another way to this one could not break less.
            is_whole = not self._is_exact and len(seen) == len(self._variables)
            if (
                self._internal
                and is_whole
                and not any(history.broken for history in agreeing.values())
            ):
                self._was_complete = True
                self._internal.forget_cuts()
            return agreeing
        nearest = min(candidates, key=lambda s: sum(not matches(s[i], seen[i]) for i in seen))
        found = (d for i in seen for d in differences(self._variables[i], nearest[i], seen[i]))
        independent = {index: data for index, data in seen.items() if index in self._independent}
        is_certain = not self.agreeing(candidates, independent)
        departure = Departure(cause, tuple(found))
        raise self.departed(candidates[nearest], refused, departure, is_certain)

    def not_enabled(self, before: Candidates, taken: Action, cause: str) -> ConformanceError:
        """Returns the failure for a step that no candidate enables."""
        history = next(iter(before.values()))
        return self.departed(history, taken, Departure(cause), self._is_step_independent)

    def departed(
        self,
        history: History,
        refused: Action | None,
        departure: Departure,
        is_certain: bool = False,
    ) -> ConformanceError:
        """Returns a failure. `is_certain` says that no missing candidate could explain it."""
        is_certain = is_certain or self._is_exact or not self._is_in_an_event
        if is_certain:  # Any other failure is never reported.
            self._confirm()
        steps = history.steps()
        if refused is not None:
            steps += (Step(steps[-1].state, ((refused.name, refused.args, False),)),)
        calls = None if self._calls is None else tuple(self._calls)
        departed = ConformanceError(Trace(CONFORMANCE, steps, departure=departure, calls=calls))
        departed.is_certain = is_certain
        return departed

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
