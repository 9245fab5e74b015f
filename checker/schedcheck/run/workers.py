"""A process for each batch, so that any work can be ended at any time and leave nothing behind."""

import gc
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from multiprocessing.connection import Connection, wait
from time import sleep
from typing import Any, Generic, NamedTuple, TypeVar

from schedcheck.backends.native.resources import addresses, local_cores
from schedcheck.run.batches import Batch, Clocks, Errand, Lost, Retry
from schedcheck.run.remains import clear_up_as_an_orphan, kill_family, outlive_the_parent_briefly
from schedcheck.tla.jvm.lifetime import WATCH_SECONDS, adopt_orphans

T = TypeVar("T")
_BYTES_FOR_A_WORKER = 1 << 30  # each may hold a JVM
_STACK_BYTES = 1 << 30
_RECURSION_LIMIT = 200_000
PLANNING_RECURSION = 10_000  # in the process that starts the workers, whose stack is small
_TICK_SECONDS = 0.1
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_CRASHES = ("SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE")
_NEGLIGIBLE_SHARE = 0.1  # of a part's time limit

Delivery = tuple[
    int, int, T | Lost, float
]  # the batch's index, the part, its answer and its seconds
Running = dict[tuple[int, int], str]  # how far each has got, by batch and part


class _Share(NamedTuple):
    batch: int
    parts: Sequence[int]


