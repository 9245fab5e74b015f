"""The threaded systems' threads, locks, queues and clock, so that a test can step them."""

import queue
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol


class Joinable(Protocol):
    def join(self) -> None: ...


class Runtime(Protocol):
    def spawn(self, name: str, function: Callable[[], object]) -> Joinable: ...

    def lock(self, name: str) -> Any: ...

    def queue(self, name: str, real: "queue.Queue[Any] | None" = None) -> Any: ...


class AlarmClock(Protocol):
    def call_later(self, seconds: float, callback: Callable[[], None]) -> None:
        """The call may come late, and on any thread."""


class SystemClock:
    def call_later(self, seconds: float, callback: Callable[[], None]) -> None:
        timer = threading.Timer(seconds, callback)
        timer.daemon = True
        timer.start()


class FreeRunning:
    """The operating system decides which thread runs."""

    def spawn(self, name: str, function: Callable[[], object]) -> Joinable:
        thread = threading.Thread(target=function, name=name)
        thread.start()
        return thread

    def lock(self, name: str) -> AbstractContextManager[object]:
        return threading.RLock()

    def queue(self, name: str, real: "queue.Queue[Any] | None" = None) -> "queue.Queue[Any]":
        return real or queue.Queue()
