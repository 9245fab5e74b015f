"""This module builds a spec's graph from the JSON that `jvm.sany` exports."""

from typing import Any

from schedcheck.tla.names import StringLiteral
from schedcheck.tla.parsed import Expression, SemanticGraph, Symbol
from schedcheck.tla.sources import Sources


class ExportedTree:
    """SANY numbers each symbol and each body, and the JSON refers to them by those numbers."""

    def __init__(self, tree: dict[str, Any], sources: Sources) -> None:
        self._tree = tree
        self._sources = sources
        self._bodies: dict[int, Expression] = {}
        self._symbols = {
            int(uid): Symbol(
                raw["kind"], raw["name"], raw["arity"], raw["at"][0], sources.locate(*raw["at"])
            )
            for uid, raw in tree["symbols"].items()
        }

    def graph(self) -> SemanticGraph:
        tree = self._tree
        for uid, raw in tree["symbols"].items():
            if "body" in raw:
                symbol = self._symbols[int(uid)]
                symbol.parameters = self._each(raw["parameters"])
                symbol.body = self._body(raw["body"])
                symbol.recursive = raw["recursive"]
        return SemanticGraph(
            # SANY lists declarations in no useful order, but numbers them as it reads them.
            variables=self._each(sorted(tree["variables"])),
            constants=self._each(sorted(tree["constants"])),
            scopes={
                module: {name: self._symbols[uid] for name, uid in scope.items()}
                for module, scope in tree["scopes"].items()
            },
            assumptions=tuple(map(self._expression, tree["assumptions"])),
            literals=[StringLiteral(*each) for each in tree["literals"]],
        )

    def _each(self, uids: list[int]) -> tuple[Symbol, ...]:
        return tuple(self._symbols[uid] for uid in uids)

    def _body(self, uid: int) -> Expression:
        # Instances share a body with their original, and TLC attaches overrides to it.
        if uid not in self._bodies:
            self._bodies[uid] = self._expression(self._tree["bodies"][str(uid)])
        return self._bodies[uid]

    def _expression(self, raw: dict[str, Any]) -> Expression:
        for symbol in self._each(raw["symbols"]) if raw["op"] == "let" else ():
            symbol.is_in_a_let = True
        return Expression(
            op=raw["op"],
            module=raw["at"][0],
            at=self._sources.locate(*raw["at"]),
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
