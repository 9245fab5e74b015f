"""Guessing each variable's shape from its values at a few sizes.

This is type inference from examples. Integers whose largest value changes with the size are taken
for members of a domain such as `1..N`, if one holds them all. A shape is only a guess: the proof
has to show that every step keeps it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from schedcheck.engines.smt.every_size.family import SizedCheck, SpecFamily
from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.terms import BOOL, INT
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.expressions import (
    FirstOrderTranslator,
    open_value,
)
from schedcheck.engines.smt.every_size.translation.scopes import Scope
from schedcheck.engines.smt.every_size.translation.shapes import (
    Domain,
    PatternSlot,
    Range,
    Shape,
    sort_of,
)
from schedcheck.engines.smt.every_size.translation.values import Fields, Fixed, Hole, Pattern
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.operators import Operator
from schedcheck.tla.printing import show
from schedcheck.tla.sets import elements
from schedcheck.tla.tree import Call, Const, Node, Op, is_op, walk
from schedcheck.tla.values import Boolean, Fcn, ModelValue, Value, is_function, is_set, pairs

Seen = set[tuple[SizedCheck, Value]]


def domains_of(
    family: SpecFamily, translator: FirstOrderTranslator, formulas: Sequence[Node]
) -> list[Domain]:
    """Returns the open sets, and the sets of integers that the spec builds from open constants."""
    at = family.spec.behaviour.next.at
    nodes: list[Node] = [Const(at, c) for c in family.scaling if c.kind != "integer"]
    built = (n for n in walk(*formulas) if n.is_constant and family.is_open(n))
    nodes += sorted(
        (n for n in built if is_op(n.body if isinstance(n, Call) else n, Operator.INTERVAL)),
        key=lambda node: not isinstance(node, Call),  # A name reads better.
    )
    nodes += (Op(at, Operator.DOMAIN, (Const(at, constant),)) for constant in family.functions)
    found: dict[t.Term, Domain] = {}
    for node in nodes:
        with translator.errors.apart():
            value = (
                open_value(node.value)
                if isinstance(node, Const)
                else translator.value(node, Scope({}))
            )
            entries = translator.operators.listed(value)
        for entry in entries.values():
            sort = entry.holes[0].sort
            key = t.equal(point := t.symbol("point", sort), t.symbol("other", sort))
            found.setdefault(t.both(key, entry.has([point])), Domain(node, sort, entry))
    return list(found.values())


def members_of(domain: Domain, size: SizedCheck) -> list[Value]:
    return v.by_text(elements(size.check.setup.evaluator.value(size.closed(domain.node))))


class Inference:
    """Finds the narrowest shape that has all the values that were seen."""

    def __init__(
        self, sizes: Sequence[SizedCheck], domains: Sequence[Domain], largest: SizedCheck
    ) -> None:
        self._largest = largest
        self._members = {d: {size: set(members_of(d, size)) for size in sizes} for d in domains}
        self._sorts = {
            member: sort_of(constant)
            for size in sizes
            for constant, value in size.values.items()
            if constant.is_a_sort
            for member in value
        }

    def shape(self, seen: Seen) -> Shape:
        names, sorts, numbers, sets, functions = set(), set(), Seen(), Seen(), Seen()
        for item in seen:
            value = item[1]
            if type(value) is int:
                numbers.add(item)
                sorts.add(INT)
            elif type(value) is Boolean or value in self._sorts:
                sorts.add(self._sorts.get(value, BOOL))
            elif type(value) in (str, ModelValue):
                names.add(value)
            elif type(value) is frozenset or is_function(value):
                (sets if is_set(value) else functions).add(item)
            else:
                raise v.not_listable()
        graphs = [(size, [(member, None) for member in value]) for size, value in sets]
        ids = {(size, n) for size, n in numbers if n > 0}
        shape = self._function_shape(functions)
        return Shape(
            tuple(v.by_text(names)),
            tuple(sorted(sorts)),
            shape.records,
            shape.items,
            self._slots(graphs, has_values=False) if sets else None,
            shape.keys,
            tuple(self._holding(ids)) if self._grows(ids) else (),
        )

    def _function_shape(self, seen: Seen) -> Shape:
        if not seen:
            return Shape()
        by_keys: dict[frozenset[Value], Seen] = defaultdict(set)
        for size, value in seen:
            by_keys[frozenset(key for key, _ in pairs(value))].add((size, value))
        are_tuples = all(type(value) is tuple for _, value in seen)
        are_records = all(
            type(value) is Fcn and all(type(k) is str and k not in self._sorts for k in value)
            for _, value in seen
        )
        # Counts by name, of which a value has some, may come in any combination of the names.
        are_counts = len(by_keys) > 1 and all(type(x) is int for _, f in seen for _, x in pairs(f))
        if (are_records and not are_counts) or (are_tuples and len(by_keys) == 1):
            records = (
                {
                    key: self.shape({(s, dict(pairs(x))[key]) for s, x in by_keys[keys]})
                    for key in v.by_text(keys)
                }
                for keys in v.by_text(by_keys)
            )
            return Shape(records=tuple(records))
        slots = self._slots([(size, pairs(value)) for size, value in seen], has_values=True)
        if are_records:
            slots = {pattern: replace(slot, is_total=False) for pattern, slot in slots.items()}
        if are_tuples and not slots[Hole(INT)].is_total:
            return Shape(items=slots[Hole(INT)].value)
        return Shape(keys=slots)

    def _slots(
        self, graphs: Sequence[tuple[SizedCheck, Iterable[tuple[Value, Value]]]], has_values: bool
    ) -> dict[Pattern, PatternSlot]:
        holes: dict[Pattern, set[tuple[SizedCheck, tuple[Value, ...]]]] = defaultdict(set)
        values: dict[Pattern, Seen] = defaultdict(set)
        counts: list[tuple[SizedCheck, dict[Pattern, int]]] = []
        for size, graph in graphs:
            counts.append((size, count := defaultdict[Pattern, int](int)))
            for key, value in graph:
                filling: list[Value] = []
                pattern = self._pattern(key, filling)
                holes[pattern].add((size, tuple(filling)))
                values[pattern].add((size, value))
                count[pattern] += 1
        slots = {}
        for pattern in sorted(holes, key=_text):
            ranges = tuple(
                self._range({(size, row[place]) for size, row in holes[pattern]})
                for place in range(len(v.hole_sorts(pattern)))
            )
            is_total = has_values and all(
                count[pattern] == self._volume(ranges, size) for size, count in counts
            )
            slots[pattern] = PatternSlot(
                ranges, self.shape(values[pattern]) if has_values else None, is_total
            )
        return slots

    def _pattern(self, value: Value, holes: list[Value]) -> Pattern:
        if type(value) is int or value in self._sorts:
            holes.append(value)
            return Hole(self._sorts.get(value, INT))
        if is_function(value):
            graph = dict(pairs(value))
            self._refuse_members(graph.keys())
            return Fields(tuple((k, self._pattern(graph[k], holes)) for k in v.by_text(graph)))
        self._refuse_members([value])
        return Fixed(value)

    def _refuse_members(self, values: Iterable[Value]) -> None:
        for value in values:
            if value in self._sorts:
                raise Unsupported("a set or a function of open size is a member of a set, or a key")
            if is_set(value) and type(value) is not frozenset:
                raise v.not_listable()
            if is_set(value) or is_function(value):
                parts = value if is_set(value) else (x for pair in pairs(value) for x in pair)
                self._refuse_members(parts)

    def _grows(self, seen: Seen) -> bool:
        by_size: dict[SizedCheck, set[Value]] = defaultdict(set)
        for size, value in seen:
            by_size[size].add(value)
        return len({max(values) for values in by_size.values()}) > 1

    def _holding(self, seen: Seen) -> Iterator[Domain]:
        by_volume = sorted(self._members.items(), key=lambda item: sum(map(len, item[1].values())))
        return (d for d, members in by_volume if all(x in members[size] for size, x in seen))

    def _range(self, seen: Seen) -> Range:
        values = {value for _, value in seen}
        is_open = type(next(iter(values))) is not int or self._grows(seen)
        if is_open and (domain := next(self._holding(seen), None)):
            return domain
        is_few = len(values) <= LIMITS.every_size.listed_integers
        return tuple(sorted(values)) if is_few and not self._exceeds(seen) else None

    def _exceeds(self, seen: Seen) -> bool:
        """Says whether the largest size had a larger value than all the smaller ones."""
        earlier = [value for size, value in seen if size is not self._largest]
        return bool(max(earlier, default=0) < max(value for _, value in seen))

    def _volume(self, ranges: Sequence[Range], size: SizedCheck) -> int:
        volume = 1
        for own in ranges:
            volume *= len(self._members[own][size] if isinstance(own, Domain) else own or ())
        return volume or -1


def _text(pattern: Pattern) -> str:
    if isinstance(pattern, Fields):
        return repr([(str(key), _text(part)) for key, part in pattern.items])
    return pattern.sort if isinstance(pattern, Hole) else show(pattern.value)
