"""Random runs of a spec. A seed gives the same runs on every machine."""

import random
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, NoReturn

from schedcheck.backends.native.library import Ending, Halt
from schedcheck.backends.native.runs import RecordedRun, Runner, Tally
from schedcheck.backends.native.system import Halted, NoValue
from schedcheck.backends.python.evaluator import Evaluator, Step
from schedcheck.search.exhaustive import Question
from schedcheck.search.reference import broken_by
from schedcheck.search.shortening import shortened
from schedcheck.tla.errors import InputError, OutOfWork, Unsupported
from schedcheck.tla.values import State

_LISTED_STEPS = 2_000
_COST_IN_THE_EVALUATOR = 50  # of a unit of work, in the kernel's
_WORK_FOR_A_SAMPLE = 100_000_000
_WORK_TO_MEET_AN_ERROR = 20_000_000
_WORK_BETWEEN_REPORTS = 1_000_000
_MOST_VALUE_BYTES = 128 << 20
# These are shared by all the runs that were given up on.
_WORK_ON_DOUBTS, _EVALUATOR_WORK_ON_DOUBTS = 50_000_000, 10_000_000


class Run(NamedTuple):
    steps: list[Step]  # the first has the start. None at all if no start was found.
    fails: bool = False  # its last step breaks a property, or its last state is a deadlock


