"""Where jobs run: on this machine's cores, or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Generic, NamedTuple, Self, TypeVar

from schedcheck.plan.checks import Check
from schedcheck.plan.options import Options
from schedcheck.report.progress import ProgressDisplay
from schedcheck.results import Progress
from schedcheck.run.batches import Batch, of_one
from schedcheck.run.workers import Delivery, Running, local_workers, run_all

T = TypeVar("T")


class Task(NamedTuple, Generic[T]):
    titles: Sequence[str]  # of its parts
    check: Check  # whose files it needs
    batch: Batch[T]


def single_task(title: str, check: Check, work: Callable[[Progress], T]) -> Task[T]:
    return Task([title], check, of_one(work))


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

    def run(self, tasks: Sequence[Task[T]], timeout: float | None) -> Iterator[Delivery[T]]:
        """`timeout` is for each part of a task."""
        done, total = 0, sum(task.batch.size for task in tasks)

        def on_tick(details: Running) -> None:
            running = [
                f"{tasks[index].titles[part]} {detail}".strip()
                for (index, part), detail in details.items()
            ]
            self._display.update(done, total, running)

        batches = [task.batch for task in tasks]
        if self._cluster:
            checks = [task.check for task in tasks]
            answers = self._cluster.run_all(batches, checks, timeout, on_tick)
        else:
            answers = run_all(batches, timeout, on_tick)
        for answer in self._stack.enter_context(closing(answers)):
            done += 1
            yield answer
