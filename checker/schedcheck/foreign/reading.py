"""Turning logged data into values: by the set that it must be in, or by values like it."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from schedcheck.foreign.data import Members, Pairs, graph_of, plain
from schedcheck.foreign.lookup import Index, index_of
from schedcheck.foreign.matching import as_value, matches, matches_key
from schedcheck.tla import sets
from schedcheck.tla.errors import InputError
from schedcheck.tla.printing import brief, clipped, in_reading_order
from schedcheck.tla.values import (
    LazySet,
    ModelValue,
    Value,
    boolean,
    function,
    is_function,
    is_set,
    kind,
    pairs,
)


def members_matching(members: Value, data: Any) -> list[Value]:
    """Returns the members that the data can stand for, without listing a lazy set."""
    data = plain(data)
    if type(data) in (int, str) and data in members:
        return [data]
    return [item for item in dict.fromkeys(_readings(members, data)) if matches(item, data)]


def _readings(members: Value, data: Any) -> Iterator[Value]:
    is_list = isinstance(data, list | tuple | set | frozenset)
    match members:
        case sets.Powerset():
            yield from map(frozenset, _each(members.base, data) if is_list else ())
        case sets.Sequences():
            yield from _each(members.base, data) if is_list else ()
        case sets.Functions():
            yield from _functions(members, data)
        case sets.Union():
            yield from (item for part in members.parts for item in members_matching(part, data))
        case sets.Restricted():
            yield from (item for item in members_matching(members.base, data) if item in members)
        case LazySet():
            yield from [value] if (value := as_value(data)) in members else ()
        case _:
            yield from index_of(sets.checked_set(members)).find(data, matches)


def _each(members: Value, items: Collection[Any]) -> Iterator[tuple[Value, ...]]:
    return _rows(members_matching(members, item) for item in items)


def _rows(columns: Iterable[list[Value]]) -> Iterator[tuple[Value, ...]]:
    """Returns the product. It stops at the first empty column, since each may be slow to find."""
    listed = []
    for column in columns:
        if not column:
            return iter(())
        listed.append(column)
    return itertools.product(*listed)


def _functions(members: sets.Functions, data: Any) -> Iterator[Value]:
    graph, ranges = graph_of(data), members.ranges
    if len(graph) != len(ranges):
        return
    index, items = Index(ranges), dict[Value, Any]()
    for written, item in graph:
        if not (keys := index.find(written, matches_key)):
            return
        items |= dict.fromkeys(keys, item)
    for row in _rows(members_matching(ranges[key], item) for key, item in items.items()):
        yield function(dict(zip(items, row, strict=True)))


class Examples:
    """Values that the spec was seen to have in one place, which show how to read data there."""

    def __init__(self, values: Iterable[Value]) -> None:
        self.values = set(values)
        self.kinds = set(map(kind, self.values))
        self.has_names = any(type(value) is str for value in self.values)
        self.has_sets = any(map(is_set, self.values))
        self.graphs = [dict(pairs(value)) for value in self.values if is_function(value)]

    @cached_property
    def members(self) -> "Examples":
        return Examples(x for value in self.values if is_set(value) for x in sets.elements(value))

    @cached_property
    def keys(self) -> "Examples":
        return Examples(key for graph in self.graphs for key in graph)

    @cached_property
    def _items(self) -> "Examples":
        return Examples(item for graph in self.graphs for item in graph.values())

    @cached_property
    def _items_by_key(self) -> dict[Value, "Examples"]:
        found = defaultdict(list)
        for graph in self.graphs:
            for key, item in graph.items():
                found[key].append(item)
        return {key: Examples(items) for key, items in found.items()}

    def at(self, key: Value) -> "Examples":
        return self._items_by_key.get(key) or self._items


def value_like(data: Any, examples: Examples, model_values: Collection[str]) -> Value:
    """Returns the value that the data stands for, in a place where the spec had the examples."""
    is_tagged_tuple = isinstance(data, dict) and "#tup" in data
    data = plain(data)
    if isinstance(data, bool | int):
        return boolean(data) if isinstance(data, bool) else data
    if isinstance(data, str):
        return ModelValue(data) if data in model_values and data not in examples.values else data
    is_plain_list = type(data) is list and not is_tagged_tuple
    if not isinstance(data, list | Members | Mapping | Pairs) or (
        is_plain_list and bool(examples.graphs) == examples.has_sets
    ):
        what = clipped(repr(data), 60)
        raise InputError(f"cannot tell what kind of value {what} is. Write it as ITF.")
    if isinstance(data, Members) or (is_plain_list and type(data) is list and examples.has_sets):
        return frozenset(value_like(item, examples.members, model_values) for item in data)
    result = {}
    for written, item in graph_of(data):
        is_number = type(written) is str and written.removeprefix("-").isdecimal()
        if is_number and not examples.keys.has_names:
            written = int(written)
        key = value_like(written, examples.keys, model_values)
        result[key] = value_like(item, examples.at(key), model_values)
    return function(result)


def oddities(name: str, value: Value, examples: Examples) -> Iterator[str]:
    """Describes the parts of the value that are of a kind that no example has there."""
    if examples.kinds and kind(value) not in examples.kinds:
        usual = " or ".join(sorted(examples.kinds))
        yield f"{name} is {brief(value)}, {kind(value)}, where the spec has {usual}"
    elif type(value) is frozenset:
        for member in in_reading_order(value):
            yield from oddities(f"a member of {name}", member, examples.members)
    elif is_function(value):
        for key, item in pairs(value):
            yield from oddities(f"{name}[{brief(key)}]", item, examples.at(key))
