"""This module runs the PlusCal translator as a command, which is far quicker than through JPype.

The command gives only the new text. `pcal` also gives the causes of a failure, and the algorithm's
line behind each line of the translation.
"""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from schedcheck.tla.jvm import runtime


@contextmanager
def translating(jar: Path, module: str, text: str) -> Iterator[Callable[[], str | None]]:
    """Starts to translate. The function waits for the new text, which is None after a failure."""
    with tempfile.TemporaryDirectory(prefix="schedcheck-") as folder:
        file = Path(folder, f"{module}.tla")
        file.write_text(text, encoding="utf-8")
        command = [str(runtime.java_command()), *runtime.options(Path(folder), jar, "parse")]
        command += ["-cp", str(jar), "pcal.trans", "-nocfg", file.name]
        with subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **runtime.ENVIRONMENT},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as java:

            def translated() -> str | None:
                # A failure may leave the file as it was, which must not pass for a translation.
                is_written = f"New file {file.name} written".encode() in java.communicate()[0]
                return file.read_text(encoding="utf-8") if is_written else None

            try:
                yield translated
            finally:
                java.kill()
