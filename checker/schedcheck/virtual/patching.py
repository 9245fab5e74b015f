"""This module replaces library objects with stand-ins, wherever given modules have kept them."""

import builtins
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from schedcheck.virtual.misuse import misuse, require

_LIBRARIES = (
    "threading",
    "queue",
    "time",
    "concurrent",
    "concurrent.futures",
    "concurrent.futures.thread",
)
ACTIVE: list["Patch"] = []


class _Library(ModuleType):
    """This is a library module as the patched code sees it."""

    def __init__(self, real: ModuleType, swap: Callable[[Any], Any]) -> None:
        super().__init__(real.__name__, real.__doc__)
        vars(self).update(__real=real, __swap=swap)

    def __getattr__(self, name: str) -> Any:
        return vars(self)["__swap"](getattr(vars(self)["__real"], name))


class Patch:
    """A patch replaces objects in some modules, and can undo that.

    `close` closes the patch's owner, for a run whose driver did not.
    """

    def __init__(self, stand_ins: Mapping[Any, Any], close: Callable[[], None]) -> None:
        self.close, self.thread = close, threading.current_thread()
        # A stand-in for a builtin must not become a method where it is a class attribute.
        self._stand_ins = {
            id(real): staticmethod(new) if isinstance(new, FunctionType) else new
            for real, new in stand_ins.items()
        }
        for real in filter(None, map(sys.modules.get, _LIBRARIES)):
            self._stand_ins[id(real)] = _Library(real, self.swap)
        self._modules: dict[str, ModuleType] = {}
        self._undo: list[Callable[[], object]] = []

    def swap(self, value: Any) -> Any:
        return self._stand_ins.get(id(value), value)

    def apply(self, given: Iterable[ModuleType]) -> None:
        modules = {name: m for each in given for name, m in _with_submodules(each)}
        for other in ACTIVE:
            for name in modules.keys() & other._modules.keys() if other is not self else ():
                cause = f"{name} is patched already, by something that is not closed"
                raise misuse(RuntimeError(cause))
        if self not in ACTIVE:
            ACTIVE.append(self)
            if builtins.__import__ is not _import:
                _REAL_IMPORT[:] = [builtins.__import__]
                builtins.__import__ = _import
        for name, module in modules.items():
            if self._modules.setdefault(name, module) is module:
                self._patch_namespace(module, name, set())

    def undo(self) -> None:
        while self._undo:
            self._undo.pop()()
        self._modules.clear()
        if self in ACTIVE:
            ACTIVE.remove(self)
            if not ACTIVE and builtins.__import__ is _import:
                builtins.__import__ = _REAL_IMPORT[0]

    def _set(self, owner: Any, name: str, old: Any, new: Any) -> None:
        setattr(owner, name, new)
        self._undo.append(partial(setattr, owner, name, old))

    def _patch_namespace(self, owner: Any, module: str, seen: set[int]) -> None:
        for name, value in list(vars(owner).items()):
            if id(value) in self._stand_ins:
                self._set(owner, name, value, self.swap(value))
            else:
                self._patch_inside(value, module, seen)

    def _patch_inside(self, value: Any, module: str, seen: set[int]) -> None:
        kind = type(value)  # `isinstance` would make a lazy proxy load its target.
        if kind in (staticmethod, classmethod):
            self._patch_inside(value.__func__, module, seen)
        elif id(value) in seen or not (kind is FunctionType or issubclass(kind, type)):
            return
        elif value.__module__ == module:
            seen.add(id(value))
            if kind is FunctionType:
                self._patch_function(value, module, seen)
            else:
                self._patch_items(value, "__bases__")
                self._patch_namespace(value, module, seen)

    def _patch_function(self, function: FunctionType, module: str, seen: set[int]) -> None:
        """Patches defaults such as `clock=time.time`, and closures such as a dataclass's."""
        self._patch_items(function, "__defaults__")
        named = function.__kwdefaults__ or {}
        if any(id(value) in self._stand_ins for value in named.values()):
            swapped = {name: self.swap(value) for name, value in named.items()}
            self._set(function, "__kwdefaults__", named, swapped)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # The cell may be empty.
                value = cell.cell_contents
                if id(value) in self._stand_ins:
                    self._set(cell, "cell_contents", value, self.swap(value))
                else:
                    # It may be a function that a decorator has wrapped.
                    self._patch_inside(value, module, seen)

    def _patch_items(self, owner: Any, name: str) -> None:
        items = getattr(owner, name) or ()
        if any(id(item) in self._stand_ins for item in items):
            self._set(owner, name, items, tuple(map(self.swap, items)))


def _with_submodules(module: ModuleType) -> Iterator[tuple[str, ModuleType]]:
    require(module, ModuleType, "patch takes modules")
    if module.__name__ in _LIBRARIES:
        cause = f"patch takes the modules that use {module.__name__}, not that itself"
        raise misuse(ValueError(cause))
    yield module.__name__, module
    if "__path__" in vars(module):
        prefix = f"{module.__name__}."
        yield from ((n, m) for n, m in list(sys.modules.items()) if n.startswith(prefix) and m)


_REAL_IMPORT = [builtins.__import__]


def _import(name: str, globals: Any = None, *args: Any, **named: Any) -> Any:
    """Replaces `__import__`, so that an import inside a function gets the stand-ins too."""
    module = _REAL_IMPORT[0](name, globals, *args, **named)
    if name in _LIBRARIES and globals:
        for patch in ACTIVE:
            if globals.get("__name__") in patch._modules:
                return patch.swap(module)
    return module
