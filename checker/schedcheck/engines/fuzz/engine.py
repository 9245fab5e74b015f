"""Running the machine, and shrinking what it finds."""

import tempfile
from contextlib import suppress
from pathlib import Path

import hypothesis
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Flaky
from hypothesis.stateful import RuleBasedStateMachine, run_state_machine_as_test

from schedcheck.drivers.contract import Contract
from schedcheck.drivers.replay import exactly, replay
from schedcheck.engines.fuzz.machine import Failed, Findings, build_machine
from schedcheck.model.checks import Check
from schedcheck.results import Outcome, Progress, count
from schedcheck.trace.trace import Trace

# Examples, and steps in each: for `check`, and for `fuzz`.
_SHORT, _FULL = (40, 30), (300, 50)


def run(check: Check, progress: Progress) -> Outcome:
    options = check.options
    examples, steps = _FULL if options.command == "fuzz" else _SHORT
    examples, steps = options.examples or examples, options.steps or steps
    check.setup.evaluator.check_assumptions()
    contract = Contract(check.setup, options.driver, check.properties)
    contract.survey()
    findings = Findings()

    def on_run() -> None:
        progress("shrinking" if findings.shortest else f"example {findings.runs}")

    set_hypothesis_home_dir(Path(options.cache or tempfile.gettempdir(), "hypothesis"))
    machine = build_machine(contract, check.goal.deadlock, findings, on_run)
    note = ""
    try:
        with suppress(Failed):
            run_machine(machine, options.seed, examples, steps)
    except Flaky:
        note = "The driver does not behave the same way on the same calls."
        if findings.shortest is None:
            return Outcome("error", note)
    if findings.shortest:
        return Outcome("violated", note, _without_spare_calls(contract, check, findings.shortest))
    message = f"Nothing found in {count(examples, 'example')} of up to {count(steps, 'step')}"
    message += (
        f" (seed {options.seed}){'' if findings.calls else ', and no action could be taken'}."
    )
    return Outcome("bounded", message + check.liveness_note())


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
    index = 0
    while trace.calls and index < len(trace.calls):
        fewer = trace.calls[:index] + trace.calls[index + 1 :]
        shorter = replay(contract, exactly(fewer), check.goal.deadlock).trace
        if shorter and shorter.property == trace.property:
            trace, index = shorter, 0
        else:
            index += 1
    return trace
