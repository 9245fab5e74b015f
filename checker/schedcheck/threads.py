"""Real threads, locks and queues, run one step at a time by a driver.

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
from schedcheck.virtual.baton import Baton, ConductedThread, Deadlock, never
from schedcheck.virtual.clock import check_advance
from schedcheck.virtual.misuse import check_name, fits, misuse, public
from schedcheck.virtual.patching import Patch
from schedcheck.virtual.stand_ins import stand_ins

__all__ = ["Conductor", "Deadlock"]


class Conductor:
    """The code under test gets its threads, locks and queues from here."""

    @public
    def __init__(self) -> None:
        self._baton = Baton()
        self._threads = self._baton.threads
        self._patch: Patch | None = None

    @public
    def patch(self, *modules: ModuleType) -> None:
        """Until `close()`, their threads, locks, queues, pools, sleeps and clocks are conducted.

        A package stands for those of its modules that are loaded.
        """
        self._patch = self._patch or Patch(stand_ins(self._baton), self.close)
        self._baton.minds_blocking = True
        self._baton.driver = threading.current_thread()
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
        thread = self._baton.add(name, function)
        self._run(thread)
        return thread

    @public
    def lock(self, name: str) -> "_Lock":
        """A re-entrant lock. A thread that does not hold it yet pauses at `name` to take it."""
        return _Lock(self._baton, name)

    @public
    def queue(self, name: str, real: "queue.Queue[Any] | None" = None) -> "_Queue":
        """A queue whose `get()` pauses at `name`."""
        if real is not None and not hasattr(real, "get_nowait"):
            raise misuse(TypeError(f"queue takes a name and a queue, not {real!r}"))
        return _Queue(self._baton, name, real or queue.Queue())

    @public
    def pause(self, place: str) -> Any:
        """Called by a fake at its I/O or sleep. Returns the answer that `resume` is given."""
        return self._baton.pause(place, never, is_at_a_fake=True)

    @public
    def position(self, name: str) -> str | None:
        """Where the thread is paused. None if it has ended, or never began."""
        check_name(name)
        return self._baton.position(name)

    @public
    def resume(self, name: str, answer: Any = None) -> None:
        """Runs the thread to its next pause. Raises what it raises, or `Refused` if it waits."""
        if self.position(name) is None:
            raise Refused(f"the thread {name} is not running")
        thread = self._threads[name]
        if thread.blocker():
            cycle = self.deadlock()
            raise Deadlock(cycle) if cycle else Refused(self._baton.waits(name))
        thread.answer = answer
        self._run(thread)

    def _run(self, thread: ConductedThread) -> None:
        if (error := self._baton.give_turn(thread)) is not None:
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
        baton = self._baton
        if baton.current():
            raise misuse(RuntimeError("settle() and advance() are for the driver, not a thread"))
        baton.driver, end = (
            threading.current_thread(),
            baton.clock.deadline(baton.clock.now + seconds),
        )
        baton.settle()
        while baton.wake_next(end):
            pass
        baton.clock.now = end
        self._raise_an_error()

    def _raise_an_error(self) -> None:
        if self._baton.errors:
            raise self._baton.errors.pop(0)

    @public
    def deadlock(self) -> str | None:
        """A cycle of threads that wait for each other, in words."""
        return self._baton.deadlock()

    @public
    def close(self) -> None:
        """Unwinds every thread, wherever it is paused. Raises an error that nothing has raised."""
        level = logging.root.manager.disable
        try:
            if self._patch:
                logging.disable()  # code that catches everything would log its unwinding
            self._baton.close()
        finally:
            if self._patch:
                logging.disable(level)
                self._patch.undo()
        self._raise_an_error()


class _Lock:
    def __init__(self, baton: Baton, name: str) -> None:
        self._baton, self._name = baton, name
        self._real = threading.RLock()
        self.owner: str | None = None
        self.depth = 0

    @public
    def acquire(self) -> bool:
        caller = threading.current_thread().name
        if self.owner != caller:
            self._baton.pause(self._name, lambda: self.owner or False)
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
    def __init__(self, baton: Baton, name: str, real: "queue.Queue[Any]") -> None:
        self._baton, self._name, self._real = baton, name, real
        self.put, self.qsize, self.empty = real.put_nowait, real.qsize, real.empty

    @public
    def get(self) -> Any:
        self._baton.pause(self._name, self._real.empty)
        return self._real.get_nowait()
