"""The Hypothesis state machine of a spec: one rule an action."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from hypothesis import strategies
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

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
    forbidden_calls: int = 0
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
        """A disabled action gives way to another, since preconditions cost more than a step."""
        if name not in self.enabled:
            pick, is_odd = divmod(pick, 2)
            if not self.enabled or (name in self.contract.guarded and is_odd):
                return self.try_a_forbidden_call(pick)
            pick, position = divmod(pick, len(self.enabled))
            name = list(self.enabled)[position]
        return self._call(self.enabled[name][pick % len(self.enabled[name])])

    def try_a_forbidden_call(self, pick: int) -> None:
        with self._judged():
            if calls := self.follower.forbidden():
                self.findings.forbidden_calls += 1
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


def _rule(name: str) -> Any:
    def step(self: SpecMachine, pick: int) -> None:
        self.take(name, pick)

    step.__name__ = name
    return rule(pick=_PICK)(step)


def build_machine(
    contract: Contract,
    check_deadlock: bool,
    findings: Findings,
    on_run: Callable[[], None],
    routes: Sequence[Route],
    most_calls: int,
) -> type[SpecMachine]:
    rules = {f"action_{name}": _rule(name) for name in contract.driven or ["none"]}
    shared = {"contract": contract, "check_deadlock": check_deadlock, "findings": findings}
    return type(
        "SpecMachine",
        (SpecMachine,),
        {**rules, **shared, "on_run": on_run, "routes": routes, "most_calls": most_calls},
    )
