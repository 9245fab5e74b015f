"""This module writes values as TLA+ text."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from schedcheck.tla.environment import beyond_the_environment
from schedcheck.tla.values import Fcn, LazySet, Value, function, is_function, is_set, kind, pairs

_FIELD = re.compile(r"\w*[A-Za-z]\w*", re.ASCII)
_ESCAPES = str.maketrans(
    {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r", "\f": "\\f"}
)


def reading_order(value: Value) -> tuple[Any, ...]:
    """Returns a sort key for people: numbers go by size, and names by the alphabet."""
    if type(value) in (int, str):
        return kind(value), value
    if is_function(value):
        return kind(value), sorted((reading_order(k), reading_order(v)) for k, v in pairs(value))
    if isinstance(value, LazySet):
        return reading_order(value.build()) if value.is_finite() else ("~", value.describe())
    if is_set(value):
        return kind(value), len(value), sorted(map(reading_order, value))
    return kind(value), repr(value)


def in_reading_order(values: Iterable[Value]) -> list[Value]:
    return sorted(values, key=reading_order)


def show(value: Value, order: Callable[[Iterable[Value]], Iterable[Value]] | None = None) -> str:
    """Returns an expression that TLC reads back as this value."""
    arrange = order or in_reading_order
    if type(value) is str:
        return f'"{value.translate(_ESCAPES)}"'
    if type(value) is tuple:
        return f"<<{', '.join(show(item, order) for item in value)}>>"
    if type(value) is Fcn:
        # People read this text, so it must not list secrets. `ToString` passes an order.
        if order is None and (own := beyond_the_environment(value)) is not None:
            return f"({show(function(own))} @@ IOEnv)" if own else "IOEnv"
        keys = arrange(value)
        if all(type(key) is str and _FIELD.fullmatch(key) for key in value):
            return f"[{', '.join(f'{key} |-> {show(value[key], order)}' for key in keys)}]"
        return f"({' @@ '.join(f'{show(k, order)} :> {show(value[k], order)}' for k in keys)})"
    if isinstance(value, LazySet):
        return show(value.build(), order) if value.is_finite() else value.describe()
    if type(value) is frozenset:
        return f"{{{', '.join(show(item, order) for item in arrange(value))}}}"
    return repr(value)


def brief(value: Value) -> str:
    """Returns the value's text, cut to fit in a message."""
    return clipped(value.describe() if isinstance(value, LazySet) else show(value))


def clipped(text: str, width: int = 120) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."
