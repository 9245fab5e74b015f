"""Comparing counts of the same nodes, a node at a time.

`|A| + |B| - |C|` becomes the sum over each node n of `[n in A] + [n in B] - [n in C]`. Where each
of those is zero, as when jobs share out a cluster, Z3 sees that without following two trees of
adders. Each rewriting here is exact, whatever holds of the state.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from schedcheck.backends.smt.encoding.circuit import YES, Circuit, Lit
from schedcheck.backends.smt.encoding.numbers import Integer, Num, Numbers, is_a_choice
from schedcheck.limits import LIMITS


class _Summand(NamedTuple):
    member: Hashable  # that it counts, or None
    number: Integer
    guard: Lit = YES  # it is zero where this is false


_Summands = Mapping[_Summand, int]  # each one's factor
_ONE = _Summand(None, 1)


class _FirstDifference(NamedTuple):
    counting: _Summands
    others: _Summands


class Regrouping:
    """Gives the difference of two sums of counts, with the terms of each member added first."""

    def __init__(self, circuit: Circuit, numbers: Numbers, least_terms: float) -> None:
        self._circuit, self._numbers, self._least_terms = circuit, numbers, least_terms
        self._known: dict[tuple[Num, bool], _Summands] = {}
        self._bases: dict[Hashable, _FirstDifference] = {}
        # This has the set's size that each counter was first compared with.
        self._counts: dict[Num, Num] = {}
        self._drifts: dict[Num, Integer] = {}
        self._relates = True
        # The site is the comparison that is being translated, with the values of its bound names.
        self.site: Hashable = None

    @contextmanager
    def within_an_action(self) -> Iterator[None]:
        """Stops relating comparisons to earlier ones within the block.

        An invariant is translated before and after a step, so the second can reuse the first. An
        action is translated only once.
        """
        self._relates = False
        try:
            yield
        finally:
            self._relates = True

    def difference(self, a: Integer, b: Integer, is_equality: bool) -> Integer | None:
        """Returns a form of `a - b` that is cheaper than a subtraction, or None."""
        site, self.site = self.site, None  # not for the comparisons that this one makes
        try:
            return self._difference(a, b, is_equality, site) if site else None
        finally:
            self.site = site

    def _difference(
        self, a: Integer, b: Integer, is_equality: bool, site: Hashable
    ) -> Integer | None:
        """Tries three forms, in this order.

        If a counter was once compared with a set's size, it is written as that size plus its drift.
        If this comparison was translated before, it is the earlier difference plus the change.
        Otherwise the counts are regrouped by member, provided that they share one.
        """
        counting, others = self._split(a, b, False)
        if not counting:
            is_derived = any(isinstance(n, Num) and (n.operands or n.branches) for n in (a, b))
            counting, others = self._split(a, b, True) if is_derived and self._counts else ({}, {})
            are_counts = all(t.number == 1 or t.number in self._drifts.values() for t in others)
            return self._regrouped(counting, others) if counting and are_counts else None
        counts = [n for n in (a, b) if isinstance(n, Num) and n.counted]
        counter = next((n for n in (a, b) if len(counts) == 1 and n is not counts[0]), None)
        if is_equality or counter in self._counts:
            resolved = self._split(a, b, True)
            if resolved[0] and any(term.number in self._drifts.values() for term in resolved[1]):
                return self._regrouped(*resolved)
        if is_equality and isinstance(counter, Num) and not (counter.operands or counter.branches):
            self._counts.setdefault(counter, counts[0])
        base = (
            self._bases.setdefault(site, _FirstDifference(counting, others))
            if self._relates
            else None
        )
        # The base must have a value wherever this has one.
        if base and base.counting is not counting and base.others.keys() - {_ONE} <= others.keys():
            return self._related(base, counting, others)
        is_shared = len({term.member for term in counting}) < len(counting)
        return self._regrouped(counting, others) if is_shared else None

    def _split(self, a: Integer, b: Integer, resolves: bool) -> tuple[_Summands, _Summands]:
        """The terms of `a - b` that count members, unless they are few, and the others."""
        terms = _added(self._terms(a, resolves), self._terms(b, resolves), -1)
        counting = {term: n for term, n in terms.items() if term.member is not None}
        is_worth_it = self._least_terms <= len(counting) <= LIMITS.encoding.regrouped_terms
        return counting if is_worth_it else {}, _added(terms, counting, -1)

    def _groups(self, counting: _Summands) -> dict[Hashable, Integer]:
        groups: dict[Hashable, Integer] = {}
        for term, factor in counting.items():
            groups[term.member] = self._plus(groups.get(term.member, 0), {term: factor})
        return groups

    def _regrouped(self, counting: _Summands, others: _Summands) -> Integer:
        # If all the factors are negative, their opposite is subtracted, which reuses a count's
        # gates.
        sign = -1 if max(counting.values()) < 0 else 1
        groups = self._groups({term: sign * n for term, n in counting.items()})
        return self._numbers.add(self._plus(0, others), self._total([*groups.values()]), sign)

    def _related(self, base: _FirstDifference, counting: _Summands, others: _Summands) -> Integer:
        """The site's first difference, as in the state before a step, plus what has changed."""
        numbers, old, new = self._numbers, self._groups(base.counting), self._groups(counting)
        changes = [numbers.change(old.get(key, 0), new.get(key, 0)) for key in old | new]
        change = self._plus(self._total(changes), _added(others, base.others, -1))
        return numbers.add(self._regrouped(*base), change)

    def _total(self, parts: list[Integer]) -> Integer:
        """Z3 is shown that it is zero if they all are, so that it looks for one that is not."""
        numbers = self._numbers
        are_zero = self._circuit.all(numbers.equal(part, 0) for part in parts)
        return numbers.merge([(are_zero, 0), (-are_zero, numbers.total(parts))])

    def _plus(self, total: Integer, terms: _Summands) -> Integer:
        numbers = self._numbers
        for (_, part, guard), factor in terms.items():
            if abs(factor) > 1:
                part = numbers.multiply(part, abs(factor))
            if guard != YES:
                part = (
                    numbers.one_if(guard)
                    if part == 1
                    else numbers.merge([(guard, part), (-guard, 0)])
                )
            total = numbers.add(total, part, 1 if factor > 0 else -1)
        return total

    def _terms(self, number: Integer, resolves: bool) -> _Summands:
        """Returns the number as a sum of terms.

        With `resolves`, a counter that was compared with a set's size is `size + (counter - size)`.
        The second term is its drift, which is zero wherever the counter is right.
        """
        if isinstance(number, int):
            return {_ONE: number}
        if resolves and (count := self._counts.get(number)):
            if number not in self._drifts:
                self._drifts[number] = self._numbers.change(count, number)
            return _added(self._terms(count, False), {_Summand(None, self._drifts[number]): 1}, 1)
        if (number, resolves) not in self._known:
            opened = self._opened(number, resolves)
            self._known[number, resolves] = opened or {_Summand(None, number): 1}
        return self._known[number, resolves]

    def _opened(self, number: Num, resolves: bool) -> _Summands | None:
        """None if it is best left whole."""
        terms: _Summands = {}
        if number.counted:
            terms = Counter(
                _ONE if lit == YES else _Summand((member,), 1, lit)
                for member, lit in number.counted.items()
            )
        elif number.operands:
            a, b, sign = number.operands
            terms = _added(self._terms(a, resolves), self._terms(b, resolves), sign)
        elif is_a_choice(number):
            (guard, then), (_, otherwise) = (
                (g, self._terms(n, resolves)) for g, n in number.branches
            )
            if all(term.member is None for term in (*then, *otherwise)):
                return None
            # An IF is expanded only if one branch has all the terms of the other, as in a fold's
            # `IF c THEN total + x ELSE total`. The lesser of two counts is cheaper as it is.
            fewer, more = sorted((then.keys() - {_ONE}, otherwise.keys() - {_ONE}), key=len)
            if not (resolves or fewer <= more):
                return None
            # A branch may have no value where it is not taken, so only what both have is unguarded.
            terms = Counter({term: n for term, n in then.items() if otherwise.get(term) == n})
            for lit, own in [
                (guard, _added(then, terms, -1)),
                (-guard, _added(otherwise, terms, -1)),
            ]:
                for term, factor in own.items():
                    terms[term._replace(guard=self._circuit.both(lit, term.guard))] += factor
        has_a_count = any(term.member is not None for term in terms)
        most = (
            LIMITS.encoding.regrouped_terms
            if has_a_count
            else LIMITS.encoding.regrouped_plain_terms
        )
        return terms if len(terms) <= most else None


def _added(left: _Summands, right: _Summands, sign: int) -> dict[_Summand, int]:
    total = dict(left)
    for term, factor in right.items():
        total[term] = total.get(term, 0) + sign * factor
    return {term: factor for term, factor in total.items() if factor}
