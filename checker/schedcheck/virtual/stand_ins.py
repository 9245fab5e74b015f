"""This module makes the stand-ins that `Conductor.patch` puts in a module, for one conductor.

Conditions, events, semaphores, barriers, timers and queues are Python's own code, which is given
the conducted locks, threads and clock. So they behave as that version of Python's do.
"""

import _thread
import inspect
import itertools
import queue
import threading
import time
from concurrent import futures
from functools import partial
from types import FunctionType
from typing import Any

from schedcheck.virtual import executors, primitives
from schedcheck.virtual.patching import Patch
from schedcheck.virtual.scheduler import Scheduler

_PURE_SIMPLE_QUEUE = vars(queue)["_PySimpleQueue"]  # The usual one is written in C.
# Each comes after its base.
_BUILT_ON_LOCKS = (
    *(threading.Condition, threading.Event, threading.Semaphore, threading.BoundedSemaphore),
    *(threading.Barrier, threading.Timer),
    *(queue.Queue, queue.LifoQueue, queue.PriorityQueue, _PURE_SIMPLE_QUEUE),
)


def stand_ins(scheduler: Scheduler) -> dict[Any, Any]:
    """Returns a table from each real object to its stand-in."""

    def bound(kind: type, **more: Any) -> type:
        return type(
            kind.__name__, (kind,), {"_scheduler": scheduler, "_numbers": itertools.count(1)} | more
        )

    lock, thread, future = map(bound, (primitives.Lock, primitives.Thread, executors.Future))
    table = scheduler.clock.stand_ins() | {
        time.sleep: partial(_sleep, scheduler),
        threading.Lock: lock,
        _thread.allocate_lock: lock,
        threading.RLock: bound(primitives.RLock),
        threading.Thread: thread,
        threading.current_thread: partial(_current_thread, scheduler),
        threading.enumerate: partial(_enumerate, scheduler),
        threading.active_count: lambda: len(_enumerate(scheduler)),
        futures.Future: future,
        futures.wait: partial(executors.wait, scheduler),
        futures.as_completed: partial(executors.as_completed, scheduler),
    }
    scopes = _Scopes(table)
    for real in _BUILT_ON_LOCKS:
        methods = {n: scopes.rebound(f) for n, f in vars(real).items() if type(f) is FunctionType}
        # A method's super() goes on from the real class, to the stand-in for its base.
        bases: tuple[Any, ...] = (real, *(table[base] for base in real.__bases__ if base in table))
        table[real] = type(real.__name__, bases, methods)
    table[queue.SimpleQueue] = table[_PURE_SIMPLE_QUEUE]
    table[futures.ThreadPoolExecutor] = bound(
        executors.ThreadPoolExecutor,
        _new_thread=thread,
        _new_future=future,
        map=scopes.rebound(inspect.unwrap(futures.Executor.map)),
    )
    scopes.fill()
    return table


class _Scopes:
    """This holds copies of the globals of Python's own modules, with the stand-ins in them."""

    def __init__(self, table: dict[Any, Any]) -> None:
        self._table = table
        self._copies: dict[str, dict[str, Any]] = {}

    def rebound(self, function: FunctionType) -> FunctionType:
        if function.__module__ not in self._copies:
            self._copies[function.__module__] = dict(function.__globals__)
        scope = self._copies[function.__module__]
        copy = FunctionType(
            function.__code__, scope, None, function.__defaults__, function.__closure__
        )
        copy.__kwdefaults__ = function.__kwdefaults__
        return copy

    def fill(self) -> None:
        swap = Patch(self._table, lambda: None).swap
        for scope in self._copies.values():
            scope.update({name: swap(value) for name, value in scope.items()})


def _sleep(scheduler: Scheduler, seconds: float) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    if seconds:
        scheduler.wait(lambda: "sleep", lambda: True, seconds)
    else:
        scheduler.give_way()


def _current_thread(scheduler: Scheduler) -> threading.Thread:
    conducted = scheduler.current()
    return conducted.stand_in if conducted else threading.current_thread()


def _enumerate(scheduler: Scheduler) -> list[threading.Thread]:
    return [
        scheduler.driver,
        *(t.stand_in for t in scheduler.threads.values() if t.place is not None),
    ]
