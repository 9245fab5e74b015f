"""These classes hold the kernel's program while it is written, and its procedures' frames."""

from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from schedcheck.backends.native.library import Opcode
from schedcheck.tla.tree import Bound, Node

# These nodes keep no state and own no slot, so one node serves for all that are alike.
_SHARED = frozenset(
    {Opcode.CONSTANT, Opcode.NAME, Opcode.VARIABLE, Opcode.PRIMED, Opcode.FORWARD, Opcode.RETURN}
)


class Assembly:
    """An assembly is a growing list of numbered nodes. kernel/program.h describes each opcode."""

    def __init__(self) -> None:
        self._nodes: list[list[int]] = []
        self._shared: dict[tuple[Opcode, int], int] = {}
        self._loaded = 0

    @property
    def next_number(self) -> int:
        return len(self._nodes)

    def add(self, opcode: Opcode, *children: int, a: int = 0, b: int = 0) -> int:
        number = len(self._nodes)
        if opcode in _SHARED and self._shared.setdefault((opcode, a), number) != number:
            return self._shared[opcode, a]
        self._nodes.append([opcode, a, b, len(children), *children])
        return number

    def define(self, procedure: int, body: int, frame: "Frame") -> None:
        """Fills in a procedure, which was numbered first because its body may call it."""
        self._nodes[procedure] = [Opcode.PROCEDURE, max(frame.size, 1), 0, 1, body]

    @property
    def has_new(self) -> bool:
        return self._loaded < len(self._nodes)

    def take_new(self) -> tuple["array[int]", int]:
        """Returns the words of the nodes that the kernel does not have yet, and their count."""
        fresh, self._loaded = self._nodes[self._loaded :], len(self._nodes)
        return array("I", [*chain.from_iterable(fresh)]), len(fresh)


@dataclass
class Frame:
    """A frame counts a procedure's slots.

    No slot is used twice, because what follows an action runs while its names are still bound.
    """

    size: int = 0

    def reserve(self, count: int = 1) -> int:
        self.size += count
        return self.size - count


class Key(NamedTuple):
    """A memo's key is all that a value depends on: some variables, and some slots."""

    reads: int  # in the bits of `ir.reads`
    slots: frozenset[int] = frozenset()

    def covers(self, other: "Key") -> bool:
        return not other.reads & ~self.reads and other.slots <= self.slots


class NameSlot(NamedTuple):
    """This says which slot holds a bound name's value, and in what form."""

    slot: int
    may_be_unsettled: bool = False  # The value may be a lazy function, which SETTLE builds in full.
    # A LET that may not have been computed yet has its expression and scope here.
    deferred: "tuple[Node, SlotScope] | None" = None


class SlotScope(NamedTuple):
    """A scope maps the names that are bound at a point of a procedure to its frame's slots."""

    frame: Frame
    names: Mapping[Bound, NameSlot]
    remembered: Key | None = None  # This is the key of the innermost memo around this point.

    def binding(self, names: Mapping[Bound, NameSlot]) -> "SlotScope":
        return self._replace(names={**self.names, **names})
