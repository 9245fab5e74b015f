"""Showing on standard error that long work is going on."""

import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from schedcheck.report.wording import printable

if TYPE_CHECKING:
    from rich.live import Live

_FIRST_LINE_SECONDS = 3.0
_LEAST_PAUSE, _MOST_PAUSE = 10.0, 300.0  # A log's lines come at doubling intervals, in seconds.


class ProgressDisplay:
    """Redraws a line on a terminal, and writes a line now and then to a log."""

    def __init__(self, is_quiet: bool = False) -> None:
        self._is_quiet = is_quiet
        self._began = time.monotonic()
        self._next_line = _FIRST_LINE_SECONDS
        self._live: Live | None = None

    def __enter__(self) -> Self:
        if not self._is_quiet and sys.stderr.isatty():
            from rich.console import Console  # slow to load
            from rich.live import Live

            if (console := Console(stderr=True, highlight=False)).is_interactive:
                # No refresh thread, since workers are forked from this process.
                self._live = Live(
                    console=console,
                    auto_refresh=False,
                    transient=True,
                    redirect_stdout=False,
                    redirect_stderr=False,
                )
                self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def update(self, done: int, total: int, running: Sequence[str]) -> None:
        elapsed = time.monotonic() - self._began
        head = f"[{elapsed:.0f} s] {done}/{total} checks" if total else f"[{elapsed:.0f} s]"
        if self._live:
            from rich.text import Text

            lines = printable("\n  ".join([head, *running]))
            self._live.update(Text(lines, "dim", no_wrap=True, overflow="ellipsis"), refresh=True)
        elif elapsed >= self._next_line and running and not self._is_quiet:
            self._next_line = elapsed + min(max(elapsed, _LEAST_PAUSE), _MOST_PAUSE)
            print(printable(f"{head}: {'; '.join(running)}"), file=sys.stderr, flush=True)
