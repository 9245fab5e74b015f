"""Comparing what a driver reports with a value of the spec, once for each pair."""

import marshal
from typing import Any

from schedcheck.foreign.matching import matches
from schedcheck.tla.values import Value

_REMEMBERED_PAIRS = 50_000
_WITHOUT_REFERENCES = 2  # the version of the format in which equal data has equal bytes


class Matcher:
    """Data is known by its bytes: a driver may change it later, and `==` takes True for 1."""

    def __init__(self) -> None:
        self._known: dict[tuple[Value, bytes], bool] = {}

    def __call__(self, value: Value, data: Any) -> bool:
        if type(data) not in (dict, list, tuple, set, frozenset):
            return matches(value, data)
        try:
            key = value, marshal.dumps(data, _WITHOUT_REFERENCES)
        except ValueError:  # it holds more than Python's own scalars and containers
            return matches(value, data)
        is_match = self._known.get(key)
        if is_match is None:
            if len(self._known) >= _REMEMBERED_PAIRS:
                self._known.clear()
            is_match = self._known[key] = matches(value, data)
        return is_match
