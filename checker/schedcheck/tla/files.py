"""This module reads files as people save them, and writes files whole or not at all."""

import codecs
import os
from pathlib import Path

from schedcheck.limits import LIMITS
from schedcheck.tla.errors import InputError, Location

# This variable names the folder where a cluster's worker keeps its copy of the user's files.
MIRROR = "SCHEDCHECK_MIRROR"


def read_text(path: Path, most_bytes: int = LIMITS.language.source_bytes) -> str:
    """Returns the file's text, without a byte-order mark and with Unix line ends."""
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", Location(shown(path))) from None
    if len(data) > most_bytes:
        raise InputError(f"is larger than {most_bytes >> 20} MB", Location(shown(path)))
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_text(path: Path, text: str) -> None:
    """Replaces the file in one step, so that an interrupted run never leaves half of it."""
    partial = path.with_name(f".{path.name}.{os.urandom(16).hex()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_text(text, encoding="utf-8", newline="\n")
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", Location(shown(path))) from None


def shown(path: Path) -> str:
    """Returns the path as messages give it: relative, if it is under the working folder."""
    absolute = Path(os.path.abspath(path))
    here = Path.cwd()
    if absolute.is_relative_to(here):
        return str(absolute.relative_to(here))
    return str(absolute).removeprefix(os.environ.get(MIRROR, ""))
