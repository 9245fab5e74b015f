"""From what the stages of a check have found to its result."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from schedcheck.backends.python.evaluator import Action
from schedcheck.engines import verdicts
from schedcheck.explain.story import Story
from schedcheck.plan import engines
from schedcheck.plan.checks import Check
from schedcheck.plan.constant_values import recorded_constants
from schedcheck.results import Outcome, Request, Result, TracedResult
from schedcheck.search.reference import DEADLOCK
from schedcheck.tla.files import shown
from schedcheck.trace.origin import origin_of
from schedcheck.trace.trace import CONFORMANCE, Trace

_BEYOND_A_SEARCH = (
    "At this size, try `schedcheck simulate` for random runs, or `schedcheck search` for Z3."
)


class OnTheDriver(NamedTuple):
    """What came of a trace on the driver."""

    note: str
    calls: Sequence[Action] | None
    is_its_own_failure: bool
    loop: int | None = None  # the first of the calls that repeat


def blank_result(check: Check) -> Result:
    setup = check.setup
    design = setup.model.manifest.designs.get(setup.design or "")
    symbol, sources = setup.parsed.root_scope.get(check.goal.label or ""), setup.parsed.sources
    return Result(
        setup.model.name,
        setup.design,
        setup.size,
        engines.REPLAY.name if check.saved else check.engine.name,
        property=check.goal.label,
        at=symbol.at if symbol else sources.locate(Path(setup.model.manifest.module).stem, 1),
        model_file=shown(setup.model.folder / setup.model.manifest.module),
        about=design.about if design else "",
        log=shown(check.log) if check.log else None,
    )


def without_trace(check: Check, outcome: Outcome) -> Result:
    blank, objection = blank_result(check), verdicts.objection(check, outcome)
    message = f"{objection or ''} {outcome.message}".strip()
    is_a_pass = outcome.verdict in ("holds", "bounded")
    if outcome.ran_out and check.engine.is_exhaustive:
        message = f"{message.removesuffix('.')}. {_BEYOND_A_SEARCH}"
    return replace(
        blank,
        at=outcome.at or blank.at,
        coverage=outcome.coverage,
        verdict=outcome.verdict,
        ok=objection is None,
        steps=outcome.steps,
        distinct_states=outcome.distinct_states,
        cross_checked=outcome.cross_checked,
        engine=outcome.engine or blank.engine,
        sample=outcome.sample,
        unchecked=_unchecked(check) if is_a_pass and not outcome.has_searched_loops else (),
        notices=outcome.warnings,
        message=message,
    )


def with_trace(
    check: Check, outcome: Outcome, trace: Trace, story: Story, replayed: OnTheDriver
) -> TracedResult:
    from schedcheck.trace import itf  # slow to load

    setup, is_worst_case = check.setup, outcome.maximum is not None
    verdict, ok = verdicts.of_trace(check, outcome, trace, replayed.is_its_own_failure)
    note = " ".join(filter(None, (outcome.message, trace.diagnosis, replayed.note)))
    origin = _origin(check, outcome.engine or check.engine.name, trace.property, is_worst_case)
    if trace.calls is not None:
        origin["saved_with"] = recorded_constants(setup)
    broken = (item.at for item in check.properties if item.name == trace.property)
    last_action = story.excerpts.get(story.scenes[-1].name) if trace.departure else None
    calls = replayed.calls if trace.calls is None else trace.calls
    is_shown_by_calls = trace.loop is None or replayed.loop is not None
    blank = blank_result(check)
    return blank.extended(
        TracedResult,
        verdict=verdict,
        ok=ok,
        property=None if is_worst_case else trace.property,
        maximum=outcome.maximum,
        steps=len(trace.steps) - 1 if outcome.steps is None else outcome.steps,
        confirmed_by=("evaluator",) if calls is None else ("evaluator", "driver"),
        at=outcome.at or next(broken, (last_action or setup.spec.behaviour.next).at),
        notices=outcome.warnings,
        engine=outcome.engine or blank.engine,
        message=note if is_worst_case else _message(trace, story, verdict, note),
        race=_race(story),
        unchecked=_unchecked(check) if check.goal.expects == "holds" and trace.loop is None else (),
        story=story,
        itf=itf.dumps(trace, setup.spec.variables, origin),
        finder=outcome.finder or check.engine.title,
        note=note,
        calls=_plain(calls) if calls is not None and is_shown_by_calls else None,
        loop=replayed.loop,
    )


def _unchecked(check: Check) -> tuple[str, ...]:
    is_about_properties = check.log or not (check.saved or check.measure)
    return check.liveness_left() if is_about_properties and not check.engine.is_exhaustive else ()


def _message(trace: Trace, story: Story, verdict: str, note: str) -> str:
    if departure := trace.departure:
        differences = (
            f"{name}: expected {a}, observed {b}" for name, a, b in departure.differences
        )
        summary, stack = "; ".join([departure.cause, *differences]) + ".", departure.stack
    else:
        where = f" ({story.blame.at})" if story.blame else ""
        summary, stack = f"{trace.property} is {verdict}{where}.", ""
        if trace.property == DEADLOCK:
            summary = "Deadlock: the spec reaches a state in which no action is possible."
    return f"{f'{summary} {note}'.strip()}\n{stack}".strip()


def _race(story: Story) -> tuple[str, str] | None:
    race = story.ordering.race
    second = race and (story.scene(race.second) if race.second else race.due)
    return (story.scene(race.first).action, second.action) if race and second else None


def _plain(calls: Sequence[Action]) -> tuple[tuple[Any, ...], ...]:
    from schedcheck.conformance.program import as_json
    from schedcheck.conformance.session import to_python

    return tuple((call.name, *as_json(to_python(call.args))) for call in calls)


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
    given = {key: item for key, item in settings.items() if item}
    has_a_test = isinstance(result, TracedResult) and result.calls is not None
    # A driver's own failure is of the design that it implements.
    setup = next((s for s in check.others if s.design == result.design), check.setup)
    return Request(model.target, invariant, given, recorded_constants(setup) if has_a_test else {})


def _origin(check: Check, engine: str, broken: str, is_worst_case: bool) -> dict[str, Any]:
    options = check.options
    given = [text.strip() for text in options.invariants]
    invariant = broken if is_worst_case or broken in given else next(iter(given), None)
    return origin_of(check.setup, options, engine=engine, log=check.log, invariant=invariant)
