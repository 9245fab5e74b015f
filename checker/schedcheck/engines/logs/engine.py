"""Following a log through the spec, in memory that does not grow with the log."""

from collections import deque
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from schedcheck.backends.python.actions import changed_variables
from schedcheck.backends.python.evaluator import Action, Step
from schedcheck.drivers.candidates import Candidates, Departed, Tracker
from schedcheck.explore.reference import names_broken_by
from schedcheck.model.checks import Check
from schedcheck.model.readers import Log
from schedcheck.results import Outcome, Progress, count
from schedcheck.tla.errors import InputError, suggestion
from schedcheck.tla.tree import named_actions
from schedcheck.tla.values import State
from schedcheck.trace.guide import Guide, StepPattern
from schedcheck.trace.matching import as_value
from schedcheck.trace.reading import value_like
from schedcheck.trace.trace import Departure, Trace

_KEPT_STEPS = 100  # at least, for the report
_EXAMPLE_STATES, _EXAMPLE_SUCCESSORS = 2_000, 200


def run(check: Check, progress: Progress) -> Outcome:
    assert check.log is not None
    check.setup.evaluator.check_assumptions()
    log = Log(check.setup.model, check.log)
    validation = _Validation(check, log)
    try:
        for entry in log:
            if trace := validation.take(entry):
                return validation.violated(trace)
            progress(f"step {validation.steps:,}")
    except Departed as departed:
        return validation.violated(departed.trace)
    if not validation.steps or not validation.has_observed:
        what = "observes nothing of the spec" if validation.steps else "has no step"
        raise InputError(f"the log {what}, so nothing was checked", log.at)
    message = f"{log.at.file}: the spec allows all of its {count(validation.steps, 'step')}."
    return Outcome("holds", message, steps=validation.steps)


