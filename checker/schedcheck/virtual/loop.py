"""This asyncio loop has a virtual clock. It runs one call at a time, and then until it is idle.

asyncio tells its selector how long it could sleep, and that is how idleness is noticed. The
timers are kept here, so that they can be listed, and so that a tie goes to the older.
"""

import asyncio
import contextvars
import heapq
import itertools
import math
import re
import selectors
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent import futures
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeVar

from schedcheck.limits import LIMITS
from schedcheck.virtual.clock import Clock, Stalled
from schedcheck.virtual.patching import Patch

T = TypeVar("T")
_POLL_SECONDS = 0.05


@dataclass(order=True)
class Scheduled:
    """This is a timer of the loop. Timers are ordered by their time, and then by their age."""

    when: float
    number: int
    handle: asyncio.TimerHandle = field(compare=False)
    callback: Callable[..., object] = field(compare=False)
    args: tuple[Any, ...] = field(compare=False)
    context: contextvars.Context = field(compare=False)
    task: "asyncio.Task[Any] | None" = field(compare=False)  # This task set the timer.

    def run(self) -> None:
        if not self.handle.cancelled():
            self.callback(*self.args)


class Pause(NamedTuple):
    """A task is waiting in `aio.pause` for the driver's answer."""

    name: str
    place: str
    task: "asyncio.Task[Any] | None"
    answer: "asyncio.Future[Any]"


class _Task(asyncio.Task[Any]):
    """This task hashes by its number, so that a set of tasks has the same order in every run."""

    _number: int

    def __new__(cls, *_: Any, loop: "VirtualLoop", **__: Any) -> Self:
        task = super().__new__(cls)
        task._number = len(loop.tasks)
        loop.tasks.append(task)
        return task

    def __hash__(self) -> int:
        return self._number


class _Selector(selectors.DefaultSelector):
    on_turn: Callable[[bool], float]

    def select(self, timeout: float | None = None) -> Any:
        events = super().select(0)
        seconds = self.on_turn(timeout == 0 or bool(events))
        return super().select(seconds) if seconds else events


