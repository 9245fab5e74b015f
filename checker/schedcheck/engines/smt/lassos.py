"""Bounded model checking of liveness (Biere, Cimatti, Clarke and Zhu, 1999).

A counterexample is a lasso: a run of the unrolling whose last state repeats an earlier one, or
stutters. Z3 is asked for one that satisfies the fairness and breaks a property.
"""

from collections.abc import Hashable, Sequence
from functools import partial

from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.backends.smt.encoding.circuit import NO, YES, Lit
from schedcheck.backends.smt.encoding.problems import Reports, Undefined
from schedcheck.backends.smt.encoding.scopes import SymbolicScope, SymbolicState
from schedcheck.backends.smt.encoding.symbolic import Symbolic
from schedcheck.backends.smt.encoding.values import identity
from schedcheck.engines.smt.system import System
from schedcheck.engines.smt.unrolling import CounterexampleFound, Unrolling, raise_untranslated
from schedcheck.plan.checks import Check, Goal
from schedcheck.records import replace
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import NEXT, TEMPORAL, Bind, Bound, Call, Const, Let, Node, Op
from schedcheck.trace.confirm import confirm

Names = dict[Bound, Symbolic]
Atoms = dict[Hashable, tuple[Lit, Reports, object]]


class LassoSearch:
    """Looks for lassos one step longer at a time, so the first that it finds is a shortest."""

    def __init__(self, check: Check, recursion_factor: int, budget: SolverBudget) -> None:
        self._check = check
        system = System(replace(check, goal=Goal("holds"), given=()), recursion_factor)
        system.translator.reports_errors_under_enabled = False
        self._unrolling = Unrolling(system, budget)
        self._atoms: Atoms = {}
        self.depth = -1  # no lasso has this many steps or fewer, counting the one that closes it

    def deepen(self) -> None:
        """Raises `CounterexampleFound` with a counterexample."""
        unrolling = self._unrolling
        unrolling.deepen()
        system, states = unrolling.system, unrolling.states
        circuit, last = system.circuit, states[-1]
        if earlier := states[:-1]:
            starts = circuit.one_of(len(earlier))
            equal = system.translator.values.equal
            closes = circuit.select(starts, [circuit.all(map(equal, s, last)) for s in earlier])
            system.translator.problems.take()
            # Many specs have no loop at all, and ENABLED is costly to translate.
            if unrolling.solver.example(closes):
                self._demand(closes, states, starts)
        self._demand(YES, [*states, last], [*[NO] * len(earlier), YES])
        self.depth += 1

    def _demand(self, closes: Lit, states: Sequence[SymbolicState], starts: Sequence[Lit]) -> None:
        """The last of the states is the one at the start of the loop."""
        unrolling, check = self._unrolling, self._check
        system, circuit = unrolling.system, unrolling.system.circuit
        lasso = _Lasso(system, states, starts, self._atoms, unrolling.solver.budget)
        claims = [formula for item in check.properties for formula in item.liveness]
        is_broken = -circuit.all([lasso.truth(formula, {}, 0) for formula in claims])
        is_fair = circuit.all([lasso.truth(f, {}, 0) for f in system.spec.behaviour.fairness])
        is_a_lasso = circuit.both(closes, unrolling.goes_on)
        is_clean = -circuit.any([lit for _, lit in lasso.problems])
        if example := unrolling.solver.example(is_a_lasso, is_broken, is_fair, is_clean):
            loop = next(index for index, lit in enumerate(starts) if example(lit))
            run = unrolling.run(example)[: len(starts)]
            raise CounterexampleFound(
                confirm(check.setup.evaluator, run, check.properties, False, loop)
            )
        if example := unrolling.solver.example(is_a_lasso, -is_clean):
            problem = next(problem for problem, lit in lasso.problems if example(lit))
            if problem.needs_the_evaluator:
                raise Unsupported("a temporal formula has no value on some run", claims[0].at)
            raise_untranslated(problem)


