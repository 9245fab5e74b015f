"""Feeding a log to the conformance monitor.

A log with one lane is followed line by line, in memory that does not grow with it. One with lanes
or times is read whole, and its orders are searched. If none fits, the order that gets furthest is
followed in the same way, which gives the failure and its trace.
"""

from collections.abc import Sequence
from functools import partial

from schedcheck.conformance.actions import DriverActions
from schedcheck.conformance.guards import false_guard, similar_action
from schedcheck.conformance.monitoring.candidates import ConformanceError, broken_by_all
from schedcheck.conformance.monitoring.events import StateObserved
from schedcheck.conformance.monitoring.internal_steps import Broken
from schedcheck.conformance.monitoring.linearizability import (
    TOO_MANY_ORDERS,
    Linearization,
    OrderSearch,
)
from schedcheck.conformance.monitoring.monitor import ConformanceMonitor, MonitoredSpec
from schedcheck.conformance.monitoring.properties import remembering_broken
from schedcheck.conformance.monitoring.refutation import Refutation
from schedcheck.conformance.monitoring.spec_steps import GuidedSteps
from schedcheck.conformance.monitoring.transitions import Transitions, events_of
from schedcheck.conformance.ranges import sampled_states
from schedcheck.engines.logs.concurrent import ConcurrentSteps
from schedcheck.engines.logs.history import LoggedHistory
from schedcheck.foreign.reading import Examples, oddities, value_like
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Outcome, Progress, count
from schedcheck.search.reference import broken_by, names_broken_by
from schedcheck.steps.guided import next_states
from schedcheck.steps.pattern import StepPattern
from schedcheck.steps.stepper import Stepper
from schedcheck.tla.errors import CheckerError, EvalError, InputError, Location, OutOfResources
from schedcheck.tla.tree import named_actions
from schedcheck.tla.values import State
from schedcheck.trace.trace import LogLine, Trace

_LANES_MAY_HELP = (
    " The lines were taken in order. If several threads or hosts wrote them, that may be the "
    "reason: give their lanes and times under [log] in the manifest."
)
_SKEW_MAY_HELP = " If the hosts' clocks differ, allow for that with `skew` under [log]."


def run(check: Check, progress: Progress) -> Outcome:
    check.setup.evaluator.check_assumptions()
    history = LoggedHistory(check)
    validation = _Validation(check, history, progress)
    try:
        outcome = validation.run()
    except CheckerError as error:  # A misspelt key may explain it, so the warnings are still given.
        outcome = Outcome.of_failure(error)
    return replace(outcome, warnings=tuple(history.lines.warnings.values()))


