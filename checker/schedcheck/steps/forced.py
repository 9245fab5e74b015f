"""What each action would do in a state if its guards let it, and which of its guards are false."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from schedcheck.backends.python.evaluator import Bindings, Evaluator
from schedcheck.backends.python.step import Action
from schedcheck.ir.actions import Exists, Guard, Invoke, Part
from schedcheck.ir.walking import action_names, name_of, towards_actions
from schedcheck.limits import LIMITS
from schedcheck.steps.interpreter import Below, Descent, FalseGuard, Interpreter, Way
from schedcheck.tla.errors import EvalError
from schedcheck.tla.values import State


class BoundAction(NamedTuple):
    """An action with its arguments, and its body with the bindings under which that runs."""

    action: Action
    part: Part
    bindings: Bindings


class ForcedInterpreter(Interpreter):
    """Goes on past each false guard, and records it in the way.

    Past a false guard an expression may have no value. The part that holds it is then skipped.
    """

    def __init__(self, evaluator: Evaluator, state: State) -> None:
        super().__init__(evaluator, state)
        self._depth = 0

    def instances(self) -> Iterator[BoundAction]:
        """Yields each action of `Next`. One whose arguments come from an empty set has none."""
        for descent in self.descents(_towards_named_actions):
            if action := self._action_of(descent):
                yield BoundAction(action, descent.parts[-1], descent.scopes[-1])

    def forced_ways(self, instance: BoundAction) -> Iterable[Way]:
        """Returns the first ways through the action. One that has no false guard is a step."""
        start = self.start._replace(is_within_an_action=True)
        return self.ways(instance.part, instance.bindings, start)

    def end(self, way: Way) -> State:
        """Returns the state after the way. A variable that was given no value keeps its own."""
        pairs = zip(self.state, way.after, strict=True)
        return tuple(old if new is None else new for old, new in pairs)

    def _action_of(self, descent: Descent) -> Action | None:
        """Returns the innermost named operator, or None if one of its arguments has no value."""
        if isinstance(last := descent.parts[-1], Exists) and action_names(last):
            return Action(" or ".join(sorted(action_names(last))))
        for part, names in zip(descent.parts[::-1], descent.scopes[::-1], strict=True):
            if isinstance(part, Invoke) and name_of(part):
                args = (self.evaluator.value(a, self.state, (), names) for a in part.source.written)
                try:
                    return Action(name_of(part), tuple(args))
                except EvalError:
                    return None
        return Action("Next")

    def descend(self, above: Descent, below: Below) -> Iterator[Descent]:
        try:
            yield from super().descend(above, below)
        except EvalError:
            return  # The actions below a domain that has no value have no instances.

    def ways(self, part: Part, names: Bindings, way: Way) -> Iterable[Way]:
        if self._depth == LIMITS.steps.forced_depth:
            return [way]
        self.evaluator.run.meter.spend(1)
        found: list[Way] = []
        self._depth += 1
        try:
            found.extend(islice(super().ways(part, names, way), LIMITS.steps.forced_ways))
        except EvalError:
            return found or [way]
        finally:
            self._depth -= 1
        return found

    def evaluated(self, part: Part, names: Bindings, way: Way) -> Iterable[Way]:
        ways = super().evaluated(part, names, way)
        if not isinstance(part, Guard):
            return ways
        passed = way.guards_passed + 1
        return [each if each.false_guards else each._replace(guards_passed=passed) for each in ways]

    def blocked(self, part: Part, names: Bindings, way: Way) -> Iterable[Way]:
        guard = FalseGuard(part.source, names, way.after)
        return [way._replace(false_guards=(*way.false_guards, guard))]


def _towards_named_actions(part: Part) -> Sequence[Part]:
    return towards_actions(part) if action_names(part) else ()
