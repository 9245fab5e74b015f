"""The evaluator's own search, run beside TLC."""

import threading

from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.search.reference import Exploration, FailingRun
from schedcheck.tla.errors import CheckerError, LimitExceeded, OutOfWork, Unsupported

_PAUSE_WORK = 64 * 30  # An exploration offers to pause every 64 steps.


class SecondOpinion:
    """A short search for safety failures. Once `wait` returns, it depends on the check alone."""

    def __init__(self, check: Check) -> None:
        # It has a setup of its own, since compiling is not thread-safe.
        self._check = replace(check, setup=replace(check.setup))
        self._exploration: Exploration | None = None
        self._thread = threading.Thread(target=self._explore, daemon=True)
        self._is_stopped = False
        self.is_finished = False
        self.error: CheckerError | None = None

    @property
    def distinct_states(self) -> int:
        return self._exploration.distinct_states if self._exploration else 0

    @property
    def violation(self) -> FailingRun | None:
        return self._exploration.violation if self._exploration else None

    @property
    def found_an_error(self) -> bool:
        """The error is the spec's own, and no limit of the evaluator."""
        limits = Unsupported, LimitExceeded, OutOfWork
        return self.error is not None and not isinstance(self.error, limits)

    def start(self) -> None:
        """Only the first call does anything."""
        if self._thread.ident is None:
            self._thread.start()

    def wait(self) -> None:
        if self._thread.is_alive():
            self._thread.join()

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
                return self._is_stopped

            with evaluator.work_limit(LIMITS.running.second_opinion_work):
                evaluator.check_assumptions()
                if not check.setup.spec.has_behaviour:
                    self.is_finished = True
                    return
                search = Exploration(evaluator, check.properties, check.goal.deadlock)
                self._exploration = search
                self.is_finished = search.run(should_pause).is_finished
        except CheckerError as error:
            self.error = error