class _Lasso:
    """The symbolic counterpart of `trace.lasso`. Exactly one of `starts` is true."""

    def __init__(
        self,
        system: System,
        states: Sequence[SymbolicState],
        starts: Sequence[Lit],
        atoms: Atoms,
        budget: SolverBudget,
    ) -> None:
        self._budget = budget
        self._translator, self._circuit = system.translator, system.circuit
        self._states, self._atoms = states, atoms
        self._positions = range(len(starts))
        self._in_loop = [self._circuit.any(starts[: i + 1]) for i in self._positions]
        self._truths: dict[Hashable, tuple[Lit, object]] = {}
        self.problems: Reports = []

    def truth(self, node: Node, names: Names, position: int) -> Lit:
        """Whether the formula holds from this position on."""
        key = node, position, *(identity(names[bound]) for bound in node.free)
        if key not in self._truths:
            scope = SymbolicScope(self._states[position], self._states[position + 1], names)
            if node.reads & TEMPORAL:
                self._truths[key] = self._temporal(node, scope, position), names
            else:
                self._truths[key] = self._atom(node, scope, key), names
        return self._truths[key][0]

    def _atom(self, node: Node, scope: SymbolicScope, key: Hashable) -> Lit:
        translator, key = self._translator, (key, id(scope.next) if node.reads & NEXT else 0)
        if key not in self._atoms:
            lit = translator.problems.under(YES, translator.test, node, scope)
            self._atoms[key] = lit or NO, translator.problems.take(), scope
            # Fairness for each of many nodes can take longer to translate than to solve.
            self._budget.spend(self._circuit.take_work())
        self.problems += self._atoms[key][1]
        return self._atoms[key][0]

    def _temporal(self, node: Node, scope: SymbolicScope, position: int) -> Lit:
        circuit, names = self._circuit, scope.names
        here = partial(self.truth, names=names, position=position)
        match node:
            case Call() | Let():
                return self.truth(node.body, self._translator.entered(node, scope).names, position)
            case Bind(name=Quantifier.FORALL | Quantifier.EXISTS):
                sign = 1 if node.name is Quantifier.FORALL else -1
                cases = [
                    circuit.either(-inside, sign * self.truth(node.body, inner.names, position))
                    for inside, inner in self._instances(node, scope)
                ]
                return sign * circuit.all(cases)
            case Op(name=Operator.FAIR, args=(Const(value=is_strong), enabled, taken)):
                sign = -1 if is_strong else 1
                is_owed = sign * self._always(enabled, names, len(self._positions), sign)
                is_never_taken = self._always(taken, names, len(self._positions), -1)
                return -circuit.both(is_owed, is_never_taken)
            case Op(name=Operator.ALWAYS | Operator.EVENTUALLY, args=(body,)):
                sign = 1 if node.name is Operator.ALWAYS else -1
                return sign * self._always(body, names, position, sign)
            case Op(name=Operator.IMPLIES | Operator.IF, args=(test, then, *otherwise)):
                condition = here(test)
                return circuit.ite(
                    condition,
                    YES if condition == NO else here(then),
                    here(*otherwise) if otherwise and condition != YES else YES,
                )
            case Op(name=Operator.AND):
                return circuit.all(map(here, node.args))
            case Op(name=Operator.OR):
                return circuit.any(map(here, node.args))
            case Op(name=Operator.NOT):
                return -here(*node.args)
            case Op(name=Operator.IFF):
                return -circuit.differ(*map(here, node.args))
        raise Unsupported("this form of temporal formula is not supported", node.at)

    def _always(self, node: Node, names: Names, start: int, sign: int) -> Lit:
        """The formula, or its negation, holds from `start` on and all round the loop."""
        comes = [YES if i >= start else self._in_loop[i] for i in self._positions]
        return self._circuit.all(
            self._circuit.either(-lit, sign * self.truth(node, names, i))
            for i, lit in enumerate(comes)
            if lit != NO
        )

    def _instances(self, node: Bind, scope: SymbolicScope) -> list[tuple[Lit, SymbolicScope]]:
        translator = self._translator
        try:
            columns = [translator.in_order(translator.value(b.domain, scope)) for b in node.binders]
            rows = translator.instances(columns)
            return [(inside, translator.at(node, scope, row)) for inside, row in rows]
        except Undefined:
            return []
        finally:
            self.problems += translator.problems.take()
