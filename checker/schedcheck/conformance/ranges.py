"""Whether some arguments are among those that `Next` passes to an action, enabled or not."""

from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.conformance.actions import DriverActions
from schedcheck.conformance.offers import Offers
from schedcheck.foreign.matching import matches
from schedcheck.plan.manifest import DriverSettings
from schedcheck.tla.errors import EvalError
from schedcheck.tla.values import State

_SAMPLED_STATES, _SAMPLED_SUCCESSORS = 2_000, 200


def sampled_states(evaluator: Evaluator) -> Iterator[State]:
    """Yields the first reachable states in breadth-first order, with some successors of each."""
    seen = dict.fromkeys(islice(evaluator.initial_states(), _SAMPLED_SUCCESSORS))
    pending = deque(seen)
    yield from pending.copy()
    while pending and len(seen) < _SAMPLED_STATES:
        for state in [*islice(evaluator.successors(pending.popleft()), _SAMPLED_SUCCESSORS)]:
            if state not in seen:
                seen[state] = None
                pending.append(state)
                yield state


def is_out_of_range(evaluator: Evaluator, action: str, args: Mapping[int, Any]) -> bool:
    """Returns whether `Next` never passes this plain data, given by position, to the action.

    A range that depends on the state is looked at in the sampled states. If the spec cannot be
    evaluated there, the arguments count as being in range.
    """
    actions = DriverActions(evaluator.spec, [action], DriverSettings(guarded=[action]))
    offers = Offers(evaluator, actions)
    try:
        states = [()] if offers.are_constant else sampled_states(evaluator)
        return not any(
            all(matches(call.args[index], data) for index, data in args.items())
            for state in states
            for call in offers.near(state, [*args.values()])
        )
    except EvalError:
        return False
