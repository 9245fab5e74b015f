"""The templates worth trying for a spec: its own conditions, and what its samples suggest."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.engines.smt.proof.places import (
    MAX_LISTED_VALUES,
    Place,
    measure_of,
    op,
    places_of,
    totals_of,
)
from schedcheck.engines.smt.proof.predicates import MAX_INSTANCES, Domains, Template
from schedcheck.engines.smt.proof.relations import linear_equalities
from schedcheck.engines.smt.proof.shapes import Shape
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.printing import in_reading_order
from schedcheck.tla.sets import cardinality, elements
from schedcheck.tla.tree import (
    CURRENT,
    Bind,
    Bound,
    Call,
    Const,
    Enabled,
    Let,
    Lets,
    Node,
    Op,
    Ref,
    under,
    walk,
)
from schedcheck.tla.values import FALSE, TRUE, State, Value

_MAX_TEMPLATES = 600
_CONNECTIVES = (
    Operator.AND,
    Operator.OR,
    Operator.NOT,
    Operator.IMPLIES,
    Operator.IFF,
    Operator.IF,
    Operator.SQUARE,
)


def landmarks(evaluator: Evaluator, formulas: Iterable[Node]) -> list[int]:
    """The integers that the spec mentions, which are the likely bounds."""
    found = {0}
    for node in walk(*formulas):
        is_arithmetic = isinstance(node, Op) and node.name in (
            Operator.ADD,
            Operator.SUBTRACT,
            Operator.MULTIPLY,
        )
        if isinstance(node, Const) or (is_arithmetic and node.is_constant):
            with suppress(CheckerError):
                value = node.value if isinstance(node, Const) else evaluator.value(node)
                found.add(
                    len(value) if type(value) is frozenset else value if type(value) is int else 0
                )
    return sorted(found)


class Vocabulary:
    def __init__(
        self, evaluator: Evaluator, samples: Sequence[State], landmarks: Sequence[int]
    ) -> None:
        self._evaluator = evaluator
        self._samples = samples
        self._landmarks = landmarks
        self._at = evaluator.spec.behaviour.next.at

    def templates(self, formulas: Sequence[Node], shapes: Sequence[Shape]) -> list[Template]:
        """In the order in which they are tried."""
        places = places_of(self._evaluator.spec, shapes)
        own = (t for formula in formulas for t in self._conditions(formula, (), {}, frozenset()))
        return [
            *self._conservation_laws(places),
            *itertools.islice(own, _MAX_TEMPLATES),
            *(template for place in places for template in self._values_of(place)),
            *itertools.islice(self._relations(places), _MAX_TEMPLATES),
        ]

    def _conditions(
        self, node: Node, lets: Lets, domains: Domains, outer: frozenset[Node]
    ) -> Iterator[Template]:
        if isinstance(node, Op) and node.name == Operator.IF and node.args[0].is_constant:
            with suppress(CheckerError):
                taken = node.args[1 if self._evaluator.holds(node.args[0]) else 2]
                yield from self._conditions(taken, lets, domains, outer)
            return
        is_negation = isinstance(node, Op) and node.name == Operator.NOT
        if node.reads == CURRENT and not is_negation and not isinstance(node, Call | Let | Enabled):
            closed = under(lets, node)
            if closed.reads == CURRENT and closed.free <= domains.keys():
                yield Template.over(closed, domains)
        if isinstance(node, Call | Let) and node.body not in outer:
            yield from self._conditions(node.body, lets + node.passed, domains, outer | {node.body})
        elif isinstance(node, Op) and node.name in _CONNECTIVES:
            for part in node.args:
                yield from self._conditions(part, lets, domains, outer)
        elif isinstance(node, Bind) and node.name in (Quantifier.EXISTS, Quantifier.FORALL):
            inner = {
                b.names[0]: self._seen(under(lets, b.domain))
                for b in node.binders
                if not b.is_tuple
            }
            yield from self._conditions(node.body, lets, domains | inner, outer)

    def _seen(self, members: Node) -> list[Value]:
        """The elements that a quantifier's set has in any sample."""
        found: set[Value] = set()
        states = self._samples[:: 1 + len(self._samples) // 50] if members.reads else [()]
        for state in states if not members.free and members.reads in (0, CURRENT) else ():
            with suppress(CheckerError):
                value = self._evaluator.value(members, state)
                found |= elements(value) if cardinality(value) <= MAX_INSTANCES else set()
        return in_reading_order(found)

    def _values_of(self, place: Place) -> Iterator[Template]:
        node, domains, shape = place
        value = Bound("value")
        ref, integers = Ref(self._at, value), sorted(shape.integers)
        # As a set's member, since `=` fails on values of different kinds.
        is_value = op(Operator.IN, node, op(Operator.SET, ref))
        named = [TRUE] if shape.scalars.keys() == {TRUE, FALSE} else list(shape.scalars)
        if integers:
            span = range(integers[0], integers[-1] + 1)
            listed = span if shape.is_range else integers
            is_small = len(listed) <= (MAX_LISTED_VALUES if domains else 200)
            named += listed if is_small else [0]
            bounds = {span[0] - 1, span[-1], *(n for n in self._landmarks if n in span)}
            bounds |= {n - 1 for n in self._landmarks if n in span} if not domains else set()
            yield Template.over(op(Operator.LE, node, ref), domains, {value: sorted(bounds)})
        if named:
            yield Template.over(is_value, domains, {value: named})
        if shape.universe is not None:
            yield Template.over(op(Operator.EQ, node, Const(self._at, frozenset())), domains)
            members = {value: in_reading_order(shape.universe)}
            yield Template.over(op(Operator.IN, ref, node), domains | members)
        if optional := [key for key in shape.entries or () if key not in shape.required]:
            has_key = op(Operator.IN, ref, op(Operator.DOMAIN, node))
            yield Template.over(has_key, domains | {value: optional})
            other = Bound("other")
            items = (op(Operator.APPLY, node, index) for index in (ref, Ref(self._at, other)))
            is_repeat = op(
                Operator.AND,
                op(Operator.LT, ref, Ref(self._at, other)),
                op(Operator.IN, Ref(self._at, other), op(Operator.DOMAIN, node)),
                op(Operator.EQ, *items),
            )
            keys = list(shape.entries or ()) * shape.is_sequence
            yield Template.over(is_repeat, domains | {value: keys, other: keys})

    def _conservation_laws(self, places: Sequence[Place]) -> Iterator[Template]:
        totals = [node for place in places if not place.domains and (node := measure_of(place))]
        totals += [total for place in places for total in totals_of(place)]
        laws = linear_equalities(self._evaluator, totals, self._samples)
        return (Template(law, is_of_this_size=True) for law in laws)

    def _relations(self, places: Sequence[Place]) -> Iterator[Template]:
        measures = [(node, p.domains) for p in places if (node := measure_of(p))]
        for (a, of_a), (b, of_b) in itertools.combinations(measures, 2):
            if of_a and of_b:
                if list(of_a.values()) != list(of_b.values()):
                    continue
                keys = zip(of_b, of_a, strict=True)  # two fields of one record share theirs
                b = under(
                    tuple((own, Ref(self._at, key)) for own, key in keys if own is not key), b
                )
            for left, right in ((a, b), (b, a)):
                yield replace(
                    Template.over(op(Operator.LE, left, right), of_a or of_b),
                    is_comparison=True,
                    is_of_this_size=bool(of_a) != bool(of_b),
                )
            if not of_a and not of_b:
                yield from self._greatest(op(Operator.ADD, a, b))

    def _greatest(self, total: Node) -> Iterator[Template]:
        with suppress(CheckerError):
            most = max(self._evaluator.value(total, state) for state in self._samples)
            for bound in {most, min((n for n in self._landmarks if n >= most), default=most)}:
                yield Template(op(Operator.LE, total, Const(self._at, bound)), is_comparison=True)
