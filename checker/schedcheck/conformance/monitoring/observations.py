"""Comparing what a driver reports with a value of the spec, once for each pair."""

import marshal
from typing import Any

from schedcheck.foreign.matching import matches
from schedcheck.limits import LIMITS
from schedcheck.tla.values import Value

_WITHOUT_REFERENCES = 2  # In this version of the format, equal data has equal bytes.


class Matcher:
    """Compares data with a value, and remembers the answer.

    The data is keyed by its bytes, since a driver may change it later, and `==` takes True for 1.
    """

    def __init__(self) -> None:
        self._known: dict[tuple[Value, bytes], bool] = {}

    def __call__(self, value: Value, data: Any) -> bool:
        if type(data) not in (dict, list, tuple, set, frozenset):
            return matches(value, data)
        try:
            key = value, marshal.dumps(data, _WITHOUT_REFERENCES)
        except ValueError:  # The data holds more than Python's own scalars and containers.
            return matches(value, data)
        is_match = self._known.get(key)
        if is_match is None:
            if len(self._known) >= LIMITS.conformance.remembered_comparisons:
                self._known.clear()
            is_match = self._known[key] = matches(value, data)
        return is_match
