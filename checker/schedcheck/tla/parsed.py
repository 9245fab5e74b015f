"""These classes hold a spec as SANY read it, before a `.cfg` file or an `INSTANCE` is applied."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from schedcheck.tla.errors import Location
from schedcheck.tla.names import names_in_order
from schedcheck.tla.pluscal import TranslationWarning
from schedcheck.tla.sources import Sources


@dataclass(eq=False)
class Symbol:
    """A symbol is a name that SANY has resolved. A definition also has parameters and a body."""

    kind: str  # builtin, constant, variable, parameter or definition
    name: str
    arity: int
    module: str
    at: Location
    parameters: tuple["Symbol", ...] = ()
    body: "Expression | None" = None
    recursive: bool = False
    is_in_a_let: bool = False


@dataclass(eq=False)
class Expression:
    """An expression is a node of SANY's tree. Which fields it uses depends on `op`."""

    op: str  # apply, literal, @, operator, let, substitute or unsupported
    module: str
    at: Location
    symbol: Symbol | None
    args: tuple["Expression", ...]
    value: int | str | None
    # These are the names that it defines, substitutes, or binds without a set.
    symbols: tuple[Symbol, ...]
    # Each bound has its names, whether they form a tuple, and their set.
    bounds: tuple[tuple[tuple[Symbol, ...], bool, "Expression"], ...]
    body: "Expression | None"  # Only a substitution has a body.

    def walk(self) -> Iterator["Expression"]:
        """Yields the expression and its parts, without entering the definitions that it names."""
        yield self
        local = [symbol.body for symbol in self.symbols if self.op == "let"]
        for part in *self.args, *(domain for _, _, domain in self.bounds), *local:
            yield from part.walk() if part else ()


class Parsed:
    """This is a parsed spec: its declarations, each module's definitions, and its assumptions."""

    def __init__(
        self, tree: dict[str, Any], sources: Sources, doubts: tuple[TranslationWarning, ...]
    ) -> None:
        self.sources = sources
        self.doubts = doubts  # These warn of PlusCal translations.
        self._raw_bodies = tree["bodies"]
        self._bodies: dict[int, Expression] = {}
        self._symbols = {
            int(uid): Symbol(
                raw["kind"], raw["name"], raw["arity"], raw["at"][0], sources.locate(*raw["at"])
            )
            for uid, raw in tree["symbols"].items()
        }
        for uid, raw in tree["symbols"].items():
            if "body" in raw:
                symbol = self._symbols[int(uid)]
                symbol.parameters = self._each(raw["parameters"])
                symbol.body = self._body(raw["body"])
                symbol.recursive = raw["recursive"]
        # SANY lists declarations in no useful order.
        self.variables = self._in_source_order(tree["variables"])
        self.constants = self._in_source_order(tree["constants"])
        self.scopes: dict[str, dict[str, Symbol]] = {
            module: {name: self._symbols[uid] for name, uid in scope.items()}
            for module, scope in tree["scopes"].items()
        }
        self.root_scope = {
            **self.scopes[sources.root],
            **{symbol.name: symbol for symbol in self.constants + self.variables},
        }
        self.assumptions = tuple(map(self._expression, tree["assumptions"]))
        self.names = names_in_order(sources, tree["literals"])

    def _each(self, uids: list[int]) -> tuple[Symbol, ...]:
        return tuple(self._symbols[uid] for uid in uids)

    def _in_source_order(self, uids: list[int]) -> tuple[Symbol, ...]:
        return self._each(sorted(uids))

    def _body(self, uid: int) -> Expression:
        # Instances share a body with their original, and TLC attaches overrides to it.
        if uid not in self._bodies:
            self._bodies[uid] = self._expression(self._raw_bodies[str(uid)])
        return self._bodies[uid]

    def _expression(self, raw: dict[str, Any]) -> Expression:
        for symbol in self._each(raw["symbols"]) if raw["op"] == "let" else ():
            symbol.is_in_a_let = True
        return Expression(
            op=raw["op"],
            module=raw["at"][0],
            at=self.sources.locate(*raw["at"]),
            symbol=self._symbols[raw["symbol"]] if "symbol" in raw else None,
            args=tuple(map(self._expression, raw.get("args", ()))),
            value=raw.get("value"),
            symbols=self._each(raw.get("symbols", [])),
            bounds=tuple(
                (self._each(names), is_tuple, self._expression(domain))
                for names, is_tuple, domain in raw.get("bounds", ())
            ),
            body=self._body(raw["body"]) if "body" in raw else None,
        )
