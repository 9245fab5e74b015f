"""This module represents TLA+ values in Python.

| TLA+ | Python |
|---|---|
| integer, string | `int`, `str` |
| Boolean | `TRUE` and `FALSE` below, because Python's `True` equals 1 |
| model value | `ModelValue` |
| function on `1..n` | `tuple` |
| any other function, record | `Fcn` |
| set | `frozenset`, or a `LazySet` that equals it |

Each value has one form, so `==` and `hash` are those of TLA+.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any, ClassVar, Final, TypeAlias

from schedcheck.limits import LIMITS
from schedcheck.tla.errors import EvalError, LimitExceeded

# TLA+ is untyped: every operator checks its own arguments as it runs.
Value: TypeAlias = Any
State: TypeAlias = tuple[Value, ...]


class Boolean:
    """This is the type of `TRUE` and `FALSE`, which are its only instances."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __bool__(self) -> bool:
        return self is TRUE

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name


TRUE: Final = Boolean("TRUE")
FALSE: Final = Boolean("FALSE")


def boolean(condition: bool) -> Boolean:
    return TRUE if condition else FALSE


class ModelValue:
    """A model value is a name from a `.cfg` file, and equals only itself."""

    __slots__ = ("name",)
    _by_name: ClassVar[dict[str, "ModelValue"]] = {}
    name: str

    def __new__(cls, name: str) -> "ModelValue":
        if name not in cls._by_name:
            cls._by_name[name] = super().__new__(cls)
            cls._by_name[name].name = name
        return cls._by_name[name]

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelValue, (self.name,)


class Fcn(dict[Value, Value]):
    """This is a function whose domain is not `1..n`. It is never changed once it is built."""

    __slots__ = ("_hash",)
    _hash: int

    def __hash__(self) -> int:  # type: ignore[override]
        try:
            return self._hash
        except AttributeError:
            self._hash = hash(frozenset(self.items()))
            return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Fcn, (dict(self),)


def function(mapping: dict[Value, Value]) -> Value:
    """Returns the canonical form of the function that has this graph."""
    if not mapping:
        return ()
    if 1 in mapping and all(index in mapping for index in range(2, len(mapping) + 1)):
        return tuple([mapping[index] for index in range(1, len(mapping) + 1)])
    return Fcn(mapping)


def pairs(value: Value) -> Iterable[tuple[Value, Value]]:
    """Returns the keys and values of a `tuple` or an `Fcn`."""
    return enumerate(value, 1) if type(value) is tuple else value.items()


class LazySet(ABC):
    """A lazy set answers membership without being built, as `Nat` and `SUBSET S` must."""

    _built: frozenset[Value] | None = None

    @abstractmethod
    def __contains__(self, element: Value) -> bool: ...

    @abstractmethod
    def describe(self) -> str:
        """Returns the set as a TLA+ expression."""

    def is_finite(self) -> bool:
        """Returns whether it is known to be finite. That is never known of a filter of `Nat`."""
        return False

    def generate(self) -> Iterator[Value]:
        """Yields the elements in any order, possibly with repeats."""
        raise EvalError(f"{self.describe()} is not known to be finite, so it cannot be listed")

    def size(self) -> int:
        return len(self.build())

    def least_size(self) -> int:
        """Returns a lower bound on its size that is known without building it."""
        return 0

    def build(self) -> frozenset[Value]:
        if self._built is None:
            elements, least, most = set(), self.least_size(), LIMITS.language.set_members
            for element in self.generate():
                elements.add(element)
                if least > most or len(elements) > most:
                    raise LimitExceeded(f"a set has more than {most:,} elements")
            self._built = frozenset(elements)
        return self._built

    def is_subset(self, outer: Value) -> bool:
        if self.is_finite():
            return all(map(outer.__contains__, self.build()))
        return bool(_infinite_sets().subseteq(self, outer))

    def __hash__(self) -> int:
        return hash(self.build()) if self.is_finite() else int(_infinite_sets().fingerprint(self))

    def __eq__(self, other: object) -> bool:
        if not is_set(other):
            return False
        if self.is_finite() and (not isinstance(other, LazySet) or other.is_finite()):
            return self.build() == other
        return bool(_infinite_sets().equal(self, other))


def _infinite_sets() -> ModuleType:
    """Imports that module late, because it depends on the subclasses of `LazySet`."""
    from schedcheck.tla import infinite_sets

    return infinite_sets


def is_set(value: Value) -> bool:
    return type(value) is frozenset or isinstance(value, LazySet)


def is_function(value: Value) -> bool:
    return type(value) is tuple or type(value) is Fcn


def kind(value: Value) -> str:
    """Returns a value's kind as messages name it. Values of different kinds do not compare."""
    return _KINDS.get(type(value)) or ("a set" if is_set(value) else "a function")


_KINDS: Final[dict[type, str]] = {
    int: "an integer",
    str: "a string",
    Boolean: "a Boolean",
    ModelValue: "a model value",
    frozenset: "a set",
    tuple: "a function",
    Fcn: "a function",
}
