"""The expressions from which clauses are made: tests and integers, about a state and a few nodes.

They are called features. `n \\in busy` is one that is a test, and `load[n]` is an integer. Most
come from the variables' shapes, and the others from the spec's own text. Each is a TLA+ expression,
so the evaluator computes it on samples, and a clause can be shown to the user as it is.
"""

import itertools
import string
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce

from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.terms import BOOL, INT
from schedcheck.engines.smt.every_size.obligations import ParameterizedSystem
from schedcheck.engines.smt.every_size.translation import sets
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.open_functions import range_of
from schedcheck.engines.smt.every_size.translation.scopes import Scope
from schedcheck.engines.smt.every_size.translation.shapes import (
    Domain,
    PatternSlot,
    Range,
    Shape,
    sort_of,
)
from schedcheck.engines.smt.every_size.translation.values import Fields, Hole, Pattern
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.tla.errors import Location, Unsupported
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import (
    CURRENT,
    Bind,
    Binder,
    Bound,
    Call,
    Const,
    Node,
    Op,
    Ref,
    Var,
    is_op,
    under,
    variables_of,
    walk,
)
from schedcheck.tla.values import ModelValue, Value

NOWHERE = Location("the invariant")


def op(name: Operator, *args: Node) -> Node:
    return Op(NOWHERE, name, args)


def const(value: Value) -> Node:
    return Const(NOWHERE, value)


def conjunction(parts: Sequence[Node]) -> Node:
    flat = [x for part in parts for x in (part.children() if is_op(part, Operator.AND) else [part])]
    return flat[0] if len(flat) == 1 else op(Operator.AND, *flat)


def binding(name: Quantifier, bound: Bound, domain: Node, body: Node) -> Node:
    return Bind(NOWHERE, name, (Binder((bound,), False, domain),), body)


@dataclass(frozen=True, eq=False)
class ClauseVariable:
    """A name that a clause is quantified over, as the `n` of `\\A n \\in Nodes` is.

    Those of one domain are numbered by their `rank`, and stand for distinct members.
    """

    domain: Domain
    rank: int
    bound: Bound

    @cached_property
    def node(self) -> Node:
        return Ref(NOWHERE, self.bound)


@dataclass(frozen=True, eq=False)
class Feature:
    """A feature is a test or an integer. A clause is better if its features cost less."""

    node: Node
    is_number: bool = False
    cost: float = 1
    is_a_count: bool = False  # It counts nodes, and the spec itself does not.
    is_a_summand: bool = False  # Another feature is the sum of this one and its like.
    is_given: bool = False  # It is a part of an open function.

    @cached_property
    def reads(self) -> tuple[int, ...]:
        return variables_of(self.node)


