"""These classes replace the locks and threads of `threading`. The rest are built on them."""

import os
import queue
import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any, ClassVar

from schedcheck.virtual.scheduler import ConductedThread, Scheduler

_LIBRARY_FILES = (threading.__file__, queue.__file__, os.path.dirname(__file__) + os.sep)


def called_method() -> str:
    """Returns the library method that the code called and now waits in, such as `Queue.get`."""
    frame: FrameType = sys._getframe()
    while frame.f_back and frame.f_back.f_code.co_filename.startswith(_LIBRARY_FILES):
        if frame.f_back.f_code.co_name in ("run", "_run"):  # These run a thread, or a pool's job.
            break
        frame = frame.f_back
    return frame.f_code.co_qualname.replace("__enter__", "acquire")


class Lock:
    """This lock waits through the scheduler, and knows its owner for reports of deadlock."""

    _scheduler: ClassVar[Scheduler]

    def __init__(self) -> None:
        self._owner: threading.Thread | None = None

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if not blocking and timeout != -1:
            raise ValueError("can't specify a timeout for a non-blocking call")
        if timeout < 0 and timeout != -1:
            raise ValueError("timeout value must be positive")
        if self._owner is not None:
            seconds = 0 if not blocking else None if timeout == -1 else timeout
            # A condition waits on a lock that it holds itself, for any thread to release.
            is_a_signal = sys._getframe(1).f_code is threading.Condition.wait.__code__
            if not self._scheduler.wait(
                called_method, self.locked if is_a_signal else self._holder, seconds
            ):
                return False
        self._owner = threading.current_thread()
        return True

    def _holder(self) -> str | bool:
        return self._owner.key if isinstance(self._owner, ConductedThread) else self.locked()

    def release(self) -> None:
        if self._owner is None:
            raise RuntimeError("release unlocked lock")
        self._owner = None

    def locked(self) -> bool:
        return self._owner is not None

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()


class RLock(Lock):
    """This is the re-entrant form of `Lock`."""

    _depth = 0

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        is_taken = self._is_owned() or super().acquire(blocking, timeout)
        self._depth += is_taken
        return is_taken

    def release(self) -> None:
        if not self._is_owned():
            raise RuntimeError("cannot release un-acquired lock")
        self._depth -= 1
        if not self._depth:
            self._owner = None

    def __enter__(self) -> bool:
        return self.acquire()

    # These three are what a `Condition` looks for.

    def _is_owned(self) -> bool:
        return self._owner is threading.current_thread()

    def _release_save(self) -> int:
        depth, self._depth, self._owner = self._depth, 0, None
        return depth

    def _acquire_restore(self, depth: int) -> None:
        self.acquire()
        self._depth = depth


class Thread(threading.Thread):
    """This thread is never started itself. A conducted thread of its name calls its `run`."""

    _scheduler: ClassVar[Scheduler]
    _numbers: ClassVar[Iterator[int]]
    _conducted: ConductedThread | None = None
    _serial_number = 0  # It is the hash, so that a set of threads has the same order in every run.

    def __new__(cls, *_: Any, **__: Any) -> "Thread":
        thread = super().__new__(cls)
        thread._serial_number = next(cls._numbers)
        return thread

    def __hash__(self) -> int:
        return self._serial_number

    def __init__(
        self, group: None = None, target: Any = None, name: Any = None, *args: Any, **named: Any
    ) -> None:
        suffix = f" ({target.__name__})" if hasattr(target, "__name__") else ""
        if named.get("daemon") is None:
            creator = self._scheduler.current()
            named["daemon"] = bool(creator and creator.stand_in.daemon)
        super().__init__(
            group, target, name or f"Thread-{self._serial_number}{suffix}", *args, **named
        )

    def start(self) -> None:
        if self._conducted:
            raise RuntimeError("threads can only be started once")
        self._conducted = self._scheduler.add(self.name, self.run)
        self._conducted.stand_in = self

    def join(self, timeout: float | None = None) -> None:
        conducted = self._conducted
        if conducted is None:
            raise RuntimeError("cannot join thread before it is started")
        if conducted is threading.current_thread():
            raise RuntimeError("cannot join current thread")
        self._scheduler.wait(called_method, lambda: self.is_alive() and conducted.key, timeout)

    def is_alive(self) -> bool:
        return self._conducted is not None and self._conducted.place is not None

    @property
    def ident(self) -> int | None:
        return (self._conducted.ident or self._serial_number) if self._conducted else None

    @property
    def daemon(self) -> bool:
        return super().daemon

    @daemon.setter
    def daemon(self, is_daemon: bool) -> None:
        if self._conducted:
            raise RuntimeError("cannot set daemon status of active thread")
        vars(threading.Thread)["daemon"].fset(self, is_daemon)
