"""Running a fixed list of calls on a new driver."""

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from schedcheck.backends.python.step import Action
from schedcheck.conformance.driver.choices import Choices
from schedcheck.conformance.driver.contract import Contract
from schedcheck.conformance.driver.run import DriverRun
from schedcheck.conformance.monitoring.candidates import Candidates, ConformanceError
from schedcheck.conformance.replaying.loops import endless_failure
from schedcheck.conformance.replaying.saved_calls import Saved, SavedCall, check_skipped
from schedcheck.conformance.replaying.schedules import with_other_schedules
from schedcheck.foreign.data import encode
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.tla.errors import InputError, suggestion
from schedcheck.tla.spec import Property
from schedcheck.tla.values import State
from schedcheck.trace.confirm import first_violation
from schedcheck.trace.schedules import ScheduledCalls, start_schedule
from schedcheck.trace.trace import Trace

Wanted = Action | SavedCall
W = TypeVar("W")


class Replayed(NamedTuple):
    """What became of a list of calls."""

    trace: Trace | None  # It shows a broken property, or the code leaving the spec.
    calls_made: int
    end_states: Iterable[State] = ()
    diagnosis: str = ""
    skipped: tuple[int, ...] = ()  # These are the positions of the calls that were not made.
    error: BaseException | None = None  # This is what the code raised, if it did.
    has_reported_steps: bool = False


def replay(
    contract: Contract,
    calls: Iterable[Wanted | ScheduledCalls[Wanted]],
    check_deadlock: bool,
    loop: Sequence[Wanted] | None = None,
) -> Replayed:
    """Makes the calls on a new driver, skipping each that is neither enabled nor guarded by then.

    The calls of `loop` come last, many times over, and liveness is judged as if they never ended.
    """
    groups: list[ScheduledCalls[Wanted]] = _grouped(calls)
    try:
        return contract.watchdog.watch(partial(_replay, contract, groups, check_deadlock, loop))
    except ConformanceError as hang:
        return Replayed(hang.trace, len(hang.trace.calls or ()))


def replay_saved(
    contract: Contract,
    calls: Sequence[SavedCall | ScheduledCalls[SavedCall]],
    check_deadlock: bool,
    saved: Saved,
    loop: Sequence[SavedCall] | None = None,
) -> Replayed:
    """Replays a kept test or a trace, and raises `InputError` if its calls no longer fit."""
    groups = _grouped(calls)
    every = _unrolled([call for group in groups for call in group.calls], loop)
    if not (contract.interleaves or all(group.is_plain for group in groups)):
        raise InputError("the calls have schedules, which need `interleave = true`", saved.at)
    for name in dict.fromkeys(call.name for call in every):
        if name not in contract.actions.driven:
            hint = suggestion(name, contract.actions.driven)
            raise InputError(f"the driver takes no action {name}.{hint}", saved.at)
    replayed = None
    for attempt in with_other_schedules(groups, LIMITS.conformance.schedules_for_a_replay):
        latest = replay(contract, attempt, check_deadlock, loop)
        if latest.trace:
            return latest
        replayed = replayed or latest
    assert replayed is not None
    if replayed.skipped:
        is_whole = not replayed.has_reported_steps
        check_skipped(contract.setup, every, replayed.skipped, saved, is_whole)
        if not replayed.calls_made:
            raise InputError("none of the calls was possible, so nothing was checked", saved.at)
    return replayed


def _grouped(calls: Iterable[W | ScheduledCalls[W]]) -> list[ScheduledCalls[W]]:
    return [call if isinstance(call, ScheduledCalls) else ScheduledCalls((call,)) for call in calls]


def _unrolled(calls: Sequence[W], loop: Sequence[W] | None) -> list[W]:
    return [*calls, *[*(loop or ())] * LIMITS.conformance.loop_rounds]


def _replay(
    contract: Contract,
    groups: Sequence[ScheduledCalls[Wanted]],
    check_deadlock: bool,
    loop: Sequence[Wanted] | None,
) -> Replayed:
    run, skipped, rounds = DriverRun(contract), [], list[Candidates]()
    position, loop_start = 0, sum(len(group.calls) for group in groups)
    repeated = [ScheduledCalls((call,)) for call in loop or ()]
    left = deque(_unrolled([group for group in groups if group.calls], repeated))
    try:
        run.start(start_schedule(groups))
        while left and not (run.broken() or (check_deadlock and run.is_deadlocked())):
            if loop and position >= loop_start and (position - loop_start) % len(loop) == 0:
                rounds.append(run.candidates)
            (wanted, *others), schedule = left.popleft()
            call = _allowed(run.choices, wanted)
            second = _allowed(run.choices, others[0]) if call and others else None
            if call and second and run.may_overlap(call, second):
                run.take_both(call, second, schedule)
                position += 2
                continue
            left.extendleft(ScheduledCalls((other,)) for other in others)
            if call:
                run.take(call, schedule=schedule)
            elif call := _forbidden(run.choices, wanted):
                run.take(call, is_allowed=False, schedule=schedule)
            else:
                skipped.append(position)
            position += 1
        trace = counterexample(contract, run, check_deadlock)
        if loop is not None and not trace:
            trace = endless_failure(contract, run, rounds or [run.candidates])
        diagnosis = trace.diagnosis if trace else run.diagnosis()
        run.close()
    except ConformanceError as departed:
        return Replayed(departed.trace, len(run.calls), error=departed.error)
    finally:
        with suppress(ConformanceError):  # Another error is already on its way.
            run.close()
    made = Replayed(trace, len(run.calls), run.candidates, diagnosis, tuple(skipped))
    return made._replace(has_reported_steps=run.has_reported_steps)


def _allowed(choices: Choices, wanted: Wanted) -> Action | None:
    if isinstance(wanted, Action):
        return wanted if choices.allows(wanted) else None
    like = filter(wanted.is_like, choices.like(wanted.name, wanted.args or ()))
    return next(filter(choices.allows, like), None)


def _forbidden(choices: Choices, wanted: Wanted) -> Action | None:
    if isinstance(wanted, Action):
        return choices.find_forbidden(wanted.name, [*map(encode, wanted.args)], wanted.__eq__)
    return choices.find_forbidden(wanted.name, wanted.args or (), wanted.is_like)


def counterexample(contract: Contract, run: DriverRun, check_deadlock: bool) -> Trace | None:
    """Returns a trace if the run has broken a property, or is in a deadlock that counts."""
    names = run.broken()
    if not names and not (check_deadlock and run.is_deadlocked()):
        return None
    broken = [item for item in contract.properties if item.name in names]
    return confirmed(contract, run, broken[:1], check_deadlock)


def confirmed(
    contract: Contract,
    run: DriverRun,
    broken: Sequence[Property],
    check_deadlock: bool,
) -> Trace:
    """Confirms and returns one of the runs that fit the driver, all of which must fail."""
    run.confirm_steps()
    steps = next(iter(run.candidates.values())).steps()
    trace = first_violation(contract.evaluator, steps, broken, check_deadlock)
    return replace(run.with_its_calls(trace), diagnosis=run.diagnosis())
