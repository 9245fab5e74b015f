"""The Hypothesis state machine of a spec: one rule an action."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from hypothesis import strategies
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from schedcheck.backends.python.evaluator import Action
from schedcheck.drivers.candidates import Departed
from schedcheck.drivers.contract import Contract
from schedcheck.drivers.follower import Follower
from schedcheck.drivers.replay import counterexample
from schedcheck.engines.fuzz.coverage import Hits
from schedcheck.engines.fuzz.tour import Route
from schedcheck.trace.trace import CONFORMANCE, Trace

# Which of a rule's possible calls to make, modulo their number.
_PICK = strategies.integers(0, 2**16 - 1)
_FORBIDDEN_CALLS = 8  # at the end of a route
M = TypeVar("M", bound="SpecMachine")


class Failed(Exception):
    """Makes Hypothesis shrink. The trace itself is in `Findings`."""


@dataclass
class Findings:
    hits: Hits
    runs: int = 0
    calls: int = 0
    forbidden_calls: int = 0
    shortest: Trace | None = None

    def record(self, trace: Trace) -> None:
        # Code that has left the spec matters more than any property of the spec.
        traces = [trace, self.shortest] if self.shortest else [trace]
        self.shortest = min(traces, key=lambda t: (t.property != CONFORMANCE, len(t.calls or ())))


class SpecMachine(RuleBasedStateMachine):
    """Its names are private, since users subclass it."""

    _contract: Contract
    _check_deadlock: bool
    _findings: Findings
    _on_run: Callable[[], None]
    _routes: Sequence[Route]
    _most_calls: int

    def __init__(self) -> None:
        super().__init__()
        self._findings.runs += 1
        type(self)._on_run()
        self._follower = Follower(self._contract)
        self._enabled: dict[str, list[Action]] = {}
        try:
            with self._judged():
                self._follower.start()
        except Exception:
            self.teardown()
            raise

    @contextmanager
    def _judged(self) -> Iterator[None]:
        try:
            yield
            trace = counterexample(self._contract, self._follower, self._check_deadlock)
            if trace is None:
                self._enabled = self._follower.enabled()
                return
        except Departed as departed:
            trace = departed.trace
        self._fail(trace)

    def _fail(self, trace: Trace) -> NoReturn:
        self._findings.record(trace)
        raise Failed

    @initialize(pick=_PICK)
    def set_out(self, pick: int) -> None:
        """Half of the runs start with the first part of a route."""
        if pick % 2 and self._routes:
            route = self._routes[pick // 2 % len(self._routes)]
            self._follow(route[: self._most_calls // 2])

    def _follow(self, route: Route) -> bool:
        """Whether the driver could take every call."""
        before = len(self._follower.calls)
        for call in route:
            if call in self._enabled.get(call.name, ()):
                self._call(call)
        return len(self._follower.calls) - before == len(route)

    def _call(self, call: Action) -> None:
        if len(self._follower.calls) < self._most_calls:
            self._findings.calls += 1
            with self._judged():
                self._follower.take(call)
            self._findings.hits.record(call, self._follower.candidates)

    def _take(self, name: str, pick: int) -> None:
        """A disabled action gives way to another, since preconditions cost more than a step."""
        if name not in self._enabled:
            pick, is_odd = divmod(pick, 2)
            if not self._enabled or (name in self._contract.guarded and is_odd):
                return self._try_a_forbidden_call(pick)
            pick, position = divmod(pick, len(self._enabled))
            name = list(self._enabled)[position]
        return self._call(self._enabled[name][pick % len(self._enabled[name])])

    def _try_a_forbidden_call(self, pick: int) -> None:
        with self._judged():
            if calls := self._follower.forbidden():
                self._findings.forbidden_calls += 1
                self._follower.take(calls[pick % len(calls)], is_allowed=False)

    def _try_forbidden_calls(self) -> None:
        for pick in range(_FORBIDDEN_CALLS if self._contract.guarded else 0):
            self._try_a_forbidden_call(pick + self._findings.runs * _FORBIDDEN_CALLS)

    def teardown(self) -> None:
        try:
            self._follower.close()
        except Departed as departed:
            self._fail(departed.trace)


def _rule(name: str) -> Any:
    def step(self: SpecMachine, pick: int) -> None:
        self._take(name, pick)

    step.__name__ = f"action_{name}"
    return rule(pick=_PICK)(step)


def build_machine(
    base: type[M],
    contract: Contract,
    check_deadlock: bool,
    findings: Findings,
    on_run: Callable[[], None],
    routes: Sequence[Route],
    most_calls: int = sys.maxsize,
) -> type[M]:
    rules = {name: _rule(name) for name in contract.driven or ["none"]}
    shared = {"_contract": contract, "_check_deadlock": check_deadlock, "_findings": findings}
    shared |= {"_on_run": on_run, "_routes": routes, "_most_calls": most_calls}
    return type(base.__name__, (base,), {f"action_{n}": r for n, r in rules.items()} | shared)


def follow(machine: type[SpecMachine], route: Route) -> bool:
    """One run along the route. Whether the driver could take every call of it."""
    run = machine()
    try:
        is_taken = run._follow(route)
        run._try_forbidden_calls()
        return is_taken
    finally:
        run.teardown()
