"""Holds the reference implementation against LoadPull.tla."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from schedcheck.threads import Conductor
from schedref.load_pull.loop import EventLoop, Job
from schedref.load_pull.puller import BatchingPuller, CapturingPuller, Puller, Report
from schedref.load_pull.server import Server, Settings


class FakeConnection(NamedTuple):
    driver: "LoadPullDriver"
    loop: EventLoop
    node: int

    def get_load(self, on_reply: Callable[[int], None]) -> None:
        driver = self.driver
        report = Report(self.node, driver.server.puller.round, driver.loads[self.node])
        driver.network[report] = partial(self.loop.post, partial(on_reply, report.load))
        driver.server.unapplied.add(report)


class FakeClock:
    """Any timer may be late, so the driver says which one goes off next."""

    def __init__(self) -> None:
        self.alarms: dict[float, Job] = {}  # by their delay

    def call_later(self, seconds: float, callback: Job) -> None:
        assert seconds not in self.alarms, "a timer was started twice"
        self.alarms[seconds] = callback


class WatchedServer(Server):
    def __init__(self, *arguments: Any) -> None:
        self.unapplied: set[Report] = set()
        super().__init__(*arguments)

    def apply(self, reports: Sequence[Report]) -> None:
        self.unapplied -= set(reports)
        super().apply(reports)


class LoadPullDriver:
    def __init__(self, constants: Mapping[str, Any]) -> None:
        self._nodes = constants["Nodes"]
        self._misused: set[str] = set()
        self.loads = Counter[int]()
        self.network: dict[Report, Job] = {}
        self.threads = Conductor()
        puller = CapturingPuller if constants["CapturesPuller"] else Puller
        self._settings = settings = Settings(
            puller=BatchingPuller if constants["Batches"] else puller,
            has_pull_thread=constants["HasPullThread"],
            stops_thread_first=constants["StopsThreadFirst"],
            init_items=constants["InitItems"],
            checks_rounds=constants["Batches"],
            starts_early=constants["StartsEarly"],
            # A user's copy of the spec may be older than these two.
            writes_in_place=constants.get("WritesInPlace", False),
            frees_server_first=constants.get("FreesServerFirst", False),
        )
        self.clock = FakeClock()
        connect = partial(FakeConnection, self)
        self.server = WatchedServer(self.threads, connect, self._misused.add, settings, self.clock)
        self._shutdown = iter(self.server.shutdown_steps())
        for node in constants["InitiallyAlive"]:
            self.join(node)

    def _run_next(self, loop: EventLoop) -> None:
        """One job, through any mutex that it takes."""
        self.threads.resume(loop.name)
        while self.threads.position(loop.name) not in ("queue", None):
            self.threads.resume(loop.name)

    def _fire(self, loop: EventLoop, job: Job) -> None:
        loop.fire(job)
        self._run_next(loop)

    def join(self, node: int) -> None:
        self._fire(self.server.main, partial(self.server.add_node, node))

    def register(self, node: int) -> None:
        self._fire(self.server.main, partial(self.server.on_node_added, node))

    def die(self, node: int) -> None:
        self._fire(self.server.main, partial(self.server.remove_node, node))

    def change_load(self, node: int) -> None:
        self.loads[node] += 1

    def _age(self, report: Report) -> int:
        return self.server.puller.round - report.round

    def _on_its_way(self, node: int, age: int) -> Report:
        return next(p for p in self.network if (p.node, self._age(p)) == (node, age))

    def fail_pull(self, node: int, age: int) -> None:
        report = self._on_its_way(node, age)
        del self.network[report]
        self.server.unapplied.remove(report)

    def reply(self, node: int, age: int) -> None:
        self.network.pop(self._on_its_way(node, age))()

    def _let_pass(self, seconds: float) -> None:
        """Nothing happens unless the server has set that timer."""
        if alarm := self.clock.alarms.pop(seconds, None):
            alarm()
            self._run_next(self.server.pull_loop)

    def pull(self) -> None:
        # The spec's clock waits while a third round would overlap.
        if not any(map(self._age, self.server.unapplied)):
            self._let_pass(self._settings.pull_seconds)

    def flush(self) -> None:
        self._let_pass(self._settings.flush_seconds)

    def handle_reply(self) -> None:
        self._run_next(self.server.pull_loop)

    def initialize(self) -> None:
        self._run_next(self.server.main)

    apply = initialize

    def shut_down(self, part: str) -> None:
        next(self._shutdown)()
        server = self.server
        has_pull_thread = server.pull_loop is not server.main
        if part == "main thread" or (part == "pull thread" and has_pull_thread):
            self._run_next(server.main if part == "main thread" else server.pull_loop)
        if self.threads.position(server.pull_loop.name) is None:
            self.network.clear()

    def _seen(self, report: Report) -> dict[str, int]:
        return {"node": report.node, "age": self._age(report), "load": report.load}

    def observe(self) -> dict[str, Any]:
        server = self.server
        return {
            "alive": server.nodes,
            "polled": server.puller.polled,
            "clients": set(server.puller.clients),
            "network": [*map(self._seen, self.network)],
            "buffer": [*map(self._seen, server.puller.buffer)],
            "initLeft": server.init_left,
            "table": {node: server.table.loads.get(node, -1) for node in self._nodes},
            "writer": server.table.last_writer or "main",
            "misused": self._misused,
        }

    def close(self) -> None:
        self.threads.close()
