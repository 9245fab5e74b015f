"""The puller, which asks each live node for its load once a round."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol


class Report(NamedTuple):
    node: int
    round: int
    load: int


Deliver = Callable[[Sequence[Report]], None]


class Connection(Protocol):
    def get_load(self, on_reply: Callable[[int], None]) -> None:
        """A failed call is only logged."""


class Lifetime:
    """Python frees nothing that is still referred to. This reports what C++ would get wrong."""

    def __init__(self, name: str, on_misuse: Callable[[str], None], exists: bool = True) -> None:
        self._name, self._on_misuse = name, on_misuse
        self.exists = exists

    def touch(self) -> None:
        if not self.exists:
            self._on_misuse(self._name)


class Puller:
    def __init__(
        self,
        live_nodes: Callable[[], set[int]],
        connect: Callable[[int], Connection],
        deliver: Deliver,
        lifetime: Lifetime,
    ) -> None:
        self._live_nodes, self._connect, self._deliver = live_nodes, connect, deliver
        self._lifetime = lifetime
        self.round = 0
        self.polled: set[int] = set()
        self.clients: dict[int, Connection] = {}
        self.buffer: list[Report] = []

    def pull(self) -> None:
        nodes = self._live_nodes()
        self.evict(self.polled - nodes)
        self.polled = nodes
        self.round += 1
        for node in sorted(nodes):
            if node not in self.clients:
                self.clients[node] = self._connect(node)
            self.clients[node].get_load(self._callback(partial(Report, node, self.round)))

    def evict(self, nodes: set[int]) -> None:
        for node in nodes:
            del self.clients[node]

    def _callback(self, report: Callable[[int], Report]) -> Callable[[int], None]:
        deliver = self._deliver  # a copy, so that the callback can outlive the puller
        return lambda load: deliver([report(load)])

    def flush(self) -> None:
        if self.buffer:
            reports, self.buffer = self.buffer, []
            self._deliver(reports)

    def destroy(self) -> None:
        self._lifetime.exists = False
        self.polled, self.clients, self.buffer = set(), {}, []


class CapturingPuller(Puller):
    def _callback(self, report: Callable[[int], Report]) -> Callable[[int], None]:
        def on_reply(load: int) -> None:
            self._lifetime.touch()
            self._received(report(load))

        return on_reply

    def _received(self, report: Report) -> None:
        self._deliver([report])


class BatchingPuller(CapturingPuller):
    def _received(self, report: Report) -> None:
        self.buffer.append(report)
