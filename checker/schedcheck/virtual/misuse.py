"""This module tells a wrong call of `threads` or `aio` from a failure of the code under test.

Such a call raises the exception that Python's own functions would. It is also recorded, because
the code under test may catch it or wrap it, and then fail in some other way.
"""

import inspect
from collections.abc import Callable, Hashable
from functools import wraps
from threading import Thread
from typing import Any, ParamSpec, TypeVar, cast

E = TypeVar("E", bound=Exception)
P = ParamSpec("P")
T = TypeVar("T")

LISTENERS: list[Callable[[Exception], None]] = []  # Each open run of a driver has one.
_PUBLIC_MODULES = "schedcheck", "schedcheck.aio", "schedcheck.threads"


def misuse(error: E) -> E:
    """Records the error as the driver's mistake, and returns it to be raised."""
    for listener in LISTENERS:
        listener(error)
    return error


def require(value: object, kind: type | tuple[type, ...], wanted: str) -> None:
    """Raises a `TypeError` that starts with `wanted`, unless the value is of that kind."""
    if not isinstance(value, kind):
        raise misuse(TypeError(f"{wanted}, not {value!r}"))


def check_name(name: object) -> None:
    """Any plain value can name a thread or a task, as an argument of an action often does."""
    if type(name) is str:
        return
    is_work = callable(name) or inspect.isawaitable(name) or isinstance(name, Thread)
    if is_work or not isinstance(name, Hashable):
        raise misuse(TypeError(f"a thread or a task goes by its name, not by {name!r}"))


def fits(function: Callable[..., object], *args: Any, **named: Any) -> bool:
    """Returns whether the function's signature takes these arguments, or is unknown."""
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):
        return callable(function)
    try:
        signature.bind(*args, **named)
    except TypeError:
        return False
    return True


def public(function: Callable[P, T]) -> Callable[P, T]:
    """Makes a call that does not fit the function's signature count as a misuse."""

    @wraps(function)
    def checked(*args: P.args, **named: P.kwargs) -> T:
        try:
            return function(*args, **named)
        except TypeError as error:
            if not fits(function, *args, **named):
                misuse(error)
            raise

    @wraps(function)
    async def checked_async(*args: P.args, **named: P.kwargs) -> Any:
        return await cast(Any, checked(*args, **named))

    # A mock awaits its side effect only if that is an async function.
    return cast(Any, checked_async) if inspect.iscoroutinefunction(function) else checked


def is_an_unknown_name(error: BaseException) -> bool:
    """Returns whether the error comes from asking the public API for a name that it lacks."""
    if isinstance(error, ImportError):
        return error.name in _PUBLIC_MODULES
    if not isinstance(error, AttributeError):
        return False
    owner = error.obj
    module = owner.__name__ if inspect.ismodule(owner) else type(owner).__module__
    return module in _PUBLIC_MODULES
