"""Loading a driver class, and calling instances of it."""

import asyncio
import inspect
import keyword
import os
import re
import threading
import traceback
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import FrameType
from typing import Any

import schedcheck
from schedcheck.drivers.watchdog import Stacks
from schedcheck.model.readers import load
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.files import shown
from schedcheck.tla.sets import elements
from schedcheck.tla.values import MAX_SET_SIZE, Boolean, Fcn, LazySet, ModelValue, Value

_RESERVED = ("observe", "enabled", "close")
_PLUMBING = (
    *(os.path.join(schedcheck.__path__[0], part) for part in ("drivers", "engines", "threads.py")),
    *(asyncio.__path__[0], threading.__file__, "<"),
)


class DriverRaised(Exception):
    def __init__(self, cause: str, stack: str = "", is_refusal: bool = False) -> None:
        super().__init__(cause)
        self.stack, self.is_refusal = stack, is_refusal


def _place(frame: FrameType, line: int) -> traceback.FrameSummary:
    """Without its source, which is slow to find, and a guarded call is refused very often."""
    return traceback.FrameSummary(
        frame.f_code.co_filename, line, frame.f_code.co_name, lookup_line=False
    )


@cache
def _shown_file(name: str, _folder: str) -> str:
    return shown(Path(name))


def _shown_stack(frames: Sequence[traceback.FrameSummary]) -> str:
    """The frames of the user's code."""
    folder = os.getcwd()
    own = [frame for frame in frames if not frame.filename.startswith(_PLUMBING)]
    return "\n".join(f"{_shown_file(f.filename, folder)}:{f.lineno} in {f.name}" for f in own[-8:])


def load_class(reference: str | type, folders: Sequence[Path], at: Location) -> type:
    found = load(reference, folders, at) if isinstance(reference, str) else reference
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
    if isinstance(value, LazySet) and (not value.is_finite() or value.least_size() > MAX_SET_SIZE):
        return value.describe()
    return frozenset(map(to_python, elements(value)))


class Session:
    """One instance of a driver class. Whatever it raises comes out as `DriverRaised`."""

    def __init__(self, driver: type) -> None:
        self._driver = driver
        self._loop: asyncio.Runner | None = None
        self.instance: Any = None

    def begin(self, constants: Mapping[str, Any]) -> None:
        # The constructor of an async driver may start tasks, so it runs in the loop too.
        construct = partial(_construct, self._driver) if _is_async(self._driver) else self._driver
        self.instance = self._guarded("__init__", construct, dict(constants))

    def has(self, method: str) -> bool:
        return hasattr(self.instance, method)

    def call(self, method: str, *args: Any) -> Any:
        return self._guarded(method, getattr(self.instance, method), *args)

    def _guarded(self, method: str, function: Any, *args: Any) -> Any:
        try:
            result = function(*args)
            if result is not None and inspect.isawaitable(result):
                self._loop = self._loop or asyncio.Runner()
                return self._loop.run(_awaited(result))
            return result
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            cause = f"{method}() raised {type(error).__name__}: {error}".removesuffix(": ")
            stack = _shown_stack([_place(*pair) for pair in traceback.walk_tb(error.__traceback__)])
            raise DriverRaised(cause, stack, isinstance(error, schedcheck.Refused)) from None

    def hung(self, stacks: Stacks) -> str:
        """Where the call is stuck, and where the driver's other threads are."""
        call, *others = stacks
        parts = [_shown_stack(stacks[call])]
        with suppress(RuntimeError):
            for task in asyncio.all_tasks(self._loop.get_loop()) if self._loop else ():
                parts.append(
                    _shown_stack(traceback.StackSummary.extract(_awaiting(task.get_coro())))
                )
        parts += [f"Thread {name}:\n{s}" for name in others if (s := _shown_stack(stacks[name]))]
        return "\n".join(filter(None, parts))

    def close(self) -> None:
        try:
            if self.has("close"):
                self.call("close")
        finally:
            if self._loop:
                self._loop.close()


def _awaiting(coroutine: Any) -> Iterator[tuple[FrameType, int]]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame, frame.f_lineno
        coroutine = coroutine.cr_await


@cache
def _is_async(driver: type) -> bool:
    return bool(inspect.getmembers(driver, inspect.iscoroutinefunction))


async def _construct(driver: type, constants: Mapping[str, Any]) -> Any:
    return driver(constants)


async def _awaited(result: Awaitable[Any]) -> Any:
    return await result
