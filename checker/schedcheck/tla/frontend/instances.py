"""This module copies the definitions of an instantiated module, each under its substitutions."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from schedcheck.tla.errors import Location
from schedcheck.tla.frontend.scopes import ModuleScope, ScopeEntry
from schedcheck.tla.parsed import Expression, Symbol


class Instantiation(NamedTuple):
    """This is an INSTANCE of the module `source` in the module `target`, with names resolved."""

    source: ModuleScope
    target: ModuleScope
    module: str  # This is the name of the target.
    at: Location
    substitutions: Mapping[Symbol, Expression]
    is_local: bool

    def named(self, name: str, parameters: tuple[Symbol, ...]) -> Iterator[ScopeEntry]:
        """Yields `name!Op` for each definition `Op`. The instance's parameters come first."""
        for entry in self.source.exported():
            if entry.symbol.kind in ("definition", "instance"):
                symbol, body = entry.symbol, self._substituted(entry.symbol.body)
                copy = self._copy(symbol, f"{name}!{symbol.name}", parameters, body)
                yield ScopeEntry(copy, copy, self.target, self.is_local)

    def unnamed(self) -> Iterator[ScopeEntry]:
        """Yields each definition under its own name."""
        for entry in self.source.exported():
            symbol = entry.symbol
            if symbol.kind != "definition":
                continue
            if self.substitutions and entry.home.symbols("constant", "variable"):
                copy = self._copy(symbol, symbol.name, (), self._substituted(symbol.body))
                yield ScopeEntry(copy, entry.original, self.target, self.is_local)
            elif self.is_local:
                copy = self._copy(symbol, symbol.name, (), symbol.body)
                yield entry._replace(symbol=copy, is_local=True)
            else:
                yield entry

    def _copy(
        self, symbol: Symbol, name: str, leading: tuple[Symbol, ...], body: Expression | None
    ) -> Symbol:
        arity, parameters = len(leading) + symbol.arity, leading + symbol.parameters
        return Symbol(symbol.kind, name, arity, self.module, self.at, parameters, body)

    def _substituted(self, body: Expression | None) -> Expression | None:
        if body is None or not self.substitutions:
            return body
        symbols, args = tuple(self.substitutions), tuple(self.substitutions.values())
        return Expression("substitute", self.module, self.at, args=args, symbols=symbols, body=body)
