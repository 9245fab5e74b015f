"""These fakes replace a cluster: its clock, node list, placement, and the actor's handle."""

from types import SimpleNamespace
from typing import Any

from ray.train.v2._internal.constants import DEFAULT_WORKER_GROUP_START_TIMEOUT_S
from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError
from ray.train.v2._internal.execution.worker_group import WorkerGroupPollStatus, WorkerStatus


class Cluster:
    """This fake cluster has a clock and live nodes, and places worker groups on them."""

    def __init__(self) -> None:
        self.now = 0.0
        self.cpus: dict[int, int] = {}  # Each live node has this many CPUs.

    def nodes(self) -> list[dict[str, Any]]:
        return [
            {"NodeID": f"{node:04}", "Alive": True, "Resources": {"CPU": cpus}}
            for node, cpus in self.cpus.items()
        ]

    def has_room(self, size: int) -> bool:
        return size <= sum(self.cpus.values())

    def keeps_waiting(self, size: int, since: float) -> bool:
        """`create` would block until there is room, or until the start's time is up."""
        return not self.has_room(size) and self.now - since < DEFAULT_WORKER_GROUP_START_TIMEOUT_S

    def create(self, worker_group_context: Any, **_: Any) -> "Group":
        """Finishes a `WorkerGroup.create`. Each worker takes the first free CPU."""
        size = worker_group_context.num_workers
        if not self.has_room(size):
            raise WorkerGroupStartupTimeoutError(num_workers=size)
        free = [node for node in sorted(self.cpus) for _ in range(self.cpus[node])]
        return Group(self, free[:size])


class Group:
    """This fake worker group reports an error for each worker whose node has died."""

    def __init__(self, cluster: Cluster, nodes: list[int]) -> None:
        self._cluster, self._nodes, self._began = cluster, nodes, cluster.now

    def get_workers(self) -> list[int]:
        return self._nodes

    def poll_status(self, timeout: float | None = None) -> WorkerGroupPollStatus:
        errors = [
            None if node in self._cluster.cpus else OSError("node lost") for node in self._nodes
        ]
        return WorkerGroupPollStatus({i: WorkerStatus(not e, e) for i, e in enumerate(errors)})

    def get_latest_poll_status(self) -> None:
        return None

    def get_worker_group_state(self) -> Any:
        return SimpleNamespace(start_time=self._began, num_workers=len(self._nodes))

    def shutdown(self) -> None:
        """There is one run, so nothing else wants the CPUs."""


class Handle:
    """`handle.method.remote(...)` calls the method at once."""

    def __init__(self, actor: object) -> None:
        self._actor = actor

    def __getattr__(self, name: str) -> Any:
        return SimpleNamespace(remote=getattr(self._actor, name))
