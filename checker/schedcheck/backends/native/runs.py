"""This module drives the kernel's random runs, and its runs that repeat recorded choices."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from schedcheck.backends.native import library as c
from schedcheck.backends.native.choosing import ChoosingActions, StepRecord
from schedcheck.backends.native.library import Ending, words
from schedcheck.backends.native.system import Kernel
from schedcheck.tla.spec import ElaboratedSpec, Property
from schedcheck.tla.values import State


class RecordedRun(NamedTuple):
    """This holds the steps of one run, and why it ended."""

    records: list[StepRecord]
    ending: Ending


@dataclass
class Tally:
    """A tally counts what the runs have done. It outlives a kernel, whose memory only grows."""

    seed: int
    runs: int = 0
    started: int = 0  # This many runs found an initial state.
    steps: int = 0
    undecided: int = 0  # This many ended in a state that may be a deadlock, or were too costly.
    work_on_doubts: int = 0  # This much work went into deciding such runs after all.
    work: int = 0  # The kernel does about ten million units in a second.
    taken: list[int] = field(default_factory=list)  # Each alternative of Next has a count.


class Runner:
    """A runner owns a kernel, and checks safety properties along the runs that it makes there."""

    def __init__(
        self, spec: ElaboratedSpec, properties: Sequence[Property], check_deadlock: bool
    ) -> None:
        self.kernel = Kernel(spec)
        self.actions = actions = ChoosingActions(self.kernel)
        conjunction = self.kernel.compiler.conjunction
        self._plan = c.Runs(
            init=actions.init,
            constraint=conjunction(spec.constraints),
            action_constraint=conjunction(spec.action_constraints),
            initially=conjunction([part for item in properties for part in item.initially]),
            always=conjunction([part for item in properties for part in item.always]),
            each_step=conjunction([part for item in properties for part in item.each_step]),
            wants_deadlock=check_deadlock,
            action_count=len(actions.procedures),
            actions=words(actions.procedures),
        )
        self.kernel.load()

    def at_random(
        self, tally: Tally, runs: int, most_steps: int, start: State | None = None
    ) -> RecordedRun:
        """Makes up to `runs` random runs, and returns the first that fails, or else the last."""
        plan = self._plan
        plan.taken = (ctypes.c_uint64 * plan.action_count)(*tally.taken)
        plan.start, plan.script = start and self.kernel.encode(start), None
        plan.seed, plan.started, plan.steps = tally.seed, tally.started, tally.steps
        plan.run, plan.last_run = tally.runs, tally.runs + runs
        try:
            return self._run(most_steps)
        finally:
            tally.runs, tally.steps = max(plan.run, tally.runs + 1), plan.steps
            tally.started, tally.taken = plan.started, plan.taken[: plan.action_count]

    def following(self, records: Sequence[StepRecord]) -> RecordedRun:
        """Makes a run with the same choices, leaving out each step that is no longer possible."""
        plan = self._plan
        script = words(
            word for action, packed, _, _ in records for word in (action, len(packed) // 2, *packed)
        )
        plan.start, plan.script, plan.last_run = None, script, 0
        plan.script_end = ctypes.addressof(script) + ctypes.sizeof(script)
        return self._run(len(records))

    def _run(self, most_steps: int) -> RecordedRun:
        kernel, found = self.kernel, c.Words()
        self._plan.most_steps = most_steps
        size = kernel.library.kernel_runs(kernel.address, self._plan, ctypes.byref(found))
        if size < 0:
            kernel.fail()
        return RecordedRun([*self.actions.records(found[:size])], Ending(self._plan.ending))
