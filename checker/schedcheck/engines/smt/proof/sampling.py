"""Reachable states from random runs. They suggest shapes and invariants, and prove nothing."""

import random
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.explore.reference import broken_by
from schedcheck.model.checks import Check
from schedcheck.tla.errors import LimitExceeded, OutOfWork, Unsupported
from schedcheck.tla.values import State

_MAX_SUCCESSORS = 2_000
_RUN_LENGTHS = (5, 10, 20, 60)
_MAX_FRUITLESS_RUNS = 60


class Sampler:
    def __init__(self, check: Check, initial: Sequence[State]) -> None:
        self._check = check
        self._properties = check.properties
        self._random = random.Random(0)
        self._initial = initial
        self._parents: dict[State, State | None] = dict.fromkeys(initial)
        self._after: dict[str, list[State]] = defaultdict(list)
        self._work = 0
        self.counterexample: list[State] | None = None

    @property
    def states(self) -> list[State]:
        return list(self._parents)

    def run(self, steps: int, states: int, work: int) -> None:
        """Until this many steps have been listed, or states found, in all."""
        evaluator = self._check.setup.evaluator
        fruitless = 0
        with evaluator.work_limit(work), suppress(LimitExceeded, OutOfWork, Unsupported):
            while self._work < steps and fruitless < _MAX_FRUITLESS_RUNS:
                known = len(self._parents)
                if self.counterexample or known >= states:
                    return
                self._walk(evaluator)
                fruitless = 0 if len(self._parents) > known else fruitless + 1

    def _walk(self, evaluator: Evaluator) -> None:
        pick = self._random
        # Starting again after any action, however rare, reaches what lies behind the rare ones.
        state = pick.choice(pick.choice([self._initial, self._initial, *self._after.values()]))
        # Each run favours other actions, since an even mix never drains a queue or a cluster.
        weights: dict[str, float] = defaultdict(lambda: pick.random() ** 3 + 0.001)
        for _ in range(pick.choice(_RUN_LENGTHS)):
            by_action: dict[str, list[State]] = defaultdict(list)
            for step in islice(evaluator.steps(state), _MAX_SUCCESSORS):
                by_action[step.action.name].append(step.state)
                self._work += 1
            if not by_action and self._check.goal.deadlock:
                self.counterexample = self._path_to(state)
            chosen = {name: pick.choice(states) for name, states in by_action.items()}
            names = [name for name in chosen if self._keeps(evaluator, state, chosen[name])]
            if self.counterexample or not names:
                return
            for name in names:
                self._after[name].append(chosen[name])
            state = chosen[pick.choices(names, [weights[name] for name in names])[0]]

    def _keeps(self, evaluator: Evaluator, before: State, state: State) -> bool:
        if state not in self._parents:
            if broken_by(evaluator, self._properties, before, state):
                self.counterexample = [*self._path_to(before), state]
            elif evaluator.allows(before, state):
                self._parents[state] = before
        return state != before and state in self._parents

    def _path_to(self, state: State) -> list[State]:
        path = [state]
        while (parent := self._parents[path[-1]]) is not None:
            path.append(parent)
        return path[::-1]
