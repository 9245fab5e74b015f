"""Following a log through the spec, in memory that does not grow with the log."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import islice

from schedcheck.backends.python.actions import changed_variables
from schedcheck.backends.python.evaluator import Step
from schedcheck.conformance.actions import DriverActions
from schedcheck.conformance.candidates import Candidates, ConformanceError, Tracker
from schedcheck.conformance.lines import Entry, Lines, action_of
from schedcheck.conformance.ranges import sampled_states
from schedcheck.engines.logs.constants import LoggedConstants
from schedcheck.foreign.reading import Examples, oddities, value_like
from schedcheck.plan.checks import Check
from schedcheck.plan.readers import Log
from schedcheck.results import Outcome, Progress, count
from schedcheck.search.reference import broken_by, names_broken_by
from schedcheck.steps.guide import Guide, StepPattern
from schedcheck.tla.errors import CheckerError, EvalError, InputError, Location, OutOfResources
from schedcheck.tla.tree import named_actions
from schedcheck.tla.values import State
from schedcheck.trace.trace import Trace

_KEPT_STEPS = 100  # at least, for the report


def run(check: Check, progress: Progress) -> Outcome:
    assert check.log is not None
    check.setup.evaluator.check_assumptions()
    lines = Lines(check.setup)
    validation = _Validation(check, Log(check.setup.model, check.log), lines)
    try:
        outcome = validation.run(progress)
    except CheckerError as error:  # which a misspelt key may well explain
        outcome = Outcome.of_failure(error)
    return replace(outcome, warnings=tuple(lines.warnings.values()))


class _Validation:
    def __init__(self, check: Check, log: Log, lines: Lines) -> None:
        self._check, self._log, self._lines = check, log, lines
        self._evaluator = evaluator = check.setup.evaluator
        self._guide = Guide(evaluator)
        self._variables = evaluator.spec.variables
        calls = list(named_actions(evaluator.spec.behaviour.next))
        self._whole_step = calls[0].definition.name if len(lines.parameters) > 1 else None
        manifest, self._properties = check.setup.model.manifest, check.properties
        self._internal = manifest.driver.internal
        manifest.check_actions(lines.parameters)
        self._unsettled = changed_variables(c for c in calls if c.definition.name in self._internal)
        self._actions = DriverActions(evaluator.spec, (), manifest.driver)
        self._tracker = Tracker(
            self._variables,
            self._properties,
            lambda before, state: names_broken_by(evaluator, self._properties, before, state),
            self._internal_steps if self._internal else None,
        )
        self._candidates: Candidates = {}
        self._given_start: Location | None = None  # in mid-run, and so taken on trust
        self._oddity: str | None = None  # of that state
        self._is_cut = False
        self._steps = 0
        self._has_observed = False

    def _internal_steps(self, state: State) -> Iterable[Step]:
        return (
            step for name in self._internal for step in self._guide.steps(state, StepPattern(name))
        )

    def run(self, progress: Progress) -> Outcome:
        log, lines = self._log, self._lines
        constants = LoggedConstants(self._check, lines)
        try:
            for entry in log:
                lines.check_repeats(entry, log.repeats, log.at)
                constants.check(entry, log.at)
                if not lines.is_header(entry, log.at) and self._take(entry):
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
            later = f" at line {at.line}" * (at != start)
            return EvalError(f"{self._oddity}. The spec then fails{later}: {error}", start)
        cause = f"the spec cannot be evaluated on this line: {error}"
        if start and start != at:
            cause += f". The state that line {start.line} starts from may be at fault."
        return EvalError(cause, at)

    def _violated(self, trace: Trace, remark: str = "") -> Outcome:
        message = f"At step {self._steps:,} of the log, {self._log.at}.{remark}"
        if self._oddity and self._given_start:
            message += f" On line {self._given_start.line}, {self._oddity}."
        if self._is_cut:
            message += " Only the last steps are shown."
        message += self._lines.skipped() + self._lines.read_as_arguments()
        return Outcome("violated", message, trace, steps=self._steps, finder="a log")

    def _broken_property(self) -> Outcome:
        tracker, candidates, remark = self._tracker, self._candidates, ""
        names = tracker.broken(candidates)
        broken = next(item for item in self._properties if item.name in names)
        if not tracker.broken_by_all(candidates):
            ways = {name for h in candidates.values() for way in h.broken_by_way() for name in way}
            either = " or ".join(item.name for item in self._properties if item.name in ways)
            remark = f" Every run that fits the log breaks {either}. This is one of them."
        steps = next(iter(candidates.values())).steps()
        # A later line may be the one that rules out the last run that broke nothing.
        befores = [None, *(step.state for step in steps)]
        ends = (
            end
            for end in range(len(steps), self._is_cut, -1)
            if broken_by(self._evaluator, [broken], befores[end - 1], steps[end - 1].state)
        )
        return self._violated(Trace(broken.name, steps[: next(ends, None)]), remark)

    def _take(self, entry: Entry) -> bool:
        """Whether every run that fits the log has now broken a property."""
        is_start = not self._candidates and entry.get("action") == "Init"
        pattern = self._lines.pattern(entry, self._log.at, is_start)
        self._has_observed |= bool(pattern.state) or pattern.action not in (None, self._whole_step)
        if not self._candidates:
            start = pattern if is_start else StepPattern()
            self._candidates = self._tracker.follow(partial(self._start, start))
            if (has_failed := bool(self._tracker.broken(self._candidates))) or is_start:
                return has_failed
        self._steps += 1
        dependencies = self._actions.dependencies(pattern.action) if pattern.action else None
        self._candidates = self._tracker.follow(partial(self._step, pattern), dependencies)
        if self._steps % _KEPT_STEPS == 0 and self._steps > _KEPT_STEPS:
            self._is_cut = True
            self._candidates = {
                s: history.recent(_KEPT_STEPS) for s, history in self._candidates.items()
            }
        return bool(self._tracker.broken(self._candidates))

    def _start(self, pattern: StepPattern) -> Candidates:
        tracker = self._tracker
        starts = tracker.with_internal_steps(tracker.start(self._guide.initial_states(pattern)))
        if len(pattern.state) == len(self._variables) and not tracker.agreeing(
            starts, pattern.state
        ):
            self._properties = [replace(item, initially=()) for item in self._properties]
            starts = tracker.start([self._mid_run(pattern)])
        starts = starts or tracker.start(islice(self._evaluator.initial_states(), 1))
        if not starts:
            raise self._no_initial_state()
        cause = "the log starts in no initial state, and a later one must give every variable"
        return tracker.observed(starts, pattern.state, cause)

    def _mid_run(self, pattern: StepPattern) -> State:
        """Plain JSON cannot tell a set from a sequence. States of the spec show which it is."""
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

    def _step(self, pattern: StepPattern) -> Candidates:
        tracker, guide = self._tracker, self._guide
        before = tracker.with_internal_steps(self._candidates)
        # What an internal step can change afterwards says nothing about this step's choices.
        binding = pattern._replace(
            state={i: d for i, d in pattern.state.items() if i not in self._unsettled}
        )
        after = tracker.through(before, pattern, lambda state: guide.steps(state, binding))
        if not after:
            taken = action_of(pattern)
            cause = f"the spec does not allow {taken} here"
            cause += ", or not with the logged state" if pattern.state else ""
            raise tracker.not_enabled(before, taken, cause)
        step = pattern.action or "this step"
        cause = f"after {step}, the log has a state that the spec does not allow"
        return tracker.observed(after, pattern.state, cause)
