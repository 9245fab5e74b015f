"""Following running code through the spec: every state that agrees with what was observed."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from schedcheck.backends.python.evaluator import Action, Step
from schedcheck.drivers.background import Failure
from schedcheck.drivers.candidates import Candidates, Departed, Tracker
from schedcheck.drivers.choices import Choices
from schedcheck.drivers.contract import Contract
from schedcheck.drivers.session import DriverRaised, to_python
from schedcheck.drivers.stacks import where_raised
from schedcheck.drivers.watchdog import Stacks
from schedcheck.tla.errors import InputError, suggestion
from schedcheck.tla.values import State
from schedcheck.trace.matching import as_value
from schedcheck.trace.trace import Departure


class Follower:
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
        self._once_enabled: dict[Action, None] = {}
        self._tracker = Tracker(
            [*self._variables],
            contract.properties,
            contract.broken,
            self._internal if contract.actions.internal else None,
            self.calls,
            contract.matches,
            self.confirm_steps,
        )
        self.candidates = self._tracker.start(contract.initial_states)

    def start(self) -> None:
        try:
            self._is_open = True
            self._timed("__init__", self._session.begin, self._contract.constants)
            self._observe(self._tracker.with_internal_steps(self.candidates), None)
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

    def _hung(self, cause: str, stacks: Stacks) -> Departed:
        suspect, stack = self._session.suspect(), self._session.hung(stacks)
        departure = Departure(f"a call did not return: {cause}", (), stack, True)
        history = next(iter(self.candidates.values()))
        return self._with(suspect, self._tracker.departed(history, self._taking, departure))

    def _with(self, suspect: Failure | None, departed: Departed) -> Departed:
        """A task that died is the likely reason for a wrong state, or for a wait without end."""
        self._has_departed = True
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

    def _described(self, entry: Mapping[str, Any], state: State) -> list[Step]:
        self._read[state] = None
        return self._contract.moves.described(state, entry["action"], entry.get("args") or ())

    def _is_willing(self, name: str) -> bool:
        try:
            return not self._session.has("enabled") or bool(self._ask("enabled", name))
        except DriverRaised as error:
            raise self._raised(error, None) from None

    @property
    def choices(self) -> Choices:
        """What may be called now."""
        if self._choices is None:
            closure = self._tracker.with_internal_steps
            around = [[*closure({state: history})] for state, history in self.candidates.items()]
            self._choices = Choices(self._contract, around, self._once_enabled, self._is_willing)
        return self._choices

    def take(self, call: Action, is_allowed: bool = True) -> None:
        if self._contract.actions.guarded:
            enabled = self.choices.guarded(call if is_allowed else None)
            self._once_enabled.update(dict.fromkeys(enabled))
        self.calls.append(call)
        self._choices, self._taking = None, call
        moves, before = self._contract.moves, self._tracker.with_internal_steps(self.candidates)
        self._read.update(dict.fromkeys(before))
        try:
            report = self._call(call, is_allowed)
            if _is_a_list_of_steps(report):
                after = self._through(report, before, call)
            elif not is_allowed:
                after = before
            else:
                after = self._tracker.advanced(before, lambda state: moves.of_call(state, call))
            self._observe(after, call, is_allowed)
            self._taking = None
        except DriverRaised as error:
            raise self._raised(error, call) from None

    def _call(self, call: Action, is_allowed: bool) -> Any:
        try:
            return self._ask(self._contract.methods[call.name], *map(to_python, call.args))
        except DriverRaised as error:
            if is_allowed or not error.is_refusal:
                raise
            return None

    def _through(
        self, entries: list[Mapping[str, Any]], candidates: Candidates, call: Action
    ) -> Candidates:
        """The steps that a call says it took."""
        for entry in entries:
            after = self._tracker.advanced(candidates, partial(self._described, entry))
            if not after:
                taken = Action(str(entry["action"]), tuple(map(as_value, entry.get("args") or ())))
                cause = f"{call} reports the step {taken}, which the spec does not allow here"
                history = next(iter(candidates.values()))
                departed = self._tracker.departed(history, taken, Departure(cause))
                raise self._with(self._session.suspect(), departed)
            candidates = self._agreeing(after, entry.get("state") or {}, call, True)
        return candidates

    def _observe(
        self, candidates: Candidates, call: Action | None, is_allowed: bool = True
    ) -> None:
        observed = self._ask("observe")
        if not isinstance(observed, Mapping) or not observed:
            cause = f"observe() must return a mapping with at least one variable, not {observed!r}"
            raise InputError(cause, self._contract.at)
        self.candidates = self._agreeing(candidates, observed, call, is_allowed)

    def _agreeing(
        self,
        candidates: Candidates,
        observed: Mapping[str, Any],
        call: Action | None,
        is_allowed: bool,
    ) -> Candidates:
        try:
            seen = {self._variables[name]: data for name, data in observed.items()}
        except KeyError as error:
            hint = suggestion(str(error.args[0]), self._variables)
            cause = f"the driver reports {error}, which is not a variable of the spec.{hint}"
            raise InputError(cause, self._contract.at) from None
        self._contract.shown.update(observed)
        if call is None:
            cause = "the driver does not start in an initial state of the spec"
        elif is_allowed:
            cause = f"after {call}, the driver is in a state that the spec does not allow"
        else:
            cause = f"the spec forbids {call} here, but the driver went ahead"
        try:
            return self._tracker.observed(candidates, seen, cause, None if is_allowed else call)
        except Departed as departed:
            raise self._with(self._session.suspect(), departed) from None

    def _raised(self, error: DriverRaised, call: Action | None) -> Departed:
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
        return not any(map(self._contract.moves.has_a_step, self.candidates))


def _is_a_list_of_steps(report: Any) -> bool:
    return type(report) is list and all(isinstance(e, Mapping) and "action" in e for e in report)
