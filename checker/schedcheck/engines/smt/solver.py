"""Z3, fed only the part of the circuit that a question touches."""

import time

import z3

from schedcheck.engines.smt.encoding.circuit import NO, YES, Circuit, Lit, Valuation, name_of
from schedcheck.tla.errors import OutOfResources

NO_LIMIT = 2**32 - 1


class TooHard(OutOfResources):
    """Z3 gave up."""


class OutOfTime(OutOfResources):
    def __init__(self) -> None:
        super().__init__("time ran out")


class Solver:
    def __init__(self, circuit: Circuit, deadline: float | None = None) -> None:
        """If the circuit is to have unbounded integers, it must have one by now."""
        self._circuit = circuit
        self.deadline = deadline
        self._solver = z3.SimpleSolver() if circuit.terms else z3.SolverFor("QF_FD")
        self._solver.from_string("(declare-const g1 Bool)(assert g1)")
        self._sent = {YES}
        self._max_conflicts = NO_LIMIT
        self._constants: dict[int, z3.BoolRef] = {}
        self._inputs: list[int] = []
        self._required: list[Lit] = []

    def require(self, lit: Lit) -> None:
        """True in every later question."""
        if lit != YES:
            self._required.append(lit)

    def _send(self, lits: list[Lit]) -> None:
        # As text, which Z3 reads far faster than its Python API builds terms.
        lines, terms = [], self._circuit.terms
        # Only Z3 can give a term its value, so all are sent.
        in_terms = [lit for n in terms.keys() - self._sent for lit in (n, *terms[n].parts)]
        for number in self._circuit.cone(lits + self._required + in_terms, self._sent):
            self._sent.add(number)
            gate, term = self._circuit.gates[number], terms.get(number)
            lines.append(f"(declare-const g{number} {term.sort if term else 'Bool'})")
            if not gate:
                self._inputs += [number] * (term is None or term.sort == "Bool")
                lines += [f"(assert (= g{number} {term.text}))"] if term and term.text else []
            elif gate[0]:
                lines.append(f"(assert (= g{number} (and {' '.join(map(name_of, gate))})))")
            else:
                lines.append(f"(assert (= g{number} (ite {' '.join(map(name_of, gate[1:]))})))")
        lines += [f"(assert {name_of(lit)})" for lit in self._required]
        self._required = []
        if lines:
            self._solver.from_string("".join(lines))

    def _expression(self, lit: Lit) -> z3.BoolRef:
        if lit not in self._constants:
            self._constants[lit] = z3.Bool(f"g{lit}") if lit > 0 else z3.Not(self._expression(-lit))
        return self._constants[lit]

    def example(self, *lits: Lit, max_conflicts: int = NO_LIMIT) -> Valuation | None:
        """Values that make all the literals true, or None if there are none."""
        if NO in lits:
            return None
        self._send(list(lits))
        if max_conflicts != self._max_conflicts:
            self._max_conflicts = max_conflicts
            self._solver.set("max_conflicts", max_conflicts)
        if self.deadline is not None:
            if (seconds := self.deadline - time.monotonic()) <= 0:
                raise OutOfTime
            self._solver.set("timeout", min(1 + int(1000 * seconds), NO_LIMIT))
        try:
            answer = self._solver.check(*map(self._expression, lits))
        except z3.Z3Exception as error:
            raise OutOfResources(f"Z3 gave up: {error}") from None
        if answer == z3.unsat:
            return None
        if answer != z3.sat:
            if self.deadline is not None and time.monotonic() >= self.deadline:
                raise OutOfTime
            raise TooHard(f"Z3 gave up: {self._solver.reason_unknown()}")
        return Valuation(self._circuit, self._input_values())

    def _input_values(self) -> dict[int, int]:
        model, context = self._solver.model(), self._solver.ctx.ref()
        values = {}
        for number in self._inputs:
            declaration = z3.Z3_get_app_decl(context, self._expression(number).as_ast())
            value = z3.Z3_model_get_const_interp(context, model.model, declaration)
            values[number] = int(
                bool(value) and z3.Z3_get_bool_value(context, value) == z3.Z3_L_TRUE
            )
        for number, term in self._circuit.terms.items():
            if term.sort == "Int":
                values[number] = model.eval(z3.Int(f"g{number}"), True).as_long()
        return values
