"""This module has the set operators, and lazy sets for those that are too large or infinite."""

import itertools
import math
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache

from schedcheck.limits import LIMITS
from schedcheck.tla.errors import EvalError
from schedcheck.tla.printing import brief
from schedcheck.tla.values import (
    Fcn,
    LazySet,
    Value,
    function,
    is_function,
    is_set,
    kind,
    pairs,
)

_ENOUGH_BITS = 64  # No size that matters needs more bits.
Lister = Callable[[Value], Collection[Value]]


def wrong_kind(wanted: str, value: Value) -> EvalError:
    return EvalError(f"expected {wanted}, but {brief(value)} is {kind(value)}")


def checked_set(value: Value) -> Value:
    if not is_set(value):
        raise wrong_kind("a set", value)
    return value


def elements(value: Value) -> frozenset[Value]:
    if type(value) is frozenset:
        return value
    built: frozenset[Value] = checked_set(value).build()
    return built


def is_finite(value: Value) -> bool:
    """Returns whether the set is known to be finite, so that it can be listed."""
    return type(value) is frozenset or bool(checked_set(value).is_finite())


def cardinality(value: Value) -> int:
    return len(value) if type(value) is frozenset else int(checked_set(value).size())


def least_size(value: Value) -> int:
    return len(value) if type(value) is frozenset else int(value.least_size())


def member(element: Value, members: Value) -> bool:
    return element in (members if type(members) is frozenset else checked_set(members))


def subseteq(inner: Value, outer: Value) -> bool:
    if type(inner) is not frozenset:
        return bool(checked_set(inner).is_subset(checked_set(outer)))
    if type(outer) is frozenset:
        return inner <= outer
    return all(map(checked_set(outer).__contains__, inner))


class Described(LazySet):
    """This infinite set, such as `Nat`, is known only by its membership test."""

    def __init__(self, text: str, test: Callable[[Value], bool]) -> None:
        self._text = text
        self._test = test

    def __contains__(self, element: Value) -> bool:
        return self._test(element)

    def describe(self) -> str:
        return self._text


class Filtered(LazySet):
    """This is `{x \\in S : P}` where S cannot be listed. It may be finite or infinite."""

    def __init__(self, base: LazySet, name: str, test: Callable[[Value], bool]) -> None:
        self._base, self._name, self._test = base, name, test

    def __contains__(self, element: Value) -> bool:
        return element in self._base and self._test(element)

    def describe(self) -> str:
        return f"{{{self._name} \\in {self._base.describe()} : ...}}"


NAT = Described("Nat", lambda value: type(value) is int and value >= 0)
INT = Described("Int", lambda value: type(value) is int)
STRING = Described("STRING", lambda value: type(value) is str)
ANY = Described("Any", lambda _: True)


class Interval(LazySet):
    """This is `low..high`, for an interval that is too long to build."""

    def __init__(self, low: int, high: int) -> None:
        self.low = low
        self.high = high

    def __contains__(self, element: Value) -> bool:
        return type(element) is int and self.low <= element <= self.high

    def describe(self) -> str:
        return f"{self.low}..{self.high}"

    def is_finite(self) -> bool:
        return True

    def generate(self, _listed: Lister = elements) -> Iterator[Value]:
        return iter(range(self.low, self.high + 1))

    def size(self) -> int:
        return self.high - self.low + 1

    def least_size(self) -> int:
        return self.size()


@lru_cache(maxsize=2048)
def interval(low: Value, high: Value) -> Value:
    for bound in (low, high):
        if type(bound) is not int:
            raise wrong_kind("an integer", bound)
    if high - low < LIMITS.language.built_interval:
        return frozenset(range(low, high + 1))
    return Interval(low, high)


class Powerset(LazySet):
    """This is `SUBSET base`."""

    def __init__(self, base: Value) -> None:
        self.base = checked_set(base)

    def __contains__(self, element: Value) -> bool:
        return is_set(element) and subseteq(element, self.base)

    def describe(self) -> str:
        return f"SUBSET {brief(self.base)}"

    def is_finite(self) -> bool:
        return is_finite(self.base)

    def generate(self, listed: Lister = elements) -> Iterator[Value]:
        base = listed(self.base)
        for count in range(len(base) + 1):
            yield from map(frozenset, itertools.combinations(base, count))

    def size(self) -> int:
        return 1 << cardinality(self.base)

    def least_size(self) -> int:
        return 1 << min(least_size(self.base), _ENOUGH_BITS)


