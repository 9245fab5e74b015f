"""The `[log]` table of a manifest."""

from typing import Annotated

from msgspec import Meta, Struct, field

_NOT_EMPTY = Meta(min_length=1)


class LogSettings(Struct, frozen=True):
    """The `[log]` table says which keys of a structured log give a step, its lane and its times.

    A key may be a path with dots, which reaches into nested objects.
    """

    action: Annotated[str, _NOT_EMPTY] | None = None
    lane: Annotated[str, _NOT_EMPTY] | None = None
    start: Annotated[str, _NOT_EMPTY] | None = None
    end: Annotated[str, _NOT_EMPTY] | None = None
    skew: Annotated[float, Meta(ge=0)] = 0  # Two lanes' clocks may differ by this.
    messages: dict[str, str] = field(default_factory=dict)  # an action for each message
    args: dict[str, str] = field(default_factory=dict)  # a key for each `k` or `Action.k`
    state: dict[str, str] = field(default_factory=dict)  # a key for each variable
