"""A process for each job, so that any work can be ended at any time and leave nothing behind."""

import shutil
import signal
import tempfile
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from multiprocessing import Pipe
from multiprocessing.connection import wait
from typing import Generic, NamedTuple, TypeVar

from schedcheck import machine
from schedcheck.limits import LIMITS
from schedcheck.run import starting
from schedcheck.run.jobs import Checkpoint, Clocks, Job, JobAttempt, Lost, Retry
from schedcheck.run.reaper import kill_family, reap
from schedcheck.run.worker_process import TICK_SECONDS
from schedcheck.tla.jvm.lifetime import adopt_orphans

T = TypeVar("T")
_CRASHES = ("SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE")

Delivery = tuple[int, int, T | Lost, float]  # It has the job's index, the part, answer and seconds.
Running = dict[tuple[int, int], str]  # It says how far each part of each job has come.


class _Waiting(NamedTuple):
    """Parts of a job that wait for a process."""

    job: int  # This is its index among the jobs.
    parts: Sequence[int]
    needs_all_memory: bool = False


class _Worker(Generic[T]):
    """A process at work on a job, as its parent sees it."""

    def __init__(self, waited: _Waiting, attempt: JobAttempt[T], slots: int) -> None:
        self.waited, self.cores, self.slots = waited, attempt.cores, slots
        self.detail = ""
        self.is_over = False
        self.clocks = Clocks(attempt.parts, time.monotonic())
        self.unanswered = [*attempt.parts]
        self.checkpoints: dict[int, Checkpoint] = {}  # This process has saved these.
        for part in attempt.checkpoints:
            self.clocks.restart(part, LIMITS.running.least_stage_seconds, time.monotonic())
        self._attempt = attempt
        self._folder = tempfile.mkdtemp(prefix="schedcheck-")
        self.pipe, self._far_end = Pipe(duplex=False)
        self._process = starting.process_for(attempt, self._far_end, self._folder)

    def start(self) -> None:
        starting.start(self._process, self._attempt, self._folder)
        self._far_end.close()

    def answers(self, timeout: float | None) -> Iterator[tuple[int, T | Lost | Retry, float]]:
        """Yields the answers that have come since it was last asked."""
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
                elif kind == "checkpoint":
                    self._keep(content[0], content[1], when)
                elif kind == "detail":
                    self.detail = content
                else:
                    self.is_over = True
        except (EOFError, OSError):
            self.is_over, suspects = True, self.clocks.running or self.unanswered[:1]
            lost, is_shared = self._death(), len(suspects) > 1
            for part in suspects:
                yield part, self._after_loss(part, lost, is_shared), time.monotonic()
        if timeout is not None and not self.is_over:
            yield from self._timed_out(timeout, time.monotonic())

    def _keep(self, part: int, checkpoint: Checkpoint, when: float) -> None:
        if part not in self.checkpoints or self.checkpoints[part].stage != checkpoint.stage:
            self.clocks.restart(part, checkpoint.least_seconds, when)
        self.checkpoints[part] = checkpoint

    def _after_loss(self, part: int, lost: Lost, may_be_innocent: bool) -> Lost | Retry:
        """A part goes on from a checkpoint only if that is new, so it cannot go on forever."""
        if part in self.checkpoints:
            self.checkpoints[part] = self.checkpoints[part]._replace(lost=lost)
        return Retry.ALONE if part in self.checkpoints or may_be_innocent else lost

    def _death(self) -> Lost:
        self._process.join(1)
        status = self._process.exitcode
        for name in _CRASHES:
            if status == -getattr(signal, name, signal.SIGSEGV):
                return Lost(f"The check's process crashed ({name}).", "error")
        return Lost(f"The check's process died (status {status}), perhaps for lack of memory.")

    def _timed_out(self, limit: float, now: float) -> Iterator[tuple[int, Lost | Retry, float]]:
        for part, seconds in self.clocks.overdue(limit, now).items():
            reached = f", at {self.detail}" if self.detail and part not in self.checkpoints else ""
            self.is_over = True
            was_held_up = self.clocks.together[part] > LIMITS.running.shared_time * limit
            lost = Lost(f"Timed out after {seconds:g} s{reached}.")
            yield part, self._after_loss(part, lost, was_held_up), now

    def end(self) -> None:
        if self._process.pid:
            descendants = kill_family(self._process.pid)
            self._process.join()
            reap(self._process.pid, descendants)
        self.pipe.close()
        shutil.rmtree(self._folder, ignore_errors=True)


