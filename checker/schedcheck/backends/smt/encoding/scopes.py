"""What names and variables stand for, where an expression is translated."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from schedcheck.backends.smt.encoding.problems import Reports
from schedcheck.backends.smt.encoding.symbolic import Symbolic
from schedcheck.tla.tree import Bound

SymbolicState = tuple[Symbolic, ...]


@dataclass(eq=False)
class Deferred:
    """A value that is computed when first needed. Its problems count at each use."""

    compute: Callable[[], Symbolic] | None
    value: Symbolic = None
    reports: Reports | None = None


class SymbolicScope(NamedTuple):
    """The current state, the next one as far as it is assigned, and the bound names' values."""

    now: SymbolicState
    next: SymbolicState  # None where a variable has no value yet
    names: dict[Bound, Symbolic]

    def binding(self, names: Iterable[tuple[Bound, Symbolic]]) -> "SymbolicScope":
        inner = self.names.copy()
        inner.update(names)
        return SymbolicScope(self.now, self.next, inner)
