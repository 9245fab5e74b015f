"""Makes a check's result from what its stages have found."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from schedcheck.backends.python.step import Action, Step
from schedcheck.engines import verdicts
from schedcheck.engines.fuzz.failures import failure_name
from schedcheck.explain.story import Story
from schedcheck.plan import engines
from schedcheck.plan.checks import Check
from schedcheck.plan.constant_values import recorded_constants
from schedcheck.records import replace
from schedcheck.results import Outcome, RerunRequest, Result, TracedResult
from schedcheck.run.cache import CacheEntry
from schedcheck.run.findings import Findings
from schedcheck.search.reference import DEADLOCK
from schedcheck.tla.files import shown
from schedcheck.trace.origin import origin_of
from schedcheck.trace.schedules import as_data
from schedcheck.trace.trace import CONFORMANCE, Trace

_BEYOND_A_SEARCH = (
    "At this size, try `schedcheck simulate` for random runs, or `schedcheck search` for Z3."
)


def result_of(check: Check, found: Findings, entry: CacheEntry | None = None) -> Result:
    """Reports as much of the trace and its story as there is."""
    outcome = found.outcome
    trace, run = outcome.trace, outcome.run
    if trace is None and run and not _is_in_doubt(check, outcome):
        trace = Trace(run.name, tuple(Step(state, ()) for state in run.states), run.loop)
    is_cached = found.is_as_cached(entry)
    if trace:
        return with_trace(check, found, trace, is_cached)
    if found.cut_short:
        return verdict_alone(check, found, entry)
    return without_trace(check, found, is_cached)


def verdict_alone(check: Check, found: Findings, entry: CacheEntry | None) -> Result:
    """Reports a violation as a last resort, with no work that grows with the trace."""
    outcome, cuts = found.outcome, found.what_was_cut_short()
    if not (outcome.trace or outcome.verdict == "violated"):
        return without_trace(check, found)
    if _is_in_doubt(check, outcome):
        doubt = "A violation was found, but the VIEW may hide something that matters."
        unknown = Outcome("unknown", f"{doubt} {cuts}", engine=outcome.engine)
        return without_trace(check, Findings(unknown))
    if outcome.trace:
        name, states = outcome.trace.property, len(outcome.trace.steps)
    elif outcome.run:
        name, states = outcome.run.name, len(outcome.run.states)
    else:
        assert entry
        name, states = entry.property, len(entry.states)
    verdict, ok = verdicts.of_trace(check, outcome, Trace(name, ()), found.is_the_driver_s)
    is_worst_case = outcome.maximum is not None
    summary = outcome.message if is_worst_case else f"{name} is {verdict}."
    return replace(
        _named_result(check, found),
        verdict=verdict,
        ok=ok and found.is_vouched_for,
        property=None if is_worst_case else name,
        maximum=outcome.maximum,
        steps=states - 1 if outcome.steps is None else outcome.steps,
        confirmed_by=("evaluator",) if outcome.trace else (),
        message=f"{summary} {cuts}",
    )


def _is_in_doubt(check: Check, outcome: Outcome) -> bool:
    """Under a VIEW, a run that has not been confirmed may be no run of the spec."""
    return bool(outcome.run and check.setup.config.one("VIEW"))


def _named_result(check: Check, found: Findings) -> Result:
    blank, outcome = blank_result(check), found.outcome
    engine = outcome.engine or blank.engine
    return replace(blank, engine=engine, failure=outcome.failure, is_further=found.is_further)


def blank_result(check: Check) -> Result:
    """Returns what is known of a check's result before it runs."""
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
        merged=tuple(map(shown, check.merged)),
        asked=_asked(check),
    )


def _asked(check: Check) -> tuple[str, ...]:
    """Names the properties that a pass speaks for. A condition to reach is not one of them."""
    if check.goal.expects == "reached" or check.measure:
        return ()
    names = [claim.label for claim in check.goal.claims]
    if check.goal.deadlock and check.engine.is_exhaustive:
        names.append(DEADLOCK)
    return (*names, CONFORMANCE) if check.engine.calls_the_driver else tuple(names)


def without_trace(check: Check, found: Findings, cached: bool = False) -> Result:
    outcome = found.outcome
    blank, objection = _named_result(check, found), verdicts.objection(check, outcome)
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
        cached=cached,
        usage=outcome.usage,
        for_all=outcome.for_all,
        induction=outcome.induction,
        sample=outcome.sample,
        unchecked=_unchecked(check) if is_a_pass and not outcome.has_searched_loops else (),
        notices=outcome.warnings,
        message=message,
    )


