"""Which predicates have a bearing on a failure. Most of a state that Z3 makes up has none."""

from collections.abc import Sequence

from schedcheck.backends.smt.encoding.circuit import YES, Circuit, Lit, Valuation


class Relevance:
    """Finds the predicates that read an input in a failure's cone of influence."""

    def __init__(self, circuit: Circuit, predicates: Sequence[Lit]) -> None:
        self._circuit = circuit
        self._readers: dict[int, int] = {}  # for each gate, a bit for each predicate above it
        for number, lit in enumerate(predicates):
            self._readers[abs(lit)] = self._readers.get(abs(lit), 0) | 1 << number
        pending = set(self._readers)
        for gate in range(max(pending, default=0), YES, -1):
            if gate in pending:
                for part in map(abs, self._parts(gate)):
                    self._readers[part] = self._readers.get(part, 0) | self._readers[gate]
                    pending.add(part)
                if self._parts(gate):
                    del self._readers[gate]

    def _parts(self, gate: int) -> Sequence[Lit]:
        term = self._circuit.terms.get(gate)
        return term.parts if term else [lit for lit in self._circuit.gates[gate] if lit]

    def to(self, failure: Lit, example: Valuation) -> int:
        """A bit for each predicate that reads an input on which the failure rests."""
        found, seen, pending = 0, {YES}, [abs(failure)]
        while pending:
            number = pending.pop()
            if number in seen:
                continue
            seen.add(number)
            found |= self._readers.get(number, 0)
            gate, parts = self._circuit.gates[number], self._parts(number)
            if gate and not gate[0]:
                parts = [gate[1], gate[2] if example(gate[1]) else gate[3]]
            elif gate and not example(number):
                false = [lit for lit in gate if not example(lit)]
                parts = [min(false, key=lambda lit: (abs(lit) not in seen, abs(lit)))]
            pending += map(abs, parts)
        return found
