"""Traces as files, in the Informal Trace Format (Apalache's ADR-015)."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from schedcheck.backends.python.step import Action
from schedcheck.foreign.data import encode as encode
from schedcheck.foreign.data import is_a_record
from schedcheck.plan import strict_json
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.files import MAX_DATA_BYTES, read_text, shown
from schedcheck.tla.printing import reading_order
from schedcheck.tla.values import Fcn, Value
from schedcheck.trace.trace import Trace


class _Writer:
    """Writes the JSON of `encode`, once for each part that the states of a trace share."""

    def __init__(self) -> None:
        # The keys are identities, since hashing a part would walk all of it.
        self._texts: dict[int, str] = {}
        self._values: list[Value] = []  # These are kept so that no identity is used again.
        self._reading_order = cache(reading_order)

    def text(self, value: Value) -> str:
        if id(value) not in self._texts:
            self._texts[id(value)] = self._new_text(value)
            self._values.append(value)
        return self._texts[id(value)]

    def _new_text(self, value: Value) -> str:
        if type(value) is tuple:
            return self._array(value)
        if type(value) is frozenset:
            return f'{{"#set": {self._array(sorted(value, key=self._reading_order))}}}'
        if type(value) is not Fcn:
            return json.dumps(encode(value))
        pairs = [(key, value[key]) for key in sorted(value, key=self._reading_order)]
        if is_a_record(value):
            return f"{{{', '.join(f'{self.text(k)}: {self.text(v)}' for k, v in pairs)}}}"
        entries = ", ".join(f"[{self.text(k)}, {self.text(v)}]" for k, v in pairs)
        return f'{{"#map": [{entries}]}}'

    def _array(self, items: Sequence[Value]) -> str:
        known = map(self._texts.get, map(id, items))
        return (
            f"[{', '.join([t or self.text(item) for t, item in zip(known, items, strict=True)])}]"
        )


def _encode_action(action: Action) -> dict[str, Any]:
    return {"action": action.name, "args": [encode(arg) for arg in action.args]}


def dumps(trace: Trace, variables: Sequence[str], origin: Mapping[str, Any]) -> str:
    """Returns the trace as ITF, with a line for each state so that a diff is readable."""
    meta = {"format": "ITF", "schedcheck": 1, **origin, "property": trace.property or None}
    if trace.calls is not None:
        meta["calls"] = [_encode_action(call) for call in trace.calls]
    if trace.departure:
        meta["description"] = trace.departure.cause
    head: dict[str, Any] = {"#meta": meta, "vars": list(variables)}
    if trace.loop is not None:
        head["loop"] = trace.loop
    writer, states = _Writer(), []
    for index, step in enumerate(trace.steps):
        about = {"index": index, **_encode_action(step.action if index else Action("Init"))}
        values = zip(variables, step.state, strict=True)
        texts = "".join(f", {writer.text(name)}: {writer.text(value)}" for name, value in values)
        states.append(f'  {{"#meta": {json.dumps(about)}{texts}}}')
    fields = "".join(f' "{key}": {json.dumps(content)},\n' for key, content in head.items())
    lines = ",\n".join(states)
    return f'{{\n{fields} "states": [\n{lines}\n ]\n}}\n'


class SavedAction(BaseModel):
    """The action that a file gives for a step or a call, with its arguments as plain data."""

    action: str | None = None
    args: list[Any] | None = None


class Origin(BaseModel):
    """What `replay` needs to ask the same question again. Other tools' traces have none of it."""

    schedcheck: Literal[1] = 1
    design: str | None = None
    size: str | None = None
    config: str | None = None  # relative to the spec's folder
    constants_from: str | None = None  # likewise
    log: str | None = None  # likewise
    constants: dict[str, str] = {}
    invariant: str | None = None
    engine: str = ""
    property: str | None = None
    calls: list[SavedAction] | None = None
    saved_with: dict[str, str] = {}  # the values of the constants that those calls were made with


class SavedState(BaseModel, extra="allow"):
    """A state in a file. Each field but `#meta` is a variable's value, as plain data."""

    meta: SavedAction = Field(SavedAction(), alias="#meta")

    @property
    def values(self) -> dict[str, Any]:
        return self.model_extra or {}


class SavedTrace(BaseModel):
    """An ITF file as it was read, before it is matched with a spec."""

    meta: Origin = Field(Origin(), alias="#meta")
    params: list[str] = []  # the constants, whose values are in the first state
    states: list[SavedState] = Field(min_length=1)
    loop: int | None = Field(None, ge=0)


def _as_ours(document: Any) -> Any:
    """Another tool may write anything in a `#meta`, so there only what we can read counts."""
    meta = document.get("#meta") if isinstance(document, dict) else None
    if not isinstance(document, dict) or (isinstance(meta, dict) and "schedcheck" in meta):
        return document
    states = document.get("states")
    for part in (document, *(states if isinstance(states, list) else ())):
        if isinstance(part, dict) and "#meta" in part:
            try:
                (Origin if part is document else SavedAction).model_validate(part["#meta"])
            except ValidationError:
                del part["#meta"]
    return document


def load(path: Path) -> SavedTrace:
    file = shown(path)
    try:
        document, repeats = strict_json.parse(read_text(path, MAX_DATA_BYTES))
        if repeats:
            raise InputError(f"the trace has {strict_json.repeated(repeats[0])}", Location(file))
        saved = SavedTrace.model_validate(_as_ours(document))
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg}", Location(file, error.lineno)) from None
    except RecursionError:
        raise InputError("not an ITF trace: nested too deeply", Location(file, 1)) from None
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"])) or "the top level"
        raise InputError(f"not an ITF trace: {key}: {problem['msg']}", Location(file, 1)) from None
    except ValueError as error:  # a number with thousands of digits
        raise InputError(f"not an ITF trace: {error}", Location(file, 1)) from None
    if saved.loop is not None and saved.loop >= len(saved.states):
        raise InputError(f"the loop goes to state {saved.loop}, past the end", Location(file, 1))
    return saved
