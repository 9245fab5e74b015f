"""Running the machine, and shrinking what it finds."""

import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice
from pathlib import Path

import hypothesis
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Flaky
from hypothesis.stateful import RuleBasedStateMachine, run_state_machine_as_test

from schedcheck.drivers.contract import Contract
from schedcheck.drivers.replay import exactly, replay
from schedcheck.engines.fuzz.machine import Failed, Findings, SpecMachine, build_machine
from schedcheck.engines.fuzz.tour import Route, Tour
from schedcheck.model.checks import Check
from schedcheck.results import Outcome, Progress, count
from schedcheck.tla.evaluation.evaluator import Action
from schedcheck.trace.trace import Trace

# Examples, steps in each, and seconds unless the examples are given: for `check`, and for `fuzz`.
_SHORT, _FULL = (40, 30, 20.0), (300, 50, 60.0)
_ROUTES_FOR_EACH_EXAMPLE = 8
_MAX_REPLACEMENTS = 12


class _OutOfTime(BaseException):
    """Hypothesis lets it through, where it would take an Exception for a failure."""


def run(check: Check, progress: Progress) -> Outcome:
    options = check.options
    examples, steps, seconds = _FULL if options.command == "fuzz" else _SHORT
    examples, steps = options.examples or examples, options.steps or steps
    check.setup.evaluator.check_assumptions()
    contract = Contract(check.setup, options.driver, check.properties)
    contract.survey()
    findings = Findings()

    began = time.monotonic()
    limit = math.inf if options.examples else seconds

    def on_run() -> None:
        progress("shrinking" if findings.shortest else f"example {findings.runs}")
        if time.monotonic() - began > limit and findings.runs > 1:
            raise _OutOfTime

    set_hypothesis_home_dir(Path(options.cache or tempfile.gettempdir(), "hypothesis"))
    tour = Tour(contract, _ROUTES_FOR_EACH_EXAMPLE * examples, steps, began + seconds / 4)
    machine = build_machine(contract, check.goal.deadlock, findings, on_run, tour.routes, steps)
    note, is_cut, examples_run = "", False, 0
    try:
        with suppress(Failed):
            if check.goal.expects != "holds" and options.command == "check":
                _follow(machine, tour.routes)  # the quickest way to what is known to be there
            before = findings.runs
            try:
                run_machine(machine, options.seed, examples, steps)
            finally:
                examples_run = min(findings.runs - before, examples)
            _follow(machine, tour.routes)
    except _OutOfTime:
        is_cut = True
    except Flaky:
        note = "The driver does not behave the same way on the same calls."
        if findings.shortest is None:
            return Outcome("error", note)
    if findings.shortest:
        return Outcome("violated", note, _without_spare_calls(contract, check, findings.shortest))
    edges = "every edge" if tour.is_complete and not is_cut else "part"
    message = (
        f"Nothing found in {count(examples_run, 'example')} of up to {count(steps, 'step')} (seed "
        f"{options.seed}), or in paths over {edges} of the state graph."
    )
    message += f" Stopped after {seconds:.0f} s: give --examples to go on." if is_cut else ""
    if idle := [name for name in contract.driven if not findings.calls[name]]:
        message += f" Never fired: {', '.join(idle)}."
    return Outcome("bounded", message + check.liveness_note())


def _follow(machine: type[SpecMachine], routes: Sequence[Route]) -> None:
    for route in routes:
        run = machine()
        try:
            run.follow(route)
            run.try_forbidden_calls()
        finally:
            run.teardown()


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
        is_shorter = (t for t in tried if t and t.property == trace.property)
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
