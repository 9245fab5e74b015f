"""Recognising a scan: a fold whose steps use the running total, or that builds a sequence.

    F(n, left) == IF n > N THEN <<>> ELSE <<g(n, left)>> \\o F(n + 1, h(n, left))

The running total becomes a new function of the index. Primitive recursion defines exactly one such
function between the first index and the last. So its defining equations may be taken as true, and
so may what follows from them by induction.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.lemmas import Sorts
from schedcheck.engines.smt.every_size.logic.terms import INT, Term
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.folds import NoFold, OverIndexes, Recursion
from schedcheck.engines.smt.every_size.translation.values import Value
from schedcheck.tla.operators import Operator


@dataclass(frozen=True)
class Running:
    """A total that is `first` at `start`, and that each step changes from `so_far` to `passed`."""

    first: Term
    index: Term
    so_far: Term
    passed: Term
    start: Term
    end: Term
    stride: int
    is_taken: Term  # A step is taken at `index`.

    def defined_in(self, background: dict[str | Sorts, list[Term]]) -> Term:
        """Returns the total before the step at `index`, and records what is true of it."""
        parts = self.first, self.passed, self.start, self.end
        outer = t.in_order({x for part in parts for x in part.free} - {self.index, self.so_far})
        # Two calls with the same arguments get the same symbol, and so are plainly equal.
        names = enumerate((self.index, self.so_far, *outer))
        places = {name: t.symbol(f"argument {place}", name.sort) for place, name in names}
        name = f"running {self.stride} {[t.substitute(part, places).number for part in parts]}"
        total = t.symbol(name, INT, [*outer, self.index])
        if name not in background:
            background[name] = [t.schema(fact, outer) for fact in self._facts(total)]
        return total

    def _facts(self, total: Term) -> Iterator[Term]:
        index, is_taken = self.index, self.is_taken
        before = {index: t.minus(index, t.literal(self.stride))}
        passed, last = (
            t.substitute(self.passed, {self.so_far: total}),
            t.substitute(total, {index: self.end}),
        )
        yield t.equal(t.substitute(total, {index: self.start}), self.first)
        yield t.implies(
            t.substitute(is_taken, before), t.equal(total, t.substitute(passed, before))
        )
        # The changes telescope.
        yield t.equal(last, t.plus(self.first, t.total([index], is_taken, t.minus(passed, total))))
        # If no step raises the total, then none is followed by a larger one, and the converse.
        for order in (t.at_most, lambda left, right: t.at_most(right, left)):
            is_monotonic = t.for_all([index], t.implies(is_taken, order(passed, total)))
            is_between = t.both(order(last, passed), order(total, self.first))
            yield t.implies(is_monotonic, t.for_all([index], t.implies(is_taken, is_between)))


class Scan(OverIndexes):
    """A fold whose steps use the running total, as first fit uses what is left of a request.

    The total before each step is a new symbol, which the recursion defines. The result is a sum.
    """

    def _step(self, copy: Recursion) -> tuple[Term, Term, Term]:
        stops, last, step = self._cases(self._body(copy, self._at(self._index)))
        return stops, last, t.minus(step, self._result)

    def _scanned(self, copy: Recursion) -> tuple[Term, ...]:
        return *self._step(copy), t.ZERO if self._carried is None else self._passed()

    def whole(self) -> Value:
        index = self._index = t.variable(INT)
        with self._translator.errors.apart() as found:
            stops, last, item, passed = self._in_every_copy(self._scanned)
        if self._result in last.free | item.free | passed.free:
            raise NoFold
        start, count, end, is_taken = self._extent(stops, found)
        if self._carried is not None:
            first = self._translator.operators.number(self._args[self._carried])
            passing = Running(
                first, index, self._so_far, passed, start, end, self._stride, is_taken
            )
            so_far = {self._so_far: passing.defined_in(self._translator.background)}
            last, item = t.substitute(last, so_far), t.substitute(item, so_far)
        return self._gathered(item, t.substitute(last, {index: end}), start, count, is_taken)

    def _gathered(self, item: Term, last: Term, start: Term, count: Term, is_taken: Term) -> Value:
        return v.scalar(t.plus(last, t.total([self._index], is_taken, item)))


class ScanToSequence(Scan):
    """A scan that starts from `<<>>`, and puts one integer before or after the rest in a step."""

    def _rest(self) -> Value:
        index = t.variable(INT)
        return v.only(
            v.Seq(self._result, index, v.scalar(t.symbol("rest", INT, [self._result, index])))
        )

    def _step(self, copy: Recursion) -> tuple[Term, Term, Term]:
        operators, body = self._translator.operators, self._value(copy, self._at(self._index))
        stops, last, _ = self._cases(operators.sequence(body).length)
        longer = [form for _, form in body if isinstance(form, v.Seq)]
        if last is not t.ZERO or len(body) != 2 or len(longer) != 1:
            raise NoFold
        for is_last in (False, True):
            item = longer[0].at(longer[0].length if is_last else t.ONE)
            parts = [v.tuple_of([item]), self._rest()][:: -1 if is_last else 1]
            joined = operators.applied(Operator.CONCATENATE, parts)
            if v.are_equal(joined, v.only(longer[0])) is t.TRUE:
                # A scan has no other use for its base, so that tells `_gathered` the side.
                return stops, t.literal(int(is_last)), self._number(item)
        raise NoFold

    def _gathered(self, item: Term, last: Term, start: Term, count: Term, is_taken: Term) -> Value:
        place = t.variable(INT)
        steps = t.minus(count, place) if last is t.ONE else t.minus(place, t.ONE)
        index = t.linear([(1, start), (self._stride, steps)])
        return v.only(v.Seq(count, place, v.scalar(t.substitute(item, {self._index: index}))))
