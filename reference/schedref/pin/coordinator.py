"""The coordinator, which shares the cluster's slots among requesters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from schedref.pin.cluster import Clock, Node, Slots, first_fit

TICK_SECONDS = 20
EXPIRY_SECONDS = 180


@dataclass
class Request:
    requester: str
    slots: int
    priority: int
    expires_at: float
    reserved: Slots = field(default_factory=Slots)


class Coordinator:
    def __init__(self, list_nodes: Callable[[], Sequence[Node]], clock: Clock) -> None:
        self._list_nodes = list_nodes
        self._clock = clock
        self._requests: dict[str, Request] = {}  # oldest first
        self.tick()

    def tick(self) -> None:
        self.nodes = self._list_nodes()
        self._last_tick = self._clock()
        self._reallocate()

    def tick_if_due(self) -> None:
        if self._clock() - self._last_tick >= TICK_SECONDS:
            self.tick()

    def request(self, requester: str, slots: int, priority: int) -> None:
        """Makes a request or renews it. Neither reads the node list again."""
        expires_at = self._clock() + EXPIRY_SECONDS
        if requester in self._requests:
            self._requests[requester].expires_at = expires_at
        else:
            self._requests[requester] = Request(requester, slots, priority, expires_at)
            self._reallocate()

    def reservation(self, requester: str, recompute: bool = False) -> Slots:
        if recompute:
            self.tick()
        request = self._requests.get(requester)
        return request.reserved.copy() if request else Slots()

    def requests(self) -> list[Request]:
        """Higher priority first, then the older."""
        return sorted(self._requests.values(), key=lambda request: -request.priority)

    def _reallocate(self) -> None:
        now = self._clock()
        self._requests = {name: r for name, r in self._requests.items() if r.expires_at > now}
        free = Slots({node.id: node.slots for node in self.nodes})
        for request in self.requests():
            request.reserved = first_fit(free, request.slots)
            free -= request.reserved
