"""Where jobs run: on this machine's cores, or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Generic, NamedTuple, Self, TypeVar

from schedcheck.model.checks import Check
from schedcheck.model.options import Options
from schedcheck.report.progress import ProgressDisplay
from schedcheck.results import Progress
from schedcheck.run.workers import Lost, local_workers, run_all

T = TypeVar("T")


class Task(NamedTuple, Generic[T]):
    title: str
    check: Check  # whose files it needs
    work: Callable[[Progress], T]


class Pool:
    def __init__(self, options: Options, display: ProgressDisplay) -> None:
        self.options, self._display = options, display
        self._stack = ExitStack()
        self._cluster = None
        if options.cluster:
            from schedcheck.run.cluster import Cluster  # an optional dependency

            self._cluster = self._stack.enter_context(closing(Cluster(options.cluster)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def size(self) -> int:
        return self._cluster.size if self._cluster else local_workers()

    def run(
        self, tasks: Sequence[Task[T]], timeout: float | None
    ) -> Iterator[tuple[int, T | Lost, float]]:
        """Each task's index, answer and seconds, as they end."""
        done = 0

        def on_tick(details: dict[int, str]) -> None:
            running = [
                f"{tasks[index].title} {detail}".strip() for index, detail in details.items()
            ]
            self._display.update(done, len(tasks), running)

        works = [task.work for task in tasks]
        if self._cluster:
            answers = self._cluster.run_all(works, [task.check for task in tasks], timeout, on_tick)
        else:
            answers = run_all(works, timeout, on_tick)
        for answer in self._stack.enter_context(closing(answers)):
            done += 1
            yield answer
