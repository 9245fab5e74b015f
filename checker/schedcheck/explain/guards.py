"""What each action would do in a state if its guards let it, and which guard does not."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, assert_never

from schedcheck.backends.python.evaluator import Action, Bindings, Evaluator
from schedcheck.backends.python.runtime import Partial
from schedcheck.ir.actions import (
    Assign,
    Choice,
    Conditional,
    Conjunction,
    Exists,
    ForAll,
    Guard,
    Invoke,
    Local,
    Part,
    Pick,
)
from schedcheck.ir.walking import action_names, children, lowered, name_of, towards_actions
from schedcheck.tla.errors import EvalError
from schedcheck.tla.tree import Node
from schedcheck.tla.values import State

_MOST_WAYS = 50  # through one action
_MOST_DEPTH = 40  # of calls, for an action that is recursive


class Obstacle(NamedTuple):
    """A guard that is false, or a choice that has nothing to choose from."""

    node: Node
    bindings: Bindings
    after: Partial


class Way(NamedTuple):
    after: Partial
    obstacles: tuple[Obstacle, ...] = ()
    passed: int = 0  # how many guards come before the first obstacle

    def blocked(self, node: Node, bindings: Bindings) -> "Way":
        return self._replace(obstacles=(*self.obstacles, Obstacle(node, bindings, self.after)))


class Instance(NamedTuple):
    action: Action
    part: Part
    bindings: Bindings


class Forcing:
    def __init__(self, evaluator: Evaluator, state: State) -> None:
        self._evaluator, self._state = evaluator, state

    def instances(self) -> Iterator[Instance]:
        """An action whose arguments come from an empty set is given by its name alone."""
        spec = self._evaluator.spec
        return self._instances(lowered(spec, spec.behaviour.next), {}, Action("Next"), 0)

    def _instances(
        self, part: Part, names: Bindings, action: Action, depth: int
    ) -> Iterator[Instance]:
        evaluator, step = self._evaluator, (self._state, ())
        if not action_names(part) or depth > _MOST_DEPTH:
            yield Instance(action, part, names)
            return
        scopes = [names]
        try:
            if isinstance(part, Invoke | Local):
                scopes = [evaluator.entered(part.source, *step, names)]
            elif isinstance(part, Exists):
                scopes = [*evaluator.instances(part.source, *step, names)]
            if isinstance(part, Invoke) and name_of(part):
                args = (evaluator.value(arg, *step, names) for arg in part.source.written)
                action = Action(name_of(part), tuple(args))
        except EvalError:
            return
        if not scopes:
            yield Instance(Action(" or ".join(sorted(action_names(part)))), part, names)
        for scope in scopes:
            for inner in towards_actions(part):
                yield from self._instances(inner, scope, action, depth + 1)

    def ways(self, instance: Instance) -> list[Way]:
        start = Way((None,) * len(self._state))
        return [*islice(self._ways(instance.part, instance.bindings, start, 0), _MOST_WAYS)]

    def end(self, way: Way) -> State:
        """A variable that could not be given a value keeps its own."""
        pairs = zip(self._state, way.after, strict=True)
        return tuple(old if new is None else new for old, new in pairs)

    def _ways(self, part: Part, names: Bindings, way: Way, depth: int) -> Iterator[Way]:
        """Past a false guard an expression may have no value, and is then left out."""
        has_one = False
        with suppress(EvalError):
            for found in self._through(part, names, way, depth + 1) if depth < _MOST_DEPTH else ():
                has_one = True
                yield found
        if not has_one:
            yield way

    def _through(self, part: Part, names: Bindings, way: Way, depth: int) -> Iterator[Way]:
        evaluator, step = self._evaluator, (self._state, way.after)
        evaluator.run.meter.spend(1)
        match part:
            case Guard() | Assign() | Pick() | ForAll():
                found = evaluator.ways(part.source, *step, names)
                passed = way.passed + (isinstance(part, Guard) and not way.obstacles)
                yield from (Way(after, way.obstacles, passed) for after, _ in found)
                yield from () if found else [way.blocked(part.source, names)]
            case Conjunction():
                ways = [way]
                for inner in part.parts:
                    longer = (new for old in ways for new in self._ways(inner, names, old, depth))
                    ways = [*islice(longer, _MOST_WAYS)]
                yield from ways
            case Choice():
                for inner in children(part):
                    yield from self._ways(inner, names, way, depth)
            case Conditional():
                arm = part.then if evaluator.holds(part.test, *step, names) else part.otherwise
                yield from self._ways(arm.part, names, way, depth)
            case Invoke() | Local():
                scope = evaluator.entered(part.source, *step, names)
                yield from self._ways(children(part)[0], scope, way, depth)
            case Exists():
                scopes = [*evaluator.instances(part.source, *step, names)]
                for scope in scopes:
                    yield from self._ways(part.body, scope, way, depth)
                yield from () if scopes else [way.blocked(part.source, names)]
            case _:
                assert_never(part)
