"""What a worker's process does: it answers its parts, and tells its parent through a pipe."""

import gc
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from time import sleep  # A driver may replace `time.sleep` with a virtual one.
from typing import Any

from schedcheck import machine
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.run.jobs import JobAttempt
from schedcheck.run.reaper import clear_up_as_an_orphan, is_orphaned, outlive_the_parent_briefly
from schedcheck.tla.jvm.lifetime import WATCH_SECONDS, adopt_orphans

TICK_SECONDS = 0.1
STOPPING_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]
# Most objects that outlive a step stay in a cache, so an earlier collection would free little.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def deep_recursion() -> None:
    """TLA+ recurses where Python would loop. Threads started after this have room for it."""
    limits = LIMITS.running
    most = limits.stack_bytes_on_windows if sys.platform == "win32" else limits.stack_bytes
    stack = min(most, machine.address_space() // 16 >> 20 << 20)
    with suppress(ValueError):
        threading.stack_size(stack)
    sys.setrecursionlimit(limits.worker_recursion * stack // limits.stack_bytes)


def main(load: Callable[[], JobAttempt[Any]], pipe: Connection, folder: str, parent: int) -> None:
    _leave_the_parent_s_signals()
    outlive_the_parent_briefly()
    adopt_orphans()
    os.dup2(2, 1)  # A driver's prints must not mix with the results.
    tempfile.tempdir = os.environ["TMPDIR"] = folder
    gc.freeze()  # Otherwise each collection would walk, and so copy, all that was inherited.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    is_done = threading.Event()

    def answer() -> None:
        _answer(load(), pipe)
        is_done.set()

    deep_recursion()
    thread = threading.Thread(target=machine.with_room_for_frames, args=[answer])
    thread.start()
    # Once it is done it waits to be ended, so that what it has started can still be found.
    while not is_orphaned(parent):
        if not (thread.is_alive() or is_done.is_set()):
            os._exit(0)
        sleep(WATCH_SECONDS)
    clear_up_as_an_orphan(folder)


def _leave_the_parent_s_signals() -> None:
    """Ctrl-C is to reach the parent alone, which then ends the worker and all that it started."""
    if not hasattr(os, "setsid"):
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        return
    os.setsid()
    for number in STOPPING_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPPING_SIGNALS)


def _answer(attempt: JobAttempt[Any], pipe: Connection) -> None:
    last_detail, lock = 0.0, threading.Lock()

    def send(kind: str, content: object) -> None:
        nonlocal last_detail
        if kind == "detail":
            if time.monotonic() - last_detail <= TICK_SECONDS:
                return
            last_detail = time.monotonic()
        with lock:
            pipe.send((kind, content, time.monotonic()))

    attempt = replace(attempt, send=send)
    machine.assign(attempt.memory)
    attempt.working_on(attempt.parts[:1])  # No clock has run while the process started.
    for item in attempt.job.work(attempt):
        sys.stdout.flush()
        send("answer", item)
    send("end", None)
