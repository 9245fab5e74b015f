"""Holds the reference implementation against Terminate.tla."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from schedcheck import Refused
from schedcheck.threads import Conductor
from schedref.terminate.cloud import CloudError, NotFound
from schedref.terminate.locking import NodeLocks, OneLock, TwoPhaseLocks
from schedref.terminate.provider import Provider, Settings

_LOCKS = {"node": NodeLocks, "two-phase": TwoPhaseLocks}


class FakeClient:
    """Each call pauses until the driver says how the cloud answers."""

    def __init__(self, driver: "TerminateDriver") -> None:
        self._driver = driver
        maker = threading.current_thread().name
        self._name = maker if maker in driver.names else "main"

    def _call(self, effect: Callable[[], None]) -> None:
        self._driver.clients[threading.current_thread().name] = self._name
        answer = self._driver.threads.pause("cloud")
        if answer == "fail":
            raise CloudError
        try:
            effect()
        finally:
            if answer == "lose":
                raise BrokenPipeError

    def create(self, node: int) -> None:
        self._call(partial(self._driver.up.add, node))

    def delete(self, node: int) -> None:
        def effect() -> None:
            if node not in self._driver.up:
                raise NotFound
            self._driver.up.remove(node)

        self._call(effect)

    def list(self) -> set[int]:
        self._call(lambda: None)
        return set(self._driver.up)


class TerminateDriver:
    def __init__(self, constants: Mapping[str, Any]) -> None:
        self._nodes = range(1, constants["NodeCount"] + 1)
        self._workers = sorted(constants["Workers"])
        self._batch = "waiting"
        self.names = ["main", "other", *self._workers]
        self.up = set(self._nodes)
        self.clients: dict[str, str] = {}
        self.threads = Conductor()
        settings = Settings(
            workers=self._workers,
            holds_lock_for_batch=constants["Locking"] == "batch",
            looks_up_first=constants["LooksUpFirst"],
            reads_results=constants["ReadsResults"],
            retries_in_pool=constants["RetriesInPool"],
            gone_is_done=constants["GoneIsDone"],
            client_per_thread=constants["ClientPerThread"],
        )
        locks = _LOCKS.get(constants["Locking"], OneLock)(self.threads)
        self.provider = Provider(partial(FakeClient, self), locks, self.threads, settings)

    def start_batch(self) -> None:
        def tear_down() -> None:
            self._batch = "running"
            try:
                self.provider.terminate_all(self._nodes)
                self._batch = "returned"
            except CloudError:
                self._batch = "raised"

        self.threads.spawn("main", tear_down)

    def _start(self, call: Callable[..., object], *args: int) -> None:
        def run() -> None:
            with suppress(CloudError):
                call(*args)

        self.threads.spawn("other", run)

    def start_create(self, node: int) -> None:
        self._start(self.provider.create, node)

    def start_terminate(self, node: int) -> None:
        self._start(self.provider.terminate, node)

    def start_lookup(self, node: int) -> None:
        self._start(self.provider.is_running, node)

    def start_list(self) -> None:
        self._start(self.provider.list_nodes)

    def vanish(self, node: int) -> None:
        self.up.remove(node)

    def _resume(self, thread: str, place: str, answer: str | None = None) -> None:
        if self.threads.position(thread) != place:
            raise Refused(f"{thread} is not at {place}")
        self.threads.resume(thread, answer)

    def lock(self, thread: str) -> None:
        self._resume(thread, "lock")

    def lock_node(self, thread: str) -> None:
        self._resume(thread, "node lock")

    def take(self, thread: str) -> None:
        self._resume(thread, "tasks")

    def join(self) -> None:
        for worker in self._workers:
            if self.threads.position(worker) == "tasks" and not self.provider.pool.waiting:
                self.threads.resume(worker)  # it finds no more work, and ends
        while self.threads.position("main") == "join":
            self.threads.resume("main")

    def reply(self, thread: str) -> None:
        self._resume(thread, "cloud")

    def fail(self, thread: str) -> None:
        self._resume(thread, "cloud", "fail")

    def lose_reply(self, thread: str) -> None:
        self._resume(thread, "cloud", "lose")

    def wait(self) -> None:
        """The provider reads no clock."""

    def observe(self) -> dict[str, Any]:
        places = {name: self.threads.position(name) for name in self.names}
        lock: Any = self.provider.locks.provider
        return {
            "up": self.up,
            "at": {t: "idle" if at in (None, "tasks") else at for t, at in places.items()},
            "client": {
                t: self.clients[t] if at == "cloud" else "nobody" for t, at in places.items()
            },
            "owner": lock.owner or "nobody",
            "depth": lock.depth,
            "cache": self.provider.cache,
            "queued": len(self.provider.pool.waiting),
            "batch": self._batch,
        }

    def diagnose(self) -> str | None:
        with suppress(Refused):
            self.join()
        return self.threads.deadlock()

    def close(self) -> None:
        self.threads.close()
