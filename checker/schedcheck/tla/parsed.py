"""These classes hold a spec as it was parsed, before a `.cfg` file or an `INSTANCE` is applied."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from schedcheck.tla.errors import Location
from schedcheck.tla.names import StringLiteral, names_in_order
from schedcheck.tla.pluscal import TranslationWarning
from schedcheck.tla.sources import Sources


@dataclass(eq=False)
class Symbol:
    """A symbol is a name that has been resolved. A definition also has parameters and a body."""

    kind: str  # builtin, constant, variable, parameter or definition
    name: str
    arity: int
    module: str
    at: Location
    parameters: tuple["Symbol", ...] = ()
    body: "Expression | None" = None
    recursive: bool = False
    is_in_a_let: bool = False


# Each bound has its names, whether they form a tuple, and their set.
Bounds = tuple[tuple[tuple[Symbol, ...], bool, "Expression"], ...]


@dataclass(eq=False)
class Expression:
    """An expression is a node of the parsed tree. Which fields it uses depends on `op`."""

    op: str  # apply, literal, @, operator, let, substitute or unsupported
    module: str
    at: Location
    symbol: Symbol | None = None
    args: tuple["Expression", ...] = ()
    value: int | str | None = None
    # These are the names that it defines, substitutes, or binds without a set.
    symbols: tuple[Symbol, ...] = ()
    bounds: Bounds = ()
    body: "Expression | None" = None  # Only a substitution has a body.

    def walk(self) -> Iterator["Expression"]:
        """Yields the expression and its parts, without entering the definitions that it names."""
        yield self
        local = [symbol.body for symbol in self.symbols if self.op == "let"]
        for part in *self.args, *(domain for _, _, domain in self.bounds), *local:
            yield from part.walk() if part else ()


class SemanticGraph(NamedTuple):
    """This is what a parser finds in a spec, with every name resolved."""

    variables: tuple[Symbol, ...]
    constants: tuple[Symbol, ...]
    scopes: dict[str, dict[str, Symbol]]  # These are each module's definitions.
    assumptions: tuple[Expression, ...]
    literals: list[StringLiteral]  # These, and the scopes, are in the order of analysis.


class Parsed:
    """This is a parsed spec: its declarations, each module's definitions, and its assumptions."""

    def __init__(
        self, graph: SemanticGraph, sources: Sources, doubts: tuple[TranslationWarning, ...]
    ) -> None:
        self.sources = sources
        self.doubts = doubts  # These warn of PlusCal translations.
        self.variables, self.constants, self.scopes, self.assumptions, literals = graph
        self.root_scope = {
            **self.scopes[sources.root],
            **{symbol.name: symbol for symbol in self.constants + self.variables},
        }
        self.names = names_in_order(sources, self.scopes, literals)
