"""This module reads past the proof language of TLAPS, to find where the next unit starts."""

from collections.abc import Callable

from schedcheck.tla.frontend.expressions import ExpressionParser
from schedcheck.tla.frontend.syntax import AssumeProve, Declaration, Term, Unit
from schedcheck.tla.frontend.tokens import Cursor

_LEVELS = "CONSTANT", "CONSTANTS", "VARIABLE", "VARIABLES", "STATE", "ACTION", "TEMPORAL"


class ProofParser:
    """Parses each step by itself. How the steps nest, and what they name, is for TLAPS to check."""

    def __init__(
        self,
        cursor: Cursor,
        expressions: ExpressionParser,
        declaration: Callable[[], Declaration],
        definition: Callable[[], Unit],
    ) -> None:
        self._cursor = cursor
        self._expressions = expressions
        self._declaration = declaration
        self._definition = definition

    def statement(self) -> Term:
        """Parses what a theorem or a step asserts."""
        cursor, first = self._cursor, self._cursor.next
        if not cursor.skip("ASSUME"):
            return self._expressions.expression()
        cursor.comma_list(self._assumption)
        cursor.take("PROVE")
        self._expressions.expression()
        return AssumeProve(cursor.span(first))

    def _assumption(self) -> None:
        cursor = self._cursor
        is_new = cursor.skip("NEW")
        if cursor.skip(*_LEVELS) or is_new:
            self._declaration()
            if cursor.skip("\\in"):
                self._expressions.expression()
        else:
            self.statement()

    def proof(self) -> None:
        """Parses the proof of a theorem, if it has one."""
        cursor = self._cursor
        while True:
            if cursor.skip("step"):
                self._step()
            elif cursor.skip("BY"):
                self.facts()
            elif not cursor.skip("PROOF", "OBVIOUS", "OMITTED"):
                return

    def facts(self) -> None:
        """Parses what follows BY, USE or HIDE."""
        cursor = self._cursor
        cursor.skip("ONLY")
        if cursor.next.kind not in ("DEF", "DEFS"):
            cursor.comma_list(self._expressions.expression)
        if cursor.skip("DEF", "DEFS"):
            cursor.comma_list(self._expressions.argument)

    def _step(self) -> None:
        cursor, expressions = self._cursor, self._expressions
        if cursor.skip("USE", "HIDE"):
            self.facts()
        elif cursor.skip("HAVE", "CASE", "WITNESS"):
            cursor.comma_list(expressions.expression)
        elif cursor.skip("TAKE", "PICK"):
            has_sets = expressions.is_at_a_bound()
            cursor.comma_list(expressions.bound if has_sets else expressions.identifier)
            if cursor.skip(":"):
                expressions.expression()
        elif cursor.skip("DEFINE"):
            self._definitions()
        elif not cursor.skip("QED"):
            cursor.skip("SUFFICES")
            start = cursor.position
            self.statement()
            if cursor.next.kind == "==":  # A step may leave out the word DEFINE.
                cursor.move_to(start)
                self._definitions()

    def _definitions(self) -> None:
        self._definition()
        while self._cursor.next.kind == "name":
            self._definition()
