"""The questions of k-induction, for one guess of the variables' shapes."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import NamedTuple

from schedcheck.engines.smt.budget import Budget
from schedcheck.engines.smt.encoding.circuit import NO, YES, Lit, Valuation
from schedcheck.engines.smt.encoding.expressions import Scope, SymbolicState
from schedcheck.engines.smt.encoding.problems import Problem, Reports
from schedcheck.engines.smt.encoding.symbolic import concrete
from schedcheck.engines.smt.encoding.values import identity
from schedcheck.engines.smt.proof.learner import Clause, Literal
from schedcheck.engines.smt.proof.predicates import Predicate
from schedcheck.engines.smt.proof.shapes import Shape, ShapeEncoder
from schedcheck.engines.smt.solver import NO_LIMIT, Solver
from schedcheck.engines.smt.system import System, Transition
from schedcheck.engines.smt.unrolling import raise_untranslated
from schedcheck.explore.reference import DEADLOCK
from schedcheck.tla.tree import Node, variables_of
from schedcheck.tla.values import State

Orbit = tuple[Clause, ...]  # a clause, and its images under swaps of nodes


class Obligation(NamedTuple):
    name: str | Problem | None  # a property, or a problem that no run may meet; else a guess
    is_broken: Lit
    needs_the_step: bool = True


class Frame:
    """A symbolic state. Formulas are translated for each way into it, so most stay as they were."""

    def __init__(self, system: System, step: Transition, results: dict[Hashable, Lit]) -> None:
        self._system = system
        self._circuit = system.circuit
        self._results = results
        self._branches = step.branches or [(YES, step.state)]
        self._literals: dict[Literal, Lit] = {}
        self._orbits: dict[tuple[Orbit, bool], Lit] = {}
        self.state = step.state

    def each_way(
        self, key: Hashable, variables: Sequence[int], compute: Callable[[SymbolicState], Lit]
    ) -> Lit:
        ways: dict[Lit, list[Lit]] = {}
        for guard, state in self._branches:
            whole_key = key, *(identity(state[index]) for index in variables)
            if whole_key not in self._results:
                self._results[whole_key] = compute(state)
            ways.setdefault(self._results[whole_key], []).append(guard)
        return self._circuit.select([*map(self._circuit.any, ways.values())], list(ways))

    def keeps(self, formula: Node, before: SymbolicState | None = None) -> Lit:
        def judge(state: SymbolicState) -> Lit:
            states = (state,) if before is None else (before, state)
            return self._system.is_sound(self._system.judge([formula], *states))

        return self.each_way((formula, id(before)), variables_of(formula), judge)

    def fits(self, shapes: Sequence[Shape], index: int) -> Lit:
        encoder = ShapeEncoder(self._system.translator.values)
        return self.each_way(index, [index], lambda s: encoder.fits(s[index], shapes[index]))

    def _is_surely(self, predicate: Predicate, sign: bool, state: SymbolicState) -> Lit:
        """Where a predicate cannot be translated, it is neither surely true nor surely false."""
        translator, circuit, (template, args) = self._system.translator, self._circuit, predicate
        names = dict(zip(template.parameters, args, strict=True))
        scope = Scope(state, (None,) * len(state), names)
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
        """Surely true."""
        return self._circuit.any([self.literal(*literal) for literal in clause])

    def orbit(self, orbit: Orbit, is_assumed: bool) -> Lit:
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


class Induction:
    """Any `k` states in a row that keep the properties, and the step after them."""

    def __init__(self, system: System, shapes: Sequence[Shape], k: int, budget: Budget) -> None:
        self.system, self._shapes = system, shapes
        self._circuit = circuit = system.circuit
        self._results: dict[Hashable, Lit] = {}
        picks = [*map(ShapeEncoder(system.translator.values).any_value, shapes)]
        start = tuple(value for _, value in picks)
        self.solver = Solver(circuit, budget)
        self.frames = [self._frame(Transition(YES, start, [], []))]
        self.solver.require(circuit.all(lit for lit, _ in picks))
        self.solver.require(system.may_hold(system.is_within_constraints(None, start)))
        for step in range(1, k + 1):
            for formula in system.always:
                self.solver.require(system.may_hold(system.judge([formula], self.frames[-1].state)))
            self._extend()
            if step < k:
                self._assume_the_last_step()
        self._starts = self._first_states(k)
        self.settled: set[Lit] = set()  # the failures that the present clauses rule out

    def _frame(self, step: Transition) -> Frame:
        return Frame(self.system, step, self._results)

    def _extend(self) -> None:
        system, both, before = self.system, self._circuit.both, self.frames[-1].state
        step = system.transition(before)
        self.frames.append(after := self._frame(step))
        within = system.is_within_constraints(before, after.state)
        live = system.is_live(before, self.solver.example)
        self.goes_on = both(step.taken, within.holds)
        self.obligations = [
            *self._problems(step.problems + live.problems, YES),
            *self._problems(within.problems, step.taken),
            Obligation(DEADLOCK, -live.holds, needs_the_step=False),
        ]
        for item in system.check.properties:
            kept = [
                *map(after.keeps, item.always),
                *(after.keeps(f, before) for f in item.each_step),
            ]
            self.obligations += [Obligation(item.name, both(step.taken, -lit)) for lit in kept]
        self.escapes = [
            both(self.goes_on, -after.fits(self._shapes, index)) for index in range(len(before))
        ]

    def _problems(self, reports: Reports, given: Lit) -> list[Obligation]:
        return [Obligation(p, self._circuit.both(given, lit), given != YES) for p, lit in reports]

    def _assume_the_last_step(self) -> None:
        system, (before, after) = self.system, self.frames[-2:]
        _demand_translation(self.solver, self.obligations)
        # The properties of the new state are assumed with those of the others.
        broken = [item.is_broken for item in self.obligations if isinstance(item.name, Problem)]
        kept = system.may_hold(system.judge(system.each_step, before.state, after.state))
        self.solver.require(-self._circuit.any([*broken, *self.escapes, -kept, -self.goes_on]))
        # A shortest counterexample visits no state twice.
        equal, last = self.system.translator.values.equal, self.frames[-1].state
        for frame in self.frames[:-1]:
            self.solver.require(-self._circuit.all(map(equal, frame.state, last)))

    def _first_states(self, k: int) -> list[tuple[Lit, Frame]]:
        """The first `k` states of any run, each with the literal that says it gets that far."""
        system, states = self.system, list[tuple[Lit, Frame]]()
        self.base_solver = Solver(self._circuit, self.solver.budget)
        reached, before = YES, None
        for _ in range(k):
            step = system.transition(before)
            within = system.is_within_constraints(before, step.state)
            problems = self._problems(step.problems, reached)
            problems += self._problems(within.problems, self._circuit.both(reached, step.taken))
            _demand_translation(self.base_solver, problems)
            reached, before = self._circuit.all([reached, step.taken, within.holds]), step.state
            states.append((reached, self._frame(step)))
        return states

    def bad_start(self, orbits: Sequence[Orbit]) -> tuple[Frame, Valuation] | None:
        """One of a run's first `k` states that breaks a clause or has another shape."""
        for reached, frame in self._starts:
            lits = [frame.fits(self._shapes, index) for index in range(len(self._shapes))]
            lits += [frame.orbit(orbit, False) for orbit in orbits]
            if example := self.base_solver.example(reached, -self._circuit.all(lits)):
                return frame, example
        return None

    def further_escape(self, orbits: Sequence[Orbit], index: int) -> Valuation | None:
        """A step out of a shape that has been widened since the translation."""
        fits = ShapeEncoder(self.system.translator.values).fits(
            self.frames[-1].state[index], self._shapes[index]
        )
        return self.example(orbits, self._circuit.both(self.goes_on, -fits))

    def breaks(self, orbit: Orbit) -> Lit:
        return self._circuit.both(self.goes_on, -self.frames[-1].orbit(orbit, False))

    def example(
        self, orbits: Sequence[Orbit], is_broken: Lit, max_conflicts: int = NO_LIMIT
    ) -> Valuation | None:
        if is_broken == NO:
            return None
        assumed = [frame.orbit(item, True) for frame in self.frames[:-1] for item in orbits]
        return self.solver.example(
            self._circuit.all(assumed), is_broken, max_conflicts=max_conflicts
        )


def _demand_translation(solver: Solver, obligations: Sequence[Obligation]) -> None:
    """Before a step is built upon: what cannot be translated must not be assumed away."""
    for problem, lit, _ in obligations:
        if isinstance(problem, Problem) and problem.kind != "error" and solver.example(lit):
            raise_untranslated(problem)
