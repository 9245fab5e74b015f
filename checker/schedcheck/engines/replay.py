"""`schedcheck replay`, which runs a saved trace again, on the spec or on the driver."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from schedcheck.backends.python.step import Step
from schedcheck.conformance.driver.contract import Contract
from schedcheck.conformance.replaying.replay import replay, replay_saved
from schedcheck.conformance.replaying.saved_calls import (
    Saved,
    SavedCall,
    is_call,
    misfit,
    no_longer_fits,
    saved_groups,
)
from schedcheck.limits import LIMITS
from schedcheck.plan import engines
from schedcheck.plan.checks import Check, Goal, Setup
from schedcheck.plan.options import Options
from schedcheck.plan.pipes import PipeCopies
from schedcheck.plan.planner import Planner
from schedcheck.plan.targets import Model
from schedcheck.records import replace
from schedcheck.results import Outcome, Progress, count
from schedcheck.search.reference import DEADLOCK
from schedcheck.steps.pattern import StepPattern
from schedcheck.steps.stepper import Stepper
from schedcheck.tla.errors import InputError, Location, suggestion
from schedcheck.tla.files import shown
from schedcheck.tla.tree import named_actions
from schedcheck.tla.values import State
from schedcheck.trace import itf
from schedcheck.trace.confirm import NotConfirmed, confirm
from schedcheck.trace.dialects import as_state, constants_of, states_of
from schedcheck.trace.origin import as_recorded
from schedcheck.trace.steps import witnessed_step
from schedcheck.trace.trace import CONFORMANCE, Trace


def plan_replay(model: Model, path: Path, options: Options) -> Check:
    """Plans a replay on the trace's own design, size and constants, unless options name others."""
    saved = itf.load(path)
    origin, at = saved.meta, Location(shown(path))
    recorded = (origin.invariant,) if origin.invariant else ()
    merged = replace(as_recorded(model, origin, options), invariants=options.invariants or recorded)
    if origin.engine == "log":  # A failure of a log is replayed by reading the log again.
        log = PipeCopies(options.out).file(model.folder / (origin.log or ""))
        others = (model.folder / other for other in origin.merged)
        return replace(Planner(model, merged, log).check_of_log(log, *others), saved=path)
    planner = Planner(model, replace(merged, engine=engines.REPLAY))
    if len(planner.designs) > 1:
        raise InputError("name the one design to replay this trace on, with --design", at)
    if constants := constants_of(saved, planner.setup(planner.designs[0]), at):
        merged = replace(merged, constants=constants | merged.constants)
        planner = Planner(model, replace(merged, engine=engines.REPLAY))
    setup = planner.setup(planner.designs[0])
    name = None if options.invariants else origin.property
    goal = _goal(planner.goals(setup), name, at)
    check = planner.check(setup, engines.REPLAY, goal)
    return replace(check, saved=path)


def _is_elsewhere(check: Check, origin: itf.Origin) -> bool:
    """Returns whether the trace is replayed on another design or other constants than its own."""
    setup, options = check.setup, check.options
    own_config = setup.model.folder / origin.config if origin.config else None
    return (
        (setup.design, setup.size, options.constants)
        != (origin.design, origin.size, origin.constants)
        or (
            options.config is not None
            and (own_config is None or options.config.resolve() != own_config.resolve())
        )
    ) and origin.property is not None


def _goal(goals: Sequence[Goal], name: str | None, at: Location) -> Goal:
    if name is None:
        claims = [claim for goal in goals if goal.expects != "reached" for claim in goal.claims]
        return Goal("holds", tuple(claims), any(goal.deadlock for goal in goals))
    if name == CONFORMANCE:
        return Goal("holds")
    for goal in goals:
        claims = [claim for claim in goal.claims if claim.label == name]
        if claims or (name == DEADLOCK and goal.deadlock):
            return Goal(goal.expects, tuple(claims), name == DEADLOCK)
    known = [claim.label for goal in goals for claim in goal.claims]
    raise InputError(
        f"the trace is about {name}, which is not checked here.{suggestion(name, known)}", at
    )


def run(check: Check, _: Progress) -> Outcome:
    assert check.saved
    saved, at = itf.load(check.saved), Location(shown(check.saved))
    check.setup.evaluator.check_assumptions()
    calls = saved.meta.calls
    is_about_code = saved.meta.property == CONFORMANCE
    if calls is not None and (is_about_code or (check.has_driver and not check.implemented)):
        contract = Contract(check.setup, check.options, check.properties)
        own = [setup for setup in check.others if setup.design == saved.meta.design]
        plain = [SavedCall(call.action or "", call.args) for call in calls]
        replayed = replay_saved(
            contract,
            saved_groups(saved.meta.scheduled, at) or plain,
            check.goal.deadlock,
            Saved(at, own, saved.meta.saved_with, is_about_code),
        )
        if replayed.trace:
            return Outcome("violated", trace=replayed.trace)
        made = f"{replayed.calls_made} of its {count(len(calls), 'call')}"
        if saved.meta.scheduled:
            made += f", under its schedule and {LIMITS.conformance.schedules_for_a_replay} others"
        return Outcome("bounded", f"The trace no longer fails: the driver took {made}.")
    return _on_the_spec(saved, at, _is_elsewhere(check, saved.meta), check)


