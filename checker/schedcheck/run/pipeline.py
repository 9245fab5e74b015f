"""The stages of one check, from an engine's search to a result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Final, NamedTuple

from schedcheck.backends.python.evaluator import Action
from schedcheck.engines import verdicts
from schedcheck.explain.story import Story
from schedcheck.model.checks import Check
from schedcheck.results import Outcome, Progress, Result, TracedResult, Usage
from schedcheck.run import reporting
from schedcheck.run.cache import CacheEntry
from schedcheck.trace import confirm as confirming
from schedcheck.trace.trace import Trace

# The drivers and the explanations are imported where they are used: a pass needs neither.

OutcomeSource = Callable[[Check, Progress], Outcome] | Outcome | CacheEntry


class Finished(NamedTuple):
    result: Result
    entry: CacheEntry | None = None  # for the next run
    usage: Usage | None = None


@dataclass
class Case:
    """A check on its way through the stages."""

    check: Check
    source: OutcomeSource  # an engine, its answer from a search that was shared, or the cache
    progress: Progress
    outcome: Outcome = Outcome("error")  # noqa: RUF009  (it is frozen)
    story: Story | None = None
    driver_note: str = ""
    driver_calls: Sequence[Action] | None = None  # if the driver went the trace's way
    driver_loop: int | None = None  # where those start to repeat, if that shows the failure
    driver_digest: str = ""
    is_the_driver_s: bool = False  # the trace is a failure of the code, and no longer the engine's
    result: Result | None = None

    @property
    def entry(self) -> CacheEntry | None:
        return self.source if isinstance(self.source, CacheEntry) else None


def search(case: Case) -> None:
    if isinstance(case.source, CacheEntry):
        case.outcome, case.story = case.source.restored(case.check.setup), case.source.story
    elif isinstance(case.source, Outcome):
        case.outcome = case.source
    else:
        case.outcome = case.source(case.check, case.progress)


def confirm(case: Case) -> None:
    """No engine is believed. One that must know the answer to go on has asked already."""
    check, run = case.check, case.outcome.run
    if run:
        question = check.properties, check.goal.deadlock
        try:
            trace = confirming.confirm(
                check.setup.evaluator, run.states, *question, run.loop, run.actions
            )
            case.outcome = replace(case.outcome, trace=trace, run=None)
        except confirming.NotConfirmed as error:
            case.outcome = verdicts.unconfirmed(check, run, error)


def shorten(case: Case) -> None:
    trace, engine = case.outcome.trace, case.check.engine
    if trace is None or case.entry:
        return
    if not (engine.finds_shortest if trace.loop is None else engine.keeps_loops):
        from schedcheck.explain.telling import shortened

        case.progress("shortening the counterexample")
        case.outcome = replace(case.outcome, trace=shortened(case.check, trace))


def replay(case: Case) -> None:
    """On the driver, unless that is where the trace came from."""
    check, outcome, trace = case.check, case.outcome, case.outcome.trace
    if trace is None or trace.calls is not None or check.log or not check.has_driver:
        return
    from schedcheck.drivers import files
    from schedcheck.run.on_the_driver import replay_on_driver

    case.progress("replaying the counterexample")
    case.driver_note, case.driver_calls, failure, case.driver_loop = replay_on_driver(check, trace)
    case.driver_digest = files.digest(check)
    if failure:
        setup = check.implemented or check.setup
        case.check = replace(check, setup=setup, implemented=None, others=())
        case.outcome = Outcome(
            "violated", outcome.message, failure, explored_by=outcome.explored_by
        )
        case.story, case.is_the_driver_s = None, True


def explain(case: Case) -> None:
    if (trace := case.outcome.trace) and not case.story:
        from schedcheck.explain import telling
        from schedcheck.explain.assignments import with_assignments
        from schedcheck.run.on_the_driver import reordering

        case.progress("explaining the counterexample")
        if not case.check.log:  # whose trace may hold only its last steps
            trace = with_assignments(case.check.setup.evaluator, trace)
            case.outcome = replace(case.outcome, trace=trace)
        case.story = telling.explain(case.check, trace, reordering(case.check, trace))


def report(case: Case) -> None:
    check, outcome = case.check, case.outcome
    if outcome.trace and case.story:
        replayed = reporting.OnTheDriver(
            case.driver_note, case.driver_calls, case.is_the_driver_s, case.driver_loop
        )
        case.result = reporting.with_trace(check, outcome, outcome.trace, case.story, replayed)
    else:
        case.result = reporting.without_trace(check, outcome)


STAGES: Final = (search, confirm, shorten, replay, explain, report)


def run_stages(
    check: Check, source: OutcomeSource, progress: Progress = lambda _: None
) -> Finished:
    case = Case(check, source, progress)
    try:
        for stage in STAGES:
            stage(case)
    except Exception as error:
        return Finished(reporting.without_trace(check, Outcome.of_failure(error)))
    assert case.result
    if case.is_the_driver_s:
        return Finished(case.result)
    is_cached = case.entry is not None and case.entry.driver_digest == case.driver_digest
    entry = None
    if check.engine.is_cached and not is_cached:
        entry = CacheEntry.of(case.outcome, case.story, case.driver_digest)
    return Finished(replace(case.result, cached=is_cached), entry, case.outcome.usage)


def failure_of_the_driver(check: Check, trace: Trace) -> TracedResult:
    """For a run that the Python API has made itself."""
    case = Case(check, Outcome("violated", trace=trace), lambda _: None, is_the_driver_s=True)
    for stage in (search, explain, report):
        stage(case)
    assert isinstance(case.result, TracedResult)
    return case.result
