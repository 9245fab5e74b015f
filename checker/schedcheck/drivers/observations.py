"""Comparing what a driver reports with a value of the spec, once for each pair."""

import io
import pickle
from typing import Any, NoReturn

from schedcheck.tla.values import Value
from schedcheck.trace.matching import matches

_REMEMBERED_PAIRS = 50_000


class _NotPlain(Exception):
    pass


class _PlainPickler(pickle.Pickler):
    def reducer_override(self, item: object) -> NoReturn:
        """Pickle asks this of all but Python's own scalars and containers."""
        raise _NotPlain


class Matcher:
    """Data is known by its pickle: a driver may change it later, and `==` takes True for 1."""

    def __init__(self) -> None:
        self._known: dict[tuple[Value, bytes], bool] = {}
        self._pickled = io.BytesIO()
        self._pickler = _PlainPickler(self._pickled)  # making one takes longer than using it

    def __call__(self, value: Value, data: Any) -> bool:
        if type(data) in (int, str, bool):
            return matches(value, data)
        self._pickled.seek(0)
        self._pickled.truncate()
        self._pickler.clear_memo()
        try:
            self._pickler.dump(data)
        except _NotPlain:
            return matches(value, data)
        key = value, self._pickled.getvalue()
        is_match = self._known.get(key)
        if is_match is None:
            if len(self._known) >= _REMEMBERED_PAIRS:
                self._known.clear()
            is_match = self._known[key] = matches(value, data)
        return is_match
