"""What schedcheck costs on top of Hypothesis, and its memory."""

import time
from collections.abc import Iterator

from hypothesis import strategies
from hypothesis.stateful import RuleBasedStateMachine, rule

from benchmarks.measure import ROOT, print_table, schedcheck
from schedcheck.analyses.coverage import CoverageTracker
from schedcheck.conformance.contract import Contract
from schedcheck.engines.fuzz.machine import Findings, SpecMachine, build_machine, run_machine
from schedcheck.plan import targets
from schedcheck.plan.options import Options
from schedcheck.plan.planner import Planner

_EXAMPLES, _STEPS = 300, 50


class Empty(RuleBasedStateMachine):
    steps = 0

    @rule(pick=strategies.integers(0, 2**16 - 1))
    def step(self, pick: int) -> None:
        Empty.steps += 1


def against_hypothesis() -> tuple[str, ...]:
    planner = Planner(targets.load(ROOT / "spec/pin/schedcheck.toml"), Options(use_cache=False))
    check = planner.checks("exact-match")[-1]
    contract = Contract(check.setup, check.options, check.properties)
    findings = Findings(CoverageTracker(check, contract, counts_branches=True))
    seconds, Empty.steps = [], 0
    # With no test paths, so that every step is one that Hypothesis chose.
    for machine in (
        build_machine(SpecMachine, contract, True, findings, lambda: None, [], _STEPS),
        Empty,
    ):
        began = time.monotonic()
        run_machine(machine, 0, _EXAMPLES, _STEPS)
        seconds.append(time.monotonic() - began)
    ours, empty = findings.calls / seconds[0], Empty.steps / seconds[1]
    work = "Steps a second in fuzzing pin, against an empty Hypothesis machine"
    return work, f"{ours:,.0f} against {empty:,.0f}", f"{ours / empty:.2f}"


def rows() -> Iterator[tuple[str, ...]]:
    yield against_hypothesis()
    gate = schedcheck("check", "pin")
    assert all(result["ok"] for result in gate.results)
    yield "`check pin`, all its processes", f"{gate}, {gate.megabytes:,.0f} MB", ""


if __name__ == "__main__":
    print_table(["Work", "Measured", "Ratio"], rows())
