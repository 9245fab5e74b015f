"""`prove`: the explorer and induction take turns, each with more work than before."""

from functools import partial

from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.engines.smt.every_size.answer import as_a_turn
from schedcheck.engines.smt.proof.attempt import Proof
from schedcheck.engines.smt.proof.exhaustion import Exhausted, exhausted, without_reductions
from schedcheck.engines.smt.proof.scope import proved
from schedcheck.engines.smt.unrolling import (
    CounterexampleFound,
    NeedsDeeperRecursion,
    with_enough_recursion,
)
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Found, Outcome, Progress, count
from schedcheck.search.reference import FailingRun
from schedcheck.tla.errors import CheckerError, LimitExceeded, OutOfResources, Unsupported
from schedcheck.trace.confirm import confirm


class _Explored(Exception):
    """Ends the induction."""


class Methods:
    """Answers one `prove` check by whichever method finishes first, in counted work."""

    def __init__(self, check: Check, progress: Progress) -> None:
        self._check, self._progress = without_reductions(check), progress
        self._reduced = without_reductions(check, keeps_shown_symmetry=True)
        self._turns = [*LIMITS.proof.explorer_turns]
        self._explored, self._lemma_notes = Exhausted(), ""

    def answer(self) -> Outcome:
        """Raises `CounterexampleFound` with a counterexample."""
        self._explore(self._check, LIMITS.proof.explored_samples)
        # Whoever gives a lemma wants to hear of it.
        if self._explored.is_finished and not self._check.lemmas:
            return self._by_brief_induction() or self._by_exploring()
        try:
            if not self._explored.failure and (proof := as_a_turn(self._check, self._progress)):
                return proof
            self._explore_on(LIMITS.proof.nearly_explored)
            try:
                outcome = with_enough_recursion(self._by_induction)
            except (Unsupported, LimitExceeded, OutOfResources):
                self._explore_to_the_end()
                raise
            if outcome.verdict == "unknown":
                self._explore_to_the_end()
            return outcome
        except _Explored:
            return self._by_exploring()

    def _explore(self, check: Check, most_samples: int = 0) -> None:
        self._progress("exploring")
        self._explored = exhausted(check, *self._turns.pop(0), most_samples)
        if isinstance(run := self._explored.failure, FailingRun):
            self._progress(Found(Outcome("violated", run=run, finder="the explorer")))
            question = self._check.properties, self._check.goal.deadlock
            trace = confirm(self._check.setup.evaluator, run.states, *question)
            raise CounterexampleFound(trace, finder="the explorer")

    def _explore_on(self, least_share: float) -> None:
        if len(self._turns) > 1 and self._explored.expanded_share >= least_share:
            self._explore(self._reduced)
            if self._explored.is_finished:
                raise _Explored

    def _explore_to_the_end(self) -> None:
        if self._explored.expanded_share:
            del self._turns[:-1]
            self._explore(self._reduced)
        if isinstance(self._explored.failure, CheckerError):
            raise self._explored.failure
        if self._explored.is_finished:
            raise _Explored

    def _by_induction(self, recursion_factor: int) -> Outcome:
        budget = SolverBudget(
            pause_at=LIMITS.proof.work_before_exploring,
            on_pause=partial(self._explore_on, LIMITS.proof.partly_explored),
        )
        proof = Proof(self._check, recursion_factor, self._progress, LIMITS.proof.work, budget)
        proof.on_counterexample = lambda outcome: self._progress(Found(outcome))
        outcome = proof.attempt(reachable=self._explored.samples) or proof.failure()
        self._lemma_notes = proof.lemma_notes()
        return outcome

    def _by_brief_induction(self) -> Outcome | None:
        try:
            proof = Proof(self._check, 1, self._progress, LIMITS.proof.explanation_work)
            return proof.attempt(reachable=self._explored.samples)
        except (CheckerError, NeedsDeeperRecursion):
            return None  # The explorer's answer stands, with no invariant to show.

    def _by_exploring(self) -> Outcome:
        is_reduced = self._reduced.setup.config.one("SYMMETRY") and not self._explored.samples
        how = f"by exploring all {count(self._explored.distinct, 'state')}"
        outcome = proved(
            self._check, f"{how} up to the SYMMETRY" if is_reduced else how, self._lemma_notes
        )
        return replace(outcome, distinct_states=self._explored.distinct)