def local_workers() -> int:
    """There is a worker for each core, as far as the memory goes."""
    return max(1, min(machine.cores(), machine.total_memory() // LIMITS.running.worker_bytes))


def _cores_for(jobs: Sequence[Job[T]], free: int) -> int:
    """Returns the cores for the first of the jobs that are about to start."""
    threaded = sum(job.uses_threads for job in jobs)
    spare = free - (len(jobs) - threaded)
    return max(1, spare // threaded) if jobs[0].uses_threads else 1


def _what_is_left(worker: _Worker[T]) -> list[_Waiting]:
    waited = worker.waited
    if len(worker.unanswered) == len(waited.parts):  # The same parts would end the same way.
        return [waited._replace(parts=[part]) for part in waited.parts]
    return [waited._replace(parts=worker.unanswered)] if worker.unanswered else []


class _Scheduler(Generic[T]):
    """Starts the jobs in order, as cores and memory come free.

    The memory is cut into one slot for each worker that may run at once. Workers that start
    together divide the free slots, so the running ones never have more than the whole between them.
    """

    def __init__(self, jobs: Sequence[Job[T]], cores: int) -> None:
        self._jobs, self._cores = jobs, cores
        self._slots, self._memory = min(cores, local_workers()), machine.memory_share()
        self._answered: list[dict[int, T | Lost]] = [{} for _ in jobs]
        self._checkpoints: list[dict[int, Checkpoint]] = [{} for _ in jobs]
        self._seconds: list[dict[int, float]] = [{} for _ in jobs]  # They led to those.
        self.waiting = deque(_Waiting(index, job.parts) for index, job in enumerate(jobs))
        self.running: list[_Worker[T]] = []

    def start_what_fits(self) -> None:
        while self.waiting and (free := self._slots - sum(w.slots for w in self.running)):
            needs_all = self.waiting[0].needs_all_memory
            if needs_all and self.running:
                return
            together = [self._jobs[w.job] for w in islice(self.waiting, 1 if needs_all else free)]
            cores = _cores_for(together, self._cores - sum(w.cores for w in self.running))
            self._start(self.waiting.popleft(), cores, free // len(together))

    def _start(self, waited: _Waiting, cores: int, slots: int) -> None:
        saved = self._checkpoints[waited.job]
        attempt = JobAttempt(
            self._jobs[waited.job],
            waited.parts,
            self._answered[waited.job],
            {part: saved[part] for part in waited.parts if part in saved},
            cores,
            self._memory.part(slots / self._slots),
            has_all_memory=slots == self._slots,
        )
        self.running.append(_Worker(waited, attempt, slots))
        self.running[-1].start()

    def collect(self, worker: _Worker[T], timeout: float | None) -> Iterator[Delivery[T]]:
        """Yields the worker's new answers. If it is over, what it has left waits for another."""
        index = worker.waited.job
        checkpoints, spent = self._checkpoints[index], self._seconds[index]
        for part, answer, seconds in worker.answers(timeout):
            checkpoint = worker.checkpoints.pop(part, None)
            if answer is Retry.WITH_ALL_MEMORY:
                self.waiting.append(_Waiting(index, [part], needs_all_memory=True))
            elif isinstance(answer, Retry):
                self.waiting.appendleft(worker.waited._replace(parts=[part]))
                if checkpoint:
                    checkpoints[part], spent[part] = checkpoint, spent.get(part, 0) + seconds
            else:
                checkpoints.pop(part, None)
                self._answered[index][part] = answer
                yield index, part, answer, spent.get(part, 0) + seconds
        if worker.is_over:
            worker.end()
            self.running.remove(worker)
            checkpoints.update(worker.checkpoints)
            self.waiting.extendleft(_what_is_left(worker))


def run_all(
    jobs: Sequence[Job[T]],
    timeout: float | None,
    on_tick: Callable[[Running], None],
    cores: int | None = None,
) -> Generator[Delivery[T], None, None]:
    """Yields each part's answer as it comes. Closing this ends the processes that still run.

    When a process hangs or dies at work that several parts share, each is tried again alone.
    A part that has saved a checkpoint goes on from there.
    """
    scheduler = _Scheduler(jobs, cores or machine.cores())
    running = scheduler.running
    adopt_orphans()
    try:
        while scheduler.waiting or running:
            scheduler.start_what_fits()
            wait([worker.pipe for worker in running], TICK_SECONDS)
            for worker in list(running):
                yield from scheduler.collect(worker, timeout)
            on_tick({(w.waited.job, p): w.detail for w in running for p in w.clocks.running[-1:]})
    finally:
        with ExitStack() as endings:  # Each is ended, even if another interrupt comes.
            for worker in running:
                endings.callback(worker.end)
