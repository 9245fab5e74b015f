"""Whether another order of steps avoids a failure, or only puts it off."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

from schedcheck.backends.python.step import Step
from schedcheck.explain.evidence import Evidence
from schedcheck.explain.footprint import Footprint
from schedcheck.explain.futures import CounterfactualGraph
from schedcheck.explain.rerun import RerunResult
from schedcheck.explain.waiting import Awaited
from schedcheck.tla.errors import OutOfWork
from schedcheck.tla.values import State


class Trials:
    """Runs the trace's steps in other orders. `work` is for looking past the end of each."""

    def __init__(self, evidence: Evidence, awaited: Awaited | None, work: int) -> None:
        self._evidence, self._awaited, self._work = evidence, awaited, work
        self._evaluator, self._steps = evidence.evaluator, evidence.steps
        self.is_cut = False  # It is set once some order could not be judged.

    @cached_property
    def futures(self) -> CounterfactualGraph:
        return CounterfactualGraph(self._evidence)

    def attempt(self, order: Sequence[int | Footprint], exact: int | None = None) -> RerunResult:
        """Runs steps of the trace, given by number, and others. Each chooses as it did before."""
        evidence = self._evidence
        models = [evidence.footprint(n) if isinstance(n, int) else n for n in order]
        added = len(order) + 1 - len(self._steps)
        return evidence.rerun.attempt(
            self._steps[0].state,
            [model.action for model in models],
            None if evidence.loop is None else evidence.loop + added,
            lambda at, state, steps: evidence.like(models[at], state, steps, order[at] == exact),
        )

    def helps(self, attempt: RerunResult, skipped: Sequence[int], number: int) -> bool:
        """Returns whether a run that leaves the trace at that step does more than delay failing."""
        evidence = self._evidence
        if attempt.fails or any(evidence.is_the_same_failure(s) for r in attempt.runs for s in r):
            return False
        if evidence.loop is not None:
            return self.ends_the_wait(attempt.runs[0][-1], skipped)
        try:
            with self._evaluator.work_limit(self._work):
                futures = CounterfactualGraph(evidence, self._follows(number))
                end = futures.point(attempt.runs[0][-1], len(self._steps), skipped)
                return not futures.catches_up(end, skipped) and not futures.is_doomed(end)
        except OutOfWork:  # The order has been run without failing, which is all that is claimed.
            return True

    def _follows(self, number: int) -> Callable[[State, Step], bool] | None:
        """Without fairness, a future may take the steps that only the new order has enabled."""
        evidence = self._evidence
        if evidence.fairness.conditions:
            return None
        return lambda _, step: not evidence.is_possible(step.action, evidence.states[number - 1])

    def ends_the_wait(self, state: State, skipped: Sequence[int] = ()) -> bool:
        """Returns whether fair steps outside the loop lead to what the loop waits for."""
        evidence, awaited = self._evidence, self._awaited
        around = evidence.states[evidence.loop :]
        if state in around:
            return False
        if awaited is None:
            self.is_cut = True
            return False
        futures, end = self.futures, len(self._steps)
        closed: set[Hashable] = {futures.point(each, end, skipped) for each in around}
        try:
            routes = futures.routes(futures.point(state, end, skipped), closed)
            return awaited.has_come(state) or any(awaited.has_come(r.node.state) for r in routes)
        except OutOfWork:
            self.is_cut = True
            return False
