"""Failures that no call raises: in a driver's threads, futures, tasks and callbacks, and exits.

Python only logs these, or says nothing, and has no one hook for them. So while a run is open,
the few functions that they pass through are wrapped.
"""

import asyncio
import os
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent import futures
from functools import lru_cache, partial, wraps
from typing import Any, NamedTuple

from schedcheck.conformance.driver.stacks import described
from schedcheck.limits import LIMITS
from schedcheck.plan.imports import own_modules
from schedcheck.virtual import misuse
from schedcheck.virtual.conducted import ConductedThread, Unwinding

_REAL_EXIT = os._exit


class BackgroundFailure(NamedTuple):
    """An exception in the background, with a clause that says who raised it."""

    cause: str
    error: BaseException


class Exited(BaseException):
    """It is raised in place of `os._exit`, which would end the checker too."""


class Background:
    """Keeps the time that all the runs of one driver may wait for their leftover work."""

    def __init__(self) -> None:
        self._seconds_left = defaultdict[Hashable, float](
            lambda: LIMITS.conformance.seconds_for_leftover_work
        )
        self.exit_aliases = [  # These are the names bound by `from os import _exit`.
            (sys.modules[module], name)
            for module, _ in own_modules()
            for name, value in list(vars(sys.modules[module]).items())
            if value is _REAL_EXIT
        ]

    def wait(self, kind: Hashable, wait: Callable[[float], object]) -> None:
        """Waits for leftover work that runs the function named by `kind`.

        Some work never ends, so all the runs share one allowance of time for each function.
        """
        started = time.monotonic()
        wait(max(0, self._seconds_left[kind]))
        self._seconds_left[kind] -= time.monotonic() - started

    def reset_waiting_time(self) -> None:
        """Renews every allowance after a failure, so that the runs that shrink it see it too."""
        self._seconds_left.clear()


