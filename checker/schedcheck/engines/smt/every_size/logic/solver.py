"""Z3, asked about closed formulas. To it, a binder is an unknown function of its free variables.

Only a context that `has_quantifiers` lets it look into an `exists`.
"""

from collections.abc import Sequence
from typing import Any

import z3

from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.engines.smt.every_size.logic.terms import (
    BINDERS,
    BOOL,
    INT,
    Term,
    equal,
    in_order,
    is_over_a_sum,
    literal,
    symbol,
)

# In a budget's units: a question, a term that Z3 is given, and a unit of Z3's own `rlimit`.
_QUESTION_WORK, _TERM_WORK, _RLIMIT_WORK = 300, 30, 1
_BINARY = {"equal": z3.Z3_mk_eq, "div": z3.Z3_mk_div, "mod": z3.Z3_mk_mod}


class Context:
    """Builds each term in Z3 once, through its C interface, which is many times faster."""

    def __init__(self, budget: SolverBudget, has_quantifiers: bool = False) -> None:
        self.budget, self.has_quantifiers = budget, has_quantifiers
        self.z3 = z3.Context()
        self.ref = self.z3.ref()
        self._sorts = {INT: z3.IntSort(self.z3), BOOL: z3.BoolSort(self.z3)}
        self.members: list[Term] = []  # These are the literals of the other sorts.
        self._built: dict[Term, Any] = {}
        self._switches: dict[Term, Any] = {}
        self.rlimit_count = 0

    def ast(self, term: Term) -> Any:
        if (found := self._built.get(term)) is None:
            self.budget.spent += _TERM_WORK
            found = self._built[term] = self.kept(self._build(term))
        return found

    def switch(self, term: Term) -> Any:
        """Returns a constant that stands for the formula among a question's assumptions."""
        if term not in self._switches:
            self._switches[term] = self.kept(self._applied(f"on {term.number}", term, ()))
        return self._switches[term]

    def kept(self, ast: Any) -> Any:
        z3.Z3_inc_ref(self.ref, ast)
        return ast

    def _sort(self, name: str) -> Any:
        if name not in self._sorts:
            self._sorts[name] = z3.DeclareSort(ascii(name), self.z3)
        return self._sorts[name].ast

    def _applied(self, name: str, term: Term, args: Sequence[Term]) -> Any:
        asts = _array([self.ast(arg) for arg in args])
        domain = (z3.Sort * len(args))(*(self._sort(arg.sort) for arg in args))
        named = z3.Z3_mk_string_symbol(self.ref, ascii((name, term.sort)))
        result = self._sort(term.sort)
        function = z3.Z3_mk_func_decl(self.ref, named, len(args), domain, result)
        return z3.Z3_mk_app(self.ref, function, len(args), asts)

    def _build(self, term: Term) -> Any:
        ref, kind = self.ref, term.kind
        if kind == "exists" and self.has_quantifiers and not is_over_a_sum(term):
            names, body = _array([self.ast(name) for name in term.data[0]]), self.ast(term.args[0])
            return z3.Z3_mk_exists_const(ref, 1, len(names), names, 0, (z3.Pattern * 0)(), body)
        if kind in (*BINDERS, "witness", "variable"):
            free = () if kind == "variable" else in_order(term.free)
            return self._applied(f"term {term.number}", term, free)
        if kind == "symbol":
            return self._applied(term.data, term, term.args)
        if kind == "literal" and term.sort == BOOL:
            return z3.Z3_mk_true(ref) if term.data else z3.Z3_mk_false(ref)
        if kind == "literal" and term.sort == INT:
            return z3.Z3_mk_numeral(ref, str(term.data), self._sort(INT))
        if kind == "literal":
            self.members.append(term)
            return self._applied(f"literal {term.data}", term, ())
        args = [self.ast(arg) for arg in term.args]
        match kind:
            case "not":
                return z3.Z3_mk_not(ref, *args)
            case "and":
                return z3.Z3_mk_and(ref, len(args), _array(args))
            case "ite":
                return z3.Z3_mk_ite(ref, *args)
            case "nonpositive":
                return z3.Z3_mk_le(ref, *args, self.ast(literal(0)))
            case "times":
                return z3.Z3_mk_mul(ref, 2, _array(args))
            case "linear":
                parts = [
                    self.kept(z3.Z3_mk_mul(ref, 2, _array([self.ast(literal(factor)), arg])))
                    for factor, arg in zip(term.data[1], args, strict=True)
                ]
                parts.append(self.ast(literal(term.data[0])))
                return z3.Z3_mk_add(ref, len(parts), _array(parts))
        return _BINARY[kind](ref, *args)


