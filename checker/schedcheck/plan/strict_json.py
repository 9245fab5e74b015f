"""Reading JSON without losing a value to a repeated key, as `json.loads` does."""

import json
from collections.abc import Iterator
from typing import Any

from schedcheck.tla.printing import clipped

KeyPath = tuple[str | int, ...]  # These keys and indexes lead from a document's top to a value.


def parse(text: str | bytes) -> tuple[Any, list[KeyPath]]:
    """Returns the data, and the path of each key that one object gives two different values."""
    has_repeats = False

    def as_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal has_repeats
        data = dict(pairs)
        has_repeats |= len(data) < len(pairs)
        return data

    data = json.loads(text, object_pairs_hook=as_dict)
    if not has_repeats:
        return data, []
    return data, [*_repeats(json.loads(text, object_pairs_hook=tuple), ())]


def repeated(path: KeyPath) -> str:
    """Names a repeated key, for a message."""
    return f'the key "{clipped(".".join(map(str, path)), 80)}" twice, with different values'


def _repeats(data: Any, path: KeyPath) -> Iterator[KeyPath]:
    """Here each object is a tuple of its pairs."""
    if type(data) in (list, tuple):
        first: dict[str | int, Any] = {}
        for key, value in enumerate(data) if type(data) is list else data:
            # The values are compared as text, because `==` takes true for 1.
            if key in first and repr(first[key]) != repr(value):
                yield (*path, key)
            first.setdefault(key, value)
            yield from _repeats(value, (*path, key))
