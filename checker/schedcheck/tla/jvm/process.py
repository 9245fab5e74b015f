"""Starting and ending the child process that hosts the JVM."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from schedcheck.tla.jvm.jar import Jar
from schedcheck.tla.sources import Sources


@dataclass(frozen=True)
class Child:
    process: "subprocess.Popen[bytes]"
    folder: Path

    @property
    def output(self) -> Path:
        """All that the child has printed so far."""
        return self.folder / "output"

    def tail(self) -> str:
        with self.output.open("rb") as output:
            output.seek(max(0, self.output.stat().st_size - 4096))
            return output.read().decode(errors="replace")


@contextmanager
def start(
    jar: Jar, sources: Sources, task: str, arguments: list[str], config: str = ""
) -> Iterator[Child]:
    """Run `task` on a private copy of the sources. TLC's static state forbids reusing a JVM."""
    with tempfile.TemporaryDirectory(prefix="schedcheck-") as temporary:
        folder = Path(temporary)
        for name in ("spec", "classes", "tmp", "home/.tlaplus"):
            (folder / name).mkdir(parents=True)
        sources.stage(folder / "spec")
        (folder / "spec" / f"{sources.root}.cfg").write_text(config, encoding="utf-8")
        (folder / "home/.tlaplus/esc.txt").write_text("NO_STATISTICS\n")
        (folder / "hosts").write_text("127.0.0.1 localhost\n")
        jar.write_silent_classes(folder / "classes")
        request = {"parent": os.getpid(), "jar": str(jar.path), "task": task, "args": arguments}
        with (folder / "output").open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "schedcheck.tla.jvm.child", json.dumps(request)],
                cwd=folder / "spec",
                env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        try:
            yield Child(process, folder)
        finally:
            process.kill()
            process.wait()