class _Validation:
    def __init__(self, check: Check, log: Log) -> None:
        self._log, self._setup = log, check.setup
        self._evaluator = evaluator = check.setup.evaluator
        self._guide = Guide(evaluator)
        self._variables = {name: index for index, name in enumerate(evaluator.spec.variables)}
        calls = list(named_actions(evaluator.spec.behaviour.next))
        self._parameters = {
            c.definition.name: [p.name for p in c.definition.parameters] for c in calls
        }
        self._whole_step = calls[0].definition.name if len(self._parameters) > 1 else None
        manifest, properties = check.setup.model.manifest, check.properties
        self._internal = manifest.driver.internal
        manifest.check_actions(self._parameters)
        self._unsettled = changed_variables(c for c in calls if c.definition.name in self._internal)
        self._tracker = Tracker(
            evaluator.spec.variables,
            properties,
            lambda before, state: names_broken_by(evaluator, properties, before, state),
            self._internal_steps if self._internal else None,
        )
        self._candidates: Candidates = {}
        self._is_cut = False
        self.steps = 0
        self.has_observed = False

    def _internal_steps(self, state: State) -> Iterable[Step]:
        return (
            step for name in self._internal for step in self._guide.steps(state, StepPattern(name))
        )

    def violated(self, trace: Trace) -> Outcome:
        message = f"At step {self.steps:,} of the log, {self._log.at}."
        if self._is_cut:
            message += " Only the last steps are shown."
        return Outcome("violated", message, trace, steps=self.steps, finder="a log")

    def take(self, entry: Mapping[str, Any]) -> Trace | None:
        """The run so far, if it has broken a property in every way that fits the log."""
        is_start = not self._candidates and entry.get("action") == "Init"
        pattern = self._pattern({**entry, "action": None} if is_start else entry)
        self.has_observed |= bool(pattern.state) or pattern.action not in (None, self._whole_step)
        if not self._candidates:
            self._start(pattern if is_start else StepPattern())
            if is_start or self._tracker.violation(self._candidates):
                return self._violation()
        self.steps += 1
        self._step(pattern)
        if self.steps % _KEPT_STEPS == 0 and self.steps > _KEPT_STEPS:
            self._is_cut = True
            self._candidates = {
                s: history.recent(_KEPT_STEPS) for s, history in self._candidates.items()
            }
        return self._violation()

    def _violation(self) -> Trace | None:
        violation = self._tracker.violation(self._candidates)
        return Trace(violation[0], violation[1].steps()) if violation else None

    def _pattern(self, entry: Mapping[str, Any]) -> StepPattern:
        action, args, state = entry.get("action"), entry.get("args"), entry.get("state")
        at = self._log.at
        if action is not None and (type(action) is not str or action not in self._parameters):
            hint = suggestion(str(action), self._parameters)
            raise InputError(f"{action} is not an action of the spec.{hint}", at)
        if action is None and state is None and self._candidates:
            raise InputError('a step needs an "action" or a "state"', at)
        if not isinstance(args, list | Mapping | None) or not isinstance(state, Mapping | None):
            raise InputError('"args" must be a list or an object, and "state" an object', at)
        parameters = self._parameters.get(action or "", [])
        for names, known, what in (
            (args if isinstance(args, Mapping) else (), parameters, f"a parameter of {action}"),
            (state or (), self._variables, "a variable of the spec"),
        ):
            for name in names:
                if name not in known:
                    raise InputError(f"{name} is not {what}.{suggestion(name, known)}", at)
        if isinstance(args, Mapping):
            args = [args.get(name) for name in parameters]
        return StepPattern(
            action,
            {index: data for index, data in enumerate(args or ()) if data is not None},
            {
                self._variables[name]: data
                for name, data in (state or {}).items()
                if data is not None
            },
        )

    def _start(self, pattern: StepPattern) -> None:
        tracker = self._tracker
        starts = tracker.with_internal_steps(tracker.start(self._guide.initial_states(pattern)))
        if len(pattern.state) == len(self._variables) and not tracker.agreeing(
            starts, pattern.state
        ):
            starts = tracker.start([self._mid_run(pattern)])
        starts = starts or tracker.start(islice(self._evaluator.initial_states(), 1))
        if not starts:
            at = self._evaluator.spec.behaviour.init.at
            raise InputError("no initial state, so nothing was checked", at)
        cause = "the log starts in no initial state, and a later one must give every variable"
        self._candidates = tracker.observed(starts, pattern.state, cause)

    def _mid_run(self, pattern: StepPattern) -> State:
        """Plain JSON cannot tell a set from a sequence. States of the spec show which it is."""
        seen = set(islice(self._evaluator.initial_states(), _EXAMPLE_SUCCESSORS))
        pending = deque(seen)
        while pending and len(seen) < _EXAMPLE_STATES:
            fresh = set(islice(self._evaluator.successors(pending.popleft()), _EXAMPLE_SUCCESSORS))
            pending.extend(fresh - seen)
            seen |= fresh
        names = self._setup.config.model_values()
        try:
            return tuple(
                value_like(pattern.state[index], list({state[index] for state in seen}), names)
                for index in self._variables.values()
            )
        except InputError as error:
            raise InputError(error.cause, self._log.at) from None

    def _step(self, pattern: StepPattern) -> None:
        tracker, guide = self._tracker, self._guide
        before = tracker.with_internal_steps(self._candidates)
        # What an internal step can change afterwards says nothing about this step's choices.
        binding = pattern._replace(
            state={i: d for i, d in pattern.state.items() if i not in self._unsettled}
        )
        after = tracker.advanced(before, lambda state: guide.steps(state, binding))
        if pattern.action is None:  # a state may be logged twice
            after = before | after
        if not after:
            args = [
                pattern.args.get(index, "?") for index in range(max(pattern.args, default=-1) + 1)
            ]
            taken = Action(pattern.action or "", tuple(map(as_value, args)))
            cause = f"the spec does not allow {taken} here"
            cause += ", or not with the logged state" if pattern.state else ""
            raise tracker.departed(next(iter(before.values())), taken, Departure(cause))
        step = pattern.action or "this step"
        cause = f"after {step}, the log has a state that the spec does not allow"
        self._candidates = tracker.observed(after, pattern.state, cause)
