"""One try at proving a check by induction, with the cheapest guesses first.

1. Random runs suggest an abstract domain for each variable, and a small instance suggests clauses.
2. If 1-induction fails with those, clauses are learnt at the real size.
3. If that fails too, k-induction is tried for larger k.
4. Whatever succeeds goes to the last stage (recheck.py and spot_check.py), which alone can accept
   it.
"""

import math
import random
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from schedcheck.backends.python.step import Step
from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.backends.smt.encoding.circuit import YES
from schedcheck.backends.smt.encoding.problems import Problem
from schedcheck.engines.smt.proof.invariant import invariant_text
from schedcheck.engines.smt.proof.prover import CounterexampleToInduction, Prover
from schedcheck.engines.smt.proof.recheck import InductionStep, check_base_case
from schedcheck.engines.smt.proof.sampling import Samples
from schedcheck.engines.smt.proof.scope import proved
from schedcheck.engines.smt.proof.small_instance import SmallInstance, with_nodes_rotated
from schedcheck.engines.smt.proof.spot_check import SpotCheck
from schedcheck.engines.smt.system import System
from schedcheck.engines.smt.unrolling import CounterexampleFound, Unrolling
from schedcheck.explain.changes import changes
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Outcome, Progress, count
from schedcheck.search.reference import DEADLOCK
from schedcheck.tla.errors import CheckerError, OutOfResources, OutOfWork
from schedcheck.tla.values import State
from schedcheck.trace.confirm import confirm
from schedcheck.trace.steps import step_between


