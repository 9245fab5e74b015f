"""Linear laws that the samples obey, such as `free + Cardinality(held) = 8` or `Len(queue) <=
sent`.

Equalities are the null space of the samples' values, as in Karr's analysis. A queue's bound is a
linear combination that no sampled step raises. Both are guesses, to be proved.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial, reduce

import z3

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.engines.smt.proof.predicates import value_or_none
from schedcheck.limits import LIMITS
from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import Const, Node, Op
from schedcheck.tla.values import State


def linear_equalities(
    evaluator: Evaluator, measures: Sequence[Node], samples: Sequence[State]
) -> Iterator[Node]:
    samples = samples[:: 1 + len(samples) // LIMITS.learning.equality_samples]
    # Gaussian elimination: each row is a measure's values, then what it is a combination of.
    basis: list[list[int]] = []
    for index, measure in enumerate([None, *measures]):
        row = [value_or_none(evaluator, measure, state) if measure else 1 for state in samples]
        if any(type(value) is not int for value in row):
            continue
        row += [int(position == index) for position in range(len(measures) + 1)]
        for other in basis:
            pivot = next(position for position, value in enumerate(other) if value)
            row = [a * other[pivot] - b * row[pivot] for a, b in zip(row, other, strict=True)]
            divisor = math.gcd(*row)
            row = [value // divisor for value in row]
        offset, *factors = row[len(samples) :]
        if any(row[: len(samples)]):
            basis.append(row)
        elif max(map(abs, factors)) <= LIMITS.learning.factor:
            yield _law(Operator.EQ, offset, [*zip(factors, measures, strict=True)])


def queue_bound(
    evaluator: Evaluator,
    lengths: Sequence[Node],
    measures: Sequence[Node],
    steps: Sequence[tuple[State, State]],
) -> Node | None:
    """Returns a bound on the queues' total length, in terms of the other measures."""
    values = cache(partial(value_or_none, evaluator))
    changes: dict[Node, list[int]] = {}
    for measure in (*lengths, *measures):
        if all(type(values(measure, state)) is int for step in steps for state in step):
            changes[measure] = [values(measure, b) - values(measure, a) for a, b in steps]
    changes = {node: row for node, row in changes.items() if any(row)}
    if changes.keys().isdisjoint(lengths):
        return None
    context = z3.Context()
    solver, factors = z3.SimpleSolver(context), z3.IntVector("factor", len(changes), context)
    solver.set("rlimit", LIMITS.learning.queue_bound_rlimit)
    sizes = z3.IntVector("size", len(changes), context)
    for node, factor, size in zip(changes, factors, sizes, strict=True):
        solver.add(factor <= size, factor >= (1 if node in lengths else -size))
    for row in sorted({*zip(*changes.values(), strict=True)}):
        solver.add(z3.Sum([n * factor for n, factor in zip(row, factors, strict=True)]) <= 0)
    if all(solver.check(z3.Sum(sizes) <= cost) != z3.sat for cost in LIMITS.learning.factor_sums):
        return None
    found = (solver.model().eval(factor, True).as_long() for factor in factors)
    terms = [(n, node) for n, node in zip(found, changes, strict=True) if n]
    most = max(sum(n * values(node, state) for n, node in terms) for state, _ in steps)
    return _law(Operator.LE, -most, terms)


def _law(relation: Operator, offset: int, terms: list[tuple[int, Node]]) -> Node:
    """`offset` and the terms, against zero."""
    at = terms[0][1].at

    def side(sign: int) -> Node:
        parts = [
            node if factor == sign else Op(at, Operator.MULTIPLY, (Const(at, abs(factor)), node))
            for factor, node in terms
            if factor * sign > 0
        ]
        if sign * offset > 0 or not parts:
            parts.append(Const(at, max(sign * offset, 0)))
        return reduce(lambda total, part: Op(at, Operator.ADD, (total, part)), parts)

    return Op(at, relation, (side(1), side(-1)))
