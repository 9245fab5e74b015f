"""This module lets a driver run real threads, locks and queues one step at a time.

Only one thread runs at any moment, and only from one pause to the next, so the same calls
always give the same run. Nothing sleeps.
"""

import inspect
import logging
import queue
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from schedcheck import Refused
from schedcheck.virtual.clock import check_advance
from schedcheck.virtual.misuse import check_name, fits, misuse, public
from schedcheck.virtual.patching import Patch
from schedcheck.virtual.scheduler import ConductedThread, Deadlock, Scheduler, never
from schedcheck.virtual.stand_ins import stand_ins

__all__ = ["Conductor", "Deadlock"]


class Conductor:
    """A conductor runs the threads of the code under test, one at a time and in virtual time.

    The code gets its threads, locks and queues from it, or through `patch`.
    """

    @public
    def __init__(self) -> None:
        self._scheduler = Scheduler()
        self._threads = self._scheduler.threads
        self._patch: Patch | None = None

    @public
    def patch(self, *modules: ModuleType) -> None:
        """Takes over these modules' threads, locks, queues, pools and clocks, until `close()`.

        A package stands for those of its modules that are loaded.
        """
        self._patch = self._patch or Patch(stand_ins(self._scheduler), self.close)
        self._scheduler.detects_blocking = True
        self._scheduler.driver = threading.current_thread()
        self._patch.apply(modules)

    @public
    def spawn(self, name: str, function: Callable[[], object]) -> ConductedThread:
        """Starts a thread, and runs it to its first pause. The handle has `join()`."""
        if not fits(function):
            cause = f"spawn takes a name and a function of no arguments, not {function!r}"
            raise misuse(TypeError(cause))
        if inspect.iscoroutinefunction(function):
            raise misuse(TypeError("a thread cannot run an async function. Use schedcheck.aio"))
        if self.position(name) is not None:
            raise misuse(ValueError(f"the thread {name} has not ended"))
        thread = self._scheduler.add(name, function)
        self._run(thread)
        return thread

    @public
    def lock(self, name: str) -> "_Lock":
        """Returns a re-entrant lock. A thread that does not hold it pauses at `name` to take it."""
        return _Lock(self._scheduler, name)

    @public
    def queue(self, name: str, real: "queue.Queue[Any] | None" = None) -> "_Queue":
        """Returns a queue whose `get()` pauses at `name`."""
        if real is not None and not hasattr(real, "get_nowait"):
            raise misuse(TypeError(f"queue takes a name and a queue, not {real!r}"))
        return _Queue(self._scheduler, name, real or queue.Queue())

    @public
    def pause(self, place: str) -> Any:
        """Pauses the thread where a fake would do I/O, and returns the answer given to `resume`."""
        return self._scheduler.pause(place, never, is_at_a_fake=True)

    @public
    def position(self, name: str) -> str | None:
        """Returns where the thread is paused, or None if it has ended or never began."""
        check_name(name)
        return self._scheduler.position(name)

    @public
    def resume(self, name: str, answer: Any = None) -> None:
        """Runs the thread to its next pause. Raises what it raises, or `Refused` if it waits."""
        if self.position(name) is None:
            raise Refused(f"the thread {name} is not running")
        thread = self._threads[name]
        if thread.blocker():
            cycle = self.deadlock()
            raise Deadlock(cycle) if cycle else Refused(self._scheduler.waits(name))
        thread.answer = answer
        self._run(thread)

    def _run(self, thread: ConductedThread) -> None:
        if (error := self._scheduler.give_turn(thread)) is not None:
            raise error

    @public
    def settle(self) -> None:
        """Runs the threads, oldest first, until each has ended, is blocked, or is at a `pause`.

        Then it raises what one of them has raised.
        """
        self.advance(0)

    @public
    def advance(self, seconds: float) -> None:
        """Moves the clock, waking sleepers and timed waits in order, and settles after each."""
        check_advance(seconds)
        scheduler = self._scheduler
        if scheduler.current():
            raise misuse(RuntimeError("settle() and advance() are for the driver, not a thread"))
        scheduler.driver, end = (
            threading.current_thread(),
            scheduler.clock.deadline(scheduler.clock.now + seconds),
        )
        scheduler.settle()
        while scheduler.wake_next(end):
            pass
        scheduler.clock.now = end
        self._raise_an_error()

    def _raise_an_error(self) -> None:
        if self._scheduler.errors:
            raise self._scheduler.errors.pop(0)

    @public
    def deadlock(self) -> str | None:
        """Describes a cycle of threads that wait for each other, or returns None."""
        return self._scheduler.deadlock()

    @public
    def close(self) -> None:
        """Unwinds every thread, and raises any error of theirs that has not been raised yet."""
        level = logging.root.manager.disable
        try:
            if self._patch:
                logging.disable()  # Code that catches everything would log its unwinding.
            self._scheduler.close()
        finally:
            if self._patch:
                logging.disable(level)
                self._patch.undo()
        self._raise_an_error()


class _Lock:
    def __init__(self, scheduler: Scheduler, name: str) -> None:
        self._scheduler, self._name = scheduler, name
        self._real = threading.RLock()
        self.owner: str | None = None
        self.depth = 0

    @public
    def acquire(self) -> bool:
        caller = threading.current_thread().name
        if self.owner != caller:
            self._scheduler.pause(self._name, lambda: self.owner or False)
        self._real.acquire()
        self.owner, self.depth = caller, self.depth + 1
        return True

    def release(self) -> None:
        self._real.release()
        self.depth -= 1
        self.owner = self.owner if self.depth else None

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()


class _Queue:
    def __init__(self, scheduler: Scheduler, name: str, real: "queue.Queue[Any]") -> None:
        self._scheduler, self._name, self._real = scheduler, name, real
        self.put, self.qsize, self.empty = real.put_nowait, real.qsize, real.empty

    @public
    def get(self) -> Any:
        self._scheduler.pause(self._name, self._real.empty)
        return self._real.get_nowait()
