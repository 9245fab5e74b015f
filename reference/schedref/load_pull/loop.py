"""A thread that runs a queue of jobs, and a timer that feeds it."""

import itertools
import queue
from collections.abc import Callable

from schedref.runtime import AlarmClock, Runtime

Job = Callable[[], None]
_STOP, _TIMER, _POSTED = range(3)


class EventLoop:
    def __init__(self, name: str, runtime: Runtime) -> None:
        self.name = name
        self._jobs = runtime.queue("queue", queue.PriorityQueue())
        self._tickets = itertools.count()
        self.thread = runtime.spawn(name, self._run)

    def _run(self) -> None:
        while job := self._jobs.get()[2]:
            job()

    def _add(self, lane: int, job: Job | None) -> None:
        self._jobs.put((lane, next(self._tickets), job))

    def post(self, job: Job) -> None:
        self._add(_POSTED, job)

    def fire(self, job: Job) -> None:
        """A timer or a listener, which does not wait behind the posted jobs."""
        self._add(_TIMER, job)

    def stop(self) -> None:
        """Jobs that have not begun are dropped."""
        self._add(_STOP, None)


class PeriodicTimer:
    """Runs a job on a loop. Each period begins when the job has run, so runs never pile up."""

    def __init__(self, loop: EventLoop, clock: AlarmClock, seconds: float, job: Job) -> None:
        self._loop, self._clock, self._seconds, self._job = loop, clock, seconds, job
        self._is_cancelled = False

    def start(self) -> None:
        self._clock.call_later(self._seconds, lambda: self._loop.fire(self._run))

    def _run(self) -> None:
        if not self._is_cancelled:
            self._job()
            self.start()

    def cancel(self) -> None:
        self._is_cancelled = True
