"""A hard question, asked of one action and a few conjuncts at a time.

Z3 works through every gate that it has been sent, so each action has a solver of its own.
"""

from collections.abc import Iterator, Sequence

from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.backends.smt.encoding.circuit import YES, Circuit, Lit, Valuation
from schedcheck.backends.smt.solver import Solver, TooHard
from schedcheck.limits import LIMITS

_PARTS = 4  # A group of conjuncts that is too hard is split into this many.


class Cases:
    """The steps of one action, from the states that an induction assumes."""

    def __init__(self, circuit: Circuit, budget: SolverBudget, given: Sequence[Lit]) -> None:
        self._circuit, self._solver = circuit, Solver(circuit, budget)
        self._given = {*self._conjuncts(circuit.all(given))}
        for lit in given:
            self._solver.require(lit)
        self._shown: dict[Lit, None] = {}  # from the present clauses. Each may help the next.
        self._hard: set[Lit] = set()
        self.used: set[Lit] = set()  # has the assumptions that it took to show them

    def forget(self) -> None:
        self._shown.clear()
        self.used.clear()

    def _conjuncts(self, lit: Lit) -> Iterator[Lit]:
        pending, seen = [lit], {YES}
        while pending:
            if (lit := pending.pop()) not in seen:
                seen.add(lit)
                gate = self._circuit.gates[lit] if lit > 0 else ()
                if gate and gate[0]:
                    pending += reversed(gate)
                else:
                    yield lit

    def example(
        self, assumed: Sequence[Lit], where: Lit, kept: Lit, conflicts: int
    ) -> Valuation | None:
        """A step that breaks `kept`. Raises `TooHard` only once all else has been tried."""
        circuit, obstacle = self._circuit, None
        claims = (circuit.either(-where, c) for c in self._conjuncts(kept) if c not in self._given)
        unshown = [lit for lit in claims if lit not in self._shown]
        pending = [[lit] for lit in unshown if lit in self._hard]
        pending.append([lit for lit in unshown if lit not in self._hard])
        while pending:
            group = pending.pop()
            question = *assumed, circuit.all(self._shown), -circuit.all(group)
            limit = conflicts if len(group) == 1 else LIMITS.proof.group_conflicts
            try:
                if example := self._solver.example(*question, max_conflicts=limit):
                    return example
                self._shown.update(dict.fromkeys(group))
                self.used |= self._solver.core
            except TooHard as error:
                if len(group) == 1:
                    obstacle = error
                    self._hard.update(group)
                else:
                    size = -(len(group) // -_PARTS)
                    pending += [group[i : i + size] for i in range(0, len(group), size)][::-1]
        if obstacle:
            raise obstacle
        return None
