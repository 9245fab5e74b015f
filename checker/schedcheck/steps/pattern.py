"""What a caller knows of the steps that it asks for."""

from collections.abc import Mapping
from typing import Any, Final, NamedTuple

from schedcheck.backends.python.step import Action, Step
from schedcheck.foreign.data import encode
from schedcheck.foreign.matching import matches
from schedcheck.tla.tree import Binder, Node
from schedcheck.tla.values import State


class StepPattern(NamedTuple):
    """A partial description of a step. `args`, `state` and `chosen` hold plain data, as a log does.

    `state` only narrows the choices. A step that disagrees with it may still be given, so that the
    caller can report the difference. `agrees_with` tells those apart.
    """

    action: str | None = None  # The step goes through the operator with this name.
    args: Mapping[int, Any] = {}  # These are that operator's arguments, by position.
    state: Mapping[int, Any] = {}  # These are the next values of variables, by index.
    chosen: Mapping[Binder, list[Any]] = {}  # Only these members are tried for a name of an `\E`.
    target: State | None = None  # The step leads to exactly this state.
    formula: Node | None = None  # This action stands in for `Next`.

    @staticmethod
    def of(action: Action) -> "StepPattern":
        """Returns the pattern of the steps that go through the action with these arguments."""
        return StepPattern(action.name, dict(enumerate(map(encode, action.args))))

    def is_on_the_path_of(self, step: Step) -> bool:
        """Returns whether the step goes through the pattern's action with its arguments."""
        return self.action is None or any(
            name == self.action
            and all(i < len(args) and matches(args[i], data) for i, data in self.args.items())
            for name, args, _ in step.path
        )

    def agrees_with(self, state: State) -> bool:
        """Returns whether the state has the values that the pattern gives its variables."""
        return all(matches(state[index], data) for index, data in self.state.items())


ANY_STEP: Final = StepPattern()
