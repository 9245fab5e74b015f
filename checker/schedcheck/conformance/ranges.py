"""Whether some arguments are among those that `Next` passes to an action, enabled or not."""

from collections.abc import Iterator, Mapping
from typing import Any

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.foreign.matching import matches
from schedcheck.limits import LIMITS
from schedcheck.search.breadth_first import BreadthFirstSearch, SearchBudget
from schedcheck.steps.instances import ActionInstances
from schedcheck.steps.stepper import Stepper
from schedcheck.tla.errors import EvalError
from schedcheck.tla.values import State


def sampled_states(evaluator: Evaluator) -> Iterator[State]:
    """Yields the first reachable states in breadth-first order, with some successors of each."""
    stepper, limits = Stepper(evaluator, use_kernel=False), LIMITS.steps

    def some_after(state: State | None) -> list[State]:
        found = stepper.steps(state, most=limits.sampled_steps)
        if isinstance(found.limit, EvalError):
            raise found.limit
        return [*dict.fromkeys(step.state for step in found.steps)]

    search = BreadthFirstSearch(some_after(None), lambda state: enumerate(some_after(state)))
    return (visit.node for visit in search.visits(SearchBudget(nodes=limits.sampled_states)))


def is_out_of_range(evaluator: Evaluator, action: str, args: Mapping[int, Any]) -> bool:
    """Returns whether `Next` never passes this plain data, given by position, to the action.

    A range that depends on the state is looked at in the sampled states. If the spec cannot be
    evaluated there, the arguments count as being in range.
    """
    instances = ActionInstances(evaluator, [action])
    try:
        states = [()] if instances.are_constant else sampled_states(evaluator)
        return not any(
            all(matches(call.args[index], data) for index, data in args.items())
            for state in states
            for call in instances.near(state, [*args.values()])
        )
    except EvalError:
        return False
