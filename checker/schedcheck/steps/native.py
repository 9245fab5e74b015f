"""The stepper's questions as the kernel answers them, in kernel/choices.c."""

import random

from schedcheck.backends.native.choosing import ChoosingActions
from schedcheck.backends.native.library import Policy
from schedcheck.backends.native.system import Kernel
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.python.step import Step
from schedcheck.limits import LIMITS
from schedcheck.tla.values import State


class KernelActions:
    """A spec's actions, compiled for the kernel.

    It raises `Unsupported` where there is no kernel or the spec is beyond it, and `NoValue` for an
    error of the spec.
    """

    def __init__(self, evaluator: Evaluator) -> None:
        self.kernel = Kernel(evaluator.spec)
        self._actions = ChoosingActions(self.kernel)

    def steps(self, state: State, most: int) -> list[Step] | None:
        """Returns every step, or None if they are at least `most` or need far more choices."""
        actions, tries = self._actions, most * LIMITS.steps.tries_for_a_step
        records = actions.find(state, actions.procedures, Policy.EVERY_CHOICE, tries)
        return None if records is None or len(records) >= most else [*map(actions.step, records)]

    def draw(self, state: State, seed: int, action: str | None = None) -> Step | None:
        """Tries the actions in a random order, each with random choices, until one has a step."""
        actions, tries = self._actions, LIMITS.steps.tries_for_a_draw
        pairs = zip(actions.alternatives, actions.procedures, strict=True)
        procedures = [each for item, each in pairs if action is None or action in item.names]
        random.Random(seed).shuffle(procedures)
        records = actions.find(state, procedures, Policy.RANDOM_CHOICES, tries, seed)
        return actions.step(records[0]) if records else None
