"""Reachable states from random runs. They suggest domains and invariants, and prove nothing."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.search.exhaustive import Question
from schedcheck.search.random_runs import NativeRuns, RandomRuns, Run, random_runs
from schedcheck.tla.errors import LimitExceeded, OutOfResources, Unsupported
from schedcheck.tla.values import State


class Samples:
    """The distinct states and steps of random runs, and the first run that fails, if any does."""

    def __init__(self, check: Check, initial: Sequence[State]) -> None:
        self._evaluator = check.setup.evaluator
        self._question = Question(check.properties, check.goal.deadlock)
        self._runs: RandomRuns | None = random_runs(self._evaluator, self._question)
        self._random = random.Random(0)
        self._initial = initial
        self._parents: dict[State, State | None] = dict.fromkeys(initial)
        self._steps: dict[tuple[State, State], None] = {}
        self._after: dict[str, list[State]] = defaultdict(list)
        self.counterexample: list[State] | None = None

    @property
    def states(self) -> list[State]:
        return list(self._parents)

    @property
    def steps(self) -> list[tuple[State, State]]:
        return [*self._steps]

    def gather(self, states: int, steps: int, work: int) -> None:
        """Until there are this many states, or the runs have taken this many steps or this work."""
        pick, fruitless = self._random, 0
        while (runs := self._runs) and runs.work < work and runs.tally.steps < steps:
            known = len(self._parents)
            if (
                self.counterexample
                or known >= states
                or fruitless >= LIMITS.learning.fruitless_runs
            ):
                return
            # Starting after any action, however rare, reaches what lies behind the rare ones.
            start = pick.choice(pick.choice([self._initial, self._initial, *self._after.values()]))
            try:
                self._keep(runs.sample(pick.choice(LIMITS.learning.run_lengths), start))
            except (LimitExceeded, OutOfResources, Unsupported):
                instead = RandomRuns(self._evaluator, self._question, runs.tally)
                self._runs = instead if isinstance(runs, NativeRuns) else None
            fruitless = 0 if len(self._parents) > known else fruitless + 1

    def _keep(self, run: Run) -> None:
        if run.fails:
            self.counterexample = self._path_to(run.steps[0].state)
            self.counterexample += [step.state for step in run.steps[1:]]
            return
        for before, step in pairwise(run.steps):
            if step is run.steps[-1] and not self._evaluator.allows(before.state, step.state):
                return
            self._steps[before.state, step.state] = None
            if step.state not in self._parents:
                self._parents[step.state] = before.state
                self._after[step.action.name].append(step.state)

    def _path_to(self, state: State) -> list[State]:
        path = [state]
        while (parent := self._parents[path[-1]]) is not None:
            path.append(parent)
        return path[::-1]
