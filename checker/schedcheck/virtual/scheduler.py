"""This is a cooperative scheduler for real threads, with a virtual clock for them to wait on.

Exactly one thread runs at any moment: the driver's own, or the one that it has given the turn. A
thread keeps the turn until it pauses, blocks or ends, and the clock moves only while the driver has
it. So the same calls always give the same interleaving. This is the controlled scheduling of tools
such as CHESS and Shuttle, except that the driver makes the choices.
"""

import math
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any

from schedcheck import Refused
from schedcheck.limits import LIMITS
from schedcheck.virtual.clock import Clock, Stalled
from schedcheck.virtual.misuse import misuse

# A blocker returns the key of the thread that is waited for, or else whether there is need to wait.
Blocker = Callable[[], "str | bool"]

_STACK_SAMPLES = 10  # A thread's stack is sampled this often before it counts as blocked.


class Deadlock(Refused):
    """The thread that was to go on is waiting, through other threads, for itself."""

    __module__ = "schedcheck.threads"


class Unwinding(BaseException):
    """This ends a thread when its conductor closes. It is not a failure of the code under test."""


class Unconducted(Stalled):
    """A thread is blocked in unpatched code, so the scheduler cannot take the turn back."""

    def __init__(self, name: str, stack: traceback.StackSummary) -> None:
        cause = f"the thread {name} is blocked on something that is not conducted"
        super().__init__(cause, is_slow=True)
        self.stack = stack
        self.add_note("".join(stack.format()))


def never() -> bool:
    return False


class ConductedThread(threading.Thread):
    """This real thread runs only while the scheduler has given it the turn."""

    def __init__(self, scheduler: "Scheduler", name: str, function: Callable[[], object]) -> None:
        super().__init__(name=name, daemon=True)
        self.scheduler, self._function = scheduler, function
        self.key = name  # No other live thread has this key.
        self.stand_in: threading.Thread = self  # The code under test sees this as the thread.
        # The thread is paused here. It is None once the thread has ended.
        self.place: str | None = "its start"
        # A thread in `Conductor.pause` goes on only when the driver resumes it.
        self.is_at_a_fake = False
        self.blocker: Blocker = never
        # This is the time, and a serial number that gives a tie to the first thread that waited.
        self.deadline: tuple[float, int] | None = None
        self.answer: Any = None
        self.error: BaseException | None = None
        self.has_the_turn = False
        self.unwindings = 0
        self.paused, self.resumed = threading.Lock(), threading.Lock()
        self.paused.acquire()
        self.resumed.acquire()

    def run(self) -> None:
        try:
            self._function()
        except Unwinding:
            pass
        except BaseException as error:
            self.error = error
        self.place, self.deadline = None, None
        self.paused.release()

    def join(self, timeout: float | None = None) -> None:
        self.scheduler.pause("join", lambda: self.place is not None and self.key)


