"""This module counts the evaluator's work, so that a budget ends at one place on any machine."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from schedcheck.backends.python.operators import LazyFunction
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import LimitExceeded, OutOfWork
from schedcheck.tla.operators import Operator
from schedcheck.tla.sets import cardinality, is_finite
from schedcheck.tla.values import Value

_POINT_WORK = 4  # A point of a lazy function costs this much, since it is checked and remembered.

# These operators take about as long as listing so many members. The others take less, or are rare.
_OPERATOR_WORK = {
    f"op_{operator.value}": work
    for work, operators in {
        1: (Operator.APPLY, Operator.DOMAIN, Operator.APPEND, Operator.TAIL),
        3: (Operator.RECORD, Operator.MERGE, Operator.SUB_SEQ, Operator.CONCATENATE),
        8: (Operator.RECORD_SET, Operator.FUNCTION_SET, Operator.PRODUCT, Operator.BIG_UNION),
    }.items()
    for operator in operators
} | {"updated": 3, "union_of": 8}


class Meter:
    """A meter counts each element of a set that a quantifier, a function or a choice lists.

    Compiled code is given the functions that count only while there is a limit.
    """

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._counting = {name: self._by_size(namespace[name]) for name in ("elements", "listed")}
        self._counting |= {"each": self._each, "function": self._function, "settled": self._settled}
        self._operators = {
            name: self._by_call(namespace[name], work) for name, work in _OPERATOR_WORK.items()
        }
        self._plain = {name: namespace[name] for name in self._counting | self._operators}
        self._limit = math.inf
        # What is computed once is free, or a cost would depend on what had run before.
        # An evaluator that has one job can charge for it.
        self.charges_constants = False
        self.spent = 0  # Only its growth under a limit means anything.

    @contextmanager
    def limit(self, work: int, counts_operators: bool = False) -> Iterator[None]:
        """Allows this much more work in the block. Within another limit, the tighter one holds.

        Counting the costly operators too is slower, but follows the time more closely.
        """
        functions = self._counting | self._operators if counts_operators else self._counting
        with self._using(functions, min(self._limit, self.spent + work)):
            yield

    @contextmanager
    def _using(self, functions: dict[str, Any], limit: float) -> Iterator[None]:
        outer = {name: self._namespace[name] for name in functions}, self._limit
        self._namespace.update(functions)
        self._limit = limit
        try:
            yield
        finally:
            self._namespace.update(outer[0])
            self._limit = outer[1]

    def spend(self, work: int) -> None:
        self.spent += work
        if self.spent > self._limit:
            self.spent = int(self._limit)  # A set that was refused has not been listed.
            raise OutOfWork("listing this takes too long")

    def constant(self, compute: Callable[..., Value], *args: Any) -> Value:
        if self._limit == math.inf or self.charges_constants:
            value = compute(*args)
        else:
            with self._using(self._plain, math.inf):
                value = compute(*args)
        if type(value) is LazyFunction:
            value.compute_through(self.constant)
        return value

    def _by_call(self, operator: Callable[..., Value], work: int) -> Callable[..., Value]:
        def counting(*args: Value) -> Value:
            self.spent += work
            if self.spent > self._limit:
                self.spend(0)  # This raises. The usual case is too frequent for a call.
            return operator(*args)

        return counting

    def _by_size(self, lister: Callable[[Value], Value]) -> Callable[[Value], Value]:
        def counting(members: Value) -> Value:
            is_built = type(members) is frozenset
            self.spend(len(members) if is_built else self._building(cardinality, members))
            return lister(members)

        return counting

    def _building(self, function: Callable[[Value], Value], members: Value) -> Value:
        """Charges for a set that is too large to build, so that a budget ends before the error.

        A caller can often work around `OutOfWork`, but not around an error.
        """
        try:
            return function(members)
        except LimitExceeded:
            self.spend(LIMITS.language.set_members)
            raise

    def _function(self, graph: dict[Value, Value]) -> Value:
        self.spend(len(graph))
        return self._plain["function"](graph)

    def _settled(self, value: Value) -> Value:
        if type(value) is LazyFunction and is_finite(value.domain):
            self.spend(_POINT_WORK * cardinality(value.domain))
        return self._plain["settled"](value)

    def _each(self, members: Value) -> Iterable[Value]:
        listed: Iterable[Value] = self._building(self._plain["each"], members)
        if type(listed) is not tuple:
            return self._one_by_one(listed)
        self.spend(len(listed))
        return listed

    def _one_by_one(self, members: Iterable[Value]) -> Iterator[Value]:
        """Charges for each member as it is taken, since a quantifier may need only a few."""
        for member in members:
            self.spend(1)
            yield member
