"""The spec's steps from a state, by the call that takes them.

The kernel lists them where they are few. A state with more is wide: there a call is drawn, and
the evaluator finds the steps of that one call.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from schedcheck.backends.python.evaluator import Action, Evaluator, Step
from schedcheck.conformance.actions import DriverActions
from schedcheck.foreign.matching import matches
from schedcheck.steps.guide import Guide, StepPattern
from schedcheck.steps.stepper import Stepper, stepper
from schedcheck.tla.errors import InputError, LimitExceeded
from schedcheck.tla.tree import RUN
from schedcheck.tla.values import State
from schedcheck.trace.confirm import NotConfirmed
from schedcheck.trace.itf import encode

MOST_LISTED = 500
REMEMBERED_STATES = 20_000
_REMEMBERED_SPECS = 2


class Listing(NamedTuple):
    """Every step from one state."""

    steps: list[Step]
    internal: list[Step]
    by_call: dict[Action, list[Step]]
    by_name: dict[str, list[Action]]


@lru_cache(_REMEMBERED_SPECS)
def stepper_of(evaluator: Evaluator) -> Stepper:
    """A driver's run has no TLCGet("level"), which the evaluator says and the kernel does not."""
    return Stepper(evaluator) if evaluator.spec.behaviour.next.reads & RUN else stepper(evaluator)


class Moves:
    """`unmatched` gives the error for an action that can happen and has no method."""

    def __init__(
        self, evaluator: Evaluator, actions: DriverActions, unmatched: Callable[[str], InputError]
    ) -> None:
        self._evaluator, self._actions, self._unmatched = evaluator, actions, unmatched
        self._guide = Guide(evaluator)
        self._confirmed: set[State] = set()
        self.listed = lru_cache(REMEMBERED_STATES)(self._listed)
        self._of_one_call = lru_cache(REMEMBERED_STATES)(self._guided)

    def _listed(self, state: State) -> Listing | None:
        """None for a wide state."""
        source = stepper_of(self._evaluator)
        if (steps := source.steps(state, MOST_LISTED)) is None:
            drawn = (source.draw(state, 0, name) for name in self._actions.unmatched)
            self._sorted(state, [*filter(None, drawn)])
            return None
        return self._sorted(state, steps)

    def _sorted(self, state: State, steps: list[Step]) -> Listing:
        listing = Listing(steps, [], {}, {})
        for step in steps:
            if call := self._actions.call_for(step):
                listing.by_call.setdefault(call, []).append(step)
            elif self._actions.is_internal(step):
                listing.internal.append(step)
            elif step.state != state:
                raise self._unmatched(step.action.name)
        for call in listing.by_call:
            listing.by_name.setdefault(call.name, []).append(call)
        return listing

    def of_call(self, state: State, call: Action) -> Sequence[Step]:
        listing = self.listed(state)
        return listing.by_call.get(call, ()) if listing else self._of_one_call(state, call)

    def _guided(self, state: State, call: Action) -> list[Step]:
        steps = self.described(state, call.name, [*map(encode, call.args)])
        return [step for step in steps if self._actions.call_for(step) == call]

    def described(self, state: State, name: str, args: Sequence[Any]) -> list[Step]:
        """Those through the named action, whose first arguments are this plain data."""
        return self.fitting(state, StepPattern(name, dict(enumerate(args))))

    def fitting(self, state: State, pattern: StepPattern) -> list[Step]:
        """Those with the pattern's action and arguments, whatever state they lead to."""
        if listing := self.listed(state):
            return [step for step in listing.steps if _fits(step, pattern)]
        return self._guide.steps(state, pattern._replace(state={}))

    def internal(self, state: State) -> list[Step]:
        if listing := self.listed(state):
            return listing.internal
        steps = (s for name in self._actions.internal for s in self.described(state, name, ()))
        return [*filter(self._actions.is_internal, steps)]

    def draw(self, state: State, name: str, seed: int) -> Action | None:
        """A call of the action. None does not show that there is no such call."""
        step = stepper_of(self._evaluator).draw(state, seed, name)
        return self._actions.call_for(step) if step else None

    def first_calls(self, state: State) -> Iterator[Action]:
        """Some that change the state. It is slow in a wide one, but finds what draws miss."""
        with suppress(LimitExceeded):
            for step in islice(self._evaluator.steps(state), MOST_LISTED):
                if step.state != state and (call := self._actions.call_for(step)):
                    yield call

    def has_a_step(self, state: State) -> bool:
        if listing := self.listed(state):
            return bool(listing.steps)
        step = stepper_of(self._evaluator).draw(state, 0)
        return step is not None or next(self._evaluator.successors(state), None) is not None

    def confirm(self, states: Iterable[State]) -> None:
        """That the evaluator lists the same steps. Those of a wide state are its own already."""
        for state in states:
            listing = None if state in self._confirmed else self.listed(state)
            if listing and set(listing.steps) != set(self._evaluator.steps(state)):
                at = self._evaluator.spec.behaviour.next.at
                raise NotConfirmed("the kernel and the evaluator find different steps", at)
            self._confirmed.add(state)


def _fits(step: Step, pattern: StepPattern) -> bool:
    return pattern.action is None or any(
        name == pattern.action
        and all(i < len(args) and matches(args[i], data) for i, data in pattern.args.items())
        for name, args, _ in step.path
    )
