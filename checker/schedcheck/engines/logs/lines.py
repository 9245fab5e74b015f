"""What one line of a log says of a step, and which of its keys look like mistakes."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, Final

from schedcheck.results import Notice, count
from schedcheck.tla.errors import InputError, Location, suggestion
from schedcheck.tla.printing import clipped
from schedcheck.tla.spec import Spec
from schedcheck.tla.tree import named_actions
from schedcheck.trace.guide import StepPattern

# What each key may hold, so that "stage": "boot" is not taken for a misspelt "state".
_KEYS: Final[dict[str, type]] = {"action": str, "args": object, "state": Mapping}
_OTHER_WORDS: Final = dict.fromkeys(("arguments", "argument", "params", "parameters"), "args")
_CLOSE_ENOUGH = 0.75
_MOST_WARNINGS = 20

Entry = Mapping[str, Any]


class Lines:
    def __init__(self, spec: Spec) -> None:
        self._variables = {name: index for index, name in enumerate(spec.variables)}
        calls = (call.definition for call in named_actions(spec.behaviour.next))
        self.parameters = {item.name: [p.name for p in item.parameters] for item in calls}
        self.warnings: dict[str, Notice] = {}  # by key
        self._headers, self._first_header = 0, 0

    def is_header(self, entry: Entry, at: Location) -> bool:
        """A line with none of the keys is no step. Each line is to be asked about once."""
        for key, doubt in self._doubts(entry):
            if key not in self.warnings and len(self.warnings) < _MOST_WARNINGS:
                text = f'the key "{clipped(key, 60)}" is ignored. {doubt}'
                self.warnings[key] = Notice(at, "IgnoredKey", text)
        if not entry.keys().isdisjoint(_KEYS):
            return False
        self._headers += 1
        self._first_header = self._first_header or at.line
        return True

    def skipped(self) -> str:
        """A sentence to append to a message, or nothing."""
        if not self._headers:
            return ""
        where = f"{'the first is ' * (self._headers > 1)}line {self._first_header}"
        return f' Skipped {count(self._headers, "line")} with no "action" or "state" ({where}).'

    def _doubts(self, entry: Entry) -> Iterator[tuple[str, str]]:
        state = entry.get("state")
        for key, data in entry.items():
            if key in _KEYS or key in self.warnings or type(key) is not str:
                continue
            if meant := self._meant(key, data, entry):
                yield key, f'Did you mean "{meant}"?'
            elif key in self._variables and not (isinstance(state, Mapping) and key in state):
                yield key, 'A variable of the spec goes under "state".'

    def _meant(self, key: str, data: Any, entry: Entry) -> str | None:
        """The missing key that this one is spelt like, or whose content it has."""
        meant = _spelt_like(key)
        if not (meant and isinstance(data, _KEYS[meant])):
            is_action = type(data) is str and data in self.parameters
            is_state = isinstance(data, Mapping) and data and data.keys() <= self._variables.keys()
            meant = "action" if is_action else "state" if is_state else None
        return None if meant in entry else meant

    def pattern(self, entry: Entry, at: Location, is_start: bool) -> StepPattern:
        action, args, state = map(entry.get, _KEYS)
        if is_start:
            action = None
        elif action is None and state is None:
            raise InputError('a step needs an "action" or a "state"', at)
        if action is not None and (type(action) is not str or action not in self.parameters):
            hint = suggestion(str(action), self.parameters)
            raise InputError(f"{action} is not an action of the spec.{hint}", at)
        if not isinstance(args, list | Mapping | None) or not isinstance(state, Mapping | None):
            raise InputError('"args" must be a list or an object, and "state" an object', at)
        parameters = self.parameters.get(action or "", [])
        for names, known, what in (
            (args if isinstance(args, Mapping) else (), parameters, f"a parameter of {action}"),
            (state or (), self._variables, "a variable of the spec"),
        ):
            for name in names:
                if name not in known:
                    raise InputError(f"{name} is not {what}.{suggestion(name, known)}", at)
        if isinstance(args, Mapping):
            args = [args.get(name) for name in parameters]
        return StepPattern(
            action,
            {index: data for index, data in enumerate(args or ()) if data is not None},
            {
                self._variables[name]: data
                for name, data in (state or {}).items()
                if data is not None
            },
        )


@lru_cache(1_000)
def _spelt_like(key: str) -> str | None:
    word = key.strip().lower()
    # Not "tags" for "args", nor "section" for "action".
    alike = [own for own in _KEYS if word.lstrip("_@")[:1] == own[0] or word == own[1:]]
    close = get_close_matches(word, alike, 1, _CLOSE_ENOUGH)
    return _OTHER_WORDS.get(word) or next(iter(close), None)
