"""The server: the live nodes, the load table, and the order of start-up and shutdown."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from schedref.load_pull.loop import EventLoop, PeriodicTimer
from schedref.load_pull.puller import BatchingPuller, Connection, Lifetime, Puller, Report
from schedref.runtime import AlarmClock, Runtime


@dataclass(frozen=True)
class Settings:
    puller: type[Puller] = Puller
    has_pull_thread: bool = True
    stops_thread_first: bool = False
    init_items: int = 1
    checks_rounds: bool = False
    starts_early: bool = False
    writes_in_place: bool = False
    frees_server_first: bool = False
    pull_seconds: float = 1.0
    flush_seconds: float = 0.1


class LoadTable:
    """It has no lock: only one thread may write it."""

    def __init__(self, checks_rounds: bool) -> None:
        self._checks_rounds = checks_rounds
        self._rounds: dict[int, int] = {}
        self.loads: dict[int, int] = {}
        self.last_writer: str | None = None

    def update(self, report: Report) -> None:
        self.last_writer = threading.current_thread().name
        is_stale = self._checks_rounds and report.round <= self._rounds.get(report.node, 0)
        if report.node in self.loads and not is_stale:
            self.loads[report.node], self._rounds[report.node] = report.load, report.round


class Server:
    """With a clock it pulls by itself. With none, its owner fires each round and each flush."""

    def __init__(
        self,
        runtime: Runtime,
        connect: Callable[[EventLoop, int], Connection],
        on_misuse: Callable[[str], None],
        settings: Settings,
        clock: AlarmClock | None = None,
    ) -> None:
        self._settings = settings
        self._mutex = runtime.lock("live nodes")
        self._lifetime = Lifetime("server", on_misuse)
        self._managers = Lifetime("managers", on_misuse, exists=False)
        self.nodes: set[int] = set()
        self.table = LoadTable(settings.checks_rounds)
        self.init_left = settings.init_items
        self.main = EventLoop("main", runtime)
        self.pull_loop = EventLoop("pull", runtime) if settings.has_pull_thread else self.main
        self.puller = settings.puller(
            self._live_nodes,
            partial(connect, self.pull_loop),
            lambda reports: self.deliver(reports),
            Lifetime("puller", on_misuse),
        )
        self._timers = self._make_timers(clock) if clock else []
        self.main.post(self._initialize)
        if settings.starts_early:  # a report then queues up behind the first item of start-up
            self._start_timers()

    def _make_timers(self, clock: AlarmClock) -> list[PeriodicTimer]:
        jobs = [(self._settings.pull_seconds, self.puller.pull)]
        if isinstance(self.puller, BatchingPuller):
            jobs.append((self._settings.flush_seconds, self.puller.flush))
        return [PeriodicTimer(self.pull_loop, clock, seconds, job) for seconds, job in jobs]

    def _start_timers(self) -> None:
        for timer in self._timers:
            timer.start()

    def _cancel_timers(self) -> None:
        for timer in self._timers:
            timer.cancel()

    def _initialize(self) -> None:
        self.init_left -= 1
        if self.init_left:
            self.main.post(self._initialize)
        else:
            self._managers.exists = True
            self.table.loads = dict.fromkeys(self._live_nodes(), 0)
            if not self._settings.starts_early:
                self._start_timers()

    def _live_nodes(self) -> set[int]:
        with self._mutex:
            return set(self.nodes)

    def add_node(self, node: int) -> None:
        with self._mutex:
            self.nodes.add(node)

    def on_node_added(self, node: int) -> None:
        self.table.loads[node] = 0

    def remove_node(self, node: int) -> None:
        with self._mutex:
            self.nodes.remove(node)
        self.table.loads.pop(node, None)

    def deliver(self, reports: Sequence[Report]) -> None:
        if self._settings.has_pull_thread and not self._settings.writes_in_place:
            self.main.post(partial(self.apply, reports))
        else:
            self.apply(reports)

    def apply(self, reports: Sequence[Report]) -> None:
        self._lifetime.touch()
        self._managers.touch()
        for report in reports:
            self.table.update(report)

    def shutdown_steps(self) -> list[Callable[[], None]]:
        first = [self._destroy_puller, self._stop_pull_thread]
        last = [self.main.stop, self._destroy]
        return [
            *(first[::-1] if self._settings.stops_thread_first else first),
            *(last[::-1] if self._settings.frees_server_first else last),
        ]

    def _destroy_puller(self) -> None:
        self._cancel_timers()
        self.puller.destroy()

    def _stop_pull_thread(self) -> None:
        self._cancel_timers()
        if self._settings.has_pull_thread:
            self.pull_loop.stop()

    def _destroy(self) -> None:
        self._lifetime.exists = False