class FeatureVocabulary:
    """Lists the features of one system."""

    def __init__(
        self, system: ParameterizedSystem, domains: Sequence[Domain], formulas: Sequence[Node]
    ) -> None:
        self._system = system
        # The last variable of each domain is only ever bound within a feature.
        ranks = range(LIMITS.every_size.variables_per_domain + (len(domains) == 1) + 1)
        self.variables = [
            ClauseVariable(d, i, Bound(_letter(d, i))) for d in domains for i in ranks
        ]
        self._of = {d: [x.node for x in self.variables if x.domain is d] for d in domains}
        self.features = [Feature(x.node, True, 1.5) for x in self.variables if x.domain.sort == INT]
        self.features += [
            Feature(const(c), is_number=True)
            for c in system.family.constants
            if c.kind == "integer"
        ]
        for member, term in system.translator.named.items():
            alike = (x.node for x in self.variables if x.domain.sort == term.sort)
            self.features += [Feature(op(Operator.EQ, x, const(member))) for x in alike]
        self.sizes: list[Feature] = []  # These are the sizes of the sets that each node has.
        self.quorums = list(self._sets_of_subsets(formulas))
        for index, shape in enumerate(system.shapes):
            whole = Var(NOWHERE, index, system.family.spec.variables[index], primed=False)
            self.features += itertools.islice(
                self._parts(whole, shape, []), LIMITS.every_size.features_per_variable
            )
        for constant, x in itertools.product(system.family.functions, self.variables):
            if constant.base and x.domain.sort == sort_of(constant.base):
                item = op(Operator.APPLY, const(constant), x.node)
                parts = self._parts(item, range_of(system.family, constant)[0], [])
                self.features += (replace(part, is_given=True) for part in parts)
        inner = [x for x in self.variables if x.rank == ranks[-1]]
        self.variables = [x for x in self.variables if x not in inner]
        # Each of these is a test about one inner variable, which a count or a quantifier can bind.
        self.quantifiable: list[tuple[ClauseVariable, Feature]] = []
        bounds = {x.bound for x in self.variables}
        self.sizes = [feature for feature in self.sizes if feature.node.free <= bounds]
        features, self.features = self.features, []
        for feature in features:
            own = [x for x in inner if x.bound in feature.node.free]
            self.features += [] if own else [feature]
            if len(own) == 1 and not feature.is_number and feature.cost == 1:
                self.quantifiable.append((own[0], feature))
        self.quantifiable.sort(key=lambda pair: len(pair[1].node.free))
        del self.quantifiable[LIMITS.every_size.quantified_tests :]
        self.features += self._from_the_spec(formulas)
        for (variable, test), (quorums, sort) in itertools.product(self.quantifiable, self.quorums):
            if variable.domain.sort == sort:
                self.features.append(by_a_quorum(variable, test, quorums))

    def _parts(self, node: Node, shape: Shape, guards: list[Node]) -> Iterator[Feature]:
        """Yields the features of an expression that has a value where the guards hold."""

        def test(formula: Node, cost: float = 1) -> Feature:
            return Feature(conjunction([*guards, formula]), cost=cost)

        forms = [*shape.sorts, *shape.records, shape.items, shape.members, shape.keys]
        others = sum(form is not None for form in forms)
        are_strings = all(type(name) is str for name in shape.names) and not others
        for name in shape.names if others or len(shape.names) > 1 else ():
            # Membership is never an error, whatever the kinds.
            is_plain = are_strings or type(name) is ModelValue
            yield test(_equal(node, const(name), is_plain))
        for domain, variables in self._of.items():
            if domain in shape.domains or (domain.sort != INT and domain.sort in shape.sorts):
                is_plain = others == 1 and all(type(name) is ModelValue for name in shape.names)
                yield from (test(_equal(node, x, is_plain)) for x in variables)
        if shape.names:
            named = op(Operator.SET, *map(const, shape.names))
            guards = [*guards, op(Operator.NOT, op(Operator.IN, node, named))]
        if others > 1 and others > len(shape.records):
            return  # Nothing tells these forms apart without the risk of an error.
        if shape.sorts == (BOOL,):
            yield test(node)
        if shape.sorts == (INT,):
            yield _number(node, guards)
        for record in shape.records:
            own = guards
            if others > 1:
                keys = op(Operator.SET, *map(const, record))
                own = [*guards, op(Operator.EQ, op(Operator.DOMAIN, node), keys)]
                yield Feature(conjunction(own))
            for key, part in record.items():
                yield from self._parts(op(Operator.APPLY, node, const(key)), part, own)
        if shape.items:
            yield from self._of_a_sequence(node, shape.items, guards)
        if shape.members:
            yield test(op(Operator.EQ, node, op(Operator.SET)), 1.3)
            if node.free and not guards:
                self.sizes.append(
                    Feature(op(Operator.CARDINALITY, node), True, 1.5, is_a_count=True)
                )
            own_sorts = [pattern.sort for pattern in shape.members if isinstance(pattern, Hole)]
            yield from (
                test(op(Operator.IN, node, q), 1.2)
                for q, s in self.quorums
                if s in own_sorts and not node.free
            )
            yield from (test(op(Operator.IN, key, node)) for key, _ in self._keys(shape.members))
        amounts: list[tuple[Node, Node]] = []  # A bag has one for each key.
        for key, slot in self._keys(shape.keys or {}):
            is_there = [] if slot.is_total else [op(Operator.IN, key, op(Operator.DOMAIN, node))]
            yield from map(test, is_there)
            item = op(Operator.APPLY, node, key)
            if slot.value == Shape(sorts=(INT,)) and not key.free:
                yield (amount := replace(_number(item, [*guards, *is_there]), is_a_summand=True))
                amounts.append((key, amount.node))
            elif slot.value:
                yield from self._parts(item, slot.value, [*guards, *is_there])
        yield from _totals(amounts)

    def _of_a_sequence(self, node: Node, items: Shape, guards: list[Node]) -> Iterator[Feature]:
        length, indexes = op(Operator.LEN, node), op(Operator.DOMAIN, node)
        yield _number(length, guards)
        is_filled = op(Operator.GT, length, const(0))
        yield from self._parts(op(Operator.APPLY, node, const(1)), items, [*guards, is_filled])
        first, second = Bound("i"), Bound("j")
        one, two = (op(Operator.APPLY, node, Ref(NOWHERE, bound)) for bound in (first, second))
        tests = [part.node for part in self._parts(one, items, []) if not part.is_number]
        pairs = [conjunction(pair) for pair in itertools.combinations(tests, 2)]
        pairs = [pair for pair in pairs if len(pair.free) == 2 and items.records]
        for test in [*tests, *pairs[: LIMITS.every_size.item_pairs]]:
            somewhere = binding(Quantifier.EXISTS, first, indexes, test)
            yield Feature(conjunction([*guards, somewhere]), cost=1.2)
        are_two = op(Operator.LT, Ref(NOWHERE, first), Ref(NOWHERE, second))
        repeats = conjunction([are_two, op(Operator.EQ, one, two)])
        for bound in (second, first):
            repeats = binding(Quantifier.EXISTS, bound, indexes, repeats)
        yield Feature(conjunction([*guards, repeats]), cost=1.2)

    def _keys(self, slots: Mapping[Pattern, PatternSlot]) -> Iterator[tuple[Node, PatternSlot]]:
        def fillings(own: Range) -> Sequence[Node]:
            return self._of[own] if isinstance(own, Domain) else [*map(const, own or ())]

        for pattern, slot in slots.items():
            for holes in itertools.product(*map(fillings, slot.ranges)):
                yield _written(pattern, iter(holes)), slot

    def _sets_of_subsets(self, formulas: Sequence[Node]) -> Iterator[tuple[Node, str]]:
        """Yields each constant such as `Quorums`, with the sort of its members' members."""
        translator, found = self._system.translator, set()
        for node in walk(*formulas):
            if (
                isinstance(node, Call | Const)
                and node.is_constant
                and self._system.family.is_open(node)
            ):
                try:
                    with translator.errors.apart():
                        cases = sets.ranged_over(translator.value(node, Scope({})))
                        for names, is_in, _ in cases() if cases else ():
                            if (
                                names
                                and is_in is not t.TRUE
                                and (key := t.exists(names, is_in)) not in found
                            ):
                                found.add(key)
                                yield node, names[0].sort.removeprefix(sets.SUBSET_SORT)
                except Unsupported:
                    continue

    def _from_the_spec(self, formulas: Sequence[Node]) -> Iterator[Feature]:
        """Yields the spec's own counts, sums and quantifiers, about any of the variables."""
        translator, found = self._system.translator, set()
        points = {x: t.symbol(f"variable {i}", x.domain.sort) for i, x in enumerate(self.variables)}
        scope = Scope({x.bound: v.scalar(point) for x, point in points.items()}, self._system.now)
        files = self._system.family.spec.parsed.sources.users_files()
        for node in walk(*formulas):
            is_candidate = isinstance(node, Call | Bind) or is_op(
                node, Operator.CARDINALITY, Operator.SUBSETEQ, Operator.EQ
            )
            is_about_a_state = node.reads == CURRENT or (
                node.is_constant and self._system.family.is_open(node)
            )
            if (
                not is_candidate
                or not is_about_a_state
                or len(node.free) > 2
                or node.at.file not in files
            ):
                continue
            free = sorted(node.free, key=lambda bound: bound.name)
            misfits = set()  # With variables of these sorts, it is no test and no integer.
            for chosen in itertools.permutations(self.variables, len(free)):
                if (sorts := tuple(x.domain.sort for x in chosen)) in misfits:
                    continue
                whole = under(tuple(zip(free, (x.node for x in chosen), strict=True)), node)
                try:
                    with translator.errors.apart() as errors:
                        value = translator.value(whole, scope)
                except Unsupported:
                    break
                is_scalar = any(isinstance(form, v.Scalar) for _, form in value)
                if not is_scalar or any(error.condition is t.TRUE for error in errors):
                    misfits.add(sorts)
                    continue
                match value:
                    case ((_, v.Scalar(term)),) if term.height and term not in found:
                        found.add(term)
                        if term.sort in (INT, BOOL):
                            yield Feature(whole, term.sort == INT, 1 if term.sort == INT else 1.5)


