"""Integers with no bound, as terms of Z3's arithmetic. Only an induction's states have them.

They are mathematical integers, so a proof that uses one does not rule out TLC's overflow.
"""

from collections.abc import Iterable, Sequence

from schedcheck.backends.smt.encoding.circuit import NO, YES, Lit, name_of
from schedcheck.backends.smt.encoding.filling import FillingNumbers
from schedcheck.backends.smt.encoding.numbers import Integer, Num
from schedcheck.backends.smt.encoding.words import Word
from schedcheck.tla.errors import LimitExceeded
from schedcheck.tla.operators import Operator

_INFINITY = 2**200  # as a bound, it makes any set of such numbers too large to list


def _has_term(*numbers: Integer) -> bool:
    return any(isinstance(number, Num) and number.term for number in numbers)


class UnboundedNumbers(FillingNumbers):
    """Arithmetic in which an operation on an unbounded integer gives another."""

    def unbounded(self, text: str = "", parts: Sequence[Lit] = ()) -> Num:
        """The value of an SMT-LIB term over these gates. With no text, any integer."""
        number = Num(-_INFINITY, _INFINITY, None, None)
        number.term = self._circuit.term("Int", text, parts)
        return number

    def _written(self, number: Integer, parts: list[Lit]) -> str:
        if isinstance(number, int):
            return str(number) if number >= 0 else f"(- {-number})"
        if number.term:
            parts.append(number.term)
            return name_of(number.term)
        *bits, sign = word = self.bits(number)
        parts += word
        weights = [*((bit, 1 << i) for i, bit in enumerate(bits)), (sign, -1 << len(bits))]
        terms = [f"(ite {name_of(b)} {self._written(w, parts)} 0)" for b, w in weights if b != NO]
        return f"(+ 0 {' '.join(terms)})"

    def _applied(self, operator: str, a: Integer, b: Integer) -> tuple[str, list[Lit]]:
        parts: list[Lit] = []
        return f"({operator} {self._written(a, parts)} {self._written(b, parts)})", parts

    def fresh(self, low: int, high: int) -> tuple[Lit, Integer]:
        if _INFINITY in (-low, high):
            return YES, self.unbounded()
        return super().fresh(low, high)

    def bits(self, number: Integer) -> Word:
        if _has_term(number):
            raise LimitExceeded("this operator needs an integer with a bound")
        return super().bits(number)

    def merge(
        self, options: Sequence[tuple[Lit, Integer]], compared: Iterable[Integer] = ()
    ) -> Integer:
        if not _has_term(*(number for _, number in options)):
            return super().merge(options, compared)
        parts = [guard for guard, _ in options]
        text = self._written(options[-1][1], parts)
        for guard, number in options[:-1]:
            text = f"(ite {name_of(guard)} {self._written(number, parts)} {text})"
        return self.unbounded(text, parts)

    def add(self, a: Integer, b: Integer, sign: int = 1) -> Integer:
        if _has_term(a, b):
            return self.unbounded(*self._applied("+" if sign > 0 else "-", a, b))
        return super().add(a, b, sign)

    def arithmetic(self, name: Operator, a: Integer, b: Integer) -> Integer:
        if name == Operator.POWER or not _has_term(a, b):
            return super().arithmetic(name, a, b)
        if name in (Operator.ADD, Operator.SUBTRACT):
            return self.add(a, b, 1 if name == Operator.ADD else -1)
        if name == Operator.MULTIPLY:
            return self.unbounded(*self._applied("*", a, b))
        if name == Operator.MODULO:
            self._problems.report(self.less(b, 1))
            return self.unbounded(*self._applied("mod", a, b))
        return self._quotient(a, b)

    def _quotient(self, a: Integer, b: Integer) -> Integer:
        """TLC rounds down. Z3 does so only for a positive divisor, so both signs may be flipped."""
        self._problems.report(self.equal(b, 0))
        is_negative = self.less(b, 0)
        ways = (-is_negative, a, b), (is_negative, self.add(0, a, -1), self.add(0, b, -1))
        quotients = [
            (guard, self.unbounded(*self._applied("div", dividend, divisor)))
            for guard, dividend, divisor in ways
            if guard != NO
        ]
        return self.merge(quotients)

    def equal(self, a: Integer, b: Integer) -> Lit:
        if _has_term(a, b):
            return self._circuit.term("Bool", *self._applied("=", a, b))
        return super().equal(a, b)

    def less(self, a: Integer, b: Integer) -> Lit:
        if _has_term(a, b):
            return self._circuit.term("Bool", *self._applied("<", a, b))
        return super().less(a, b)
