"""Guesses at how much a node holds, and how long a queue gets."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.engines.smt.proof.places import Place, measure_of, one_if, op, totals_of
from schedcheck.engines.smt.proof.predicates import Template
from schedcheck.engines.smt.proof.relations import queue_bound
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import Node, Op, Ref, is_op, walk
from schedcheck.tla.values import Fcn, State, Value, pairs

_MAX_STEPS, _MAX_PHASES = 1_000, 6


def capacities(
    evaluator: Evaluator, formulas: Sequence[Node], places: Sequence[Place]
) -> Iterator[Template]:
    """`used[n] <= Capacity[n]`, for any constant that has a number for each of the nodes."""
    tables: dict[Value, Node] = {}
    for node in walk(*formulas):
        if isinstance(node, Op) and node.name == Operator.APPLY and node.args[0].is_constant:
            with suppress(CheckerError):
                table = evaluator.value(node.args[0])
                if type(table) in (tuple, Fcn) and all(type(v) is int for _, v in pairs(table)):
                    tables.setdefault(table, node.args[0])
    for place, (table, node) in itertools.product(places, tables.items()):
        for key, keys in place.domains.items():
            if (measure := measure_of(place)) and {*keys} == dict(pairs(table)).keys():
                limit = op(Operator.APPLY, node, Ref(node.at, key))
                yield Template.over(op(Operator.LE, measure, limit), place.domains)


def queue_bounds(
    evaluator: Evaluator, places: Sequence[Place], steps: Sequence[tuple[State, State]]
) -> Iterator[Template]:
    """For all the queues together, or else for each."""
    lengths, others = list[Node](), list[Node]()
    for place in places:
        node, domains, shape = place
        if domains:
            others += totals_of(place)
        elif measure := measure_of(place):
            (lengths if is_op(measure, Operator.LEN) else others).append(measure)
        elif shape.entries and len(shape.required) < len(shape.entries):
            others.append(op(Operator.CARDINALITY, op(Operator.DOMAIN, node)))
        else:
            others += (one_if(node, scalar) for scalar in [*shape.scalars][:_MAX_PHASES])
    steps = steps[:: 1 + len(steps) // _MAX_STEPS]
    if lengths and (law := queue_bound(evaluator, lengths, others, steps)):
        yield Template(law)
    elif len(lengths) > 1:
        laws = (queue_bound(evaluator, [each], others, steps) for each in lengths)
        yield from map(Template, filter(None, laws))
