"""This module runs the PlusCal translator as a command, which is far quicker than through JPype.

The command gives only the new text. Through JPype, in `pcal.py`, the translator also gives the
cause of a failure, and the algorithm's line behind each line of the translation.
"""

import os
import subprocess
import tempfile
from pathlib import Path

from schedcheck.tla.jvm import runtime


class TranslatorProcess:
    """This process translates a private copy of one module. Starting it may raise `OSError`."""

    def __init__(self, jar: Path, module: str, text: str) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="schedcheck-")
        folder = Path(self._temporary.name)
        self._file, self._output = folder / f"{module}.tla", folder / "output"
        self._file.write_text(text, encoding="utf-8")
        command = [runtime.java_command(), *runtime.options(folder, jar, "parse"), "-cp", str(jar)]
        with self._output.open("wb") as output:
            self._process = subprocess.Popen(
                [*command, "pcal.trans", "-nocfg", self._file.name],
                cwd=folder,
                env={**os.environ, **runtime.ENVIRONMENT},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )

    def text(self) -> str | None:
        """Waits for the module's new text, which is None after a failure."""
        self._process.wait()
        # A failure leaves the file as it was, which must not pass for a fresh translation.
        is_written = f"New file {self._file.name} written".encode() in self._output.read_bytes()
        return self._file.read_text(encoding="utf-8") if is_written else None

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._temporary.cleanup()