class BackgroundErrors:
    """Collects what fails in the background of one run, between `open` and `close`."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self._process = os.getpid()
        self.failure: BackgroundFailure | None = None  # Only the first is kept.
        self.misuses: list[Exception] = []  # These are wrong calls of the checker's own API.
        self._threads: list[tuple[Hashable, threading.Thread]] = []
        self._submitted: dict[futures.Future[Any], Callable[..., Any]] = {}
        self._unread: dict[futures.Future[Any], BaseException] = {}
        # They are kept alive, so that a report does not depend on when they are collected.
        self._awaitables: list[asyncio.Future[Any]] = []
        self._dead_tasks: list[tuple[asyncio.Task[Any], BaseException | None]] = []
        self._timers: list[tuple[asyncio.AbstractEventLoop, Hashable, asyncio.TimerHandle]] = []

    def open(self) -> None:
        with _LOCK:
            if not _OPEN:
                _install(self._background)
            _OPEN.append(self)
            misuse.LISTENERS.append(self.misuses.append)

    def close(self) -> None:
        with _LOCK:
            if self in _OPEN:
                _OPEN.remove(self)
                misuse.LISTENERS.remove(self.misuses.append)
                while _UNDO and not _OPEN:
                    _UNDO.pop()()
        self._silence()

    def clear(self) -> None:
        """Forgets all that it has collected, and stays open for another run."""
        self._silence()
        self.failure = None
        lists = self.misuses, self._threads, self._awaitables, self._dead_tasks, self._timers
        for each in (*lists, self._submitted, self._unread):
            each.clear()

    def _silence(self) -> None:
        for future in self._awaitables:
            if future.done() and not future.cancelled():
                future.exception()  # Otherwise asyncio would log it, in some later run.

    def fail(self, cause: str, error: BaseException) -> None:
        self.failure = self.failure or BackgroundFailure(cause, error)

    def unread(self) -> BackgroundFailure | None:
        """Returns an exception in a future whose result nothing has asked for yet."""
        for future, error in list(self._unread.items()):
            work = self._submitted.get(future)
            return _unread(f"the executor's call of {_name(work)}" if work else "a future", error)
        for awaitable in self._awaitables:
            # asyncio has no public way to ask whether an exception was retrieved.
            stored = awaitable._log_traceback and awaitable._exception
            if stored and isinstance(awaitable, asyncio.Task):
                return _unread(f"the task {_name(awaitable.get_coro())}", stored)
            if stored and _was_raised(stored):
                return _unread("a future", stored)
        return None

    def has_threads(self) -> bool:
        """Returns whether any thread that the run has started is still at work."""
        is_running = any(thread.is_alive() for _, thread in self._threads)
        return is_running or not all(future.done() for future in list(self._submitted))

    def begin_to_end(self) -> None:
        """Notes the failed tasks, since a clean-up that only gathers them has not read errors."""
        self._dead_tasks = [
            (task, task._exception)
            for task in self._awaitables
            if isinstance(task, asyncio.Task) and task._log_traceback
        ]

    def wait_for_threads(self) -> None:
        """Waits a moment for the threads that the run has left behind, in case they fail."""
        for future, work in list(self._submitted.items()):
            if not future.done():
                self._background.wait(_kind(work), partial(futures.wait, [future]))
        for kind, thread in self._threads:
            if thread.is_alive():
                self._background.wait(kind, thread.join)

    def wait_for_tasks(self, loop: asyncio.AbstractEventLoop) -> None:
        """Waits in the same way for the tasks and timers of a loop in real time."""

        def until_done(task: "asyncio.Task[Any]", seconds: float) -> None:
            loop.run_until_complete(asyncio.wait([task], timeout=seconds))

        def until_due(timer: asyncio.TimerHandle, seconds: float) -> None:
            if (left := timer.when() - loop.time()) < seconds:
                loop.run_until_complete(asyncio.sleep(left))

        for task in list(self._awaitables):
            if isinstance(task, asyncio.Task) and task.get_loop() is loop and not task.done():
                self._background.wait(_kind(task.get_coro()), partial(until_done, task))
        started = loop.time()
        for owner, kind, timer in list(self._timers):
            if owner is loop and not timer.cancelled() and timer.when() > started - 1:
                self._background.wait(kind, partial(until_due, timer))


def _unread(who: str, error: BaseException) -> BackgroundFailure:
    return BackgroundFailure(f"{who} raised {described(error)}, and nothing read its result", error)


def _was_raised(error: BaseException) -> bool:
    """A fake may put an error in a future as an answer, which nobody need be waiting for."""
    return error.__traceback__ is not None or error.__cause__ is not None


def _name(work: Any) -> str:
    work = work.func if isinstance(work, partial) else work
    return f"{getattr(work, '__name__', type(work).__name__)}()"


def _kind(work: Any) -> Hashable:
    work = work.func if isinstance(work, partial) else work
    return getattr(work, "__qualname__", type(work).__qualname__)


_LOCK = threading.RLock()
_OPEN: list[BackgroundErrors] = []
_UNDO: list[Callable[[], None]] = []


def _fail(cause: str, error: BaseException) -> None:
    for run in _OPEN:
        run.fail(cause, error)


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """The wrapper is given the real function, and then its arguments."""
    real, is_inherited = getattr(owner, name), name not in vars(owner)
    setattr(owner, name, _wrapped(real, wrapper))
    _UNDO.append(
        partial(delattr, owner, name) if is_inherited else partial(setattr, owner, name, real)
    )


@lru_cache  # Each run wraps the same functions again.
def _wrapped(real: Callable[..., Any], wrapper: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(real)
    def wrapped(*args: Any, **named: Any) -> Any:
        return wrapper(real, *args, **named)

    return wrapped


def _install(background: Background) -> None:
    for owner, name in [(os, "_exit"), *background.exit_aliases]:
        _wrap(owner, name, _exit)
    _wrap(threading, "excepthook", _thread_failed)
    _wrap(sys, "unraisablehook", _bare_thread_failed)
    _wrap(threading.Thread, "start", _start)
    _wrap(futures.ThreadPoolExecutor, "submit", _submit)
    _wrap(futures.Future, "set_exception", _set_exception)
    _wrap(futures.Future, "result", _read)
    _wrap(futures.Future, "exception", _read)
    _wrap(futures.Future, "add_done_callback", _add_done_callback)
    _wrap(asyncio.BaseEventLoop, "create_task", _create)
    _wrap(asyncio.BaseEventLoop, "create_future", _create)
    _wrap(vars(asyncio.tasks)["_GatheringFuture"], "set_exception", _gathering_failed)
    _wrap(vars(asyncio.tasks)["_GatheringFuture"], "set_result", _gathered)
    _wrap(asyncio.BaseEventLoop, "call_at", _call_at)
    _wrap(asyncio.BaseEventLoop, "call_exception_handler", _callback_failed)


def _exit(real: Any, status: int) -> None:
    if not _OPEN or _OPEN[0]._process != os.getpid():  # A forked child may really exit.
        real(status)
    error = Exited(status)
    _fail(f"the code called os._exit({status})", error)  # The code may catch what is raised.
    raise error


def _thread_failed(_: Any, report: Any) -> None:
    # Its name has a number that differs from run to run, unless the code chose one.
    name = report.thread.name if report.thread else "Thread-"
    who = "a thread" if name.startswith("Thread-") else f"the thread {name}"
    _fail(f"{who} raised {described(report.exc_value)}", report.exc_value)


def _bare_thread_failed(real: Any, report: Any) -> None:
    if "in thread started by" in (report.err_msg or ""):
        _fail(f"a thread raised {described(report.exc_value)}", report.exc_value)
    else:
        real(report)


def _start(real: Any, thread: threading.Thread) -> None:
    work = getattr(thread, "_target", None) or getattr(thread, "function", thread)
    real(thread)
    # A pool's workers and conducted threads wait to be told what to do.
    is_a_worker = str(getattr(work, "__module__", "")).startswith(("concurrent.", "schedcheck."))
    if not is_a_worker and not isinstance(thread, ConductedThread):
        for run in _OPEN:
            run._threads.append((_kind(work), thread))


def _submit(real: Any, pool: Any, work: Any, /, *args: Any, **named: Any) -> Any:
    future = real(pool, work, *args, **named)
    for run in _OPEN:
        run._submitted[future] = work
    return future


def _set_exception(real: Any, future: Any, exception: BaseException | None) -> None:
    for run in _OPEN:
        if exception is not None and _was_raised(exception):
            run._unread[future] = exception
    real(future, exception)


def _read(real: Any, future: Any, timeout: float | None = None) -> Any:
    try:
        return real(future, timeout)
    finally:
        for run in _OPEN if future.done() else ():
            run._unread.pop(future, None)


def _add_done_callback(real: Any, future: Any, fn: Callable[[Any], object]) -> None:
    def callback(done: Any) -> None:
        try:
            fn(done)
        except BaseException as error:
            if not _OPEN or isinstance(error, Unwinding):
                raise
            _fail(f"the callback {_name(fn)} raised {described(error)}", error)

    real(future, callback)


def _create(real: Any, loop: Any, *args: Any, **named: Any) -> Any:
    future = real(loop, *args, **named)
    for run in _OPEN:
        run._awaitables.append(future)
    return future


def _gathering_failed(real: Any, future: Any, error: BaseException) -> None:
    real(future, error)
    for run in _OPEN if not isinstance(error, asyncio.CancelledError) else ():
        run._awaitables.append(future)


def _gathered(real: Any, future: Any, results: list[Any]) -> None:
    real(future, results)
    for run in _OPEN:
        for task, error in run._dead_tasks:
            if error is not None and any(result is error for result in results):
                run.fail(*_unread(f"the task {_name(task.get_coro())}", error))


def _call_at(real: Any, loop: Any, when: float, callback: Any, *args: Any, **named: Any) -> Any:
    timer = real(loop, when, callback, *args, **named)
    for run in _OPEN:
        run._timers.append((loop, _kind(callback), timer))
    return timer


def _callback_failed(real: Any, loop: Any, context: dict[str, Any]) -> None:
    error = context.get("exception")
    # A closed loop reports only garbage, which belongs to some earlier run.
    if error is None or loop.is_closed() or isinstance(error, asyncio.CancelledError):
        real(loop, context)
        return
    who = "a callback" if "handle" in context else "a task"
    _fail(f"{who} raised {described(error)}", error)
    if loop.get_exception_handler():
        real(loop, context)
