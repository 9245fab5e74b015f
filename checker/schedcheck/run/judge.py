"""From an engine's outcome to a result: replayed on the driver, explained, and judged."""

import os
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from schedcheck.backends.python.evaluator import Action
from schedcheck.model.checks import Check
from schedcheck.results import Explorer, Outcome, Progress, Request, Result
from schedcheck.run.cache import CacheEntry
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.files import shown
from schedcheck.trace.trace import CONFORMANCE, Trace

# The drivers and the explanations are imported where they are used: a pass needs neither.

_EXPLORERS: dict[str, Explorer] = {"explore": "native", "tlc": "tlc"}


def blank_result(check: Check) -> Result:
    setup = check.setup
    design = setup.model.manifest.designs.get(setup.design or "")
    about = design.about if design else ""
    symbol, sources = setup.parsed.root_scope.get(check.goal.label or ""), setup.parsed.sources
    return Result(
        setup.model.name,
        setup.design,
        setup.size,
        check.reported_engine,
        property=check.goal.label,
        at=symbol.at if symbol else sources.locate(Path(setup.model.manifest.module).stem, 1),
        about=about,
        log=shown(check.log) if check.log else None,
        explored_by=_EXPLORERS.get(check.engine),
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


def judge(
    check: Check, found: Outcome | CacheEntry, progress: Progress
) -> tuple[Result, CacheEntry | None]:
    """The result, and what can be kept of it. Of what was kept, only the driver's part is run."""
    try:
        if isinstance(found, CacheEntry):
            kept: CacheEntry | None = found
            result, trace = found.result, found.trace(check.setup)
        elif found.trace is None:
            result = _without_trace(check, found)
            return result, CacheEntry.of(result, None)
        else:
            progress("explaining the counterexample")
            trace = _shortest(check, found.trace)
            result = with_trace(check, found, trace)
            kept = CacheEntry.of(result, trace)
        if not check.has_driver or trace.calls is not None or check.log:
            return result, kept
        from schedcheck.drivers import files

        progress("replaying the counterexample")
        result, digest = _replayed(check, result, trace), files.digest(check)
        is_same = isinstance(found, CacheEntry) and found.driver_digest == digest
        return replace(result, cached=is_same), kept and replace(kept, driver_digest=digest)
    except Exception as error:
        return _without_trace(check, describe_failure(error)), None


def _shortest(check: Check, trace: Trace) -> Trace:
    from schedcheck.explain.telling import shortened

    # A breadth-first search leaves no step to drop, and a replay keeps what it is given.
    is_roundabout = trace.loop is not None or check.options.command == "prove"
    return shortened(check, trace) if is_roundabout and check.options.command != "replay" else trace


def _replayed(check: Check, result: Result, trace: Trace) -> Result:
    from schedcheck.run.on_the_driver import replay_on_driver

    note, calls, failure = replay_on_driver(check, trace)
    if failure:
        check = replace(check, setup=check.implemented or check.setup, implemented=None, others=())
        outcome = Outcome(
            "violated", f"{result.note} {note}".strip(), explored_by=result.explored_by
        )
        return with_trace(check, outcome, failure, may_be_expected=False)
    return replace(
        result,
        confirmed_by=result.confirmed_by + ("driver",) * (calls is not None),
        calls=None if calls is None or trace.loop is not None else _plain(calls),
        message=f"{result.message} {note}".strip(),
        note=f"{result.note} {note}".strip(),
    )


def _plain(calls: Sequence[Action]) -> tuple[tuple[Any, ...], ...]:
    from schedcheck.drivers.program import as_json
    from schedcheck.drivers.session import to_python

    return tuple((call.name, *as_json(to_python(call.args))) for call in calls)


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
    fired = outcome.coverage.actions if outcome.coverage and goal.expects == "holds" else {}
    if check.options.requires_actions and not all(fired.values()):
        ok, message = False, f"--require-actions wants every action to fire. {message}"
    blank = blank_result(check)
    return replace(
        blank,
        at=outcome.at or blank.at,
        coverage=outcome.coverage,
        verdict=outcome.verdict,
        ok=ok,
        steps=outcome.steps,
        distinct_states=outcome.distinct_states,
        cross_checked=outcome.cross_checked,
        explored_by=outcome.explored_by or blank.explored_by,
        usage=outcome.usage,
        message=message,
    )


def with_trace(
    check: Check, outcome: Outcome, trace: Trace, may_be_expected: bool = True
) -> Result:
    from schedcheck.explain.telling import explain
    from schedcheck.run.on_the_driver import reordering
    from schedcheck.trace import itf

    setup, note = check.setup, f"{outcome.message} {trace.diagnosis}".strip()
    is_expected = trace.property == check.goal.label and may_be_expected
    is_reached = check.goal.expects == "reached" and is_expected
    is_worst_case = outcome.maximum is not None
    story = explain(check, trace, reordering(check, trace))
    origin = _origin(check) | ({"invariant": trace.property} if is_worst_case else {})
    broken = (item.at for item in check.properties if item.name == trace.property)
    last_action = story.excerpts.get(story.scenes[-1].name) if trace.departure else None
    blank = blank_result(check)
    result = replace(
        blank,
        steps=len(trace.steps) - 1 if outcome.steps is None else outcome.steps,
        confirmed_by=("evaluator",) if trace.calls is None else ("evaluator", "driver"),
        at=next(broken, last_action.at if last_action else setup.spec.behaviour.next.at),
        finder=outcome.finder,
        explored_by=outcome.explored_by or blank.explored_by,
        note=note,
        story=story,
        itf=itf.dumps(trace, setup.spec.variables, origin),
        calls=None if trace.calls is None else _plain(trace.calls),
    )
    if is_worst_case:
        return replace(
            result, verdict=outcome.verdict, ok=True, maximum=outcome.maximum, message=note
        )
    stack = ""
    if departure := trace.departure:
        differences = (
            f"{name}: expected {a}, observed {b}" for name, a, b in departure.differences
        )
        summary, stack = "; ".join([departure.cause, *differences]) + ".", departure.stack
    else:
        where = f" ({story.blame.at})" if story.blame else ""
        summary = f"{trace.property} is {'reached' if is_reached else 'violated'}{where}."
    return replace(
        result,
        verdict="reached" if is_reached else "violated",
        property=trace.property,
        ok=is_expected,
        message=f"{f'{summary} {note}'.strip()}\n{stack}".strip(),
    )


def request_of(check: Check, result: Result) -> Request:
    model, options = check.setup.model, check.options
    driver = options.driver
    if isinstance(driver, type):
        driver = f"{driver.__module__}:{driver.__qualname__}"
    settings = {
        # A test follows the manifest to the design that the code is mended to.
        "design": None if result.design == model.manifest.driver.implements else result.design,
        "size": result.size,
        "config": options.config and shown(options.config),
        "constants": options.constants,
        "constants_from": options.constants_from and shown(options.constants_from),
        "driver": driver,
        "driver_command": [*options.driver_command],
        "jar": options.jar and shown(options.jar),
        "lib": [*map(shown, options.libraries)],
    }
    invariant = None if result.property == CONFORMANCE else result.property
    return Request(model.target, invariant, {key: item for key, item in settings.items() if item})


def _origin(check: Check) -> dict[str, Any]:
    setup, options = check.setup, check.options
    origin = {
        "source": setup.model.manifest.module,
        "model": setup.model.name,
        "design": setup.design,
        "size": setup.size,
        "engine": check.reported_engine,
        "config": options.config and os.path.relpath(options.config, setup.model.folder),
        "constants_from": options.constants_from
        and os.path.relpath(options.constants_from, setup.model.folder),
        "log": check.log and os.path.relpath(check.log, setup.model.folder),
        "constants": options.constants,
        "invariant": options.invariant,
    }
    return {key: value for key, value in origin.items() if value}
