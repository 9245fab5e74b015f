"""The machine that `Spec.machine()` returns, and how the API raises a failure of the code."""

import sys
from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

import hypothesis

from schedcheck import Error, Violation
from schedcheck.conformance.driver.contract import Contract
from schedcheck.conformance.driver.stacks import own_traceback
from schedcheck.conformance.paths.call_graph import call_graph
from schedcheck.conformance.paths.cover import cover
from schedcheck.conformance.replaying.replay import counterexample
from schedcheck.engines.fuzz.coverage import CoverageTracker
from schedcheck.engines.fuzz.failures import known_failure
from schedcheck.engines.fuzz.machine import SpecMachine
from schedcheck.engines.fuzz.strategy import PathTable
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.report.terminal import as_text
from schedcheck.run.pipeline import failure_of_the_driver
from schedcheck.tla.errors import CheckerError
from schedcheck.trace.trace import Trace

__tracebackhide__ = True  # pytest leaves out the frames of this module.


class Machine(SpecMachine):
    """A Hypothesis state machine with a rule for each action. Subclass `Spec.machine()`."""

    _check: ClassVar[Check]
    _probe: ClassVar[type[SpecMachine]]  # It drives the same code, and judges nothing.

    def __init_subclass__(cls, **named: Any) -> None:
        super().__init_subclass__(**named)
        # That phase traces every line while it shrinks, and then blames one of the checker's.
        usual = cls.TestCase.settings
        phases = [phase for phase in usual.phases if phase is not hypothesis.Phase.explain]
        cls.TestCase.settings = hypothesis.settings(usual, phases=phases)

    def __init__(self) -> None:
        self._contract.use_its_modules()  # Another model's may have been loaded since.
        super().__init__()

    def teardown(self) -> None:
        """Closes the driver. Raises `Error` if no run can take it out of its initial state."""
        super().teardown()
        # Hypothesis has no hook after its last run, and one short run may stand still by chance.
        if not (self._coverage.has_moved or sys.exception() or self._attempt(self._can_move)):
            raise Error(f"{self._contract.at}: {self._coverage.why_it_stood_still()}")

    def _can_move(self) -> bool:
        for path in self._table.paths or [[]]:
            probe = self._probe()
            try:
                if not probe._is_over:
                    probe._attempt(probe._follow, tuple(self._table.calls[pick] for pick in path))
                if not probe._is_over:
                    probe._attempt(probe._leave_the_start)
            finally:
                probe.teardown()
            # If the driver has left the spec, there is a failure for another run to report.
            self._coverage.has_moved |= probe._is_over
            if self._coverage.has_moved:
                return True
        return False

    def _attempt(self, work: Callable[..., Any], *args: Any) -> Any:
        try:
            return super()._attempt(work, *args)
        except CheckerError as error:
            raise Error(str(error)) from None

    def _judge(self) -> None:
        if trace := counterexample(self._contract, self._run, self._check.goal.deadlock):
            self._fail(trace, None)
        # Left to the next draw, this work would count against Hypothesis's `too_slow` check.
        _ = self._run.choices

    def _fail(self, trace: Trace, error: BaseException | None) -> None:
        if not known_failure(self._check.setup, self._check.options, trace):
            # Without its calls the trace is explained with no further run of the driver, which
            # would otherwise be run many times for each step of shrinking.
            raise_violation(self._check, replace(trace, calls=None), error)


def machine_for(check: Check, contract: Contract) -> type[Machine]:
    """Returns the machine that holds the contract's driver against the check."""
    limits = LIMITS.fuzzing
    with call_graph(contract, limits.graph_states * limits.quick.examples) as graph:
        # With one seed the paths are always the same, as the example database needs.
        paths = cover(contract, graph, 0, limits.quick.examples, limits.thorough.steps).paths
    shared = {
        "_contract": contract,
        "_coverage": CoverageTracker(check, contract, counts_branches=False),
        "_table": PathTable(paths),
    }
    probe = type("Probe", (SpecMachine,), shared)
    name = "_".join(filter(None, (check.setup.model.name, check.setup.design, "machine")))
    return type(name.replace("-", "_"), (Machine,), shared | {"_check": check, "_probe": probe})


def raise_violation(check: Check, trace: Trace, error: BaseException | None) -> NoReturn:
    """Raises `Violation` with the driver's frames, since a debugger opens the last frame."""
    result = failure_of_the_driver(replace(check, others=()), trace)
    violation = Violation(as_text(replace(result, confirmed_by=("evaluator", "driver"))))
    frames = own_traceback(error) if error else None
    raise violation.with_traceback(frames) from error and error.with_traceback(frames)
