"""Loading a driver class, and calling one instance of it."""

import asyncio
import inspect
import keyword
import os
import re
import traceback
from collections.abc import Awaitable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from schedcheck import Refused
from schedcheck.model.readers import load
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.printing import show
from schedcheck.tla.sets import elements, is_finite
from schedcheck.tla.values import Boolean, Fcn, ModelValue, Value

_RESERVED = ("observe", "enabled", "close")


class DriverRaised(Exception):
    def __init__(self, method: str, error: BaseException) -> None:
        super().__init__(f"{method}() raised {type(error).__name__}: {error}".removesuffix(": "))
        self.is_refusal = isinstance(error, Refused)
        self.frames = _own_frames(error)


def _own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The frames of the user's code."""
    plumbing = __file__, os.path.dirname(asyncio.__file__), "<"
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not frame.filename.startswith(plumbing)]


def load_class(reference: str, folders: Sequence[Path], at: Location) -> type:
    found = load(reference, folders, at)
    if not callable(getattr(found, "observe", None)):
        raise InputError(f"{reference} has no observe() method", at)
    driver: type = found
    return driver


def method_name(action: str) -> str:
    """`TimeOut` is `time_out`. A name that Python or the contract has taken gains a `_`."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|!", "_", action).lower()
    return f"{words}_" if keyword.iskeyword(words) or words in _RESERVED else words


class _Mapping(dict[Any, Any]):
    """Hashable, so that a record can be in a set."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def to_python(value: Value) -> Any:
    if type(value) in (int, str):
        return value
    if type(value) is Boolean:
        return bool(value)
    if type(value) is ModelValue:
        return value.name
    if type(value) is tuple:
        return tuple(map(to_python, value))
    if type(value) is Fcn:
        return _Mapping((to_python(key), to_python(item)) for key, item in value.items())
    return frozenset(map(to_python, elements(value))) if is_finite(value) else show(value)


class Session:
    """One driver instance. Whatever it raises comes out as `DriverRaised`."""

    def __init__(self, driver: type, constants: Mapping[str, Value]) -> None:
        self._loop: asyncio.Runner | None = None
        given = {name: to_python(value) for name, value in constants.items()}
        # The constructor of an async driver may start tasks, so it runs in the loop too.
        construct = partial(_construct, driver) if _is_async(driver) else driver
        self._instance = self._guarded("__init__", construct, given)

    def has(self, method: str) -> bool:
        return hasattr(self._instance, method)

    def call(self, method: str, *args: Any) -> Any:
        return self._guarded(method, getattr(self._instance, method), *args)

    def _guarded(self, method: str, function: Any, *args: Any) -> Any:
        try:
            result = function(*args)
            if result is not None and inspect.isawaitable(result):
                self._loop = self._loop or asyncio.Runner()
                return self._loop.run(_awaited(result))
            return result
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            raise DriverRaised(method, error) from None

    def close(self) -> None:
        try:
            if self.has("close"):
                self.call("close")
        finally:
            if self._loop:
                self._loop.close()


@cache
def _is_async(driver: type) -> bool:
    return bool(inspect.getmembers(driver, inspect.iscoroutinefunction))


async def _construct(driver: type, constants: Mapping[str, Any]) -> Any:
    return driver(constants)


async def _awaited(result: Awaitable[Any]) -> Any:
    return await result