class VirtualLoop(asyncio.SelectorEventLoop):
    """This event loop never sleeps for a timer, but moves its clock to it.

    `has_threads` says whether a thread may yet wake the loop.
    """

    def __init__(self, has_threads: Callable[[], bool] = lambda: False) -> None:
        self.clock = Clock()
        self._files = _Selector()
        self._files.on_turn = self._on_turn
        super().__init__(self._files)
        self.set_task_factory(lambda loop, work, **named: _Task(work, loop=self, **named))
        self.patch = Patch(self.clock.stand_ins(), lambda: None)
        self.tasks: list[asyncio.Task[Any]] = []
        # The driver started these, and gets their errors.
        self.spawned: set[asyncio.Task[Any]] = set()
        self.pauses: list[Pause] = []
        self.is_ending = False
        self._has_threads, self._own_files = has_threads, len(self._files.get_map())
        self._timers: list[Scheduled] = []
        self._numbers = itertools.count()
        self._advances: deque[tuple[float, asyncio.Future[None]]] = deque()
        self._jobs: deque[tuple[futures.Future[Any], asyncio.Future[Any]]] = deque()
        self._pool: futures.Executor | None = None
        self._context = contextvars.copy_context()
        self.current_call: asyncio.Task[Any] | None = None
        self._turns = self._jumps = self._first_new_timer = 0
        self._stalled: Stalled | None = None

    def time(self) -> float:
        return self.clock.now

    def call_at(  # type: ignore[override]
        self,
        when: float,
        callback: Callable[..., object],
        *args: Any,
        context: contextvars.Context | None = None,
    ) -> asyncio.TimerHandle:
        if self.is_closed():
            raise RuntimeError("Event loop is closed")
        context = contextvars.copy_context() if context is None else context
        handle = asyncio.TimerHandle(when, callback, args, self, context)
        if when < math.inf:
            when, number = self.clock.deadline(when), next(self._numbers)
            task = asyncio.current_task(self)
            timer = Scheduled(when, number, handle, callback, args, context, task)
            heapq.heappush(self._timers, timer)
        return handle

    def timers(self) -> list[Scheduled]:
        return sorted(timer for timer in self._timers if not timer.handle.cancelled())

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        """Runs the job in a real pool. Results come in order when the loop is idle, at no time."""
        if executor is None:
            executor = self._pool = self._pool or futures.ThreadPoolExecutor()
        if not isinstance(executor, futures.ThreadPoolExecutor | futures.ProcessPoolExecutor):
            return super().run_in_executor(executor, func, *args)
        job, result = executor.submit(func, *args), self.create_future()
        job.add_done_callback(lambda _: self.is_closed() or self.call_soon_threadsafe(int))
        self._jobs.append((job, result))
        return result

    def set_default_executor(self, executor: Any) -> None:
        self._pool = executor

    def advance_to(self, when: float) -> "asyncio.Future[None]":
        """Returns a future that is done when the clock is there and the loop is idle.

        Advances happen in the order in which they were asked for.
        """
        done = self.create_future()
        self._advances.append((self.clock.deadline(when), done))
        return done

    @property
    def promised_time(self) -> float:
        return max([self.clock.now, *(when for when, _ in self._advances)])

    def call(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs the coroutine, and then the loop until it is idle.

        Raises its error, or `Stalled`.
        """
        call = self.create_task(work, context=self._context)
        self.current_call = call
        self._stalled, self._turns, self._jumps = None, 0, 0
        self.run_forever()
        if call.done() and (call.cancelled() or call.exception()):
            call.result()
        if self._stalled:
            raise self._stalled
        return call.result()

    def _on_turn(self, is_busy: bool) -> float:
        """Runs before each iteration, and returns the real seconds to wait for a thread or file."""
        if self._start_due_timers() or is_busy:
            self._turns += 1
            if self._turns > (most := LIMITS.virtual_time.loop_iterations):
                self._stall(f"the loop is not idle after {most:,} turns", is_slow=True)
            return 0
        self._turns = 0
        if self._jobs:
            if not self._jobs[0][0].done():
                return _POLL_SECONDS
            _deliver(*self._jobs.popleft())
        elif self._advances:
            self._advance()
        elif self.current_call is None or self.current_call.done():
            self.stop()
        elif self._timers:
            self._jump()
        elif len(self._files.get_map()) > self._own_files or self._has_threads():
            return _POLL_SECONDS
        else:
            self._stall("no task can run, and no timer is set")
        return 0

    def _start_due_timers(self) -> bool:
        timers, has_started = self._timers, False
        while timers and (timers[0].when <= self.clock.now or timers[0].handle.cancelled()):
            timer = heapq.heappop(timers)
            if not timer.handle.cancelled():
                self.call_soon(timer.run, context=timer.context)
                has_started = True
        return has_started

    def _advance(self) -> None:
        when, done = self._advances[0]
        if self._timers and self._timers[0].when <= when:
            self.clock.now = self._timers[0].when
            return
        self.clock.now = max(self.clock.now, when)
        self._advances.popleft()
        if not done.done():
            done.set_result(None)

    def _jump(self) -> None:
        """Moves the clock to the next timer, and stalls if only repeating timers keep it going."""
        self.clock.now = self._timers[0].when
        if not self._jumps:
            self._first_new_timer = next(self._numbers)
        self._jumps += 1
        if self._jumps == LIMITS.virtual_time.clock_jumps:
            # A timer that has outlasted all these jumps may be what the call waits for.
            if all(timer.number > self._first_new_timer for timer in self.timers()):
                cause = f"it still waits after {self._jumps:,} timers, at {self.clock.now:,g} s"
                self._stall(cause, is_slow=True)
            self._jumps = 0

    def _stall(self, cause: str, is_slow: bool = False) -> None:
        self._stalled = Stalled(cause, is_slow)
        self.stop()

    def unfinished(self) -> "list[asyncio.Task[Any]]":
        return [task for task in self.tasks if not task.done()]

    def end(self) -> None:
        """Cancels the tasks that are left, and closes the loop."""
        self.is_ending = True
        self._timers.clear()
        self._advances.clear()
        try:
            for task in self.unfinished():
                task.cancel()  # All are cancelled before any can take another step.
            self.call(self._cancel_the_rest())
        except Stalled:
            pass
        finally:
            self.patch.undo()
            if self._pool:
                self._pool.shutdown(wait=False, cancel_futures=True)
            self.close()

    async def _cancel_the_rest(self) -> None:
        for _ in range(LIMITS.virtual_time.cancellations):
            await self.advance_to(self.clock.now)
            left = [task for task in self.unfinished() if task is not self.current_call]
            if not left:
                break
            for task in left:
                task.cancel()
        await self.shutdown_asyncgens()


def _deliver(job: futures.Future[Any], result: "asyncio.Future[Any]") -> None:
    if result.done():
        return
    if job.cancelled():
        result.cancel()
    elif (error := job.exception()) is not None:
        result.set_exception(error)
    else:
        result.set_result(job.result())


def name_of(task: "asyncio.Task[Any]") -> str | None:
    """Returns the name that the task was given. asyncio's default varies from run to run."""
    return None if re.fullmatch(r"Task-\d+|None", task.get_name()) else task.get_name()


def label_of(task: "asyncio.Task[Any]") -> str:
    work = task.get_coro()
    return name_of(task) or getattr(work, "__name__", type(work).__name__)
