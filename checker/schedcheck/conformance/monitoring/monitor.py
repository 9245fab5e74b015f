"""The conformance monitor, which holds every state of the spec that fits a history of events.

It is the subset construction, done on the fly. A step takes a set of candidate states to those
that can follow them, through any number of internal steps, and an observation keeps the ones that
agree with it. The monitor runs no code and reads no file, so drivers and logs share it.
After calls that overlapped, the candidates are those of all their orders. A log's orders are too
many for that, so `linearizability.py` searches for one.

Each candidate is reached by a real run of the spec, so a candidate that is left proves conformance.
A failure is proved only if no missing candidate could explain it. Where internal steps go on beyond
the budget, events that fail are tried again with larger budgets, as in iterative deepening. If the
doubt remains, the verdict is `unknown`.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

from schedcheck.backends.python.step import Action, Step
from schedcheck.conformance.actions import DriverActions
from schedcheck.conformance.monitoring.candidates import (
    Candidates,
    ConformanceError,
    History,
    TooManyCandidates,
    broken_to_report,
    merge,
)
from schedcheck.conformance.monitoring.events import (
    BecameIdle,
    CallMade,
    CallsOverlapped,
    HistoryEvent,
    Observation,
    StateObserved,
    StepEvent,
    StepReported,
)
from schedcheck.conformance.monitoring.internal_steps import Broken, InternalSteps
from schedcheck.conformance.monitoring.precedence import Frontier, Precedence, TimeSpan
from schedcheck.conformance.monitoring.spec_steps import SpecSteps
from schedcheck.foreign.matching import differences, matches
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.steps.pattern import StepPattern
from schedcheck.tla.errors import OutOfResources
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import variables_of
from schedcheck.tla.values import State, Value
from schedcheck.trace.trace import CONFORMANCE, Departure, LogLine, Trace


def _unexplained(_state: State, _pattern: StepPattern) -> None:
    return None


@dataclass(frozen=True)
class MonitoredSpec:
    """What the monitors of all the histories of one check share."""

    variables: Sequence[str]
    actions: DriverActions
    properties: Sequence[Property] = ()
    broken: Broken = lambda _before, _state: frozenset()
    # It returns a fair internal step that idle code must have taken from the state, if any.
    due: Callable[[State], Step | None] = lambda _: None
    matches: Callable[[Value, Any], bool] = matches
    # It returns a clause that names a false guard of a step which is not possible in the state.
    false_guard: Callable[[State, StepPattern], str | None] = _unexplained
    # It returns an instance of that step's action, whose arguments a report follows in their kinds.
    similar: Callable[[State, StepPattern], Action | None] = _unexplained
    retries: bool = True  # Events that fail in doubt are tried again with larger budgets.
    over_budget: set[frozenset[State]] = field(default_factory=set)  # See `InternalSteps`.


class Belief(NamedTuple):
    """All that a monitor knows after a history. It has some candidate, and is never changed."""

    candidates: Candidates
    is_complete: bool = True  # No other state fits the history.
    observed: Observation = MappingProxyType({})  # This is the last observation.
    proved: frozenset[str] = frozenset()  # The history has certainly broken these properties.

    def recent(self, steps: int) -> "Belief":
        """Keeps only the last steps of each candidate's run, so that the others can be freed."""
        return self._replace(candidates={s: h.recent(steps) for s, h in self.candidates.items()})

    def key(self) -> Hashable:
        """Beliefs with equal keys give the same verdict on whatever follows."""
        runs = frozenset((s, h.broken, h.broken_otherwise) for s, h in self.candidates.items())
        return runs, self.proved, None if self.is_complete else frozenset(self.observed)


class _Independent(NamedTuple):
    """What no missing candidate could change about a step."""

    variables: frozenset[int] = frozenset()  # Their new values would be the same.
    is_guard_known: bool = False  # No missing candidate could enable the step.


_NOTHING = _Independent()


class _InDoubt(Exception):
    """The events have failed in the runs that were followed, but a missing one may explain them."""


