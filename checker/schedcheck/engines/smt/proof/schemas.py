"""Generalising a clause about some nodes to a quantified clause about all of them.

A value is replaced by a variable as long as every instance still holds (anti-unification). This
carries clauses from a small instance to the real size, and makes a shown invariant short.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from schedcheck.engines.smt.proof.predicates import Clause, Predicate, Template
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.tla.printing import in_reading_order
from schedcheck.tla.values import Boolean, Fcn, ModelValue, Value, function


@dataclass(frozen=True)
class Variable:
    """A quantified variable of a schema."""

    number: int


Term = Any  # a variable, or a value
Skeleton = tuple[tuple[Value, "Skeleton"], ...] | None  # of a tuple or a record. None is a scalar.
Assignment = dict[Variable, Value]


class Part(NamedTuple):
    """A literal. The scalars of its arguments are the schema's next so many terms."""

    template: Template
    sign: bool
    skeletons: tuple[Skeleton, ...]


@dataclass(frozen=True)
class ClauseSchema:
    """A clause with variables, which range over what the templates' parameters can be."""

    parts: tuple[Part, ...]
    terms: tuple[Term, ...]
    distinct: tuple[tuple[Term, Term], ...] = ()

    @classmethod
    def of(cls, clause: Clause) -> "ClauseSchema":
        parts = (Part(t, sign, tuple(map(_skeleton, args))) for (t, args), sign in clause)
        scalars = (item for (_, args), _ in clause for arg in args for item in _scalars(arg))
        return cls(tuple(parts), tuple(scalars))

    def with_templates(self, others: Mapping[Template, Template]) -> "ClauseSchema":
        parts = (part._replace(template=others[part.template]) for part in self.parts)
        return replace(self, parts=tuple(parts))

    def without(self, pair: tuple[Term, Term]) -> "ClauseSchema":
        """The two may then be equal."""
        return replace(self, distinct=tuple(other for other in self.distinct if other != pair))

    def assignments(self) -> Iterator[Assignment]:
        arguments, terms = [], iter(self.terms)
        for template, _, skeletons in self.parts:
            for index, skeleton in enumerate(skeletons):
                own = tuple(itertools.islice(terms, _width(skeleton)))
                if any(type(term) is Variable for term in own):
                    arguments.append((own, _rows(template, index, skeleton)))
        for found in _joined(arguments, {}):
            if all(found.get(a, a) != found.get(b, b) for a, b in self.distinct):
                yield found

    def instance(self, assignment: Assignment) -> Clause | None:
        """None for one that is true whatever the state."""
        scalars = (assignment.get(term, term) for term in self.terms)
        literals = dict.fromkeys(
            (Predicate(template, tuple(built(each, scalars) for each in skeletons)), sign)
            for template, sign, skeletons in self.parts
        )
        return None if any((p, not sign) in literals for p, sign in literals) else tuple(literals)

    def instances(self) -> Iterator[Clause]:
        return filter(None, map(self.instance, self.assignments()))


def _skeleton(value: Value) -> Skeleton:
    if type(value) is tuple:
        return tuple((index, _skeleton(item)) for index, item in enumerate(value, 1))
    if type(value) is Fcn and all(type(key) is str for key in value):
        return tuple((key, _skeleton(value[key])) for key in in_reading_order(value))
    return None


def _scalars(value: Value) -> Iterator[Value]:
    if (skeleton := _skeleton(value)) is None:
        yield value
    for key, _ in skeleton or ():
        yield from _scalars(value[key - 1 if type(value) is tuple else key])


def _width(skeleton: Skeleton) -> int:
    return 1 if skeleton is None else sum(_width(inner) for _, inner in skeleton)


def built(skeleton: Skeleton, scalars: Iterator[Value]) -> Value:
    if skeleton is None:
        return next(scalars)
    return function({key: built(inner, scalars) for key, inner in skeleton})


@lru_cache(4_096)
def _rows(template: Template, parameter: int, skeleton: Skeleton) -> list[tuple[Value, ...]]:
    domain = template.ranges[parameter]
    return [tuple(_scalars(value)) for value in domain if _skeleton(value) == skeleton]


def _joined(
    arguments: Sequence[tuple[Sequence[Term], Sequence[Sequence[Value]]]], given: Assignment
) -> Iterator[Assignment]:
    if not arguments:
        yield given
        return
    (terms, rows), *rest = arguments
    for row in rows:
        found = dict(given)
        if all(
            value == (found.setdefault(term, value) if type(term) is Variable else term)
            for term, value in zip(terms, row, strict=True)
        ):
            yield from _joined(rest, found)


class Generaliser:
    """Puts variables in the place of a clause's values, as long as each instance `holds`."""

    def __init__(self, clause: Clause, holds: Callable[[Clause], bool]) -> None:
        self._holds, self._numbers = holds, itertools.count()
        self.schema, self._size = ClauseSchema.of(clause), 1
        values = [term for term in dict.fromkeys(self.schema.terms) if type(term) is not Boolean]
        for value in values:
            # In a small instance, a node may have no other to stand for it.
            self._try(self._places_of(value), is_growth_needed=type(value) is not ModelValue)
        for term in dict.fromkeys(self.schema.terms):
            places = self._places_of(term)
            sizes = range(1, len(places))
            groups = (group for size in sizes for group in itertools.combinations(places, size))
            for group in itertools.islice(groups, LIMITS.learning.variable_groups):
                if set(group) <= set(self._places_of(term)):
                    self._try(group)
        for pair in self.schema.distinct:
            if self._size_of(fewer := self.schema.without(pair)):
                self.schema = fewer

    def _places_of(self, term: Term) -> list[int]:
        return [place for place, own in enumerate(self.schema.terms) if own == term]

    def _try(self, places: Sequence[int], is_growth_needed: bool = True) -> None:
        old, new, schema = self.schema.terms[places[0]], Variable(next(self._numbers)), self.schema
        terms = tuple(new if place in places else term for place, term in enumerate(schema.terms))
        pairs = [(new if a == old else a, new if b == old else b) for a, b in schema.distinct]
        pairs += schema.distinct if old in terms else ()
        general = replace(schema, terms=terms, distinct=tuple(dict.fromkeys(pairs)))
        size = self._size_of(general)
        if size is None:
            others = [term for term in dict.fromkeys(terms) if term not in (new, old)]
            ranges = [*itertools.islice(general.assignments(), LIMITS.learning.schema_instances)]
            clashes = [(new, t) for t in others if any(a[new] == a.get(t, t) for a in ranges)]
            general = replace(general, distinct=(*general.distinct, *clashes))
            size = self._size_of(general) if clashes else None
            for pair in clashes if size and len(clashes) > 1 else ():
                if more := self._size_of(fewer := general.without(pair)):
                    general, size = fewer, more
        if size and size >= self._size + is_growth_needed:
            self.schema, self._size = general, size

    def _size_of(self, schema: ClauseSchema) -> int | None:
        """None unless every instance holds."""
        size = 0
        for size, clause in enumerate(schema.instances(), 1):
            if size > LIMITS.learning.schema_instances or not self._holds(clause):
                return None
        return size


def covering(clauses: Sequence[Clause], holds: Callable[[Clause], bool]) -> list[ClauseSchema]:
    """Few schemas, of which each of the clauses is an instance."""
    schemas, covered = list[ClauseSchema](), set[frozenset[object]]()
    for clause in clauses:
        if frozenset(clause) not in covered:
            schemas.append(Generaliser(clause, holds).schema)
            covered.update(map(frozenset, schemas[-1].instances()))
    return schemas
