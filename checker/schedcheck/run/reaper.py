"""Ending a worker with all that it has started, whether or not its parent is there to do it."""

import ctypes
import os
import shutil
import signal
import sys
from contextlib import suppress
from typing import NoReturn

import psutil

from schedcheck.tla.jvm.lifetime import signal_when_orphaned


def kill_family(worker: int) -> list[int]:
    """Its descendants, in the order in which they can be waited for. Some have left its group."""
    descendants: list[int] = []
    with suppress(psutil.Error):
        descendants = [child.pid for child in psutil.Process(worker).children(recursive=True)]
    descendants = [pid for pid in descendants if pid != os.getpid()]
    # Windows has neither groups nor SIGKILL. There, SIGTERM cannot be caught either.
    group = [-worker] if hasattr(os, "killpg") else []
    for pid in (*group, *descendants, worker):
        with suppress(OSError):
            os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    return descendants


def reap(worker: int, descendants: list[int]) -> None:
    """Waits for the killed processes that this one has adopted, which only Linux lets it do."""
    if sys.platform != "linux":
        return
    for pid in descendants:
        with suppress(OSError):
            os.waitpid(pid, 0)
    with suppress(OSError):
        while True:
            os.waitpid(-worker, 0)


def is_orphaned(parent: int) -> bool:
    """Windows does not give an orphan a new parent."""
    return os.getppid() != parent or (sys.platform == "win32" and not psutil.pid_exists(parent))


def outlive_the_parent_briefly() -> None:
    """Long enough for `clear_up_as_an_orphan`, which C that holds Python's lock may never let run.

    So the handler is C's `alarm`, which takes the signal's number for seconds: ten.
    """
    if sys.platform == "linux":
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        libc = ctypes.CDLL(None)
        libc.signal(signal.SIGUSR1, libc.alarm)
        signal_when_orphaned(signal.SIGUSR1)


def clear_up_as_an_orphan(folder: str) -> NoReturn:
    """From another process, so that nothing is left to write in the folder."""
    worker = os.getpid()
    try:
        if not hasattr(os, "fork"):
            shutil.rmtree(folder, ignore_errors=True)
            kill_family(worker)
        elif helper := os.fork():
            os.waitpid(helper, 0)
        else:
            os.setsid()
            kill_family(worker)
            shutil.rmtree(folder, ignore_errors=True)
    finally:
        os._exit(1)
