"""The stages of one check, from an engine's search to a result.

`STAGES` is the whole way for one check, and `runner.RUN_STAGES` for a run. Each stage here reads
and adds to the check's `Findings`, and the last one makes the result.

A violation that was found is never lost. Before each stage that follows the search, what has been
achieved is saved as a checkpoint, which also gives the stage a time limit of its own. If the stage
times out or its process dies, a new process loads the checkpoint and goes on with the next stage.
The result then says what was cut short, and it is not cached.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from schedcheck.engines import verdicts
from schedcheck.plan import engines
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Outcome, Progress, Result, TracedResult
from schedcheck.run import findings, reporting
from schedcheck.run.cache import CacheEntry
from schedcheck.run.findings import Findings
from schedcheck.run.jobs import Checkpoint
from schedcheck.trace import confirm as confirming
from schedcheck.trace.trace import Trace

# The drivers and the explanations are imported where they are used, since a pass needs neither.


class Finished(NamedTuple):
    """The last stage hands this back to the first process."""

    result: Result
    entry: CacheEntry | None = None  # The cache keeps this for the next run.
    lacked_memory: bool = False
    further: tuple[Result, ...] = ()  # These are for the outcome's `further` answers.


@dataclass
class CheckState:
    """Carries a check from one stage to the next."""

    planned: Check
    # This runs the engine, unless there is a checkpoint or an entry. It returns None to put the
    # check off until another process.
    ask: Callable[[], Findings | None] = lambda: None
    entry: CacheEntry | None = None
    checkpoint: Checkpoint | None = None
    progress: Progress = lambda _: None
    save: Callable[[Checkpoint], None] | None = None
    found: Findings = field(default_factory=lambda: Findings(Outcome("error")))
    is_put_off: bool = False
    finished: Finished | None = None
    _resized: Check | None = None  # This is the check at the size where the engine's failure is.

    @property
    def check(self) -> Check:
        """A failure of the driver is about the design that the driver implements."""
        check = self.planned
        if constants := self.found.outcome.constants:
            self._resized = check = self._resized or check.with_constants(constants)
        if not self.found.is_the_driver_s:
            return check
        return replace(check, setup=check.implemented or check.setup, implemented=None, others=())

    def keep(self, stage: str) -> None:
        if self.save and self.found.has_violation:
            self.save(self.found.checkpoint(stage))


def search(state: CheckState) -> None:
    """Takes the answer from a checkpoint, from the cache, or else from the engine."""
    if state.checkpoint and (found := Findings.restored(state.checkpoint)):
        state.found = found
    elif state.entry:
        state.found = Findings(state.entry.outcome, state.entry.story)
    elif found := state.ask():
        state.found = found
    else:
        state.is_put_off = True


def confirm(state: CheckState) -> None:
    """Has the evaluator run the counterexample, unless the engine has already had that done."""
    check, found, run = state.check, state.found, state.found.outcome.run
    if state.entry:
        found.outcome = state.entry.restored(check.setup)
    elif run:
        question = check.properties, check.goal.deadlock
        try:
            trace = confirming.confirm(
                check.setup.evaluator, run.states, *question, run.loop, run.actions
            )
            found.outcome = replace(found.outcome, trace=trace, run=None)
        except confirming.NotConfirmed as error:
            found.outcome = verdicts.unconfirmed(check, run, error)


def shorten(state: CheckState) -> None:
    """Drops needless steps. Most engines find a shortest run, but none finds a shortest loop."""
    trace, engine = state.found.outcome.trace, state.check.engine
    if trace is None or state.entry or engine == engines.REPLAY:
        return
    if trace.loop is not None or engine in (engines.PROVE, engines.SIMULATE):
        from schedcheck.explain.telling import shortened

        state.progress("shortening the counterexample")
        state.found.outcome = replace(state.found.outcome, trace=shortened(state.check, trace))


def replay(state: CheckState) -> None:
    """Runs the trace on the driver, unless that is where it came from."""
    check, found, outcome = state.check, state.found, state.found.outcome
    trace = outcome.trace
    if trace is None or trace.calls is not None or check.log or not check.has_driver:
        return
    from schedcheck.conformance.driver import files
    from schedcheck.run.on_the_driver import DriverReplay, replay_on_driver

    def note(replayed: DriverReplay) -> None:
        found.driver_note, found.driver_calls, failure, found.driver_loop = replayed
        if failure:
            found.outcome = Outcome(
                "violated",
                outcome.message,
                failure,
                engine=outcome.engine,
                warnings=outcome.warnings,
                constants=outcome.constants,
            )
            found.story, found.is_the_driver_s = None, True
            state.keep(findings.REPLAYING)

    state.progress("replaying the counterexample")
    note(replay_on_driver(check, trace, on_failure=note))
    found.driver_digest = files.digest(check)


def save_calls(state: CheckState) -> None:
    """Writes down what the spec allows after each call, so that a kit can replay the failure."""
    for found in (state.found, *state.found.further):
        if found.outcome.trace and state.check.has_driver and not state.check.log:
            from schedcheck.run.kit_tests import kit_test

            found.kit_test = kit_test(state.check, state.planned, found)


def explain(state: CheckState) -> None:
    """Adds the story: what became false, why, and what the other designs do on these steps."""
    check = state.check
    for found in (state.found, *state.found.further):
        if not (trace := found.outcome.trace) or found.story:
            continue
        from schedcheck.explain import telling
        from schedcheck.explain.assignments import with_assignments
        from schedcheck.run.on_the_driver import reordering

        state.progress("explaining the counterexample")
        if not check.log:  # A log's trace may hold only its last steps.
            trace = with_assignments(check.setup.evaluator, trace)
            found.outcome = replace(found.outcome, trace=trace)
        found.story = telling.explain(check, trace, reordering(check, trace))


def report(state: CheckState) -> None:
    """Makes the result, and the entry that the cache is to keep."""
    check, found, outcome = state.check, state.found, state.found.outcome
    result = reporting.result_of(check, found, state.entry)
    further = tuple(reporting.result_of(check, other) for other in found.further)
    if found.is_the_driver_s or found.cut_short or further:
        state.finished = Finished(result, further=further)
        return
    entry = None
    if check.is_cacheable and check.options.cache and not result.cached:
        entry = CacheEntry.of(outcome, found.story, found.driver_digest)
    state.finished = Finished(result, entry, outcome.lacked_memory())


STAGES: Final = {
    findings.SEARCHING: search,
    findings.CONFIRMING: confirm,
    findings.SHORTENING: shorten,
    findings.REPLAYING: replay,
    findings.SAVING: save_calls,
    findings.EXPLAINING: explain,
    findings.REPORTING: report,
}


def run_stages(state: CheckState) -> Finished | None:
    """Returns None if the search has put the check off."""
    for name, stage in STAGES.items():
        found = state.found
        if name in found.finished or not found.cut_short.keys().isdisjoint(
            (name, findings.REPORTING)
        ):
            continue
        try:
            state.keep(name)
            stage(state)
        except Exception as error:
            failure = replace(Outcome.of_failure(error), engine=found.outcome.engine)
            if not _stands(state, name, failure):
                return Finished(reporting.without_trace(state.planned, Findings(failure)))
            state.found.cut_short[name] = failure.message
        if state.is_put_off:
            return None
        state.found.finished.add(name)
    if state.finished:
        return state.finished
    check, found = state.check, state.found
    further = tuple(reporting.verdict_alone(check, other, None) for other in found.further)
    return Finished(reporting.verdict_alone(check, found, state.entry), further=further)


def _stands(state: CheckState, stage: str, failure: Outcome) -> bool:
    """Says whether a violation is still the answer, after the stage has raised an error."""
    if failure.ran_out or state.found.is_the_driver_s:
        return state.found.has_violation
    if stage == findings.REPLAYING:
        # Where the violation was expected, the news is that the driver cannot be run.
        trace = state.found.outcome.trace
        return trace is not None and trace.property != state.check.goal.label
    # An error of the evaluator casts doubt on a run that it has not confirmed.
    return state.found.has_violation and stage != findings.CONFIRMING


def failure_of_the_driver(check: Check, trace: Trace) -> TracedResult:
    """Reports a run that the Python API has made itself."""
    state = CheckState(
        check, found=Findings(Outcome("violated", trace=trace), is_the_driver_s=True)
    )
    try:
        explain(state)
    except Exception as error:
        state.found.cut_short[findings.EXPLAINING] = Outcome.of_failure(error).message
    return reporting.with_trace(state.check, state.found, state.found.outcome.trace or trace)
