"""These classes say what each name means, in a module and within its definitions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final, NamedTuple

from schedcheck.tla.errors import Location
from schedcheck.tla.frontend import LeftToSany
from schedcheck.tla.frontend.levels import BUILT_INS
from schedcheck.tla.parsed import Expression, Symbol

_NO_MODULE = "--TLA+ BUILTINS--"
_BUILT_INS: Final = {
    name: Symbol("builtin", name, len(limits), _NO_MODULE, Location(f"{_NO_MODULE}.tla"))
    for name, (limits, _) in BUILT_INS.items()
}


class ScopeEntry(NamedTuple):
    """An entry gives a name its meaning. The `I` of `I == INSTANCE M` has the kind "instance"."""

    symbol: Symbol
    original: Symbol  # An instance's copy of a definition remembers what it was copied from.
    home: "ModuleScope"  # Only the constants and variables of this module can occur in its body.
    is_local: bool = False


class ModuleScope:
    """This holds a module's names, and those of the modules that it extends.

    TLA+ has no shadowing, so one table also holds the names that are bound at the point of reading.
    """

    def __init__(self) -> None:
        self.entries: dict[str, ScopeEntry] = {}
        self.assumptions: list[Expression] = []

    def find(self, name: str) -> Symbol:
        if entry := self.entries.get(name):
            return entry.symbol
        if name not in _BUILT_INS:
            raise LeftToSany(f"{name} is not defined")
        return _BUILT_INS[name]

    def symbols(self, *kinds: str) -> list[Symbol]:
        return [entry.symbol for entry in self.entries.values() if entry.symbol.kind in kinds]

    def exported(self) -> list[ScopeEntry]:
        return [entry for entry in self.entries.values() if not entry.is_local]

    def define(self, symbol: Symbol, is_local: bool = False) -> None:
        self.add(ScopeEntry(symbol, symbol, self, is_local))

    def add(self, entry: ScopeEntry) -> None:
        """A definition may be imported twice, and then the first way counts."""
        name = entry.symbol.name
        first = self.entries.setdefault(name, entry)
        if first.original is not entry.original or name in _BUILT_INS:
            raise LeftToSany(f"{name} has two meanings")

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Forgets, at its end, the names that were added within it."""
        known = len(self.entries)
        yield
        while len(self.entries) > known:
            self.entries.popitem()
