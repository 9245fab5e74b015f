"""One run of a driver. It makes the calls, and feeds what they show to a conformance monitor."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from itertools import chain
from typing import Any

from schedcheck.backends.python.step import Action, Step
from schedcheck.conformance.driver.background import BackgroundFailure
from schedcheck.conformance.driver.choices import Choices
from schedcheck.conformance.driver.contract import Contract
from schedcheck.conformance.driver.interleaving import Interleaver, Invocation
from schedcheck.conformance.driver.moves import Moves
from schedcheck.conformance.driver.session import ClassSession, DriverRaised, to_python
from schedcheck.conformance.driver.stacks import described, last_place, where_raised
from schedcheck.conformance.driver.watchdog import Stacks
from schedcheck.conformance.monitoring.candidates import Candidates, ConformanceError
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
from schedcheck.conformance.monitoring.monitor import ConformanceMonitor, departed, undecided
from schedcheck.conformance.monitoring.spec_steps import StepsFrom
from schedcheck.records import replace
from schedcheck.tla.errors import InputError, OutOfResources, suggestion
from schedcheck.tla.values import State
from schedcheck.trace.schedules import ScheduledCalls
from schedcheck.trace.trace import Departure, Trace
from schedcheck.virtual.choices import Schedule
from schedcheck.virtual.scheduler import Deadlock


class _ListedSteps:
    """Gives a monitor the steps that the kernel lists, and notes the states that it asks about."""

    def __init__(self, moves: Moves) -> None:
        self._moves = moves
        self.states_read: dict[State, object] = {}  # Only the keys matter.

    def internal(self, state: State) -> Iterable[Step]:
        self.states_read[state] = None
        return self._moves.internal(state)

    def fitting(self, event: StepEvent) -> StepsFrom:
        def steps(state: State) -> Iterable[Step]:
            self.states_read[state] = None
            if isinstance(event, CallMade):
                return self._moves.of_call(state, event.action)
            return self._moves.fitting(state, event.pattern)

        return steps


class DriverRun:
    """Runs one new driver, from `start` through any number of calls to `close`.

    Each of those raises `ConformanceError` if the code leaves the spec, raises or hangs.
    """

    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._variables = {name: i for i, name in enumerate(contract.setup.spec.variables)}
        self._interleaver = Interleaver(contract.tally) if contract.interleaves else None
        self._session = contract.new_session(self._interleaver)
        self._steps = _ListedSteps(contract.moves)
        self.monitor = ConformanceMonitor(contract.monitored, self._steps, contract.initial_states)
        self.calls: list[Action] = []
        self.has_reported_steps = False
        self._is_open = self._has_begun = self._has_departed = False
        self._taking: Action | None = None  # This call has begun, and has not been followed yet.
        self._overlapping = False  # A second call has begun during it.
        self._choices: Choices | None = None
        self._once_enabled: dict[Action, None] = {}

    @property
    def candidates(self) -> Candidates:
        """The states of the spec that fit the run so far."""
        return self.monitor.belief.candidates

    @property
    def driver(self) -> Any:
        """The instance of the driver class, or None for a program."""
        return self._session.instance

    @property
    def choices(self) -> Choices:
        """The calls that may be made now."""
        if self._choices is None:
            reached = [*self.monitor.reachable()]
            self._choices = Choices(
                self._contract, self.candidates, reached, self._once_enabled, self._is_willing
            )
        return self._choices

    @property
    def scheduled(self) -> tuple[ScheduledCalls[Action], ...]:
        """The making of the driver and then the calls, each with the schedule that it had."""
        return self._interleaver.scheduled() if self._interleaver else ()

    def with_its_calls(self, trace: Trace) -> Trace:
        """Returns the trace with the calls that have been made, and any schedules."""
        scheduled = self.scheduled
        is_plain = all(group.is_plain for group in scheduled)
        return replace(trace, calls=tuple(self.calls), scheduled=() if is_plain else scheduled)

    def start(self, schedule: Schedule | int = ()) -> None:
        """Makes the driver, and checks that it is in an initial state."""
        try:
            self._is_open = True
            with self._under(schedule):
                self._timed("__init__", self._session.begin, self._contract.constants)
            self._has_begun = True
            self._follow([], None)
        except DriverRaised as error:
            raise self._raised(error, None) from None

    def take(self, call: Action, is_allowed: bool = True, schedule: Schedule | int = ()) -> None:
        """Makes a call. The driver must refuse or ignore one that the spec does not allow."""
        self._before(call, is_allowed)
        try:
            made = CallMade(call, is_allowed)
            with self._under(schedule, call):
                answer = self._call(made)
            self._follow([*chain(*self._steps_of(made, answer))], made)
            self._taking = None
        except DriverRaised as error:
            raise self._raised(error, call) from None

    def may_overlap(self, first: Action, second: Action) -> bool:
        """Says whether the second of two allowed calls may begin at any moment of the first.

        The spec must allow it before the first and after it, unless the code has to refuse it.
        """
        if second.name in self._contract.actions.guarded:
            return True
        try:
            after = self.monitor.after(self.monitor.belief, [CallMade(first)])
        except OutOfResources:  # What follows the first call is not known, so it is made alone.
            return False
        states = *self.monitor.reachable(), *after.candidates
        return all(self._contract.moves.of_call(state, second) for state in states)

    def take_both(self, first: Action, second: Action, schedule: Schedule | int) -> None:
        """Makes the first call, and the second only if the schedule has it overlap the first."""
        assert isinstance(self._session, ClassSession)
        self._before(first, True)
        one, two = self._invocation(first), self._invocation(second)
        two.on_begin = partial(self._on_overlap, second)
        try:
            with self._under(schedule, first, second):
                self._timed(one.method, self._session.overlap, one, two)
            if two.has_begun:
                self._follow_both((first, one), (second, two))
            else:
                made = CallMade(first)
                self._follow([*chain(*self._steps_of(made, self._session.answer(one)))], made)
            self._taking = None
        except DriverRaised as error:
            raise self._raised(error, self._taking) from None

    def _on_overlap(self, second: Action) -> None:
        self.calls.append(second)
        self._overlapping = True
        self._contract.tally["overlaps"] += 1

    def _before(self, call: Action, is_allowed: bool) -> None:
        if self._contract.actions.guarded:
            enabled = self.choices.guarded(call if is_allowed else None)
            self._once_enabled.update(dict.fromkeys(enabled))
        self.calls.append(call)
        self._choices, self._taking, self._overlapping = None, call, False
        # A call that raises is not followed, but its failure rests on these states too.
        self._steps.states_read.update(self.candidates)

    def _under(self, schedule: Schedule | int, *calls: Action) -> AbstractContextManager[None]:
        return self._interleaver.under(schedule, calls) if self._interleaver else nullcontext()

    def close(self) -> None:
        """Ends the driver, which may bring to light a failure in its background work."""
        is_open, self._is_open = self._is_open, False
        try:
            if is_open:
                self._timed("close", self._session.close)
        except DriverRaised as error:
            if not self._has_departed:  # Otherwise this would hide what went wrong first.
                raise self._raised(error, None, is_in_close=True) from None

    def broken(self, among: Iterable[str] | None = None) -> frozenset[str]:
        """Returns the names of the properties to report, if every run that fits has broken one."""
        return self.monitor.broken(among)

    def is_deadlocked(self) -> bool:
        """Returns whether the spec has no step from any state that fits the run."""
        if any(map(self._contract.moves.has_a_step, self.candidates)):
            return False
        if not self.monitor.belief.is_complete:
            raise undecided("the run ends in a deadlock")
        return True

    def diagnosis(self) -> str:
        """Returns the driver's own account of a failure, such as a wait-for cycle."""
        if self._session.has("diagnose") and "diagnose" not in self._contract.methods.values():
            # The failure stands, even if the driver cannot explain it.
            with suppress(DriverRaised):
                return str(self._ask("diagnose") or "")
        return ""

    def confirm_steps(self) -> None:
        """Raises unless the evaluator agrees with the kernel on all that this run has read."""
        self._contract.moves.confirm(self._steps.states_read)

    # Asking the driver.

    def _timed(self, method: str, function: Callable[..., Any], *args: Any) -> Any:
        return self._contract.watchdog.timed(method, self._hung, function, *args)

    def _ask(self, method: str, *args: Any) -> Any:
        return self._timed(method, self._session.call, method, *args)

    def _is_willing(self, name: str) -> bool:
        try:
            return not self._session.has("enabled") or bool(self._ask("enabled", name))
        except DriverRaised as error:
            raise self._raised(error, None) from None

    def _call(self, made: CallMade) -> Any:
        try:
            return self._ask(self._contract.methods[made.name], *map(to_python, made.action.args))
        except DriverRaised as error:
            if made.is_allowed or not error.is_refusal:
                raise
            return None

    def _invocation(self, call: Action) -> Invocation:
        method = self._contract.methods[call.name]
        return Invocation(str(call), self.driver, method, [*map(to_python, call.args)])

    def _observation(self) -> Observation:
        observed = self._ask("observe")
        if not isinstance(observed, (dict, Mapping)) or not observed:
            cause = f"observe() must return a mapping with at least one variable, not {observed!r}"
            raise InputError(cause, self._contract.at)
        try:
            seen = {self._variables[name]: data for name, data in observed.items()}
        except KeyError as error:
            hint = suggestion(str(error.args[0]), self._variables)
            cause = f"the driver reports {error}, which is not a variable of the spec.{hint}"
            raise InputError(cause, self._contract.at) from None
        self._contract.shown.update(observed)
        return seen

    # Feeding the monitor.

    def _steps_of(self, made: CallMade, answer: Any) -> list[list[HistoryEvent]]:
        """Returns the events of each step of a call, whose answer may be a list of its steps."""
        if not _is_a_list_of_steps(answer):
            return [[made]]
        self.has_reported_steps = True
        lines, at, steps = self._contract.lines, self._contract.at, list[list[HistoryEvent]]()
        names, call = self._contract.setup.spec.variables, made.action
        for entry in answer:
            if not lines.is_header(entry, at):
                pattern = lines.pattern(entry, at)
                observed = StateObserved(pattern.state, CallMade(call))
                steps.append([StepReported(pattern, call), observed])
                self._contract.shown.update(names[index] for index in pattern.state)
        return steps

    def _follow_both(self, *calls: tuple[Action, Invocation]) -> None:
        """Feeds the monitor two calls that have overlapped.

        A call that raised must have been disabled by the other. If no order bears that out, the
        exception is the failure.
        """
        assert isinstance(self._session, ClassSession)
        lanes: list[list[list[HistoryEvent]]] = []
        raised: tuple[DriverRaised, Action] | None = None
        for call, invocation in calls:
            is_guarded = call.name in self._contract.actions.guarded
            made = CallMade(call, may_be_disabled=is_guarded or invocation.may_be_overtaken)
            try:
                lanes.append(self._steps_of(made, self._session.answer(invocation)))
            except DriverRaised as error:
                is_refusal = error.is_refusal and not isinstance(error.error, Deadlock)
                is_misuse = self._session.misuse(error.error)
                if not is_misuse and (is_refusal if is_guarded else invocation.may_be_overtaken):
                    lanes.append([[made._replace(has_raised=True)]])
                    raised = error, call
                # The driver refuses the second call if the thread that it resumes is on its way.
                elif not is_refusal or invocation is calls[0][1]:
                    raise self._raised(error, call) from None
        both = CallsOverlapped([call for call, _ in calls], lanes)
        suspect = None
        if raised:
            try:
                self.monitor.after(self.monitor.belief, [both])
            except ConformanceError:
                raise self._raised(*raised) from None
            suspect = (
                BackgroundFailure(str(raised[0]), raised[0].error) if raised[0].error else None
            )
        self._follow([both], both, suspect)

    def _follow(
        self,
        steps: Iterable[HistoryEvent],
        made: CallMade | CallsOverlapped | None,
        suspect: BackgroundFailure | None = None,
    ) -> None:
        """Feeds the monitor the steps of a call, and then the state that the driver shows.

        `suspect` is an exception that was no failure by itself, but may explain a wrong state.
        """
        events = [*steps, StateObserved(self._observation(), made)]
        if self._contract.settles:
            events.append(BecameIdle(self.calls[-1] if made else None))
        try:
            self.monitor.feed(*events)
        except ConformanceError as failure:
            raise self._explained(failure, self._session.suspect() or suspect) from None

    # Reporting a failure.

    def _hung(self, cause: str, stacks: Stacks) -> Exception:
        # Ending a program frees the thread that waited for it, which then closes the run.
        is_in_close = not self._is_open
        suspect, stack = self._session.suspect(), self._session.hung(stacks)
        departure = Departure(
            f"a call did not return: {cause}",
            stack=stack,
            is_hang=True,
            is_in_close=is_in_close,
        )
        history = next(iter(self.candidates.values()))
        return self._explained(departed(history, self._taking, departure), suspect)

    def _raised(
        self, error: DriverRaised, call: Action | None, is_in_close: bool = False
    ) -> Exception:
        if error.is_refusal and not self.monitor.belief.is_complete:
            return undecided(str(error))  # A missing candidate may forbid the call.
        departure = Departure(
            str(error),
            stack=error.stack,
            is_hang=error.is_hang,
            is_crash=not error.is_refusal,
            is_in_close=is_in_close,
        )
        failure = departed(next(iter(self.candidates.values())), call, departure)
        failure.error = error.error
        suspect = self._session.suspect()
        is_another = suspect and suspect.error is not error.error
        return self._explained(failure, suspect if is_another else None)

    def _explained(
        self, failure: ConformanceError, suspect: BackgroundFailure | None
    ) -> ConformanceError | InputError:
        """Confirms a failure, adds the calls that led to it, and returns what to raise.

        A task that died is the likely reason for a wrong state, or for a wait without end.
        After a wrong call of the checker's own API, the run says nothing about the code.
        """
        self.confirm_steps()
        self._has_departed = True
        if mistake := self._session.misuse(failure.error or (suspect.error if suspect else None)):
            cause = f"the driver uses schedcheck wrongly: {described(mistake)}"
            return InputError(cause, last_place(mistake) or self._contract.at)
        departure = failure.trace.departure
        if suspect and departure:
            lines = departure.stack, f"Before that, {suspect.cause}:", where_raised(suspect.error)
            departure = replace(departure, stack="\n".join(filter(None, lines)), is_crash=True)
            failure.error = failure.error or suspect.error
        if departure and self._interleaver:
            stack = "\n".join(filter(None, (departure.stack, *self._interleaver.described())))
            has_overlapped = bool(self._taking and self._overlapping)
            departure = replace(departure, stack=stack, has_overlapped=has_overlapped)
        # A driver that hangs, or that has been closed or never made, cannot be asked.
        can_answer = self._is_open and self._has_begun and not (departure and departure.is_hang)
        diagnosis = self.diagnosis() if can_answer else ""
        failure.trace = replace(
            self.with_its_calls(failure.trace), departure=departure, diagnosis=diagnosis
        )
        return failure


def _is_a_list_of_steps(answer: Any) -> bool:
    """A method may return anything else by chance, such as what the code returned to it."""
    if type(answer) is not list or not all(isinstance(entry, Mapping) for entry in answer):
        return False
    return not answer or any("action" in entry for entry in answer)
