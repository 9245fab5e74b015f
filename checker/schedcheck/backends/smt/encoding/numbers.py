"""Symbolic integers. Their ranges are derived, never guessed, so no width can be exceeded.

A number's value and range mean something only for the inputs on which its expression is evaluated
and has no problem. Elsewhere it may be anything, or have no true case at all, so nothing that is
learnt from one number may be applied where that number has no value (see ranges.py).

All arithmetic here is exact. Only `arithmetic`, which stands for the spec's own operators, reports
an overflow, so that the sums which a rewriting adds can never be blamed on the spec.
"""

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeAlias

from schedcheck.backends.python.operators import FUNCTIONS, MAX_INT, MIN_INT
from schedcheck.backends.smt.encoding import words
from schedcheck.backends.smt.encoding.circuit import NO, YES, Circuit, Lit
from schedcheck.backends.smt.encoding.problems import OVERFLOW, Problems, problem_of
from schedcheck.backends.smt.encoding.ranges import KnownRanges, LinearForm, Range
from schedcheck.backends.smt.encoding.rewritings import Rewritings
from schedcheck.backends.smt.encoding.words import Word
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import EvalError, LimitExceeded
from schedcheck.tla.operators import Operator


class Num:
    """An integer, held as a literal for each value or as bits. Either is derived on demand."""

    __slots__ = (
        "bits",
        "branches",
        "cases",
        "counted",
        "form",
        "has_both_branches",
        "high",
        "is_table",
        "low",
        "operands",
        "term",
    )

    def __init__(
        self, low: int, high: int, cases: dict[int, Lit] | None, bits: Word | None
    ) -> None:
        self.low, self.high, self.cases, self.bits = low, high, cases, bits
        self.is_table = cases is not None
        self.form = LinearForm(frozenset({(self, 1)}), 0)
        self.branches: tuple[tuple[Lit, Integer], ...] = ()  # if it came from an IF
        self.has_both_branches = False  # whether the branch that is not taken has a value too
        self.operands: tuple[Integer, Integer, int] | None = None  # if from `add`
        self.counted: Mapping[Hashable, Lit] | None = None  # if it is a set's size
        # An unbounded integer (unbounded.py) has the number of Z3's term here, and any other has 0.
        self.term = 0


Integer: TypeAlias = int | Num


def bounds(number: Integer) -> Range:
    return (number, number) if isinstance(number, int) else (number.low, number.high)


def is_a_choice(number: Num) -> bool:
    """It is one of its two `branches`, whatever the inputs."""
    return bool(number.branches) and number.branches[0][0] == -number.branches[1][0]


def _form(number: Integer) -> LinearForm:
    return LinearForm(frozenset(), number) if isinstance(number, int) else number.form


def _combined(a: Integer, b: Integer, sign: int) -> LinearForm:
    return _form(a) if b == 0 else _form(a).plus(_form(b), sign)


def _plain_range(a: Integer, b: Integer, sign: int) -> Range:
    (low, high), (other_low, other_high) = bounds(a), bounds(b)
    return (
        (low + other_low, high + other_high) if sign > 0 else (low - other_high, high - other_low)
    )


def _table_size(number: Integer) -> int:
    if isinstance(number, int):
        return 1
    return len(number.cases) if number.is_table and number.cases else LIMITS.encoding.integer_values


