"""Guesses at how much a node holds, and how long a queue gets."""

import itertools
from collections.abc import Iterator, Sequence

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.engines.smt.proof.predicates import Template, value_or_none
from schedcheck.engines.smt.proof.relations import queue_bound
from schedcheck.engines.smt.proof.state_parts import StatePart, measure_of, one_if, op, totals_of
from schedcheck.limits import LIMITS
from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import Node, Op, Ref, is_op, walk
from schedcheck.tla.values import Fcn, State, Value, pairs


def capacities(
    evaluator: Evaluator, formulas: Sequence[Node], parts: Sequence[StatePart]
) -> Iterator[Template]:
    """`used[n] <= Capacity[n]`, for any constant that has a number for each of the nodes."""
    tables: dict[Value, Node] = {}
    for node in walk(*formulas):
        if isinstance(node, Op) and node.name == Operator.APPLY and node.args[0].is_constant:
            table = value_or_none(evaluator, node.args[0])
            if type(table) in (tuple, Fcn) and all(type(v) is int for _, v in pairs(table)):
                tables.setdefault(table, node.args[0])
    for part, (table, node) in itertools.product(parts, tables.items()):
        for key, keys in part.ranges.items():
            if (measure := measure_of(part)) and {*keys} == dict(pairs(table)).keys():
                limit = op(Operator.APPLY, node, Ref(node.at, key))
                yield Template.over(op(Operator.LE, measure, limit), part.ranges)


def queue_bounds(
    evaluator: Evaluator, parts: Sequence[StatePart], steps: Sequence[tuple[State, State]]
) -> Iterator[Template]:
    """Yields a bound for all the queues together, or else one for each."""
    lengths, others = list[Node](), list[Node]()
    for part in parts:
        node, ranges, domain = part
        if ranges:
            others += totals_of(part)
        elif measure := measure_of(part):
            (lengths if is_op(measure, Operator.LEN) else others).append(measure)
        elif domain.entries and len(domain.required) < len(domain.entries):
            others.append(op(Operator.CARDINALITY, op(Operator.DOMAIN, node)))
        else:
            others += (
                one_if(node, scalar)
                for scalar in [*domain.scalars][: LIMITS.learning.queue_bound_phases]
            )
    steps = steps[:: 1 + len(steps) // LIMITS.learning.queue_bound_steps]
    if lengths and (law := queue_bound(evaluator, lengths, others, steps)):
        yield Template(law)
    elif len(lengths) > 1:
        laws = (queue_bound(evaluator, [each], others, steps) for each in lengths)
        yield from map(Template, filter(None, laws))
