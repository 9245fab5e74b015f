"""The Hypothesis state machine of a spec: one rule an action."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from hypothesis import strategies
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from schedcheck.drivers.candidates import Departed
from schedcheck.drivers.contract import Contract
from schedcheck.drivers.follower import Follower
from schedcheck.drivers.replay import counterexample
from schedcheck.engines.fuzz.tour import Route
from schedcheck.tla.evaluation.evaluator import Action
from schedcheck.trace.trace import CONFORMANCE, Trace

# Which of a rule's possible calls to make, modulo their number.
_PICK = strategies.integers(0, 2**16 - 1)
_FORBIDDEN_CALLS = 8  # at the end of a route


class Failed(Exception):
    """Makes Hypothesis shrink. The trace itself is in `Findings`."""


@dataclass
class Findings:
    runs: int = 0
    calls: Counter[str] = field(default_factory=Counter)
    shortest: Trace | None = None

    def record(self, trace: Trace) -> None:
        # Code that has left the spec matters more than any property of the spec.
        traces = [trace, self.shortest] if self.shortest else [trace]
        self.shortest = min(traces, key=lambda t: (t.property != CONFORMANCE, len(t.calls or ())))


class SpecMachine(RuleBasedStateMachine):
    contract: Contract
    check_deadlock: bool
    findings: Findings
    on_run: Callable[[], None]
    routes: Sequence[Route]
    most_calls: int

    def __init__(self) -> None:
        super().__init__()
        self.findings.runs += 1
        type(self).on_run()
        self.follower = Follower(self.contract)
        self.enabled: dict[str, list[Action]] = {}
        try:
            with self._judged():
                self.follower.start()
        except Failed:
            self.teardown()
            raise

    @contextmanager
    def _judged(self) -> Iterator[None]:
        try:
            yield
            trace = counterexample(self.contract, self.follower, self.check_deadlock)
            if trace is None:
                self.enabled = self.follower.enabled()
                return
        except Departed as departed:
            trace = departed.trace
        self.findings.record(trace)
        raise Failed

    @initialize(pick=_PICK)
    def set_out(self, pick: int) -> None:
        """Half of the runs start with the first part of a route."""
        if pick % 2 and self.routes:
            route = self.routes[pick // 2 % len(self.routes)]
            self.follow(route[: self.most_calls // 2])

    def follow(self, route: Route) -> None:
        for call in route:
            if call in self.enabled.get(call.name, ()):
                self._call(call)

    def _call(self, call: Action) -> None:
        if len(self.follower.calls) < self.most_calls:
            self.findings.calls[call.name] += 1
            with self._judged():
                self.follower.take(call)

    def take(self, name: str, pick: int) -> None:
        self._call(self.enabled[name][pick % len(self.enabled[name])])

    def try_a_forbidden_call(self, pick: int) -> None:
        with self._judged():
            if calls := self.follower.forbidden():
                self.follower.take(calls[pick % len(calls)], is_allowed=False)

    def try_forbidden_calls(self) -> None:
        for pick in range(_FORBIDDEN_CALLS if self.contract.guarded else 0):
            self.try_a_forbidden_call(pick + self.findings.runs * _FORBIDDEN_CALLS)

    def teardown(self) -> None:
        try:
            self.follower.close()
        except Departed as departed:
            self.findings.record(departed.trace)
            raise Failed from None


def _rule(
    name: str, is_ready: Callable[[SpecMachine], bool], act: Callable[[SpecMachine, int], None]
) -> Any:
    def step(self: SpecMachine, pick: int) -> None:
        act(self, pick)

    step.__name__ = name
    return precondition(is_ready)(rule(pick=_PICK)(step))


def _action_rule(name: str) -> Any:
    return _rule(name, lambda self: name in self.enabled, lambda self, pick: self.take(name, pick))


def build_machine(
    contract: Contract,
    check_deadlock: bool,
    findings: Findings,
    on_run: Callable[[], None],
    routes: Sequence[Route],
    most_calls: int,
) -> type[SpecMachine]:
    rules = {f"action_{name}": _action_rule(name) for name in contract.methods}
    # Hypothesis needs some rule at every point, so this one also fills in at a dead end.
    rules["forbidden"] = _rule(
        "forbidden",
        lambda self: bool(contract.guarded) or not self.enabled,
        SpecMachine.try_a_forbidden_call,
    )
    shared = {"contract": contract, "check_deadlock": check_deadlock, "findings": findings}
    return type(
        "SpecMachine",
        (SpecMachine,),
        {**rules, **shared, "on_run": on_run, "routes": routes, "most_calls": most_calls},
    )
