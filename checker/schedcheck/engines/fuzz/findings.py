"""Which checks of a campaign are still open, and the failures that answer the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from schedcheck.backends.python.step import Action
from schedcheck.conformance.driver.contract import Contract
from schedcheck.conformance.driver.run import DriverRun
from schedcheck.conformance.replaying.replay import confirmed
from schedcheck.engines.fuzz.failures import failure_name, known_failure, names_without_overlap
from schedcheck.engines.fuzz.shrinking import is_the_same_failure
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.search.reference import DEADLOCK
from schedcheck.tla.spec import Property
from schedcheck.tla.values import State
from schedcheck.trace.trace import Trace


@dataclass(eq=False)
class CodeFailure:
    """A failing run of the driver, and the checks that report it, by index."""

    trace: Trace
    checks: list[int]
    is_known: bool = False  # The manifest lists it.
    is_expected: bool = False  # It is known, or it is what its check is to find.


class Scoreboard:
    """Judges each run for all the open checks at once.

    A failure closes the checks that it answers, with two exceptions. A known failure closes none.
    With `--keep-going`, the check that should hold stays open and collects one failure a name.
    """

    def __init__(self, checks: Sequence[Check], on_failure: Callable[[CodeFailure], None]) -> None:
        self._checks, self._on_failure = checks, on_failure
        self._setup, self._options = checks[0].setup, checks[0].options
        self.open = [*range(len(checks))]
        self.expected_to_hold = next(
            (i for i in self.open if checks[i].goal.expects == "holds"), None
        )
        self.names: set[str] = set()  # of the failures of the check that should hold
        # These are the calls at which the code has left the spec, each with the state before it.
        self.failing_calls: set[tuple[Action, State]] = set()
        self.fresh: list[CodeFailure] = []  # These have not been shrunk yet.
        self.has_run_failed = False  # in a way that nobody expected
        self._closed_by_this_run: list[CodeFailure] = []
        # Two checks may give one name to different formulas, so the monitor's names have the index.
        self._properties = [
            {f"{index} {item.name}": item for item in check.properties}
            for index, check in enumerate(checks)
        ]
        self._looks_for_deadlock = [check.goal.deadlock for check in checks]

    def open_properties(self) -> list[Property]:
        """Returns what the monitor has to watch."""
        return [
            replace(item, name=name)
            for i in self.open
            for name, item in self._properties[i].items()
        ]

    def start_run(self) -> None:
        self.has_run_failed, self._closed_by_this_run = False, []

    def judge(self, contract: Contract, run: DriverRun) -> None:
        """Records each property that the run has just broken."""
        any_broken = bool(run.broken())
        for index in [*self.open]:
            while index in self.open and (trace := self._broken(contract, run, index, any_broken)):
                self._record_property(index, trace)

    def _broken(
        self, contract: Contract, run: DriverRun, index: int, any_broken: bool
    ) -> Trace | None:
        properties = self._properties[index]
        names = run.broken([*properties]) if any_broken and properties else ()
        own = [item for name, item in properties.items() if name in names]
        if own or (self._looks_for_deadlock[index] and run.is_deadlocked()):
            return confirmed(contract, run, own[:1], not own)
        return None

    def breaks_again(
        self, contract: Contract, run: DriverRun, failure: CodeFailure
    ) -> Trace | None:
        """Returns this run's trace if it has just broken the failure's property."""
        (index, *_), name = failure.checks, failure.trace.property
        own = [item for item in self._checks[index].properties if item.name == name]
        if failure.trace.departure:
            return None
        is_broken = run.broken([f"{index} {name}"]) if own else run.is_deadlocked()
        return confirmed(contract, run, own, not own) if is_broken else None

    def is_alike(self, trace: Trace, failure: CodeFailure) -> bool:
        """Says whether a run may stand for the failure, as a shorter example of it."""
        by_name = self._options.keeps_going or self._setup.model.manifest.has_known_failures
        return is_the_same_failure(trace, failure.trace, by_name)

    def _record_property(self, index: int, trace: Trace) -> None:
        failure = CodeFailure(trace, [index], is_expected=index != self.expected_to_hold)
        self.has_run_failed |= not failure.is_expected
        if self._stays_open(index):
            if not self._properties[index].pop(f"{index} {trace.property}", None):
                assert trace.property == DEADLOCK
                self._looks_for_deadlock[index] = False
        else:
            self.open.remove(index)
            self._closed_by_this_run.append(failure)
        self._add(failure)

    def record_departure(self, trace: Trace) -> None:
        """Records that the code has left the spec."""
        name = failure_name(trace)
        known = known_failure(self._setup, self._options, trace)
        # A call that fails alone also fails with another, which is no new failure.
        alone = names_without_overlap(trace)
        if known in alone or not self.names.isdisjoint(alone):
            return
        is_new = name not in self.names
        self.names.add(name)
        if trace.calls and trace.steps[1:]:
            self.failing_calls.add((trace.calls[-1], trace.steps[-2].state))
        if known:
            if is_new and self.expected_to_hold is not None and self.expected_to_hold in self.open:
                self._add(
                    CodeFailure(trace, [self.expected_to_hold], is_known=True, is_expected=True)
                )
            return
        self.has_run_failed = True
        checks = [index for index in self.open if is_new or not self._stays_open(index)]
        # Leaving the spec matters more than any property that the same run has broken.
        for failure in self._closed_by_this_run:
            self.fresh.remove(failure)
            checks += failure.checks
        self._closed_by_this_run = []
        self.open = [*filter(self._stays_open, self.open)]
        if checks:
            self._add(CodeFailure(trace, sorted(checks)))

    def _stays_open(self, index: int) -> bool:
        return self._options.keeps_going and index == self.expected_to_hold

    def _add(self, failure: CodeFailure) -> None:
        self.fresh.append(failure)
        self._on_failure(failure)
