"""Bounded model checking (Biere, Cimatti, Clarke and Zhu, 1999).

The transition is unrolled one step at a time, and every property is checked at each depth, so the
first counterexample is a shortest. The solver is told only what defines a run and what it has
itself shown, so it never loses a run. The evaluator confirms each counterexample.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NoReturn, Self

from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.backends.smt.encoding.circuit import YES, Lit, Valuation
from schedcheck.backends.smt.encoding.problems import ERROR, Problem, Reports
from schedcheck.backends.smt.encoding.scopes import SymbolicState
from schedcheck.backends.smt.encoding.symbolic import concrete
from schedcheck.backends.smt.solver import Solver
from schedcheck.engines.smt.system import System, Truth
from schedcheck.engines.smt.trimming import trimmed
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.results import Outcome
from schedcheck.search.reference import broken_by
from schedcheck.tla.errors import CheckerError, InputError, Location, Unsupported
from schedcheck.tla.values import State
from schedcheck.trace.confirm import confirm, follow
from schedcheck.trace.trace import Trace


class NeedsDeeperRecursion(Exception):
    """A run recurs further than was guessed."""

    def __init__(self, at: Location | None) -> None:
        super().__init__(at)
        self.at = at


class CounterexampleFound(Exception):
    """Ends a search or a proof with a run that the evaluator has confirmed."""

    def __init__(self, trace: Trace, note: str = "", finder: str | None = None) -> None:
        """`finder` names who found the run, if Z3 did not."""
        super().__init__(trace.property)
        self.outcome = Outcome("violated", note, trace, finder=finder)
        self.trace = trace

    @classmethod
    def of_a_random_run(cls, trace: Trace) -> Self:
        """For a run that is not known to be a shortest."""
        return cls(trace, "A shorter run may fail too.", "random runs")


def with_enough_recursion(answer: Callable[[int], Outcome]) -> Outcome:
    for recursion_factor in LIMITS.encoding.recursion_factors:
        try:
            return answer(recursion_factor)
        except NeedsDeeperRecursion as error:
            at = error.at
    if at is None:
        return Outcome(
            "unknown", "A SUBSET is taken of a set that grows too large to list them all."
        )
    return Outcome("unknown", f"{at}: this recursion goes deeper than the encoding unrolls it.")


def raise_untranslated(problem: Problem) -> NoReturn:
    if problem.kind == "recursion":
        raise NeedsDeeperRecursion(problem.at)
    raise Unsupported(problem.cause, problem.at)


class Unrolling:
    """The runs of `depth` steps. Each has been checked, and only its last state may be stuck."""

    def __init__(self, system: System, budget: SolverBudget | None = None) -> None:
        self.system = system
        self.solver = Solver(system.circuit, budget)
        self.states: list[SymbolicState] = []
        self.goes_on: Lit = YES  # the last state is within the constraints

    @property
    def depth(self) -> int:
        return len(self.states) - 1

    def deepen(self) -> None:
        """Raises `CounterexampleFound` with a counterexample."""
        for _, trace in self.deepen_for({0: self.system.check}):
            raise CounterexampleFound(trace)

    def deepen_for(
        self, checks: Mapping[int, Check], is_last: bool = False
    ) -> Iterator[tuple[int, Trace]]:
        """One step for all the checks, and a counterexample for each that it breaks.

        They can share a solver, since it is only told of a property what it has shown itself.
        The last step's state is not trimmed, since only later steps would gain.
        """
        unbroken = dict(checks)
        self._take_a_step(trims=not is_last)
        yield from self._broken(unbroken, self._demand_properties)
        if unbroken or not is_last:
            self._apply_constraints()
            yield from self._broken(unbroken, self._demand_a_next_step)

    def _broken(
        self, unbroken: dict[int, Check], demand: Callable[[], None]
    ) -> Iterator[tuple[int, Trace]]:
        for index, check in list(unbroken.items()):
            self.system.turn_to(check)
            try:
                demand()
            except CounterexampleFound as found:
                del unbroken[index]
                yield index, found.trace

    def _take_a_step(self, trims: bool) -> None:
        system, before = self.system, self.states[-1] if self.states else None
        self.solver.require(self.goes_on)
        step = system.transition(before)
        # Showing again that no step is an error can be most of the work.
        if system.check.is_settled:
            self.rule_out([report for report in step.problems if report[0].kind != "error"])
            self.solver.require(-system.circuit.any([lit for _, lit in step.problems]))
        else:
            self.rule_out(step.problems)
        self.solver.require(step.taken)
        if before is not None and trims:
            values = system.translator.values
            step = step._replace(state=trimmed(step.state, before, values, self.solver))
        self.states.append(step.state)
        if before is None and self.solver.example() is None:
            raise InputError(
                "no initial state, so nothing was checked", system.spec.behaviour.init.at
            )

    def _demand_properties(self) -> None:
        system, state = self.system, self.states[-1]
        if self.depth:
            arrival = system.judge(system.each_step, self.states[-2], state)
        else:
            arrival = system.judge(system.initially, state)
        self._demand(system.together(system.judge(system.always, state), arrival), YES)

    def _apply_constraints(self) -> None:
        system, before = self.system, self.states[-2] if self.depth else None
        within = system.is_within_constraints(before, self.states[-1])
        self.rule_out(within.problems)
        self.goes_on = within.holds
        if before is None and within.holds != YES and self.solver.example(within.holds) is None:
            cause = "no initial state within the CONSTRAINT, so nothing was checked"
            raise InputError(cause, system.spec.behaviour.init.at)

    def _demand_a_next_step(self) -> None:
        self._demand(self.system.is_live(self.states[-1], self.solver.example), self.goes_on)

    def _demand(self, truth: Truth, given: Lit) -> None:
        circuit, check = self.system.circuit, self.system.check
        is_broken = circuit.both(given, -self.system.is_sound(truth))
        if (example := self.solver.example(is_broken)) is None:
            self.solver.require(-is_broken)
            return
        is_clean = [-lit for _, lit in truth.problems]
        if not all(map(example, is_clean)):
            example = self.solver.example(is_broken, *is_clean)
        if example:
            states = self.run(example)
            raise CounterexampleFound(
                confirm(check.setup.evaluator, states, check.properties, check.goal.deadlock)
            )
        self.rule_out([(problem, circuit.both(given, lit)) for problem, lit in truth.problems])

    def rule_out(self, reports: Reports) -> None:
        is_met = self.system.circuit.any([lit for _, lit in reports])
        if example := self.solver.example(is_met):
            met = [problem for problem, lit in reports if example(lit)]
            # What follows an untranslated construct means nothing, errors included.
            self._explain(
                min(met, key=lambda item: (item.needs_the_evaluator, item == ERROR)), example
            )
        self.solver.require(-is_met)

    def run(self, example: Valuation) -> list[State]:
        return [tuple(concrete(value, example) for value in state) for state in self.states]

    def _explain(self, problem: Problem, example: Valuation) -> NoReturn:
        if not problem.needs_the_evaluator:
            raise_untranslated(problem)
        # The evaluator meets the same error, and names its line.
        check, states = self.system.check, self.run(example)
        evaluator = check.setup.evaluator
        if states:
            follow(evaluator, states)
            before = states[-2] if states[1:] else None
            for item in check.properties:
                broken_by(evaluator, [item], before, states[-1])
            evaluator.allows(before, states[-1])
        for _ in evaluator.successors(states[-1]) if states else evaluator.initial_states():
            pass
        if problem != ERROR:
            raise Unsupported(problem.cause, self.system.spec.behaviour.next.at)
        cause = f"Z3 finds an error after {len(states) - 1} steps that the evaluator does not"
        raise CheckerError(cause, self.system.spec.behaviour.next.at)
