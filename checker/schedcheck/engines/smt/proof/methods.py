"""`prove`: the explorer and induction take turns, each with more work than before."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from schedcheck.backends.smt.budget import Budget
from schedcheck.engines.smt.proof.attempt import Proof
from schedcheck.engines.smt.proof.exhaustion import Exhausted, exhausted, without_reductions
from schedcheck.engines.smt.proof.scope import proved
from schedcheck.engines.smt.unrolling import Found, NeedsDeeperRecursion, with_enough_recursion
from schedcheck.explore.reference import FailingRun
from schedcheck.model.checks import Check
from schedcheck.results import Outcome, Progress, count
from schedcheck.tla.errors import CheckerError, LimitExceeded, OutOfResources, Unsupported
from schedcheck.trace.confirm import confirm

_PROOF_WORK = 300_000_000
_EXPLANATION_WORK = 4_000_000  # for an invariant to show, once the explorer has the answer
_PATIENCE = 20_000_000  # with induction, before the explorer's second turn
# The most states and the most work of the explorer's turns
_TURNS = (50_000, 30_000_000), (3_000_000, 250_000_000), (12_000_000, 5_000_000_000)
# How much of what it found the first turn must have expanded, for the second to come at once or
# to come before induction has failed.
_NEAR_THE_END, _END_IN_SIGHT = 0.6, 0.35
_MOST_SAMPLES = 2_500


class _Explored(Exception):
    """Ends the induction."""


class Methods:
    def __init__(self, check: Check, progress: Progress) -> None:
        self._check, self._progress = without_reductions(check), progress
        self._reduced = without_reductions(check, keeps_shown_symmetry=True)
        self._turns = [*_TURNS]
        self._explored, self._lemma_notes = Exhausted(), ""

    def answer(self) -> Outcome:
        """Raises `Found` with a counterexample."""
        self._explore(self._check, _MOST_SAMPLES)
        # Whoever gives a lemma wants to hear of it.
        if self._explored.is_finished and not self._check.lemmas:
            return self._by_brief_induction() or self._by_exploring()
        with suppress(_Explored):
            self._explore_on(_NEAR_THE_END)
            try:
                outcome = with_enough_recursion(self._by_induction)
            except (Unsupported, LimitExceeded, OutOfResources):
                self._explore_to_the_end()
                raise
            if outcome.verdict == "unknown":
                self._explore_to_the_end()
            return outcome
        return self._by_exploring()

    def _explore(self, check: Check, most_samples: int = 0) -> None:
        self._progress("exploring")
        self._explored = exhausted(check, *self._turns.pop(0), most_samples)
        if isinstance(run := self._explored.failure, FailingRun):
            question = self._check.properties, self._check.goal.deadlock
            trace = confirm(self._check.setup.evaluator, run.states, *question)
            raise Found(trace, finder="the explorer")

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
        budget = Budget(pause_at=_PATIENCE, on_pause=partial(self._explore_on, _END_IN_SIGHT))
        proof = Proof(self._check, recursion_factor, self._progress, _PROOF_WORK, budget)
        outcome = proof.attempt(reachable=self._explored.samples) or proof.failure()
        self._lemma_notes = proof.lemma_notes()
        return outcome

    def _by_brief_induction(self) -> Outcome | None:
        with suppress(CheckerError, NeedsDeeperRecursion):
            proof = Proof(self._check, 1, self._progress, _EXPLANATION_WORK)
            return proof.attempt(reachable=self._explored.samples)
        return None

    def _by_exploring(self) -> Outcome:
        is_reduced = self._reduced.setup.config.one("SYMMETRY") and not self._explored.samples
        how = f"by exploring all {count(self._explored.distinct, 'state')}"
        outcome = proved(
            self._check, how + " up to the SYMMETRY" * bool(is_reduced), self._lemma_notes
        )
        return replace(outcome, distinct_states=self._explored.distinct)
