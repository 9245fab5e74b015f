"""Random runs of a spec. A seed gives the same runs on every machine.

Each run gives a random subset of the actions a low weight (swarm testing). The kernel draws a step
without listing the others. The evaluator is the fallback for a spec that the kernel cannot take.
"""

import random
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from schedcheck.backends.native.library import Ending, Halt
from schedcheck.backends.native.runs import RecordedRun, Runner, Tally
from schedcheck.backends.native.system import Halted, NoValue
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.python.step import Step
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.search.exhaustive import Question
from schedcheck.search.reference import broken_by
from schedcheck.search.shortening import shortened
from schedcheck.search.walker import SwarmChooser, random_walk
from schedcheck.steps.stepper import Stepper
from schedcheck.tla.errors import InputError, LimitExceeded, OutOfWork, Unsupported
from schedcheck.tla.values import State

_COST_IN_THE_EVALUATOR = 50  # One unit of the evaluator's work takes as long as this many.
_WORK_BETWEEN_REPORTS = 1_000_000


class Run(NamedTuple):
    """One random run. Its first step holds the initial state, and it has none if none was found."""

    steps: list[Step]
    fails: bool = False  # Its last step breaks a property, or its last state is a deadlock.


class RandomRuns:
    """Makes random runs in the evaluator, which draws each step from the first ones that it lists.

    A run ends where only stuttering is left, or with a step that leaves the constraints.
    An expression with no value raises an error with its line and cause.
    """

    def __init__(self, evaluator: Evaluator, question: Question, tally: Tally) -> None:
        self._evaluator, self._question, self.tally = evaluator, question, tally
        self._stepper = Stepper(evaluator, use_kernel=False)
        self.why_not_native = ""

    @property
    def work(self) -> int:
        return self.tally.work

    def never_taken(self) -> list[str]:
        """Returns the actions that no run has taken. Only the kernel counts them."""
        return []

    def sample(self, most_steps: int, start: State | None = None) -> Run:
        """Makes the next run, from Init or a reachable state. One that is too costly is empty."""
        try:
            with self._evaluator.work_limit(LIMITS.search.run_work // _COST_IN_THE_EVALUATOR):
                return self._walk(most_steps, start)
        except OutOfWork:
            return Run([])

    def first_failure(
        self,
        most_runs: int,
        most_steps: int,
        most_work: float,
        on_progress: Callable[["RandomRuns"], None],
        on_failure: Callable[[Run], None] = lambda _: None,
    ) -> Run | None:
        """Makes runs until one fails, or a limit is reached.

        `on_failure` is told of a failing run before any time is spent on shortening it.
        """
        while self.tally.runs < most_runs and self.work < most_work:
            on_progress(self)
            before = replace(self.tally)
            run = self.sample(most_steps)
            if not run.steps:
                run = self._retry(before, most_steps)
            if run.fails:
                return run
        return None

    def _retry(self, before: Tally, most_steps: int) -> Run:
        """Repeats a run that was too costly, with the work that is reserved for such runs."""
        tally, meter = self.tally, self._evaluator.run.meter
        left, spent = (
            LIMITS.search.evaluator_undecided_runs_work - tally.work_on_doubts,
            meter.spent,
        )
        try:
            if left > LIMITS.search.run_work // _COST_IN_THE_EVALUATOR:
                tally.runs, tally.started, tally.steps = before.runs, before.started, before.steps
                with self._evaluator.work_limit(left):
                    return self._walk(most_steps, None)
        except OutOfWork:
            tally.work_on_doubts = LIMITS.search.evaluator_undecided_runs_work
        finally:
            tally.work_on_doubts += meter.spent - spent
        tally.undecided += 1
        return Run([])

    def _walk(self, most_steps: int, start: State | None) -> Run:
        evaluator, (properties, check_deadlock) = self._evaluator, self._question
        chance = random.Random(f"{self.tally.seed} {self.tally.runs}")
        chooser = SwarmChooser[Step](chance, lambda step: step.action.name)
        steps, spent = [Step(start, ())] if start else [], evaluator.run.meter.spent
        is_stuck = False

        def moves() -> list[Step]:
            nonlocal is_stuck
            state = steps[-1].state if steps else None
            with evaluator.at_level(len(steps)):
                listed = self._listed(state)
            is_stuck = not listed
            return [step for step in listed if step.state != state]

        self.tally.runs += 1
        try:
            for step in random_walk(moves, chooser, most_steps + 1 - len(steps)):
                before = steps[-1].state if steps else None
                steps.append(step)
                if before is None:
                    self.tally.started += 1
                else:
                    self.tally.steps += 1
                with evaluator.at_level(len(steps)):
                    if broken_by(evaluator, properties, before, step.state):
                        return Run(steps, fails=True)
                    if not evaluator.allows(before, step.state):
                        break
            return Run(steps, fails=check_deadlock and is_stuck)
        finally:
            self.tally.work += _COST_IN_THE_EVALUATOR * (evaluator.run.meter.spent - spent + 1)

    def _listed(self, state: State | None) -> list[Step]:
        evaluator = self._evaluator
        found = self._stepper.steps(state, most=LIMITS.steps.tries_for_a_draw)
        if isinstance(found.limit, LimitExceeded):
            raise found.limit
        listed = found.steps
        if state is None and not listed:
            raise_no_start(evaluator)
        evaluator.run.meter.spend(len(listed) + len(evaluator.spec.variables))
        return listed


class NativeRuns(RandomRuns):
    """Makes random runs in the kernel (see kernel/runs.c), and shortens the first that fails."""

    def __init__(self, evaluator: Evaluator, question: Question, tally: Tally) -> None:
        super().__init__(evaluator, question, tally)
        self._runner = Runner(evaluator.spec, *question)

    def never_taken(self) -> list[str]:
        counts = [*zip(self._runner.actions.alternatives, self.tally.taken, strict=True)]
        used = {name for item, times in counts if times for name in item.names}
        idle = (item for item, _ in counts if item.names and item.part.access.writes)
        return [*dict.fromkeys(item.names[-1] for item in idle if item.names[-1] not in used)]

    def sample(self, most_steps: int, start: State | None = None) -> Run:
        run = self._take(1, most_steps, start, LIMITS.search.run_work)
        return self._decoded(run, start) if run else Run([])

    def first_failure(
        self,
        most_runs: int,
        most_steps: int,
        most_work: float,
        on_progress: Callable[["RandomRuns"], None],
        on_failure: Callable[[Run], None] = lambda _: None,
    ) -> Run | None:
        runs = 1
        while self.tally.runs < most_runs and self.work < most_work:
            on_progress(self)
            before = self.work
            run = self._take(min(runs, most_runs - self.tally.runs), most_steps)
            if run is None:
                self.tally.undecided += 1
                runs = 1
                continue
            if run.ending in (Ending.BROKE_A_PROPERTY, Ending.DEADLOCKED):
                on_failure(self._decoded(run))
                run = shortened(self._runner, self._evaluator, self._question.properties, run)
            if run.ending is Ending.GAVE_UP:
                if self._ends_in_deadlock(run):
                    return self._decoded(run._replace(ending=Ending.DEADLOCKED))
            elif run.ending is not Ending.WENT_ON:
                return self._decoded(run)
            elif self.work - before < _WORK_BETWEEN_REPORTS:
                runs *= 2
        return None

    def _ends_in_deadlock(self, run: RecordedRun) -> bool:
        """Tries every choice in a state in which the draws found no step, if the work allows."""
        tally, kernel = self.tally, self._runner.kernel
        if (left := LIMITS.search.undecided_runs_work - tally.work_on_doubts) <= 0:
            tally.undecided += 1
            return False
        before = kernel.allow_work(left)
        try:
            with kernel.at_level(len(run.records)):
                return next(kernel.successors(kernel.decode(run.records[-1].state)), None) is None
        except (Halted, NoValue) as error:  # A set that is too large to list has no value.
            if isinstance(error, Halted) and error.why is Halt.STOPPED:
                raise
            tally.undecided += 1
            # This pays for the new kernel, so that a long series cannot take one for each run.
            tally.work_on_doubts += LIMITS.search.undecided_runs_work // 10
        finally:
            tally.work_on_doubts += kernel.allow_work() - before
        self._drop_values()
        return False

    def _drop_values(self) -> None:
        """Takes a new kernel, since a kernel never frees a value."""
        self._runner.kernel.close()
        self._runner = Runner(self._evaluator.spec, *self._question)

    def _take(
        self, runs: int, most_steps: int, start: State | None = None, most_work: int = 2**63
    ) -> RecordedRun | None:
        """Makes up to so many runs, or gives up on one that is too costly and returns None.

        If the memory fills, the first run is made again in a new kernel. So the size of the memory
        does not change the runs that fit in it.
        """
        kernel, tally, earlier = self._runner.kernel, self.tally, replace(self.tally)
        room = int(LIMITS.search.run_value_share * kernel.budget.memory)
        if kernel.value_bytes > min(LIMITS.search.run_value_bytes, room):
            self._drop_values()
        for count in (runs, 1):
            vars(tally).update(vars(earlier))
            kernel = self._runner.kernel
            before = kernel.allow_work(most_work)
            try:
                return self._runner.at_random(tally, count, most_steps, start)
            except Halted as halt:
                if halt.why is Halt.STOPPED:
                    raise
                why = halt.why
            finally:
                tally.work += kernel.allow_work() - before
            if why is Halt.OUT_OF_WORK:
                kernel.switch(0)
                return None
            self._drop_values()
        if earlier.runs == earlier.undecided:
            raise Halted(why)  # No run has fitted, so the others are not likely to.
        return None

    def _decoded(self, run: RecordedRun, start: State | None = None) -> Run:
        steps = [Step(start, ())] if start else []
        steps += map(self._runner.actions.step, run.records)
        if run.ending is Ending.FOUND_NO_START:
            raise_no_start(self._evaluator)
        if run.ending is Ending.FAILED:
            self._meet_the_error([step.state for step in steps])
        return Run(steps, run.ending not in (Ending.WENT_ON, Ending.GAVE_UP))

    def _meet_the_error(self, states: list[State]) -> NoReturn:
        """Raises the error that ended a run. The kernel only says in which state."""
        evaluator, before = self._evaluator, states[-2] if states[1:] else None
        cause = "a run meets a value that is too large or too lazy for the kernel, or has none"
        unsupported = Unsupported(cause, evaluator.spec.behaviour.next.at)
        try:
            with (
                evaluator.at_level(len(states)),
                evaluator.work_limit(LIMITS.search.evaluator_work_to_meet_an_error),
            ):
                if states:
                    broken_by(evaluator, self._question.properties, before, states[-1])
                    evaluator.allows(before, states[-1])
                for step in evaluator.steps(states[-1]) if states else evaluator.initial_states():
                    hash(step)  # This raises for a value that cannot be stored.
        except OutOfWork as limit:
            raise unsupported from limit
        raise unsupported


def raise_no_start(evaluator: Evaluator) -> NoReturn:
    raise InputError("no initial state, so nothing was checked", evaluator.spec.behaviour.init.at)


def random_runs(
    evaluator: Evaluator, question: Question, seed: int = 0, after: RandomRuns | None = None
) -> RandomRuns:
    """Returns the kernel's runs, or the evaluator's if the kernel cannot take the spec.

    With `after`, the runs continue that series, with its seed and its counts.
    """
    tally = after.tally if after else Tally(seed)
    try:
        return NativeRuns(evaluator, question, tally)
    except Unsupported as why:
        runs = RandomRuns(evaluator, question, tally)
        runs.why_not_native = str(why)
        return runs
