"""The nodes, and the workers placed on them."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

Clock = Callable[[], float]
Slots = Counter[int]  # by node id


@dataclass(frozen=True)
class Node:
    id: int
    slots: int


def first_fit(available: Mapping[int, int], count: int) -> Slots:
    """Up to `count` slots, from the nodes in the order given."""
    taken = Slots()
    for node, slots in available.items():
        taken[node] = min(slots, count)
        count -= taken[node]
    return +taken


class Cluster:
    def __init__(self) -> None:
        self._nodes: dict[int, Node] = {}
        self._groups: dict[str, Slots] = {}

    def add(self, node: Node) -> None:
        self._nodes[node.id] = node

    def remove(self, node_id: int) -> None:
        del self._nodes[node_id]

    def nodes(self) -> list[Node]:
        """Largest first, then by id."""
        return sorted(self._nodes.values(), key=lambda node: (-node.slots, node.id))

    def are_alive(self, slots: Slots) -> bool:
        return slots.keys() <= self._nodes.keys()

    def group(self, owner: str) -> Slots:
        return self._groups.get(owner, Slots())

    def try_place(self, owner: str, size: int, pins: Slots | None) -> bool:
        """Places the whole group or none of it."""
        free = Slots({node.id: node.slots for node in self.nodes()})
        for group in self._groups.values():
            free -= group
        wanted = first_fit(free, size) if pins is None else pins
        if wanted.total() < size or not wanted <= free:
            return False
        self._groups[owner] = wanted
        return True

    def release(self, owner: str) -> None:
        self._groups.pop(owner, None)
