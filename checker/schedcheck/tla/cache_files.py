"""A cache entry is a file that holds a checksum and then its text."""

import hashlib
from pathlib import Path

from schedcheck.tla.files import write_text


def read_entry(path: Path) -> str | None:
    """Returns the text, or None if the entry is missing, damaged, or had another name."""
    try:
        checksum, _, text = path.read_text(encoding="utf-8").partition("\n")
    except (OSError, ValueError):
        return None
    return text if checksum == _checksum(path, text) else None


def write_entry(path: Path, text: str) -> None:
    write_text(path, f"{_checksum(path, text)}\n{text}")


def _checksum(path: Path, text: str) -> str:
    return hashlib.sha256(f"{path.name}\n{text}".encode()).hexdigest()
