"""The stepper's steps from a state, sorted into a driver's calls and internal steps.

A state's steps are listed once where they are few. A state with more is wide. There a call is
drawn, and only the steps of that one call are looked for.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.python.step import Action, Step
from schedcheck.conformance.actions import DriverActions
from schedcheck.limits import LIMITS
from schedcheck.steps.instances import ActionInstances
from schedcheck.steps.pattern import StepPattern
from schedcheck.steps.stepper import FoundSteps, Stepper, shared_stepper
from schedcheck.tla.errors import InputError
from schedcheck.tla.values import State
from schedcheck.trace.confirm import NotConfirmed


class SortedSteps(NamedTuple):
    """Every step from one state, and the same steps by the call that takes them."""

    steps: list[Step]
    internal: list[Step]
    by_call: dict[Action, list[Step]]
    by_name: dict[str, list[Action]]


class Moves:
    """Sorts and remembers the steps of the states that a driver's runs visit."""

    def __init__(
        self, evaluator: Evaluator, actions: DriverActions, unmatched: Callable[[str], InputError]
    ) -> None:
        """`unmatched` makes the error for an action that can happen and has no method."""
        self._actions, self._unmatched = actions, unmatched
        self._stepper = shared_stepper(evaluator)
        self._reference = Stepper(evaluator, use_kernel=False)
        self._confirmed: set[State] = set()
        self.listed = lru_cache(LIMITS.steps.remembered_states)(self._listed)
        self._of_one_call = lru_cache(LIMITS.steps.remembered_states)(self._sought)
        self.guarded_calls = ActionInstances(
            evaluator,
            actions.guarded.intersection(actions.driven),
            opaque=[*actions.driven, *actions.internal],
            without_arguments=actions.chosen,
        )

    def _listed(self, state: State) -> SortedSteps | None:
        """Returns None for a wide state. It raises if some step has no method."""
        found = _first_steps(self._stepper, state)
        if found.is_complete:
            return self._sorted(state, found.steps)
        drawn = (self._stepper.draw(state, 0, name) for name in self._actions.unmatched)
        self._sorted(state, [*filter(None, drawn)])
        return None

    def _sorted(self, state: State, steps: list[Step]) -> SortedSteps:
        listing = SortedSteps(steps, [], {}, {})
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
        """Returns every step that the call can take."""
        listing = self.listed(state)
        return listing.by_call.get(call, ()) if listing else self._of_one_call(state, call)

    def _sought(self, state: State, call: Action) -> list[Step]:
        steps = self.fitting(state, StepPattern.of(call))
        return [step for step in steps if self._actions.call_for(step) == call]

    def described(self, state: State, name: str, args: Sequence[Any]) -> list[Step]:
        """Returns the steps through the named action whose first arguments are this plain data."""
        return self.fitting(state, StepPattern(name, dict(enumerate(args))))

    def fitting(self, state: State, pattern: StepPattern) -> list[Step]:
        """Returns the steps with the pattern's action and arguments, wherever they lead."""
        if listing := self.listed(state):
            return [*filter(pattern.is_on_the_path_of, listing.steps)]
        return self._stepper.steps(state, pattern._replace(state={})).all()

    def internal(self, state: State) -> list[Step]:
        """Returns every step that the code may take without a call."""
        if listing := self.listed(state):
            return listing.internal
        steps = (s for name in self._actions.internal for s in self.described(state, name, ()))
        return [*filter(self._actions.is_internal, steps)]

    def draw(self, state: State, name: str, seed: int) -> Action | None:
        """Draws a call of the action. None does not show that there is no such call."""
        step = self._stepper.draw(state, seed, name)
        return self._actions.call_for(step) if step else None

    def first_calls(self, state: State) -> list[Action]:
        """Returns some calls that change the state. It is slow, but finds what draws miss."""
        steps = _first_steps(self._reference, state).steps
        return [*filter(None, (self._actions.call_for(s) for s in steps if s.state != state))]

    def has_a_step(self, state: State) -> bool:
        listing = self.listed(state)
        return bool(listing.steps) if listing else self._stepper.has_a_step(state)

    def confirm(self, states: Iterable[State]) -> None:
        """Raises unless the evaluator lists the same steps. A wide state's are its own already."""
        for state in states:
            listing = None if state in self._confirmed else self.listed(state)
            if listing and set(listing.steps) != set(self._reference.steps(state).all()):
                at = self._reference.evaluator.spec.behaviour.next.at
                raise NotConfirmed("the kernel and the evaluator find different steps", at)
            self._confirmed.add(state)


def _first_steps(stepper: Stepper, state: State) -> FoundSteps:
    return stepper.steps(state, most=LIMITS.steps.listed, work=LIMITS.steps.patient_work)
