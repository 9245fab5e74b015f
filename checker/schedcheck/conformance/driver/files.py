"""The user's files that a driver has loaded."""

import hashlib
from contextlib import suppress
from pathlib import Path

from schedcheck.plan.checks import Check
from schedcheck.plan.imports import own_modules


def program_files(check: Check) -> list[Path]:
    """Returns the files that a driver's command names."""
    model, given = check.setup.model, check.options.driver_command
    words, folder = (
        (given, check.options.folder)
        if given
        else (model.manifest.driver.command or (), model.folder)
    )
    return [folder / word for word in words if len(word) < 256 and (folder / word).is_file()]


def digest(check: Check) -> str:
    """Returns a hash of the driver's files.

    It only decides whether a result is reported as cached. The driver is run either way.
    """
    found = hashlib.sha256(repr((check.options.driver, check.options.driver_command)).encode())
    for file in sorted({*program_files(check), *(file for _, file in own_modules())}):
        with suppress(OSError):
            found.update(file.read_bytes())
    return found.hexdigest()
