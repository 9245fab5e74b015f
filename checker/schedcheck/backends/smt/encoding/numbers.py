"""Symbolic integers. Their ranges are derived, never guessed, so no width can be exceeded."""

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from schedcheck.backends.python.operators import FUNCTIONS, MAX_INT, MIN_INT
from schedcheck.backends.smt.encoding import words
from schedcheck.backends.smt.encoding.circuit import NO, YES, Circuit, Lit
from schedcheck.backends.smt.encoding.problems import Problems
from schedcheck.backends.smt.encoding.words import Word
from schedcheck.tla.errors import EvalError, LimitExceeded
from schedcheck.tla.operators import Operator

_MAX_TABLE = 64  # pairs of values for which a table beats an adder
_MAX_MERGED_CASES = 40  # past this, adding and comparing tables costs far more than bits
_MAX_CASES = 20_000
_MAX_TERMS = 300


class Sum(NamedTuple):
    """A number as a multiple of others, plus a constant."""

    terms: frozenset[tuple["Num", int]]
    offset: int


class Num:
    """Held as a literal for each value, or as bits. Either is derived from the other on demand."""

    __slots__ = (
        "bits",
        "branches",
        "cases",
        "counted",
        "high",
        "is_table",
        "low",
        "operands",
        "sum",
        "term",
    )

    def __init__(
        self, low: int, high: int, cases: dict[int, Lit] | None, bits: Word | None
    ) -> None:
        self.low, self.high, self.cases, self.bits = low, high, cases, bits
        self.is_table = cases is not None
        self.sum = Sum(frozenset({(self, 1)}), 0)
        self.branches: tuple[tuple[Lit, Integer], ...] = ()  # if it came from an IF
        self.operands: tuple[Integer, Integer, int] | None = None  # if from `add`
        self.counted: Mapping[Hashable, Lit] | None = None  # if it is a set's size
        self.term = 0  # its gate, if it is unbounded


Integer: TypeAlias = int | Num
Range: TypeAlias = tuple[int, int]
_ANYTHING: Range = (-(2**80), 2**80)


def bounds(number: Integer) -> Range:
    return (number, number) if isinstance(number, int) else (number.low, number.high)


def is_a_choice(number: Num) -> bool:
    """It is one of its two `branches`, whatever the inputs."""
    return bool(number.branches) and number.branches[0][0] == -number.branches[1][0]


def _sum(number: Integer) -> Sum:
    return Sum(frozenset(), number) if isinstance(number, int) else number.sum


def _combined(a: Integer, b: Integer, sign: int) -> Sum:
    left, right = _sum(a), _sum(b)
    terms = dict(left.terms)
    for term, factor in right.terms:
        terms[term] = terms.get(term, 0) + sign * factor
    kept = frozenset(item for item in terms.items() if item[1])
    return Sum(kept, left.offset + sign * right.offset)


def _plain_range(a: Integer, b: Integer, sign: int) -> Range:
    (low, high), (other_low, other_high) = bounds(a), bounds(b)
    return (
        (low + other_low, high + other_high) if sign > 0 else (low - other_high, high - other_low)
    )


def _table_size(number: Integer) -> int:
    if isinstance(number, int):
        return 1
    return len(number.cases) if number.is_table and number.cases else _MAX_CASES