def deep_recursion() -> None:
    """TLA+ recurses where Python would loop. Threads started after this have room for it."""
    stack = min(_STACK_BYTES, addresses() // 16 >> 20 << 20)
    with suppress(ValueError):
        threading.stack_size(stack)
    sys.setrecursionlimit(_RECURSION_LIMIT * stack // _STACK_BYTES)


def _work(
    batch: Batch[T],
    parts: Sequence[int],
    answered: Mapping[int, T | Lost],
    cores: int,
    pipe: Connection,
    folder: str,
    parent: int,
) -> None:
    if hasattr(os, "setsid"):
        os.setsid()  # Ctrl-C reaches the parent alone, which then ends the whole group
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    outlive_the_parent_briefly()
    adopt_orphans()
    os.dup2(2, 1)  # a driver's prints must not mix with the results
    tempfile.tempdir = os.environ["TMPDIR"] = folder
    gc.freeze()  # or each collection would walk, and so copy, all that was inherited
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    last_report, lock, is_done = 0.0, threading.Lock(), threading.Event()

    def send(kind: str, content: object) -> None:
        with lock:
            pipe.send((kind, content, time.monotonic()))

    def progress(detail: object) -> None:
        nonlocal last_report
        if isinstance(detail, str) and time.monotonic() - last_report > _TICK_SECONDS:
            last_report = time.monotonic()
            send("detail", detail)

    def answer() -> None:
        given = Errand(parts, answered, cores, progress, lambda now: send("parts", [*now]))
        for item in batch.work(given):
            sys.stdout.flush()
            send("answer", item)
        send("end", None)
        is_done.set()

    deep_recursion()
    thread = threading.Thread(target=answer)
    thread.start()
    # Once it is done it waits to be ended, so that what it has started can still be found.
    while os.getppid() == parent:
        if not (thread.is_alive() or is_done.is_set()):
            os._exit(0)
        sleep(WATCH_SECONDS)
    clear_up_as_an_orphan(folder)


class _Worker(Generic[T]):
    def __init__(
        self, share: _Share, batch: Batch[T], answered: Mapping[int, T | Lost], cores: int
    ) -> None:
        self.share, self.cores = share, cores
        self.detail = ""
        self.is_over = False
        self.clocks = Clocks(share.parts, time.monotonic())
        self.unanswered = [*share.parts]
        self._folder = tempfile.mkdtemp(prefix="schedcheck-")
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.pipe, self._far_end = context.Pipe(duplex=False)
        given = batch, share.parts, answered, cores, self._far_end, self._folder, os.getpid()
        self._process = context.Process(target=_work, args=given)

    def start(self) -> None:
        self._process.start()
        self._far_end.close()

    def answers(self, timeout: float | None) -> Iterator[tuple[int, T | Lost | Retry, float]]:
        """Those that have come since it was last asked."""
        for part, answer, when in self._news(timeout):
            self.unanswered.remove(part)
            self.is_over |= not self.unanswered
            yield part, answer, self.clocks.stop(part, when)

    def _news(self, timeout: float | None) -> Iterator[tuple[int, T | Lost | Retry, float]]:
        try:
            while not self.is_over and self.pipe.poll():
                kind, content, when = self.pipe.recv()
                if kind == "answer":
                    yield content[0], content[1], when
                elif kind == "parts":
                    self.clocks.switch(content, when)
                    self.detail = ""
                elif kind == "detail":
                    self.detail = content
                else:
                    self.is_over = True
        except (EOFError, OSError):
            self.is_over, suspects = True, self.clocks.running or self.unanswered[:1]
            answer = Retry.ALONE if suspects[1:] else self._death()
            yield from [(part, answer, time.monotonic()) for part in suspects]
        if timeout is not None and not self.is_over:
            yield from self._timed_out(timeout, time.monotonic())

    def _death(self) -> Lost:
        self._process.join(1)
        status = self._process.exitcode
        for name in _CRASHES:
            if status == -getattr(signal, name, signal.SIGSEGV):
                return Lost(f"The check's process crashed ({name}).", "error")
        return Lost(f"The check's process died (status {status}), perhaps for lack of memory.")

    def _timed_out(self, limit: float, now: float) -> Iterator[tuple[int, Lost | Retry, float]]:
        reached = f", at {self.detail}" if self.detail else ""
        self.clocks.switch(self.clocks.running, now)
        for part in self.clocks.overdue(limit, now):
            self.is_over = True
            was_held_up = self.clocks.together[part] > _NEGLIGIBLE_SHARE * limit
            lost = Lost(f"Timed out after {limit:g} s{reached}.")
            yield part, Retry.ALONE if was_held_up else lost, now

    def end(self) -> None:
        if self._process.pid:
            descendants = kill_family(self._process.pid)
            self._process.join()
            for pid in descendants:
                with suppress(OSError):
                    os.waitpid(pid, 0)
            with suppress(OSError):
                while True:
                    os.waitpid(-self._process.pid, 0)
        self.pipe.close()
        shutil.rmtree(self._folder, ignore_errors=True)


def local_workers() -> int:
    """One a core, as far as the memory goes."""
    with suppress(AttributeError, ValueError, OSError):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        return max(1, min(local_cores(), memory // _BYTES_FOR_A_WORKER))
    return local_cores()


def _cores_for(starting: Sequence[Batch[T]], free: int) -> int:
    """For the first of the batches that are about to start."""
    threaded = sum(batch.uses_threads for batch in starting)
    spare = free - (len(starting) - threaded)
    return max(1, spare // threaded) if starting[0].uses_threads else 1


def _what_is_left(worker: _Worker[T]) -> list[_Share]:
    batch, parts = worker.share
    if len(worker.unanswered) == len(parts):  # the same share would end the same way
        return [_Share(batch, [part]) for part in parts]
    return [_Share(batch, worker.unanswered)] if worker.unanswered else []


def run_all(
    batches: Sequence[Batch[T]],
    timeout: float | None,
    on_tick: Callable[[Running], None],
    cores: int | None = None,
) -> Generator[Delivery[T], None, None]:
    """Each part's answer, as it comes. Closing this ends the processes that still run.

    When a process hangs or dies at work that parts threads, each of them is tried again alone.
    """
    cores = cores or local_cores()
    most = min(cores, local_workers())
    waiting = deque(_Share(index, range(batch.size)) for index, batch in enumerate(batches))
    answered: list[dict[int, T | Lost]] = [{} for _ in batches]
    running: list[_Worker[T]] = []
    adopt_orphans()
    try:
        while waiting or running:
            while waiting and len(running) < most:
                starting = [batches[e.batch] for e in islice(waiting, most - len(running))]
                threads = _cores_for(starting, cores - sum(worker.cores for worker in running))
                share = waiting.popleft()
                if prepare := starting[0].prepare:
                    prepare()
                running.append(_Worker(share, starting[0], answered[share.batch], threads))
                running[-1].start()
            wait([worker.pipe for worker in running], _TICK_SECONDS)
            for worker in list(running):
                index = worker.share.batch
                for part, answer, seconds in worker.answers(timeout):
                    if isinstance(answer, Retry):
                        waiting.appendleft(_Share(index, [part]))
                    else:
                        answered[index][part] = answer
                        yield index, part, answer, seconds
                if worker.is_over:
                    worker.end()
                    running.remove(worker)
                    waiting.extendleft(_what_is_left(worker))
            on_tick({(w.share.batch, p): w.detail for w in running for p in w.clocks.running[-1:]})
    finally:
        with ExitStack() as endings:  # each, even if another interrupt comes
            for worker in running:
                endings.callback(worker.end)
