"""`search`: Z3 goes a step deeper at a time. Where that is slow, random runs help it."""

from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.engines.fairness import with_fairness_searched
from schedcheck.engines.smt.liveness import NoLoop, search_for_loops
from schedcheck.engines.smt.proof.attempt import Proof
from schedcheck.engines.smt.system import System
from schedcheck.engines.smt.unrolling import CounterexampleFound, NeedsDeeperRecursion, Unrolling
from schedcheck.engines.verdicts import pass_verdict
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Found, Outcome, Progress, count
from schedcheck.search.exhaustive import Question
from schedcheck.search.random_runs import random_runs
from schedcheck.tla.errors import CheckerError, OutOfWork
from schedcheck.trace.confirm import confirm
from schedcheck.trace.trace import Trace


class BoundedSearch:
    """Searches one check to its depth. Once that is slow, it also tries random runs and one
    induction step.
    """

    def __init__(self, check: Check, recursion_factor: int, progress: Progress) -> None:
        self._check, self._recursion_factor, self._progress = check, recursion_factor, progress
        self._budget = SolverBudget(pause_at=LIMITS.bmc.slow_work, on_pause=self._look_elsewhere)
        self._system = System(check, recursion_factor)
        self._system.translator.origins.on_growth = self._tell
        self._unrolling = Unrolling(self._system, self._budget)
        self._cleared = -1  # the depth
        self._sampled: Trace | None = None
        self._no_loop: NoLoop | None = None

    def answer(self) -> Outcome:
        """Raises `CounterexampleFound` with a counterexample."""
        try:
            self._deepen()
        except OutOfWork:
            if not self._sampled:
                raise
        if self._sampled:
            least = f" Z3 shows that none of up to {count(self._cleared, 'step')} does."
            is_shortest = self._cleared >= len(self._sampled.steps) - 2
            doubt = f"A shorter run may fail too.{least if self._cleared >= 0 else ''}"
            note = "Z3 shows that it is a shortest." if is_shortest else doubt
            raise CounterexampleFound(self._sampled, note, "random runs")
        self._look_for_loops()
        outcome = nothing_found(self._check, self._no_loop)
        if self._no_loop:
            plain = replace(
                self._check, setup=self._check.setup.without("SYMMETRY").without("VIEW")
            )
            outcome = with_fairness_searched(plain, outcome, LIMITS.bmc.fairness_work)
        slowness = f" It was slow{self._costliest()}." if self._is_slow else ""
        return replace(outcome, message=outcome.message + slowness)

    def _deepen(self) -> None:
        check = self._check
        may_be_inductive = check.goal.expects == "holds"
        while _needs_unrolling(check) and self._cleared < check.depth:
            if self._sampled and self._cleared >= len(self._sampled.steps) - 2:
                return
            # Each depth costs more than the last, and one induction step covers them all.
            is_worth_it = self._is_slow and self._cleared + 1 < check.depth and not self._sampled
            if may_be_inductive and is_worth_it:
                may_be_inductive = False
                if self._is_inductive():
                    return
            self._tell()
            self._unrolling.deepen()
            self._cleared += 1

    @property
    def _is_slow(self) -> bool:
        return self._budget.spent + self._system.circuit.work > LIMITS.bmc.slow_work

    def _costliest(self) -> str:
        return f", and {self._system.translator.origins.summary()}" if self._is_slow else ""

    def _tell(self) -> None:
        self._progress(f"depth {self._cleared + 1}{self._costliest()}")

    def _look_elsewhere(self) -> None:
        if self._check.engine.is_thorough:
            self._sampled = self._random_failure()
            if self._sampled:
                self._progress(Found(CounterexampleFound.of_a_random_run(self._sampled).outcome))
                self._budget.limit = self._budget.spent + LIMITS.bmc.shortest_run_work
            else:
                self._look_for_loops()
            self._tell()

    def _random_failure(self) -> Trace | None:
        check, most = self._check, self._check.options.depth
        self._progress("random runs")
        # Nothing is stored, so there is nothing to reduce, and the group may be vast.
        plain = replace(check, setup=check.setup.without("SYMMETRY").without("VIEW"))
        question = check.properties, check.goal.deadlock
        try:
            runs = random_runs(plain.setup.evaluator, Question(plain.properties, question[1]))
            run = runs.first_failure(
                LIMITS.bmc.random_runs,
                LIMITS.bmc.random_run_steps,
                LIMITS.bmc.random_runs_work,
                lambda _: None,
            )
            if run and (most is None or len(run.steps) <= most + 1):
                states, actions = zip(*((s.state, s.action) for s in run.steps), strict=True)
                return confirm(check.setup.evaluator, states, *question, actions=actions)
        except CheckerError:
            return None  # Z3 meets an error in its own time, and in a shortest run.
        return None

    def _look_for_loops(self) -> None:
        check = self._check
        has_liveness = any(item.liveness for item in check.properties)
        if check.engine.is_thorough and has_liveness and not self._no_loop:
            self._no_loop = search_for_loops(check, self._recursion_factor, self._progress)

    def _is_inductive(self) -> bool:
        check = replace(self._check, options=replace(self._check.options, depth=0))
        proof = Proof(check, self._recursion_factor, self._progress, LIMITS.bmc.induction_work)
        try:
            return proof.attempt(learns=False) is not None
        except (CounterexampleFound, CheckerError, NeedsDeeperRecursion):
            return False  # The search goes on, and finds whatever lies within the depth.


def _needs_unrolling(check: Check) -> bool:
    """With no property at all, it still looks for an expression that has no value."""
    is_all_liveness = check.properties and not check.has_safety
    return not (is_all_liveness and check.engine.is_thorough)


def nothing_found(check: Check, no_loop: NoLoop | None = None) -> Outcome:
    names = check.setup.spec.constraint_names
    within = f" and CONSTRAINT {', '.join(names)}" if names else ""
    message = (
        f"Nothing found within depth {check.depth}{within}." if _needs_unrolling(check) else ""
    )
    message += no_loop.message if no_loop else check.liveness_note()
    return Outcome(
        pass_verdict(check, is_complete=False),
        message.strip(),
        has_searched_loops=bool(no_loop and no_loop.is_to_the_depth),
    )
