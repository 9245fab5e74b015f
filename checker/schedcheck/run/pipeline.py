"""The stages of one check, from an engine's search to a result.

A violation that was found is never lost. Before each stage that follows the search, what has been
achieved is saved as a checkpoint, which also gives the stage a time limit of its own. If the stage
times out or its process dies, a new process loads the checkpoint and goes on with the next stage.
The result then says what was cut short, and it is not cached.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Final, NamedTuple

from schedcheck.engines import verdicts
from schedcheck.plan import engines
from schedcheck.plan.checks import Check
from schedcheck.results import Found, Outcome, Progress, Result, TracedResult, Usage
from schedcheck.run import findings, reporting
from schedcheck.run.batches import Checkpoint
from schedcheck.run.cache import CacheEntry
from schedcheck.run.findings import Findings
from schedcheck.trace import confirm as confirming
from schedcheck.trace.trace import Trace

# The drivers and the explanations are imported where they are used, since a pass needs neither.


class Finished(NamedTuple):
    result: Result
    entry: CacheEntry | None = None  # for the next run
    usage: Usage | None = None
    lacked_memory: bool = False


Search = Callable[[Check, Progress], Outcome]
Save = Callable[[Checkpoint], None]
Source = Search | Outcome | Findings | Checkpoint | CacheEntry


@dataclass
class Case:
    """A check on its way through the stages."""

    planned: Check
    found: Findings
    entry: CacheEntry | None = None
    progress: Progress = lambda _: None
    save: Save | None = None

    @property
    def check(self) -> Check:
        """A failure of the driver is about the design that the driver implements."""
        check = self.planned
        if not self.found.is_the_driver_s:
            return check
        return replace(check, setup=check.implemented or check.setup, implemented=None, others=())

    def keep(self, stage: str) -> None:
        if self.save and self.found.has_violation:
            self.save(self.found.checkpoint(stage))


def search(case: Case, ask: Search) -> None:
    announced: Outcome | None = None

    def progress(news: str | Found) -> None:
        nonlocal announced
        if isinstance(news, str):
            case.progress(news)
            return
        announced = news.outcome
        if case.save:
            case.save(Findings(announced).checkpoint(findings.IN_THE_ENGINE))

    try:
        case.found = Findings(ask(case.check, progress))
    except Exception as error:
        if announced:
            case.found = Findings.interrupted(announced, error)
        else:
            case.found = Findings(Outcome.of_failure(error))


def confirm(case: Case) -> None:
    """No engine is believed. One that must know the answer to go on has asked already."""
    check, found, run = case.check, case.found, case.found.outcome.run
    if case.entry:
        found.outcome = case.entry.restored(check.setup)
    elif run:
        question = check.properties, check.goal.deadlock
        try:
            trace = confirming.confirm(
                check.setup.evaluator, run.states, *question, run.loop, run.actions
            )
            found.outcome = replace(found.outcome, trace=trace, run=None)
        except confirming.NotConfirmed as error:
            found.outcome = verdicts.unconfirmed(check, run, error)


def shorten(case: Case) -> None:
    trace, engine = case.found.outcome.trace, case.check.engine
    if trace is None or case.entry:
        return
    if (
        engine in (engines.PROVE, engines.SIMULATE)
        if trace.loop is None
        else engine != engines.REPLAY
    ):
        from schedcheck.explain.telling import shortened

        case.progress("shortening the counterexample")
        case.found.outcome = replace(case.found.outcome, trace=shortened(case.check, trace))


def replay(case: Case) -> None:
    """Runs the trace on the driver, unless that is where it came from."""
    check, found, outcome = case.check, case.found, case.found.outcome
    trace = outcome.trace
    if trace is None or trace.calls is not None or check.log or not check.has_driver:
        return
    from schedcheck.conformance import files
    from schedcheck.run.on_the_driver import Replay, replay_on_driver

    def note(replayed: Replay) -> None:
        found.driver_note, found.driver_calls, failure, found.driver_loop = replayed
        if failure:
            found.outcome = Outcome(
                "violated",
                outcome.message,
                failure,
                engine=outcome.engine,
                warnings=outcome.warnings,
            )
            found.story, found.is_the_driver_s = None, True
            case.keep(findings.REPLAYING)

    case.progress("replaying the counterexample")
    note(replay_on_driver(check, trace, on_failure=note))
    found.driver_digest = files.digest(check)


def explain(case: Case) -> None:
    check, found = case.check, case.found
    if (trace := found.outcome.trace) and not found.story:
        from schedcheck.explain import telling
        from schedcheck.explain.assignments import with_assignments
        from schedcheck.run.on_the_driver import reordering

        case.progress("explaining the counterexample")
        if not check.log:  # A log's trace may hold only its last steps.
            trace = with_assignments(check.setup.evaluator, trace)
            found.outcome = replace(found.outcome, trace=trace)
        found.story = telling.explain(check, trace, reordering(check, trace))


STAGES: Final = {
    findings.CONFIRMING: confirm,
    findings.SHORTENING: shorten,
    findings.REPLAYING: replay,
    findings.EXPLAINING: explain,
}


def run_stages(
    check: Check,
    source: Source,
    progress: Progress = lambda _: None,
    save: Save | None = None,
    entry: CacheEntry | None = None,
) -> Finished:
    """`entry` is needed beside a checkpoint, if the work that saved it began with the cache."""
    case = Case(check, Findings(Outcome("error")), entry, progress, save)
    stages = [*STAGES, findings.REPORTING]
    match source:
        case Checkpoint():
            case.found = Findings.restored(source)
            stages = stages[stages.index(source.stage) :] if source.stage in stages else stages
        case CacheEntry():
            case.found, case.entry = Findings(source.outcome, source.story), source
        case Findings():
            case.found = source
        case Outcome():
            case.found = Findings(source)
        case _:
            search(case, source)
    for stage in stages:
        if not case.found.cut_short.keys().isdisjoint((stage, findings.REPORTING)):
            continue
        try:
            case.keep(stage)
            if stage == findings.REPORTING:
                return _finished(case)
            STAGES[stage](case)
        except Exception as error:
            failure = Outcome.of_failure(error)
            if not _stands(case, stage, failure):
                return Finished(reporting.without_trace(check, failure))
            case.found.cut_short[stage] = failure.message
    return Finished(case.found.verdict_alone(case.check, case.entry))


def _stands(case: Case, stage: str, failure: Outcome) -> bool:
    """Says whether a violation is still the answer, after the stage has raised an error."""
    if failure.ran_out or case.found.is_the_driver_s:
        return case.found.has_violation
    if stage == findings.REPLAYING:
        # Where the violation was expected, the news is that the driver cannot be run.
        trace = case.found.outcome.trace
        return trace is not None and trace.property != case.check.goal.label
    # An error of the evaluator casts doubt on a run that it has not confirmed.
    return case.found.has_violation and stage != findings.CONFIRMING


def _finished(case: Case) -> Finished:
    check, found, outcome = case.check, case.found, case.found.outcome
    result = found.result(check, case.entry)
    if found.is_the_driver_s or found.cut_short:
        return Finished(result)
    is_cached = case.entry is not None and case.entry.driver_digest == found.driver_digest
    entry = None
    if check.is_cacheable and check.options.cache and not is_cached:
        entry = CacheEntry.of(outcome, found.story, found.driver_digest)
    return Finished(
        replace(result, cached=is_cached), entry, outcome.usage, outcome.lacked_memory()
    )


def failure_of_the_driver(check: Check, trace: Trace) -> TracedResult:
    """Reports a run that the Python API has made itself."""
    case = Case(check, Findings(Outcome("violated", trace=trace), is_the_driver_s=True))
    try:
        explain(case)
    except Exception as error:
        case.found.cut_short[findings.EXPLAINING] = Outcome.of_failure(error).message
    result = case.found.result(case.check)
    assert isinstance(result, TracedResult)
    return result
