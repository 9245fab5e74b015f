"""A process for each job, so that any job can be ended at any time and leave nothing behind."""

import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, NamedTuple, TypeVar

from schedcheck.results import Progress
from schedcheck.tla.jvm.lifetime import adopt_orphans, die_with

T = TypeVar("T")
_BYTES_FOR_A_WORKER = 1 << 30  # each may hold a JVM
_STACK_BYTES = 1 << 30
_RECURSION_LIMIT = 200_000
PLANNING_RECURSION = 10_000  # in the process that starts the workers, whose stack is small
_TICK_SECONDS = 0.1


class Lost(NamedTuple):
    """In place of the answer of a job that was stopped or that died."""

    cause: str


def deep_recursion() -> None:
    """TLA+ recurses where Python would loop. Threads started after this have room for it."""
    with suppress(ValueError):
        threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(_RECURSION_LIMIT)


def _work(job: Callable[[Progress], Any], pipe: Connection, folder: str, parent: int) -> None:
    if hasattr(os, "setsid"):
        os.setsid()  # Ctrl-C reaches the parent alone, which then ends the whole group
    die_with(parent)
    os.dup2(2, 1)  # a driver's prints must not mix with the results
    tempfile.tempdir = folder
    last_report = 0.0

    def progress(detail: str) -> None:
        nonlocal last_report
        if time.monotonic() - last_report > _TICK_SECONDS:
            last_report = time.monotonic()
            pipe.send((False, detail))

    def answer() -> None:
        result = job(progress)
        sys.stdout.flush()
        pipe.send((True, result))

    deep_recursion()
    thread = threading.Thread(target=answer)
    thread.start()
    thread.join()
    os._exit(0)


class _Worker(Generic[T]):
    def __init__(self, index: int, job: Callable[[Progress], T]) -> None:
        self.index = index
        self.detail = ""
        self.began = time.monotonic()
        self._folder = tempfile.mkdtemp(prefix="schedcheck-")
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.pipe, self._far_end = context.Pipe(duplex=False)
        self._process = context.Process(
            target=_work, args=(job, self._far_end, self._folder, os.getpid())
        )

    def start(self) -> None:
        self._process.start()
        self._far_end.close()

    def answer(self, timeout: float | None) -> T | Lost | None:
        try:
            while self.pipe.poll():
                is_answer, content = self.pipe.recv()
                if is_answer:
                    answer: T = content
                    return answer
                self.detail = content
        except (EOFError, OSError):
            self._process.join(1)
            status = self._process.exitcode
            return Lost(f"The check's process died (status {status}), perhaps for lack of memory.")
        if timeout is not None and time.monotonic() - self.began > timeout:
            reached = f", at {self.detail}" if self.detail else ""
            return Lost(f"Timed out after {timeout:g} s{reached}.")
        return None

    def end(self) -> None:
        if self._process.pid:
            with suppress(OSError, AttributeError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
            self._process.join()
            with suppress(OSError):
                while True:
                    os.waitpid(-self._process.pid, 0)
        self.pipe.close()
        shutil.rmtree(self._folder, ignore_errors=True)


def local_workers() -> int:
    """One a core, as far as the memory goes."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(AttributeError, ValueError, OSError):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        return max(1, min(cores or 1, memory // _BYTES_FOR_A_WORKER))
    return cores or 1


def run_all(
    jobs: Sequence[Callable[[Progress], T]],
    timeout: float | None,
    on_tick: Callable[[dict[int, str]], None],
) -> Generator[tuple[int, T | Lost, float], None, None]:
    """Each job's index, answer and seconds, as they end. Closing it ends those still running."""
    most = local_workers()
    waiting = deque(enumerate(jobs))
    running: list[_Worker[T]] = []
    adopt_orphans()
    try:
        while waiting or running:
            while waiting and len(running) < most:
                running.append(_Worker(*waiting.popleft()))
                running[-1].start()
            wait([worker.pipe for worker in running], _TICK_SECONDS)
            for worker in list(running):
                answer = worker.answer(timeout)
                if answer is not None:
                    worker.end()
                    running.remove(worker)
                    yield worker.index, answer, time.monotonic() - worker.began
            on_tick({worker.index: worker.detail for worker in running})
    finally:
        for worker in running:
            worker.end()
