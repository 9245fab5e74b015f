"""Liveness on running code: a driver that has gone round a loop is taken to go on doing so."""

from collections.abc import Sequence

from schedcheck.conformance.driver.contract import Contract
from schedcheck.conformance.driver.run import DriverRun
from schedcheck.conformance.monitoring.candidates import Candidates, History
from schedcheck.records import replace
from schedcheck.trace.lasso import Lasso
from schedcheck.trace.trace import Trace


def endless_failure(
    contract: Contract, run: DriverRun, rounds: Sequence[Candidates]
) -> Trace | None:
    """Returns a failure if some fair loop fits the run, and every one that does breaks a property.

    `rounds` has the candidates at the start of each time round the loop.
    """
    evaluator, failures = contract.evaluator, []
    for history in run.candidates.values():
        if not (start := _last_round(history, rounds)):
            continue
        steps, loop = history.steps(), len(start.steps()) - 1
        steps = steps if start is history else steps[:-1]
        lasso = Lasso(evaluator, [step.state for step in steps], loop)
        if all(map(lasso.satisfies, evaluator.spec.behaviour.fairness)):
            broken = [p for p in contract.properties if not all(map(lasso.satisfies, p.liveness))]
            if not broken:
                return None
            failures.append(_first_time_round(Trace(broken[0].name, steps, loop)))
    if not failures:
        return None
    run.confirm_steps()
    return replace(failures[0], calls=tuple(run.calls), diagnosis=run.diagnosis())


def _last_round(history: History, rounds: Sequence[Candidates]) -> History | None:
    """Returns the latest start of a round at which the run was in its present state."""
    state = history.step.state
    starts = {id(candidates[state]) for candidates in rounds if state in candidates}
    earlier: History | None = history
    while earlier is not None and id(earlier) not in starts:
        earlier = earlier.before
    return earlier


def _first_time_round(trace: Trace) -> Trace:
    """Returns the same endless run, with its loop written once."""
    states, loop = trace.states(), trace.loop or 0
    while loop and states[loop - 1] == states[-1]:
        states.pop()
        loop -= 1
    return Trace(trace.property, trace.steps[: len(states)], loop)