def counts(variable: ClauseVariable, tests: Sequence[Feature]) -> Iterator[Feature]:
    """Yields how many members pass each test, or each combination of two."""

    def count(cost: float, *parts: Node) -> Feature:
        passing = binding(
            Quantifier.FILTER, variable.bound, variable.domain.node, conjunction(parts)
        )
        return Feature(op(Operator.CARDINALITY, passing), True, cost, is_a_count=True)

    if variable.domain.sort != INT:
        yield Feature(op(Operator.CARDINALITY, variable.domain.node), True, 1.2, is_a_count=True)
    yield from (count(1.5, test.node) for test in tests[: LIMITS.every_size.counted_tests])
    if len(tests) <= LIMITS.every_size.counted_pairs:
        for one, two in itertools.permutations(tests, 2):
            yield count(PAIR_COST, one.node, op(Operator.NOT, two.node))
        for one, two in itertools.combinations(tests, 2):
            yield count(PAIR_COST, one.node, two.node)


def quantified(variable: ClauseVariable, test: Feature) -> Iterator[Feature]:
    """Yields whether any member passes a test, and for a test of several nodes, how many do."""
    bound, domain = variable.bound, variable.domain.node
    yield Feature(binding(Quantifier.EXISTS, bound, domain, test.node), cost=1.3)
    if len(test.node.free) == 2:
        passing = binding(Quantifier.FILTER, bound, domain, test.node)
        yield Feature(op(Operator.CARDINALITY, passing), True, 1.8, is_a_count=True)


