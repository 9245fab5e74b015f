"""What is known of the range of a sum, beyond the ranges of its terms.

Interval arithmetic alone loses that `n - Min(m, n)` is not negative, and its ranges then double at
each use. So the ranges of linear forms are remembered, outright and given a comparison's outcome.

A term may have no value for some inputs, as `6 \\div n` has none for n = 0. What stays true: a fact
about a linear form holds wherever every term that the form mentions has a value, and is used only
there. For that reason a term that cancels stays in the form, with the factor 0. Otherwise
`(n + 6 \\div n) - 6 \\div n` would leave behind the "fact" that n is never 0.
"""

from collections.abc import Hashable
from typing import NamedTuple, TypeAlias

from schedcheck.backends.smt.encoding.circuit import YES, Lit

Range: TypeAlias = tuple[int, int]
Terms: TypeAlias = frozenset[tuple[Hashable, int]]
_ANYTHING: Range = (-(2**80), 2**80)


class LinearForm(NamedTuple):
    """A number as a sum of multiples of other numbers, plus a constant."""

    terms: Terms
    offset: int

    def plus(self, other: "LinearForm", sign: int) -> "LinearForm":
        factors = dict(self.terms)
        for term, factor in other.terms:
            factors[term] = factors.get(term, 0) + sign * factor
        return LinearForm(frozenset(factors.items()), self.offset + sign * other.offset)

    @property
    def mentioned(self) -> frozenset[Hashable]:
        """The numbers that have a value wherever this one has."""
        return frozenset(term for term, _ in self.terms)


class KnownRanges:
    """The ranges of linear forms, each under a literal that may be `YES`."""

    def __init__(self, least_terms: float) -> None:
        self._least_terms = least_terms
        self._ranges: dict[tuple[Lit, Terms], Range] = {}

    def remember(self, form: LinearForm, known: Range, given: Lit = YES) -> None:
        if len(form.terms) < self._least_terms:
            return
        low, high = known[0] - form.offset, known[1] - form.offset
        negated = frozenset((term, -factor) for term, factor in form.terms)
        for terms, (least, most) in ((form.terms, (low, high)), (negated, (-high, -low))):
            before = self._ranges.get((given, terms), _ANYTHING)
            self._ranges[given, terms] = max(least, before[0]), min(most, before[1])

    def narrowed(self, form: LinearForm, plain: Range, given: Lit = YES) -> Range:
        """The part of the plain range that the form can be in, where `given` is true."""
        # A fact that rests on fewer terms holds wherever one that rests on more does.
        uncancelled = frozenset(item for item in form.terms if item[1])
        if not uncancelled:
            return form.offset, form.offset
        low, high = plain
        for condition in {YES, given}:
            for terms in {form.terms, uncancelled}:
                least, most = self._ranges.get((condition, terms), _ANYTHING)
                low, high = max(low, least + form.offset), min(high, most + form.offset)
        return low, high
