"""This module starts and ends the child process that hosts the JVM."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from schedcheck import machine
from schedcheck.tla.errors import NO_ROOM
from schedcheck.tla.jvm import runtime
from schedcheck.tla.jvm.jar import Jar
from schedcheck.tla.sources import Sources
from schedcheck.tla.symbols import escaped

# A disk with fewer free bytes counts as full. SANY unpacks its modules, and does not notice a short
# write.
_LEAST_ROOM = 1 << 16


class Child:
    """A child process starts its JVM at once, and then waits for the task's arguments."""

    def __init__(self, jar: Path, task: str) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="schedcheck-")
        self.folder = folder = Path(self._temporary.name)
        for name in ("spec", "classes", "tmp", "home/.tlaplus"):
            (folder / name).mkdir(parents=True)
        (folder / "home/.tlaplus/esc.txt").write_text("NO_STATISTICS\n")
        (folder / "hosts").write_text("127.0.0.1 localhost\n")
        # The machine's limits come last, so that they win over the usual sizes.
        limits = [] if task == "parse" else machine.jvm_options()
        options = runtime.options(folder, jar, task) + limits
        request = {"parent": os.getpid(), "jar": str(jar), "task": task, "options": options}
        import_path = os.pathsep.join(map(os.path.abspath, sys.path))
        settings = {"PYTHONPATH": import_path, **runtime.ENVIRONMENT}
        with self.output.open("wb") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "schedcheck.tla.jvm.child", json.dumps(request)],
                cwd=folder / "spec",
                env={"MALLOC_ARENA_MAX": "2", **os.environ, **settings},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                # A parser outlives a signal to the whole group, so that it can remove its folder.
                start_new_session=task == "parse",
            )

    def begin(self, sources: Sources, arguments: Sequence[object]) -> None:
        """Copies the sources into the child's folder, and sends it the task's arguments."""
        sources.stage(self.folder / "spec")
        assert self.process.stdin is not None
        # If the child has died already, its output says why.
        with suppress(BrokenPipeError), self.process.stdin as pipe:
            pipe.write(f"{json.dumps(arguments)}\n".encode())

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._temporary.cleanup()

    def raise_if_the_disk_is_full(self) -> None:
        """Raises `OSError` if the disk is full, since the child's files may then be cut short."""
        try:
            if (status := self.process.poll()) and status in NO_ROOM:
                raise OSError(status, os.strerror(status))
            (self.folder / "room").write_bytes(bytes(_LEAST_ROOM))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.folder)) from None

    @property
    def output(self) -> Path:
        """Returns the file that holds all that the child has printed so far."""
        return self.folder / "output"

    def tail(self) -> str:
        with self.output.open("rb") as output:
            output.seek(max(0, self.output.stat().st_size - 4096))
            return output.read().decode(errors="replace")


@contextmanager
def start(
    jar: Jar, sources: Sources, task: str, arguments: Sequence[object], config: str = ""
) -> Iterator[Child]:
    """Runs `task` on a private copy of the sources. TLC's static state forbids reusing a JVM."""
    with closing(Child(jar.path, task)) as child:
        try:
            if task != "parse":
                (child.folder / "spec" / f"{sources.root}.cfg").write_text(escaped(config))
                jar.write_silent_classes(child.folder / "classes")
            child.begin(sources, arguments)
            yield child
        except Exception:
            child.raise_if_the_disk_is_full()
            raise
        child.raise_if_the_disk_is_full()
