"""Copies a record with some fields changed, whether it is a dataclass or a `msgspec.Struct`.

Defining a frozen dataclass takes a millisecond, and defining a Struct almost no time. So in the
modules that every command loads, the frozen records are Structs.
"""

import dataclasses
from typing import TYPE_CHECKING

import msgspec

__all__ = ["replace"]

if TYPE_CHECKING:
    from dataclasses import replace  # noqa: TID251  mypy checks its keywords, for a Struct too.
else:

    def replace(record, /, **changes):
        library = msgspec.structs if isinstance(record, msgspec.Struct) else dataclasses
        return library.replace(record, **changes)
