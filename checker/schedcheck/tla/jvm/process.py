"""This module starts and ends the child process that hosts the JVM."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from schedcheck.tla.jvm.command import java_command
from schedcheck.tla.symbols import escaped

if TYPE_CHECKING:  # This file is loaded first and imports little, so that a JVM can start early.
    from schedcheck.tla.jvm.jar import Jar
    from schedcheck.tla.sources import Sources

# A task's arguments are lists of strings. `java/Main.java` says which.
Request = Sequence[Sequence[str]]
# A disk with fewer free bytes counts as full. SANY unpacks its modules, and does not notice a short
# write.
_LEAST_ROOM = 1 << 16


class Child:
    """A child process starts its JVM at once, and then waits for the task's arguments."""

    def __init__(self, jar: Path, task: str) -> None:
        self.purpose = os.getpid(), jar, task
        self.given: tuple[Sources, Request] | None = None
        self._temporary = tempfile.TemporaryDirectory(prefix="schedcheck-")
        self.folder = folder = Path(self._temporary.name)
        for name in ("spec", "classes", "tmp", "home/.tlaplus"):
            (folder / name).mkdir(parents=True)
        (folder / "home/.tlaplus/esc.txt").write_text("NO_STATISTICS\n")
        (folder / "hosts").write_text("127.0.0.1 localhost\n")
        with self.output.open("wb") as output:
            self.process = subprocess.Popen(
                java_command(jar, task, folder),
                cwd=folder / "spec",
                # Under the C locale, a JVM cannot name a file whose path is not ASCII.
                env={"MALLOC_ARENA_MAX": "2", **os.environ, "LC_ALL": "C.UTF-8"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE if task == "parse" else output,
                stderr=output,
                # A parser outlives a signal to the whole group, so that it can remove its folder.
                start_new_session=task == "parse",
            )

    def give(self, sources: "Sources", request: Request) -> None:
        """Copies the sources into the child's folder, and has it begin."""
        self.given = sources, request
        sources.stage(self.folder / "spec")
        self.begin(request)

    def begin(self, request: Request) -> None:
        assert self.process.stdin is not None
        # If the child has died already, its output says why.
        with suppress(BrokenPipeError), self.process.stdin as pipe:
            for strings in request:
                pipe.write(len(strings).to_bytes(4))
                pipe.writelines(len(text).to_bytes(4) + text for text in map(str.encode, strings))

    def answer(self) -> bytes:
        """Waits for a parser, and returns the last line of its standard output."""
        assert self.process.stdout is not None
        return self.process.stdout.read().rpartition(b"\n")[2]

    def close(self) -> None:
        with suppress(BrokenPipeError), self.process:
            self.process.kill()
        self._temporary.cleanup()

    def raise_if_the_disk_is_full(self) -> None:
        """Raises `OSError` if the disk is full, since the child's files may then be cut short."""
        try:
            (self.folder / "room").write_bytes(bytes(_LEAST_ROOM))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.folder)) from None

    @property
    def output(self) -> Path:
        """Returns the file that holds all that the child has printed so far, but for an answer."""
        return self.folder / "output"

    def tail(self) -> str:
        with self.output.open("rb") as output:
            output.seek(max(0, self.output.stat().st_size - 4096))
            return output.read().decode(errors="replace")


_waiting: list[Child] = []


def start_a_parser_early(jar: Path) -> None:
    """Starts a JVM for the next `start`. If none follows, `dismiss_parser` must be called."""
    if not _waiting:
        with suppress(OSError):  # `start` meets the same error again, and reports it.
            _waiting.append(Child(jar, "parse"))


def begin_parsing_early(sources: "Sources", request: Request) -> None:
    """Sets the waiting parser to work. The next `start` takes it only if it asks for the same."""
    for child in _waiting:
        child.give(sources, request)


def dismiss_parser() -> None:
    while _waiting:
        _waiting.pop().close()


@contextmanager
def start(
    jar: "Jar", sources: "Sources", task: str, request: Request, config: str = ""
) -> Iterator[Child]:
    """Runs `task` on a private copy of the sources. TLC's static state forbids reusing a JVM."""
    if _waiting and _waiting[-1].given not in (None, (sources, request)):
        dismiss_parser()
    is_waiting = _waiting and _waiting[-1].purpose == (os.getpid(), jar.path, task)
    with closing(_waiting.pop() if is_waiting else Child(jar.path, task)) as child:
        try:
            if task != "parse":
                (child.folder / "spec" / f"{sources.root}.cfg").write_text(escaped(config))
                jar.write_silent_classes(child.folder / "classes")
            if not child.given:
                child.give(sources, request)
            yield child
        except Exception:
            child.raise_if_the_disk_is_full()
            raise
        child.raise_if_the_disk_is_full()