class Proof:
    """One try at an inductive proof. Only what the last stage has accepted comes out as proved."""

    def __init__(
        self,
        check: Check,
        recursion_factor: int,
        progress: Progress,
        work: int,
        budget: SolverBudget | None = None,
    ) -> None:
        """Each stage sets the `budget`'s limit to its own share of the `work`."""
        self._check, self._progress, self._recursion_factor = check, progress, recursion_factor
        self._work, self._budget = work, budget or SolverBudget()
        self._unrolling = Unrolling(System(check, recursion_factor))
        self._lemmas = check.lemma_formulas()
        self._prover = Prover(check, recursion_factor, progress, self._budget)
        self._states: Sequence[State] = ()
        self._counterexample: CounterexampleToInduction | None = None
        self._obstacle = ""
        # This is told of a failing run before a shorter one is looked for.
        self.on_counterexample: Callable[[Outcome], None] = lambda _: None
        self._steps_compared = 0  # In the last stage, between the encoding and the evaluator.
        self.unbounded: list[str] = []  # The variables whose integers the proof does not bound.

    def attempt(self, learns: bool = True, reachable: Sequence[State] = ()) -> Outcome | None:
        """Returns the outcome of a proof that succeeds, and raises a real counterexample.

        Without `learns`, only plain 1-induction is tried. The `reachable` states, if there are any,
        take the place of random runs.
        """
        circuit, self._budget.limit = self._unrolling.system.circuit, self._work
        circuit.charge = self._budget.spend
        self._unrolling.deepen()
        circuit.charge = None
        samples, prover = Samples(self._check, self._initial_states()), self._prover
        first = partial(self._guess, samples) if learns and not reachable else prover.observe
        for amount, study in (
            (LIMITS.learning.few_samples, first),
            (LIMITS.learning.many_samples, prover.learn_from),
        ):
            if not reachable:
                self._progress("sampling runs")
                samples.gather(*amount)
                self._report(samples.counterexample)
            self._states = reachable or samples.states
            if self._is_inductive(1, LIMITS.proof.first_share, partial(study, self._states)):
                return self._proved(1)
            if not learns:
                return None
            lost = (why for name, why in prover.lost_hints.items() if name in self._lemmas)
            self._counterexample = next(filter(None, lost), prover.last_counterexample)
        deeper = (
            k
            for k in LIMITS.proof.deeper_inductions
            if self._is_inductive(k, LIMITS.proof.deeper_share)
        )
        return next(map(self._proved, deeper), None)

    def _guess(self, samples: Samples, states: Sequence[State]) -> None:
        """The domains from these states, and the clauses from a small instance."""
        setup, prover = self._check.setup, self._prover
        states = [*states, *with_nodes_rotated(setup, states)]
        prover.observe(states)
        prover.guess_bounds(samples.steps)
        self._progress("a small instance")
        if small := SmallInstance.of(self._check):
            budget = SolverBudget(LIMITS.proof.small_instance_share * self._work)
            small.learn(self._recursion_factor, budget, self._progress)
            if small.schemas:
                prover.adopt([*small.lifted(setup, prover.templates(states))])

    def _is_inductive(
        self, k: int, share: float, prepare: Callable[[], None] = lambda: None
    ) -> bool:
        self._budget.limit = share * self._work
        if self._budget.left <= 0:
            return False
        try:
            prepare()
            is_proved = self._prover.attempt(k)
        except CheckerError as error:
            self._obstacle = (
                self._obstacle or f" An attempt ended early: {error}.{self._too_hard()}"
            )
            return False
        return is_proved and self._passes_the_last_stage(k)

    def _passes_the_last_stage(self, k: int) -> bool:
        """False if it cannot be finished. Raises `ProofRejected` if it disagrees."""
        check, certificate = self._check, self._prover.certificate(k)
        budget = SolverBudget(max(self._work, LIMITS.certifying.least_work))
        self._progress("checking the proof")
        try:
            check_base_case(System(check, self._recursion_factor), certificate, budget)
            step = InductionStep(System(check, self._recursion_factor), certificate, budget)
            step.check()
        except OutOfResources as error:
            self._obstacle = f" An invariant was found, but could not be checked again: {error}."
            return False
        budget.limit = math.inf  # The spot check has limits of its own.
        spot_check = SpotCheck(check, certificate, step, budget)
        spot_check.run()
        self._steps_compared = spot_check.steps_compared
        domains = zip(check.setup.spec.variables, certificate.domains, strict=True)
        self.unbounded = [name for name, domain in domains if domain.has_unbounded_integers]
        return True

    def _too_hard(self) -> str:
        names = ", ".join(self._prover.too_hard)
        return f" Z3 had not settled whether each step keeps {names}." if names else ""

    def _initial_states(self) -> list[State]:
        """Gets varied initial states from Z3, by fixing a growing random share of the inputs."""
        unrolling, pick = self._unrolling, random.Random(0)
        inputs = [
            n for n, gate in enumerate(unrolling.system.circuit.gates) if not gate and n > YES
        ]
        found: dict[State, None] = {}
        for attempt in range(LIMITS.learning.initial_states if inputs else 1):
            chosen = pick.sample(
                inputs, len(inputs) * attempt**2 // LIMITS.learning.initial_states**2
            )
            assumed = [number * pick.choice((1, -1)) for number in chosen]
            if example := unrolling.solver.example(unrolling.goes_on, *assumed):
                found[unrolling.run(example)[0]] = None
        return list(found)

    def _cleared_depth(self, wanted: int) -> int:
        """Searches to that depth or until the work ends, and returns how far it came."""
        cleared = self._unrolling.depth
        try:
            while cleared < wanted:
                self._progress(f"depth {cleared + 1}")
                self._unrolling.deepen()
                cleared += 1
        except OutOfWork:
            return cleared
        return cleared

    def _report(self, run: list[State] | None) -> None:
        """Raises `CounterexampleFound` with the sampled run, or with a shorter one."""
        if run:
            check = self._check
            self._unrolling.solver.budget = SolverBudget(
                LIMITS.proof.shorter_run_share * self._work
            )
            trace = confirm(check.setup.evaluator, run, check.properties, check.goal.deadlock)
            found = CounterexampleFound.of_a_random_run(trace)
            self.on_counterexample(found.outcome)
            is_shortest = self._cleared_depth(min(len(run) - 1, check.depth)) >= len(run) - 2
            raise CounterexampleFound(trace) if is_shortest else found

    def _proved(self, k: int) -> Outcome:
        check, prover = self._check, self._prover
        learnt = len(clauses := prover.clauses())
        how = f"by {k}-induction" + (f" with {count(learnt, 'learnt clause')}" if learnt else "")
        checked = (
            " The proof was checked again from its invariant, and its encoding was tested against "
            f"{count(self._steps_compared, 'concrete step')}."
        )
        outcome = proved(check, how, checked + self.lemma_notes(), self.unbounded)
        if not clauses:
            return outcome
        lines = [f"{outcome.message}\nIt rests on this invariant, which was found:"]
        lines += invariant_text(check.setup, clauses, self._states)
        return replace(outcome, message="\n  ".join(lines))

    def lemma_notes(self) -> str:
        lost, false = self._prover.lost_hints, self._prover.false_hints
        return "".join(
            f" The lemma {name} {'is false' if name in false else 'was not proved'}, "
            "and was left out."
            for name in self._lemmas
            if name in lost
        )

    def failure(self) -> Outcome:
        """Raises `CounterexampleFound` if a run within the depth shows why there is no proof."""
        self._unrolling.solver.budget = SolverBudget(LIMITS.proof.any_run_share * self._work)
        checked = self._cleared_depth(self._check.depth)
        message = f"No proof was found, and no counterexample within depth {checked}."
        message += self._obstacle + self.lemma_notes()
        return Outcome(
            "unknown", message + (self._told(self._counterexample) if self._counterexample else "")
        )

    def _told(self, counterexample: CounterexampleToInduction) -> str:
        evaluator, steps = self._check.setup.evaluator, [Step(counterexample.states[0], ())]
        for state in counterexample.states[1:]:
            try:
                step = step_between(evaluator, steps[-1].state, state)
            except CheckerError:
                step = None  # The step is then shown without its action.
            steps.append(step or Step(state, ()))
        broken = counterexample.broken
        if isinstance(broken, Problem):
            cause = self._error_in(steps[0].state) or broken.cause or "in a constraint"
            fault = f"meets an error ({cause})"
            if not broken.needs_the_evaluator:
                fault = f"cannot be translated ({broken.at}: {broken.cause})"
        else:
            fault = "is a deadlock" if broken == DEADLOCK else f"breaks {broken}"
        names = evaluator.spec.variables
        lines = [f"  /\\ {change}" for change in changes(names, None, steps[0].state)]
        for before, step in pairwise(steps):
            changed = "; ".join(map(str, changes(names, before.state, step.state)))
            lines.append(f"  {step.action}: {changed or 'no change'}")
        return (
            f"\nThis counterexample to induction {fault}. If no run reaches its first state, "
            "say why with --using LEMMA.\n" + "\n".join(lines)
        )

    def _error_in(self, state: State) -> str:
        try:
            list(self._check.setup.evaluator.successors(state))
        except CheckerError as error:
            return str(error)
        return ""
