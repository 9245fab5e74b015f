"""This module computes which variables an expression can read, as the bits of an integer.

The result may include a variable that is never read, but leaves none out. Recursive operators are
solved by iterating to the least fixed point.
"""

from collections.abc import Iterator
from typing import Final

from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import Call, Definition, Enabled, Node, Var, is_op

LEVEL: Final = 1  # This bit stands for TLCGet("level").


def bit(variable: int, primed: bool = False) -> int:
    return 2 << (2 * variable + primed)


def variables_in(reads: int) -> Iterator[tuple[int, bool]]:
    """Yields the index of each variable in the set, and whether it is primed."""
    for place in range(reads.bit_length() - 1):
        if reads & 2 << place:
            yield place // 2, bool(place % 2)


class Reads:
    """This analysis finds what a node reads, except for what it reads through bound names."""

    def __init__(self, variable_count: int) -> None:
        self.unprimed = sum(map(bit, range(variable_count)))
        self.everything = LEVEL | self.unprimed | self.unprimed << 1
        self._known: dict[Node, int] = {}
        self._definitions: dict[Definition, int] = {}
        self._open: set[Definition] = set()
        self._is_guessed = False

    def of(self, node: Node) -> int:
        """Returns what the node reads.

        A recursive call is taken to read what the last round found, until that stays the same.
        """
        while node not in self._known:
            known, before = len(self._known), dict(self._definitions)
            self._is_guessed = False
            self._find(node)
            while self._is_guessed and before != self._definitions and len(self._known) > known:
                self._known.popitem()
        return self._known[node]

    def _find(self, node: Node) -> int:
        if node not in self._known:
            self._known[node] = self._compute(node) if node.own_reads else 0
        return self._known[node]

    def _compute(self, node: Node) -> int:
        if isinstance(node, Var):
            return bit(node.index, node.primed)
        reads = LEVEL if is_op(node, Operator.TLC_GET) else 0
        for child in node.args if isinstance(node, Call) else node.children():
            reads |= self._find(child)
        if isinstance(node, Call):
            return reads | self._of_definition(node.definition)
        if isinstance(node, Enabled):  # The primed variables under ENABLED are its own.
            return reads & LEVEL | (reads & self.unprimed) << node.primed
        return reads

    def _of_definition(self, definition: Definition) -> int:
        if definition in self._open:
            self._is_guessed = True
        else:
            self._open.add(definition)
            self._definitions[definition] = self._find(definition.body)
            self._open.remove(definition)
        return self._definitions.get(definition, 0)
