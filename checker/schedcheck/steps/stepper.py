"""The one source of a state's steps, for everything but an exhaustive search.

Each question goes to what answers it fastest. The kernel lists a state's steps and draws one. The
evaluator's compiled code lists them where there is no kernel, and checks a step to a given state.
The interpreter finds the steps that fit a pattern. All three agree on what a step is, and an error
of the spec is always raised by the evaluator, which knows its line and its cause.
"""

import random
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, lru_cache

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.python.step import Step
from schedcheck.foreign.data import encode
from schedcheck.limits import LIMITS
from schedcheck.steps.guided import GuidedInterpreter
from schedcheck.steps.native import KernelActions
from schedcheck.steps.pattern import ANY_STEP, StepPattern
from schedcheck.tla.errors import EvalError, LimitExceeded, OutOfWork, Unsupported
from schedcheck.tla.tree import RUN
from schedcheck.tla.values import State


@dataclass(slots=True)
class FoundSteps:
    """Some steps without repeats, and the limit that was reached if they may not be all."""

    steps: list[Step]
    limit: OutOfWork | LimitExceeded | None = None

    @property
    def is_complete(self) -> bool:
        return self.limit is None

    def all(self) -> list[Step]:
        """Returns the steps to a caller that needs every one, and raises the limit otherwise."""
        if self.limit:
            raise self.limit
        return self.steps


class Stepper:
    """Gives the steps from a state that fit a pattern, and says whether that is all of them.

    `TLCGet("level")` is what the evaluator's `at_level` has set. Without `use_kernel` every answer
    is the evaluator's alone, as confirming a trace requires, and all work counts on its meter.
    """

    def __init__(self, evaluator: Evaluator, *, use_kernel: bool = True) -> None:
        self.evaluator, self._use_kernel = evaluator, use_kernel

    @cached_property
    def native(self) -> KernelActions | None:
        """The spec's actions in the kernel, if it can run them. They are compiled at first use."""
        # Only the evaluator reports that TLC's registers, counters or clock are not available here.
        if not self._use_kernel or self.evaluator.spec.behaviour.next.reads & RUN:
            return None
        try:
            return KernelActions(self.evaluator)
        except Unsupported:
            return None

    def steps(
        self,
        state: State | None,
        pattern: StepPattern = ANY_STEP,
        *,
        most: int | None = None,
        work: int | None = None,
    ) -> FoundSteps:
        """Finds the steps from the state, or from None the initial states, that fit the pattern.

        The listing ends as incomplete once it has `most` different steps, once the evaluator has
        done `work`, or at a set that is too large to list. It then holds the first steps, or none
        if the kernel was listing. An error of the spec is raised, and so is `OutOfWork` if a
        `work_limit` of the caller's own is reached.
        """
        if state and most and pattern == ANY_STEP and (listed := self._by_the_kernel(state, most)):
            return listed
        found: dict[Step, None] = {}
        try:
            with nullcontext() if work is None else self.evaluator.work_limit(work):
                for step in self._by_the_evaluator(state, pattern):
                    found[step] = None
                    if len(found) == most:
                        return FoundSteps([*found], _too_many())
        except (OutOfWork, LimitExceeded) as limit:
            self.evaluator.run.meter.spend(1)  # This raises if the limit was the caller's.
            return FoundSteps([*found], limit)
        return FoundSteps([*found])

    def draw(self, state: State, seed: int, action: str | None = None) -> Step | None:
        """Draws a step that goes through the named action, or any. None proves no absence."""
        if self.native is None:
            return self._drawn_from_the_first(state, seed, action)
        try:
            return self.native.draw(state, seed, action)
        except (EvalError, Unsupported):  # The evaluator meets the same error, and explains it.
            return self._drawn_from_the_first(state, seed, action)

    def _drawn_from_the_first(self, state: State, seed: int, action: str | None) -> Step | None:
        limits, chance = LIMITS.steps, random.Random(seed)
        first = Stepper(self.evaluator, use_kernel=False).steps(
            state, most=limits.tries_for_a_draw, work=limits.patient_work
        )
        if isinstance(first.limit, LimitExceeded):
            raise first.limit
        by_action: dict[str, list[Step]] = {}
        for step in filter(StepPattern(action).is_on_the_path_of, first.steps):
            by_action.setdefault(step.action.name, []).append(step)
        return chance.choice(chance.choice([*by_action.values()])) if by_action else None

    def has_a_step(self, state: State) -> bool:
        """Returns False for a deadlock, which only the evaluator's whole listing can show."""
        seeds = range(LIMITS.steps.draws_before_listing)
        if self.native and any(self.draw(state, seed) for seed in seeds):
            return True
        return next(self.evaluator.successors(state), None) is not None

    def _by_the_kernel(self, state: State, most: int) -> FoundSteps | None:
        """Returns None if the evaluator has to answer, or to explain an error."""
        if self.native is None:
            return None
        try:
            steps = self.native.steps(state, most)
        except (EvalError, Unsupported):
            return None
        return FoundSteps([], _too_many()) if steps is None else FoundSteps([*dict.fromkeys(steps)])

    def _by_the_evaluator(self, state: State | None, pattern: StepPattern) -> Iterator[Step]:
        evaluator, target = self.evaluator, pattern.target
        if pattern.action is None and not pattern.state and not pattern.chosen:
            return self._compiled(state, pattern)
        if target is not None:
            pattern = pattern._replace(state=dict(enumerate(map(encode, target))))
        behaviour = evaluator.spec.behaviour
        formula = behaviour.init if state is None else pattern.formula or behaviour.next
        steps = GuidedInterpreter(evaluator, state or (), pattern).steps(formula)
        if state is None:
            steps = (Step(step.state, ()) for step in steps)
        return steps if target is None else (step for step in steps if step.state == target)

    def _compiled(self, state: State | None, pattern: StepPattern) -> Iterator[Step]:
        def listed(given: State = ()) -> Iterator[Step]:
            if state is None:
                return (Step(start, ()) for start in self.evaluator.initial_states(given))
            return self.evaluator.steps(state, given, pattern.formula)

        if pattern.target is None:
            yield from listed()
            return
        try:
            yield from listed(pattern.target)
        except EvalError:  # The target's values need not compare with those of another branch.
            yield from (step for step in listed() if step.state == pattern.target)


@lru_cache(LIMITS.steps.remembered_kernels)
def shared_stepper(evaluator: Evaluator) -> Stepper:
    """Returns the same stepper to all who ask, so that the kernel compiles the spec once."""
    return Stepper(evaluator)


def _too_many() -> OutOfWork:
    return OutOfWork("a state has too many steps to list")
