"""`schedcheck replay`: a saved trace in the place of a search."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from schedcheck.backends.python.evaluator import Evaluator, Step
from schedcheck.conformance.contract import Contract
from schedcheck.conformance.replay import replay, replay_saved
from schedcheck.conformance.saved_calls import Saved, SavedCall, is_call, misfit, no_longer_fits
from schedcheck.foreign.matching import matches
from schedcheck.plan import engines
from schedcheck.plan.checks import Check, Goal
from schedcheck.plan.options import Options
from schedcheck.plan.pipes import PipeCopies
from schedcheck.plan.planner import Planner
from schedcheck.plan.targets import Model
from schedcheck.results import Outcome, Progress, count
from schedcheck.search.reference import DEADLOCK
from schedcheck.steps.guide import Guide, StepPattern
from schedcheck.tla.errors import InputError, LimitExceeded, Location, OutOfWork, suggestion
from schedcheck.tla.files import shown
from schedcheck.tla.tree import named_actions
from schedcheck.tla.values import State
from schedcheck.trace import itf
from schedcheck.trace.confirm import NotConfirmed, confirm
from schedcheck.trace.dialects import as_state, constants_of, states_of
from schedcheck.trace.origin import as_recorded
from schedcheck.trace.steps import WORTH_A_GUIDE, witnessed_step
from schedcheck.trace.trace import CONFORMANCE

T = TypeVar("T")


def plan_replay(model: Model, path: Path, options: Options) -> Check:
    """The trace's own design, size and constants apply, unless the options name others."""
    saved = itf.load(path)
    origin, at = saved.meta, Location(shown(path))
    recorded = (origin.invariant,) if origin.invariant else ()
    merged = replace(as_recorded(model, origin, options), invariants=options.invariants or recorded)
    if origin.engine == "log":  # the log itself is the whole story
        log = PipeCopies(options.out).file(model.folder / (origin.log or ""))
        return replace(Planner(model, merged, log).check_of_log(log), saved=path)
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
    """Whether it is replayed on another design or other constants than its own."""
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
        replayed = replay_saved(
            contract,
            [SavedCall(call.action or "", call.args) for call in calls],
            check.goal.deadlock,
            Saved(at, own, saved.meta.saved_with, is_about_code),
        )
        if replayed.trace:
            return Outcome("violated", trace=replayed.trace)
        made = f"{replayed.calls_made} of its {count(len(calls), 'call')}"
        return Outcome("bounded", f"The trace no longer fails: the driver took {made}.")
    return _on_the_spec(saved, at, _is_elsewhere(check, saved.meta), check)


def _on_the_spec(saved: itf.SavedTrace, at: Location, is_elsewhere: bool, check: Check) -> Outcome:
    """On another design or other constants, only the actions carry over, not the states."""
    evaluator, variables = check.setup.evaluator, check.setup.spec.variables
    first, *later = states_of(saved, check.setup, at)

    def agrees(state: State, entry: itf.SavedState) -> bool:
        pairs = zip(variables, state, strict=True)
        return all(matches(value, entry.values[n]) for n, value in pairs if n in entry.values)

    def is_as_told(step: Step, entry: itf.SavedState) -> bool:
        return is_call(entry.meta.action, entry.meta.args, step.action)

    def pattern_of(entry: itf.SavedState) -> StepPattern:
        logged = {i: entry.values[n] for i, n in enumerate(variables) if n in entry.values}
        action = entry.meta.action if entry.meta.action in named else None
        args = dict(enumerate(entry.meta.args or ())) if action else {}
        return StepPattern(action, args, {} if is_elsewhere else logged)

    def guided(state: State, entry: itf.SavedState) -> list[Step]:
        """With no state, the starts."""
        try:
            if state:
                return guide.steps(state, pattern_of(entry))
            return [Step(start, ()) for start in guide.initial_states(pattern_of(entry))]
        except LimitExceeded:
            after = None if is_elsewhere else as_state(entry, check.setup)
            if after and (step := witnessed_step(evaluator, state, after)):
                return [step]
            raise

    def fitting(state: State, entry: itf.SavedState) -> list[Step]:
        """The states decide. An action's name only picks among the steps that they allow."""
        steps, pattern = _if_few(evaluator, evaluator.steps(state)), pattern_of(entry)
        steps = guided(state, entry) if steps is None else steps
        if is_elsewhere:
            return [step for step in steps if is_as_told(step, entry)]
        steps = [step for step in steps if agrees(step.state, entry)]
        if not steps and pattern.action:
            unnamed = guide.steps(state, StepPattern(state=pattern.state))
            steps = [step for step in unnamed if agrees(step.state, entry)]
        return [step for step in steps if is_as_told(step, entry)] or steps

    named = {call.definition.name for call in named_actions(evaluator.spec.behaviour.next)}
    guide = Guide(evaluator)
    starts = _if_few(evaluator, evaluator.initial_states())
    starts = [step.state for step in guided((), first)] if starts is None else starts
    same_starts = [state for state in starts if agrees(state, first)]
    runs = {state: [Step(state, ())] for state in same_starts or (starts if is_elsewhere else [])}
    if not runs:
        raise InputError("the trace does not start in an initial state of the spec", at)
    ending, loop = "The trace no longer fails.", saved.loop
    for number, entry in enumerate(later, 1):
        longer = {s.state: [*run, s] for state, run in runs.items() for s in fitting(state, entry)}
        if not longer and not is_elsewhere:  # every spec allows a step that changes nothing
            longer = {state: run for state, run in runs.items() if agrees(state, entry)}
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
        states, actions = [step.state for step in run], [step.action for step in run]
        with suppress(NotConfirmed):
            trace = confirm(evaluator, states, check.properties, check.goal.deadlock, loop, actions)
            # Where two actions lead to one state, the run has the one that was recorded.
            return Outcome("violated", trace=replace(trace, steps=tuple(run[: len(trace.steps)])))
    if saved.meta.property is None:
        return _without_a_failure(check, next(iter(runs.values())))
    return Outcome("bounded", ending)


def _refuse_a_misfit(check: Check, origin: itf.Origin, step: itf.SavedAction, at: Location) -> None:
    """Raises if the step is impossible because its action or its arguments are gone."""
    own = [setup for setup in check.others if setup.design == origin.design]
    call = SavedCall(step.action or "", step.args)
    if call.name not in ("", "Next") and (why := misfit([check.setup, *own], call)):
        raise no_longer_fits(call, why, at)


def _without_a_failure(check: Check, run: Sequence[Step]) -> Outcome:
    """A run that was never a counterexample is a test of the code."""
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


def _if_few(evaluator: Evaluator, items: Iterator[T]) -> list[T] | None:
    with suppress(OutOfWork, LimitExceeded), evaluator.work_limit(WORTH_A_GUIDE):
        return [*items]
    return None
