"""The questions of k-induction (Sheeran, Singh and Stålmarck, 2000), as the prover asks them.

The step is translated once for each guess at the abstract domains. Clauses come and go as
assumptions of single questions, so the solver keeps what it has learnt. An answer's unsatisfiable
core tells which clauses it used, and only those have to be proved in their turn.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.backends.smt.encoding.circuit import NO, YES, Lit, Valuation
from schedcheck.backends.smt.encoding.problems import Problem, Reports
from schedcheck.backends.smt.solver import NO_LIMIT, Solver, TooHard
from schedcheck.engines.smt.proof.abstract_domains import AbstractDomain, DomainEncoder
from schedcheck.engines.smt.proof.cases import Cases
from schedcheck.engines.smt.proof.frames import InductionFrame
from schedcheck.engines.smt.proof.predicates import Orbit
from schedcheck.engines.smt.system import ActionBranch, System, Transition
from schedcheck.engines.smt.unrolling import raise_untranslated
from schedcheck.limits import LIMITS
from schedcheck.search.reference import DEADLOCK


class Obligation(NamedTuple):
    """Something that must be impossible: the literal is true where it is broken."""

    # This is a property's name, a problem that no run may meet, or None for a clause or a domain.
    name: str | Problem | None
    is_broken: Lit
    needs_the_step: bool = True


class Induction:
    """Any `k` states in a row that keep the properties, and the step after them."""

    def __init__(
        self, system: System, domains: Sequence[AbstractDomain], k: int, budget: SolverBudget
    ) -> None:
        self.system, self._domains = system, domains
        self._circuit = circuit = system.circuit
        circuit.charge = budget.spend
        system.translator.values.relate_totals()
        self._results: dict[Hashable, Lit] = {}
        self._given: list[Lit] = []
        # For a question about the last state: where it is asked, and of what formula.
        self._claims: dict[Lit, tuple[Lit, Callable[[InductionFrame], Lit]]] = {}
        self._actions: dict[Lit, tuple[InductionFrame, Cases]] = {}
        self._hard: set[Lit] = set()
        picks = [*map(DomainEncoder(system.translator.values).any_value, domains)]
        start = tuple(value for _, value in picks)
        self.solver = Solver(circuit, budget)
        self.frames = [self._frame(Transition(YES, start, [], []))]
        self._require(circuit.all(lit for lit, _ in picks))
        self._require(system.may_hold(system.is_within_constraints(None, start)))
        for step in range(1, k + 1):
            for formula in system.always:
                self._require(system.may_hold(system.judge([formula], self.frames[-1].state)))
            self._extend()
            if step < k:
                self._assume_the_last_step()
        self._starts = self._first_states(k)
        # This maps each failure that is shown impossible to the orbits that its proof used.
        self.settled: dict[Lit, list[Orbit]] = {}

    def _require(self, lit: Lit) -> None:
        self._given.append(lit)
        self.solver.require(lit)

    def _failure(self, where: Lit, claim: Callable[[InductionFrame], Lit]) -> Lit:
        lit = self._circuit.all([self._step.taken, where, -claim(self.frames[-1])])
        self._claims[lit] = where, claim
        return lit

    def _frame(self, step: Transition) -> InductionFrame:
        return InductionFrame(self.system, step, self._results)

    def _extend(self) -> None:
        system, both, before = self.system, self._circuit.both, self.frames[-1].state
        with system.translator.values.regrouping.within_an_action():
            self._step = step = system.transition(before)
            self.frames.append(after := self._frame(step))
            within = system.is_within_constraints(before, after.state)
            live = system.is_live(before, self.solver.is_possible)
        self._is_within, self.goes_on = within.holds, both(step.taken, within.holds)
        self.obligations = [
            *self._problems(step.problems + live.problems, YES),
            *self._problems(within.problems, step.taken),
            Obligation(DEADLOCK, -live.holds, needs_the_step=False),
        ]
        for item in system.check.properties:
            kept = [partial(InductionFrame.keeps, formula=f) for f in item.always]
            kept += [
                partial(InductionFrame.keeps, formula=f, before=before) for f in item.each_step
            ]
            self.obligations += [Obligation(item.name, self._failure(YES, each)) for each in kept]
        self.escapes = [
            both(self.goes_on, -after.fits(self._domains, index)) for index in range(len(before))
        ]
        self.any_escape = self._failure(within.holds, self._fits_all)

    def _fits_all(self, frame: InductionFrame) -> Lit:
        return self._circuit.all(frame.fits(self._domains, i) for i in range(len(self._domains)))

    def _problems(self, reports: Reports, given: Lit) -> list[Obligation]:
        return [Obligation(p, self._circuit.both(given, lit), given != YES) for p, lit in reports]

    def _assume_the_last_step(self) -> None:
        system, (before, after) = self.system, self.frames[-2:]
        _demand_translation(self.solver, self.obligations)
        # The properties of the new state are assumed with those of the others.
        broken = [item.is_broken for item in self.obligations if isinstance(item.name, Problem)]
        kept = system.may_hold(system.judge(system.each_step, before.state, after.state))
        self._require(-self._circuit.any([*broken, *self.escapes, -kept, -self.goes_on]))
        # A shortest counterexample visits no state twice.
        equal, last = self.system.translator.values.equal, self.frames[-1].state
        for frame in self.frames[:-1]:
            self._require(-self._circuit.all(map(equal, frame.state, last)))

    def _first_states(self, k: int) -> list[tuple[Lit, InductionFrame]]:
        """The first `k` states of any run, each with the literal that says it gets that far."""
        system, states = self.system, list[tuple[Lit, InductionFrame]]()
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

    def bad_start(self, orbits: Sequence[Orbit]) -> tuple[InductionFrame, Valuation] | None:
        """One of a run's first `k` states that breaks a clause or has another domain."""
        for reached, frame in self._starts:
            lits = [self._fits_all(frame), *(frame.orbit(orbit, False) for orbit in orbits)]
            if example := self.base_solver.example(reached, -self._circuit.all(lits)):
                return frame, example
        return None

    def further_escape(self, orbits: Sequence[Orbit], index: int) -> Valuation | None:
        """A step out of a domain that has been widened since the translation."""
        fits = DomainEncoder(self.system.translator.values).fits(
            self.frames[-1].state[index], self._domains[index]
        )
        try:
            return self.example(
                orbits, self._circuit.both(self.goes_on, -fits), LIMITS.proof.easy_conflicts
            )
        except TooHard:
            return None  # It will be asked again, once more is known.

    def breaks(self, orbit: Orbit) -> Lit:
        # The clause is translated in the earlier states first, so that its totals in the last state
        # are encoded as the old total plus a change.
        self._assumed(orbit)
        return self._failure(self._is_within, lambda frame: frame.orbit(orbit, False))

    def example(
        self, orbits: Sequence[Orbit], is_broken: Lit, max_conflicts: int = NO_LIMIT
    ) -> Valuation | None:
        if is_broken == NO:
            return None
        assumed = map(self._assumed, orbits)
        return self.solver.example(*assumed, is_broken, max_conflicts=max_conflicts)

    def _assumed(self, orbit: Orbit) -> Lit:
        return self._circuit.all([frame.orbit(orbit, True) for frame in self.frames[:-1]])

    def settle(self, is_broken: Lit, orbits: Sequence[Orbit], conflicts: int) -> Valuation | None:
        """Returns a step in which the literal is true, or else records that there is none."""
        can_split = is_broken in self._claims and self._step.branches
        is_large = self._hard and len(self._circuit.gates) > LIMITS.proof.large_circuit
        if not can_split or not (is_broken in self._hard or is_large):
            try:
                if not (example := self.example(orbits, is_broken, conflicts)):
                    core = set() if is_broken == NO else self.solver.core
                    self.settled[is_broken] = [o for o in orbits if self._assumed(o) in core]
                return example
            except TooHard:
                if not can_split:
                    raise
                self._hard.add(is_broken)
        (where, claim), obstacle = self._claims[is_broken], None
        assumed = [*map(self._assumed, orbits)]
        for frame, cases in map(self._action, self._step.branches):
            try:
                if example := cases.example(assumed, where, claim(frame), conflicts):
                    return example
            except TooHard as error:
                obstacle = error
        if obstacle:
            raise obstacle
        used = {lit for _, cases in self._actions.values() for lit in cases.used}
        self.settled[is_broken] = [orbit for orbit in orbits if self._assumed(orbit) in used]
        return None

    def _action(self, branch: ActionBranch) -> tuple[InductionFrame, Cases]:
        if branch.is_chosen not in self._actions:
            given = [*self._given, branch.is_chosen, branch.is_allowed]
            self._actions[branch.is_chosen] = (
                self._frame(Transition(YES, branch.state, [], [])),
                Cases(self._circuit, self.solver.budget, given),
            )
        return self._actions[branch.is_chosen]

    def unsettle(self) -> None:
        """Forgets all answers, since a clause that they may have used has been dropped."""
        self.settled.clear()
        for _, cases in self._actions.values():
            cases.forget()

    def open_questions(
        self, orbits: Sequence[Orbit], wanted: Sequence[Orbit] = ()
    ) -> Iterator[tuple[Obligation, Orbit]]:
        """Yields what is still to be shown: the domains, the properties, and each clause in use."""
        return (
            item
            for item in self._questions(orbits, wanted)
            if item[0].is_broken not in self.settled
        )

    def needed(self, orbits: Sequence[Orbit]) -> list[Orbit]:
        """Returns the clauses on which the properties and the domains rest, once all is settled."""
        found = {orbit for _, orbit in self._questions(orbits, ())}
        return [orbit for orbit in orbits if orbit in found]

    def _questions(
        self, orbits: Sequence[Orbit], wanted: Sequence[Orbit]
    ) -> Iterator[tuple[Obligation, Orbit]]:
        used, unasked = {*wanted}, [*orbits]
        for obligation in (Obligation(None, self.any_escape), *self.obligations):
            yield obligation, ()
            used.update(self.settled.get(obligation.is_broken, ()))
        while orbit := next((item for item in reversed(unasked) if item in used), None):
            unasked.remove(orbit)
            yield Obligation(None, lit := self.breaks(orbit)), orbit
            used.update(self.settled.get(lit, ()))


def _demand_translation(solver: Solver, obligations: Sequence[Obligation]) -> None:
    """Before a step is built upon: what cannot be translated must not be assumed away."""
    for problem, lit, _ in obligations:
        if isinstance(problem, Problem) and problem.kind != "error" and solver.example(lit):
            raise_untranslated(problem)
