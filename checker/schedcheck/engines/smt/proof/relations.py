"""Conservation laws, such as `free + Cardinality(held) = 8`, that hold in every sample."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import Const, Node, Op
from schedcheck.tla.values import State

_MAX_SAMPLES = 300
_MAX_FACTOR = 1_000


def linear_equalities(
    evaluator: Evaluator, measures: Sequence[Node], samples: Sequence[State]
) -> Iterator[Node]:
    samples = samples[:: 1 + len(samples) // _MAX_SAMPLES]
    # Gaussian elimination: each row is a measure's values, then what it is a combination of.
    basis: list[list[int]] = []
    for index, measure in enumerate([None, *measures]):
        with suppress(CheckerError):
            row = [evaluator.value(measure, state) if measure else 1 for state in samples]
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
            elif max(map(abs, factors)) <= _MAX_FACTOR:
                yield _equality(offset, [*zip(factors, measures, strict=True)])


def _equality(offset: int, terms: list[tuple[int, Node]]) -> Node:
    at = terms[0][1].at

    def side(sign: int) -> Node:
        parts = [
            node if factor == sign else Op(at, Operator.MULTIPLY, (Const(at, abs(factor)), node))
            for factor, node in terms
            if factor * sign > 0
        ]
        start: Node = Const(at, max(sign * offset, 0))
        return reduce(lambda total, part: Op(at, Operator.ADD, (total, part)), parts, start)

    return Op(at, Operator.EQ, (side(1), side(-1)))