class _Validation:
    """Judges one history."""

    _monitor: ConformanceMonitor  # The first step of the log makes it.
    _at: Location  # This line is being judged.

    def __init__(self, check: Check, history: LoggedHistory, progress: Progress) -> None:
        self._check, self._history, self._progress = check, history, progress
        self._evaluator = evaluator = check.setup.evaluator
        self._variables, self._properties = evaluator.spec.variables, check.properties
        # A line that only names `Next` itself observes nothing.
        outermost, actions = (
            [*named_actions(evaluator.spec.behaviour.next)],
            history.lines.parameters,
        )
        self._whole_step = outermost[0].definition.name if len(actions) > 1 else None
        check.setup.model.manifest.check_actions(actions)
        self._has_observed = self._has_dropped_steps = False
        self._may_fit_with_a_broken_property = False  # The search for such an order has given up.
        self._steps = 0
        # A log that starts in mid-run gives its first state, which is taken on trust.
        self._given_start: Location | None = None
        self._oddity: str | None = None  # This says what looks wrong in that state.

    def run(self) -> Outcome:
        history = self._history
        try:
            failure = self._in_some_order() if history.is_concurrent else self._in_order()
        except ConformanceError as departed:
            return replace(self._violated(departed.trace), at=self._at)
        except EvalError as error:
            raise self._at_its_line(error) from None
        except OutOfResources as error:
            return Outcome("unknown", f"{self._at}: {error.cause}", at=self._at)
        if failure:
            return failure
        if not self._steps or not self._has_observed:
            what = "observes nothing of the spec" if self._steps else "has no step"
            why = history.notes() + ("" if self._steps else history.why_no_step())
            raise InputError(f"the log {what}, so nothing was checked.{why}", history.at)
        steps = f"its {count(self._steps, 'step')}{history.lanes()}"
        message = f"the spec allows {'an order' if history.is_concurrent else 'all'} of {steps}."
        message += history.absent() + history.notes() + self._check.liveness_note()
        return Outcome("holds", f"{history.name}: {message}", steps=self._steps)

    def _in_order(self) -> Outcome | None:
        """Follows the lines as they are read. It returns the outcome if a property is broken."""
        self._at = self._history.at
        for number, (pattern, at, interval) in enumerate(self._history):
            self._at = at
            self._note_what_is_observed(pattern)
            if number == 0:
                self._start(StepPattern() if interval else pattern)
            if interval and not self._monitor.broken():
                self._take(pattern, at)
            if self._monitor.broken():
                return self._broken_property()
        return None

    def _in_some_order(self) -> Outcome | None:
        """Searches the orders of the lines. It returns the outcome if a property is broken."""
        self._at = self._history.at
        steps = ConcurrentSteps(self._history)
        if not steps.patterns:
            return None
        start, self._at = steps.start[:2] if steps.start else (StepPattern(), steps.places[0])
        for pattern in (start, *steps.patterns):
            self._note_what_is_observed(pattern)
        self._start(start)
        if self._monitor.broken():
            return self._broken_property()
        found, transitions, may_break_a_property = self._search(steps, len(steps.patterns))
        if found.explained == len(steps.patterns):
            self._steps = found.explained
            return None
        first, at = found.explained, steps.places[found.explained]
        self._at = at
        if found.doubt:
            raise OutOfResources(self._undecided(found.doubt))
        ranks: Sequence[int] = [*found.ranks, first]
        if may_break_a_property:
            # An order may explain the line, though only by way of a broken property.
            del transitions  # Its memory is needed.
            other, transitions, _ = self._search(steps, first + 1, keeps_properties=False)
            ranks = other.ranks if other.explained > first else ranks
            self._may_fit_with_a_broken_property = other.explained <= first and bool(other.doubt)
        self._skip_what_is_not_shown(transitions, ranks)
        try:
            for rank in ranks[self._steps :]:
                self._take(steps.patterns[rank], steps.places[rank])
                if self._monitor.broken():
                    break
        finally:
            self._steps, self._at = first + 1, at
        assert self._monitor.broken(), "the monitor accepts an order that the search has refused"
        return self._broken_property()

    def _skip_what_is_not_shown(self, transitions: Transitions, ranks: Sequence[int]) -> None:
        """Moves the monitor along a long order, to before the steps that a report will show."""
        kept = LIMITS.conformance.kept_log_steps
        beliefs = [transitions.start]
        for rank in ranks:
            if (after := transitions.after(beliefs[-1], rank)) is None or after.is_broken:
                break
            beliefs.append(after)
        if skipped := max(0, len(beliefs) // kept - 2) * kept:
            self._steps, self._monitor.belief = skipped, beliefs[skipped].belief

    def _search(
        self, steps: ConcurrentSteps, goal: int, keeps_properties: bool = True
    ) -> tuple[Linearization, Transitions, bool]:
        """Also returns the transitions, and whether some order may have broken a property."""

        def new_transitions() -> Transitions:
            monitor, compiled = self._monitor.for_trials(), partial(next_states, self._evaluator)
            return Transitions(monitor, steps.patterns, compiled, keeps_properties)

        own, of_any_order = new_transitions(), new_transitions()
        search = OrderSearch(own, steps.precedence)
        refutes = Refutation(of_any_order, steps.precedence).refutes
        try:
            found = search.run(goal, lambda level: self._progress(f"step {level:,}"), refutes)
        except EvalError:
            self._at = steps.places[search.rank]
            raise
        has_met_broken = own.has_met_a_broken_property or of_any_order.has_met_a_broken_property
        return found, own, has_met_broken

    def _undecided(self, doubt: str) -> str:
        settings = self._check.setup.model.manifest.log
        has_times = settings and (settings.start or settings.end)
        advice = "Log more of each step" if has_times else "Give each step's times under [log]"
        if doubt == TOO_MANY_ORDERS:
            doubt += f". {advice}, so that fewer orders fit."
        line = self._history.quoted(self._at)
        return f"no order that was tried explains this line, but {doubt} The line is: {line}"

    def _note_what_is_observed(self, pattern: StepPattern) -> None:
        self._has_observed |= bool(pattern.state) or pattern.action not in (None, self._whole_step)

    def _take(self, pattern: StepPattern, at: Location) -> None:
        self._steps += 1
        self._monitor.feed(*events_of(pattern, LogLine(at, bool(pattern.action))))
        kept = LIMITS.conformance.kept_log_steps
        if self._steps % kept == 0 and self._steps > kept:
            self._has_dropped_steps = True
            self._monitor.forget_all_but(kept)
        self._progress(f"step {self._steps:,}")

    def _at_its_line(self, error: EvalError) -> EvalError:
        start, at = self._given_start, self._at
        if start and self._oddity:
            later = f" at line {at.line}" if at != start else ""
            return EvalError(f"{self._oddity}. The spec then fails{later}: {error}", start)
        cause = f"the spec cannot be evaluated on this line: {error}"
        if start and start != at:
            cause += f". The state that line {start.line} starts from may be at fault."
        return EvalError(cause, at)

    def _violated(self, trace: Trace, remark: str = "") -> Outcome:
        history, settings = self._history, self._check.setup.model.manifest.log
        message = f"At step {self._steps:,} of the log, {self._at}."
        message += f" The line is `{history.quoted(self._at)}`."
        if history.is_concurrent and self._steps:
            allowed = f"No order of the steps{history.lanes()} explains it"
            if trace.departure:
                allowed += " without breaking a property" * self._may_fit_with_a_broken_property
                remark = f" {allowed}. The order that is shown has every step before it."
            else:
                remark = f" {allowed} without breaking a property. One such order is shown."
        message += remark
        if self._oddity and self._given_start:
            message += f" On line {self._given_start.line}, {self._oddity}."
        if self._has_dropped_steps:
            message += " Only the last steps are shown."
        message += history.notes()
        if self._steps and history.is_concurrent:
            has_times = settings and (settings.start or settings.end) and not settings.skew
            message += history.absent()
            message += _SKEW_MAY_HELP if has_times and self._check.merged else ""
        elif self._steps:
            message += _LANES_MAY_HELP
        return Outcome("violated", message, trace, steps=self._steps, finder="a log")

    def _broken_property(self) -> Outcome:
        candidates, names, remark = self._monitor.candidates, self._monitor.broken(), ""
        broken = next(item for item in self._properties if item.name in names)
        if not broken_by_all(candidates, names):
            ways = {name for h in candidates.values() for way in h.broken_by_run() for name in way}
            either = " or ".join(item.name for item in self._properties if item.name in ways)
            remark = f" Every run that fits the log breaks {either}. This is one of them."
        run = next(iter(candidates.values()))
        steps = run.steps()
        # A later line may be the one that rules out the last run that broke nothing.
        befores = [None, *(step.state for step in steps)]
        ends = (
            end
            for end in range(len(steps), 1 if self._has_dropped_steps else 0, -1)
            if broken_by(self._evaluator, [broken], befores[end - 1], steps[end - 1].state)
        )
        end = next(ends, None)
        return self._violated(Trace(broken.name, steps[:end], lines=run.lines()[:end]), remark)

    def _start(self, pattern: StepPattern) -> None:
        evaluator = self._evaluator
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
        broken: Broken = partial(names_broken_by, evaluator, self._properties)
        if self._history.is_concurrent:  # Its many orders go through the same values.
            broken = remembering_broken(evaluator, self._properties)
        spec = MonitoredSpec(
            self._variables,
            actions,
            self._properties,
            broken,
            false_guard=partial(false_guard, evaluator),
            similar=partial(similar_action, evaluator),
        )
        return ConformanceMonitor(spec, GuidedSteps(evaluator, settings.internal), starts)

    def _mid_run(self, pattern: StepPattern) -> State:
        """Reads a whole state. JSON cannot tell a set from a sequence, so sampled states decide."""
        seen = set(sampled_states(self._evaluator))
        names, at = self._check.setup.config.model_values(), self._at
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
