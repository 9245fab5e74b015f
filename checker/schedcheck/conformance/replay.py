"""Running a fixed list of calls on a new driver."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from schedcheck.backends.python.evaluator import Action
from schedcheck.conformance.candidates import Candidates, ConformanceError
from schedcheck.conformance.choices import Choices
from schedcheck.conformance.contract import Contract
from schedcheck.conformance.loops import ROUNDS, endless_failure
from schedcheck.conformance.monitor import ConformanceMonitor
from schedcheck.conformance.saved_calls import Saved, SavedCall, check_skipped
from schedcheck.tla.errors import InputError, suggestion
from schedcheck.tla.spec import Property
from schedcheck.tla.values import State
from schedcheck.trace.confirm import first_violation
from schedcheck.trace.itf import encode
from schedcheck.trace.trace import Trace

Wanted = Action | SavedCall


class Replayed(NamedTuple):
    trace: Trace | None  # of a broken property, or of the code leaving the spec
    calls_made: int
    end_states: Iterable[State] = ()
    diagnosis: str = ""
    skipped: tuple[int, ...] = ()  # the positions of the calls that were not made
    error: BaseException | None = None  # what the code raised
    has_reported_steps: bool = False


def replay(
    contract: Contract,
    calls: Iterable[Wanted],
    check_deadlock: bool,
    loop: Sequence[Wanted] | None = None,
) -> Replayed:
    """A call that is neither enabled nor guarded when its turn comes is skipped.

    The calls of `loop` come last, `ROUNDS` times, and liveness is judged as if that never ended.
    """
    try:
        return contract.watchdog.watch(partial(_replay, contract, [*calls], check_deadlock, loop))
    except ConformanceError as hang:
        return Replayed(hang.trace, len(hang.trace.calls or ()))


def replay_saved(
    contract: Contract,
    calls: Sequence[SavedCall],
    check_deadlock: bool,
    saved: Saved,
    loop: Sequence[SavedCall] | None = None,
) -> Replayed:
    """Replays a kept test or a trace, and raises `InputError` if its calls no longer fit."""
    every = [*calls, *[*(loop or ())] * ROUNDS]
    for name in dict.fromkeys(call.name for call in every):
        if name not in contract.actions.driven:
            hint = suggestion(name, contract.actions.driven)
            raise InputError(f"the driver takes no action {name}.{hint}", saved.at)
    replayed = replay(contract, calls, check_deadlock, loop)
    if replayed.skipped and not replayed.trace:
        is_whole = not replayed.has_reported_steps
        check_skipped(contract.setup, every, replayed.skipped, saved, is_whole)
        if not replayed.calls_made:
            raise InputError("none of the calls was possible, so nothing was checked", saved.at)
    return replayed


def _replay(
    contract: Contract, calls: list[Wanted], check_deadlock: bool, loop: Sequence[Wanted] | None
) -> Replayed:
    follower, skipped, rounds = ConformanceMonitor(contract), [], list[Candidates]()
    try:
        follower.start()
        for position, wanted in enumerate([*calls, *[*(loop or ())] * ROUNDS]):
            if follower.broken() or (check_deadlock and follower.is_deadlocked()):
                break
            if loop and position >= len(calls) and (position - len(calls)) % len(loop) == 0:
                rounds.append(follower.candidates)
            if call := _allowed(follower.choices, wanted):
                follower.take(call)
            elif call := _forbidden(follower.choices, wanted):
                follower.take(call, is_allowed=False)
            else:
                skipped.append(position)
        trace = counterexample(contract, follower, check_deadlock)
        if loop is not None and not trace:
            trace = endless_failure(contract, follower, rounds or [follower.candidates])
        diagnosis = trace.diagnosis if trace else follower.diagnosis()
        follower.close()
    except ConformanceError as departed:
        return Replayed(departed.trace, len(follower.calls), error=departed.error)
    finally:
        with suppress(ConformanceError):
            follower.close()
    made = Replayed(trace, len(follower.calls), follower.candidates, diagnosis, tuple(skipped))
    return made._replace(has_reported_steps=follower.has_reported_steps)


def _allowed(choices: Choices, wanted: Wanted) -> Action | None:
    if isinstance(wanted, Action):
        return wanted if choices.allows(wanted) else None
    like = filter(wanted.is_like, choices.like(wanted.name, wanted.args or ()))
    return next(filter(choices.allows, like), None)


def _forbidden(choices: Choices, wanted: Wanted) -> Action | None:
    if isinstance(wanted, Action):
        return choices.find_forbidden(wanted.name, [*map(encode, wanted.args)], wanted.__eq__)
    return choices.find_forbidden(wanted.name, wanted.args or (), wanted.is_like)


def counterexample(
    contract: Contract, follower: ConformanceMonitor, check_deadlock: bool
) -> Trace | None:
    names = follower.broken()
    if not names and not (check_deadlock and follower.is_deadlocked()):
        return None
    broken = [item for item in contract.properties if item.name in names]
    return confirmed(contract, follower, broken[:1], check_deadlock)


def confirmed(
    contract: Contract,
    follower: ConformanceMonitor,
    broken: Sequence[Property],
    check_deadlock: bool,
) -> Trace:
    """One of the runs that fit the driver, all of which fail."""
    follower.confirm_steps()
    steps = next(iter(follower.candidates.values())).steps()
    trace = first_violation(contract.evaluator, steps, broken, check_deadlock)
    contract.evaluator.level = None
    return replace(trace, calls=tuple(follower.calls), diagnosis=follower.diagnosis())
