"""Following running code through the spec: every state that agrees with what was observed."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from schedcheck.backends.python.evaluator import Action, Step
from schedcheck.conformance.actions import Dependencies
from schedcheck.conformance.background import Failure
from schedcheck.conformance.candidates import Candidates, ConformanceError, Observation, Tracker
from schedcheck.conformance.choices import Choices
from schedcheck.conformance.contract import Contract
from schedcheck.conformance.lines import action_of
from schedcheck.conformance.session import DriverRaised, to_python
from schedcheck.conformance.stacks import described, last_place, where_raised
from schedcheck.conformance.watchdog import Stacks
from schedcheck.steps.guide import StepPattern
from schedcheck.tla.errors import InputError, suggestion
from schedcheck.tla.values import State
from schedcheck.trace.trace import Departure


class ConformanceMonitor:
    """One run of a driver."""

    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._variables = {name: i for i, name in enumerate(contract.setup.spec.variables)}
        self.calls: list[Action] = []
        self._read: dict[State, None] = {}  # the states whose steps the run has rested on
        self._choices: Choices | None = None
        self._session = contract.new_session()
        self._is_open = self._has_departed = False
        self._taking: Action | None = None
        self.has_reported_steps = False
        self._once_enabled: dict[Action, None] = {}
        self._tracker = Tracker(
            [*self._variables],
            contract.properties,
            contract.broken,
            self._internal if contract.actions.internal else None,
            self.calls,
            contract.matches,
            self.confirm_steps,
            contract.over_budget,
        )
        self.candidates = self._tracker.start(contract.initial_states)

    def start(self) -> None:
        try:
            self._is_open = True
            self._timed("__init__", self._session.begin, self._contract.constants)
            seen, starts, tracker = self._observation(), self.candidates, self._tracker
            self._follow(lambda: self._answered(tracker.with_internal_steps(starts), seen, None))
        except DriverRaised as error:
            raise self._raised(error, None) from None

    def close(self) -> None:
        is_open, self._is_open = self._is_open, False
        try:
            if is_open:
                self._timed("close", self._session.close)
        except DriverRaised as error:
            if not self._has_departed:  # or else this would hide what went wrong first
                raise self._raised(error, None) from None

    @property
    def driver(self) -> Any:
        return self._session.instance

    def _timed(self, method: str, function: Callable[..., Any], *args: Any) -> Any:
        return self._contract.watchdog.timed(method, self._hung, function, *args)

    def _ask(self, method: str, *args: Any) -> Any:
        return self._timed(method, self._session.call, method, *args)

    def _hung(self, cause: str, stacks: Stacks) -> Exception:
        suspect, stack = self._session.suspect(), self._session.hung(stacks)
        departure = Departure(f"a call did not return: {cause}", (), stack, True)
        history = next(iter(self.candidates.values()))
        return self._with(suspect, self._tracker.departed(history, self._taking, departure))

    def _with(
        self, suspect: Failure | None, departed: ConformanceError
    ) -> ConformanceError | InputError:
        """Returns what to raise for a run that has left the spec.

        A task that died is the likely reason for a wrong state, or for a wait without end.
        After a wrong call of the checker's own API, the run says nothing about the code.
        """
        self._has_departed = True
        if mistake := self._session.misuse(departed.error or (suspect.error if suspect else None)):
            cause = f"the driver uses schedcheck wrongly: {described(mistake)}"
            return InputError(cause, last_place(mistake) or self._contract.at)
        if suspect and (departure := departed.trace.departure):
            lines = departure.stack, f"Before that, {suspect.cause}:", where_raised(suspect.error)
            departure = replace(departure, stack="\n".join(filter(None, lines)), is_crash=True)
            departed.trace = replace(departed.trace, departure=departure)
            departed.error = departed.error or suspect.error
        return departed

    def diagnosis(self) -> str:
        """The driver's own account of a failure, such as a wait-for cycle."""
        if self._session.has("diagnose") and "diagnose" not in self._contract.methods.values():
            with suppress(DriverRaised):
                return str(self._ask("diagnose") or "")
        return ""

    def confirm_steps(self) -> None:
        """Raises unless the evaluator agrees with the kernel on all that this run has read."""
        self._contract.moves.confirm(self._read)

    def _internal(self, state: State) -> list[Step]:
        self._read[state] = None
        return self._contract.moves.internal(state)

    def _fitting(self, pattern: StepPattern, state: State) -> list[Step]:
        self._read[state] = None
        return self._contract.moves.fitting(state, pattern)

    def _is_willing(self, name: str) -> bool:
        try:
            return not self._session.has("enabled") or bool(self._ask("enabled", name))
        except DriverRaised as error:
            raise self._raised(error, None) from None

    @property
    def choices(self) -> Choices:
        """What may be called now."""
        if self._choices is None:
            reached = [*self._tracker.with_internal_steps(self.candidates)]
            self._choices = Choices(
                self._contract,
                self.candidates,
                reached,
                self._once_enabled,
                self._is_willing,
            )
        return self._choices

    def take(self, call: Action, is_allowed: bool = True) -> None:
        if self._contract.actions.guarded:
            enabled = self.choices.guarded(call if is_allowed else None)
            self._once_enabled.update(dict.fromkeys(enabled))
        self.calls.append(call)
        self._choices, self._taking = None, call
        # A call that raises is not followed, but its failure rests on these states too.
        self._read.update(dict.fromkeys(self.candidates))
        try:
            reported = self._reported(self._call(call, is_allowed))
            event = partial(self._after, call, is_allowed, reported, self._observation())
            dependencies = self._contract.actions.dependencies(call.name)
            self._follow(event, dependencies if reported is None else None)
            self._taking = None
        except DriverRaised as error:
            raise self._raised(error, call) from None

    def _follow(
        self, event: Callable[[], Candidates], dependencies: Dependencies | None = None
    ) -> None:
        try:
            self.candidates = self._tracker.follow(event, dependencies)
        except ConformanceError as departed:
            raise self._with(self._session.suspect(), departed) from None

    def _after(
        self,
        call: Action,
        is_allowed: bool,
        reported: Sequence[StepPattern] | None,
        seen: Observation,
    ) -> Candidates:
        """Returns the candidates after a call that has been made."""
        tracker, moves = self._tracker, self._contract.moves
        after = tracker.with_internal_steps(self.candidates)
        self._read.update(dict.fromkeys(after))
        if reported is not None:
            for pattern in reported:
                after = self._through(pattern, after, call)
        else:
            # A call that seemed forbidden may turn out to be allowed, after more internal steps.
            taken = tracker.advanced(after, lambda state: moves.of_call(state, call))
            after = taken if is_allowed else taken | after
        return self._answered(after, seen, call, is_allowed)

    def _call(self, call: Action, is_allowed: bool) -> Any:
        try:
            return self._ask(self._contract.methods[call.name], *map(to_python, call.args))
        except DriverRaised as error:
            if is_allowed or not error.is_refusal:
                raise
            return None

    def _reported(self, answer: Any) -> list[StepPattern] | None:
        """Returns the steps that a call says it took, if its answer is a list of steps."""
        if not _is_a_list_of_steps(answer):
            return None
        self.has_reported_steps = True
        lines, at = self._contract.lines, self._contract.at
        patterns = [lines.pattern(entry, at) for entry in answer if not lines.is_header(entry, at)]
        names = self._contract.setup.spec.variables
        self._contract.shown.update(names[index] for each in patterns for index in each.state)
        return patterns

    def _through(self, pattern: StepPattern, before: Candidates, call: Action) -> Candidates:
        after = self._tracker.through(before, pattern, partial(self._fitting, pattern))
        if not after:
            taken = action_of(pattern)
            cause = f"{call} reports the step {taken}, which the spec does not allow here"
            raise self._tracker.not_enabled(before, taken, cause)
        return self._agreeing(after, pattern.state, call, True)

    def _observation(self) -> Observation:
        observed = self._ask("observe")
        if not isinstance(observed, Mapping) or not observed:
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

    def _answered(
        self, after: Candidates, seen: Observation, call: Action | None, is_allowed: bool = True
    ) -> Candidates:
        """Returns the candidates that agree with the driver once it has answered."""
        agreeing, fair = self._agreeing(after, seen, call, is_allowed), self._contract.fair
        if not (fair and self._contract.settles):
            return agreeing
        if idle := {state: history for state, history in agreeing.items() if not fair.due(state)}:
            return idle
        state, history = next(iter(agreeing.items()))
        due = fair.due(state)
        assert due is not None
        cause = (
            f"{f'after {call}' if call else 'at the start'}, the code is idle, but {due.action} "
            "is due: that internal step is fair and still enabled, so a wake-up was lost"
        )
        raise self._tracker.departed(history, None, Departure(cause))

    def _agreeing(
        self, candidates: Candidates, seen: Observation, call: Action | None, is_allowed: bool
    ) -> Candidates:
        if call is None:
            cause = "the driver does not start in an initial state of the spec"
        elif is_allowed:
            cause = f"after {call}, the driver is in a state that the spec does not allow"
        else:
            cause = f"the spec forbids {call} here, but the driver went ahead"
        return self._tracker.observed(candidates, seen, cause, None if is_allowed else call)

    def _raised(self, error: DriverRaised, call: Action | None) -> Exception:
        if error.is_refusal and not self._tracker.is_complete:  # A missing state may forbid it.
            return self._tracker.undecided(str(error))
        departure = Departure(
            str(error), stack=error.stack, is_hang=error.is_hang, is_crash=not error.is_refusal
        )
        departed = self._tracker.departed(next(iter(self.candidates.values())), call, departure)
        departed.error = error.error
        suspect = self._session.suspect()
        return self._with(
            suspect if suspect and suspect.error is not error.error else None, departed
        )

    def broken(self, among: list[str] | None = None) -> frozenset[str]:
        """The names of the properties to report, if every run that fits has broken one."""
        return self._tracker.broken(self.candidates, among)

    def is_deadlocked(self) -> bool:
        if any(map(self._contract.moves.has_a_step, self.candidates)):
            return False
        if not self._tracker.is_complete:
            raise self._tracker.undecided("the run ends in a deadlock")
        return True


def _is_a_list_of_steps(answer: Any) -> bool:
    """A method may return anything else by chance, such as what the code returned to it."""
    if type(answer) is not list or not all(isinstance(entry, Mapping) for entry in answer):
        return False
    return not answer or any("action" in entry for entry in answer)
