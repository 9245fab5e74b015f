"""This module computes the operators of Json, CSV, IOUtils and TLCExt that have no TLA+ text."""

import json
import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any, Final

from schedcheck.limits import LIMITS
from schedcheck.tla.errors import EvalError, InputError
from schedcheck.tla.files import read_text
from schedcheck.tla.order import Order
from schedcheck.tla.printing import brief, show
from schedcheck.tla.values import Boolean, ModelValue, Value, boolean, function, is_function, is_set


def call(order: Order, request: tuple[Value, ...]) -> Value:
    """Answers a request, which has the operator's name, the spec's folder and the arguments."""
    name, folder, *arguments = request
    if name in _READERS:
        *others, file = arguments
        path = Path(_string(file, name))
        # TLC looks in its working folder, which is most often the spec's.
        path = path if path.exists() else Path(folder, path)
        try:
            return _READERS[name](path, *others)
        except InputError as error:
            raise EvalError(f"{name}: {error}") from None
        except (ValueError, RecursionError, re.error) as error:
            raise EvalError(f"{name}: {file} cannot be read: {error}") from None
    if name in _TO_JSON:
        plain = _TO_JSON[name](order, *arguments)
        text = json.dumps(plain, separators=(",", ":"), ensure_ascii=False)
        return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
    return _CONVERTERS[name](*arguments)


def _string(value: Value, operator: str) -> str:
    if type(value) is not str:
        raise EvalError(f"{operator} needs a string, and not {brief(value)}")
    return value


def _integer(text: Value) -> int:
    is_numeral = re.fullmatch(r"[+-]?0{0,99}[0-9]{1,10}", _string(text, "atoi"))
    if not is_numeral or not -(2**31) <= int(text) < 2**31:
        raise EvalError(f"atoi needs the digits of a 32-bit integer, and not {brief(text)}")
    return int(text)


def _plain(order: Order, value: Value) -> Any:
    if isinstance(value, Boolean):
        return bool(value)
    if isinstance(value, int | str):
        return value
    if isinstance(value, ModelValue):
        return show(value)
    if isinstance(value, dict):
        return _object(order, value)
    items = value if isinstance(value, tuple) else order.listed(value)
    return [_plain(order, item) for item in items]


def _object(order: Order, value: Value) -> dict[str, Any]:
    """Converts a function to a JSON object. As in TLC, a tuple's items are numbered from 0."""
    if isinstance(value, tuple):
        return {str(index): _plain(order, item) for index, item in enumerate(value)}
    if not isinstance(value, dict):
        raise EvalError(f"{brief(value)} is no function, so it is no JSON object")
    return {
        key if type(key) is str else show(key, order.sort): _plain(order, value[key])
        for key in order.sort(value)
    }


def _array(order: Order, value: Value) -> Any:
    """Converts to a JSON array. As in TLC, a function that is no sequence gives an object."""
    if not (is_set(value) or is_function(value)):
        raise EvalError(f"{brief(value)} is no function or set, so it is no JSON array")
    return _plain(order, value)


def _value(plain: Any) -> Value:
    if isinstance(plain, bool):
        return boolean(plain)
    if isinstance(plain, list):
        return tuple(map(_value, plain))
    if isinstance(plain, dict):
        return function({key: _value(item) for key, item in plain.items()})
    if isinstance(plain, str):
        return plain
    if plain is None or not -(2**31) <= plain < 2**31 or plain != int(plain):
        raise ValueError(f"TLA+ has no value for {json.dumps(plain)}")
    return int(plain)


def _lines(path: Path) -> list[str]:
    text = read_text(path, LIMITS.language.data_bytes)
    return text.removesuffix("\n").split("\n") if text else []


def _rows(path: Path, columns: Value, delimiter: Value) -> Value:
    """Reads CSV. As in TLC, a missing file has no rows, and extra cells are left out."""
    if type(columns) is not tuple or any(type(name) is not str for name in columns):
        raise EvalError(f"CSVRead needs a sequence of strings, and not {brief(columns)}")
    pattern, rows = re.compile(_string(delimiter, "CSVRead")), []
    for number, line in enumerate(_lines(path) if path.exists() else [], 1):
        cells = _cells(pattern, line)
        if len(cells) < len(columns):
            raise ValueError(f"line {number} has no cell for the column {columns[len(cells)]}")
        rows.append(function(dict(zip(columns, cells, strict=False))))
    return tuple(rows)


def _cells(delimiter: re.Pattern[str], line: str) -> list[str]:
    """Splits as Java does: neither a pattern's group nor an empty match at the start is a cell."""
    cuts = [match.span() for match in delimiter.finditer(line) if match.end()]
    return [line[start:end] for (_, start), (end, _) in pairwise([(0, 0), *cuts, (len(line), 0)])]


_TO_JSON: Final[dict[str, Callable[[Order, Value], Any]]] = {
    "ToJson": _plain,
    "ToJsonArray": _array,
    "ToJsonObject": _object,
}
_CONVERTERS: Final[dict[str, Callable[..., Value]]] = {
    "atoi": _integer,
    "TLCModelValue": lambda name: ModelValue(_string(name, "TLCModelValue")),
}
_READERS: Final[dict[str, Callable[..., Value]]] = {
    "JsonDeserialize": lambda path: _value(json.loads(read_text(path, LIMITS.language.data_bytes))),
    "ndJsonDeserialize": lambda path: tuple(
        _value(json.loads(line)) for line in _lines(path) if line.strip()
    ),
    "CSVRead": _rows,
    "CSVRecords": lambda path: len(_lines(path)) if path.exists() else 0,
}
