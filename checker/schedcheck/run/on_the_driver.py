"""Replaying an engine's counterexample on the driver."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from schedcheck.backends.python.step import Action, Step
from schedcheck.conformance.driver.contract import Contract
from schedcheck.conformance.replaying.replay import replay
from schedcheck.engines.fuzz.failures import known_failure
from schedcheck.engines.fuzz.shrinking import shrunk
from schedcheck.explain.races import OnTheDriver
from schedcheck.explain.rerun import steps_with_closing
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.search.reference import DEADLOCK
from schedcheck.tla.errors import InputError, OutOfResources
from schedcheck.trace.trace import CONFORMANCE, Trace


class DriverReplay(NamedTuple):
    """What came of running a counterexample's calls on the driver."""

    note: str = ""
    calls: Sequence[Action] | None = None  # if the driver went the counterexample's way
    failure: Trace | None = None  # if it did something else that is wrong
    loop: int | None = None  # the first of the calls that, repeated, show a liveness failure


def replay_on_driver(
    check: Check, trace: Trace, on_failure: Callable[[DriverReplay], None] = lambda _: None
) -> DriverReplay:
    """`on_failure` is told of a failure of the driver's own before that is shrunk."""
    other = check.implemented
    is_regression_test = other is not None and check.goal.expects == "violated"
    if other and is_regression_test:
        design = other.model.manifest.designs[other.design or ""]
        is_regression_test = trace.property not in design.violates
    properties = [*map(other.property, check.goal.claims)] if other and is_regression_test else []
    contract = Contract(other or check.setup, check.options, properties)
    for state in trace.states()[:-1] if other is None else ():
        contract.moves.listed(state)  # raises if a method is missing
    steps = steps_with_closing(check.setup.evaluator, trace)[1:]
    calls = [call for step in steps if (call := contract.actions.call_for(step))]
    check_deadlock = is_regression_test and trace.property == DEADLOCK
    replayed, loop = replay(contract, calls, check_deadlock), None
    is_followed = replayed.calls_made == len(calls)
    if trace.loop is not None and is_followed and not other and not replayed.trace:
        start = len([*filter(contract.actions.call_for, steps[: trace.loop])])
        endless = [replace(p, always=(), initially=(), each_step=()) for p in check.properties]
        own = contract.about([item for item in endless if item.name == trace.property])
        replayed = replay(own, calls[:start], False, calls[start:])
        is_followed = not replayed.skipped
        if replayed.trace and replayed.trace.loop is not None:
            replayed, loop = replayed._replace(trace=None), start
    if failure := replayed.trace:
        if name := known_failure(contract.setup, check.options, failure):
            return DriverReplay(
                f"The driver cannot replay it, because of the known failure `{name}`."
            )
        source = f"{check.setup.design or 'the spec'}'s counterexample to {trace.property}"
        how = "left the spec" if failure.property == CONFORMANCE else "broke it too"
        note = f"The driver {how} while replaying {source}."
        on_failure(DriverReplay(note, failure=failure))
        if not (check.saved or (failure.departure and failure.departure.is_hang)):
            failure = shrunk(contract, failure, check_deadlock)
        return DriverReplay(note, failure=failure)
    if other:
        note = f"The code passes the same calls. It implements the design {other.design}."
        return DriverReplay(note if is_regression_test else "")
    end = trace.steps[-1 if trace.loop is None else trace.loop].state
    if is_followed and end in replayed.end_states:
        return DriverReplay(replayed.diagnosis, calls, loop=loop)
    return DriverReplay("On the same calls, the driver took another path that the spec allows.")


def reordering(check: Check, trace: Trace) -> OnTheDriver | None:
    """Runs a `Conformance` failure's steps on the driver, in any order. A crash has its stack."""
    departure = trace.departure
    # A schedule fits only its own order of the calls, so another order would show nothing.
    if trace.calls is None or departure is None or trace.scheduled:
        return None
    if departure.is_hang or departure.is_crash or departure.is_in_close:
        return None
    contract = cache(lambda: Contract(check.setup, check.options, ()))

    def fails(steps: Sequence[Step]) -> bool | None:
        calls = [*filter(None, map(contract().actions.call_for, steps))]
        try:
            replayed = replay(contract(), calls, check_deadlock=False)
        except (InputError, OutOfResources):  # This order has no verdict, so it shows no race.
            return None
        return True if replayed.trace else None if replayed.skipped else False

    return fails
