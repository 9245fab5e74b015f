"""This module collects generated Python source, and maps its lines back to the spec's.

Compiling Python takes longer than writing it, and most definitions differ from an earlier one only
in their numbered names, as those of a model's designs do. So each is compiled with its names
numbered from zero, that code is remembered, and the true names are then put back.
"""

import itertools
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import CodeType, TracebackType
from typing import Any, Literal

from schedcheck.limits import LIMITS
from schedcheck.tla.errors import Location

_MARK = re.compile(r"#_p(\d+)$")
# This finds the fresh names and the marks. No string of the spec is written into the source.
# They all start alike, since `re` finds a fixed first character far faster than one of several.
_NUMBERED = re.compile(r"(_[cfkpv]\d+)")
_FILE_PREFIX = "<tla "


class Source:
    """This holds generated definitions until they are loaded into one namespace."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self._counter = itertools.count()
        self._pending: list[str] = []
        self._places: list[Location] = []
        self._files: dict[str, str] = {}

    def fresh(self, prefix: Literal["c", "f", "k", "v"]) -> str:
        return f"_{prefix}{next(self._counter)}"

    def constant(self, value: Any) -> str:
        name = self.fresh("k")
        self.namespace[name] = value
        return name

    def call(self, at: Location, function: str, *args: str) -> str:
        """Writes a call on a line of its own, so that an error's traceback gives its place."""
        self._places.append(at)
        return f"\\\n{function}( #_p{len(self._places) - 1}\n{', '.join(args)})"

    def define(self, name: str, parameters: list[str], body: list[str]) -> None:
        self.add("\n".join([f"def {name}({', '.join(parameters)}):", *indented(body)]))

    def add(self, source: str) -> None:
        self._pending.append(source)

    def load(self, name: str) -> Callable[..., Any]:
        pending, self._pending = self._pending, []
        for source in pending:
            file = f"{_FILE_PREFIX}{next(self._counter)}>"
            self._files[file] = source
            exec(_code_of(source, file), self.namespace)
        function: Callable[..., Any] = self.namespace[name]
        return function

    def places(self, traceback: TracebackType | None) -> list[Location]:
        """Returns the spec's expressions that were being evaluated, outermost first."""
        found = []
        while traceback is not None:
            source = self._files.get(traceback.tb_frame.f_code.co_filename)
            if source and (mark := _MARK.search(source.split("\n")[traceback.tb_lineno - 1])):
                found.append(self._places[int(mark[1])])
            traceback = traceback.tb_next
        return found


def _code_of(source: str, file: str) -> CodeType:
    parts = _NUMBERED.split(source)
    names = dict.fromkeys(parts[1::2])
    stand_ins = {name: f"n{number}" for number, name in enumerate(names)}
    parts[1::2] = map(stand_ins.__getitem__, parts[1::2])
    true_names = dict(zip(stand_ins.values(), names, strict=True))
    return _renamed(_compiled("".join(parts)), true_names, file)


@lru_cache(LIMITS.language.remembered_definitions)
def _compiled(source: str) -> CodeType:
    return compile(source, _FILE_PREFIX, "exec")


def _renamed(code: CodeType, names: Mapping[str, str], file: str) -> CodeType:
    """Changes the global names. Those of local variables make no difference."""
    inner = [_renamed(c, names, file) if type(c) is CodeType else c for c in code.co_consts]
    return code.replace(
        co_names=tuple(map(names.get, code.co_names, code.co_names)),
        co_consts=tuple(inner),
        co_filename=file,
    )


def indented(statements: list[str]) -> list[str]:
    return [f" {statement}" for statement in statements]