class Numbers:
    def __init__(self, circuit: Circuit, problems: Problems) -> None:
        self._circuit = circuit
        self._problems = problems
        # Plain ranges lose that `n - Min(m, n)` is not negative, and then double at each use.
        # So the ranges of sums are remembered: outright, and given a comparison's outcome.
        self._ranges: dict[tuple[Lit, frozenset[tuple[Num, int]]], Range] = {}
        self._indicators: dict[Lit, Integer] = {}
        self._sums: dict[tuple[Integer, Integer, int], Integer] = {}
        # A better way to compare two numbers, if it has one: as their difference with zero.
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
        """The same number, which is known to be in the range."""
        if isinstance(number, int) or low <= number.low <= number.high <= high:
            return number
        if number.is_table:
            return self.from_cases(c for c in self.cases(number).items() if low <= c[0] <= high)
        return self.from_bits(self.bits(number), max(low, number.low), min(high, number.high))

    def fresh(self, low: int, high: int) -> tuple[Lit, Integer]:
        """Any number in the range, where the literal is true."""
        if high - low < _MAX_MERGED_CASES:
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
            if number.high - number.low > _MAX_CASES:
                raise LimitExceeded(
                    f"an integer in {number.low}..{number.high} has too many values"
                )
            span, word = range(number.low, number.high + 1), self.bits(number)
            lits = ((value, words.equal(self._circuit, word, self.bits(value))) for value in span)
            number.cases = {value: lit for value, lit in lits if lit != NO}
        return number.cases

    def merge(self, options: Sequence[tuple[Lit, Integer]]) -> Integer:
        circuit = self._circuit
        guards, numbers = [guard for guard, _ in options], [number for _, number in options]
        low, high = self._merged_range(options)
        is_tabular = all(_table_size(number) < _MAX_CASES for number in numbers)
        tables = [self.cases(number) for number in numbers] if is_tabular else []
        values = {value for table in tables for value in table if low <= value <= high}
        if is_tabular and len(values) <= max(_MAX_MERGED_CASES, len(options)):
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
        return merged

    def _merged_range(self, options: Sequence[tuple[Lit, Integer]]) -> Range:
        ranges = [self._range(number, 0, 1, guard) for guard, number in options]
        if len(options) == 2:  # as in Min and Max, the guard may compare the two
            for index, (guard, number) in enumerate(options):
                other = options[1 - index][1]
                least, most = self._range(number, other, -1, guard)
                low, high = ranges[index]
                ranges[index] = (
                    max(low, bounds(other)[0] + least),
                    min(high, bounds(other)[1] + most),
                )
        return min(low for low, _ in ranges), max(high for _, high in ranges)

    def _range(self, a: Integer, b: Integer, sign: int, given: Lit = YES) -> Range:
        """Of a + sign * b."""
        low, high = _plain_range(a, b, sign)
        terms, offset = _combined(a, b, sign)
        for condition in {YES, given}:
            known = self._ranges.get((condition, terms), _ANYTHING if terms else (0, 0))
            low, high = max(low, known[0] + offset), min(high, known[1] + offset)
        return low, high

    def _remember(self, total: Sum, known: Range, given: Lit = YES) -> None:
        low, high = known[0] - total.offset, known[1] - total.offset
        negated = frozenset((term, -factor) for term, factor in total.terms)
        for terms, (least, most) in ((total.terms, (low, high)), (negated, (-high, -low))):
            before = self._ranges.get((given, terms), _ANYTHING)
            self._ranges[given, terms] = max(least, before[0]), min(most, before[1])

    def add(self, a: Integer, b: Integer, sign: int = 1) -> Integer:
        if b == 0:
            return a
        if a == 0 and sign > 0:
            return b
        if (a, b, sign) not in self._sums:
            self._sums[a, b, sign] = self._add(a, b, sign)
        return self._checked(self._sums[a, b, sign])

    def _add(self, a: Integer, b: Integer, sign: int) -> Integer:
        low, high = self._range(a, b, sign)
        if isinstance(b, Num) and b.branches:
            ranges = [self._range(a, branch, sign, guard) for guard, branch in b.branches]
            low = max(low, min(least for least, _ in ranges))
            high = min(high, max(most for _, most in ranges))
        sizes = _table_size(a), _table_size(b)
        if sizes[0] * sizes[1] <= _MAX_TABLE or (min(sizes) == 1 and max(sizes) < _MAX_CASES):
            table = self._table(a, b, operator.add if sign > 0 else operator.sub)
            total = self.from_cases(case for case in table if low <= case[0] <= high)
        else:
            size = words.width(low, high)
            bits = words.add(self._circuit, self.bits(a), self.bits(b), size, negate=sign < 0)
            total = self.from_bits(bits, low, high)
        if isinstance(total, Num):
            total.operands = a, b, sign
        if isinstance(total, Num) and len((form := _combined(a, b, sign)).terms) <= _MAX_TERMS:
            total.sum = form
            self._remember(form, (total.low, total.high))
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
                except EvalError:
                    self._problems.report(lit)
        return table

    def _checked(self, number: Integer) -> Integer:
        """TLC's integers have 32 bits, and overflow is an error."""
        low, high = bounds(number)
        if low >= MIN_INT and high <= MAX_INT:
            return number
        self._problems.report(-self._is_within(self.bits(number), MIN_INT, MAX_INT))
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
        if name in (Operator.ADD, Operator.SUBTRACT):
            return self.add(a, b, 1 if name == Operator.ADD else -1)
        if name == Operator.POWER or _table_size(a) * _table_size(b) <= 4 * _MAX_TABLE:
            return self.from_cases(self._table(a, b, FUNCTIONS[name]))
        return (
            self._multiply(a, b)
            if name == Operator.MULTIPLY
            else self._divide(a, b, name == Operator.MODULO)
        )

    def _multiply(self, a: Integer, b: Integer) -> Integer:
        corners = [x * y for x in bounds(a) for y in bounds(b)]
        low, high = min(corners), max(corners)
        a, b = (b, a) if isinstance(a, int) else (a, b)
        bits = words.multiply(self._circuit, self.bits(a), self.bits(b), words.width(low, high))
        return self._checked(self.from_bits(bits, low, high))

    def _divide(self, a: Integer, b: Integer, wants_remainder: bool) -> Integer:
        """Rounds down, as TLC does. For a < 0 < b, a \\div b is ~(~a \\div b)."""
        circuit = self._circuit
        self._problems.report(self.less(b, 1) if wants_remainder else self.equal(b, 0))
        if not wants_remainder and (is_negative := self.less(b, 0)) != NO:
            a, b = (
                self.merge([(is_negative, self._add(0, n, -1)), (-is_negative, n)]) for n in (a, b)
            )
        sign = self.bits(a)[-1]
        magnitude = [circuit.differ(sign, bit) for bit in self.bits(a)]
        quotient, remainder = words.divide(circuit, magnitude, self.bits(b))
        (low, high), (least, most) = bounds(a), bounds(b)
        if not wants_remainder:
            least = max(least, 1)
            flipped = [circuit.differ(sign, bit) for bit in quotient]
            return self._checked(
                self.from_bits(flipped, min(low // least, 0), max(high // least, 0))
            )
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
        if max(_table_size(a), _table_size(b)) < _MAX_CASES:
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
            self._remember(_combined(a, b, -1), (low, -1), given=lit)
            self._remember(_combined(a, b, -1), (0, high), given=-lit)
        return lit

    def _less(self, a: Integer, b: Integer) -> Lit:
        circuit = self._circuit
        if _table_size(a) * _table_size(b) > _MAX_CASES // 8:
            return words.less(circuit, self.bits(a), self.bits(b))
        return circuit.any(
            circuit.both(first, circuit.any(lit for y, lit in self.cases(b).items() if x < y))
            for x, first in self.cases(a).items()
        )
