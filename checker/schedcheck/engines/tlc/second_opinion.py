"""The evaluator's own search, run beside TLC."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from schedcheck.engines.verdicts import Totals
from schedcheck.plan.checks import Check
from schedcheck.search.reference import Exploration, FailingRun
from schedcheck.tla.errors import CheckerError, LimitExceeded, OutOfWork, Unsupported

_MAX_STATES = 3_000_000  # for the memory's sake
_PAUSE_WORK = 64 * 30  # an exploration offers to pause every 64 steps


class Limits(NamedTuple):
    work: int  # on the evaluator's meter
    includes_liveness: bool = False


class SecondOpinion:
    """Once `wait` has returned, what it holds depends on the check and the limits alone."""

    def __init__(self, check: Check, limits: Limits) -> None:
        # A setup of its own, since compiling is not thread-safe.
        self._check, self._limits = replace(check, setup=replace(check.setup)), limits
        self._exploration: Exploration | None = None
        self._thread = threading.Thread(target=self._explore, daemon=True)
        self._is_stopped = False
        self.is_finished = False
        self.error: CheckerError | None = None

    @property
    def distinct_states(self) -> int:
        return self._exploration.distinct_states if self._exploration else 0

    @property
    def totals(self) -> Totals:
        if self._exploration is None:
            return Totals(0, 0, 0)
        counts = self._exploration.counts
        return Totals(counts.distinct, counts.generated, counts.depth + 1)

    @property
    def violation(self) -> FailingRun | None:
        return self._exploration.violation if self._exploration else None

    @property
    def found_an_error(self) -> bool:
        """In the spec, rather than in the evaluator's reach."""
        limits = Unsupported, LimitExceeded, OutOfWork
        return self.error is not None and not isinstance(self.error, limits)

    def start(self) -> None:
        """Only the first call does anything."""
        if self._thread.ident is None:
            self._thread.start()

    def wait(self, on_states: Callable[[int], None] = lambda _: None) -> None:
        while self._thread.is_alive():
            on_states(self.distinct_states)
            self._thread.join(0.2)

    def stop(self) -> None:
        self._is_stopped = True

    def _explore(self) -> None:
        check = self._check
        try:
            evaluator = check.setup.evaluator
            meter = evaluator.run.meter
            meter.charges_constants = True

            def should_pause() -> bool:
                meter.spend(_PAUSE_WORK)
                return self._is_stopped or self.distinct_states > _MAX_STATES

            with evaluator.work_limit(self._limits.work):
                evaluator.check_assumptions()
                if not check.setup.spec.has_behaviour:
                    self.is_finished = True
                    return
                search = Exploration(evaluator, check.properties, check.goal.deadlock)
                if self._limits.includes_liveness:
                    search.include_liveness()
                self._exploration = search
                self.is_finished = search.run(should_pause).is_finished
        except CheckerError as error:
            self.error = error
