"""Z3, fed only the part of the circuit that a question touches."""

import math
from collections.abc import Sequence

import z3

from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.backends.smt.encoding.circuit import NO, YES, Circuit, Lit, Valuation, name_of
from schedcheck.tla.errors import OutOfResources

NO_LIMIT = 2**32 - 1
# In a budget's units: a question, a gate that Z3 reads, and a unit of Z3's own `rlimit`.
_QUESTION_WORK, _GATE_WORK, _RLIMIT_WORK = 500, 15, 0.4

z3.set_param("model.compact", False)  # which took most of the time of getting a model


class TooHard(OutOfResources):
    """Z3 gave up."""


def _sat_solver(context: z3.Context) -> z3.Solver:
    """`z3.SolverFor` would make Z3's global context too, which takes as long as a small search."""
    logic = z3.to_symbol("QF_FD", context)
    return z3.Solver(z3.Z3_mk_solver_for_logic(context.ref(), logic), context)


def _clauses(output: Lit, gate: Sequence[Lit]) -> list[str]:
    """Defines a gate. Given an equation, Z3 would make a second variable for its right side."""
    true, false = name_of(output), name_of(-output)
    if gate[0]:
        some_is_false = " ".join([name_of(-lit) for lit in gate])
        return [f"{true} {some_is_false}", *[f"{false} {name_of(lit)}" for lit in gate]]
    _, test, then, otherwise = gate
    return [
        f"{false} {name_of(-test)} {name_of(then)}",
        f"{false} {name_of(test)} {name_of(otherwise)}",
        f"{true} {name_of(-test)} {name_of(-then)}",
        f"{true} {name_of(test)} {name_of(-otherwise)}",
    ]


class Solver:
    """One incremental Z3 solver. Each gate is defined to it once, by the Tseitin encoding."""

    def __init__(self, circuit: Circuit, budget: SolverBudget | None = None) -> None:
        """If the circuit is to have unbounded integers, it must have one by now."""
        self._circuit = circuit
        self.budget = budget or SolverBudget()
        # In a shared context, Z3's choices would depend on the terms that others had made.
        self._context = context = z3.Context()
        self._solver = z3.SimpleSolver(context) if circuit.terms else _sat_solver(context)
        self._rlimit, self._rlimit_count = 0, 0  # 0 is no limit
        self._solver.from_string("(declare-const g1 Bool)(assert g1)")
        self._sent = {YES}
        self._max_conflicts = NO_LIMIT
        self._constants: dict[int, z3.BoolRef] = {}
        self._inputs: list[int] = []
        self._required: list[Lit] = []
        self.core: set[Lit] = set()  # of the last question with no example, enough for that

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
                if term is None or term.sort == "Bool":
                    self._inputs.append(number)
                lines += [f"(assert (= g{number} {term.text}))"] if term and term.text else []
            else:
                lines += [f"(assert (or {clause}))" for clause in _clauses(number, gate)]
        lines += [f"(assert {name_of(lit)})" for lit in self._required]
        self._required = []
        if lines:
            self._solver.from_string("".join(lines))

    def _expression(self, lit: Lit) -> z3.BoolRef:
        if lit not in self._constants:
            self._constants[lit] = (
                z3.Bool(f"g{lit}", self._context) if lit > 0 else z3.Not(self._expression(-lit))
            )
        return self._constants[lit]

    def example(self, *lits: Lit, max_conflicts: int = NO_LIMIT) -> Valuation | None:
        """Values that make all the literals true, or None if there are none."""
        if not self.is_possible(*lits, max_conflicts=max_conflicts):
            return None
        self.budget.spend(len(self._sent))  # A model has a value for each gate.
        return Valuation(self._circuit, self._input_values())

    def is_possible(self, *lits: Lit, max_conflicts: int = NO_LIMIT) -> bool:
        """Whether all the literals can be true. Raises `TooHard` if Z3 gives up."""
        if NO in lits:
            self.core = {NO}
            return False
        sent = len(self._sent)
        self._send(list(lits))
        work = _QUESTION_WORK + _GATE_WORK * (len(self._sent) - sent) + self._circuit.take_work()
        self.budget.spend(work)
        if max_conflicts != self._max_conflicts:
            self._max_conflicts = max_conflicts
            self._solver.set("max_conflicts", max_conflicts)
        pause_at, answer = self.budget.pause_at, self._check(lits)
        if answer == z3.unknown and pause_at != self.budget.pause_at:
            answer = self._check(lits)
        if answer == z3.unsat:
            core = {item.get_id() for item in self._solver.unsat_core()}
            ids = {self._expression(lit).get_id(): lit for lit in lits}
            # A proof rests on this, so a core in other words than ours is not trusted.
            self.core = {ids[number] for number in core} if core <= ids.keys() else {*lits}
            return False
        if answer != z3.sat:
            raise TooHard(f"Z3 gave up: {self._solver.reason_unknown()}")
        return True

    def _check(self, lits: Sequence[Lit]) -> z3.CheckSatResult:
        left = self.budget.left_at_a_stretch
        rlimit = min(math.ceil(left / _RLIMIT_WORK), NO_LIMIT) if left < math.inf else 0
        if rlimit != self._rlimit:
            self._rlimit = rlimit
            self._solver.set("rlimit", rlimit)
        try:
            return self._solver.check(*map(self._expression, lits))
        except z3.Z3Exception as error:
            raise OutOfResources(f"Z3 gave up: {error}") from None
        finally:
            count = self._solver.statistics().get_key_value("rlimit count")
            used, self._rlimit_count = count - self._rlimit_count, count
            self.budget.spend(math.ceil(used * _RLIMIT_WORK))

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
                values[number] = model.eval(z3.Int(f"g{number}", self._context), True).as_long()
        return values
