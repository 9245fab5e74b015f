"""Running the spec's machine for a campaign: on fixed examples, and on Hypothesis's."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import hypothesis
from hypothesis import Phase
from hypothesis.core import threadlocal
from hypothesis.errors import Flaky
from hypothesis.stateful import get_state_machine_test

from schedcheck.backends.python.step import Action
from schedcheck.conformance.driver.contract import Contract
from schedcheck.conformance.literals import without_literals
from schedcheck.conformance.paths.call_graph import Calls
from schedcheck.conformance.replaying.saved_calls import plain_call
from schedcheck.engines.fuzz.coverage import CoverageTracker
from schedcheck.engines.fuzz.findings import CodeFailure, Scoreboard
from schedcheck.engines.fuzz.machine import SpecMachine
from schedcheck.engines.fuzz.strategy import PathTable
from schedcheck.limits import LIMITS
from schedcheck.trace.schedules import ScheduledCalls, as_data
from schedcheck.trace.trace import Trace
from schedcheck.virtual.choices import Schedule


class _ExampleFailed(Exception):
    """Ends a run, and tells Hypothesis that the example is one to shrink."""


class _Stop(BaseException):
    """Ends Hypothesis's whole test. It is no `Exception`, so Hypothesis does not shrink it."""

    def __init__(self, error: Exception | None = None) -> None:
        self.error = error


class _CampaignMachine(SpecMachine):
    """Reports to the campaign's runner."""

    _runner: ClassVar["ExampleRunner"]

    def __init__(self) -> None:
        self._runner.start_run()
        super().__init__()

    def _judge(self) -> None:
        self._runner.judge(self)

    def _fail(self, trace: Trace, error: BaseException | None) -> None:
        self._runner.record_departure(trace)

    def _attempt(self, work: Callable[..., Any], *args: Any) -> Any:
        try:
            return super()._attempt(work, *args)
        except _ExampleFailed:
            raise
        except Exception as error:  # It is an error of the spec or the driver, and no failure.
            raise _Stop(error) from None


class ExampleRunner:
    """Runs examples on new drivers, and records what they find on the scoreboard."""

    def __init__(
        self,
        contract: Contract,
        coverage: CoverageTracker,
        board: Scoreboard,
        on_run: Callable[[int], None],
    ) -> None:
        shared = {"_contract": contract, "_coverage": coverage, "_runner": self}
        self._machine: type[_CampaignMachine] = type("Machine", (_CampaignMachine,), shared)
        self._machine._table = PathTable(())
        self._board, self._on_run = board, on_run
        self.runs = 0
        self._is_drawing = False
        self._to_shrink: CodeFailure | None = None
        self._shrinks = 0  # the runs since that failure was found

    def source(self, groups: Sequence[ScheduledCalls[Action]]) -> str:
        """Returns the calls as Python statements on an instance of the machine."""
        statements = []
        for group in groups:
            if group.is_plain:
                statements += [self._machine._action_rules[c.name].source(c) for c in group.calls]
            else:
                (data,) = as_data([group], plain_call)
                statements.append(
                    "state.interleave(calls={calls}, schedule={schedule})".format(**data)
                )
        return "; ".join(statements)

    def run_fixed(
        self, steer: Callable[[SpecMachine], bool | None], start: Schedule | int = ()
    ) -> bool:
        """Runs one example with nothing drawn. Returns whether `steer` went all its way.

        The driver is made under the schedule `start`.
        """
        self._watch_the_open_checks()
        self._machine._start_schedule = start
        try:
            machine = self._machine()
            try:
                return not machine._is_over and bool(machine._attempt(steer, machine))
            finally:
                machine.teardown()
        except _Stop as stop:
            if stop.error:
                raise stop.error from None
            return False

    def run_drawn(
        self, paths: Sequence[Calls], seed: str, examples: int, steps: int, shrinks: bool
    ) -> int:
        """Has Hypothesis draw examples until one fails unexpectedly. Returns how many it drew."""
        self._watch_the_open_checks()
        self._machine._table, self._machine._start_schedule = PathTable(paths), ()
        settings = hypothesis.settings(
            max_examples=examples,
            stateful_step_count=steps,
            phases=[Phase.generate, Phase.shrink] if shrinks else [Phase.generate],
            database=None,  # The campaign saves the calls of a failure once they are shrunk.
            deadline=None,
            derandomize=False,
            report_multiple_bugs=False,
            print_blob=False,
            verbosity=hypothesis.Verbosity.quiet,
            suppress_health_check=list(hypothesis.HealthCheck),
        )

        # To make a key for its database, Hypothesis would parse its own source and the class's.
        factory: Any = partial(self._machine)
        test: Any = hypothesis.seed(seed)(get_state_machine_test(factory, settings=settings))
        test._hypothesis_internal_database_key = None
        # Hypothesis would collect all garbage before it made this generator for a new thread.
        # Only a test with no seed draws from it.
        threadlocal._hypothesis_global_random = random.Random(seed)
        before, self._is_drawing = self.runs, True
        try:
            with without_literals():
                test()
        except _Stop as stop:
            # A failure stands, even if a run that was to shrink it has no verdict.
            if stop.error and not self._shrinks:
                raise stop.error from None
        except (_ExampleFailed, Flaky):
            # The scoreboard has the failure, and the campaign finds out whether it comes again.
            assert self._board.fresh
        finally:
            drawn = self.runs - before - self._shrinks
            self._is_drawing, self._to_shrink, self._shrinks = False, None, 0
        return drawn

    def _watch_the_open_checks(self) -> None:
        contract, properties = self._machine._contract, self._board.open_properties()
        if len(properties) != len(contract.properties):
            self._machine._contract = contract.about(properties)

    def start_run(self) -> None:
        if self._is_drawing:
            self._to_shrink = next((f for f in self._board.fresh if not f.is_expected), None)
        if self._to_shrink:
            if self._shrinks == LIMITS.fuzzing.hypothesis_shrinks or _is_a_hang(self._to_shrink):
                raise _Stop
            self._shrinks += 1
        self.runs += 1
        self._board.start_run()
        self._on_run(self.runs)

    def judge(self, machine: SpecMachine) -> None:
        if self._to_shrink:
            trace = self._board.breaks_again(machine._contract, machine._run, self._to_shrink)
            self._failed_again(self._to_shrink, trace)
        else:
            self._board.judge(machine._contract, machine._run)
            self._end_if_answered()

    def record_departure(self, trace: Trace) -> None:
        if self._to_shrink:
            self._failed_again(self._to_shrink, trace)
        else:
            self._board.record_departure(trace)
            self._end_if_answered()

    def _end_if_answered(self) -> None:
        if self._is_drawing and not all(failure.is_expected for failure in self._board.fresh):
            raise _ExampleFailed
        if not self._board.open:
            raise _Stop

    def _failed_again(self, failure: CodeFailure, trace: Trace | None) -> None:
        if trace and trace.departure and trace.departure.is_hang:
            raise _Stop
        if trace and self._board.is_alike(trace, failure):
            failure.trace = min(failure.trace, trace, key=lambda run: len(run.calls or ()))
            raise _ExampleFailed


def _is_a_hang(failure: CodeFailure) -> bool:
    return bool(failure.trace.departure and failure.trace.departure.is_hang)
