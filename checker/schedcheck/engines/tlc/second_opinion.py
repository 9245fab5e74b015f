"""The evaluator's own search, run beside TLC."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from schedcheck.explore.reference import Exploration, FailingRun
from schedcheck.model.checks import Check
from schedcheck.tla.errors import CheckerError, LimitExceeded, Unsupported

# One evaluation cannot be interrupted, so a thread that overruns by this much is left behind.
_PATIENCE = 4


class SecondOpinion:
    def __init__(self, check: Check) -> None:
        # A setup of its own, since compiling is not thread-safe.
        self._check = replace(check, setup=replace(check.setup))
        self._exploration: Exploration | None = None
        self._thread: threading.Thread | None = None
        self._deadline = 0.0
        self._spent = 0.0
        self._is_stopped = False
        self._owes_liveness = False
        self.error: CheckerError | None = None

    @property
    def distinct_states(self) -> int:
        return self._exploration.distinct_states if self._exploration else 0

    @property
    def violation(self) -> FailingRun | None:
        return self._exploration.violation if self._exploration else None

    @property
    def is_finished(self) -> bool:
        return bool(self._exploration and self._exploration.is_finished) and not self._owes_liveness

    @property
    def found_an_error(self) -> bool:
        """In the spec, rather than in the evaluator's reach."""
        return self.error is not None and not isinstance(self.error, Unsupported | LimitExceeded)

    def start(self, seconds: float) -> None:
        """Explore until this much processor time has been spent in all."""
        is_running = self._thread is not None and self._thread.is_alive()
        if not (is_running or self.is_finished or self.error or self._spent >= seconds):
            self._deadline = time.monotonic() + _PATIENCE * seconds
            self._thread = threading.Thread(target=self._explore, args=(seconds,), daemon=True)
            self._thread.start()

    def include_liveness(self) -> None:
        """Takes effect from the next start."""
        self._owes_liveness = True

    def wait(self, should_stop: Callable[[], bool] = lambda: False) -> None:
        while self._thread and self._thread.is_alive() and time.monotonic() < self._deadline:
            self._thread.join(0.2)
            if should_stop():
                return self.stop()
        return None

    def stop(self) -> None:
        self._is_stopped = True

    def _explore(self, seconds: float) -> None:
        check, began = self._check, time.thread_time() - self._spent
        try:
            if self._exploration is None:
                check.setup.evaluator.check_assumptions()
                if not check.setup.spec.has_behaviour:
                    return
                evaluator = check.setup.evaluator
                self._exploration = Exploration(evaluator, check.properties, check.goal.deadlock)
            if self._owes_liveness:
                self._exploration.include_liveness()
                self._owes_liveness = False
            self._exploration.run(lambda: self._is_stopped or time.thread_time() - began > seconds)
        except CheckerError as error:
            self.error = error
        finally:
            self._spent = time.thread_time() - began