def _array(asts: Sequence[Any]) -> Any:
    return (z3.Ast * len(asts))(*asts)


class FirstOrderSolver:
    """An incremental Z3 solver, with a limit on the work for each question."""

    def __init__(self, context: Context, rlimit: int, seed: int = 0) -> None:
        self._context, self._ref = context, context.ref
        self._solver = z3.SimpleSolver(context.z3)
        self._solver.set("rlimit", rlimit)  # This holds for each question.
        self._solver.set("random_seed", seed)
        self._switched: dict[int, Term] = {}  # by the id of the switch
        self._ids: dict[Term, int] = {}
        self._model: Any = None
        self._distinct = 0  # The solver knows that this many of the literals differ.
        self._numbers: dict[int, int] = {}  # for each member in the example, by its id

    def require(self, formula: Term) -> None:
        assert not formula.free, "Z3 would take a variable for one constant"
        z3.Z3_solver_assert(self._ref, self._solver.solver, self._context.ast(formula))

    def is_possible(self, assumed: Sequence[Term]) -> bool | None:
        """Says whether these can hold with all that is required, or None if Z3 gave up."""
        context, ref, solver = self._context, self._ref, self._solver.solver
        for formula in assumed:
            if formula not in self._ids:
                assert not formula.free, "Z3 would take a variable for one constant"
                ast, switch = context.ast(formula), context.switch(formula)
                z3.Z3_solver_assert(ref, solver, context.kept(z3.Z3_mk_implies(ref, switch, ast)))
                self._ids[formula] = z3.Z3_get_ast_id(ref, switch)
                self._switched[self._ids[formula]] = formula
        for member in context.members[self._distinct :]:
            self.require(equal(symbol("number of", INT, [member]), literal(member.data)))
        self._distinct = len(context.members)
        switches = _array([context.switch(formula) for formula in assumed])
        answer = z3.Z3_solver_check_assumptions(ref, solver, len(assumed), switches)
        self._model = None
        count = self._solver.statistics().get_key_value("rlimit count")
        used, context.rlimit_count = (count - context.rlimit_count) % 2**32, count
        context.budget.spend(_QUESTION_WORK + int(used * _RLIMIT_WORK))
        return None if answer == z3.Z3_L_UNDEF else bool(answer == z3.Z3_L_TRUE)

    def core(self) -> set[Term]:
        """Returns assumptions of the last question that were enough to make it impossible."""
        return {self._switched[item.get_id()] for item in self._solver.unsat_core()}

    def value(self, term: Term) -> int:
        """Returns the term's value in the example that the last question found.

        That of a member of an open set is the number of a literal, which may be a new one.
        """
        ref = self._ref
        if self._model is None:
            self._model, self._numbers = self._solver.model(), {}
        if term.sort == BOOL:
            return bool(z3.Z3_get_bool_value(ref, self._evaluated(term)) == z3.Z3_L_TRUE)
        if term.sort == INT:
            return int(z3.Z3_get_numeral_string(ref, self._evaluated(term)))
        if not self._numbers:
            members = self._context.members[: self._distinct]
            self._numbers = {z3.Z3_get_ast_id(ref, self._evaluated(m)): m.data for m in members}
        unused = max(self._numbers.values(), default=-1) + 1
        return self._numbers.setdefault(z3.Z3_get_ast_id(ref, self._evaluated(term)), unused)

    def _evaluated(self, term: Term) -> Any:
        result = (z3.Ast * 1)()
        z3.Z3_model_eval(self._ref, self._model.model, self._context.ast(term), True, result)
        self._context.budget.spent += _TERM_WORK
        return self._context.kept(result[0])
