"""Comparing two long sums by the difference of their terms.

Counts of sets of the same nodes are compared a node at a time. Where each node's part is zero, as
when jobs share out a cluster, Z3 sees that without following two trees of adders.
"""

from collections import Counter
from collections.abc import Hashable, Mapping
from itertools import permutations
from typing import NamedTuple

from schedcheck.backends.python.operators import MAX_INT
from schedcheck.engines.smt.encoding.circuit import YES, Circuit, Lit
from schedcheck.engines.smt.encoding.numbers import Integer, Num, Numbers, bounds
from schedcheck.engines.smt.encoding.totals import MANY_TERMS
from schedcheck.tla.operators import Operator

_MOST_TERMS = 4_000


class _Term(NamedTuple):
    member: Hashable  # that it counts, or None
    number: Integer
    guard: Lit = YES  # it is zero where this is false


_Terms = Mapping[_Term, int]  # each one's factor
_ONE = _Term(None, 1)


class _Base(NamedTuple):
    groups: dict[Hashable, Integer]
    others: _Terms
    difference: Integer


class Regrouping:
    def __init__(self, circuit: Circuit, numbers: Numbers) -> None:
        self._circuit, self._numbers = circuit, numbers
        self._known: dict[Num, _Terms] = {}
        self._bases: dict[Hashable, _Base] = {}
        self.site: Hashable = None  # the comparison in the spec, and what its names stand for

    def difference(self, a: Integer, b: Integer) -> Integer | None:
        """`a - b`, if they count many members.

        Where the site has been met before, as in the state before a step, it is that difference
        plus what has changed. Any earlier one would give the right value.
        """
        terms = _added(self._terms(a), self._terms(b), -1)
        counting = {term: n for term, n in terms.items() if term.member is not None}
        if not MANY_TERMS <= len(counting) <= _MOST_TERMS or not self._cannot_overflow(terms):
            return None
        numbers, others = self._numbers, _added(terms, counting, -1)
        groups: dict[Hashable, Integer] = {}
        for term, factor in counting.items():
            groups[term.member] = self._plus(groups.get(term.member, 0), {term: factor})
        base = self._bases.get(self.site)
        if base and base.others.keys() - {_ONE} <= others.keys():
            keys = {**base.groups, **groups}
            changes = [numbers.change(base.groups.get(k, 0), groups.get(k, 0)) for k in keys]
            change = self._plus(numbers.total(changes), _added(others, base.others, -1))
            return numbers.add(base.difference, change)
        difference = self._plus(numbers.total([*groups.values()]), others)
        if self.site is not None:
            self._bases.setdefault(self.site, _Base(groups, others, difference))
        return difference

    def _plus(self, total: Integer, terms: _Terms) -> Integer:
        numbers = self._numbers
        for (_, number, guard), factor in terms.items():
            size = (
                numbers.arithmetic(Operator.MULTIPLY, number, abs(factor))
                if abs(factor) > 1
                else number
            )
            part = (
                numbers.one_if(guard)
                if size == 1
                else size
                if guard == YES
                else numbers.merge([(guard, size), (-guard, 0)])
            )
            total = numbers.add(total, part, 1 if factor > 0 else -1)
        return total

    def _cannot_overflow(self, terms: _Terms) -> bool:
        sizes = (abs(n) * max(map(abs, bounds(term.number))) for term, n in terms.items())
        return 4 * sum(sizes) <= MAX_INT

    def _terms(self, number: Integer) -> _Terms:
        if isinstance(number, int):
            return {_ONE: number}
        if number not in self._known:
            self._known[number] = self._opened(number) or {_Term(None, number): 1}
        return self._known[number]

    def _opened(self, number: Num) -> _Terms | None:
        if number.counted:
            terms: _Terms = {
                _Term((member,), 1, lit): 1 for member, lit in number.counted.items() if lit != YES
            }
            return _added(terms, {_ONE: len(number.counted) - len(terms)}, 1)
        if number.operands:
            a, b, sign = number.operands
            return _added(self._terms(a), self._terms(b), sign)
        # An IF that adds to a total or leaves it, as in a fold.
        for (guard, more), (_, fewer) in permutations(number.branches, 2):
            base, whole = self._terms(fewer), self._terms(more)
            kept = all(whole.get(term) == n for term, n in base.items() if term != _ONE)
            if kept and (len(whole) > 2 or base.keys() - {_ONE}):
                extra = Counter[_Term]()
                for term, factor in _added(whole, base, -1).items():
                    extra[term._replace(guard=self._circuit.both(guard, term.guard))] += factor
                return _added(base, extra, 1)
        return None


def _added(left: _Terms, right: _Terms, sign: int) -> dict[_Term, int]:
    total = dict(left)
    for term, factor in right.items():
        total[term] = total.get(term, 0) + sign * factor
    return {term: factor for term, factor in total.items() if factor}
