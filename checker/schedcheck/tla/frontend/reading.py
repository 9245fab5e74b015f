"""This module runs the front end's stages on each module of a spec, its imports first."""

from collections.abc import Mapping

from schedcheck.tla.frontend import LeftToSany
from schedcheck.tla.frontend.levels import CONSTANT, TEMPORAL, LevelChecker
from schedcheck.tla.frontend.modules import parse_module
from schedcheck.tla.frontend.resolution import Resolver
from schedcheck.tla.frontend.scopes import ModuleScope
from schedcheck.tla.names import StringLiteral
from schedcheck.tla.parsed import SemanticGraph, Symbol
from schedcheck.tla.sources import Sources


def read(sources: Sources, standard_modules: Mapping[str, str]) -> SemanticGraph:
    """Returns the spec's graph. `standard_modules` has the text of each module in the jar."""
    reading = _Reading(sources, standard_modules)
    try:
        root = reading.module(sources.root)
    except RecursionError:
        raise LeftToSany("the spec is nested too deeply") from None
    declared = reading.declarations
    return SemanticGraph(
        variables=tuple(sorted(root.symbols("variable"), key=declared.index)),
        constants=tuple(sorted(root.symbols("constant"), key=declared.index)),
        scopes={
            name: {symbol.name: symbol for symbol in scope.symbols("definition")}
            for name, scope in reading.scopes.items()
        },
        assumptions=tuple(root.assumptions),
        literals=[*dict.fromkeys(reading.strings)],
    )


class _Reading:
    def __init__(self, sources: Sources, standard_modules: Mapping[str, str]) -> None:
        self._sources = sources
        self._standard_modules = standard_modules
        self._levels = LevelChecker()
        self._begun: set[str] = set()
        self.scopes: dict[str, ModuleScope] = {}
        self.declarations: list[Symbol] = []
        self.strings: list[StringLiteral] = []

    def module(self, name: str) -> ModuleScope:
        if name in self.scopes:
            return self.scopes[name]
        if name in self._begun:
            raise LeftToSany(f"{name} imports itself")
        self._begun.add(name)
        text = self._sources.staged(name).text or self._standard_modules.get(name)
        if not text or (syntax := parse_module(text)).name != name:
            raise LeftToSany(f"there is no module {name}")
        imported = {other: self.module(other) for other in (*syntax.extends, *syntax.instantiates)}
        resolver = Resolver(name, self._sources.locator(name), imported)
        resolver.module(syntax)
        self._check_levels(resolver)
        self.declarations += resolver.scope.symbols("constant", "variable")
        self.strings += [StringLiteral(name, *string) for string in resolver.strings]
        self.scopes[name] = resolver.scope
        return resolver.scope

    def _check_levels(self, resolver: Resolver) -> None:
        # The substitutions come first, since they limit the arguments of an instance.
        for declared, replacement in resolver.substitutions:
            self._levels.check_substitution(declared, replacement)
        for symbol in resolver.scope.symbols("definition"):
            self._levels.definition(symbol)
        for section in resolver.recursive_sections:  # SANY gives each the highest of their levels.
            if len({self._levels.definition(symbol).least for symbol in section}) > 1:
                raise LeftToSany("RECURSIVE operators that go together differ in level")
        for assumption in resolver.scope.assumptions:
            self._levels.check(assumption, CONSTANT)
        for theorem in resolver.theorems:
            self._levels.check(theorem, TEMPORAL)
