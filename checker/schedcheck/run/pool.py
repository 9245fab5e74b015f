"""Where jobs run: on this machine's cores, or on a cluster."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Self, TypeVar

from schedcheck.plan.options import Options
from schedcheck.report import html
from schedcheck.report.progress import ProgressDisplay
from schedcheck.run.jobs import Job
from schedcheck.run.workers import Delivery, Running, local_workers, run_all

T = TypeVar("T")


class Pool:
    """Runs jobs in worker processes or on a Dask cluster, and shows their progress."""

    def __init__(self, options: Options, display: ProgressDisplay) -> None:
        self.options, self._display = options, display
        self._stack = ExitStack()
        self._cluster = None
        if options.cluster:
            from schedcheck.run.cluster import Cluster  # Dask is an optional dependency.

            self._cluster = self._stack.enter_context(closing(Cluster(options.cluster)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def size(self) -> int:
        return self._cluster.size if self._cluster else local_workers()

    def run(self, jobs: Sequence[Job[T]], timeout: float | None) -> Iterator[Delivery[T]]:
        """Yields each part's answer as it comes. Each part has `timeout` to itself."""
        done, total = 0, sum(len(job.parts) for job in jobs)

        def on_tick(details: Running) -> None:
            running = [
                f"{jobs[index].titles[part]} {detail}".strip()
                for (index, part), detail in details.items()
            ]
            self._display.update(done, total, running)
            html.prepare_index()  # This process has nothing else to do while it waits.

        if self._cluster:
            answers = self._cluster.run_all(jobs, timeout, on_tick)
        else:
            answers = run_all(jobs, timeout, on_tick)
        for answer in self._stack.enter_context(closing(answers)):
            done += 1
            yield answer
