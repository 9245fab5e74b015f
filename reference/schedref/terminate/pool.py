"""A pool of threads that lasts for one batch."""

from collections.abc import Callable, Sequence

from schedref.runtime import Runtime


class Pool:
    def __init__(self, runtime: Runtime, names: Sequence[str]) -> None:
        self._runtime, self._names = runtime, names
        self.waiting: set[int] = set()

    def run(self, task: Callable[[int], None], items: Sequence[int]) -> dict[int, Exception]:
        """Runs the task on every item, and returns the errors by item."""
        tasks, errors = self._runtime.queue("tasks"), {}
        self.waiting = set(items)
        for entry in [*items, *(None for _ in self._names)]:
            tasks.put(entry)

        def work() -> None:
            while (item := tasks.get()) is not None:
                self.waiting.remove(item)
                try:
                    task(item)
                except Exception as error:
                    errors[item] = error

        for thread in [self._runtime.spawn(name, work) for name in self._names]:
            thread.join()
        return errors
