"""What a create or a delete holds during its call to the cloud."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from schedref.runtime import Runtime


class OneLock:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.provider: AbstractContextManager[object] = runtime.lock("lock")
        self.by_node: dict[int, Any] = {}

    def creating(self, node: int) -> AbstractContextManager[object]:
        return self.provider

    def deleting(self, node: int) -> AbstractContextManager[object]:
        return self.provider


class NodeLocks(OneLock):
    def _of(self, node: int) -> Any:
        return self.by_node.setdefault(node, self._runtime.lock("node lock"))

    def deleting(self, node: int) -> AbstractContextManager[object]:
        lock: AbstractContextManager[object] = self._of(node)
        return lock


class TwoPhaseLocks(NodeLocks):
    def creating(self, node: int) -> AbstractContextManager[object]:
        return self._handed_over(node, drops_entry=False)

    def deleting(self, node: int) -> AbstractContextManager[object]:
        return self._handed_over(node, drops_entry=True)

    @contextmanager
    def _handed_over(self, node: int, drops_entry: bool) -> Iterator[None]:
        with self.provider:
            lock = self._of(node)
            lock.acquire()
            if drops_entry:
                del self.by_node[node]
        try:
            yield
        finally:
            lock.release()