class ConformanceMonitor:
    """Follows one history, from the states that it may start in.

    `feed` moves it on. `after` gives the same answer for any belief without moving, so a caller
    can try several orders of the same events.
    """

    def __init__(self, spec: MonitoredSpec, steps: SpecSteps, starts: Iterable[State]) -> None:
        self.spec, self._steps = spec, steps
        self._names = frozenset(item.name for item in spec.properties)
        self._internal = InternalSteps(steps.internal, spec.broken, spec.over_budget)
        self._last_closed: tuple[Belief, Belief] | None = None
        self.belief = Belief(
            {state: History(Step(state, ()), None, spec.broken(None, state)) for state in starts}
        )

    @property
    def candidates(self) -> Candidates:
        return self.belief.candidates

    def for_trials(self) -> "ConformanceMonitor":
        """Returns a monitor with the same belief, for a search in which most events fail.

        It neither explains a failure, nor tries one that is in doubt again.
        """
        spec = replace(self.spec, retries=False, false_guard=_unexplained, similar=_unexplained)
        other = ConformanceMonitor(spec, self._steps, ())
        other.belief = self.belief
        return other

    def feed(self, *events: HistoryEvent) -> None:
        """Moves on by these events, which belong together, as a call and what it showed do.

        It raises `ConformanceError` if they have certainly left the spec. If they have left it, or
        broken a property, only as far as the budget could tell, it raises `OutOfResources`.
        """
        self.belief = self.after(self.belief, events)

    def after(self, before: Belief, events: Sequence[HistoryEvent]) -> Belief:
        """Returns the belief after the events, and raises as `feed` does."""
        independent = self._independent(before, events)
        try:
            return self._attempt(
                self._closed_with_default_budget(before), events, independent, None
            )
        except _InDoubt as failure:
            doubt = str(failure)
        for budget_before, budget in self._larger_budgets(before):
            try:
                start = self._closed(before, budget_before)
                return self._attempt(start, events, independent, budget)
            except _InDoubt as failure:
                doubt = str(failure)
            except TooManyCandidates:
                continue  # This budget settles nothing, so the doubt stands.
        raise undecided(doubt)

    def reachable(self) -> Candidates:
        """Returns the candidates, and then the states that internal steps lead to from them."""
        return self._closed_with_default_budget(self.belief).candidates

    def broken(
        self, among: Iterable[str] | None = None, belief: Belief | None = None
    ) -> frozenset[str]:
        """Returns the names of the properties to report, if every run that fits has broken one."""
        names = self._names if among is None else frozenset(among)
        return broken_to_report((belief or self.belief).candidates, names)

    def forget_all_but(self, steps: int) -> None:
        """Keeps only the last steps of each candidate's run, so that memory does not grow."""
        self.belief = self.belief.recent(steps)

    def _attempt(
        self,
        belief: Belief,
        events: Sequence[HistoryEvent],
        independent: _Independent,
        budget: int | None,
    ) -> Belief:
        """Applies the events, and then judges the properties that internal steps may break."""
        belief = self._applied(belief, events, independent, budget)
        if self.spec.actions.internal:
            if not belief.is_complete and self._is_broken_in_doubt(belief):
                raise _InDoubt("a property is broken")
            if broken := broken_to_report(belief.candidates, self._names):
                return belief._replace(proved=belief.proved | broken)
        return belief

    def _applied(
        self,
        belief: Belief,
        events: Sequence[HistoryEvent],
        independent: _Independent,
        budget: int | None,
    ) -> Belief:
        """Applies the events in turn, with this budget for the internal steps after each step."""
        for event in events:
            if isinstance(event, StateObserved):
                belief = self._observed(belief, event, independent)
            elif isinstance(event, BecameIdle):
                belief = self._idle(belief, event)
            elif isinstance(event, CallsOverlapped):
                belief = self._in_any_order(belief, event, budget)
            else:
                belief = self._stepped(belief, event, independent, budget)
        return belief

    def _in_any_order(self, before: Belief, event: CallsOverlapped, budget: int | None) -> Belief:
        """Takes one more step in each round, and joins the orders that have taken the same ones."""
        steps = [events for lane in event.lanes for events in lane]
        order = Precedence([TimeSpan(i, 0, 0) for i, lane in enumerate(event.lanes) for _ in lane])
        beliefs, doubt = {order.first(): before}, None
        for _ in steps:
            later: dict[Frontier, Belief] = {}
            failures = []
            for frontier, belief in beliefs.items():
                for rank in frontier:
                    try:
                        after = self._applied(belief, steps[rank], _NOTHING, budget)
                    except ConformanceError as failure:
                        failures.append(failure)
                    except _InDoubt as failure:
                        doubt = failure
                    else:
                        key = order.after(frontier, rank)
                        later[key] = _joined(later[key], after) if key in later else after
            if not later:
                raise doubt or failures[0]
            beliefs = later
        return beliefs[()]._replace(is_complete=beliefs[()].is_complete and not doubt)

    def _stepped(
        self, before: Belief, event: StepEvent, independent: _Independent, budget: int | None
    ) -> Belief:
        steps, broken = self._steps.fitting(event), self.spec.broken
        taken: Candidates = {}
        may_be_disabled = isinstance(event, CallMade) and event.may_be_disabled
        has_raised = isinstance(event, CallMade) and event.has_raised
        for state, history in before.candidates.items():
            if may_be_disabled and not any(steps(state)):
                merge(taken, history)
            for step in () if has_raised else steps(state):
                merge(taken, history.then(step, broken(state, step.state), event.line))
        after = Belief(taken, before.is_complete, before.observed, before.proved)
        after = self._closed(after, budget)
        if isinstance(event, CallMade):
            # A call that seemed forbidden may turn out to be allowed, after more internal steps.
            if not event.is_allowed:
                after.candidates.update(before.candidates)
        elif event.is_optional or event.name is None:  # A state may be reported twice.
            for history in before.candidates.values():
                merge(after.candidates, history)
        if not after.candidates:
            if not before.is_complete and not independent.is_guard_known:
                raise _InDoubt(event.cause())
            state, history = next(iter(before.candidates.items()))
            if isinstance(event, StepReported):
                event = event._replace(like=self.spec.similar(state, event.pattern))
            departure = Departure(self._with_its_guard(event.cause(), state, event))
            raise departed(history, event.action, departure, event.line)
        return after

    def _observed(self, before: Belief, event: StateObserved, independent: _Independent) -> Belief:
        """Keeps the candidates that agree. If none does, the failure shows the nearest."""
        candidates, seen, variables = before.candidates, event.values, self.spec.variables
        if agreeing := self._agreeing(candidates, seen):
            # If every variable was seen, no other state fits. If the run to it has also broken
            # nothing, no missing run could have broken less.
            is_complete = before.is_complete or (
                len(seen) == len(variables) and not any(h.broken for h in agreeing.values())
            )
            return Belief(agreeing, is_complete, seen, before.proved)
        nearest = min(candidates, key=lambda s: sum(not matches(s[i], seen[i]) for i in seen))
        found = (d for i in seen for d in differences(variables[i], nearest[i], seen[i]))
        decisive = {index: data for index, data in seen.items() if index in independent.variables}
        is_certain = before.is_complete or not self._agreeing(candidates, decisive)
        cause = event.cause()
        if event.forbidden_call and isinstance(event.after, CallMade):
            cause = self._with_its_guard(cause, nearest, event.after)
        departure = Departure(cause, tuple(found))
        raise _failure(candidates[nearest], event.forbidden_call, departure, is_certain)

    def _with_its_guard(self, cause: str, state: State, event: StepEvent) -> str:
        guard = self.spec.false_guard(state, event.pattern)
        return f"{cause}: {guard}" if guard else cause

    def _agreeing(self, candidates: Candidates, seen: Observation) -> Candidates:
        is_match, agreeing = self.spec.matches, {}
        for state, history in candidates.items():
            for index, data in seen.items():
                if not is_match(state[index], data):
                    break
            else:
                agreeing[state] = history
        return agreeing

    def _idle(self, before: Belief, event: BecameIdle) -> Belief:
        """Keeps the candidates in which no internal step is due."""
        due, candidates = self.spec.due, before.candidates
        if idle := {state: history for state, history in candidates.items() if not due(state)}:
            return before._replace(candidates=idle)
        state, history = next(iter(candidates.items()))
        step = due(state)
        assert step is not None
        raise _failure(history, None, Departure(event.cause(step.action)), before.is_complete)

    def _closed_with_default_budget(self, belief: Belief) -> Belief:
        """Adds the states that internal steps reach.

        The last answer is kept, because choosing a call and following that call both need it.
        """
        if self._last_closed is None or self._last_closed[0] is not belief:
            self._last_closed = belief, self._closed(belief, None)
        return self._last_closed[1]

    def _closed(self, belief: Belief, budget: int | None) -> Belief:
        if not self.spec.actions.internal:
            return belief
        reached, is_complete = self._internal.closure(belief.candidates, budget)
        return Belief(reached, belief.is_complete and is_complete, belief.observed, belief.proved)

    def _larger_budgets(self, before: Belief) -> Iterator[tuple[int, int]]:
        """Yields the budgets of each retry, for the internal steps before and after the events.

        Each state before the events starts its own search after them. So a budget is first spent
        only after them, and then on both sides if the side before is incomplete.
        """
        if self.spec.retries:
            is_cut_before = not self._internal.closure(before.candidates, 0).is_complete
            for budget in LIMITS.conformance.internal_steps_of_retries:
                yield 0, budget
                if is_cut_before:
                    yield budget, budget

    def _independent(self, before: Belief, events: Sequence[HistoryEvent]) -> _Independent:
        """Says what no missing candidate could change about the events, if they have one action.

        That follows from the variables that are known before them and no internal step writes.
        """
        if not self.spec.actions.internal:
            return _NOTHING
        names = [event.name for event in events if isinstance(event, StepEvent)]
        if len(names) != 1 or names[0] is None:
            return _NOTHING
        reads, writes, written_internally = self.spec.actions.dependencies(names[0])
        seen = frozenset(before.observed) - written_internally
        every = frozenset(range(len(self.spec.variables))) - written_internally
        known = every if before.is_complete else seen
        return _Independent(known, True) if reads <= known else _Independent(seen - writes)

    def _is_broken_in_doubt(self, belief: Belief) -> bool:
        """Returns whether every run has newly broken a property that a missing one may keep."""
        if not broken_to_report(belief.candidates, self._names - belief.proved):
            return False
        # An invariant that reads only observed variables is as false in a missing candidate.
        state = next(iter(belief.candidates))
        broken_here = self.spec.broken(state, state)
        return not any(
            item.name in broken_here
            and item.safety == item.always
            and all(belief.observed.keys() >= {*variables_of(part)} for part in item.always)
            for item in self.spec.properties
        )


def _joined(one: Belief, other: Belief) -> Belief:
    candidates = dict(one.candidates)
    for history in other.candidates.values():
        merge(candidates, history)
    return Belief(candidates, one.is_complete and other.is_complete, proved=one.proved)


def departed(
    history: History, refused: Action | None, departure: Departure, line: LogLine | None = None
) -> ConformanceError:
    """Returns the failure of a run that left the spec after this history, perhaps by an action."""
    steps, lines = history.steps(), history.lines()
    if refused is not None:
        lines = (*(lines or [None] * len(steps)), line) if line else ()
        steps += (Step(steps[-1].state, ((refused.name, refused.args, False),)),)
    return ConformanceError(Trace(CONFORMANCE, steps, departure=departure, lines=lines))


def _failure(
    history: History, refused: Action | None, departure: Departure, is_certain: bool
) -> Exception:
    return departed(history, refused, departure) if is_certain else _InDoubt(departure.cause)


def undecided(doubt: str) -> OutOfResources:
    """Returns the error for a failure that a missing candidate might explain."""
    return OutOfResources(
        f"there are too many internal steps to follow them all. In the runs that were "
        f"followed, {doubt}. Bound the internal actions in the spec, or report their steps."
    )