class Functions(LazySet):
    """These functions map each key into its own set, as in `[S -> T]`, `[a: S]` and `S \\X T`."""

    def __init__(self, ranges: dict[Value, Value]) -> None:
        self.ranges = {key: checked_set(members) for key, members in ranges.items()}

    def __contains__(self, element: Value) -> bool:
        ranges = self.ranges
        if not is_function(element) or len(element) != len(ranges):
            return False
        return all(key in ranges and item in ranges[key] for key, item in pairs(element))

    def describe(self) -> str:
        texts = {key: brief(members) for key, members in self.ranges.items()}
        if len(texts) > 1 and type(factors := function(texts)) is tuple:
            return " \\X ".join(f"({t})" if "\\" in t or "SUBSET" in t else t for t in factors)
        if texts and all(type(key) is str for key in texts):
            return f"[{', '.join(f'{key} : {texts[key]}' for key in sorted(texts))}]"
        return f"[{brief(frozenset(texts))} -> {next(iter(texts.values()), '{}')}]"

    def _is_empty(self) -> bool:
        return any(is_finite(part) and not cardinality(part) for part in self.ranges.values())

    def is_finite(self) -> bool:
        return all(map(is_finite, self.ranges.values())) or self._is_empty()

    def generate(self, listed: Lister = elements) -> Iterator[Value]:
        if self._is_empty():
            return iter(())
        keys = list(listed(frozenset(self.ranges)))
        if is_sequence := type(function(self.ranges)) is tuple:
            keys.sort()
        choices = itertools.product(*(listed(self.ranges[key]) for key in keys))
        return choices if is_sequence else (Fcn(zip(keys, each, strict=True)) for each in choices)

    def size(self) -> int:
        return 0 if self._is_empty() else math.prod(map(cardinality, self.ranges.values()))

    def least_size(self) -> int:
        return math.prod(map(least_size, self.ranges.values()))


class Sequences(LazySet):
    """This is `Seq(base)`."""

    def __init__(self, base: Value) -> None:
        self.base = checked_set(base)

    def __contains__(self, element: Value) -> bool:
        return type(element) is tuple and all(map(self.base.__contains__, element))

    def describe(self) -> str:
        return f"Seq({brief(self.base)})"

    def is_finite(self) -> bool:
        return is_finite(self.base) and not cardinality(self.base)

    def generate(self) -> Iterator[Value]:
        return iter([()]) if self.is_finite() else super().generate()


class Union(LazySet):
    """This is a union of sets, of which at least one is lazy."""

    def __init__(self, parts: list[Value]) -> None:
        self.parts = [checked_set(part) for part in parts]

    def __contains__(self, element: Value) -> bool:
        return any(element in part for part in self.parts)

    def describe(self) -> str:
        return " \\cup ".join(map(brief, self.parts))

    def is_finite(self) -> bool:
        return all(map(is_finite, self.parts))

    def generate(self) -> Iterator[Value]:
        return itertools.chain.from_iterable(map(elements, self.parts))

    def least_size(self) -> int:
        return max(map(least_size, self.parts), default=0)


class Restricted(LazySet):
    """This is a lazy set's intersection with another if `inside`, and else their difference."""

    def __init__(self, base: LazySet, other: Value, inside: bool) -> None:
        self.base = base
        self.other = checked_set(other)
        self.inside = inside

    def __contains__(self, element: Value) -> bool:
        return element in self.base and (element in self.other) == self.inside

    def describe(self) -> str:
        operator = "\\cap" if self.inside else "\\"
        return f"({brief(self.base)} {operator} {brief(self.other)})"

    def is_finite(self) -> bool:
        return self.base.is_finite()

    def generate(self) -> Iterator[Value]:
        return (item for item in self.base.generate() if (item in self.other) == self.inside)

    def least_size(self) -> int:
        is_known = not self.inside and type(self.other) is frozenset
        return self.base.least_size() - len(self.other) if is_known else 0


def union(left: Value, right: Value) -> Value:
    if type(left) is frozenset and type(right) is frozenset:
        return left | right
    return Union([left, right])


def big_union(parts: Value) -> Value:
    return union_of(list(elements(parts)))


def union_of(members: list[Value]) -> Value:
    if all(type(part) is frozenset for part in members):
        return frozenset().union(*members)
    # The parts are sorted by their text. The order of hashes varies between processes, and the
    # order of values would build them.
    return Union(sorted(members, key=brief))


def intersection(left: Value, right: Value) -> Value:
    if type(right) is frozenset or not is_finite(left):
        left, right = right, left
    if type(left) is not frozenset:
        return Restricted(checked_set(left), right, inside=True)
    if type(right) is frozenset:
        return left & right
    return frozenset(filter(checked_set(right).__contains__, left))


def difference(left: Value, right: Value) -> Value:
    if type(left) is not frozenset:
        return Restricted(checked_set(left), right, inside=False)
    if type(right) is frozenset:
        return left - right
    return frozenset(itertools.filterfalse(checked_set(right).__contains__, left))


def function_set(domain: Value, codomain: Value) -> Value:
    return Functions(dict.fromkeys(elements(domain), codomain))


def record_set(*fields_and_sets: Value) -> Value:
    return Functions(dict(zip(fields_and_sets[::2], fields_and_sets[1::2], strict=True)))


def product(*factors: Value) -> Value:
    return Functions(dict(enumerate(factors, 1)))
