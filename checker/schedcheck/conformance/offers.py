"""The guarded calls that `Next` ranges over in a state, whether or not they are enabled."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from schedcheck.backends.python.evaluator import Action, Bindings, Evaluator, each_binding
from schedcheck.conformance.actions import DriverActions, passed_on_by
from schedcheck.conformance.moves import MOST_LISTED, REMEMBERED_STATES
from schedcheck.foreign.reading import members_matching
from schedcheck.ir.actions import Exists, Invoke, Local, Part
from schedcheck.ir.walking import action_names, name_of, parts_in
from schedcheck.tla import sets
from schedcheck.tla.errors import EvalError
from schedcheck.tla.order import Order
from schedcheck.tla.values import State, Value, function

_Choose = Callable[[Value], Iterable[Value]]  # the members of a set to try


class Offers:
    def __init__(self, evaluator: Evaluator, actions: DriverActions) -> None:
        self._evaluator, self._actions, self._order = evaluator, actions, evaluator.spec.order
        read = (node for part in parts_in(actions.next, self._below) for node in passed_on_by(part))
        self.are_constant = not any(node.reads for node in read)
        self._listed = lru_cache(REMEMBERED_STATES)(
            lambda state: [*dict.fromkeys(self._among(state, self._order.listed))]
        )

    def listed(self, state: State) -> list[Action]:
        """Of a state that is not wide."""
        return self._listed(() if self.are_constant else state)

    def drawn(self, state: State, seed: int) -> list[Action]:
        """One for each place where `Next` has a guarded action."""
        return [*self._among(state, partial(_random_members, self._order, random.Random(seed)))]

    def near(self, state: State, args: Sequence[Any]) -> Iterator[Action]:
        """Those that choose one of this data come first. A large set gives only one more."""

        def choose(members: Value) -> Iterable[Value]:
            given = [item for data in args for item in members_matching(members, data)]
            if _is_few(members):
                return dict.fromkeys([*given, *self._order.each(members)])
            return given or _random_members(self._order, random.Random(0), members)

        return self._among(state, choose)

    def _below(self, part: Part) -> list[Part]:
        guarded = self._actions.guarded
        return [p for p in self._actions.below(part) if not guarded.isdisjoint(action_names(p))]

    def _among(self, state: State, choose: _Choose) -> Iterator[Action]:
        evaluator, actions = self._evaluator, self._actions

        def calls(part: Part, names: Bindings, outer: frozenset[Part]) -> Iterator[Action]:
            name, scopes = name_of(part), iter([names])
            if isinstance(part, Invoke) and name in actions.driven and name in actions.guarded:
                written = () if name in actions.chosen else part.source.written
                with suppress(EvalError):
                    yield Action(name, tuple(evaluator.value(a, state, (), names) for a in written))
            if part in outer or not (below := self._below(part)):
                return
            if isinstance(part, Invoke | Local):
                scopes = iter([evaluator.entered(part.source, state, (), names)])
            elif isinstance(part, Exists):
                domains = (evaluator.value(b.domain, state, (), names) for b in part.source.binders)
                scopes = each_binding(part.source, map(choose, domains), names)
            for scope in scopes:
                for child in below:
                    yield from calls(child, scope, outer | {part})

        return calls(actions.next, {}, frozenset())


def _is_few(members: Value) -> bool:
    if isinstance(members, sets.Interval):
        return members.high - members.low < MOST_LISTED
    return type(members) is frozenset


def _random_members(order: Order, chance: random.Random, members: Value) -> list[Value]:
    """One, or none if the draw misses. A lazy set is not built."""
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