class Numbers:
    """Arithmetic and comparisons on bounded integers."""

    def __init__(self, circuit: Circuit, problems: Problems, rewritings: Rewritings) -> None:
        self._circuit = circuit
        self._problems = problems
        self._rewritings = rewritings
        self._ranges = KnownRanges(rewritings.remembered_ranges)
        self._indicators: dict[Lit, Integer] = {}
        self._sums: dict[tuple[Integer, Integer, int], Integer] = {}
        # `Regrouping` fills in this hook. It returns a cheaper form of a - b, or None.
        self.difference: Callable[[Integer, Integer, bool], Integer | None] = lambda *_: None

    def from_cases(self, cases: Iterable[tuple[int, Lit]]) -> Integer:
        grouped: dict[int, list[Lit]] = {}
        for value, lit in cases:
            if lit != NO:
                grouped.setdefault(value, []).append(lit)
        if len(grouped) <= 1:
            return next(iter(grouped), 0)
        table = {value: self._circuit.any(grouped[value]) for value in sorted(grouped)}
        return Num(min(table), max(table), table, None)

    def from_bits(self, bits: Word, low: int, high: int) -> Integer:
        bits = words.resized(bits, words.width(low, high))
        if low >= 0:
            bits[-1] = NO
        return low if low >= high else Num(low, high, None, bits)

    def limited(self, number: Integer, low: int, high: int) -> Integer:
        """The same number where it is in the range. Elsewhere the result has no value."""
        if isinstance(number, int) or low <= number.low <= number.high <= high:
            return number
        if number.is_table:
            return self.from_cases(c for c in self.cases(number).items() if low <= c[0] <= high)
        return self.from_bits(self.bits(number), max(low, number.low), min(high, number.high))

    def fresh(self, low: int, high: int) -> tuple[Lit, Integer]:
        """Any number in the range, where the literal is true."""
        if high - low + 1 < min(self._rewritings.binary_integers, LIMITS.encoding.integer_values):
            choices = self._circuit.one_of(high - low + 1)
            return YES, self.from_cases(zip(range(low, high + 1), choices, strict=True))
        bits = [self._circuit.fresh() for _ in range(words.width(low, high))]
        return self._is_within(bits, low, high), self.from_bits(bits, low, high)

    def _is_within(self, bits: Word, low: int, high: int) -> Lit:
        below = words.less(self._circuit, bits, self.bits(low))
        return self._circuit.both(-below, -words.less(self._circuit, self.bits(high), bits))

    def bits(self, number: Integer) -> Word:
        size = words.width(*bounds(number))
        if isinstance(number, int):
            return words.constant(number, size)
        if number.bits is None:
            cases = self.cases(number).items()
            number.bits = [
                self._circuit.any(lit for v, lit in cases if v >> i & 1) for i in range(size)
            ]
        return number.bits

    def cases(self, number: Integer) -> dict[int, Lit]:
        if isinstance(number, int):
            return {number: YES}
        if number.cases is None:
            if number.high - number.low > LIMITS.encoding.integer_values:
                raise LimitExceeded(
                    f"an integer in {number.low}..{number.high} has too many values"
                )
            span, word = range(number.low, number.high + 1), self.bits(number)
            lits = ((value, words.equal(self._circuit, word, self.bits(value))) for value in span)
            number.cases = {value: lit for value, lit in lits if lit != NO}
        return number.cases

    def merge(
        self, options: Sequence[tuple[Lit, Integer]], compared: Iterable[Integer] = ()
    ) -> Integer:
        """The option whose guard is true. The `compared` numbers have a value whichever it is."""
        circuit = self._circuit
        valued = frozenset[Hashable]().union(*(_form(number).mentioned for number in compared))
        guards, numbers = [guard for guard, _ in options], [number for _, number in options]
        low, high = self._merged_range(options, valued)
        is_tabular = all(_table_size(number) < LIMITS.encoding.integer_values for number in numbers)
        tables = [self.cases(number) for number in numbers] if is_tabular else []
        values = {value for table in tables for value in table if low <= value <= high}
        if is_tabular and len(values) <= max(self._rewritings.binary_integers - 1, len(options)):
            if len(options) == 2:
                cases = [
                    (v, circuit.select(guards, [t.get(v, NO) for t in tables])) for v in values
                ]
            else:
                parts = zip(guards, tables, strict=True)
                cases = [
                    (v, circuit.both(g, lit)) for g, table in parts for v, lit in table.items()
                ]
            merged = self.from_cases(case for case in cases if case[0] in values)
        else:
            rows = [words.resized(self.bits(number), words.width(low, high)) for number in numbers]
            columns = [circuit.select(guards, column) for column in zip(*rows, strict=True)]
            merged = self.from_bits(columns, low, high)
        if isinstance(merged, Num) and len(options) == 2:
            merged.branches = tuple(options)
            merged.has_both_branches = all(_form(n).mentioned <= valued for n in numbers)
        return merged

    def _merged_range(
        self, options: Sequence[tuple[Lit, Integer]], valued: frozenset[Hashable]
    ) -> Range:
        ranges = [self._range(number, 0, 1, guard) for guard, number in options]
        # As in Min and Max, the guard may compare the two options. That bounds one by the other,
        # but only if the other has a value although it is not the one taken.
        for index, (guard, number) in enumerate(options if len(options) == 2 else ()):
            other = options[1 - index][1]
            if _form(other).mentioned <= valued | _form(number).mentioned:
                least, most = self._range(number, other, -1, guard)
                low, high = ranges[index]
                ranges[index] = (
                    max(low, bounds(other)[0] + least),
                    min(high, bounds(other)[1] + most),
                )
        return min(low for low, _ in ranges), max(high for _, high in ranges)

    def _range(self, a: Integer, b: Integer, sign: int, given: Lit = YES) -> Range:
        """The range of a + sign * b, where both have a value and `given` is true."""
        plain = _plain_range(a, b, sign)
        if isinstance(a, int) and isinstance(b, int):
            return plain
        return self._ranges.narrowed(_combined(a, b, sign), plain, given)

    def add(self, a: Integer, b: Integer, sign: int = 1) -> Integer:
        if b == 0:
            return a
        if a == 0 and sign > 0:
            return b
        if (a, b, sign) not in self._sums:
            self._sums[a, b, sign] = self._add(a, b, sign)
        return self._sums[a, b, sign]

    def _add(self, a: Integer, b: Integer, sign: int) -> Integer:
        low, high = self._range(a, b, sign)
        if isinstance(b, Num) and b.branches:
            ranges = [self._range(a, branch, sign, guard) for guard, branch in b.branches]
            low = max(low, min(least for least, _ in ranges))
            high = min(high, max(most for _, most in ranges))
        sizes = _table_size(a), _table_size(b)
        is_small = sizes[0] * sizes[1] < self._rewritings.adders or min(sizes) == 1
        if is_small and max(sizes) < LIMITS.encoding.integer_values:
            table = self._table(a, b, operator.add if sign > 0 else operator.sub)
            total = self.from_cases(case for case in table if low <= case[0] <= high)
        else:
            size = words.width(low, high)
            bits = words.add(self._circuit, self.bits(a), self.bits(b), size, negate=sign < 0)
            total = self.from_bits(bits, low, high)
        if isinstance(total, Num):
            total.operands = a, b, sign
        if (
            isinstance(total, Num)
            and len((form := _combined(a, b, sign)).terms) <= LIMITS.encoding.linear_form_terms
        ):
            total.form = form
            self._ranges.remember(form, (total.low, total.high))
        return total

    def _table(
        self, a: Integer, b: Integer, compute: Callable[[int, int], int]
    ) -> list[tuple[int, Lit]]:
        table = []
        for x, first in self.cases(a).items():
            for y, second in self.cases(b).items():
                lit = self._circuit.both(first, second)
                try:
                    table.append((compute(x, y), lit))
                except EvalError as error:
                    self._problems.report(lit, problem_of(error))
        return table

    def _checked(self, number: Integer) -> Integer:
        """TLC's integers have 32 bits, and overflow is an error."""
        low, high = bounds(number)
        if low >= MIN_INT and high <= MAX_INT:
            return number
        self._problems.report(-self._is_within(self.bits(number), MIN_INT, MAX_INT), OVERFLOW)
        return self.from_bits(self.bits(number), max(low, MIN_INT), min(high, MAX_INT))

    def total(self, numbers: Sequence[Integer]) -> Integer:
        if len(numbers) <= 1:
            return numbers[0] if numbers else 0
        middle = len(numbers) // 2
        return self.add(self.total(numbers[:middle]), self.total(numbers[middle:]))

    def one_if(self, lit: Lit) -> Integer:
        if lit not in self._indicators:
            self._indicators[lit] = self.from_cases([(1, lit), (0, -lit)])
        return self._indicators[lit]

    def change(self, old: Integer, new: Integer) -> Integer:
        """`new - old`, of which Z3 sees at once that it is 0 where the two are equal."""
        if new == old:
            return 0
        difference, is_same = self.add(new, old, -1), self.equal(new, old)
        is_plain = isinstance(difference, int) or difference.is_table
        return difference if is_plain else self.merge([(is_same, 0), (-is_same, difference)])

    def arithmetic(self, name: Operator, a: Integer, b: Integer) -> Integer:
        """One of the spec's operators, with its errors."""
        if name in (Operator.ADD, Operator.SUBTRACT):
            return self._checked(self.add(a, b, 1 if name == Operator.ADD else -1))
        if name == Operator.MULTIPLY:
            return self._checked(self.multiply(a, b))
        if name == Operator.POWER or self._fit_a_table(a, b):
            return self.from_cases(self._table(a, b, FUNCTIONS[name]))
        return self._checked(self._divide(a, b, name == Operator.MODULO))

    def _fit_a_table(self, a: Integer, b: Integer) -> bool:
        """A multiplier costs about four adders, so a table pays for four times as many pairs."""
        pairs = _table_size(a) * _table_size(b)
        return pairs < LIMITS.encoding.integer_values and pairs <= 4 * (self._rewritings.adders - 1)

    def multiply(self, a: Integer, b: Integer) -> Integer:
        if self._fit_a_table(a, b):
            return self.from_cases(self._table(a, b, operator.mul))
        corners = [x * y for x in bounds(a) for y in bounds(b)]
        low, high = min(corners), max(corners)
        a, b = (b, a) if isinstance(a, int) else (a, b)
        bits = words.multiply(self._circuit, self.bits(a), self.bits(b), words.width(low, high))
        return self.from_bits(bits, low, high)

    def _divide(self, a: Integer, b: Integer, wants_remainder: bool) -> Integer:
        """Rounds down, as TLC does. For a < 0 < b, a \\div b is ~(~a \\div b)."""
        circuit = self._circuit
        self._problems.report(self.less(b, 1) if wants_remainder else self.equal(b, 0))
        if not wants_remainder and (is_negative := self.less(b, 0)) != NO:
            a, b = (
                self.merge([(is_negative, self.add(0, n, -1)), (-is_negative, n)]) for n in (a, b)
            )
        sign = self.bits(a)[-1]
        magnitude = [circuit.differ(sign, bit) for bit in self.bits(a)]
        quotient, remainder = words.divide(circuit, magnitude, self.bits(b))
        (low, high), (least, most) = bounds(a), bounds(b)
        if not wants_remainder:
            least = max(least, 1)
            flipped = [circuit.differ(sign, bit) for bit in quotient]
            return self.from_bits(flipped, min(low // least, 0), max(high // least, 0))
        wrapped = words.add(circuit, self.bits(b), [-bit for bit in remainder], len(remainder))
        bits = [circuit.ite(sign, x, y) for x, y in zip(wrapped, remainder, strict=True)]
        return self.from_bits(bits, 0, most - 1)

    def _compared(self, a: Integer, b: Integer, is_equality: bool) -> tuple[Integer, Integer]:
        difference = self.difference(a, b, is_equality)
        return (a, b) if difference is None else (difference, 0)

    def equal(self, a: Integer, b: Integer) -> Lit:
        low, high = _plain_range(a, b, -1) if isinstance(b, int) else self._range(a, b, -1)
        if low > 0 or high < 0 or low == high:
            return YES if low == high == 0 else NO
        a, b = self._compared(a, b, True)
        if max(_table_size(a), _table_size(b)) < LIMITS.encoding.integer_values:
            other = self.cases(a)
            shared = [(lit, other[value]) for value, lit in self.cases(b).items() if value in other]
            return self._circuit.any([self._circuit.both(*pair) for pair in shared])
        return words.equal(self._circuit, self.bits(a), self.bits(b))

    def less(self, a: Integer, b: Integer) -> Lit:
        low, high = self._range(a, b, -1)
        if high < 0 or low >= 0:
            return YES if high < 0 else NO
        lit = self._less(*self._compared(a, b, False))
        if abs(lit) != YES:
            self._ranges.remember(_combined(a, b, -1), (low, -1), given=lit)
            self._ranges.remember(_combined(a, b, -1), (0, high), given=-lit)
        return lit

    def _less(self, a: Integer, b: Integer) -> Lit:
        circuit = self._circuit
        if _table_size(a) * _table_size(b) > LIMITS.encoding.integer_values // 8:
            return words.less(circuit, self.bits(a), self.bits(b))
        return circuit.any(
            circuit.both(first, circuit.any(lit for y, lit in self.cases(b).items() if x < y))
            for x, first in self.cases(a).items()
        )