class Scheduler:
    """The scheduler passes the turn between the driver's thread and the conducted threads."""

    def __init__(self) -> None:
        # They are in the order in which they started.
        self.threads: dict[str, ConductedThread] = {}
        self.clock = Clock()
        self.errors: list[BaseException] = []  # The driver has not been given these yet.
        self.is_closed = False
        self.detects_blocking = False
        self.driver = threading.current_thread()
        self._timed_waits = self._yields = 0

    def current(self) -> ConductedThread | None:
        thread = threading.current_thread()
        return thread if isinstance(thread, ConductedThread) and thread.scheduler is self else None

    def position(self, key: str) -> str | None:
        return self.threads[key].place if key in self.threads else None

    def add(self, name: str, function: Callable[[], object]) -> ConductedThread:
        """Adds a thread, which starts when it is first given the turn."""
        thread, copies = ConductedThread(self, name, function), 1
        while self.position(thread.key) is not None:
            copies += 1
            thread.key = f"{name}#{copies}"
        self.threads.pop(thread.key, None)
        self.threads[thread.key] = thread
        return thread

    def give_turn(self, thread: ConductedThread) -> BaseException | None:
        """Runs the thread to its next pause, and returns the exception that it raised, if any."""
        thread.has_the_turn = True
        if thread.ident is None:
            thread.start()
        else:
            thread.resumed.release()
        self._await_pause(thread)
        thread.has_the_turn = False
        error, thread.error = thread.error, None
        return error

    def _await_pause(self, thread: ConductedThread) -> None:
        last, looks = None, 0
        while not thread.paused.acquire(
            timeout=LIMITS.virtual_time.blocked_seconds / _STACK_SAMPLES
        ):
            frame = sys._current_frames().get(thread.ident or 0)
            if frame and self.detects_blocking:
                here = frame, frame.f_lasti
                last, looks = here, looks + 1 if here == last else 1
                if looks >= _STACK_SAMPLES and frame.f_code is not Scheduler._await_pause.__code__:
                    raise Unconducted(thread.key, traceback.extract_stack(frame))

    def pause(self, place: str, blocker: Blocker, is_at_a_fake: bool = False) -> Any:
        """Gives up the turn, whether or not the thread must wait."""
        thread = self.current()
        if thread is None:
            if blocker():
                raise Deadlock(f"the driver's own thread would wait at {place} forever")
            return None
        if not self.is_closed:
            thread.place, thread.blocker, thread.is_at_a_fake = place, blocker, is_at_a_fake
            thread.paused.release()
            thread.resumed.acquire()
        if self.is_closed:
            thread.unwindings += 1
            if thread.unwindings > LIMITS.virtual_time.unwindings:
                thread.paused.release()
                thread.resumed.acquire()  # Nothing releases this, so the thread is abandoned.
            raise Unwinding
        return thread.answer

    def wait(self, place: Callable[[], str], blocker: Blocker, seconds: float | None) -> bool:
        """Waits, giving up the turn only if it must. Returns False if the time ran out."""
        if not blocker() or (seconds is not None and seconds <= 0):
            return not blocker()
        deadline = math.inf
        # TIMEOUT_MAX stands for no limit.
        if seconds is not None and seconds < threading.TIMEOUT_MAX:
            deadline = self.clock.deadline(self.clock.now + seconds)
        thread = self.current()
        if thread is None:
            self._run_the_others(place(), blocker, deadline)
            return not blocker()
        if deadline < math.inf:
            self._timed_waits += 1
            thread.deadline = deadline, self._timed_waits
        self.pause(place(), blocker)
        thread.deadline = None
        return not blocker()

    def give_way(self) -> None:
        """Implements `sleep(0)`, which lets the other threads run."""
        if self.current():
            self._yields += 1
            self.pause("sleep", never)
        elif threading.current_thread() is self.driver:
            self.settle()

    def _run_the_others(self, place: str, blocker: Blocker, deadline: float) -> None:
        """Runs the threads and moves the clock, while the driver's own thread has to wait."""
        if threading.current_thread() is not self.driver:
            name = threading.current_thread().name
            raise misuse(RuntimeError(f"{name} is not conducted: patch the module that starts it"))
        jumps = 0
        self.settle()
        while blocker() and self.wake_next(deadline):
            jumps += 1
            if jumps >= LIMITS.virtual_time.clock_jumps and deadline == math.inf:
                cause = f"the driver's own thread still waits at {place} after {jumps:,} timers"
                raise Stalled(f"{cause}. {self.describe_threads()}", is_slow=True)
        if blocker():
            if deadline == math.inf:
                cause = f"the driver's own thread would wait at {place} forever."
                raise Deadlock(f"{cause} {self.deadlock() or self.describe_threads()}".strip())
            self.clock.now = deadline

    def _waiting(self) -> list[ConductedThread]:
        live = (t for t in self.threads.values() if t.place is not None and not t.has_the_turn)
        return [] if self.is_closed else [*live]

    def settle(self) -> None:
        """Runs the threads in turn until each has ended, is blocked, or waits for the driver."""
        self._yields, has_moved = 0, True
        while has_moved:
            has_moved = False
            for thread in self._waiting():
                if thread.place is not None and not thread.is_at_a_fake and not thread.blocker():
                    has_moved = True
                    self._run(thread)
            if self._yields > (most := LIMITS.virtual_time.yields):
                cause = f"the threads have not settled after {most:,} calls of sleep(0)"
                raise Stalled(f"{cause}. {self.describe_threads()}", is_slow=True)

    def _run(self, thread: ConductedThread) -> None:
        thread.answer = None
        if (error := self.give_turn(thread)) is not None:
            self.errors.append(error)

    def wake_next(self, latest: float) -> bool:
        """Ends the timed wait that is due first, if it is due by then, and settles."""
        timed = {thread.deadline: thread for thread in self._waiting() if thread.deadline}
        if not timed or min(timed)[0] > latest:
            return False
        self.clock.now = min(timed)[0]
        self._run(timed[min(timed)])
        self.settle()
        return True

    def waits(self, key: str) -> str:
        thread = self.threads[key]
        other = thread.blocker()
        return f"{key} waits at {thread.place}" + (f" for {other}" if type(other) is str else "")

    def describe_threads(self) -> str:
        said = ", ".join(self.waits(thread.key) for thread in self._waiting())
        return said and f"Threads: {said}."

    def deadlock(self) -> str | None:
        """Describes a cycle in the wait-for graph of the threads, if there is one."""
        live = (t for t in self.threads.values() if t.place is not None and not t.deadline)
        waits = {thread.key: thread.blocker() for thread in live}
        for first in waits:
            chain = [first]
            while isinstance(other := waits.get(chain[-1]), str):
                if other in chain:
                    cycle = chain[chain.index(other) :]
                    return f"Wait-for cycle: {', '.join(map(self.waits, cycle))}."
                chain.append(other)
        return None

    def close(self) -> None:
        waiting, self.is_closed = self._waiting(), True
        for thread in waiting:
            if thread.ident is None:
                thread.place = None
            else:
                # An error in its clean-up comes of being unwound, so it is dropped.
                self.give_turn(thread)