class RandomRuns:
    """The evaluator's, which draws from the first steps that it lists.

    A run ends where only stuttering is left, or with a step that leaves the constraints.
    An expression with no value raises, with its line and cause.
    """

    def __init__(self, evaluator: Evaluator, question: Question, tally: Tally) -> None:
        self._evaluator, self._question, self.tally = evaluator, question, tally
        self.why_not_native = ""

    @property
    def work(self) -> int:
        return self.tally.work

    def never_taken(self) -> list[str]:
        """The actions, as far as that is known."""
        return []

    def sample(self, most_steps: int, start: State | None = None) -> Run:
        """The next run, from Init or from a reachable state. A very costly one is left empty."""
        try:
            with self._evaluator.work_limit(_WORK_FOR_A_SAMPLE // _COST_IN_THE_EVALUATOR):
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
        """`on_failure` is told of a failing run before any time is spent on shortening it."""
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
        """Takes a run that was too costly again, with the work that is kept for that."""
        tally, meter = self.tally, self._evaluator.run.meter
        left, spent = _EVALUATOR_WORK_ON_DOUBTS - tally.work_on_doubts, meter.spent
        try:
            if left > _WORK_FOR_A_SAMPLE // _COST_IN_THE_EVALUATOR:
                tally.runs, tally.started, tally.steps = before.runs, before.started, before.steps
                with self._evaluator.work_limit(left):
                    return self._walk(most_steps, None)
        except OutOfWork:
            tally.work_on_doubts = _EVALUATOR_WORK_ON_DOUBTS
        finally:
            tally.work_on_doubts += meter.spent - spent
        tally.undecided += 1
        return Run([])

    def _walk(self, most_steps: int, start: State | None) -> Run:
        evaluator, (properties, check_deadlock) = self._evaluator, self._question
        chance = random.Random(f"{self.tally.seed} {self.tally.runs}")
        weights: dict[str, float] = defaultdict(lambda: chance.random() ** 3 + 0.001)
        steps, spent = [Step(start, ())] if start else [], evaluator.run.meter.spent
        self.tally.runs += 1
        try:
            while len(steps) <= most_steps:
                before, evaluator.level = steps[-1].state if steps else None, len(steps)
                listed = self._listed(before)
                by_action = defaultdict[str, list[Step]](list)
                for step in (step for step in listed if step.state != before):
                    by_action[step.action.name].append(step)
                if not by_action:
                    return Run(steps, check_deadlock and not listed)
                (name,) = chance.choices([*by_action], [weights[name] for name in by_action])
                steps.append(step := chance.choice(by_action[name]))
                self.tally.steps += before is not None
                self.tally.started += before is None
                evaluator.level = len(steps)
                if broken_by(evaluator, properties, before, step.state):
                    return Run(steps, fails=True)
                if not evaluator.allows(before, step.state):
                    break
            return Run(steps)
        finally:
            self.tally.work += _COST_IN_THE_EVALUATOR * (evaluator.run.meter.spent - spent + 1)
            evaluator.level = None

    def _listed(self, state: State | None) -> list[Step]:
        evaluator = self._evaluator
        starts = (Step(start, ()) for start in evaluator.initial_states())
        listed = [*islice(starts if state is None else evaluator.steps(state), _LISTED_STEPS)]
        if state is None and not listed:
            _raise_no_start(evaluator)
        evaluator.run.meter.spend(len(listed) + len(evaluator.spec.variables))
        return listed


class NativeRuns(RandomRuns):
    """kernel/runs.c has how a run is drawn. A failure that is searched for is shortened."""

    def __init__(self, evaluator: Evaluator, question: Question, tally: Tally) -> None:
        super().__init__(evaluator, question, tally)
        self._runner = Runner(evaluator.spec, *question)

    def never_taken(self) -> list[str]:
        counts = [*zip(self._runner.actions.alternatives, self.tally.taken, strict=True)]
        used = {name for item, times in counts if times for name in item.names}
        idle = (item for item, _ in counts if item.names and item.part.access.writes)
        return [*dict.fromkeys(item.names[-1] for item in idle if item.names[-1] not in used)]

    def sample(self, most_steps: int, start: State | None = None) -> Run:
        try:
            return self._decoded(self._take(1, most_steps, start, _WORK_FOR_A_SAMPLE), start)
        except Halted as halt:
            if halt.why is not Halt.OUT_OF_WORK:
                raise
            self._runner.kernel.switch(0)
            return Run([])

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
        if (left := _WORK_ON_DOUBTS - tally.work_on_doubts) <= 0:
            tally.undecided += 1
            return False
        before, kernel.level = kernel.allow_work(left), len(run.records)
        try:
            return next(kernel.successors(kernel.decode(run.records[-1].state)), None) is None
        except (Halted, NoValue) as error:  # A set that is too large to list has no value.
            if isinstance(error, Halted) and error.why is not Halt.OUT_OF_WORK:
                raise
            kernel.switch(0)
            tally.undecided += 1
            tally.work_on_doubts += _WORK_ON_DOUBTS // 10  # Building a set is not counted as work.
            return False
        finally:
            tally.work_on_doubts += kernel.allow_work() - before

    def _take(
        self, runs: int, most_steps: int, start: State | None = None, most_work: int = 2**63
    ) -> RecordedRun:
        if self._runner.kernel.value_bytes > _MOST_VALUE_BYTES:
            self._runner.kernel.close()
            self._runner = Runner(self._evaluator.spec, *self._question)
        kernel = self._runner.kernel
        before = kernel.allow_work(most_work)
        try:
            return self._runner.at_random(self.tally, runs, most_steps, start)
        finally:
            self.tally.work += kernel.allow_work() - before

    def _decoded(self, run: RecordedRun, start: State | None = None) -> Run:
        steps = [Step(start, ())] if start else []
        steps += map(self._runner.actions.step, run.records)
        if run.ending is Ending.FOUND_NO_START:
            _raise_no_start(self._evaluator)
        if run.ending is Ending.FAILED:
            self._meet_the_error([step.state for step in steps])
        return Run(steps, run.ending not in (Ending.WENT_ON, Ending.GAVE_UP))

    def _meet_the_error(self, states: list[State]) -> NoReturn:
        """The kernel only says where the run ended."""
        evaluator, before = self._evaluator, states[-2] if states[1:] else None
        evaluator.level = len(states)
        with suppress(OutOfWork), evaluator.work_limit(_WORK_TO_MEET_AN_ERROR):
            if states:
                broken_by(evaluator, self._question.properties, before, states[-1])
                evaluator.allows(before, states[-1])
            for step in evaluator.steps(states[-1]) if states else evaluator.initial_states():
                hash(step)  # which fails for what cannot be stored
        cause = "a run meets a value that is too large or too lazy for the kernel, or has none"
        raise Unsupported(cause, evaluator.spec.behaviour.next.at)


def _raise_no_start(evaluator: Evaluator) -> NoReturn:
    raise InputError("no initial state, so nothing was checked", evaluator.spec.behaviour.init.at)


def random_runs(
    evaluator: Evaluator, question: Question, seed: int = 0, after: RandomRuns | None = None
) -> RandomRuns:
    """The kernel's, unless there is none or the spec is beyond it. They go on `after` others."""
    tally = after.tally if after else Tally(seed)
    try:
        return NativeRuns(evaluator, question, tally)
    except Unsupported as why:
        runs = RandomRuns(evaluator, question, tally)
        runs.why_not_native = str(why)
        return runs
