"""Feeding a log to the conformance monitor, in memory that does not grow with the log."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from schedcheck.conformance.actions import DriverActions
from schedcheck.conformance.lines import Entry, Lines
from schedcheck.conformance.monitoring.candidates import ConformanceError, broken_by_all
from schedcheck.conformance.monitoring.events import StateObserved, StepReported
from schedcheck.conformance.monitoring.monitor import ConformanceMonitor, MonitoredSpec
from schedcheck.conformance.monitoring.spec_steps import GuidedSteps
from schedcheck.conformance.ranges import sampled_states
from schedcheck.engines.logs.constants import LoggedConstants
from schedcheck.foreign.reading import Examples, oddities, value_like
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.plan.readers import Log
from schedcheck.results import Outcome, Progress, count
from schedcheck.search.reference import broken_by, names_broken_by
from schedcheck.steps.pattern import StepPattern
from schedcheck.steps.stepper import Stepper
from schedcheck.tla.errors import CheckerError, EvalError, InputError, Location, OutOfResources
from schedcheck.tla.tree import named_actions
from schedcheck.tla.values import State
from schedcheck.trace.trace import Trace


def run(check: Check, progress: Progress) -> Outcome:
    assert check.log is not None
    check.setup.evaluator.check_assumptions()
    lines = Lines(check.setup)
    validation = _Validation(check, Log(check.setup.model, check.log), lines)
    try:
        outcome = validation.run(progress)
    except CheckerError as error:  # A misspelt key may explain it, so the warnings are still given.
        outcome = Outcome.of_failure(error)
    return replace(outcome, warnings=tuple(lines.warnings.values()))


class _Validation:
    """Reads one log, line by line."""

    _monitor: ConformanceMonitor  # The first step of the log makes it.

    def __init__(self, check: Check, log: Log, lines: Lines) -> None:
        self._check, self._log, self._lines = check, log, lines
        self._evaluator = evaluator = check.setup.evaluator
        self._variables, self._properties = evaluator.spec.variables, check.properties
        # A line that only names `Next` itself observes nothing.
        outermost = list(named_actions(evaluator.spec.behaviour.next))
        self._whole_step = outermost[0].definition.name if len(lines.parameters) > 1 else None
        check.setup.model.manifest.check_actions(lines.parameters)
        self._has_started = self._has_observed = self._has_dropped_steps = False
        self._steps = 0
        # A log that starts in mid-run gives its first state, which is taken on trust.
        self._given_start: Location | None = None
        self._oddity: str | None = None  # This says what looks wrong in that state.

    def run(self, progress: Progress) -> Outcome:
        log, lines = self._log, self._lines
        constants = LoggedConstants(self._check, lines)
        try:
            for entry in log:
                at = log.at
                lines.check_repeats(entry, log.repeats, at)
                constants.check(entry, at)
                if not lines.is_header(entry, at) and self._take(entry, at):
                    return self._broken_property()
                progress(f"step {self._steps:,}")
        except ConformanceError as departed:
            return replace(self._violated(departed.trace), at=log.at)
        except EvalError as error:
            raise self._at_its_line(error) from None
        except OutOfResources as error:
            raise OutOfResources(error.cause, log.at) from None
        if not self._steps or not self._has_observed:
            what = "observes nothing of the spec" if self._steps else "has no step"
            raise InputError(f"the log {what}, so nothing was checked.{lines.skipped()}", log.at)
        message = f"{log.at.file}: the spec allows all of its {count(self._steps, 'step')}."
        message += lines.skipped() + lines.read_as_arguments() + self._check.liveness_note()
        return Outcome("holds", message, steps=self._steps)

    def _at_its_line(self, error: EvalError) -> EvalError:
        start, at = self._given_start, self._log.at
        if start and self._oddity:
            later = f" at line {at.line}" if at != start else ""
            return EvalError(f"{self._oddity}. The spec then fails{later}: {error}", start)
        cause = f"the spec cannot be evaluated on this line: {error}"
        if start and start != at:
            cause += f". The state that line {start.line} starts from may be at fault."
        return EvalError(cause, at)

    def _violated(self, trace: Trace, remark: str = "") -> Outcome:
        message = f"At step {self._steps:,} of the log, {self._log.at}.{remark}"
        if self._oddity and self._given_start:
            message += f" On line {self._given_start.line}, {self._oddity}."
        if self._has_dropped_steps:
            message += " Only the last steps are shown."
        message += self._lines.skipped() + self._lines.read_as_arguments()
        return Outcome("violated", message, trace, steps=self._steps, finder="a log")

    def _broken_property(self) -> Outcome:
        candidates, names, remark = self._monitor.candidates, self._monitor.broken(), ""
        broken = next(item for item in self._properties if item.name in names)
        if not broken_by_all(candidates, names):
            ways = {name for h in candidates.values() for way in h.broken_by_run() for name in way}
            either = " or ".join(item.name for item in self._properties if item.name in ways)
            remark = f" Every run that fits the log breaks {either}. This is one of them."
        steps = next(iter(candidates.values())).steps()
        # A later line may be the one that rules out the last run that broke nothing.
        befores = [None, *(step.state for step in steps)]
        ends = (
            end
            for end in range(len(steps), 1 if self._has_dropped_steps else 0, -1)
            if broken_by(self._evaluator, [broken], befores[end - 1], steps[end - 1].state)
        )
        return self._violated(Trace(broken.name, steps[: next(ends, None)]), remark)

    def _take(self, entry: Entry, at: Location) -> bool:
        """Follows one line, and returns whether every run that fits has now broken a property."""
        is_start = not self._has_started and entry.get("action") == "Init"
        pattern = self._lines.pattern(entry, at, is_start)
        self._has_observed |= bool(pattern.state) or pattern.action not in (None, self._whole_step)
        if not self._has_started:
            self._start(pattern if is_start else StepPattern())
            if (has_failed := bool(self._monitor.broken())) or is_start:
                return has_failed
        self._steps += 1
        step = StepReported(pattern)
        self._monitor.feed(step, StateObserved(pattern.state, step, is_logged=True))
        kept = LIMITS.conformance.kept_log_steps
        if self._steps % kept == 0 and self._steps > kept:
            self._has_dropped_steps = True
            self._monitor.forget_all_but(kept)
        return bool(self._monitor.broken())

    def _start(self, pattern: StepPattern) -> None:
        evaluator, self._has_started = self._evaluator, True
        starts = [s.state for s in Stepper(evaluator, use_kernel=False).steps(None, pattern).all()]
        monitor = self._new_monitor(starts)
        is_whole = len(pattern.state) == len(self._variables)
        if is_whole and not any(map(pattern.agrees_with, monitor.reachable())):
            self._properties = [replace(item, initially=()) for item in self._properties]
            monitor = self._new_monitor([self._mid_run(pattern)])
        elif not starts:  # The report shows how the log differs from some initial state.
            if (first := next(evaluator.initial_states(), None)) is None:
                raise self._no_initial_state()
            monitor = self._new_monitor([first])
        self._monitor = monitor
        monitor.feed(StateObserved(pattern.state, is_logged=True))

    def _new_monitor(self, starts: Sequence[State]) -> ConformanceMonitor:
        evaluator, settings = self._evaluator, self._check.setup.model.manifest.driver
        actions = DriverActions(evaluator.spec, (), settings)
        broken = partial(names_broken_by, evaluator, self._properties)
        spec = MonitoredSpec(self._variables, actions, self._properties, broken)
        return ConformanceMonitor(spec, GuidedSteps(evaluator, settings.internal), starts)

    def _mid_run(self, pattern: StepPattern) -> State:
        """Reads a whole state. JSON cannot tell a set from a sequence, so sampled states decide."""
        seen = set(sampled_states(self._evaluator))
        names, at = self._check.setup.config.model_values(), self._log.at
        examples, values = [*map(Examples, zip(*seen, strict=True))], []
        if not examples:
            raise self._no_initial_state()
        for index, variable in enumerate(self._variables):
            try:
                values.append(value_like(pattern.state[index], examples[index], names))
            except InputError as error:
                raise InputError(f"{variable}: {error.cause}", at) from None
        found = (text for odd in map(oddities, self._variables, values, examples) for text in odd)
        self._given_start, self._oddity = at, next(found, None)
        return tuple(values)

    def _no_initial_state(self) -> InputError:
        at = self._evaluator.spec.behaviour.init.at
        return InputError("no initial state, so nothing was checked", at)
