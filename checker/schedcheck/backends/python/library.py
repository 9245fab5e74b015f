"""The operators of Json, CSV, IOUtils and TLCExt that have no TLA+ text: they convert or read."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final

from schedcheck.tla.errors import EvalError, InputError
from schedcheck.tla.files import MAX_DATA_BYTES, read_text
from schedcheck.tla.order import Order
from schedcheck.tla.printing import brief, show
from schedcheck.tla.values import Boolean, ModelValue, Value, boolean, function, pairs

_ORDER = Order([])


def call(request: tuple[Value, ...]) -> Value:
    """Its parts are the operator's name, the spec's folder, and the arguments."""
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
        except (ValueError, RecursionError) as error:
            raise EvalError(f"{name}: {file} cannot be read: {error}") from None
    return _CONVERTERS[name](*arguments)


def _string(value: Value, operator: str) -> str:
    if type(value) is not str:
        raise EvalError(f"{operator} needs a string, and not {brief(value)}")
    return value


def _integer(text: Value) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,10}", _string(text, "atoi")) or abs(int(text)) >= 2**31:
        raise EvalError(f"atoi needs the digits of a 32-bit integer, and not {brief(text)}")
    return int(text)


def _plain(value: Value) -> Any:
    if isinstance(value, Boolean):
        return bool(value)
    if isinstance(value, int | str):
        return value
    if isinstance(value, ModelValue):
        return show(value)
    if isinstance(value, dict):
        return _object(value)
    return [*map(_plain, value if isinstance(value, tuple) else _ORDER.listed(value))]


def _object(value: Value) -> dict[str, Any]:
    if not isinstance(value, dict | tuple):
        raise EvalError(f"{brief(value)} is no function, so it is no JSON object")
    graph = dict(pairs(value))
    return {
        key if type(key) is str else show(key): _plain(graph[key]) for key in _ORDER.sort(graph)
    }


def _array(value: Value) -> list[Any]:
    if not isinstance(plain := _plain(value), list):
        raise EvalError(f"{brief(value)} is no sequence or set, so it is no JSON array")
    return plain


def _text(plain: Any) -> str:
    return json.dumps(plain, separators=(",", ":"), ensure_ascii=False)


def _value(plain: Any) -> Value:
    if isinstance(plain, bool):
        return boolean(plain)
    if isinstance(plain, list):
        return tuple(map(_value, plain))
    if isinstance(plain, dict):
        return function({key: _value(item) for key, item in plain.items()})
    if isinstance(plain, str):
        return plain
    if plain is None or not abs(plain) < 2**31 or plain != int(plain):
        raise ValueError(f"TLA+ has no value for {json.dumps(plain)}")
    return int(plain)


def _lines(path: Path) -> list[str]:
    text = read_text(path, MAX_DATA_BYTES)
    return text.removesuffix("\n").split("\n") if text else []


def _rows(path: Path, columns: Value, delimiter: Value) -> Value:
    """As in TLC, the delimiter is a regular expression, and a missing file has no rows."""
    split = re.compile(_string(delimiter, "CSVRead")).split
    lines = _lines(path) if path.exists() else []
    return tuple(function(dict(zip(columns, split(line), strict=True))) for line in lines)


_CONVERTERS: Final[dict[str, Callable[..., Value]]] = {
    "atoi": _integer,
    "TLCModelValue": lambda name: ModelValue(_string(name, "TLCModelValue")),
    "ToJson": lambda value: _text(_plain(value)),
    "ToJsonArray": lambda value: _text(_array(value)),
    "ToJsonObject": lambda value: _text(_object(value)),
}
_READERS: Final[dict[str, Callable[..., Value]]] = {
    "JsonDeserialize": lambda path: _value(json.loads(read_text(path, MAX_DATA_BYTES))),
    "ndJsonDeserialize": lambda path: tuple(
        _value(json.loads(line)) for line in _lines(path) if line.strip()
    ),
    "CSVRead": _rows,
    "CSVRecords": lambda path: len(_lines(path)) if path.exists() else 0,
}
