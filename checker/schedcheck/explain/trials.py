"""Whether another order of steps avoids a failure, or only puts it off."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from schedcheck.backends.python.evaluator import Step
from schedcheck.explain.dissection import Footprint
from schedcheck.explain.evidence import Evidence
from schedcheck.explain.futures import CounterfactualGraph
from schedcheck.explain.rerun import RerunResult
from schedcheck.explain.waiting import Awaited
from schedcheck.tla.errors import OutOfWork
from schedcheck.tla.values import State


class Trials:
    """`work` is for looking past the end of one order."""

    def __init__(self, evidence: Evidence, awaited: Awaited | None, work: int) -> None:
        self._evidence, self._awaited, self._work = evidence, awaited, work
        self._evaluator, self._steps = evidence.evaluator, evidence.steps
        self.is_cut = False  # some order could not be judged

    @cached_property
    def futures(self) -> CounterfactualGraph:
        return CounterfactualGraph(self._evidence)

    def attempt(self, order: Sequence[int | Footprint], exact: int | None = None) -> RerunResult:
        """The trace's steps by number, and others. Each makes the choices that it made before."""
        evidence = self._evidence
        models = [evidence.dissection(n) if isinstance(n, int) else n for n in order]
        added = len(order) + 1 - len(self._steps)
        return evidence.rerun.attempt(
            self._steps[0].state,
            [model.action for model in models],
            None if evidence.loop is None else evidence.loop + added,
            lambda at, state, steps: evidence.like(models[at], state, steps, order[at] == exact),
        )

    def helps(self, attempt: RerunResult, skipped: Sequence[int], number: int) -> bool:
        """The run, which parts from the trace at that step, does more than put the failure off."""
        evidence = self._evidence
        if attempt.fails or any(evidence.is_the_same_failure(s) for r in attempt.runs for s in r):
            return False
        if evidence.loop is not None:
            return self.ends_the_wait(attempt.runs[0][-1], skipped)
        with suppress(OutOfWork), self._evaluator.work_limit(self._work):
            futures = CounterfactualGraph(evidence, self._follows(number))
            end = futures.point(attempt.runs[0][-1], len(self._steps), skipped)
            return not futures.is_doomed(end) and not futures.catches_up(end, skipped)
        return True

    def _follows(self, number: int) -> Callable[[State, Step], bool] | None:
        """With no fairness to go by, what a change of order sets going is taken to go on."""
        evidence = self._evidence
        if evidence.fairness.conditions:
            return None
        return lambda _, step: not evidence.is_possible(step.action, evidence.states[number - 1])

    def ends_the_wait(self, state: State, skipped: Sequence[int] = ()) -> bool:
        """Fair steps lead to what the loop waits for, other than through the loop."""
        evidence, awaited = self._evidence, self._awaited
        around = evidence.states[evidence.loop :]
        if state in around:
            return False
        if awaited is None:
            self.is_cut = True
            return False
        futures, end = self.futures, len(self._steps)
        closed = {futures.point(each, end, skipped) for each in around}
        with suppress(OutOfWork):
            routes = futures.routes(futures.point(state, end, skipped), closed)
            return awaited.has_come(state) or any(awaited.has_come(r[-1][1].state) for r in routes)
        self.is_cut = True
        return False
