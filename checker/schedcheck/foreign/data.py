"""Foreign data in a few plain forms, whether it came as Python objects, JSON or ITF."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any


class Pairs:
    """A mapping whose keys may be unhashable."""

    def __init__(self, items: Iterable[Any]) -> None:
        self.items = [(key, value) for key, value in items]


def plain(data: Any) -> Any:
    if type(data) is dict and (len(data) != 1 or data.keys().isdisjoint(_ITF_TAGS)):
        return data
    if isinstance(data, float) and data.is_integer():  # many languages have no other number
        return int(data)
    if isinstance(data, Enum):
        return plain(data.value)
    if is_dataclass(data) and not isinstance(data, type):
        return {field.name: getattr(data, field.name) for field in fields(data)}
    if isinstance(data, dict) and len(data) == 1:
        ((tag, content),) = data.items()
        if tag in _ITF_TAGS:
            try:
                return _ITF_TAGS[tag](content)
            except (TypeError, ValueError):
                return data
    if isinstance(data, Sequence) and not isinstance(data, str | bytes | tuple):
        return list(data)
    return data


class Members(tuple[Any, ...]):
    """An ITF set, whose members may be unhashable."""


_ITF_TAGS: dict[str, Any] = {
    "#bigint": int,
    "#tup": list,
    "#set": Members,
    "#map": Pairs,
    "#unserializable": str,
}


def graph_of(data: Any) -> Sequence[tuple[Any, Any]]:
    """The keys and values of a mapping or a list."""
    if isinstance(data, Mapping | Pairs):
        return list(data.items() if isinstance(data, Mapping) else data.items)
    return list(enumerate(data, 1)) if isinstance(data, list | tuple) else []
