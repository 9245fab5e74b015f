"""A thread that watches the kernel while it runs."""

import threading
import time

from schedcheck.results import Progress, count
from schedcheck.search.exhaustive import Search

_TICK_SECONDS = 0.25
_STACK_BYTES = 1 << 20


class ProgressThread:
    """Reports a search's progress, and stops the kernel at the deadline."""

    def __init__(self, search: Search, deadline: float | None, progress: Progress) -> None:
        self._search, self._deadline, self._progress = search, deadline, progress
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> None:
        usual = threading.stack_size(_STACK_BYTES)  # The usual size is huge, for the evaluator.
        self._thread.start()
        threading.stack_size(usual)

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._thread.join()

    def _watch(self) -> None:
        began = time.monotonic()
        while not self._is_over.wait(self._pause()):
            now, counts = time.monotonic(), self._search.graph.counts
            if self._deadline is not None and now >= self._deadline:
                return self._search.kernel.stop()
            rate = f"{counts.distinct / (now - began):,.0f} a second"
            self._progress(f"{count(counts.distinct, 'state')}, {rate}, depth {counts.depth}")
        return None

    def _pause(self) -> float:
        left = _TICK_SECONDS if self._deadline is None else self._deadline - time.monotonic()
        return max(0, min(_TICK_SECONDS, left))
