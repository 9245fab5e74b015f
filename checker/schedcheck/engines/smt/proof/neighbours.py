"""Drawing states that are near known ones, and so are likely to satisfy the same invariant."""

import random
from collections.abc import Sequence

from schedcheck.engines.smt.proof.shapes import Shape
from schedcheck.tla.sets import elements
from schedcheck.tla.tree import Const, Node, walk
from schedcheck.tla.values import State, Value, function, is_function, is_set, pairs

_MOST_DIGITS = 6  # An integer with no bound stays far from overflowing.


class Neighbours:
    """Changes a few parts of a state within their shapes, with a bias towards boundary values."""

    def __init__(
        self, formulas: Sequence[Node], shapes: Sequence[Shape], chance: random.Random
    ) -> None:
        self._shapes, self._chance = shapes, chance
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
                state[index] = self._changed(state[index], self._shapes[index])
        return tuple(state)

    def _changed(self, value: Value, shape: Shape) -> Value:
        chance = self._chance
        if chance.random() < 0.2:
            return self._any(shape)
        if is_set(value) and shape.universe:
            return elements(value) ^ {chance.choice([*shape.universe])}
        if is_function(value) and shape.entries:
            graph = dict(pairs(value))
            if keys := [key for key in shape.entries if key in graph]:
                key = chance.choice(keys)
                return function(graph | {key: self._changed(graph[key], shape.entries[key])})
        return self._any(shape)

    def _any(self, shape: Shape) -> Value:
        chance, options = self._chance, [*shape.scalars]
        if shape.integers:
            options.append(self._any_integer(shape))
        if shape.universe is not None:
            density = chance.choice((0, chance.random(), 1))
            options.append(frozenset(item for item in shape.universe if chance.random() < density))
        if shape.entries is not None:
            keys = [key for key in shape.entries if key in shape.required or chance.random() < 0.5]
            if shape.is_sequence:
                keys = [*range(1, chance.randint(len(shape.required), len(shape.entries)) + 1)]
            options.append(function({key: self._any(shape.entries[key]) for key in keys}))
        return chance.choice(options)

    def _any_integer(self, shape: Shape) -> int:
        chance, low, high = self._chance, min(shape.integers), max(shape.integers)
        literal, size = chance.choice(self._literals), 10 ** chance.randint(1, _MOST_DIGITS)
        boundaries = [low, high, literal, literal, -literal, literal + chance.choice((-1, 1))]
        others = [chance.choice(sorted(shape.integers)), chance.randint(low, high)]
        options = [*boundaries, *others, chance.randint(-size, size)]
        return chance.choice([number for number in options if shape.has_integer(number)])
