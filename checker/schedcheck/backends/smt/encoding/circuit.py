"""A Boolean circuit with shared gates. A literal is a gate's number, negative if negated."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import neg
from typing import Final, NamedTuple, TypeAlias

from schedcheck.limits import LIMITS
from schedcheck.tla.errors import Unsupported

Lit: TypeAlias = int
YES: Final = 1
NO: Final = -1
_GATE_WORK, _VISIT_WORK = 6, 3
_WORK_TO_CHARGE = 200_000


class CircuitTooLarge(Unsupported):
    """Ends the whole translation, where other limits only matter if a run meets them."""


class ArithmeticInput(NamedTuple):
    """An input whose value Z3's arithmetic decides."""

    sort: str
    text: str  # in SMT-LIB; empty if it can be anything
    parts: Sequence[Lit]  # the gates that the text names


def name_of(lit: Lit) -> str:
    return f"g{lit}" if lit > 0 else f"(not g{-lit})"


class Circuit:
    """The gates so far. Equal gates are shared (structural hashing), and constants are folded."""

    def __init__(self) -> None:
        # An input is (), a conjunction is its literals, and if-then-else is (0, if, then, else).
        self.gates: list[tuple[Lit, ...]] = [(), ()]
        self._numbers: dict[tuple[Lit, ...], int] = {}
        self.terms: dict[int, ArithmeticInput] = {}
        self._term_numbers: dict[str, int] = {}
        self.work = 0  # of those who build and read it, in a budget's units
        self.charge: Callable[[int], None] | None = None  # which may end a long translation

    def add_work(self, work: int) -> None:
        self.work += work
        if self.charge and self.work > _WORK_TO_CHARGE:
            self.charge(self.take_work())

    def take_work(self) -> int:
        work, self.work = self.work, 0
        return work

    def term(self, sort: str, text: str, parts: Sequence[Lit]) -> Lit:
        if not text or text not in self._term_numbers:
            self._term_numbers[text] = number = self.fresh()
            self.terms[number] = ArithmeticInput(sort, text, parts)
        return self._term_numbers[text]

    def fresh(self) -> Lit:
        self.gates.append(())
        return len(self.gates) - 1

    def _gate(self, gate: tuple[Lit, ...]) -> Lit:
        self.work += _GATE_WORK
        number = self._numbers.get(gate)
        if number is None:
            number = self._numbers[gate] = len(self.gates)
            self.gates.append(gate)
            if number > LIMITS.encoding.gates:
                raise CircuitTooLarge(
                    f"the encoding passes {LIMITS.encoding.gates:,} gates at this expression"
                )
        return number

    def both(self, a: Lit, b: Lit) -> Lit:
        if a == YES or a == b:  # noqa: SIM109
            return b
        if b == YES:
            return a
        if a == NO or b == NO or a == -b:
            return NO
        if abs(a) > abs(b):
            a, b = b, a
        # Only the newer gate can contain the older. Looking one level in prunes dead values.
        inside = self.gates[abs(b)]
        if inside and inside[0]:
            if -a in inside:
                return NO if b > 0 else a
            if b > 0 and a in inside:
                return b
        return self._gate((a, b) if a < b else (b, a))

    def either(self, a: Lit, b: Lit) -> Lit:
        return -self.both(-a, -b)

    def all(self, lits: Iterable[Lit]) -> Lit:
        parts = set(lits)
        parts.discard(YES)
        if len(parts) <= 2:
            return self.both(*parts) if len(parts) == 2 else parts.pop() if parts else YES
        if NO in parts or not parts.isdisjoint(map(neg, parts)):
            return NO
        return self._gate(tuple(sorted(parts)))

    def any(self, lits: Iterable[Lit]) -> Lit:
        return -self.all(map(neg, lits))

    def ite(self, condition: Lit, then: Lit, otherwise: Lit) -> Lit:
        if condition < 0:
            condition, then, otherwise = -condition, otherwise, then
        if condition == YES or then == otherwise:
            return then
        if then in (YES, condition):
            return -self.both(-condition, -otherwise)
        if then in (NO, -condition):
            return self.both(-condition, otherwise)
        if otherwise in (NO, condition):
            return self.both(condition, then)
        if otherwise in (YES, -condition):
            return -self.both(condition, -then)
        if then < 0:
            return -self._gate((0, condition, -then, -otherwise))
        return self._gate((0, condition, then, otherwise))

    def differ(self, a: Lit, b: Lit) -> Lit:
        return self.ite(a, -b, b) if abs(a) < abs(b) else self.ite(b, -a, a)

    def select(self, guards: Sequence[Lit], lits: Sequence[Lit]) -> Lit:
        """The literal whose guard is true. Exactly one is, wherever the result matters."""
        if len(lits) == 2:
            return self.ite(guards[0], lits[0], lits[1])
        if lits.count(lits[0]) == len(lits):
            return lits[0]
        return self.any(
            [self.both(g, lit) for g, lit in zip(guards, lits, strict=True) if lit != NO]
        )

    def one_of(self, count: int) -> list[Lit]:
        """Literals over fresh inputs, of which exactly one is true."""
        bits = [self.fresh() for _ in range((count - 1).bit_length())]

        def split(guard: Lit, size: int, level: int) -> list[Lit]:
            if size == 1:
                return [guard]
            first = split(self.both(guard, -bits[level]), size - size // 2, level + 1)
            return first + split(self.both(guard, bits[level]), size // 2, level + 1)

        return split(YES, count, 0) if count else []

    def cone(self, roots: Iterable[Lit], known: "set[int] | Mapping[int, object]") -> list[int]:
        """The gates that the roots depend on, short of the known ones, inputs first."""
        found = {abs(lit) for lit in roots if abs(lit) not in known}
        pending = list(found)
        while pending:
            for lit in self.gates[pending.pop()]:
                number = abs(lit)
                if number not in found and number not in known and number:
                    found.add(number)
                    pending.append(number)
        self.work += _VISIT_WORK * len(found)
        return sorted(found)


class Valuation:
    """The circuit's values in many cases at once: a case is one bit of a Python integer."""

    def __init__(self, circuit: Circuit, inputs: Mapping[int, int], cases: int = 1) -> None:
        self._circuit = circuit
        self.everywhere = (1 << cases) - 1
        self._values = {YES: self.everywhere, **inputs}

    def __call__(self, lit: Lit) -> int:
        if abs(lit) not in self._values:
            self._compute(lit)
        return self._values[lit] if lit > 0 else self._values[-lit] ^ self.everywhere

    def unknown_input(self) -> int:
        return 0

    def _compute(self, root: Lit) -> None:
        values, everywhere = self._values, self.everywhere
        for number in self._circuit.cone([root], values):
            gate = self._circuit.gates[number]
            parts = [values[lit] if lit > 0 else values[-lit] ^ everywhere for lit in gate if lit]
            if gate and not gate[0]:
                values[number] = parts[0] & parts[1] | ~parts[0] & parts[2]
            else:
                value = everywhere if gate else self.unknown_input()
                for part in parts:
                    value &= part
                values[number] = value
