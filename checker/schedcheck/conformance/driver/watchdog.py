"""Noticing a driver call that does not return, at no cost to the calls that do."""

import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, ClassVar, TypeVar

from schedcheck.machine import with_room_for_frames

T = TypeVar("T")
_POLL_SECONDS = 0.2


class Abandoned(BaseException):
    """It is raised in the thread of a call that came back too late, to end that thread."""


# The stack of each thread, by name. That of the stuck call comes first.
Stacks = dict[str, list[traceback.FrameSummary]]
OnHang = Callable[[str, Stacks], Exception]  # It is given what happened, in words.


class Watchdog:
    """Runs a driver in a thread of its own, and gives up on a call that takes too long."""

    has_left_a_thread: ClassVar[bool] = False  # That thread may hold any lock of this process.

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._call: tuple[str, float, OnHang] | None = (
            None  # This is the running call, and its start.
        )
        self._is_watching = False
        self.has_given_up = False

    def timed(self, what: str, on_hang: OnHang, function: Callable[..., T], *args: Any) -> T:
        """Makes one call, which is timed if it is made within `watch`."""
        if self.has_given_up:
            raise Abandoned
        self._call = what, time.monotonic(), on_hang
        try:
            return function(*args)
        finally:
            self._call = None

    def watch(self, work: Callable[[], T]) -> T:
        """Runs the work in a thread that can be left behind, since none can be interrupted."""
        if self._is_watching:
            return work()
        answer, earlier = Future[T](), set(threading.enumerate())

        def run() -> None:
            try:
                answer.set_result(with_room_for_frames(work))
            except BaseException as error:
                answer.set_exception(error)

        thread = threading.Thread(target=run, name="driver", daemon=True)
        self._is_watching = True
        thread.start()
        try:
            while not wait([answer], _POLL_SECONDS).done:
                if (call := self._call) and time.monotonic() - call[1] > self._seconds:
                    stacks = _stacks(
                        [thread, *(t for t in threading.enumerate() if t not in earlier)]
                    )
                    self.has_given_up = Watchdog.has_left_a_thread = True
                    error = call[2](f"{call[0]} took over {self._seconds:g} s", stacks)
                    _abandon(thread)
                    raise error
            return answer.result()
        finally:
            self._is_watching = False


def _abandon(thread: threading.Thread) -> None:
    """Raises `Abandoned` at the thread's next line of Python.

    The API runs a driver in its caller's process, where a call that spins would spin for good.
    """
    ident = ctypes.c_ulong(thread.ident or 0)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(Abandoned))


def _stacks(threads: list[threading.Thread]) -> Stacks:
    frames = sys._current_frames()
    return {
        t.name: list(traceback.extract_stack(frames[t.ident])) for t in threads if t.ident in frames
    }
