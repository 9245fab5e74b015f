"""This module reproduces a current TLC's order on values, which decides what `CHOOSE` picks."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from schedcheck.limits import LIMITS
from schedcheck.tla.errors import LimitExceeded
from schedcheck.tla.printing import brief
from schedcheck.tla.sets import Functions, Interval, Powerset, cardinality, elements
from schedcheck.tla.values import (
    Boolean,
    LazySet,
    ModelValue,
    Value,
    is_function,
    pairs,
)


class Order:
    """TLC orders names by when it first read them, so each spec has an order of its own."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = [*dict.fromkeys(names)]
        self._rank = {name: rank for rank, name in enumerate(self.names)}
        self._sorted = lru_cache(maxsize=1 << 14)(self.sort)

    def add(self, name: str) -> None:
        """Ranks a new string after all the others."""
        if name not in self._rank:
            self._rank[name] = len(self.names)
            self.names.append(name)
            self._sorted.cache_clear()

    def key(self, value: Value) -> tuple[Any, ...]:
        if type(value) is int:
            return 1, value
        if type(value) is str:
            return 2, self._rank.get(value, len(self._rank)), value
        if type(value) is ModelValue:
            return 0, self._rank.get(value.name, len(self._rank)), value.name
        if type(value) is Boolean:
            return 3, bool(value)
        if is_function(value):
            graph = sorted([(self.key(k), self.key(v)) for k, v in pairs(value)])
            return 4, len(graph), [k for k, _ in graph], graph  # The domains count first.
        if isinstance(value, LazySet) and not value.is_finite():  # TLC need not sort to choose
            raise LimitExceeded(f"{value.describe()} may be infinite, so it cannot be put in order")
        members = elements(value)
        return 5, len(members), sorted(map(self.key, members))

    def sort(self, values: Iterable[Value]) -> tuple[Value, ...]:
        return tuple(sorted(values, key=self.key))

    def each(self, members: Value) -> Iterable[Value]:
        """Returns a set's elements, least first.

        A set that can be generated in order is not built.
        """
        if type(members) is frozenset:
            return self._sorted(members)
        if isinstance(members, Interval | Powerset | Functions):
            return members.generate(self.listed)
        return self._sorted(elements(members))

    def listed(self, members: Value) -> tuple[Value, ...]:
        if cardinality(members) > (most := LIMITS.language.set_members):
            raise LimitExceeded(f"{brief(members)} has more than {most:,} elements")
        return tuple(self.each(members))