def by_a_quorum(variable: ClauseVariable, test: Feature, quorums: Node) -> Feature:
    quorum = Bound("Q")
    everyone = binding(Quantifier.FORALL, variable.bound, Ref(NOWHERE, quorum), test.node)
    return Feature(binding(Quantifier.EXISTS, quorum, quorums, everyone), cost=1.2)


PAIR_COST = 2.5


def _letter(domain: Domain, rank: int) -> str:
    """Returns the domain's initial, or one of the letters after it."""
    node = domain.node
    name = node.definition.name if isinstance(node, Call) else repr(getattr(node, "value", "n"))
    letters = string.ascii_lowercase
    start = letters.index(first if (first := name[:1].lower()) in letters else "n")
    return letters[(start + rank) % len(letters)]


def _equal(node: Node, other: Node, is_plain: bool) -> Node:
    return (
        op(Operator.EQ, node, other) if is_plain else op(Operator.IN, node, op(Operator.SET, other))
    )


def _number(node: Node, guards: Sequence[Node]) -> Feature:
    return Feature(op(Operator.IF, conjunction(guards), node, const(0)) if guards else node, True)


def _totals(amounts: Sequence[tuple[Node, Node]]) -> Iterator[Feature]:
    """Yields the sum of a function's values, and the sum weighted by its keys if they are numbers.

    For a bag of requests' sizes, these are how many requests it has and how much they ask for.
    """
    ways = [[amount for _, amount in amounts]]
    if all(isinstance(key, Const) and type(key.value) is int for key, _ in amounts):
        ways.append([op(Operator.MULTIPLY, key, amount) for key, amount in amounts])
    for summands in ways if amounts[1:] else ():
        yield Feature(reduce(partial(op, Operator.ADD), summands), is_number=True)


def _written(pattern: Pattern, holes: Iterator[Node]) -> Node:
    if isinstance(pattern, Fields):
        items = {key: _written(part, holes) for key, part in pattern.items}
        if v.is_tuple(items):
            return op(Operator.TUPLE, *items.values())
        if all(type(key) is str for key in items):
            return op(Operator.RECORD, *(x for key in items for x in (const(key), items[key])))
        first, *rest = (op(Operator.MAPLET, const(key), item) for key, item in items.items())
        for maplet in rest:
            first = op(Operator.MERGE, first, maplet)
        return first
    return next(holes) if isinstance(pattern, Hole) else const(pattern.value)
