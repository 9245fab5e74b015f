"""Symbolic values. Wherever one is expected, a concrete value may stand instead."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Final, TypeAlias

from schedcheck.backends.python.operators import LazyFunction
from schedcheck.backends.smt.encoding.circuit import YES, Lit, Valuation
from schedcheck.backends.smt.encoding.numbers import Num
from schedcheck.tla.values import Boolean, Fcn, ModelValue, Value, boolean, function

Symbolic: TypeAlias = Any
Option: TypeAlias = tuple[Lit, Symbolic]


@dataclass(eq=False, slots=True)
class Bit:
    """A Boolean."""

    lit: Lit
    compared: tuple[Symbolic, ...] = ()  # The operands, if it is a comparison of two integers.


@dataclass(eq=False, slots=True)
class Atom:
    """A string or a model value: a literal for each that it can be."""

    cases: dict[Value, Lit]


@dataclass(eq=False, slots=True)
class SymbolicFunction:
    """A function, record or sequence: for each possible key, whether it is there and its value."""

    entries: dict[Value, Option]
    sources: tuple[Option, ...] = ()  # the functions that it was merged from


@dataclass(eq=False, slots=True)
class SymbolicSet:
    """A set: a literal for each possible element. `extras` have too many values to list."""

    known: dict[Value, Lit]
    extras: list[Option] = field(default_factory=list)
    only: Symbolic = None  # its element, if it has exactly one
    # Its size from that of the sets it was made from. Z3 cannot easily relate two counts.
    count: Callable[[], Symbolic] | None = None
    size: Symbolic = None

    def options(self) -> list[Option]:
        return [*((lit, value) for value, lit in self.known.items()), *self.extras]


@dataclass(eq=False, slots=True)
class Family:
    """A set that is kept as its recipe, as `SUBSET S` or `[S -> T]`."""

    recipe: str  # interval, powerset, functions, sequences, union, filter or guarded
    parts: tuple[Any, ...]
    listed: SymbolicSet | None = None


@dataclass(eq=False, slots=True)
class Rule:
    """A function that is computed a point at a time."""

    domain: Symbolic
    at: Callable[[Symbolic], Symbolic]


@dataclass(eq=False, slots=True)
class Mixed:
    """One option for each kind that the value can be."""

    options: list[Option]


SYMBOLIC_TYPES: Final = frozenset(
    {Bit, Num, Atom, SymbolicFunction, SymbolicSet, Family, Rule, Mixed}
)
_KINDS: Final[dict[type, str]] = {
    **dict.fromkeys((Boolean, Bit), "boolean"),
    **dict.fromkeys((int, Num), "integer"),
    **dict.fromkeys((str, ModelValue, Atom), "atom"),
    **dict.fromkeys((tuple, Fcn, LazyFunction, SymbolicFunction, Rule), "function"),
}


def is_concrete(value: Symbolic) -> bool:
    return type(value) not in SYMBOLIC_TYPES


def kind_of(value: Symbolic) -> str:
    """Not for a `Mixed`."""
    return _KINDS.get(type(value), "set")


def by_kind(value: Symbolic) -> list[Option]:
    return value.options if type(value) is Mixed else [(YES, value)]


def from_lit(lit: Lit) -> Symbolic:
    return boolean(lit == YES) if abs(lit) == YES else Bit(lit)


def to_lit(value: Bit | Boolean) -> Lit:
    return value.lit if isinstance(value, Bit) else YES if value else -YES


def concrete(value: Symbolic, truth: Valuation) -> Value:
    """What a stored value is, in one of Z3's answers."""
    match value:
        case Bit():
            return boolean(bool(truth(value.lit)))
        case Num() if value.term:
            return truth(value.term)
        case Num(is_table=False, bits=[*bits, sign]):
            return sum(truth(bit) << i for i, bit in enumerate(bits)) - (truth(sign) << len(bits))
        case Num(cases=dict(cases)) | Atom(cases=cases):
            return next((item for item, lit in cases.items() if truth(lit)), next(iter(cases)))
        case SymbolicFunction():
            present = value.entries.items()
            return function(
                {key: concrete(item, truth) for key, (lit, item) in present if truth(lit)}
            )
        case SymbolicSet():
            return frozenset(concrete(item, truth) for lit, item in value.options() if truth(lit))
        case Mixed():
            chosen = (item for lit, item in value.options if truth(lit))
            return concrete(next(chosen, value.options[0][1]), truth)
    return value
