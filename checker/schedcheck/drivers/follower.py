"""Following running code through the spec: every state that agrees with what was observed."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from schedcheck.drivers.contract import Contract
from schedcheck.drivers.session import DriverRaised, Session, to_python
from schedcheck.tla.errors import InputError, OutOfResources, suggestion
from schedcheck.tla.evaluation.evaluator import Action, Step
from schedcheck.tla.evaluation.explore import DEADLOCK
from schedcheck.tla.files import shown
from schedcheck.tla.printing import show
from schedcheck.tla.values import State
from schedcheck.trace.shapes import as_value, matches
from schedcheck.trace.trace import CONFORMANCE, Departure, Difference, Trace

MAX_INTERNAL_STEPS = 16  # before a call, and again after it
_MAX_CANDIDATES = 100_000


class Route(NamedTuple):
    """One way to have reached a state, and the properties that it broke on the way."""

    step: Step
    before: "Route | None"
    broken: frozenset[str]

    def steps(self) -> tuple[Step, ...]:
        steps, route = [self.step], self.before
        while route is not None:
            steps.append(route.step)
            route = route.before
        return tuple(reversed(steps))


Candidates = dict[State, Route]


class Departed(Exception):
    """The code left the spec."""

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace.departure)
        self.trace = trace


class Follower:
    """One run of a driver."""

    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._variables = {name: i for i, name in enumerate(contract.setup.spec.variables)}
        self.calls: list[Action] = []
        self._once_enabled: dict[Action, None] = {}
        self._enabled: dict[str, list[Action]] | None = None
        self._session: Session | None = None
        self.candidates: Candidates = {
            state: Route(Step(state, ()), None, contract.broken(None, state))
            for state in contract.initial_states
        }

    def start(self) -> None:
        try:
            self._session = Session(self._contract.driver, self._contract.constants)
            self._observe(self._with_internal_steps(self.candidates), None)
        except DriverRaised as error:
            raise self._raised(error, None) from None

    def close(self) -> None:
        session, self._session = self._session, None
        try:
            if session:
                session.close()
        except DriverRaised as error:
            raise self._raised(error, None) from None

    def _driver(self) -> Session:
        assert self._session is not None
        return self._session

    def _possible(self, state: State) -> Iterable[Action]:
        moves = self._contract.moves
        if not self._contract.has_internal_actions:
            return moves(state).by_call
        around = self._with_internal_steps({state: self.candidates[state]})
        return dict.fromkeys(call for near in around for call in moves(near).by_call)

    def _is_willing(self, name: str) -> bool:
        try:
            return not self._driver().has("enabled") or bool(self._driver().call("enabled", name))
        except DriverRaised as error:
            raise self._raised(error, None) from None

    def enabled(self) -> dict[str, list[Action]]:
        """The calls that every candidate state allows, by action."""
        if self._enabled is None:
            first, *others = map(self._possible, self.candidates)
            by_name: dict[str, list[Action]] = {}
            for call in first:
                if not others or all(call in other for other in others):
                    by_name.setdefault(call.name, []).append(call)
            for name in self._contract.guarded.intersection(by_name):
                self._once_enabled.update(dict.fromkeys(by_name[name]))
            self._enabled = {
                name: calls for name, calls in by_name.items() if self._is_willing(name)
            }
        return self._enabled

    def forbidden(self) -> list[Action]:
        """The guarded calls that no candidate state allows."""
        self.enabled()
        allowed = {call for state in self.candidates for call in self._possible(state)}
        offered = self._contract.offers(next(iter(self.candidates)))
        # `\E n \in alive : Die(n)` offers no dead node, but one that was alive is worth a try.
        calls = dict.fromkeys([*offered, *sorted(self._once_enabled, key=str)])
        return [call for call in calls if call not in allowed and self._is_willing(call.name)]

    def take(self, call: Action, is_allowed: bool = True) -> None:
        self.calls.append(call)
        self._enabled = None
        before = self._with_internal_steps(self.candidates)
        try:
            report = self._call(call, is_allowed)
            if not is_allowed:
                after = before
            elif _is_a_list_of_steps(report):
                after = self._through(report, before, call)
            else:
                after = self._advanced(
                    before, lambda state: self._contract.moves(state).by_call.get(call, ())
                )
            self._observe(after, call, is_allowed)
        except DriverRaised as error:
            raise self._raised(error, call) from None

    def _call(self, call: Action, is_allowed: bool) -> Any:
        try:
            return self._driver().call(
                self._contract.methods[call.name], *map(to_python, call.args)
            )
        except DriverRaised as error:
            if is_allowed or not error.is_refusal:
                raise
            return None

    def _advanced(self, before: Candidates, steps: Callable[[State], Iterable[Step]]) -> Candidates:
        after: Candidates = {}
        for state, route in before.items():
            for step in steps(state):
                self._add(after, route, step)
        return self._with_internal_steps(after)

    def _add(self, candidates: Candidates, route: Route, step: Step) -> bool:
        broken = route.broken | self._contract.broken(route.step.state, step.state)
        known = candidates.get(step.state)
        if known is not None and known.broken <= broken:
            return False
        candidates[step.state] = Route(step, route, broken & known.broken if known else broken)
        if len(candidates) > _MAX_CANDIDATES:
            raise OutOfResources(
                f"over {_MAX_CANDIDATES:,} states agree with observe(). Observe more."
            )
        return True

    def _with_internal_steps(self, candidates: Candidates) -> Candidates:
        if not self._contract.has_internal_actions:
            return candidates
        reached, frontier = dict(candidates), list(candidates)
        for _ in range(MAX_INTERNAL_STEPS):
            frontier = [
                step.state
                for state in frontier
                for step in self._contract.moves(state).internal
                if self._add(reached, reached[state], step)
            ]
        return reached

    def _through(
        self, entries: list[Mapping[str, Any]], candidates: Candidates, call: Action
    ) -> Candidates:
        """The steps that a call says it took."""
        for entry in entries:

            def described(state: State, entry: Mapping[str, Any] = entry) -> Iterable[Step]:
                return (
                    step for step in self._contract.moves(state).steps if _is_described(step, entry)
                )

            after = self._advanced(candidates, described)
            if not after:
                taken = Action(str(entry["action"]), tuple(map(as_value, entry.get("args") or ())))
                cause = f"{call} reports the step {taken}, which the spec does not allow here"
                raise self._departed(next(iter(candidates.values())), taken, Departure(cause))
            candidates = self._agreeing(after, entry.get("state") or {}, call, True)
        return candidates

    def _observe(
        self, candidates: Candidates, call: Action | None, is_allowed: bool = True
    ) -> None:
        observed = self._driver().call("observe")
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
            seen = [(self._variables[name], data) for name, data in observed.items()]
        except KeyError as error:
            hint = suggestion(str(error.args[0]), self._variables)
            cause = f"the driver reports {error}, which is not a variable of the spec.{hint}"
            raise InputError(cause, self._contract.at) from None
        agreeing = {
            state: route
            for state, route in candidates.items()
            if all(matches(state[index], data) for index, data in seen)
        }
        if agreeing:
            return agreeing
        nearest = min(
            candidates, key=lambda state: sum(not matches(state[i], data) for i, data in seen)
        )
        differences = tuple(
            Difference(name, show(nearest[index]), show(as_value(data, nearest[index])))
            for name, (index, data) in zip(observed, seen, strict=True)
            if not matches(nearest[index], data)
        )
        if call is None:
            cause = "the driver does not start in an initial state of the spec"
        elif is_allowed:
            cause = f"after {call}, the driver is in a state that the spec does not allow"
        else:
            cause = f"the spec forbids {call} here, but the driver went ahead"
        raise self._departed(
            candidates[nearest], None if is_allowed else call, Departure(cause, differences)
        )

    def _raised(self, error: DriverRaised, call: Action | None) -> Departed:
        frames = [f"{shown(Path(f.filename))}:{f.lineno} in {f.name}" for f in error.frames[-8:]]
        departure = Departure(str(error), stack="\n".join(frames))
        return self._departed(next(iter(self.candidates.values())), call, departure)

    def _departed(self, route: Route, refused: Action | None, departure: Departure) -> Departed:
        steps = route.steps()
        if refused is not None:
            steps += (Step(steps[-1].state, ((refused.name, refused.args, False),)),)
        return Departed(Trace(CONFORMANCE, steps, departure=departure, calls=tuple(self.calls)))

    def violation(self, check_deadlock: bool) -> tuple[str, list[State]] | None:
        """A property that every candidate has broken, and one run that shows it."""
        routes = self.candidates.values()
        broken = frozenset.intersection(*[route.broken for route in routes])
        if (
            not broken
            and check_deadlock
            and not any(self._contract.moves(s).steps for s in self.candidates)
        ):
            broken = frozenset({DEADLOCK})
        if not broken:
            return None
        return min(broken), [step.state for step in next(iter(routes)).steps()]


def _is_a_list_of_steps(report: Any) -> bool:
    return type(report) is list and all(isinstance(e, Mapping) and "action" in e for e in report)


def _is_described(step: Step, entry: Mapping[str, Any]) -> bool:
    given = entry.get("args") or ()
    return any(
        name == entry["action"] and len(given) <= len(args) and all(map(matches, args, given))
        for name, args, _ in step.path
    )
