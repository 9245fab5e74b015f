"""A state's labelled steps: all of them where they are few, and else one that is drawn."""

import random
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from schedcheck.backends.native.choosing import ChoosingActions
from schedcheck.backends.native.library import Policy
from schedcheck.backends.native.system import Kernel, NoValue
from schedcheck.backends.python.evaluator import Evaluator, Step
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.values import State

_TRIES_FOR_A_STEP = 20  # most choices lead to none
_TRIES_FOR_A_DRAW = 2_000  # for each action
_LISTED_FOR_A_DRAW = 2_000


class Stepper:
    """The evaluator's, which can only draw from the first steps that it lists."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    def steps(self, state: State, most: int) -> list[Step] | None:
        """In no particular order. None if there are more, or far more choices to go through."""
        steps = [*islice(self._evaluator.steps(state), most + 1)]
        return steps if len(steps) <= most else None

    def draw(self, state: State, seed: int, action: str | None = None) -> Step | None:
        """Of any action with that name on its path. None does not show that there is no step."""
        by_action: dict[str, list[Step]] = {}
        for step in islice(self._evaluator.steps(state), _LISTED_FOR_A_DRAW):
            if action is None or any(name == action for name, _, _ in step.path):
                by_action.setdefault(step.action.name, []).append(step)
        chance = random.Random(seed)
        return chance.choice(chance.choice([*by_action.values()])) if by_action else None


class NativeStepper(Stepper):
    """Where the kernel finds no value, the evaluator is asked, and raises with line and cause."""

    def __init__(self, evaluator: Evaluator) -> None:
        super().__init__(evaluator)
        self.actions = ChoosingActions(Kernel(evaluator.spec))

    def steps(self, state: State, most: int) -> list[Step] | None:
        actions = self.actions
        actions.kernel.level = self._evaluator.level
        with suppress(NoValue, Unsupported):
            records = actions.find(
                state, actions.procedures, Policy.EVERY_CHOICE, most * _TRIES_FOR_A_STEP
            )
            return None if records is None or len(records) > most else [*map(actions.step, records)]
        return super().steps(state, most)

    def draw(self, state: State, seed: int, action: str | None = None) -> Step | None:
        actions, procedures = self.actions, [*self._procedures(action)]
        actions.kernel.level = self._evaluator.level
        random.Random(seed).shuffle(procedures)
        with suppress(NoValue, Unsupported):
            records = actions.find(
                state, procedures, Policy.RANDOM_CHOICES, _TRIES_FOR_A_DRAW, seed
            )
            return actions.step(records[0]) if records else None
        return super().draw(state, seed, action)

    def _procedures(self, action: str | None) -> Iterator[int]:
        pairs = zip(self.actions.alternatives, self.actions.procedures, strict=True)
        return (procedure for item, procedure in pairs if action is None or action in item.names)


def stepper(evaluator: Evaluator) -> Stepper:
    """The kernel's, unless there is none or the spec is beyond it."""
    try:
        return NativeStepper(evaluator)
    except Unsupported:
        return Stepper(evaluator)
