"""Abstract domains: the values that each variable is guessed to take.

An induction starts in any state, and the encoding needs a finite universe for that. The universe is
guessed from samples, and widened towards the spec's own constants when a step leaves it (Cousot and
Cousot, 1977; widening with thresholds). The guess is part of the invariant, and is proved with it.
"""

import itertools
import math
from collections.abc import Collection, Container, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field

from schedcheck.backends.smt.encoding.circuit import NO, YES, Lit
from schedcheck.backends.smt.encoding.numbers import Integer, Num, bounds
from schedcheck.backends.smt.encoding.operators import Operators
from schedcheck.backends.smt.encoding.symbolic import Symbolic, by_kind, kind_of
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import LimitExceeded
from schedcheck.tla.printing import brief, in_reading_order
from schedcheck.tla.sets import elements
from schedcheck.tla.values import Fcn, Value, is_function, is_set, pairs


@dataclass
class AbstractDomain:
    """A set of values: some scalars and integers, a universe's subsets, and some functions."""

    scalars: dict[Value, None] = field(default_factory=dict)  # Booleans, strings, model values
    integers: set[int] = field(default_factory=set)
    is_range: bool = False  # every integer between the least and the greatest too
    times_widened: int = 0
    universe: dict[Value, None] | None = None  # of a set
    entries: dict[Value, "AbstractDomain"] | None = None  # of a function
    required: set[Value] = field(default_factory=set)  # the keys that are always there
    is_sequence: bool = True

    @property
    def is_unbounded(self) -> bool:
        return self.times_widened > LIMITS.learning.interval_widenings

    def include(self, value: Value) -> None:
        if type(value) is int:
            self.integers.add(value)
            self.is_range |= len(self.integers) > LIMITS.learning.listed_integers
        elif is_function(value):
            graph = dict(pairs(value))
            if self.entries is None:
                self.entries, self.required = {}, set(graph)
            self.required.intersection_update(graph)
            self.is_sequence &= type(value) is tuple
            self.entries |= {key: AbstractDomain() for key in _new(graph.keys(), self.entries)}
            for key, item in graph.items():
                self.entries[key].include(item)
        elif is_set(value):
            self.universe = self.universe or {}
            self.universe.update(dict.fromkeys(_new(elements(value), self.universe)))
        else:
            self.scalars[value] = None

    def absorb(self, other: "AbstractDomain") -> None:
        self.scalars |= other.scalars
        self.integers |= other.integers
        self.is_range |= other.is_range or len(self.integers) > LIMITS.learning.listed_integers
        self.times_widened = max(self.times_widened, other.times_widened)
        if other.universe is not None:
            self.universe = (self.universe or {}) | other.universe
        if other.entries is not None:
            if self.entries is None:
                self.entries, self.required = {}, set(other.required)
            self.required &= other.required
            self.is_sequence &= other.is_sequence
            for key, domain in other.entries.items():
                self.entries.setdefault(key, AbstractDomain()).absorb(domain)

    def alike_entries(self, fields: Set[Value]) -> "AbstractDomain | None":
        """What any entry can be, unless the entries are fields that each mean something else."""
        domains = list((self.entries or {}).values())
        kinds = {(bool(s.integers), s.universe is None, s.entries is None) for s in domains}
        is_tuple = len(domains) <= 4 and len(self.required) == len(domains) and len(kinds) > 1
        if is_tuple or not domains or not fields.isdisjoint(self.entries or ()):
            return None
        merged = AbstractDomain()
        for domain in domains:
            merged.absorb(domain)
        return merged

    def share_among_entries(self, fields: Set[Value]) -> None:
        """Gives every node's entry the values that any node's was seen to have."""
        merged = self.alike_entries(fields)
        for domain in (self.entries or {}).values():
            if merged:
                domain.absorb(merged)
            domain.share_among_entries(fields)

    def lengthen(self, value: Value) -> None:
        """A queue that has reached its end gets room for half as much again."""
        if (
            type(value) is tuple
            and self.is_sequence
            and len(self.required) < len(value) == len(self.entries or ())
        ):
            self.include(
                (value + value[: len(value) // 2])[: max(LIMITS.learning.queue_length, len(value))]
            )

    def members(self) -> Iterator[Value]:
        """Yields every value that a set in this domain can have as a member."""
        yield from self.universe or ()
        for domain in (self.entries or {}).values():
            yield from domain.members()

    def exceeded_bound(self, value: Value, place: str) -> str | None:
        """The bound that a value at this place goes beyond, in words."""
        if type(value) is int and self.integers:
            span = f"{min(self.integers)}..{max(self.integers)}"
            span = span if self.is_range else brief(frozenset(self.integers))
            return None if self.has_integer(value) else f"{place} \\in {span}, with {value}"
        if is_function(value) and self.entries is not None:
            graph = dict(pairs(value))
            if type(value) is tuple and self.is_sequence and len(value) > len(self.entries):
                return f"Len({place}) <= {len(self.entries)}, with {len(value)} items"
            if keys := _new(graph, self.entries):
                domain = brief(frozenset(self.entries))
                return f"DOMAIN {place} \\subseteq {domain}, with {brief(keys[0])}"
            inner = (
                self.entries[k].exceeded_bound(v, f"{place}[{brief(k)}]") for k, v in graph.items()
            )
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
        inner = (domain.has_unbounded_integers for domain in (self.entries or {}).values())
        return self.is_unbounded or any(inner)

    def has_integer(self, value: int) -> bool:
        if self.is_unbounded or value in self.integers:
            return True
        return self.is_range and min(self.integers) <= value <= max(self.integers)


class DomainEncoder:
    """Makes a symbolic value that ranges over a domain, and tests whether one is in a domain."""

    def __init__(self, values: Operators, others: Sequence[AbstractDomain] = ()) -> None:
        """A set of records is also widened by records with the same fields in the `others`."""
        self._values, self._others = values, others
        self._circuit = values.circuit

    def any_value(self, domain: AbstractDomain) -> tuple[Lit, Symbolic]:
        """Returns a value that can be any in the domain, for inputs that make the literal true."""
        values, options = self._values, [(YES, scalar) for scalar in domain.scalars]
        if domain.integers:
            options.append(self._any_integer(domain))
        if domain.universe is not None:
            options.append(
                (YES, values.set_from({x: self._circuit.fresh() for x in domain.universe}))
            )
        if domain.entries is not None:
            options.append(self._any_function(domain, domain.entries))
        return values.pick_among(options)

    def _any_integer(self, domain: AbstractDomain) -> tuple[Lit, Integer]:
        numbers = self._values.numbers
        if domain.is_unbounded:
            return YES, numbers.unbounded()
        if domain.is_range:
            return numbers.fresh(min(domain.integers), max(domain.integers))
        choices = self._circuit.one_of(len(domain.integers))
        return YES, numbers.from_cases(zip(sorted(domain.integers), choices, strict=True))

    def _any_function(
        self, domain: AbstractDomain, entries: dict[Value, AbstractDomain]
    ) -> tuple[Lit, Symbolic]:
        circuit, build = self._circuit, self._values
        picks = {key: self.any_value(entry) for key, entry in entries.items()}
        table = {
            key: (YES if key in domain.required else circuit.fresh(), item)
            for key, (_, item) in picks.items()
        }
        exists = circuit.all(lit for lit, _ in picks.values())
        if domain.is_sequence:
            return exists, build.sequence([table[index] for index in sorted(table)])
        return exists, build.table(table)

    def fits(self, value: Symbolic, domain: AbstractDomain) -> Lit:
        both = self._circuit.both
        return self._circuit.any([both(g, self._fits(part, domain)) for g, part in by_kind(value)])

    def _fits(self, value: Symbolic, domain: AbstractDomain) -> Lit:
        values, kind = self._values, kind_of(value)
        if kind == "integer":
            return self._fits_integers(value, domain)
        if kind == "set":
            return (
                NO if domain.universe is None else values.subset(value, frozenset(domain.universe))
            )
        if kind == "function":
            return self._circuit.all(self._function_conditions(value, domain))
        cases = values.alternatives(value, LIMITS.encoding.set_members)
        return -self._circuit.any(lit for lit, item in cases if item not in domain.scalars)

    def _fits_integers(self, number: Integer, domain: AbstractDomain) -> Lit:
        numbers = self._values.numbers
        if domain.is_unbounded or not domain.integers:
            return YES if domain.integers else NO
        if not domain.is_range:
            return self._values.contains(frozenset(domain.integers), number)
        below = numbers.less(number, min(domain.integers))
        return self._circuit.both(-below, -numbers.less(max(domain.integers), number))

    def _function_conditions(self, value: Symbolic, domain: AbstractDomain) -> Iterator[Lit]:
        entries, known = self._values.entries(value), domain.entries
        if known is None or not domain.required <= entries.keys():
            yield NO
            return
        yield self._values.is_sequence(entries) if domain.is_sequence else YES
        for key, (present, item) in entries.items():
            fits = self.fits(item, known[key]) if key in known else NO
            yield self._circuit.ite(present, fits, NO if key in domain.required else YES)

    def widen(
        self, domain: AbstractDomain, value: Value, source: Symbolic, thresholds: Sequence[int]
    ) -> None:
        """Widens the domain to have the value, and others of its kind that `source` can take."""
        source = next((s for _, s in by_kind(source) if kind_of(s) == kind_of(value)), value)
        if type(value) is int:
            _widen_integers(domain, value, source, thresholds)
        elif is_function(value):
            sources = self._values.entries(source)
            for key, (_, item) in self._values.entries(value).items():
                if domain.entries and key in domain.entries:
                    self.widen(
                        domain.entries[key], item, sources.get(key, (NO, item))[1], thresholds
                    )
        elif is_set(value):
            if not elements(value) <= (domain.universe or {}).keys():
                domain.include(frozenset(self._listed(source)) | elements(value))
                elsewhere = (item for other in self._others for item in other.members())
                domain.include(_every_combination(domain.universe or {}, elsewhere))
        elif value not in domain.scalars:
            domain.scalars.update((item, None) for _, item in self._values.alternatives(source, 0))
        domain.include(value)

    def _listed(self, members: Symbolic) -> Iterator[Value]:
        found = self._values.members(members)
        yield from found.known
        for _, element in found.extras:
            try:
                yield from (
                    item
                    for _, item in self._values.alternatives(element, LIMITS.learning.member_values)
                )
            except LimitExceeded:
                continue


def _new(values: Iterable[Value], known: Container[Value]) -> list[Value]:
    """In an order that no hash decides, since the order of the gates steers Z3."""
    return in_reading_order([value for value in values if value not in known])


def _every_combination(members: Collection[Value], elsewhere: Iterable[Value]) -> frozenset[Value]:
    """Returns every record that the field values seen can make, so that one widening has all."""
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
        if math.prod(map(len, fields.values())) <= LIMITS.learning.record_combinations
        for row in itertools.product(*fields.values())
    )


def _widen_integers(
    domain: AbstractDomain, value: int, source: Integer, thresholds: Sequence[int]
) -> None:
    if domain.has_integer(value) or not domain.integers:
        return
    low, high = min(domain.integers), max(domain.integers)
    cases = set(source.cases or ()) if isinstance(source, Num) and source.is_table else {value}
    if value == high + 1:  # a counter is likely to go on to some constant
        cases.update(
            range(value, min((n for n in thresholds if n >= value), default=0) + 1)[
                : LIMITS.learning.listed_integers
            ]
        )
    if not domain.is_range and len(domain.integers.union(cases)) <= LIMITS.learning.listed_integers:
        domain.integers.update(cases)
        return
    least, most = (value, value) if isinstance(source, Num) and source.term else bounds(source)
    domain.is_range = True
    domain.times_widened += not low <= value <= high
    if value > high:
        # The next threshold is tried, unless the expression's own maximum is more than twice the
        # present bound. Such a maximum does not come from that bound, so it may be the true one.
        above = [n for n in thresholds if n >= value and most <= 2 * high]
        domain.include(min(above, default=most))
    elif value < low:
        domain.include(max((n for n in thresholds if n <= value), default=least))
