"""The arguments that `Next` passes to some actions in a state, whether or not they are enabled."""

import random
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import Any

from schedcheck.backends.python.evaluator import Bindings, Evaluator
from schedcheck.backends.python.step import Action
from schedcheck.foreign.reading import members_matching
from schedcheck.ir.actions import Exists, Invoke, Local, Part
from schedcheck.ir.walking import action_names, lowered, name_of, parts_in, towards_actions
from schedcheck.limits import LIMITS
from schedcheck.steps.interpreter import Interpreter, Way
from schedcheck.tla import sets
from schedcheck.tla.errors import EvalError
from schedcheck.tla.order import Order
from schedcheck.tla.tree import Binder, Node
from schedcheck.tla.values import State, Value, function

_Choose = Callable[[Value], Iterable[Value]]  # It returns the members of a set to try.


class ActionInstances:
    """Finds the instances of the named actions, such as `Finish(1)` and `Finish(2)` of `Finish`.

    It does not look inside those actions, nor inside the `opaque` ones. An action that is among
    `without_arguments` is given by its name alone.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        names: Collection[str],
        opaque: Collection[str] = (),
        without_arguments: Collection[str] = (),
    ) -> None:
        self._evaluator, self._order = evaluator, evaluator.spec.order
        self._names, self._ends = frozenset(names), {*names, *opaque}
        self._without_arguments = without_arguments
        self._below = cache(self._leading_to_the_actions)
        parts = parts_in(lowered(evaluator.spec, evaluator.spec.behaviour.next), self._below)
        self.are_constant = not any(node.reads for part in parts for node in passed_on_by(part))
        self._listed = lru_cache(LIMITS.steps.remembered_states)(
            lambda state: [*dict.fromkeys(self._among(state, self._order.listed))]
        )

    def listed(self, state: State) -> list[Action]:
        """Returns all the instances in a state that is not wide."""
        return self._listed(() if self.are_constant else state)

    def drawn(self, state: State, seed: int) -> list[Action]:
        """Returns a random instance for each place where `Next` has one of the actions."""
        return [*self._among(state, partial(_random_members, self._order, random.Random(seed)))]

    def near(self, state: State, args: Sequence[Any]) -> Iterator[Action]:
        """Yields first the instances that choose some of this plain data, and then others.

        Of a large set it tries only the members that match, or else one at random.
        """

        def choose(members: Value) -> Iterable[Value]:
            given = [item for data in args for item in members_matching(members, data)]
            if _is_few(members):
                return dict.fromkeys([*given, *self._order.each(members)])
            return given or _random_members(self._order, random.Random(0), members)

        return self._among(state, choose)

    def _leading_to_the_actions(self, part: Part) -> list[Part]:
        below = () if name_of(part) in self._ends else towards_actions(part)
        return [child for child in below if not self._names.isdisjoint(action_names(child))]

    def _among(self, state: State, choose: _Choose) -> Iterator[Action]:
        evaluator = self._evaluator
        for parts, scopes in _Choosing(evaluator, state, choose).descents(self._below):
            if isinstance(part := parts[-1], Invoke) and (name := name_of(part)) in self._names:
                written = () if name in self._without_arguments else part.source.written
                try:
                    args = tuple(evaluator.value(each, state, (), scopes[-1]) for each in written)
                except EvalError:
                    continue  # An argument may have a value only where the action is enabled.
                yield Action(name, args)


class _Choosing(Interpreter):
    """Tries only the members of each domain that a function chooses."""

    def __init__(self, evaluator: Evaluator, state: State, choose: _Choose) -> None:
        super().__init__(evaluator, state)
        self._choose = choose

    def members(self, part: Exists, binder: Binder, names: Bindings, way: Way) -> Iterable[Value]:
        return self._choose(self.evaluator.value(binder.domain, self.state, (), names))


def passed_on_by(part: Part) -> list[Node]:
    """Returns the expressions from which a part of `Next` takes the arguments of its actions."""
    if isinstance(part, Exists):
        return [binder.domain for binder in part.source.binders]
    if isinstance(part, Invoke):
        return [*part.source.args, *part.source.written]
    return [part.source.value] if isinstance(part, Local) else []


def _is_few(members: Value) -> bool:
    if isinstance(members, sets.Interval):
        return members.high - members.low < LIMITS.steps.listed
    return type(members) is frozenset


def _random_members(order: Order, chance: random.Random, members: Value) -> list[Value]:
    """Returns one member, or none if the draw misses. A lazy set is not built."""
    draw = partial(_random_members, order, chance)
    match members:
        case sets.Interval():
            return [chance.randint(members.low, members.high)]
        case sets.Powerset():
            base = order.listed(members.base)
            size = chance.randint(0, min(len(base), chance.choice([3, len(base)])))
            return [frozenset(chance.sample(base, size))]
        case sets.Functions():
            keys = order.sort(members.ranges)
            graph = {key: item for key in keys for item in draw(members.ranges[key])}
            return [function(graph)] if len(graph) == len(keys) else []
        case sets.Union():
            return draw(chance.choice(members.parts))
        case sets.Restricted():
            return [item for item in draw(members.base) if item in members]
    listed = order.listed(members)
    return [chance.choice(listed)] if listed else []
