"""The table of operators whose arguments are all evaluated first."""

import math
from collections.abc import Callable
from functools import partial

from schedcheck.engines.smt.encoding.circuit import YES, Lit
from schedcheck.engines.smt.encoding.functions import Functions
from schedcheck.engines.smt.encoding.symbolic import Atom, Family, Symbolic, to_lit
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.evaluation.operators import FUNCTIONS
from schedcheck.tla.printing import show

_ALSO_ON_STRINGS = ("Len", "Tail", "SubSeq", "concatenate")


class Operators(Functions):
    def truth(self, value: Symbolic) -> Lit:
        return to_lit(self.narrowed(value, "boolean"))

    def _less(self, left: Symbolic, right: Symbolic) -> Lit:
        return self.numbers.less(self.narrowed(left, "integer"), self.narrowed(right, "integer"))

    def _arithmetic(self, name: str, left: Symbolic, right: Symbolic) -> Symbolic:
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

    def tests(self) -> dict[str, Callable[..., Lit]]:
        return {
            "eq": self.compare,
            "in": lambda element, members: self.contains(members, element),
            "subseteq": lambda inner, outer: self.subset(inner, self.narrowed(outer, "set")),
            "lt": self._less,
            "gt": lambda left, right: self._less(right, left),
            "le": lambda left, right: -self._less(right, left),
            "ge": lambda left, right: -self._less(left, right),
            "IsFiniteSet": self._is_finite,
            "Assert": self._assert,
            "PrintT": lambda _: YES,
        }

    def functions(self) -> dict[str, Callable[..., Symbolic]]:
        def fields(parts: tuple[Symbolic, ...]) -> dict[Symbolic, tuple[Lit, Symbolic]]:
            return {key: (YES, part) for key, part in zip(parts[::2], parts[1::2], strict=True)}

        arithmetic = ("add", "subtract", "multiply", "divide", "modulo", "power")
        table: dict[str, Callable[..., Symbolic]] = {
            **{name: partial(self._arithmetic, name) for name in arithmetic},
            "negate": partial(self._arithmetic, "subtract", 0),
            "interval": lambda *ends: Family(
                "interval", tuple(self.narrowed(e, "integer") for e in ends)
            ),
            "set": self.literal_set,
            "union": self.union,
            "intersection": self.intersection,
            "difference": self.difference,
            "powerset": lambda base: Family("powerset", (self.narrowed(base, "set"),)),
            "big_union": self.big_union,
            "function_set": lambda keys, part: self._functions(
                {k: (lit, part) for k, lit in self.listed(keys).items()}
            ),
            "record_set": lambda *parts: self._functions(fields(parts)),
            "product": lambda *parts: self._functions(
                {i: (YES, s) for i, s in enumerate(parts, 1)}
            ),
            "Cardinality": self.cardinality,
            "tuple": lambda *items: self.sequence([(YES, item) for item in items]),
            "record": lambda *parts: self.table(fields(parts)),
            "apply": self.apply,
            "domain": self.domain,
            "maplet": self.maplet,
            "merge": self.overlay,
            "Seq": lambda base: Family("sequences", (self.narrowed(base, "set"),)),
            "Len": self.length,
            "Append": self.append,
            "Head": self.head,
            "Tail": self.tail,
            "concatenate": self.concatenate,
            "SubSeq": self.subsequence,
            "SelectSeq": self.select,
            "SortSeq": self.sort,
            "Permutations": partial(self.pointwise, FUNCTIONS["Permutations"]),
            "SubBag": partial(self.pointwise, FUNCTIONS["SubBag"]),
            "ToString": partial(self.pointwise, partial(show, order=self.order.sort)),
            "Print": FUNCTIONS["Print"],
            "TLCEval": FUNCTIONS["TLCEval"],
        }
        return table | {
            name: partial(self._or_on_strings, name, table[name]) for name in _ALSO_ON_STRINGS
        }

    def _or_on_strings(
        self, name: str, on_sequences: Callable[..., Symbolic], *args: Symbolic
    ) -> Symbolic:
        is_string = type(args[0]) in (str, Atom)
        return self.pointwise(FUNCTIONS[name], *args) if is_string else on_sequences(*args)
