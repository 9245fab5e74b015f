"""This module parses a module's units: its declarations, definitions, instances and facts."""

from functools import lru_cache

from schedcheck.tla.frontend.expressions import ExpressionParser
from schedcheck.tla.frontend.operators import ANY_FIXITY, INFIX, POSTFIX
from schedcheck.tla.frontend.proofs import ProofParser
from schedcheck.tla.frontend.syntax import (
    Declaration,
    Declarations,
    FactUnit,
    FunctionDefinition,
    InstanceUnit,
    ModuleSyntax,
    OperatorDefinition,
    Term,
    Unit,
)
from schedcheck.tla.frontend.tokens import Cursor, Lexeme, tokenize
from schedcheck.tla.symbols import unescaped

_ASSUMPTIONS = "ASSUME", "ASSUMPTION", "AXIOM"
_THEOREMS = "THEOREM", "PROPOSITION", "LEMMA", "COROLLARY"


@lru_cache(maxsize=64)  # A module is read again with each expression that an option adds.
def parse_module(text: str) -> ModuleSyntax:
    return _ModuleParser(Cursor(tokenize(text))).module()


class _ModuleParser:
    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._expressions = ExpressionParser(cursor, self._definition)
        self._proofs = ProofParser(cursor, self._expressions, self._declaration, self._definition)
        self._instantiated: list[str] = []

    def module(self) -> ModuleSyntax:
        cursor, units = self._cursor, []
        cursor.take("separator")
        cursor.take("MODULE")
        name = self._name()
        cursor.take("separator")
        extends = cursor.comma_list(self._name) if cursor.skip("EXTENDS") else []
        while cursor.next.kind != "end":
            if cursor.skip("USE", "HIDE"):
                self._proofs.facts()
            elif not cursor.skip("separator"):
                units.append(self._unit())
        return ModuleSyntax(name, extends, units, self._instantiated)

    def _name(self) -> str:
        return unescaped(self._cursor.take("name").text)

    def _unit(self) -> Unit:
        cursor, first = self._cursor, self._cursor.next
        if cursor.skip("VARIABLE", "VARIABLES"):
            return Declarations("variable", cursor.comma_list(self._expressions.identifier))
        if cursor.skip("CONSTANT", "CONSTANTS"):
            return Declarations("constant", cursor.comma_list(self._declaration))
        if cursor.skip(*_ASSUMPTIONS, *_THEOREMS):
            return self._fact(first)
        is_local = cursor.skip("LOCAL")
        if cursor.next.kind == "INSTANCE":
            return self._instance(first, "", [], is_local)
        return self._named_definition(first, is_local) if is_local else self._definition()

    def _fact(self, first: Lexeme) -> FactUnit:
        cursor, name = self._cursor, ""
        if cursor.ahead(1).kind == "==":
            name = self._name()
            cursor.take()
        if first.kind in _ASSUMPTIONS:
            return FactUnit(True, name, self._expressions.expression(), cursor.span(first))
        statement = self._proofs.statement()
        self._proofs.proof()
        return FactUnit(False, name, statement, cursor.span(first))

    def _declaration(self) -> Declaration:
        """Parses `x`, `F(_, _)` or `_ + _`."""
        cursor, first, arity = self._cursor, self._cursor.next, 0
        if cursor.skip("_"):
            name, arity = INFIX[cursor.take(*INFIX).kind].name, 2
            cursor.take("_")
        else:
            name = self._name()
            if cursor.skip("("):
                arity = len(cursor.comma_list(lambda: cursor.take("_")))
                cursor.take(")")
        return Declaration(name, arity, cursor.span(first))

    def _definition(self) -> Unit:
        """Parses a unit that a LET may have too."""
        if self._cursor.skip("RECURSIVE"):
            return Declarations("recursive", self._cursor.comma_list(self._declaration))
        return self._named_definition(self._cursor.next, is_local=False)

    def _named_definition(self, first: Lexeme, is_local: bool) -> Unit:
        cursor, expressions = self._cursor, self._expressions
        if cursor.ahead(1).kind == "[":
            name = self._name()
            cursor.take()
            bounds = cursor.comma_list(expressions.bound)
            cursor.take("]")
            cursor.take("==")
            body = expressions.expression()
            return FunctionDefinition(name, bounds, body, cursor.span(first), is_local)
        name, parameters = self._heading()
        cursor.take("==")
        if cursor.next.kind == "INSTANCE" and name not in ANY_FIXITY:
            return self._instance(first, name, parameters, is_local)
        body = expressions.expression()
        return OperatorDefinition(name, parameters, body, cursor.span(first), is_local)

    def _heading(self) -> tuple[str, list[Declaration]]:
        """Parses `Op(a, F(_))`, `a + b`, `a ^+` or `-. a`."""
        cursor, identifier = self._cursor, self._expressions.identifier
        if cursor.skip("-."):
            return "-.", [identifier()]
        leading = identifier()
        if cursor.next.kind in INFIX:
            return INFIX[cursor.take().kind].name, [leading, identifier()]
        if cursor.next.kind in POSTFIX:
            return cursor.take().kind, [leading]
        if not cursor.skip("("):
            return leading.name, []
        parameters = cursor.comma_list(self._declaration)
        cursor.take(")")
        return leading.name, parameters

    def _instance(
        self, first: Lexeme, name: str, parameters: list[Declaration], is_local: bool
    ) -> InstanceUnit:
        cursor = self._cursor
        cursor.take("INSTANCE")
        self._instantiated.append(module := self._name())
        substitutions = cursor.comma_list(self._substitution) if cursor.skip("WITH") else []
        return InstanceUnit(name, parameters, module, substitutions, cursor.span(first), is_local)

    def _substitution(self) -> tuple[str, Term]:
        name = self._name()
        self._cursor.take("<-")
        return name, self._expressions.argument()
