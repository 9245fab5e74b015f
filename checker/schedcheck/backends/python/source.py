"""This module collects generated Python source, and maps its lines back to the spec's."""

import itertools
import re
from collections.abc import Callable
from types import TracebackType
from typing import Any

from schedcheck.tla.errors import Location

_MARK = re.compile(r"#(\d+)$")
_FILE_PREFIX = "<tla "


class Source:
    """This holds generated definitions until they are loaded into one namespace."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self._counter = itertools.count()
        self._pending: list[str] = []
        self._places: list[Location] = []
        self._lines: dict[tuple[str, int], Location] = {}

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self._counter)}"

    def constant(self, value: Any) -> str:
        name = self.fresh("k")
        self.namespace[name] = value
        return name

    def call(self, at: Location, function: str, *args: str) -> str:
        """Writes a call on a line of its own, so that an error's traceback gives its place."""
        self._places.append(at)
        return f"(\n{function}( #{len(self._places) - 1}\n{', '.join(args)}))"

    def define(self, name: str, parameters: list[str], body: list[str]) -> None:
        self.add("\n".join([f"def {name}({', '.join(parameters)}):", *indented(body)]))

    def add(self, source: str) -> None:
        self._pending.append(source)

    def load(self, name: str) -> Callable[..., Any]:
        source, self._pending = "\n".join(self._pending), []
        if source:
            file = f"{_FILE_PREFIX}{next(self._counter)}>"
            for number, line in enumerate(source.split("\n"), 1):
                if mark := _MARK.search(line):
                    self._lines[file, number] = self._places[int(mark[1])]
            exec(compile(source, file, "exec"), self.namespace)
        function: Callable[..., Any] = self.namespace[name]
        return function

    def places(self, traceback: TracebackType | None) -> list[Location]:
        """Returns the spec's expressions that were being evaluated, outermost first."""
        found = []
        while traceback is not None:
            key = (traceback.tb_frame.f_code.co_filename, traceback.tb_lineno)
            if key in self._lines:
                found.append(self._lines[key])
            traceback = traceback.tb_next
        return found


def indented(statements: list[str]) -> list[str]:
    return [f" {statement}" for statement in statements]