def with_trace(check: Check, found: Findings, trace: Trace, cached: bool = False) -> TracedResult:
    # These are slow to load, and a pass needs neither.
    from schedcheck.explain.plain import plain_story
    from schedcheck.trace import itf

    setup, outcome = check.setup, found.outcome
    story = found.story or plain_story(setup.spec.variables, trace)
    is_worst_case = outcome.maximum is not None
    verdict, is_expected = verdicts.of_trace(check, outcome, trace, found.is_the_driver_s)
    notes = outcome.message, found.what_was_cut_short(), trace.diagnosis, found.driver_note
    note = " ".join(filter(None, notes))
    origin = _origin(check, outcome.engine or check.engine.name, trace.property, is_worst_case)
    if trace.calls is not None:
        origin["saved_with"] = recorded_constants(setup)
    broken = (item.at for item in check.properties if item.name == trace.property)
    last_action = story.excerpts.get(story.scenes[-1].name) if trace.departure else None
    calls = found.driver_calls if trace.calls is None else trace.calls
    confirmed_by = ("evaluator",) if calls is None else ("evaluator", "driver")
    if trace.loop is not None and found.driver_loop is None:
        calls = None  # Making them would not show the failure.
    name = None if is_worst_case else trace.property
    has_a_driver_left = trace.departure and not check.log
    return _named_result(check, found).extended(
        TracedResult,
        verdict=verdict,
        ok=is_expected and found.is_vouched_for,
        is_expected_but_unchecked=is_expected and not found.is_vouched_for,
        property=name,
        maximum=outcome.maximum,
        steps=len(trace.steps) - 1 if outcome.steps is None else outcome.steps,
        confirmed_by=confirmed_by if outcome.trace else (),
        cached=cached,
        at=outcome.at or next(broken, (last_action or setup.spec.behaviour.next).at),
        notices=outcome.warnings,
        message=note if is_worst_case else _message(trace, story, verdict, note),
        race=_race(story),
        failure=outcome.failure or (failure_name(trace) if has_a_driver_left else None),
        unchecked=_unchecked(check) if check.goal.expects == "holds" and trace.loop is None else (),
        story=story,
        itf=itf.dumps(trace, setup.spec.variables, origin),
        finder=outcome.finder or check.engine.title,
        note=note,
        calls=None if calls is None else _plain(calls, trace),
        loop=found.driver_loop,
        kit_test=found.kit_test,
        request=_request(check, name, has_a_test=calls is not None),
        config=setup.config.file,
        constants=tuple(map(str, setup.config.in_force())),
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
    race = story.race
    second = race and (story.scene(race.second) if race.second else race.due)
    return (story.scene(race.first).action, second.action) if race and second else None


def _plain(calls: Sequence[Action], trace: Trace) -> tuple[Any, ...]:
    from schedcheck.conformance.replaying.saved_calls import plain_call

    return tuple(as_data(trace.scheduled, plain_call) or map(plain_call, calls))


def _request(check: Check, broken: str | None, has_a_test: bool) -> RerunRequest:
    setup, model, options = check.setup, check.setup.model, check.options
    driver = options.driver
    if isinstance(driver, type):
        driver = f"{driver.__module__}:{driver.__qualname__}"
    settings = {
        # A test follows the manifest to the design that the code is mended to.
        "design": None if setup.design == model.manifest.driver.implements else setup.design,
        "size": setup.size,
        "config": options.config and shown(options.config),
        "constants": options.constants,
        "constants_from": options.constants_from and shown(options.constants_from),
        "driver": driver,
        "driver_command": [*options.driver_command],
        "jar": options.jar and shown(options.jar),
        "lib": [*map(shown, options.libraries)],
    }
    invariant = None if broken == CONFORMANCE else broken
    given = {key: item for key, item in settings.items() if item}
    saved_with = recorded_constants(setup) if has_a_test else {}
    return RerunRequest(model.target, invariant, given, saved_with)


def _origin(check: Check, engine: str, broken: str, is_worst_case: bool) -> dict[str, Any]:
    options = check.options
    given = [text.strip() for text in options.invariants]
    invariant = broken if is_worst_case or broken in given else next(iter(given), None)
    return origin_of(
        check.setup, options, engine=engine, log=check.log, merged=check.merged, invariant=invariant
    )
