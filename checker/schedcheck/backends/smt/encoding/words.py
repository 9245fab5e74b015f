"""Two's complement arithmetic on lists of literals, least significant first."""

from schedcheck.backends.smt.encoding.circuit import NO, YES, Circuit, Lit

Word = list[Lit]


def width(low: int, high: int) -> int:
    return 1 + max((bound if bound >= 0 else ~bound).bit_length() for bound in (low, high))


def constant(value: int, size: int) -> Word:
    return [YES if value >> index & 1 else NO for index in range(size)]


def resized(word: Word, size: int) -> Word:
    return word[:size] + word[-1:] * (size - len(word))


def add(circuit: Circuit, a: Word, b: Word, size: int, negate: bool = False) -> Word:
    """a + b, or a - b, modulo 2^size."""
    total, carry = [], YES if negate else NO
    for x, y in zip(resized(a, size), resized(b, size), strict=True):
        differ = circuit.differ(x, -y if negate else y)
        total.append(circuit.differ(differ, carry))
        carry = circuit.ite(differ, carry, x)
    return total


def multiply(circuit: Circuit, a: Word, b: Word, size: int) -> Word:
    total = constant(0, size)
    for shift, bit in enumerate(resized(b, size)):
        if bit != NO:
            shifted = [NO] * shift + [circuit.both(bit, x) for x in resized(a, size)]
            total = add(circuit, total, shifted, size)
    return total


def equal(circuit: Circuit, a: Word, b: Word) -> Lit:
    size = max(len(a), len(b))
    bits = zip(resized(a, size), resized(b, size), strict=True)
    return circuit.all([-circuit.differ(x, y) for x, y in bits])


def less(circuit: Circuit, a: Word, b: Word) -> Lit:
    size = max(len(a), len(b))
    result = NO
    for index, (x, y) in enumerate(zip(resized(a, size), resized(b, size), strict=True)):
        result = circuit.ite(circuit.differ(x, y), x if index == size - 1 else y, result)
    return result


def divide(circuit: Circuit, a: Word, b: Word) -> tuple[Word, Word]:
    """Quotient and remainder, for a >= 0 and b > 0."""
    size = len(b) + 1
    remainder, quotient = constant(0, size), []
    for bit in reversed(a):
        remainder = [bit, *remainder[:-1]]
        reduced = add(circuit, remainder, b, size, negate=True)
        quotient.append(-reduced[-1])
        kept = zip(remainder, reduced, strict=True)
        remainder = [circuit.ite(reduced[-1], old, new) for old, new in kept]
    return [*reversed(quotient), NO], remainder
