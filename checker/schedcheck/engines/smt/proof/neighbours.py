"""Drawing states that are near known ones, and so are likely to satisfy the same invariant."""

import random
from collections.abc import Sequence

from schedcheck.engines.smt.proof.abstract_domains import AbstractDomain
from schedcheck.tla.sets import elements
from schedcheck.tla.tree import Const, Node, walk
from schedcheck.tla.values import State, Value, function, is_function, is_set, pairs

_MOST_DIGITS = 6  # An integer with no bound stays far from overflowing.


class Neighbours:
    """Changes a few parts of a state within their domains, with a bias towards boundary values."""

    def __init__(
        self, formulas: Sequence[Node], domains: Sequence[AbstractDomain], chance: random.Random
    ) -> None:
        self._domains, self._chance = domains, chance
        literals = (node.value for node in walk(*formulas) if isinstance(node, Const))
        self._literals = sorted({0, *(value for value in literals if type(value) is int)})

    def of(self, states: Sequence[State]) -> State:
        chance = self._chance
        state = [*chance.choice(states)]
        for _ in range(chance.choice((1, 1, 2, 3)) if state else 0):
            index = chance.randrange(len(state))
            if chance.random() < 0.2:
                state[index] = chance.choice(states)[index]
            else:
                state[index] = self._changed(state[index], self._domains[index])
        return tuple(state)

    def _changed(self, value: Value, domain: AbstractDomain) -> Value:
        chance = self._chance
        if chance.random() < 0.2:
            return self._any(domain)
        if is_set(value) and domain.universe:
            return elements(value) ^ {chance.choice([*domain.universe])}
        if is_function(value) and domain.entries:
            graph = dict(pairs(value))
            if keys := [key for key in domain.entries if key in graph]:
                key = chance.choice(keys)
                return function(graph | {key: self._changed(graph[key], domain.entries[key])})
        return self._any(domain)

    def _any(self, domain: AbstractDomain) -> Value:
        chance, options = self._chance, [*domain.scalars]
        if domain.integers:
            options.append(self._any_integer(domain))
        if domain.universe is not None:
            density = chance.choice((0, chance.random(), 1))
            options.append(frozenset(item for item in domain.universe if chance.random() < density))
        if domain.entries is not None:
            keys = [
                key for key in domain.entries if key in domain.required or chance.random() < 0.5
            ]
            if domain.is_sequence:
                keys = [*range(1, chance.randint(len(domain.required), len(domain.entries)) + 1)]
            options.append(function({key: self._any(domain.entries[key]) for key in keys}))
        return chance.choice(options)

    def _any_integer(self, domain: AbstractDomain) -> int:
        chance, low, high = self._chance, min(domain.integers), max(domain.integers)
        literal, size = chance.choice(self._literals), 10 ** chance.randint(1, _MOST_DIGITS)
        boundaries = [low, high, literal, literal, -literal, literal + chance.choice((-1, 1))]
        others = [chance.choice(sorted(domain.integers)), chance.randint(low, high)]
        options = [*boundaries, *others, chance.randint(-size, size)]
        return chance.choice([number for number in options if domain.has_integer(number)])
