"""This module collects the side output of a spec: `Print`, and `EXCEPT` on a missing key.

The evaluator and the kernel both report here. A report is kept only inside `listening`, which an
engine enters while it goes through real states. It is dropped while a trace is explained, a mutant
is tried or a proof is looked for. Each remark is made once, so it does not matter who evaluates an
expression, how often, or from a memo.
"""

import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from schedcheck.tla.errors import Location
from schedcheck.tla.forms import unaliased
from schedcheck.tla.parsed import Parsed
from schedcheck.tla.printing import brief
from schedcheck.tla.scanning import code_only, line_of
from schedcheck.tla.tree import Const, Except


class Remarks:
    """Collects the remarks of one search. Printed lines go to standard error at once."""

    def __init__(self) -> None:
        self._printed: set[tuple[Location, str]] = set()
        self._missing_keys: set[tuple[Location, str]] = set()
        self._lock = threading.Lock()  # The kernel's threads report too.

    def warnings(self) -> list[tuple[Location, str]]:
        """Returns the place and message of each `EXCEPT` that missed its key, in source order."""
        with self._lock:
            return sorted(
                self._missing_keys, key=lambda w: (w[0].file, w[0].line, w[0].column, w[1])
            )

    def print(self, at: Location, line: str) -> None:
        with self._lock:
            if (at, line) not in self._printed:
                self._printed.add((at, line))
                sys.stderr.write(f"{line}\n")
                sys.stderr.flush()

    def warn(self, at: Location, text: str) -> None:
        with self._lock:
            self._missing_keys.add((at, text))

    def add_from_tlc(self, lines: Iterable[str], missing_keys: Iterable[Location]) -> None:
        """Adds TLC's remarks, except those that the evaluator beside it has already made."""
        with self._lock:
            printed = {line for _, line in self._printed}
            known = [at for at, _ in self._missing_keys]
        for line in lines:
            if line not in printed:
                self.print(Location("TLC"), line)
        for at in missing_keys:
            if not any(k.file == at.file and k.line <= at.line <= k.end_line for k in known):
                self.warn(at, _MISSING.format("a key"))


_MISSING = "EXCEPT names {} that is not there, so it changes nothing."
_listeners: list[Remarks] = []


@contextmanager
def listening() -> Iterator[Remarks]:
    """Collects the remarks of every thread of this process until the block ends."""
    _listeners.append(remarks := Remarks())
    try:
        yield remarks
    finally:
        _listeners.remove(remarks)


def first_print(parsed: Parsed) -> Location | None:
    """Returns where the user's modules first call `Print` or `PrintT`, if they do."""
    for module in parsed.sources.modules.values():
        if call := re.search(r"\bPrintT?\s*\(", code_only(module.text)):
            return module.locate(line_of(module.text, call.start()))
    return None


def report_print(at: Location, line: Callable[[], str]) -> None:
    for remarks in _listeners[-1:]:
        remarks.print(at, line())


def report_from_tlc(lines: Iterable[str], missing_keys: Iterable[Location]) -> None:
    for remarks in _listeners[-1:]:
        remarks.add_from_tlc(lines, missing_keys)


def report_missing_key(update: Except, keys_left: int) -> None:
    """Warns of a missing key, which is the first of the last `keys_left` keys of the path."""
    for remarks in _listeners[-1:]:
        # Which computed key is met first depends on the threads, so only a written one is named.
        key = unaliased(update.path[-keys_left])
        named = f"a key, {brief(key.value)}," if isinstance(key, Const) else "a key"
        remarks.warn(update.at, _MISSING.format(named))