class _SavedSteps:
    """Finds the steps of the spec that a saved trace describes.

    On another design or other constants, only the trace's actions carry over, and not its states.
    """

    def __init__(self, setup: Setup, is_elsewhere: bool) -> None:
        self._setup, self._is_elsewhere = setup, is_elsewhere
        self._stepper = Stepper(setup.evaluator, use_kernel=False)
        self._actions = {call.definition.name for call in named_actions(setup.spec.behaviour.next)}

    def starts(self, entry: itf.SavedState) -> list[State]:
        """Returns the initial states that the trace may start in."""
        starts = [step.state for step in self._candidates(None, entry)]
        same = [state for state in starts if self.agrees(state, entry)]
        return starts if self._is_elsewhere and not same else same

    def fitting(self, state: State, entry: itf.SavedState) -> list[Step]:
        """Returns the steps to the entry's state. Its action only picks among several."""
        steps = self._candidates(state, entry)
        if self._is_elsewhere:
            return [step for step in steps if _has_the_action(step, entry)]
        steps = [step for step in steps if self.agrees(step.state, entry)]
        if not steps and entry.meta.action in self._actions:
            unnamed = self._stepper.steps(state, StepPattern(state=self._values(entry))).all()
            steps = [step for step in unnamed if self.agrees(step.state, entry)]
        return [step for step in steps if _has_the_action(step, entry)] or steps

    def agrees(self, state: State, entry: itf.SavedState) -> bool:
        return StepPattern(state=self._values(entry)).agrees_with(state)

    def _values(self, entry: itf.SavedState) -> dict[int, Any]:
        variables = enumerate(self._setup.spec.variables)
        return {index: entry.values[name] for index, name in variables if name in entry.values}

    def _candidates(self, state: State | None, entry: itf.SavedState) -> list[Step]:
        """Returns all the steps if they are few, and else those that the entry leads to."""
        found = self._stepper.steps(state, work=LIMITS.steps.quick_work)
        if not found.is_complete:
            action = entry.meta.action if entry.meta.action in self._actions else None
            args = dict(enumerate(entry.meta.args or ())) if action else {}
            values = {} if self._is_elsewhere else self._values(entry)
            found = self._stepper.steps(state, StepPattern(action, args, values))
        if not found.is_complete and not self._is_elsewhere:
            after = as_state(entry, self._setup)
            if after and (step := witnessed_step(self._setup.evaluator, state or (), after)):
                return [step]
        return found.all()


def _has_the_action(step: Step, entry: itf.SavedState) -> bool:
    return is_call(entry.meta.action, entry.meta.args, step.action)


def _on_the_spec(saved: itf.SavedTrace, at: Location, is_elsewhere: bool, check: Check) -> Outcome:
    """Follows the trace through the spec, and judges the runs that fit it."""
    steps = _SavedSteps(check.setup, is_elsewhere)
    first, *later = states_of(saved, check.setup, at)
    runs = {state: [Step(state, ())] for state in steps.starts(first)}
    if not runs:
        raise InputError("the trace does not start in an initial state of the spec", at)
    ending, loop = "The trace no longer fails.", saved.loop
    for number, entry in enumerate(later, 1):
        longer = {
            s.state: [*run, s] for state, run in runs.items() for s in steps.fitting(state, entry)
        }
        if not longer and not is_elsewhere:  # Every spec allows a step that changes nothing.
            longer = {state: run for state, run in runs.items() if steps.agrees(state, entry)}
            loop = loop - 1 if loop and number <= (saved.loop or 0) else loop
        if not longer:
            which = f"step {number}" + (f" ({entry.meta.action})" if entry.meta.action else "")
            if not is_elsewhere:
                raise InputError(
                    f"the spec does not allow {which}. The spec or the trace has changed.", at
                )
            _refuse_a_misfit(check, saved.meta, entry.meta, at)
            ending, loop = f"The trace does not fail here: {which} is not possible.", None
            break
        runs = longer
    for run in runs.values():
        if trace := _counterexample(check, run, loop):
            return Outcome("violated", trace=trace)
    if saved.meta.property is None:
        return _without_a_failure(check, next(iter(runs.values())))
    return Outcome("bounded", ending)


def _counterexample(check: Check, run: Sequence[Step], loop: int | None) -> Trace | None:
    """Returns the run as a confirmed trace, or None if it does not fail."""
    evaluator, deadlock = check.setup.evaluator, check.goal.deadlock
    states, actions = [step.state for step in run], [step.action for step in run]
    try:
        trace = confirm(evaluator, states, check.properties, deadlock, loop, actions)
    except NotConfirmed:
        return None
    # Where two actions lead to one state, the run has the one that was recorded.
    return replace(trace, steps=tuple(run[: len(trace.steps)]))


def _refuse_a_misfit(check: Check, origin: itf.Origin, step: itf.SavedAction, at: Location) -> None:
    """Raises if the step is impossible because its action or its arguments are gone."""
    own = [setup for setup in check.others if setup.design == origin.design]
    call = SavedCall(step.action or "", step.args)
    if call.name not in ("", "Next") and (why := misfit([check.setup, *own], call)):
        raise no_longer_fits(call, why, at)


def _without_a_failure(check: Check, run: Sequence[Step]) -> Outcome:
    """Judges a run that was never a counterexample, and so serves as a test of the code."""
    message = f"The spec allows the trace's {count(len(run) - 1, 'step')}, and no property fails."
    if not check.has_driver or check.implemented:
        return Outcome("bounded", message)
    contract = Contract(check.setup, check.options, check.properties)
    calls = [call for step in run[1:] if (call := contract.actions.call_for(step))]
    replayed = replay(contract, calls, check.goal.deadlock)
    if replayed.trace:
        return Outcome("violated", trace=replayed.trace)
    made = f"{replayed.calls_made} of its {count(len(calls), 'call')}"
    return Outcome("bounded", f"{message} The driver took {made}.")
