"""The templates worth trying for a spec: its own conditions, and what its samples suggest."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.engines.smt.proof.abstract_domains import AbstractDomain
from schedcheck.engines.smt.proof.predicates import Ranges, Template, value_or_none
from schedcheck.engines.smt.proof.relations import linear_equalities
from schedcheck.engines.smt.proof.state_parts import (
    StatePart,
    measure_of,
    op,
    parts_of,
    totals_of,
)
from schedcheck.limits import LIMITS
from schedcheck.plan.smaller import members_if_few
from schedcheck.records import replace
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.printing import in_reading_order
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

_CONNECTIVES = (
    Operator.AND,
    Operator.OR,
    Operator.NOT,
    Operator.IMPLIES,
    Operator.IFF,
    Operator.IF,
    Operator.SQUARE,
)


def widening_thresholds(evaluator: Evaluator, formulas: Iterable[Node]) -> list[int]:
    """Returns the integers that the spec mentions, which are the likely bounds."""
    found = {0}
    for node in walk(*formulas):
        is_arithmetic = isinstance(node, Op) and node.name in (
            Operator.ADD,
            Operator.SUBTRACT,
            Operator.MULTIPLY,
        )
        if isinstance(node, Const) or (is_arithmetic and node.is_constant):
            value = node.value if isinstance(node, Const) else value_or_none(evaluator, node)
            if type(value) in (int, frozenset):
                found.add(value if type(value) is int else len(value))
    return sorted(found)


class Vocabulary:
    """Lists the templates from which the learner builds its clauses."""

    def __init__(
        self, evaluator: Evaluator, samples: Sequence[State], thresholds: Sequence[int]
    ) -> None:
        self._evaluator = evaluator
        self._samples = samples
        self._thresholds = thresholds
        self._at = evaluator.spec.behaviour.next.at

    def templates(
        self, formulas: Sequence[Node], domains: Sequence[AbstractDomain]
    ) -> list[Template]:
        """Returns them in the order in which they are tried."""
        parts = parts_of(self._evaluator.spec, domains)
        own = (t for formula in formulas for t in self._conditions(formula, (), {}, frozenset()))
        return [
            *self._conservation_laws(parts),
            *itertools.islice(own, LIMITS.learning.templates),
            *(template for part in parts for template in self._values_of(part)),
            *itertools.islice(self._relations(parts), LIMITS.learning.templates),
        ]

    def _conditions(
        self, node: Node, lets: Lets, ranges: Ranges, outer: frozenset[Node]
    ) -> Iterator[Template]:
        if isinstance(node, Op) and node.name == Operator.IF and node.args[0].is_constant:
            if (condition := value_or_none(self._evaluator, node.args[0])) is not None:
                taken = node.args[1 if condition is TRUE else 2]
                yield from self._conditions(taken, lets, ranges, outer)
            return
        is_negation = isinstance(node, Op) and node.name == Operator.NOT
        if node.reads == CURRENT and not is_negation and not isinstance(node, Call | Let | Enabled):
            closed = under(lets, node)
            if closed.reads == CURRENT and closed.free <= ranges.keys():
                yield Template.over(closed, ranges)
        if isinstance(node, Call | Let) and node.body not in outer:
            yield from self._conditions(node.body, lets + node.passed, ranges, outer | {node.body})
        elif isinstance(node, Op) and node.name in _CONNECTIVES:
            for part in node.args:
                yield from self._conditions(part, lets, ranges, outer)
        elif isinstance(node, Bind) and node.name in (Quantifier.EXISTS, Quantifier.FORALL):
            inner = {
                b.names[0]: self._seen(under(lets, b.domain))
                for b in node.binders
                if not b.is_tuple
            }
            yield from self._conditions(node.body, lets, ranges | inner, outer)

    def _seen(self, members: Node) -> list[Value]:
        """The elements that a quantifier's set has in any sample."""
        found: set[Value] = set()
        states = self._samples[:: 1 + len(self._samples) // 50] if members.reads else [()]
        for state in states if not members.free and members.reads in (0, CURRENT) else ():
            value = value_or_none(self._evaluator, members, state)
            found |= members_if_few(value, LIMITS.learning.template_instances) or set()
        return in_reading_order(found)

    def _values_of(self, part: StatePart) -> Iterator[Template]:
        node, ranges, domain = part
        value = Bound("value")
        ref, integers = Ref(self._at, value), sorted(domain.integers)
        # As a set's member, since `=` fails on values of different kinds.
        is_value = op(Operator.IN, node, op(Operator.SET, ref))
        named = [TRUE] if domain.scalars.keys() == {TRUE, FALSE} else list(domain.scalars)
        if integers:
            span = range(integers[0], integers[-1] + 1)
            listed = span if domain.is_range else integers
            is_small = len(listed) <= (LIMITS.learning.listed_values if ranges else 200)
            named += listed if is_small else [0]
            bounds = {span[0] - 1, span[-1], *(n for n in self._thresholds if n in span)}
            bounds |= {n - 1 for n in self._thresholds if n in span} if not ranges else set()
            yield Template.over(op(Operator.LE, node, ref), ranges, {value: sorted(bounds)})
        if named:
            yield Template.over(is_value, ranges, {value: named})
        if domain.universe is not None:
            yield Template.over(op(Operator.EQ, node, Const(self._at, frozenset())), ranges)
            members = {value: in_reading_order(domain.universe)}
            yield Template.over(op(Operator.IN, ref, node), ranges | members)
        if optional := [key for key in domain.entries or () if key not in domain.required]:
            has_key = op(Operator.IN, ref, op(Operator.DOMAIN, node))
            yield Template.over(has_key, ranges | {value: optional})
            other = Bound("other")
            items = (op(Operator.APPLY, node, index) for index in (ref, Ref(self._at, other)))
            is_repeat = op(
                Operator.AND,
                op(Operator.LT, ref, Ref(self._at, other)),
                op(Operator.IN, Ref(self._at, other), op(Operator.DOMAIN, node)),
                op(Operator.EQ, *items),
            )
            keys = list(domain.entries or ()) * domain.is_sequence
            yield Template.over(is_repeat, ranges | {value: keys, other: keys})

    def _conservation_laws(self, parts: Sequence[StatePart]) -> Iterator[Template]:
        totals = [node for part in parts if not part.ranges and (node := measure_of(part))]
        totals += [total for part in parts for total in totals_of(part)]
        laws = linear_equalities(self._evaluator, totals, self._samples)
        return (Template(law, is_of_this_size=True) for law in laws)

    def _relations(self, parts: Sequence[StatePart]) -> Iterator[Template]:
        measures = [(node, p.ranges) for p in parts if (node := measure_of(p))]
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
        values = [value_or_none(self._evaluator, total, state) for state in self._samples]
        if all(type(value) is int for value in values):
            most = max(values)
            for bound in {most, min((n for n in self._thresholds if n >= most), default=most)}:
                yield Template(op(Operator.LE, total, Const(self._at, bound)), is_comparison=True)
