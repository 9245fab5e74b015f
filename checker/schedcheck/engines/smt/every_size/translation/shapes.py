"""A shape says what kind of value a variable has at every size, as a type would.

It gives the symbols that stand for the variable in an arbitrary state. It is guessed from samples,
and then proved like any other part of the invariant: `fits` must hold after every step. What stays
true: if `fits` holds of a value, then the symbols of `arbitrary` can be given that value.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from schedcheck.engines.smt.every_size.family import OpenConstant
from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.terms import BOOL, INT, Term
from schedcheck.engines.smt.every_size.translation import sets
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.operators import STRING_SORT
from schedcheck.engines.smt.every_size.translation.values import Entries, Entry, Pattern, Value
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.tree import Node
from schedcheck.tla.values import Value as Concrete

PRESENCE, LENGTH = " has", " length"  # The names of those symbols end so.


@dataclass(frozen=True, eq=False)
class Domain:
    """A domain is a constant set that grows with the cluster, such as `Nodes` or `1..N`."""

    node: Node
    sort: str
    entry: Entry


# A hole may hold a member of a domain, one of a few integers, or (None) any integer.
Range = Domain | tuple[int, ...] | None


@dataclass(frozen=True)
class PatternSlot:
    """The members or keys that have one pattern, with the range of each of the pattern's holes."""

    ranges: tuple[Range, ...]
    value: "Shape | None" = None  # A set has none.
    is_total: bool = False  # Every key in the ranges is there.

    def allows(self, holes: Sequence[Term]) -> Term:
        def is_within(hole: Term, own: Range) -> Term:
            if isinstance(own, Domain):
                return own.entry.has([hole])
            return t.TRUE if own is None else t.any_of(t.equal(hole, t.literal(n)) for n in own)

        return t.all_of(map(is_within, holes, self.ranges))


@dataclass(frozen=True)
class Shape:
    """A shape lists the forms that a value may have."""

    names: tuple[Concrete, ...] = ()  # It may be one of these strings or model values.
    sorts: tuple[str, ...] = ()  # It may be any value of one of these sorts.
    records: tuple[Mapping[Concrete, "Shape"], ...] = ()  # It may be such a record or tuple.
    items: "Shape | None" = None  # It may be a sequence of these.
    members: Mapping[Pattern, PatternSlot] | None = None  # It may be a set of these.
    keys: Mapping[Pattern, PatternSlot] | None = None  # It may be a function on these.
    # The integers that were seen lie in these domains. This only guides the learning.
    domains: tuple[Domain, ...] = field(default=(), compare=False)


def sort_of(constant: OpenConstant) -> str:
    """Returns the sort of an open set's members."""
    if constant.kind in ("integer", "integers"):
        return INT
    return f"{STRING_SORT if constant.kind == 'strings' else 'model value in '}{constant.name}"


def arbitrary(shape: Shape, name: str, at: Sequence[Term] = ()) -> Value:
    """Returns any value of the shape. Its symbols' names start with `name`, and all differ."""
    options = [v.only(v.NamedValue(own)) for own in shape.names]
    options += [v.scalar(t.symbol(f"{name} {sort}", sort, at)) for sort in shape.sorts]
    for number, record in enumerate(shape.records):
        items = (arbitrary(s, f"{name} r{number}.{i}", at) for i, s in enumerate(record.values()))
        options.append(v.only(v.Record(dict(zip(record, items, strict=True)))))
    if shape.items:
        index, length = t.variable(INT), t.symbol(name + LENGTH, INT, at)
        item = arbitrary(shape.items, f"{name} item", [*at, index])
        options.append(v.only(v.Seq(t.ite(t.at_most(length, t.ZERO), t.ZERO, length), index, item)))
    if shape.members is not None:
        options.append(v.only(v.Set(_entries(shape.members, f"{name} member", at))))
    if shape.keys is not None:
        options.append(v.only(v.Function(_entries(shape.keys, f"{name} key", at))))
    return sets.one_of(t.symbol(f"{name} form", INT, at), options)


def _entries(slots: Mapping[Pattern, PatternSlot], name: str, at: Sequence[Term]) -> Entries:
    entries = {}
    for number, (pattern, slot) in enumerate(slots.items()):
        holes, own = v.new_holes(pattern), f"{name}{number}"
        is_there = t.TRUE if slot.is_total else t.symbol(own + PRESENCE, BOOL, [*at, *holes])
        value = arbitrary(slot.value, own, [*at, *holes]) if slot.value else ()
        entries[pattern] = Entry(holes, t.both(slot.allows(holes), is_there), value)
    return entries


def fits(value: Value, shape: Shape) -> Term:
    return t.any_of(t.both(guard, _fits(form, shape)) for guard, form in value)


def _fits(form: v.Form, shape: Shape) -> Term:
    match form:
        case v.NamedValue(name):
            return t.literal(name in shape.names, BOOL)
        case v.Scalar(term):
            return t.literal(term.sort in shape.sorts, BOOL)
        case v.Set(entries) if shape.members is not None:
            return _fit(entries, shape.members)
        case v.Record() | v.Seq() | v.Function():
            ways = [_fits_record(form, record) for record in shape.records]
            if shape.keys is not None:
                ways.append(_fit(v.entries_of(form), shape.keys))
            if shape.items and (items := _as_sequence(form)):
                ways.append(
                    _fit(v.entries_of(items), {v.Hole(INT): PatternSlot((None,), shape.items)})
                )
            return t.any_of(ways)
    return t.FALSE


def _as_sequence(form: v.Record | v.Seq | v.Function) -> v.Seq | None:
    try:
        return sets.as_sequence(form)
    except Unsupported:
        return None


def _fits_record(form: v.Record | v.Seq | v.Function, record: Mapping[Concrete, Shape]) -> Term:
    if isinstance(form, v.Record):
        if form.fields.keys() != record.keys():
            return t.FALSE
        return t.all_of(fits(form.fields[key], shape) for key, shape in record.items())
    entries = v.entries_of(form)
    has_keys = v.are_equal(sets.domain_of(entries), v.set_of(map(v.lifted, record)))
    items = (fits(sets.value_at(entries, v.lifted(key)), shape) for key, shape in record.items())
    return t.both(has_keys, *items)


def _fit(entries: Entries, slots: Mapping[Pattern, PatternSlot]) -> Term:
    parts = []
    for pattern in {**entries, **slots}:
        holes, entry, slot = v.new_holes(pattern), entries.get(pattern), slots.get(pattern)
        is_there = entry.has(holes) if entry else t.FALSE
        is_allowed = slot.allows(holes) if slot else t.FALSE
        is_fine = fits(entry.at(holes), slot.value) if entry and slot and slot.value else t.TRUE
        parts.append(t.for_all(holes, t.implies(is_there, t.both(is_allowed, is_fine))))
        if slot and slot.is_total:
            parts.append(t.for_all(holes, t.implies(is_allowed, is_there)))
    return t.all_of(parts)
