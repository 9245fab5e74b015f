"""Running the machine, and shrinking what it finds."""

import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import combinations, islice
from pathlib import Path

import hypothesis
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Flaky
from hypothesis.stateful import RuleBasedStateMachine, run_state_machine_as_test

from schedcheck.backends.python.evaluator import Action
from schedcheck.drivers.candidates import Departed
from schedcheck.drivers.contract import Contract
from schedcheck.drivers.replay import exactly, replay
from schedcheck.engines.fuzz.coverage import Hits
from schedcheck.engines.fuzz.machine import Failed, Findings, SpecMachine, build_machine, follow
from schedcheck.engines.fuzz.tour import Route, Tour
from schedcheck.model.checks import Check
from schedcheck.results import Outcome, Progress, count
from schedcheck.trace.trace import Trace

# Examples, steps in each, and seconds unless the examples are given: for `check`, and for `fuzz`.
_SHORT, _FULL = (40, 30, 20.0), (300, 50, 60.0)
_ROUTES_FOR_EACH_EXAMPLE = 8
_STATES_TO_STEER_BY = 50  # for each example
_MAX_REPLACEMENTS = 12


class _OutOfTime(BaseException):
    """Hypothesis lets it through, where it would take an Exception for a failure."""


def run(check: Check, progress: Progress) -> Outcome:
    check.setup.evaluator.check_assumptions()
    contract = Contract(check.setup, check.options, check.properties)
    contract.survey()
    set_hypothesis_home_dir(Path(check.options.cache or tempfile.gettempdir(), "hypothesis"))
    try:
        return contract.watchdog.watch(_Campaign(check, contract, progress).outcome)
    except Departed as hang:
        return Outcome("violated", trace=hang.trace)


class _Campaign:
    def __init__(self, check: Check, contract: Contract, progress: Progress) -> None:
        self._check, self._contract, self._progress = check, contract, progress
        options = check.options
        examples, steps, self._seconds = _FULL if options.command == "fuzz" else _SHORT
        self._examples, self._steps = options.examples or examples, options.steps or steps
        self._began = time.monotonic()
        self._is_a_hunt = check.goal.expects != "holds"  # for what is known to be there
        self._findings = findings = Findings(
            Hits(check, contract, counts_branches=not self._is_a_hunt)
        )
        self._tour = Tour(
            contract, _ROUTES_FOR_EACH_EXAMPLE * self._examples, self._steps, self._after(0.25)
        )
        self._machine = build_machine(
            SpecMachine,
            contract,
            check.goal.deadlock,
            findings,
            self._on_run,
            self._tour.routes,
            self._steps,
        )
        self._examples_run = 0
        self._covers_every_edge = False

    def _after(self, share: float) -> float:
        return self._began + share * self._seconds

    def _on_run(self) -> None:
        findings = self._findings
        self._progress("shrinking" if findings.shortest else f"example {findings.runs}")
        if (
            not self._check.options.examples
            and time.monotonic() > self._after(1)
            and findings.runs > 1
        ):
            raise _OutOfTime

    def _fuzz(self) -> None:
        findings, options, tour = self._findings, self._check.options, self._tour
        if self._is_a_hunt and options.command == "check":
            self._follow(tour.routes)
        before = findings.runs
        try:
            run_machine(self._machine, options.seed, self._examples, self._steps)
        finally:
            self._examples_run = min(findings.runs - before, self._examples)
        self._covers_every_edge = self._follow(tour.routes) and tour.is_complete
        states = _STATES_TO_STEER_BY * self._examples
        self._follow(
            findings.hits.routes_to_the_rest(
                states, self._steps, time.monotonic() + self._seconds / 8
            )
        )

    def _follow(self, routes: Iterable[Route]) -> bool:
        return all([follow(self._machine, route) for route in routes])  # noqa: C419  (each is run)

    def outcome(self) -> Outcome:
        check, findings, note = self._check, self._findings, ""
        try:
            with suppress(Failed):
                self._fuzz()
        except _OutOfTime:
            note = f" Stopped after {self._seconds:.0f} s: give --examples to go on."
        except Flaky:
            note = "The driver does not behave the same way on the same calls."
            if findings.shortest is None:
                return Outcome("error", note)
            return Outcome("violated", note, findings.shortest)
        if findings.shortest:
            trace = _without_spare_calls(self._contract, check, findings.shortest)
            return Outcome("violated", trace=trace)
        message = (
            f"Nothing found in {count(self._examples_run, 'example')} of up to "
            f"{count(self._steps, 'step')} (seed {check.options.seed}), or in paths over "
            f"{'every edge' if self._covers_every_edge else 'part'} of the state graph.{note} "
            f"{findings.hits.summary()}{check.liveness_note()}"
        )
        return Outcome("bounded", message, coverage=findings.hits.coverage())


def run_machine(machine: type[RuleBasedStateMachine], seed: int, examples: int, steps: int) -> None:
    settings = hypothesis.settings(
        max_examples=examples,
        stateful_step_count=steps,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        database=None,
        deadline=None,
        derandomize=False,  # the seed decides, under CI's default profile too
        report_multiple_bugs=False,
        print_blob=False,
        verbosity=hypothesis.Verbosity.quiet,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    run_state_machine_as_test(hypothesis.seed(seed)(machine), settings=settings)


def _without_spare_calls(contract: Contract, check: Check, trace: Trace) -> Trace:
    """Dropping a step shifts what later picks mean, so Hypothesis can leave some behind."""
    while True:
        tried = (
            replay(contract, exactly(c), check.goal.deadlock).trace
            for c in _fewer_calls(contract, trace)
        )
        is_shorter = (
            t
            for t in tried
            if t and t.property == trace.property and len(t.calls or ()) < len(trace.calls or ())
        )
        if (shorter := next(is_shorter, None)) is None:
            return trace
        trace = shorter


def _fewer_calls(contract: Contract, trace: Trace) -> Iterator[tuple[Action, ...]]:
    """Without one call, or with one in the place of several of its action: one long wait."""
    calls = trace.calls or ()
    for index in range(len(calls)):
        yield calls[:index] + calls[index + 1 :]
    offered = dict.fromkeys(c for state in trace.states() for c in contract.moves(state).by_call)
    for start, end in combinations(range(len(calls) + 1), 2):
        names = {call.name for call in calls[start:end]}
        if end - start > 1 and len(names) == 1:
            alike = islice((call for call in offered if call.name in names), _MAX_REPLACEMENTS)
            yield from ((*calls[:start], call, *calls[end:]) for call in alike)
