"""Turns parsed TOML into Structs, with errors that name the key.

msgspec checks each value. Tables and lists are walked here, because msgspec's errors leave out the
keys of a mapping, such as a design's name, and the user needs them.
"""

from collections.abc import Mapping
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from schedcheck.tla.errors import suggestion

# A TLA+ expression is a string, but it may also be written as a TOML integer or Boolean.
ExpressionText = Annotated[str, "a TLA+ expression"]
_Keys = tuple[str, ...]
_KINDS = {
    str: "a string",
    ExpressionText: "a string, an integer or a Boolean",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    list: "a list",
}
_BOUNDS = {"ge": " of at least {}", "gt": " greater than {}", "min_length": " that is not empty"}


class BadKey(Exception):
    """A key is unknown or missing, or has the wrong kind of value."""

    def __init__(self, keys: _Keys, cause: str) -> None:
        super().__init__(cause)
        self.keys, self.cause = keys, cause


def converted(kind: Any, value: Any, keys: _Keys = ()) -> Any:
    """Returns the value as a `kind`, which may be annotated with a `msgspec.Meta` of its bounds."""
    if get_origin(kind) in (Union, UnionType):
        kind = get_args(kind)[0]  # The other member is None, which TOML cannot write.
    if kind is ExpressionText and isinstance(value, int):
        return str(value).upper()
    is_bounded = get_origin(kind) is Annotated and kind is not ExpressionText
    kind, bounds = get_args(kind) if is_bounded else (kind, msgspec.Meta())
    is_table = isinstance(kind, type) and issubclass(kind, msgspec.Struct)
    outer = dict if is_table else get_origin(kind)
    checked = outer if outer in (dict, list) else kind
    try:
        value = msgspec.convert(value, Annotated[checked, bounds])
    except msgspec.ValidationError:
        cause = f"{'.'.join(keys)}: expected {_described(checked, bounds)}, but it is {value!r}"
        raise BadKey(keys, cause) from None
    if is_table:
        return _table(kind, value, keys)
    if outer is dict:
        return {key: converted(get_args(kind)[1], value[key], (*keys, key)) for key in value}
    return [converted(get_args(kind)[0], item, keys) for item in value] if outer is list else value


def _table(kind: Any, table: Mapping[str, Any], keys: _Keys) -> Any:
    public = (item for item in msgspec.structs.fields(kind) if not item.name.startswith("_"))
    known = {item.encode_name: item for item in public}
    for key in table:  # This comes first, since a mistyped key is the cause of a missing one.
        if key not in known:
            cause = f"unknown key {'.'.join((*keys, key))}.{suggestion(key, known)}"
            raise BadKey((*keys, key), cause)
    values = {}
    for key, item in known.items():
        if key in table:
            values[item.name] = converted(item.type, table[key], (*keys, key))
        elif item.required:
            raise BadKey((*keys, key), f"the key {'.'.join((*keys, key))} is missing")
    return kind(**values)


def _described(kind: Any, bounds: msgspec.Meta) -> str:
    if get_origin(kind) is Literal:
        return " or ".join(map(repr, get_args(kind)))
    given = ((words, getattr(bounds, name)) for name, words in _BOUNDS.items())
    limits = (words.format(bound) for words, bound in given if bound is not None)
    return _KINDS.get(kind, "a table") + "".join(limits)
