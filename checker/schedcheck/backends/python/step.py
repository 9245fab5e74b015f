"""A step of a spec and the action that takes it, as every backend reports them."""

from typing import NamedTuple

from schedcheck.tla.printing import show
from schedcheck.tla.values import State, Value


class Action(NamedTuple):
    """An operator of the spec with the values of its arguments, such as `Finish(2)`."""

    name: str
    args: tuple[Value, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(show, self.args))})" if self.args else self.name


# A path lists the named operators from `Next` inward. Each has its name, its arguments, and whether
# its body is a disjunction or an `\E`.
Path = tuple[tuple[str, tuple[Value, ...], bool], ...]


class Step(NamedTuple):
    """The state that a step leads to, and the operators that `Next` went through to take it.

    The path of an initial state is empty.
    """

    state: State
    path: Path

    @property
    def action(self) -> Action:
        """The operator that the last choice led to, rather than a helper that it calls."""
        if not self.path:
            return Action("Next")
        name, args, _ = self.path[-1]
        for outer_name, outer_args, is_choice in reversed(self.path):
            if is_choice:
                break
            name, args = outer_name, outer_args
        return Action(name, args)
