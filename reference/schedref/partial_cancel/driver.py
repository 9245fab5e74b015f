"""Holds the reference implementation against PartialCancel.tla."""

from collections.abc import Collection, Mapping
from typing import Any

from schedref.partial_cancel.resources import Fault, ResourceTree
from schedref.partial_cancel.topology import Vertex

_LATE_START, _END = 100, 3_600


class PartialCancelDriver:
    def __init__(self, constants: Mapping[str, Any]) -> None:
        listed = constants["Tree"].items()
        self.tree = ResourceTree(
            [Vertex(name, v["parent"] or None, v["type"], v["rank"]) for name, v in listed],
            constants["Filters"],
            {Fault(letter) for letter in constants["Faults"]},
            constants["ReducesUpward"],
        )
        self._late_jobs = constants["LateJobs"]
        self._failed = False
        self._client_holds: dict[int, set[str]] = {}

    def allocate(self, job: int, vertices: Collection[str]) -> None:
        # The client picks job ids, and never one that may still be in use.
        items = self.tree.resources.values()
        is_used = any(job in item.tags | item.owners | item.planner.spans.keys() for item in items)
        start = _LATE_START if job in self._late_jobs else 0
        if (
            not is_used
            and not self._client_holds.get(job)
            and self.tree.allocate(job, vertices, start, _END)
        ):
            self._client_holds[job], self._failed = set(vertices), False

    def refuse(self, request: Mapping[str, Any]) -> None:
        is_exclusive = request["shape"] == "exclusive"
        if found := self.tree.match(request["count"], request["cores"], is_exclusive, 0, _END):
            raise AssertionError(f"the request is granted, on {found}")

    def _forget(self, jobs: Collection[int], ranks: Collection[int]) -> None:
        names = {name for name, item in self.tree.resources.items() if item.vertex.rank in ranks}
        for job in jobs:
            self._client_holds[job] -= names

    def partial_cancel(self, job: int, ranks: Collection[int]) -> None:
        self._forget([job], ranks)
        self._failed = not self.tree.partial_cancel(job, ranks)

    def remove_ranks(self, ranks: Collection[int]) -> None:
        self._forget(list(self._client_holds), ranks)
        self._failed = not self.tree.remove_ranks(ranks)

    def cancel(self, job: int) -> None:
        self._client_holds.pop(job, None)
        self._failed = not self.tree.cancel(job)

    def observe(self) -> dict[str, Any]:
        items = self.tree.resources.items()
        planners = {name: item.planner for name, item in items if item.planner.total}
        return {
            "present": set(self.tree.resources),
            "alloc": {(job, name) for name, item in items for job in item.owners},
            "tags": {(job, name) for name, item in items for job in item.tags},
            "marks": {(job, name) for name, item in items for job in item.marks},
            "spans": {
                (job, name): span.counts
                for name, p in planners.items()
                for job, span in p.spans.items()
            },
            "used": {name: planner.used_at(_LATE_START) for name, planner in planners.items()},
            "total": {name: dict(planner.total) for name, planner in planners.items()},
            "failed": self._failed,
        }
