"""Comparing the constants that a log gives with those that it is checked with."""

from collections.abc import Mapping
from typing import Any

from schedcheck.conformance.lines import Entry, Lines
from schedcheck.foreign.matching import as_value, matches
from schedcheck.plan.checks import Check
from schedcheck.plan.constant_values import constant_names, constant_value
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.literals import Reader
from schedcheck.tla.printing import clipped, show
from schedcheck.tla.values import Value

_SHOWN_LENGTH = 60


class LoggedConstants:
    """Checks each line's constants. Only a reader's first line may set them, and others agree."""

    def __init__(self, check: Check, lines: Lines) -> None:
        self._setup, self._lines = check.setup, lines
        # `--const` is meant to override what a log says.
        self._names = {*constant_names(check.setup)} - check.options.constants.keys()
        self._set_by_the_log: Mapping[str, Any] | None = None

    def check(self, entry: Entry, at: Location) -> None:
        """Raises `InputError` if the line's "constants" has another value for one of the spec's."""
        is_past_the_first = self._set_by_the_log is not None
        if is_past_the_first and "constants" not in entry and self._names.isdisjoint(entry):
            return
        logged = entry.get("constants")
        logged = logged if isinstance(logged, Mapping) else {}
        if self._set_by_the_log is None:
            self._set_by_the_log = logged if self._setup.model.manifest.log_reader else {}
        for name, data in logged.items():
            if self._differs(name, data):
                text = data if type(data) is str else show(as_value(data))
                own = show(constant_value(self._setup, name))
                raise InputError(
                    f"the log has {name} = {clipped(text, _SHOWN_LENGTH)}, but it is checked with "
                    f"{clipped(own, _SHOWN_LENGTH)}. Choose with --const.",
                    at,
                )
        for name, data in entry.items():
            if name not in self._lines.warnings and self._differs(name, data):
                text = f'the key "{name}" is ignored. The constant of that name has another value.'
                self._lines.warn(name, text, at)

    def _differs(self, name: str, data: Any) -> bool:
        """The data may be the value as plain JSON, or as TLA+ text."""
        if name not in self._names or data is None:
            return False
        if self._set_by_the_log and self._set_by_the_log.get(name) == data:
            return False
        value = constant_value(self._setup, name)
        return not matches(value, data) and not (type(data) is str and _is_written(value, data))


def _is_written(value: Value, text: str) -> bool:
    try:
        reader = Reader(text, "the log")
        return bool(reader.value() == value) and reader.next.kind == "end"
    except InputError:  # It is an expression, which only `--const` can evaluate.
        return False
