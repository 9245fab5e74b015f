"""This driver holds Ray's GCPNodeProvider against Terminate.tla, with a fake cloud and sleep."""

import logging
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from googleapiclient.errors import HttpError
from ray.autoscaler._private.gcp import node_provider
from ray.autoscaler._private.gcp.node import GCPComputeNode, GCPNodeType, GCPResource

from schedcheck import Refused
from schedcheck.threads import Conductor

logging.getLogger("ray").setLevel(logging.CRITICAL)


def _name(node: int) -> str:
    return f"{node}-compute"


def _number(name: str) -> int:
    return int(name.removesuffix("-compute"))


def _http_error(status: int) -> HttpError:
    return HttpError(SimpleNamespace(status=status, reason=""), b"")


@GCPResource.register
class Cloud:
    """Each call pauses its thread until the driver says how the cloud answers."""

    def __init__(self, threads: Conductor, nodes: int) -> None:
        self._threads = threads
        self.up = set(range(1, nodes + 1))

    def _call(self, creates: int | None = None, deletes: int | None = None) -> None:
        answer = self._threads.pause("cloud")
        if answer == "fail":
            raise _http_error(500)
        is_gone = deletes is not None and deletes not in self.up
        self.up = (self.up | {creates}) - {deletes, None}
        if answer == "lose":
            raise BrokenPipeError
        if is_gone:
            raise _http_error(404)

    def list_instances(self, filters: object) -> list[GCPComputeNode]:
        self._call()
        return [GCPComputeNode({"name": _name(n), "status": "RUNNING"}, self) for n in self.up]

    def get_instance(self, node_id: str) -> GCPComputeNode:
        raise _http_error(404)  # It is asked only for a node that the last listing lacked.

    def create_instances(self, config: Any, labels: Any, count: int) -> list[tuple[object, str]]:
        self._call(creates=config["node"])
        return [({}, _name(config["node"]))]

    def delete_instance(self, node_id: str) -> object:
        self._call(deletes=_number(node_id))
        return {}


class Driver:
    provider = node_provider.GCPNodeProvider

    def __init__(self, constants: Mapping[str, Any]) -> None:
        self._threads = Conductor()
        self._cloud = cloud = Cloud(self._threads, constants["NodeCount"])
        self._names = [_name(node) for node in sorted(cloud.up)]
        self._batch, self._error = "waiting", ""

        class Offline(self.provider):
            def _construct_clients(self) -> None:
                self.resources = {GCPNodeType.COMPUTE: cloud}

        self._provider = Offline({}, "cluster")
        self._provider.lock = self._threads.lock("lock")
        self._no_sleep = patch.object(node_provider, "time", SimpleNamespace(sleep=lambda _: None))
        self._no_sleep.start()

    def _start(self, thread: str, method: Callable[..., object], *args: object) -> None:
        def run() -> None:
            outcome = "returned"
            try:
                method(*args)
            except Exception as error:
                outcome, self._error = "raised", f"{method.__name__}() raised {error!r}."
            self._batch = outcome if thread == "main" else self._batch

        self._threads.spawn(thread, run)

    def start_batch(self) -> None:
        self._batch = "running"
        self._start("main", self._provider.terminate_nodes, self._names)

    def start_create(self, node: int) -> None:
        self._start("other", self._provider.create_node, {"machineType": "", "node": node}, {}, 1)

    def start_terminate(self, node: int) -> None:
        self._start("other", self._provider.terminate_node, _name(node))

    def start_lookup(self, node: int) -> None:
        self._start("other", self._provider.is_running, _name(node))

    def start_list(self) -> None:
        self._start("other", self._provider.non_terminated_nodes, {})

    def vanish(self, node: int) -> None:
        self._cloud.up.remove(node)

    def lock(self, thread: str) -> None:
        if self._threads.position(thread) != "lock":
            raise Refused
        self._threads.resume(thread)

    def reply(self, thread: str) -> None:
        self._threads.resume(thread)

    def fail(self, thread: str) -> None:
        self._threads.resume(thread, "fail")

    def lose_reply(self, thread: str) -> None:
        self._threads.resume(thread, "lose")

    def observe(self) -> dict[str, Any]:
        return {
            "up": self._cloud.up,
            "at": {name: self._threads.position(name) or "idle" for name in ("main", "other")},
            "owner": self._provider.lock.owner or "nobody",
            "depth": self._provider.lock.depth,
            "cache": {_number(name) for name in self._provider.cached_nodes},
            "batch": self._batch,
        }

    def diagnose(self) -> str:
        return self._threads.deadlock() or self._error

    def close(self) -> None:
        self._threads.close()
        self._no_sleep.stop()
