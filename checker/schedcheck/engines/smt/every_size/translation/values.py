"""TLA+ values as terms, in a form that does not depend on the size.

A `Value` lists the forms that it may have, each under a guard. For example, a leader may be the
name `Nil` under one condition, and a node otherwise. Wherever the expression has a value, exactly
one guard holds. Elsewhere the `Value` means nothing.

A member of a set, or a key of a function, is a pattern with a term in each hole. The message
`[type |-> "ack", from |-> n]` has the pattern `[type |-> "ack", from |-> _]`. Two values are equal
just if their patterns and their holes are. So a set is a predicate for each pattern, and a function
has a value beside that predicate. Each such predicate holds at finitely many points.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.terms import BOOL, INT, TRUE, Term
from schedcheck.limits import LIMITS
from schedcheck.tla import values as concrete
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.printing import show
from schedcheck.tla.values import Value as Concrete


@dataclass(frozen=True)
class Hole:
    """This part of a pattern is any integer, or any member of an open set."""

    sort: str


@dataclass(frozen=True)
class Fixed:
    """This part of a pattern is one Boolean, name or set."""

    value: Concrete


@dataclass(frozen=True)
class Fields:
    """This part of a pattern is a function with these keys, such as a record or a tuple."""

    items: tuple[tuple[Concrete, "Pattern"], ...]


Pattern: TypeAlias = Hole | Fixed | Fields


@dataclass(frozen=True)
class NamedValue:
    """This form is one string, or one model value that is in no open set."""

    value: Concrete


@dataclass(frozen=True)
class Scalar:
    """This form is a Boolean, an integer, or a member of an open set."""

    term: Term


@dataclass(frozen=True, eq=False)
class Record:
    """This form is a function whose keys are known. A tuple is one too."""

    fields: Mapping[Concrete, "Value"]


@dataclass(frozen=True, eq=False)
class Seq:
    """This form is a sequence. Its `item` is the one at the variable `index`."""

    length: Term
    index: Term
    item: "Value"

    def at(self, index: Term) -> "Value":
        return substituted(self.item, {self.index: index})


class Entry(NamedTuple):
    """An entry says which values of one pattern are members or keys, and what a key maps to."""

    holes: tuple[Term, ...]  # These are variables, which occur nowhere outside the entry.
    is_present: Term
    value: "Value" = ()

    def has(self, holes: Sequence[Term]) -> Term:
        return t.substitute(self.is_present, dict(zip(self.holes, holes, strict=True)))

    def at(self, holes: Sequence[Term]) -> "Value":
        return substituted(self.value, dict(zip(self.holes, holes, strict=True)))


Entries: TypeAlias = Mapping[Pattern, Entry]


@dataclass(frozen=True, eq=False)
class Set:
    """This form is a finite set."""

    entries: Entries


@dataclass(frozen=True, eq=False)
class Function:
    """This form is a function with a finite domain."""

    entries: Entries


@dataclass(frozen=True, eq=False)
class UnlistedSet:
    """This form is a set that cannot be listed, such as `Nat` or `SUBSET Nodes`."""

    contains: Callable[["Value"], Term]
    # This returns a value made of new symbols, applied to the given terms, that can be any member.
    arbitrary: Callable[[Sequence[Term]], "Value"]
    # A quantifier can range over subsets of an open set. This gives variables for its members.
    members: Callable[[], list["Case"]] | None = None


Form: TypeAlias = NamedValue | Scalar | Record | Seq | Set | Function | UnlistedSet
Value: TypeAlias = tuple[tuple[Term, Form], ...]
# A case has variables, the condition on them, and the value that they then stand for.
Case: TypeAlias = tuple[Sequence[Term], Term, Value]
Members: TypeAlias = Callable[[Concrete], Term | None]  # This knows the members of the open sets.


def only(form: Form) -> Value:
    return ((TRUE, form),)


def scalar(term: Term) -> Value:
    return only(Scalar(term))


def tuple_of(items: Iterable[Value]) -> Value:
    return only(Record(dict(enumerate(items, 1))))


def not_listable() -> Unsupported:
    return Unsupported("a set such as Nat, SUBSET S or [S -> T] is listed, kept or compared")


def lifted(value: Concrete, members: Members = lambda _: None) -> Value:
    """Returns a finite concrete value as a symbolic one."""
    if type(value) is int:
        return scalar(t.literal(value))
    if type(value) is concrete.Boolean:
        return scalar(t.literal(bool(value), BOOL))
    if type(value) in (str, concrete.ModelValue):
        return only(NamedValue(value) if (term := members(value)) is None else Scalar(term))
    if type(value) is tuple or (type(value) is concrete.Fcn and is_record(value, members)):
        return only(Record({key: lifted(item, members) for key, item in concrete.pairs(value)}))
    if type(value) is concrete.Fcn:
        graph = ((lifted(key, members), lifted(value[key], members)) for key in by_text(value))
        return only(Function(gathered(graph)))
    if type(value) is frozenset:
        return set_of(lifted(item, members) for item in by_text(value))
    raise not_listable()


def is_record(value: concrete.Fcn, members: Members) -> bool:
    return all(type(key) is str and members(key) is None for key in value)


def by_text(values: Iterable[Concrete]) -> list[Concrete]:
    """Sorts values, since the order of a Python set differs from one process to the next."""
    return sorted(values, key=lambda value: (len(text := show(value)), text))


def set_of(items: Iterable[Value]) -> Value:
    return only(Set(gathered((item, ()) for item in items)))


def gathered(graph: Iterable[tuple[Value, Value]]) -> Entries:
    """Returns the entries with these keys and values. Keys that have values must differ."""
    found: dict[Pattern, list[tuple[Term, tuple[Term, ...], Value]]] = {}
    for key, value in graph:
        for guard, pattern, terms in patterns(key):
            found.setdefault(pattern, []).append((guard, terms, value))
    entries = {}
    for pattern, rows in found.items():
        holes = new_holes(pattern)
        cases = [(t.both(guard, t.all_equal(holes, terms)), value) for guard, terms, value in rows]
        entries[pattern] = Entry(holes, t.any_of(guard for guard, _ in cases), merged(cases))
    return entries


def hole_sorts(pattern: Pattern) -> list[str]:
    if isinstance(pattern, Fields):
        return [sort for _, part in pattern.items for sort in hole_sorts(part)]
    return [pattern.sort] if isinstance(pattern, Hole) else []


def new_holes(pattern: Pattern) -> tuple[Term, ...]:
    return tuple(map(t.variable, hole_sorts(pattern)))


def filled(pattern: Pattern, terms: Iterable[Term]) -> Value:
    """Returns the value that has this pattern, and these terms in its holes."""
    terms = iter(terms)
    if isinstance(pattern, Fields):
        return only(Record({key: filled(part, terms) for key, part in pattern.items}))
    return scalar(next(terms)) if isinstance(pattern, Hole) else lifted(pattern.value)


Match: TypeAlias = tuple[Term, Pattern, tuple[Term, ...]]


def patterns(value: Value) -> Iterator[Match]:
    """Yields each pattern that the value may have, with its condition and its holes."""
    for guard, form in value:
        for condition, pattern, terms in _patterns(form):
            if (both := t.both(guard, condition)) is not t.FALSE:
                yield both, pattern, terms


def _patterns(form: Form) -> Iterator[Match]:
    match form:
        case NamedValue():
            yield TRUE, Fixed(form.value), ()
        case Scalar(term) if term.sort == BOOL:
            yield term, Fixed(concrete.TRUE), ()
            yield t.negation(term), Fixed(concrete.FALSE), ()
        case Scalar(term):
            yield TRUE, Hole(term.sort), (term,)
        case Record(fields):
            keys = by_text(fields)
            for parts in itertools.product(*(patterns(fields[key]) for key in keys)):
                pattern = Fields(tuple(zip(keys, (part[1] for part in parts), strict=True)))
                terms = tuple(term for part in parts for term in part[2])
                yield t.all_of(part[0] for part in parts), pattern, terms
        case Set(entries):
            for guard, chosen in _subsets(entries):
                yield guard, Fixed(frozenset(chosen)), ()
        case Function() | Seq():
            for guard, chosen in _subsets(entries_of(form)):
                yield from patterns(((guard, Record(chosen)),))
        case UnlistedSet():
            raise not_listable()


def _subsets(entries: Entries) -> Iterator[tuple[Term, dict[Concrete, Value]]]:
    rows = listing(entries)
    if rows is None or sum(g is not TRUE for _, g, _ in rows) > LIMITS.every_size.optional_members:
        raise Unsupported("a set or a sequence of varying size is a member of a set, or a key")
    options = ([(guard, True), (t.negation(guard), False)] for _, guard, _ in rows)
    for picks in itertools.product(*([o for o in pair if o[0] is not t.FALSE] for pair in options)):
        chosen = zip(rows, picks, strict=True)
        yield t.all_of(g for g, _ in picks), {key: v for (key, _, v), (_, is_in) in chosen if is_in}


def listing(entries: Entries) -> list[tuple[Concrete, Term, Value]] | None:
    """Returns each possible key with its condition and value, if all are concrete."""
    rows = []
    for pattern, entry in entries.items():
        holes, columns = new_holes(pattern), []
        for hole in holes:
            points = t.support(hole, entry.has(holes))
            if points is None or not all(p.is_literal and p.sort == INT for p in points):
                return None
            columns.append(points)
        for terms in itertools.product(*columns):
            if (guard := entry.has(terms)) is not t.FALSE:
                key = concrete_key(pattern, (term.data for term in terms))
                rows.append((key, guard, entry.at(terms)))
    return rows


def concrete_key(pattern: Pattern, holes: Iterator[Concrete]) -> Concrete:
    if isinstance(pattern, Fields):
        return concrete.function({key: concrete_key(part, holes) for key, part in pattern.items})
    return next(holes) if isinstance(pattern, Hole) else pattern.value


def entries_of(form: Record | Seq | Function) -> Entries:
    if isinstance(form, Function):
        return form.entries
    if isinstance(form, Record):
        return gathered((lifted(key), item) for key, item in form.fields.items())
    index = t.variable(INT)
    return {Hole(INT): Entry((index,), t.between(t.ONE, index, form.length), form.at(index))}


def aligned(
    left: Entries, right: Entries
) -> Iterator[tuple[Pattern, tuple[Term, ...], tuple[Term, Value], tuple[Term, Value]]]:
    """Yields each pattern of either side with new holes, and what each side has there."""
    for pattern in {**left, **right}:
        holes = new_holes(pattern)
        one, two = (
            (entry.has(holes), entry.at(holes)) if (entry := side.get(pattern)) else (t.FALSE, ())
            for side in (left, right)
        )
        yield pattern, holes, one, two


def merged(cases: Iterable[tuple[Term, Value]]) -> Value:
    """Returns the value of whichever case holds. At most one may."""
    found: dict[object, tuple[Term, Form]] = {}
    for condition, value in cases:
        for own, form in value:
            if (guard := t.both(condition, own)) is not t.FALSE:
                if (earlier := found.get(kind := _kind(form))) is not None:
                    guard, form = t.either(earlier[0], guard), _chosen(*earlier, form)
                found[kind] = guard, form
    forms = tuple(found.values())
    return only(forms[0][1]) if len(forms) == 1 else forms


def if_then_else(test: Term, then: Value, otherwise: Value) -> Value:
    return merged([(test, then), (t.negation(test), otherwise)])


def _kind(form: Form) -> object:
    match form:
        case Scalar(term):
            return term.sort
        case Record(fields):
            return frozenset(fields)
        case NamedValue() | UnlistedSet():
            return form
    return type(form)


def _chosen(test: Term, then: Form, otherwise: Form) -> Form:
    match then, otherwise:
        case Scalar(one), Scalar(two):
            return Scalar(t.ite(test, one, two))
        case Record(first), Record(second):
            return Record({key: if_then_else(test, first[key], second[key]) for key in first})
        case Seq() as left, Seq() as right:
            index = t.variable(INT)
            item = if_then_else(test, left.at(index), right.at(index))
            return Seq(t.ite(test, left.length, right.length), index, item)
        case (Set(these), Set(those)) | (Function(these), Function(those)):
            entries = {
                pattern: Entry(holes, t.ite(test, a[0], b[0]), if_then_else(test, a[1], b[1]))
                for pattern, holes, a, b in aligned(these, those)
            }
            return Set(entries) if isinstance(then, Set) else Function(entries)
    return then


def substituted(value: Value, terms: Mapping[Term, Term]) -> Value:
    def entry(old: Entry) -> Entry:
        return Entry(old.holes, t.substitute(old.is_present, terms), substituted(old.value, terms))

    def changed(form: Form) -> Form:
        match form:
            case Scalar(term):
                return Scalar(t.substitute(term, terms))
            case Record(fields):
                return Record({key: substituted(item, terms) for key, item in fields.items()})
            case Seq(length, index, item):
                return Seq(t.substitute(length, terms), index, substituted(item, terms))
            case Set(entries) | Function(entries):
                return type(form)({pattern: entry(old) for pattern, old in entries.items()})
            case UnlistedSet():
                raise not_listable()
        return form

    if not terms:
        return value
    guarded = ((t.substitute(guard, terms), form) for guard, form in value)
    return tuple((guard, changed(form)) for guard, form in guarded if guard is not t.FALSE)


def are_equal(left: Value, right: Value) -> Term:
    """Values of different kinds are unequal here. `operators.py` knows when that is an error."""
    return t.any_of(t.both(g, h, _are_equal(one, two)) for g, one in left for h, two in right)


def _are_equal(left: Form, right: Form) -> Term:
    match left, right:
        case (UnlistedSet(), _) | (_, UnlistedSet()):
            raise not_listable()
        case _ if left == right:
            return TRUE
        case Scalar(one), Scalar(two) if one.sort == two.sort:
            return t.equal(one, two)
        case Record(first), Record(second):
            if first.keys() != second.keys():
                return t.FALSE
            return t.all_of(are_equal(first[key], second[key]) for key in first)
        case Seq() as a, Seq() as b:
            index = t.variable(INT)
            agree = t.implies(
                t.between(t.ONE, index, a.length), are_equal(a.at(index), b.at(index))
            )
            return t.both(t.equal(a.length, b.length), t.for_all([index], agree))
        case (Seq() as items, Record(fields)) | (Record(fields), Seq() as items) if is_tuple(
            fields
        ):
            same = (are_equal(items.at(t.literal(key)), item) for key, item in fields.items())
            return t.both(t.equal(items.length, t.literal(len(fields))), *same)
        case Set(these), Set(those):
            return t.all_of(
                t.for_all(holes, t.both(t.implies(a[0], b[0]), t.implies(b[0], a[0])))
                for _, holes, a, b in aligned(these, those)
            )
        case (Record() | Seq() | Function()) as f, (Record() | Seq() | Function()) as g:
            return t.all_of(
                t.for_all(holes, t.ite(a[0], t.both(b[0], are_equal(a[1], b[1])), t.negation(b[0])))
                for _, holes, a, b in aligned(entries_of(f), entries_of(g))
            )
    return t.FALSE


def is_tuple(fields: Mapping[Concrete, object]) -> bool:
    return all(index in fields for index in range(1, len(fields) + 1))


def has_key(entries: Entries, key: Value) -> Term:
    if len(key) == 1 and isinstance(key[0][1], Set):  # It may have no pattern, but can be compared.
        fixed = ((p.value, entry) for p, entry in entries.items() if isinstance(p, Fixed))
        return t.any_of(t.both(entry.has(()), are_equal(lifted(x), key)) for x, entry in fixed)
    found = ((guard, entries.get(pattern), terms) for guard, pattern, terms in patterns(key))
    return t.any_of(t.both(guard, entry.has(terms)) for guard, entry, terms in found if entry)


def each_key(entries: Entries) -> Iterator[tuple[tuple[Term, ...], Term, Value, Value]]:
    """Yields for each pattern new variables, when they make a key, that key, and its value."""
    for pattern, entry in entries.items():
        holes = new_holes(pattern)
        if (is_present := entry.has(holes)) is not t.FALSE:
            yield holes, is_present, filled(pattern, holes), entry.at(holes)
