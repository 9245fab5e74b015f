"""From an engine's outcome to a result: replayed on the driver, explained, and judged."""

import importlib
import os
import traceback
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from schedcheck.drivers.contract import Contract
from schedcheck.drivers.replay import exactly, replay
from schedcheck.model.checks import Check
from schedcheck.results import Outcome, Progress, Result
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.evaluation.explore import DEADLOCK
from schedcheck.tla.files import shown
from schedcheck.trace import itf
from schedcheck.trace.confirm import step_between
from schedcheck.trace.story import tell
from schedcheck.trace.trace import CONFORMANCE, Trace

Search = Callable[[Check, Progress], Outcome]
_ENGINES = {"tlc": "tlc", "z3": "smt", "fuzz": "fuzz", "log": "logs"}


def engine_of(check: Check) -> Search:
    """Imported on demand, since Z3 and Hypothesis are slow to load."""
    search: Search = importlib.import_module(f"schedcheck.engines.{_ENGINES[check.engine]}").run
    return search


def blank_result(check: Check) -> Result:
    setup = check.setup
    design = setup.model.manifest.designs.get(setup.design or "")
    about = design.about if design else ""
    return Result(
        setup.model.name,
        setup.design,
        setup.size,
        check.engine,
        property=check.goal.label,
        about=about,
        log=shown(check.log) if check.log else None,
    )


def describe_failure(error: BaseException) -> Outcome:
    if isinstance(error, CheckerError):
        return Outcome.of_failure(error)
    if isinstance(error, MemoryError):
        return Outcome("unknown", "Out of memory.")
    if os.environ.get("SCHEDCHECK_DEBUG"):
        traceback.print_exception(error)
    cause = f"{type(error).__name__}: {error}"
    return Outcome(
        "error", f"A fault in schedcheck itself ({cause}). SCHEDCHECK_DEBUG=1 shows where."
    )


def judge(check: Check, search: Search, progress: Progress) -> Result:
    try:
        outcome = search(check, progress)
        if outcome.trace is None:
            return _without_trace(check, outcome)
        progress("replaying the counterexample")
        return _with_trace(check, outcome, outcome.trace)
    except Exception as error:
        return _without_trace(check, describe_failure(error))


def _without_trace(check: Check, outcome: Outcome) -> Result:
    goal, message = check.goal, outcome.message
    is_clean = outcome.verdict in ("holds", "bounded")
    may_miss = check.engine == "fuzz" or check.options.command == "replay"
    may_miss |= (
        check.engine == "z3" and is_clean and any(item.liveness for item in check.properties)
    )
    ok = is_clean and (goal.expects == "holds" or may_miss)
    if is_clean and not ok:
        message = f"{goal.label} was expected to be {goal.expects}, and is not. {message}"
    return replace(
        blank_result(check),
        verdict=outcome.verdict,
        ok=ok,
        steps=outcome.steps,
        distinct_states=outcome.distinct_states,
        cross_checked=outcome.cross_checked,
        message=message,
    )


def _with_trace(check: Check, outcome: Outcome, trace: Trace) -> Result:
    message, is_on_driver = outcome.message, trace.calls is not None
    is_regression = False
    if check.has_driver and not is_on_driver and not check.log:
        failure, is_on_driver, note = _replay_on_driver(check, trace)
        message = f"{message} {note}".strip()
        if failure:
            trace, is_regression = failure, True
            check = replace(check, setup=check.implemented or check.setup, implemented=None)
    is_expected = trace.property == check.goal.label and not is_regression
    is_reached = check.goal.expects == "reached" and is_expected
    setup = check.setup
    story = tell(setup.evaluator, trace, check.properties)
    if trace.departure:
        differences = (
            f"{d.variable}: expected {d.expected}, observed {d.observed}"
            for d in trace.departure.differences
        )
        summary = "; ".join([trace.departure.cause, *differences]) + "."
    else:
        where = f" ({story.blame.at})" if story.blame else ""
        summary = f"{trace.property} is {'reached' if is_reached else 'violated'}{where}."
    is_worst_case = outcome.maximum is not None and not is_regression
    origin = _origin(check) | ({"invariant": trace.property} if is_worst_case else {})
    result = replace(
        blank_result(check),
        steps=len(trace.steps) - 1 if outcome.steps is None else outcome.steps,
        confirmed_by=("evaluator", "driver") if is_on_driver else ("evaluator",),
        finder=outcome.finder,
        note=message,
        story=story,
        itf=itf.dumps(trace, setup.spec.variables, origin),
    )
    if is_worst_case:
        return replace(
            result, verdict=outcome.verdict, ok=True, maximum=outcome.maximum, message=message
        )
    return replace(
        result,
        verdict="reached" if is_reached else "violated",
        property=trace.property,
        ok=is_expected,
        message=f"{summary} {message}".strip(),
    )


def _replay_on_driver(check: Check, trace: Trace) -> tuple[Trace | None, bool, str]:
    """What the driver did wrong, whether it showed a failure, and a note for the user."""
    other = check.implemented
    steps = list(trace.steps[1:])
    if trace.loop is not None:
        closing = step_between(
            check.setup.evaluator, trace.steps[-1].state, trace.steps[trace.loop].state
        )
        steps += [closing] if closing else []
    is_regression_test = other is not None and check.goal.expects == "violated"
    if other and is_regression_test:
        design = other.model.manifest.designs[other.design or ""]
        is_regression_test = trace.property not in design.violates
    properties = (
        [other.property(claim) for claim in check.goal.claims]
        if other and is_regression_test
        else []
    )
    contract = Contract(other or check.setup, check.options.driver, properties)
    for state in trace.states()[:-1] if other is None else ():
        contract.moves(state)  # raises if a method is missing
    calls = [call for step in steps if (call := contract.call_for(step))]
    replayed = replay(contract, exactly(calls), is_regression_test and trace.property == DEADLOCK)
    if replayed.trace:
        source = f"{check.setup.design or 'the spec'}'s counterexample to {trace.property}"
        how = "left the spec" if replayed.trace.property == CONFORMANCE else "broke it too"
        return replayed.trace, True, f"The driver {how} while replaying {source}."
    if other:
        note = f"Its inputs do not break the driver, which implements {other.design}."
        return None, False, note if is_regression_test else ""
    end = trace.steps[-1 if trace.loop is None else trace.loop].state
    if replayed.calls_made == len(calls) and end in replayed.end_states:
        return None, True, ""
    return None, False, "On the same calls, the driver took another path that the spec allows."


def _origin(check: Check) -> dict[str, Any]:
    setup, options = check.setup, check.options
    origin = {
        "source": setup.model.manifest.module,
        "model": setup.model.name,
        "design": setup.design,
        "size": setup.size,
        "engine": check.engine,
        "config": options.config and os.path.relpath(options.config, setup.model.folder),
        "constants_from": options.constants_from
        and os.path.relpath(options.constants_from, setup.model.folder),
        "log": check.log and os.path.relpath(check.log, setup.model.folder),
        "constants": options.constants,
        "invariant": options.invariant,
    }
    return {key: value for key, value in origin.items() if value}
