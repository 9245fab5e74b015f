"""This module compiles the kernel.

The build hook runs it on its own, so it imports no schedcheck.
"""

import hashlib
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

SOURCES = Path(__file__).with_name("kernel")
FLAGS = ("-std=c11", "-D_DEFAULT_SOURCE", "-D_DARWIN_C_SOURCE", "-pthread", "-fPIC", "-shared")
_RELEASE = ("-O2", "-fvisibility=hidden", "-s")


class NotBuilt(Exception):
    """The kernel could not be compiled. The message has what the compilers said."""


def library_path() -> Path:
    """Returns a path that has the sources' digest, so that a stale library is never loaded."""
    code = b"\0".join(file.read_bytes() for file in sorted(SOURCES.glob("*.[ch]")))
    return SOURCES.with_name(f"kernel-{hashlib.sha256(code).hexdigest()[:12]}.so")


def system_compiler() -> list[str]:
    return shlex.split(os.environ.get("CC") or "cc")


def compile_kernel(
    compiler: Sequence[str], target: Path, flags: Sequence[str] = _RELEASE, sources: Path = SOURCES
) -> None:
    """Compiles all the sources as one unit, so that any compiler inlines across the files."""
    import subprocess
    import tempfile

    with tempfile.TemporaryDirectory() as temporary:
        unit, library = Path(temporary, "all.c"), Path(temporary, "kernel.so")
        unit.write_text("".join(f"#include <{c.name}>\n" for c in sorted(sources.glob("*.c"))))
        command = [*compiler, *FLAGS, *flags, f"-I{sources}", str(unit), "-o", str(library)]
        try:
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        except OSError as error:
            raise NotBuilt(f"{compiler[0]}: {error.strerror}") from None
        if done.returncode:
            raise NotBuilt(done.stderr.strip())
        target.unlink(missing_ok=True)  # A running process may have the old file mapped.
        target.write_bytes(library.read_bytes())


def build() -> Path:
    """Builds the kernel with the system's compiler, or else with that of the `ziglang` package."""
    target, complaints = library_path(), []
    if target.exists():
        return target
    for compiler in (system_compiler(), [sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline"]):
        try:
            compile_kernel(compiler, target)
        except NotBuilt as error:
            complaints.append(str(error))
        else:
            for stale in set(target.parent.glob("kernel-*.so")) - {target}:
                stale.unlink()
            return target
    raise NotBuilt("\n".join(complaints))


if __name__ == "__main__":
    build()
