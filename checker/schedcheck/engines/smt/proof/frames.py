"""What is true in one of an induction's states.

A predicate is false where it has no value. Where it cannot be translated, it is neither surely true
nor surely false. A clause is then assumed unless it is surely false, and is proved only if it is
surely true, so doubt always counts against the proof.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

from schedcheck.backends.smt.encoding.circuit import NO, YES, Lit, Valuation
from schedcheck.backends.smt.encoding.scopes import SymbolicScope, SymbolicState
from schedcheck.backends.smt.encoding.symbolic import concrete
from schedcheck.backends.smt.encoding.values import identity
from schedcheck.engines.smt.proof.abstract_domains import AbstractDomain, DomainEncoder
from schedcheck.engines.smt.proof.predicates import Clause, Literal, Orbit, Predicate
from schedcheck.engines.smt.system import System, Transition
from schedcheck.tla.tree import Node, variables_of
from schedcheck.tla.values import State


class InductionFrame:
    """A symbolic state.

    A formula is translated once for each action that leads here. If the action changes none of its
    variables, it reuses the previous state's literal, which Z3 then need not reason about.
    """

    def __init__(self, system: System, step: Transition, results: dict[Hashable, Lit]) -> None:
        self._system = system
        self._circuit = system.circuit
        self._results = results
        self._branches = [(b.is_chosen, b.state) for b in step.branches] or [(YES, step.state)]
        self._literals: dict[Literal, Lit] = {}
        self._orbits: dict[tuple[Orbit, bool], Lit] = {}
        self.state = step.state

    def each_way(
        self, key: Hashable, variables: Sequence[int], compute: Callable[[SymbolicState], Lit]
    ) -> Lit:
        """Computes a literal after each action, and returns the one of the action taken."""
        ways: dict[Lit, list[Lit]] = {}
        for guard, state in self._branches:
            whole_key = key, *(identity(state[index]) for index in variables)
            if whole_key not in self._results:
                self._results[whole_key] = compute(state)
            ways.setdefault(self._results[whole_key], []).append(guard)
        return self._circuit.select([*map(self._circuit.any, ways.values())], list(ways))

    def keeps(self, formula: Node, before: SymbolicState | None = None) -> Lit:
        """Whether a property is surely true here, or of the step from `before`."""

        def judge(state: SymbolicState) -> Lit:
            states = (state,) if before is None else (before, state)
            return self._system.is_sound(self._system.judge([formula], *states))

        return self.each_way((formula, id(before)), variables_of(formula), judge)

    def fits(self, domains: Sequence[AbstractDomain], index: int) -> Lit:
        encoder = DomainEncoder(self._system.translator.values)
        return self.each_way(index, [index], lambda s: encoder.fits(s[index], domains[index]))

    def _is_surely(self, predicate: Predicate, sign: bool, state: SymbolicState) -> Lit:
        """Where a predicate cannot be translated, it is neither surely true nor surely false."""
        translator, circuit, (template, args) = self._system.translator, self._circuit, predicate
        names = dict(zip(template.parameters, args, strict=True))
        scope = SymbolicScope(state, (None,) * len(state), names)
        lit = translator.problems.under(YES, translator.test, template.node, scope) or NO
        reports = translator.problems.take()
        is_true = circuit.all([lit, *(-met for _, met in reports)])
        if sign:
            return is_true
        return circuit.all([-is_true, *(-met for item, met in reports if item.kind != "error")])

    def literal(self, predicate: Predicate, sign: bool) -> Lit:
        if (predicate, sign) not in self._literals:
            compute = partial(self._is_surely, predicate, sign)
            variables = predicate.template.variables
            self._literals[predicate, sign] = self.each_way((predicate, sign), variables, compute)
        return self._literals[predicate, sign]

    def clause(self, clause: Clause) -> Lit:
        """Whether the clause is surely true."""
        return self._circuit.any([self.literal(*literal) for literal in clause])

    def orbit(self, orbit: Orbit, is_assumed: bool) -> Lit:
        """Whether all the clauses are surely true or, if they are assumed, not surely false."""
        if (orbit, is_assumed) not in self._orbits:
            circuit = self._circuit
            lits = [
                -circuit.all([self.literal(predicate, not sign) for predicate, sign in clause])
                if is_assumed
                else self.clause(clause)
                for clause in orbit
            ]
            self._orbits[orbit, is_assumed] = circuit.all(lits)
        return self._orbits[orbit, is_assumed]

    def value(self, example: Valuation) -> State:
        return tuple(concrete(item, example) for item in self.state)
