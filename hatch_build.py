"""This build hook puts the native kernel into the wheel. The wheel also works without one."""

import re
import runpy
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_BUILD = runpy.run_path(str(Path(__file__).parent / "checker/schedcheck/backends/native/build.py"))
# This is a C compiler as a Python package. On other platforms it has no wheel, and asking for it
# would fail the install.
_ZIG = (
    'ziglang>=0.13,<0.18; (sys_platform == "linux" or sys_platform == "darwin") and '
    'platform_machine in "x86_64 aarch64 arm64"'
)


class KernelHook(BuildHookInterface[Any]):
    """This hook compiles the kernel, with Zig if the system has no C compiler."""

    def dependencies(self) -> list[str]:
        return [] if _has_a_compiler() else [_ZIG]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        try:
            library = _BUILD["build"]()
        except _BUILD["NotBuilt"] as error:
            self.app.display_warning(f"No native kernel, so TLC will explore, more slowly: {error}")
            return
        build_data["artifacts"].append(library.name)
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + re.sub(r"\W", "_", sysconfig.get_platform())


def _has_a_compiler() -> bool:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "probe.c").write_text(
            "#include <pthread.h>\n#include <stdatomic.h>\nint probe;\n"
        )
        try:
            _BUILD["compile_kernel"](_BUILD["system_compiler"](), folder / "out", sources=folder)
        except _BUILD["NotBuilt"]:
            return False
    return True
