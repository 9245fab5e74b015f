"""Cutting short work that is only nice to have."""

import ctypes
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class _TimeIsUp(BaseException):
    pass


def interrupt(thread: int, exception: type[BaseException]) -> None:
    """Raises it in the thread, at its next line of Python."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(exception))


def within(seconds: float, work: Callable[[], T]) -> T | None:
    """None if the work was cut, which may leave whatever it was changing half changed."""
    thread = threading.get_ident()
    timer = threading.Timer(seconds, interrupt, (thread, _TimeIsUp))
    try:
        try:
            timer.start()
            return work()
        finally:
            timer.cancel()
            timer.join()  # so that a late interruption lands here
    except _TimeIsUp:
        return None
