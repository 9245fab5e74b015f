"""The values that a variable is guessed to take. The guess is one more thing to prove."""

import itertools
import math
from collections.abc import Collection, Container, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field

from schedcheck.backends.smt.encoding.circuit import NO, YES, Lit
from schedcheck.backends.smt.encoding.numbers import Integer, Num, bounds
from schedcheck.backends.smt.encoding.operators import Operators
from schedcheck.backends.smt.encoding.symbolic import Symbolic, by_kind, kind_of
from schedcheck.backends.smt.encoding.values import MAX_ELEMENTS
from schedcheck.tla.errors import LimitExceeded
from schedcheck.tla.printing import brief, in_reading_order
from schedcheck.tla.sets import elements
from schedcheck.tla.values import Fcn, Value, is_function, is_set, pairs

_MAX_SPARSE = 8  # more integers than this are taken as a range
_BOUNDS_TO_TRY = 4  # for an integer, before it is taken to have none
_MAX_UNIVERSE = 5_000
_LONG_QUEUE = 64
_MAX_COMBINATIONS = 1_000


@dataclass
class Shape:
    scalars: dict[Value, None] = field(default_factory=dict)  # Booleans, strings, model values
    integers: set[int] = field(default_factory=set)
    is_range: bool = False  # every integer between the least and the greatest too
    times_widened: int = 0
    universe: dict[Value, None] | None = None  # of a set
    entries: dict[Value, "Shape"] | None = None  # of a function
    required: set[Value] = field(default_factory=set)  # the keys that are always there
    is_sequence: bool = True

    @property
    def is_unbounded(self) -> bool:
        return self.times_widened > _BOUNDS_TO_TRY

    def include(self, value: Value) -> None:
        if type(value) is int:
            self.integers.add(value)
            self.is_range |= len(self.integers) > _MAX_SPARSE
        elif is_function(value):
            graph = dict(pairs(value))
            if self.entries is None:
                self.entries, self.required = {}, set(graph)
            self.required.intersection_update(graph)
            self.is_sequence &= type(value) is tuple
            self.entries |= {key: Shape() for key in _new(graph.keys(), self.entries)}
            for key, item in graph.items():
                self.entries[key].include(item)
        elif is_set(value):
            self.universe = self.universe or {}
            self.universe.update(dict.fromkeys(_new(elements(value), self.universe)))
        else:
            self.scalars[value] = None

    def absorb(self, other: "Shape") -> None:
        self.scalars |= other.scalars
        self.integers |= other.integers
        self.is_range |= other.is_range or len(self.integers) > _MAX_SPARSE
        self.times_widened = max(self.times_widened, other.times_widened)
        if other.universe is not None:
            self.universe = (self.universe or {}) | other.universe
        if other.entries is not None:
            if self.entries is None:
                self.entries, self.required = {}, set(other.required)
            self.required &= other.required
            self.is_sequence &= other.is_sequence
            for key, shape in other.entries.items():
                self.entries.setdefault(key, Shape()).absorb(shape)

    def alike_entries(self, fields: Set[Value]) -> "Shape | None":
        """What any entry can be, unless the entries are fields that each mean something else."""
        shapes = list((self.entries or {}).values())
        kinds = {(bool(s.integers), s.universe is None, s.entries is None) for s in shapes}
        is_tuple = len(shapes) <= 4 and len(self.required) == len(shapes) and len(kinds) > 1
        if is_tuple or not shapes or not fields.isdisjoint(self.entries or ()):
            return None
        merged = Shape()
        for shape in shapes:
            merged.absorb(shape)
        return merged

    def level(self, fields: Set[Value]) -> None:
        """What one node was seen to do, any node is taken to do."""
        merged = self.alike_entries(fields)
        for shape in (self.entries or {}).values():
            if merged:
                shape.absorb(merged)
            shape.level(fields)

    def lengthen(self, value: Value) -> None:
        """A queue that has reached its end gets room for half as much again."""
        if (
            type(value) is tuple
            and self.is_sequence
            and len(self.required) < len(value) == len(self.entries or ())
        ):
            self.include((value + value[: len(value) // 2])[: max(_LONG_QUEUE, len(value))])

    def members(self) -> Iterator[Value]:
        """Of any set in it."""
        yield from self.universe or ()
        for shape in (self.entries or {}).values():
            yield from shape.members()

    def lack(self, value: Value, place: str) -> str | None:
        """The bound that a value at this place goes beyond, in words."""
        if type(value) is int and self.integers:
            span = f"{min(self.integers)}..{max(self.integers)}"
            return None if self.has_integer(value) else f"{place} \\in {span}, with {value}"
        if is_function(value) and self.entries is not None:
            graph = dict(pairs(value))
            if type(value) is tuple and self.is_sequence and len(value) > len(self.entries):
                return f"Len({place}) <= {len(self.entries)}, with {len(value)} items"
            if keys := _new(graph, self.entries):
                domain = brief(frozenset(self.entries))
                return f"DOMAIN {place} \\subseteq {domain}, with {brief(keys[0])}"
            inner = (self.entries[k].lack(v, f"{place}[{brief(k)}]") for k, v in graph.items())
            return next(filter(None, inner), None)
        if is_set(value) and self.universe is not None:
            new = _new(elements(value), self.universe)
            return (
                f"{place} \\subseteq {brief(frozenset(self.universe))}, with {brief(new[0])}"
                if new
                else None
            )
        return None if value in self.scalars else f"{place} # {brief(value)}"

    def has(self, value: Value) -> bool:
        if type(value) is int:
            return bool(self.integers) and self.has_integer(value)
        if is_set(value):
            return self.universe is not None and elements(value) <= self.universe.keys()
        if not is_function(value):
            return value in self.scalars
        graph, entries = dict(pairs(value)), self.entries
        if entries is None or (self.is_sequence and type(value) is not tuple):
            return False
        has_its_keys = self.required <= graph.keys() <= entries.keys()
        return has_its_keys and all(entries[key].has(item) for key, item in graph.items())

    @property
    def has_unbounded_integers(self) -> bool:
        inner = (shape.has_unbounded_integers for shape in (self.entries or {}).values())
        return self.is_unbounded or any(inner)

    def has_integer(self, value: int) -> bool:
        if self.is_unbounded or value in self.integers:
            return True
        return self.is_range and min(self.integers) <= value <= max(self.integers)


class ShapeEncoder:
    def __init__(self, values: Operators, others: Sequence[Shape] = ()) -> None:
        """The records in the sets of the `others` may turn up in any set that has their like."""
        self._values, self._others = values, others
        self._circuit = values.circuit

    def any_value(self, shape: Shape) -> tuple[Lit, Symbolic]:
        """Each value of the shape is this one, for some inputs that make the literal true."""
        values, options = self._values, [(YES, scalar) for scalar in shape.scalars]
        if shape.integers:
            options.append(self._any_integer(shape))
        if shape.universe is not None:
            options.append(
                (YES, values.set_from({x: self._circuit.fresh() for x in shape.universe}))
            )
        if shape.entries is not None:
            options.append(self._any_function(shape, shape.entries))
        return values.pick_among(options)

    def _any_integer(self, shape: Shape) -> tuple[Lit, Integer]:
        numbers = self._values.numbers
        if shape.is_unbounded:
            return YES, numbers.unbounded()
        if shape.is_range:
            return numbers.fresh(min(shape.integers), max(shape.integers))
        choices = self._circuit.one_of(len(shape.integers))
        return YES, numbers.from_cases(zip(sorted(shape.integers), choices, strict=True))

    def _any_function(self, shape: Shape, entries: dict[Value, Shape]) -> tuple[Lit, Symbolic]:
        circuit, build = self._circuit, self._values
        picks = {key: self.any_value(entry) for key, entry in entries.items()}
        table = {
            key: (YES if key in shape.required else circuit.fresh(), item)
            for key, (_, item) in picks.items()
        }
        exists = circuit.all(lit for lit, _ in picks.values())
        if shape.is_sequence:
            return exists, build.sequence([table[index] for index in sorted(table)])
        return exists, build.table(table)

    def fits(self, value: Symbolic, shape: Shape) -> Lit:
        both = self._circuit.both
        return self._circuit.any([both(g, self._fits(part, shape)) for g, part in by_kind(value)])

    def _fits(self, value: Symbolic, shape: Shape) -> Lit:
        values, kind = self._values, kind_of(value)
        if kind == "integer":
            return self._fits_integers(value, shape)
        if kind == "set":
            return NO if shape.universe is None else values.subset(value, frozenset(shape.universe))
        if kind == "function":
            return self._circuit.all(self._function_conditions(value, shape))
        cases = values.alternatives(value, MAX_ELEMENTS)
        return -self._circuit.any(lit for lit, item in cases if item not in shape.scalars)

    def _fits_integers(self, number: Integer, shape: Shape) -> Lit:
        numbers = self._values.numbers
        if shape.is_unbounded or not shape.integers:
            return YES if shape.integers else NO
        if not shape.is_range:
            return self._values.contains(frozenset(shape.integers), number)
        below = numbers.less(number, min(shape.integers))
        return self._circuit.both(-below, -numbers.less(max(shape.integers), number))

    def _function_conditions(self, value: Symbolic, shape: Shape) -> Iterator[Lit]:
        entries, known = self._values.entries(value), shape.entries
        if known is None or not shape.required <= entries.keys():
            yield NO
            return
        yield self._values.is_sequence(entries) if shape.is_sequence else YES
        for key, (present, item) in entries.items():
            fits = self.fits(item, known[key]) if key in known else NO
            yield self._circuit.ite(present, fits, NO if key in shape.required else YES)

    def widen(self, shape: Shape, value: Value, source: Symbolic, landmarks: Sequence[int]) -> None:
        """Makes room for the value, and for the like of it that its symbolic source can be."""
        source = next((s for _, s in by_kind(source) if kind_of(s) == kind_of(value)), value)
        if type(value) is int:
            _widen_integers(shape, value, source, landmarks)
        elif is_function(value):
            sources = self._values.entries(source)
            for key, (_, item) in self._values.entries(value).items():
                if shape.entries and key in shape.entries:
                    self.widen(shape.entries[key], item, sources.get(key, (NO, item))[1], landmarks)
        elif is_set(value):
            if not elements(value) <= (shape.universe or {}).keys():
                shape.include(frozenset(self._listed(source)) | elements(value))
                elsewhere = (item for other in self._others for item in other.members())
                shape.include(_every_combination(shape.universe or {}, elsewhere))
        elif value not in shape.scalars:
            shape.scalars.update((item, None) for _, item in self._values.alternatives(source, 0))
        shape.include(value)

    def _listed(self, members: Symbolic) -> Iterator[Value]:
        found = self._values.members(members)
        yield from found.known
        for _, element in found.extras:
            try:
                yield from (item for _, item in self._values.alternatives(element, _MAX_UNIVERSE))
            except LimitExceeded:
                continue


def _new(values: Iterable[Value], known: Container[Value]) -> list[Value]:
    """In an order that no hash decides, since the order of the gates steers Z3."""
    return in_reading_order([value for value in values if value not in known])


def _every_combination(members: Collection[Value], elsewhere: Iterable[Value]) -> frozenset[Value]:
    """Of the fields of some records, so that they need not be met one translation at a time."""
    columns: dict[frozenset[Value], dict[Value, set[Value]]] = {}
    kinds = {frozenset(item) for item in members if type(item) is Fcn}
    for record in (*members, *elsewhere):
        if (
            type(record) is Fcn
            and frozenset(record) in kinds
            and all(type(key) is str for key in record)
        ):
            for key, item in record.items():
                columns.setdefault(frozenset(record), {}).setdefault(key, set()).add(item)
    return frozenset(
        Fcn(zip(fields, row, strict=True))
        for fields in columns.values()
        if math.prod(map(len, fields.values())) <= _MAX_COMBINATIONS
        for row in itertools.product(*fields.values())
    )


def _widen_integers(shape: Shape, value: int, source: Integer, landmarks: Sequence[int]) -> None:
    if shape.has_integer(value) or not shape.integers:
        return
    low, high = min(shape.integers), max(shape.integers)
    cases = set(source.cases or ()) if isinstance(source, Num) and source.is_table else {value}
    if value == high + 1:  # a counter is likely to go on to some constant
        cases.update(
            range(value, min((n for n in landmarks if n >= value), default=0) + 1)[:_MAX_SPARSE]
        )
    if not shape.is_range and len(shape.integers.union(cases)) <= _MAX_SPARSE:
        shape.integers.update(cases)
        return
    least, most = (value, value) if isinstance(source, Num) and source.term else bounds(source)
    shape.is_range = True
    shape.times_widened += not low <= value <= high
    if value > high:
        # A bound far beyond the present one does not follow from it, so it may be the true one.
        above = [n for n in landmarks if n >= value and most <= 2 * high]
        shape.include(min(above, default=most))
    elif value < low:
        shape.include(max((n for n in landmarks if n <= value), default=least))
