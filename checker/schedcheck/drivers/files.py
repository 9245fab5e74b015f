"""The user's files that a driver has loaded."""

import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import schedcheck
from schedcheck.model.checks import Check

_INSTALLED = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), schedcheck.__path__[0])


def loaded_modules() -> Iterator[tuple[str, Path]]:
    """Those that are not part of Python's installation."""
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if (
            isinstance(file, str)
            and not file.startswith(_INSTALLED)
            and not name.endswith("main__")
        ):
            yield name, Path(file)


def program_files(check: Check) -> list[Path]:
    """The files that a driver's command names."""
    model, given = check.setup.model, check.options.driver_command
    words, folder = (
        (given, check.options.folder)
        if given
        else (model.manifest.driver.command or (), model.folder)
    )
    return [folder / word for word in words if len(word) < 256 and (folder / word).is_file()]


def digest(check: Check) -> str:
    """It only decides whether a result is called cached. The driver is run either way."""
    found = hashlib.sha256(repr((check.options.driver, check.options.driver_command)).encode())
    for file in sorted({*program_files(check), *(file for _, file in loaded_modules())}):
        with suppress(OSError):
            found.update(file.read_bytes())
    return found.hexdigest()
