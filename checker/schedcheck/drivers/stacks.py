"""Where a driver's code is, without the frames of what runs it."""

import asyncio
import concurrent.futures
import importlib.util
import os
import threading
import traceback
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import FrameType, TracebackType
from typing import Any

import schedcheck
from schedcheck.tla.files import shown

_FRAMES_SHOWN = 8


@cache
def _plumbing() -> tuple[str, ...]:
    found = map(importlib.util.find_spec, ("hypothesis", "_pytest"))  # which are slow to import
    packages = [os.path.dirname(spec.origin) for spec in found if spec and spec.origin]
    packages += [schedcheck.__path__[0], asyncio.__path__[0], concurrent.futures.__path__[0]]
    return (*(folder + os.sep for folder in packages), threading.__file__, "<")


def _is_the_user_s(frame: FrameType) -> bool:
    return not frame.f_code.co_filename.startswith(_plumbing())


@cache
def _shown_file(name: str, _folder: str) -> str:
    return shown(Path(name))


def shown_stack(frames: Iterable[traceback.FrameSummary]) -> str:
    folder, plumbing = os.getcwd(), _plumbing()
    own = [frame for frame in frames if not frame.filename.startswith(plumbing)]
    return "\n".join(
        f"{_shown_file(f.filename, folder)}:{f.lineno} in {f.name}" for f in own[-_FRAMES_SHOWN:]
    )


def _shown_places(places: Iterable[tuple[FrameType, int]]) -> str:
    """Without their source, which is slow to find, and a guarded call is refused very often."""
    return shown_stack(
        traceback.FrameSummary(f.f_code.co_filename, line, f.f_code.co_name, lookup_line=False)
        for f, line in places
    )


def where_raised(error: BaseException) -> str:
    return _shown_places(traceback.walk_tb(error.__traceback__))


def where_awaiting(coroutine: Any) -> str:
    return _shown_places(_awaiting(coroutine))


def _awaiting(coroutine: Any) -> Iterator[tuple[FrameType, int]]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame, frame.f_lineno
        coroutine = coroutine.cr_await


def own_traceback(error: BaseException) -> TracebackType | None:
    """The error's, with only the user's frames."""
    own = None
    for frame, line in reversed([*traceback.walk_tb(error.__traceback__)]):
        if _is_the_user_s(frame):
            # Without an instruction, Python goes by the line.
            own = TracebackType(own, frame, -1, line)
    return own


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
