"""The node provider: one cloud call at a time, or a batch of deletes on a pool."""

import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from schedref.runtime import Runtime
from schedref.terminate.cloud import Client, CloudError, NotFound
from schedref.terminate.locking import OneLock
from schedref.terminate.pool import Pool

T = TypeVar("T")
TRIES = 5


@dataclass(frozen=True)
class Settings:
    workers: Sequence[str] = ()  # the names of the pool's threads
    holds_lock_for_batch: bool = False
    looks_up_first: bool = False
    reads_results: bool = True
    retries_in_pool: bool = False
    gone_is_done: bool = False
    client_per_thread: bool = False


def _retried(call: Callable[[], T]) -> T:
    for _ in range(TRIES - 1):
        with suppress(BrokenPipeError):
            return call()
    return call()


class Provider:
    def __init__(
        self, connect: Callable[[], Client], locks: OneLock, runtime: Runtime, settings: Settings
    ) -> None:
        self._connect, self._settings = connect, settings
        self._shared_client = connect()
        self._own = threading.local()
        self.locks = locks
        self.pool = Pool(runtime, settings.workers)
        self.cache: set[int] = set()

    def _client(self) -> Client:
        if not self._settings.client_per_thread:
            return self._shared_client
        if not hasattr(self._own, "client"):
            self._own.client = self._connect()
        client: Client = self._own.client
        return client

    def list_nodes(self) -> set[int]:
        def once() -> set[int]:
            with self.locks.provider:
                self.cache = self._client().list()
                return set(self.cache)

        return _retried(once)

    def _look_up(self, node: int) -> bool:
        return node in self.cache or node in self.list_nodes()

    def is_running(self, node: int) -> bool:
        with self.locks.provider:
            return self._look_up(node)

    def create(self, node: int) -> None:
        def once() -> None:
            with self.locks.creating(node):
                self._client().create(node)

        _retried(once)

    def _delete(self, node: int) -> None:
        try:
            self._client().delete(node)
        except NotFound:
            if not self._settings.gone_is_done:
                raise

    def _delete_under_lock(self, node: int) -> None:
        with self.locks.deleting(node):
            self._delete(node)

    def terminate(self, node: int) -> None:
        _retried(partial(self._delete_under_lock, node))

    def terminate_all(self, nodes: Sequence[int]) -> None:
        settings = self._settings
        if not settings.workers:
            for node in nodes:
                self.terminate(node)
            return
        with self.locks.provider if settings.holds_lock_for_batch else nullcontext():
            errors = self.pool.run(self._terminate_in_pool, nodes)
        if errors and settings.reads_results:
            raise CloudError(f"nodes {sorted(errors)} were not deleted") from errors[min(errors)]

    def _terminate_in_pool(self, node: int) -> None:
        settings = self._settings
        if settings.looks_up_first:
            self._look_up(node)
        delete = self._delete if settings.holds_lock_for_batch else self._delete_under_lock
        if settings.retries_in_pool:
            _retried(partial(delete, node))
        else:
            delete(node)
