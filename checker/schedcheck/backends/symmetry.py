"""A group of renamings, under which a search takes the states of an orbit for one.

The values that a group moves are its points. They are model values, strings or integers.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, permutations, product
from random import Random
from typing import NamedTuple

from msgspec import Struct

from schedcheck.limits import LIMITS
from schedcheck.tla.sets import elements
from schedcheck.tla.values import State, Value, function, is_function, is_set, pairs


@dataclass(eq=False)
class ValueType:
    """A type says where in a value the points are: a 1 may be a node here, and a count there.

    It may describe values of several kinds, and be its own part. A part with no type is never
    renamed.
    """

    member: "ValueType | None" = None
    key: "ValueType | None" = None
    value: "ValueType | None" = None  # This is for the keys that are not among the fields.
    fields: dict[Value, "ValueType"] = field(default_factory=dict)

    def parts(self) -> Iterator["ValueType"]:
        return filter(None, (self.member, self.key, self.value, *self.fields.values()))


class Point(NamedTuple):
    """A point is a value, wherever that has this type."""

    type: ValueType
    value: Value


Renaming = Mapping[Point, Value]


def image(value: Value, of_type: ValueType | None, renaming: Renaming) -> Value:
    if of_type is None:
        return value
    if is_function(value):
        return function(
            {
                image(key, of_type.key, renaming): image(
                    item, of_type.fields.get(key, of_type.value), renaming
                )
                for key, item in pairs(value)
            }
        )
    if is_set(value) and of_type.member:
        return frozenset(image(item, of_type.member, renaming) for item in elements(value))
    return value if is_set(value) else renaming.get(Point(of_type, value), value)


class Group(Struct, frozen=True):
    """A group has every permutation within each block, unless it lists the ones that it has."""

    blocks: Sequence[Sequence[Point]]
    types: Sequence[ValueType | None]  # Each variable has one.
    listed: Sequence[Sequence[int]] = ()  # Each gives the images of `points`, by their indexes.

    @property
    def points(self) -> list[Point]:
        return [*chain(*self.blocks)]

    @property
    def order(self) -> int:
        return len(self.listed) or math.prod(math.factorial(len(block)) for block in self.blocks)

    def is_listed(self, has_a_view: bool) -> bool:
        """Whether a search tries each permutation, and does not sort and refine."""
        limits = LIMITS.search
        most = limits.listed_permutations_with_a_view if has_a_view else limits.listed_permutations
        return bool(self.listed) or self.order <= most

    def _indexes(self) -> list[list[int]]:
        numbers = count()
        return [[next(numbers) for _ in block] for block in self.blocks]

    def permutations(self) -> Sequence[Sequence[int]]:
        """Lists the whole group, which must be small."""
        return self.listed or [
            [*chain(*each)] for each in product(*map(permutations, self._indexes()))
        ]

    def any_permutation(self, chance: Random) -> Sequence[int]:
        if self.listed:
            return chance.choice(self.listed)
        return [number for block in self._indexes() for number in chance.sample(block, len(block))]

    def renaming(self, permutation: Sequence[int]) -> Renaming:
        points = self.points
        return {
            point: points[number].value for point, number in zip(points, permutation, strict=True)
        }

    def renamed(self, state: State, renaming: Renaming) -> State:
        return tuple(image(*typed, renaming) for typed in zip(state, self.types, strict=True))
