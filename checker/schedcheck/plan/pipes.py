"""Copies of the inputs that can be read only once, such as standard input and named pipes.

Planning, a worker process, a cluster and a later `replay` each open an input anew. A pipe would
give each of them only what the others had left, so it is copied to a file before any of them runs.
"""

import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from schedcheck.plan.options import Options
from schedcheck.records import replace
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.files import shown

STANDARD_INPUT = Path("-")
# These name another file in each process, even when a regular file is behind them.
_DESCRIPTOR = re.compile(r"/dev/stdin|/(dev|proc/self)/fd/\d+")
_CHUNK_BYTES = 1 << 20
_DIGEST_LENGTH = 12


class PipeCopies:
    """Keeps each copy in a folder under `out` that is named after the copy's content."""

    def __init__(self, out: Path) -> None:
        self._folder = out / "piped"
        self._copies: dict[Path, Path] = {}
        self._new_folders: list[Path] = []

    def file(self, path: Path) -> Path:
        """Returns the path itself if it can be read again, and a copy of it otherwise."""
        if path not in self._copies and _is_read_once(path):
            try:
                self._copies[path] = self._copy(path)
            except OSError as error:
                cause = f"cannot be copied to {shown(self._folder)}: {error.strerror}"
                raise InputError(cause, Location(str(path))) from None
        return self._copies.get(path, path)

    def options(self, options: Options) -> Options:
        """Returns the options with a copy in the place of each pipe that they name."""
        config, constants = options.config, options.constants_from
        return replace(
            options,
            config=config and self.file(config),
            constants_from=constants and self.file(constants),
        )

    def discard(self) -> None:
        """Removes the copies, except those that an earlier run had left for its own traces."""
        for folder in self._new_folders:
            shutil.rmtree(folder, ignore_errors=True)

    def _copy(self, path: Path) -> Path:
        name = "stdin" if path == STANDARD_INPUT else path.name
        digest = hashlib.sha256(os.fsencode(name))
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            with Path(scratch, name).open("wb") as copy:
                for chunk in _chunks(path):
                    digest.update(chunk)
                    copy.write(chunk)
            folder = self._folder / digest.hexdigest()[:_DIGEST_LENGTH]
            if not folder.exists():
                self._new_folders.append(folder)
            folder.mkdir(exist_ok=True)
            return Path(scratch, name).replace(folder / name)


def _is_read_once(path: Path) -> bool:
    is_a_descriptor = path == STANDARD_INPUT or _DESCRIPTOR.fullmatch(os.path.abspath(path))
    return bool(is_a_descriptor) or (os.path.exists(path) and path.is_fifo())


def _chunks(path: Path) -> Iterator[bytes]:
    if path == STANDARD_INPUT:
        if sys.stdin is None:
            raise InputError("standard input is closed", Location(str(path)))
        yield from iter(partial(sys.stdin.buffer.read, _CHUNK_BYTES), b"")
    else:
        try:
            file = path.open("rb")
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}", Location(str(path))) from None
        with file:
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")
