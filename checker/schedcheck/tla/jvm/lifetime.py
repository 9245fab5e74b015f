"""This module ties the life of a child process to that of its parent."""

import ctypes
import os
import shutil
import sys
import threading
import time
from pathlib import Path

WATCH_SECONDS = 0.1
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def die_with(parent: int, folder: Path) -> None:
    """Removes the folder and ends this process when `parent` ends, even if it is killed."""

    def watch() -> None:
        while True:
            leave_if_orphaned(parent, folder)

    threading.Thread(target=watch, daemon=True).start()


def leave_if_orphaned(parent: int, folder: Path) -> None:
    time.sleep(WATCH_SECONDS)  # A dying parent's pipes close before its children get a new parent.
    if _has_ended(parent):
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)


def _has_ended(parent: int) -> bool:
    if sys.platform == "win32":  # There, an orphan keeps the id of its parent.
        import psutil

        return not psutil.pid_exists(parent)
    return os.getppid() != parent


def signal_when_orphaned(number: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, number)


def adopt_orphans() -> None:
    """Lets this process wait for its grandchildren, so that none is left even as a zombie."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
