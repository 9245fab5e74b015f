"""These classes replace those of `concurrent.futures`, and wait through the scheduler."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from concurrent.futures.thread import BrokenThreadPool
from functools import partial
from typing import Any, ClassVar

from schedcheck.virtual.primitives import Thread
from schedcheck.virtual.scheduler import Scheduler, Unwinding

# This is Python's own maximum. Its default varies with the machine, and a run must not.
_DEFAULT_WORKERS = 32


class Future(futures.Future[Any]):
    """This future waits in virtual time."""

    _scheduler: ClassVar[Scheduler]
    _numbers: ClassVar[Iterator[int]]

    def __init__(self) -> None:
        super().__init__()
        # It is the hash, so that a set of futures has the same order in every run.
        self._serial_number = next(self._numbers)
        self._worker: str | bool = True

    def __hash__(self) -> int:
        return self._serial_number

    def _pending(self) -> str | bool:
        return not self.done() and self._worker

    def result(self, timeout: float | None = None) -> Any:
        self._scheduler.wait(lambda: "Future.result", self._pending, timeout)
        return super().result(0)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self._scheduler.wait(lambda: "Future.exception", self._pending, timeout)
        return super().exception(0)


def wait(
    scheduler: Scheduler,
    fs: Iterable[futures.Future[Any]],
    timeout: float | None = None,
    return_when: str = futures.ALL_COMPLETED,
) -> Any:
    given = set(fs)

    def must_wait() -> bool:
        done, rest = futures.wait(given, 0)
        if return_when == futures.FIRST_COMPLETED:
            return bool(rest) and not done
        # This reads the attribute, since calling `exception()` would count as handling the error.
        has_failed = any(vars(future)["_exception"] is not None for future in done)
        return bool(rest) and not (has_failed and return_when == futures.FIRST_EXCEPTION)

    if return_when not in (futures.ALL_COMPLETED, futures.FIRST_COMPLETED, futures.FIRST_EXCEPTION):
        raise ValueError(f"Invalid return condition: {return_when!r}")
    scheduler.wait(lambda: "wait", must_wait, timeout)
    return futures.wait(given, 0)


def as_completed(
    scheduler: Scheduler, fs: Iterable[futures.Future[Any]], timeout: float | None = None
) -> Iterator[futures.Future[Any]]:
    given, done = [*dict.fromkeys(fs)], deque[futures.Future[Any]]()
    end = None if timeout is None else scheduler.clock.now + timeout
    for future in given:
        future.add_done_callback(done.append)
    for left in range(len(given), 0, -1):
        seconds = None if end is None else end - scheduler.clock.now
        if not scheduler.wait(lambda: "as_completed", lambda: not done, seconds):
            raise TimeoutError(f"{left} (of {len(given)}) futures unfinished")
        yield done.popleft()


class ThreadPoolExecutor(futures.Executor):
    """This pool's workers have the real pool's names. One with no work is paused at `idle`."""

    _scheduler: ClassVar[Scheduler]
    _numbers: ClassVar[Iterator[int]]
    _new_thread: ClassVar[type[Thread]]
    _new_future: ClassVar[type[Future]]

    def __init__(
        self,
        max_workers: int | None = None,
        thread_name_prefix: str = "",
        initializer: Callable[..., object] | None = None,
        initargs: tuple[Any, ...] = (),
    ) -> None:
        if max_workers is not None and max_workers <= 0:
            raise ValueError("max_workers must be greater than 0")
        if initializer is not None and not callable(initializer):
            raise TypeError("initializer must be a callable")
        self._max_workers = max_workers or _DEFAULT_WORKERS
        self._prefix = thread_name_prefix or f"ThreadPoolExecutor-{next(self._numbers) - 1}"
        self._initialize = partial(initializer, *initargs) if initializer else None
        self._jobs: deque[tuple[Future, Callable[[], object]]] = deque()
        self._threads: list[Thread] = []
        self._busy = 0
        self._shutdown = self._broken = False

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        if self._broken:
            raise BrokenThreadPool("A thread initializer failed")
        if self._shutdown:
            raise RuntimeError("cannot schedule new futures after shutdown")
        future = self._new_future()
        self._jobs.append((future, partial(fn, *args, **kwargs)))
        if len(self._threads) < min(self._max_workers, self._busy + len(self._jobs)):
            name = f"{self._prefix}_{len(self._threads)}"
            self._threads.append(self._new_thread(target=self._work, name=name))
            self._threads[-1].start()
        return future

    def _work(self) -> None:
        try:
            if self._initialize:
                self._initialize()
        except Exception:
            self._broken = True
            while self._jobs:
                self._jobs.popleft()[0].set_exception(BrokenThreadPool("An initializer failed"))
            raise
        while self._scheduler.wait(lambda: "idle", self._has_nothing_to_do, None) and self._jobs:
            if self._scheduler.is_closed:
                return
            future, job = self._jobs.popleft()
            if future.set_running_or_notify_cancel():
                self._busy += 1
                self._run(future, job)
                self._busy -= 1

    def _has_nothing_to_do(self) -> bool:
        return not (self._jobs or self._shutdown)

    def _run(self, future: Future, job: Callable[[], object]) -> None:
        worker = self._scheduler.current()
        future._worker = worker.key if worker else True
        try:
            result = job()
        except Unwinding:
            raise
        except BaseException as error:
            if not self._scheduler.is_closed:
                future.set_exception(error)
        else:
            if not self._scheduler.is_closed:
                future.set_result(result)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._shutdown = True
        while cancel_futures and self._jobs:
            future, _ = self._jobs.popleft()
            future.cancel()
        for thread in self._threads if wait else ():
            thread.join()
