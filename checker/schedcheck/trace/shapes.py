"""Reading foreign data by the shape that the spec gives it: Python objects, JSON and ITF."""

from collections.abc import Iterable, Mapping, Sequence, ValuesView
from collections.abc import Set as AbstractSet
from dataclasses import fields, is_dataclass
from enum import Enum
from numbers import Integral
from typing import Any

from schedcheck.tla.printing import show
from schedcheck.tla.values import Boolean, Fcn, LazySet, ModelValue, Value, boolean, function, pairs


def matches(value: Value, data: Any) -> bool:
    """Whether the data is one way to write the value."""
    kind = type(value)
    if kind is type(data) and (kind is int or kind is str):
        return bool(value == data)
    if type(data) not in (list, tuple, set, frozenset, bool, int, str):
        data = _plain(data)
    if kind is tuple and isinstance(data, list | tuple) and type(data) is not _Members:
        return len(value) == len(data) and all(map(matches, value, data))
    if kind is Boolean:
        return data is bool(value)
    if kind is int:
        return isinstance(data, Integral) and not isinstance(data, bool) and value == data
    if kind is str or kind is ModelValue:
        return isinstance(data, str) and data == (value if kind is str else value.name)
    if kind is tuple or kind is Fcn:
        return _matches_function(value, data)
    if isinstance(value, LazySet):
        return matches(value.build(), data) if value.is_finite() else bool(data == show(value))
    return _matches_set(value, data)


class _Pairs:
    """A mapping whose keys may be unhashable."""

    def __init__(self, items: Iterable[Any]) -> None:
        self.items = [(key, value) for key, value in items]


def _plain(data: Any) -> Any:
    if isinstance(data, Enum):
        return _plain(data.value)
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


class _Members(tuple[Any, ...]):
    """An ITF set, whose members may be unhashable."""


_ITF_TAGS: dict[str, Any] = {
    "#bigint": int,
    "#tup": list,
    "#set": _Members,
    "#map": _Pairs,
    "#unserializable": str,
}


def _matches_set(value: frozenset[Value], data: Any) -> bool:
    if isinstance(data, str | Mapping) or not isinstance(data, Sequence | AbstractSet | ValuesView):
        return False
    unmatched = set(value)
    for item in data:
        if type(item) in (int, str) and item in value:
            unmatched.discard(item)
            continue
        found = [member for member in value if matches(member, item)]
        if not found:
            return False
        unmatched.difference_update(found)
    return not unmatched and len(data) >= len(value)


def _matches_function(value: Value, data: Any) -> bool:
    if isinstance(data, tuple) and hasattr(data, "_asdict"):
        data = data._asdict()
    items = data.items() if isinstance(data, Mapping) else getattr(data, "items", None)
    if not isinstance(data, Mapping | _Pairs) or items is None or len(items) != len(value):
        return False
    unmatched = dict(pairs(value))
    for key, item in items:
        if type(key) not in (int, str) or key not in unmatched:
            key = next((own for own in unmatched if _matches_key(own, key)), None)
        if key is None or not matches(unmatched.pop(key), item):
            return False
    return True


def _matches_key(value: Value, key: Any) -> bool:
    # JSON's keys are always strings.
    return matches(value, key) or (type(value) is int and key == str(value))


def as_value(data: Any, like: Value = None) -> Value:
    """The data as a value to show, in the shape of `like` where the two can agree."""
    data = _plain(data)
    if isinstance(data, bool):
        return boolean(data)
    if isinstance(data, str):
        return ModelValue(data) if type(like) is ModelValue else str(data)
    if isinstance(data, Integral):
        return int(data)
    parts = dict(pairs(like)) if type(like) in (tuple, Fcn) else {}
    if isinstance(data, Mapping | _Pairs):
        items = data.items() if isinstance(data, Mapping) else data.items
        keyed = [(as_value(key, next(iter(parts), None)), item) for key, item in items]
        return function({key: as_value(item, parts.get(key)) for key, item in keyed})
    if isinstance(data, AbstractSet | _Members) or (type(like) is frozenset and type(data) is list):
        member = next(iter(like), None) if type(like) is frozenset else None
        return frozenset(as_value(item, member) for item in data)
    if isinstance(data, list | tuple):
        return tuple(as_value(item, parts.get(index)) for index, item in enumerate(data, 1))
    return ModelValue(repr(data))
