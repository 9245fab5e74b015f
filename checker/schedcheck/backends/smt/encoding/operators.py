"""The table of operators whose arguments are all evaluated first."""

import math
from collections.abc import Callable
from functools import partial
from typing import assert_never

from schedcheck.backends.python import library
from schedcheck.backends.python.operators import FUNCTIONS
from schedcheck.backends.smt.encoding.circuit import YES, Lit
from schedcheck.backends.smt.encoding.functions import FunctionOperators
from schedcheck.backends.smt.encoding.symbolic import Atom, Family, Symbolic, by_kind, to_lit
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.operators import PREDICATES, Operator
from schedcheck.tla.printing import show

_ALSO_ON_STRINGS = (Operator.LEN, Operator.TAIL, Operator.SUB_SEQ, Operator.CONCATENATE)


class Operators(FunctionOperators):
    """The meaning of each operator on symbolic values."""

    def truth(self, value: Symbolic) -> Lit:
        return to_lit(self.narrowed(value, "boolean"))

    def _less(self, left: Symbolic, right: Symbolic) -> Lit:
        return self.numbers.less(self.narrowed(left, "integer"), self.narrowed(right, "integer"))

    def _arithmetic(self, name: Operator, left: Symbolic, right: Symbolic) -> Symbolic:
        return self.numbers.arithmetic(
            name, self.narrowed(left, "integer"), self.narrowed(right, "integer")
        )

    def _assert(self, condition: Symbolic, _: Symbolic) -> Lit:
        self.problems.report(-self.truth(condition))
        return YES

    def _is_finite(self, members: Symbolic) -> Lit:
        if self.size_bound(self.narrowed(members, "set")) == math.inf:
            raise Unsupported("IsFiniteSet of a set that may be infinite is not supported")
        return YES

    def _functions(self, ranges: dict[Symbolic, tuple[Lit, Symbolic]]) -> Family:
        return Family(
            "functions", ({k: (lit, self.narrowed(s, "set")) for k, (lit, s) in ranges.items()},)
        )

    def tests(self) -> dict[Operator, Callable[..., Lit]]:
        return {name: meaning for name in PREDICATES if (meaning := self._meaning(name))}

    def functions(self) -> dict[Operator, Callable[..., Symbolic]]:
        others = (name for name in Operator if name not in PREDICATES)
        table = {name: meaning for name in others if (meaning := self._meaning(name))}
        return table | {
            name: partial(self._or_on_strings, name, table[name]) for name in _ALSO_ON_STRINGS
        }

    def _meaning(self, name: Operator) -> Callable[..., Symbolic] | None:
        match name:
            case (
                Operator.ADD
                | Operator.SUBTRACT
                | Operator.MULTIPLY
                | Operator.DIVIDE
                | Operator.MODULO
                | Operator.POWER
            ):
                return partial(self._arithmetic, name)
            case Operator.EQ:
                return self.compare
            case Operator.IN:
                return lambda element, members: self.contains(members, element)
            case Operator.SUBSETEQ:
                return lambda inner, outer: self.subset(inner, self.narrowed(outer, "set"))
            case Operator.LT:
                return self._less
            case Operator.GT:
                return lambda left, right: self._less(right, left)
            case Operator.LE:
                return lambda left, right: -self._less(right, left)
            case Operator.GE:
                return lambda left, right: -self._less(left, right)
            case Operator.IS_FINITE_SET:
                return self._is_finite
            case Operator.ASSERT:
                return self._assert
            case Operator.PRINT_T:
                return lambda _: YES
            case Operator.NEGATE:
                return partial(self._arithmetic, Operator.SUBTRACT, 0)
            case Operator.INTERVAL:
                return lambda *ends: Family(
                    "interval", tuple(self.narrowed(e, "integer") for e in ends)
                )
            case Operator.SET:
                return self.literal_set
            case Operator.UNION:
                return self.union
            case Operator.INTERSECTION:
                return self.intersection
            case Operator.DIFFERENCE:
                return self.difference
            case Operator.POWERSET:
                return lambda base: Family("powerset", (self.narrowed(base, "set"),))
            case Operator.BIG_UNION:
                return self.big_union
            case Operator.FUNCTION_SET:
                return lambda keys, part: self._functions(
                    {k: (lit, part) for k, lit in self.listed(keys).items()}
                )
            case Operator.RECORD_SET:
                return lambda *parts: self._functions(_fields(parts))
            case Operator.PRODUCT:
                return lambda *parts: self._functions({i: (YES, s) for i, s in enumerate(parts, 1)})
            case Operator.CARDINALITY:
                return self.cardinality
            case Operator.TUPLE:
                return lambda *items: self.sequence([(YES, item) for item in items])
            case Operator.RECORD:
                return lambda *parts: self.table(_fields(parts))
            case Operator.APPLY:
                return self.apply
            case Operator.DOMAIN:
                return self.domain
            case Operator.MAPLET:
                return self.maplet
            case Operator.MERGE:
                return self.overlay
            case Operator.SEQ:
                return lambda base: Family("sequences", (self.narrowed(base, "set"),))
            case Operator.LEN:
                return self.length
            case Operator.APPEND:
                return self.append
            case Operator.HEAD:
                return self.head
            case Operator.TAIL:
                return self.tail
            case Operator.CONCATENATE:
                return self.concatenate
            case Operator.SUB_SEQ:
                return self.subsequence
            case Operator.SELECT_SEQ:
                return self.select
            case Operator.SORT_SEQ:
                return self.sort
            case Operator.PERMUTATIONS:
                return partial(self.pointwise, FUNCTIONS[Operator.PERMUTATIONS])
            case Operator.SUB_BAG:
                return partial(self.pointwise, FUNCTIONS[Operator.SUB_BAG])
            case Operator.LIBRARY:
                return partial(self.pointwise, partial(library.call, self.order))
            case Operator.TO_STRING:
                return partial(self.pointwise, partial(show, order=self.order.sort))
            case Operator.PRINT:
                return FUNCTIONS[Operator.PRINT]
            case Operator.TLC_EVAL:
                return FUNCTIONS[Operator.TLC_EVAL]
            case (
                Operator.AND
                | Operator.OR
                | Operator.NOT
                | Operator.IMPLIES
                | Operator.IFF
                | Operator.IF
                | Operator.SQUARE
            ):
                return None  # translated in line
            case (
                Operator.ALWAYS
                | Operator.EVENTUALLY
                | Operator.FAIR
                | Operator.TLC_GET
                | Operator.TLC_SET
                | Operator.JAVA_TIME
                | Operator.RANDOM_ELEMENT
                | Operator.RANDOM_SUBSET
                | Operator.RANDOM_SET_OF_SUBSETS
                | Operator.FAIL
                | Operator.UNSUPPORTED
            ):
                return None
        assert_never(name)

    def _or_on_strings(
        self, name: Operator, on_sequences: Callable[..., Symbolic], *args: Symbolic
    ) -> Symbolic:
        def applied(first: Symbolic) -> Symbolic:
            if type(first) in (str, Atom):
                return self.pointwise(FUNCTIONS[name], first, *args[1:])
            return on_sequences(first, *args[1:])

        return self.merge((g, self.problems.under(g, applied, x)) for g, x in by_kind(args[0]))


def _fields(parts: tuple[Symbolic, ...]) -> dict[Symbolic, tuple[Lit, Symbolic]]:
    return {key: (YES, part) for key, part in zip(parts[::2], parts[1::2], strict=True)}
