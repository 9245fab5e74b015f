"""Real threads, locks and queues, run one step at a time by a driver.

Only one thread runs at any moment, and only from one pause to the next, so the same calls
always give the same run. Nothing sleeps.
"""

import queue
import threading
from collections.abc import Callable
from typing import Any

from schedcheck import Refused

__all__ = ["Conductor", "Deadlock"]

_Blocker = Callable[[], "str | bool"]  # the thread that is waited for, or whether it must wait


class Deadlock(Refused):
    """The thread that was to go on waits, through others, for itself."""


class _Ended(BaseException):
    """Unwinds a thread when the conductor closes."""

    is_an_unwinding = True  # and so no failure of the code


class Conductor:
    """The code under test gets its threads, locks and queues from here."""

    def __init__(self) -> None:
        self._threads: dict[str, _Thread] = {}
        self._is_closed = False

    def spawn(self, name: str, function: Callable[[], object]) -> "_Thread":
        """Starts a thread, and runs it to its first pause. The handle has `join()`."""
        if self.position(name) is not None:
            raise ValueError(f"the thread {name} has not ended")
        thread = self._threads[name] = _Thread(self, name, function)
        thread.start()
        thread.await_pause()
        return thread

    def lock(self, name: str) -> "_Lock":
        """A re-entrant lock. A thread that does not hold it yet pauses at `name` to take it."""
        return _Lock(self, name)

    def queue(self, name: str, real: "queue.Queue[Any] | None" = None) -> "_Queue":
        """A queue whose `get()` pauses at `name`."""
        return _Queue(self, name, real or queue.Queue())

    def pause(self, place: str) -> Any:
        """Called by a fake at its I/O or sleep. Returns the answer that `resume` is given."""
        return self._pause(place, lambda: False)

    def _pause(self, place: str, blocker: _Blocker) -> Any:
        thread = threading.current_thread()
        if not isinstance(thread, _Thread) or thread.conductor is not self:
            if blocker():
                raise Deadlock(f"the driver's own thread would wait at {place} forever")
            return None
        if not self._is_closed:
            thread.place, thread.blocker = place, blocker
            thread.paused.release()
            thread.resumed.acquire()
        if self._is_closed:
            raise _Ended
        return thread.answer

    def position(self, name: str) -> str | None:
        """Where the thread is paused. None if it has ended, or never began."""
        return self._threads[name].place if name in self._threads else None

    def resume(self, name: str, answer: Any = None) -> None:
        """Runs the thread to its next pause. Raises what it raises, or `Refused` if it waits."""
        if self.position(name) is None:
            raise Refused(f"the thread {name} is not running")
        thread = self._threads[name]
        if thread.blocker():
            cycle = self.deadlock()
            raise Deadlock(cycle) if cycle else Refused(self._waits(name))
        thread.answer = answer
        thread.resumed.release()
        thread.await_pause()

    def _waits(self, name: str) -> str:
        thread = self._threads[name]
        other = thread.blocker()
        return f"{name} waits at {thread.place}" + (f" for {other}" if other is not True else "")

    def deadlock(self) -> str | None:
        """A cycle of threads that wait for each other, in words."""
        waits = {name: t.blocker() for name, t in self._threads.items() if t.place is not None}
        for first in waits:
            chain = [first]
            while isinstance(other := waits.get(chain[-1]), str):
                if other in chain:
                    cycle = chain[chain.index(other) :]
                    return f"Wait-for cycle: {', '.join(map(self._waits, cycle))}."
                chain.append(other)
        return None

    def close(self) -> None:
        """Unwinds every thread, wherever it is paused."""
        self._is_closed = True
        for thread in self._threads.values():
            if thread.place is not None:
                thread.resumed.release()
                thread.paused.acquire()


class _Thread(threading.Thread):
    def __init__(self, conductor: Conductor, name: str, function: Callable[[], object]) -> None:
        super().__init__(name=name, daemon=True)
        self.conductor, self._function = conductor, function
        self.place: str | None = "its start"
        self.blocker: _Blocker = lambda: False
        self.answer: Any = None
        self._error: BaseException | None = None
        self.paused, self.resumed = threading.Lock(), threading.Lock()
        self.paused.acquire()
        self.resumed.acquire()

    def run(self) -> None:
        try:
            self._function()
        except _Ended:
            pass
        except BaseException as error:
            self._error = error
        self.place = None
        self.paused.release()

    def await_pause(self) -> None:
        self.paused.acquire()
        error, self._error = self._error, None
        if error:
            raise error

    def join(self, timeout: float | None = None) -> None:
        self.conductor._pause("join", lambda: self.place is not None and self.name)


class _Lock:
    def __init__(self, conductor: Conductor, name: str) -> None:
        self._conductor, self._name = conductor, name
        self._real = threading.RLock()
        self.owner: str | None = None
        self.depth = 0

    def acquire(self) -> bool:
        caller = threading.current_thread().name
        if self.owner != caller:
            self._conductor._pause(self._name, lambda: self.owner or False)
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
    def __init__(self, conductor: Conductor, name: str, real: "queue.Queue[Any]") -> None:
        self._conductor, self._name, self._real = conductor, name, real
        self.put, self.qsize, self.empty = real.put_nowait, real.qsize, real.empty

    def get(self) -> Any:
        self._conductor._pause(self._name, self._real.empty)
        return self._real.get_nowait()
