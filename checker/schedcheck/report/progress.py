"""Showing on standard error that long work is going on."""

import time
from collections.abc import Sequence
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.text import Text

from schedcheck.report.wording import printable

_FIRST_LINE_SECONDS = 3.0
_LINE_SECONDS = 10.0


class ProgressDisplay:
    """A line that is redrawn on a terminal, and a line now and then in a log."""

    def __init__(self, is_quiet: bool = False) -> None:
        self._console = Console(stderr=True, highlight=False, quiet=is_quiet)
        self._began = time.monotonic()
        self._next_line = _FIRST_LINE_SECONDS
        # No refresh thread, since workers are forked from this process.
        self._live = Live(
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def update(self, done: int, total: int, running: Sequence[str]) -> None:
        elapsed = time.monotonic() - self._began
        head = f"[{elapsed:.0f} s] {done}/{total} checks" if total else f"[{elapsed:.0f} s]"
        if self._console.is_interactive:
            lines = "\n  ".join([head, *running])
            self._live.update(
                Text(printable(lines), "dim", no_wrap=True, overflow="ellipsis"), refresh=True
            )
        elif elapsed >= self._next_line and running:
            self._next_line = elapsed + _LINE_SECONDS
            self._console.print(Text(printable(f"{head}: {'; '.join(running)}")), soft_wrap=True)
