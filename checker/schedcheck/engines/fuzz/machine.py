"""The Hypothesis state machine of a spec: one rule an action."""

import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NoReturn, TypeVar

import hypothesis
from hypothesis import strategies
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from schedcheck.conformance.candidates import ConformanceError
from schedcheck.conformance.contract import Contract
from schedcheck.conformance.monitor import ConformanceMonitor
from schedcheck.conformance.paths.call_graph import Calls
from schedcheck.conformance.replay import counterexample
from schedcheck.engines.fuzz.findings import Findings
from schedcheck.engines.fuzz.walk import PICKS, Walk
from schedcheck.trace.trace import Trace

__all__ = ["Failed", "Findings", "SpecMachine", "build_machine", "run_machine"]

__tracebackhide__ = True  # for pytest
_PICK = strategies.integers(0, PICKS - 1)
M = TypeVar("M", bound="SpecMachine")


class Failed(Exception):
    """Makes Hypothesis stop. The trace itself is in `Findings`."""


class SpecMachine(RuleBasedStateMachine):
    """Its names are private, since users subclass it."""

    _contract: Contract
    _check_deadlock: bool
    _findings: Findings
    _on_run: Callable[[], None]
    _paths: Sequence[Calls]
    _most_calls: int

    def __init__(self) -> None:
        super().__init__()
        self._findings.runs += 1
        type(self)._on_run()
        self._walk = Walk(self._contract, self._findings.coverage, self._most_calls, self._judge)
        self._follower = self._walk.follower
        try:
            self._attempt(self._walk.start)
        except Exception:
            self.teardown()
            raise

    def _judge(self, follower: ConformanceMonitor) -> None:
        if trace := counterexample(self._contract, follower, self._check_deadlock):
            self._fail(trace)

    def _attempt(self, work: Callable[..., None], *args: Any) -> None:
        try:
            work(*args)
        except ConformanceError as departed:
            self._fail(departed.trace, departed.error)

    def _fail(self, trace: Trace, error: BaseException | None = None) -> NoReturn:
        self._findings.record(trace)
        raise Failed from None

    @initialize(pick=_PICK)
    def set_out(self, pick: int) -> None:
        self._attempt(self._walk.set_out, self._paths, pick)

    def _can_move(self) -> bool:
        """Whether some test path takes a new driver out of its initial state."""
        coverage = self._findings.coverage
        for path in self._paths or [()]:
            walk = Walk(self._contract, coverage, self._most_calls, lambda _: None)
            try:
                with closing(walk.follower):
                    walk.start()
                    walk.follow(path)
                    walk.leave_the_start()
            except ConformanceError:  # for a run of the machine to find
                coverage.has_moved = True
            if coverage.has_moved:
                return True
        return False

    def teardown(self) -> None:
        self._findings.calls += len(self._follower.calls)
        self._attempt(self._follower.close)


def _rule(name: str) -> Any:
    def step(self: SpecMachine, pick: int) -> None:
        self._attempt(self._walk.take, name, pick)

    step.__name__ = f"action_{name}"
    return rule(pick=_PICK)(step)


def build_machine(
    base: type[M],
    contract: Contract,
    check_deadlock: bool,
    findings: Findings,
    on_run: Callable[[], None],
    paths: Sequence[Calls],
    most_calls: int = sys.maxsize,
) -> type[M]:
    rules = {name: _rule(name) for name in contract.actions.driven or ["none"]}
    shared = {"_contract": contract, "_check_deadlock": check_deadlock, "_findings": findings}
    shared |= {"_on_run": on_run, "_paths": paths, "_most_calls": most_calls}
    return type(base.__name__, (base,), {f"action_{n}": r for n, r in rules.items()} | shared)


def run_machine(machine: type[RuleBasedStateMachine], seed: int, examples: int, steps: int) -> None:
    settings = hypothesis.settings(
        max_examples=examples,
        stateful_step_count=steps,
        phases=[hypothesis.Phase.generate],  # it would shrink picks, where `shrunk` knows the calls
        database=None,
        deadline=None,
        derandomize=False,  # the seed decides, under CI's default profile too
        report_multiple_bugs=False,
        print_blob=False,
        verbosity=hypothesis.Verbosity.quiet,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    run_state_machine_as_test(hypothesis.seed(seed)(machine), settings=settings)
