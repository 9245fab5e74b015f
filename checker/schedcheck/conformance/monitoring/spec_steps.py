"""Where a monitor gets the spec's steps from."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from schedcheck.backends.python.actions import changed_variables
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.python.step import Step
from schedcheck.conformance.monitoring.events import StepEvent
from schedcheck.steps.pattern import StepPattern
from schedcheck.steps.stepper import Stepper
from schedcheck.tla.tree import named_actions
from schedcheck.tla.values import State

StepsFrom = Callable[[State], Iterable[Step]]


class SpecSteps(Protocol):
    """Gives every step that a monitor asks for, or raises the limit that was reached."""

    def internal(self, state: State) -> Iterable[Step]:
        """Returns the steps that may be taken from the state without any event."""

    def fitting(self, event: StepEvent) -> StepsFrom:
        """Returns a function from a state to the steps that the event may stand for."""


class GuidedSteps:
    """Asks the stepper for the steps of one action at a time, and remembers nothing.

    That suits a log, which may be long and may never be in the same state twice.
    """

    def __init__(self, evaluator: Evaluator, internal: Sequence[str]) -> None:
        self._stepper = Stepper(evaluator, use_kernel=False)
        self._internal = [StepPattern(name) for name in internal]
        calls = named_actions(evaluator.spec.behaviour.next)
        self._unsettled = changed_variables(c for c in calls if c.definition.name in internal)

    def internal(self, state: State) -> Iterable[Step]:
        return (step for each in self._internal for step in self._stepper.steps(state, each).all())

    def fitting(self, event: StepEvent) -> StepsFrom:
        pattern = event.pattern
        if self._unsettled:
            # What an internal step can change afterwards says nothing about this step's choices.
            settled = {i: data for i, data in pattern.state.items() if i not in self._unsettled}
            pattern = pattern._replace(state=settled)
        return lambda state: self._stepper.steps(state, pattern).all()
