"""Turning logged data into values: by the set that it must be in, or by values like it."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from schedcheck.tla import sets
from schedcheck.tla.errors import InputError
from schedcheck.tla.printing import clipped
from schedcheck.tla.values import (
    LazySet,
    ModelValue,
    Value,
    boolean,
    function,
    is_function,
    is_set,
    pairs,
)
from schedcheck.trace.matching import Members, Pairs, as_value, matches, matches_key, plain


def members_matching(members: Value, data: Any) -> list[Value]:
    """The elements that the data can stand for. A lazy set is not listed to find them."""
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
            graph = _graph(data)
            parts = [
                next((members_matching(part, v) for k, v in graph if matches_key(key, k)), [])
                for key, part in members.ranges.items()
            ]
            for row in itertools.product(*parts):
                yield function(dict(zip(members.ranges, row, strict=True)))
        case sets.Union():
            yield from (item for part in members.parts for item in members_matching(part, data))
        case sets.Restricted():
            yield from (item for item in members_matching(members.base, data) if item in members)
        case LazySet():
            yield from [value] if (value := as_value(data)) in members else ()
        case _:
            yield from sets.checked_set(members)


def _each(members: Value, items: Collection[Any]) -> Iterator[tuple[Value, ...]]:
    return itertools.product(*(members_matching(members, item) for item in items))


def _graph(data: Any) -> Sequence[tuple[Any, Any]]:
    if isinstance(data, Mapping | Pairs):
        return list(data.items() if isinstance(data, Mapping) else data.items)
    return list(enumerate(data, 1)) if isinstance(data, list | tuple) else []


def value_like(data: Any, examples: Sequence[Value], model_values: Collection[str]) -> Value:
    """The value that the data stands for, where the spec was seen to have these."""
    is_tagged_tuple = isinstance(data, dict) and "#tup" in data
    data = plain(data)
    if isinstance(data, bool | int):
        return boolean(data) if isinstance(data, bool) else data
    if isinstance(data, str):
        return ModelValue(data) if data in model_values and data not in examples else data
    graphs = [dict(pairs(item)) for item in examples if is_function(item)]
    is_plain_list = type(data) is list and not is_tagged_tuple
    if not isinstance(data, list | Members | Mapping | Pairs) or (
        is_plain_list and bool(graphs) == any(map(is_set, examples))
    ):
        what = clipped(repr(data), 60)
        raise InputError(f"cannot tell what kind of value {what} is. Write it as ITF.")
    if isinstance(data, Members) or (isinstance(data, list) and is_plain_list and not graphs):
        inner = list({x for item in examples if is_set(item) for x in sets.elements(item)})
        return frozenset(value_like(item, inner, model_values) for item in data)
    keys = list({key for graph in graphs for key in graph})
    every_item = list({item for graph in graphs for item in graph.values()})
    result = {}
    for written, item in _graph(data):
        is_number = type(written) is str and written.removeprefix("-").isdecimal()
        if is_number and not any(type(key) is str for key in keys):
            written = int(written)
        key = value_like(written, keys, model_values)
        alike = list({graph[key] for graph in graphs if key in graph})
        result[key] = value_like(item, alike or every_item, model_values)
    return function(result)
