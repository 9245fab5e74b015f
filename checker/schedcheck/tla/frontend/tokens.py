"""This module splits a module's text into tokens, always taking the longest, as SANY does."""

import re
from collections.abc import Callable
from typing import Final, TypeVar

from msgspec import Struct

from schedcheck.tla.frontend import LeftToSany
from schedcheck.tla.frontend.operators import ANY_FIXITY
from schedcheck.tla.literals import comment_end

T = TypeVar("T")
Span = tuple[int, int, int, int]  # These are the first line and column, and the last.

KEYWORDS: Final = frozenset(
    """ACTION ASSUME ASSUMPTION AXIOM BY CASE CHOOSE CONSTANT CONSTANTS COROLLARY DEF DEFINE DEFS
    DOMAIN ELSE ENABLED EXCEPT EXTENDS HAVE HIDE IF IN INSTANCE LAMBDA LEMMA LET LOCAL MODULE NEW
    OBVIOUS OMITTED ONLY OTHER PICK PROOF PROPOSITION PROVE QED RECURSIVE STATE SUBSET SUFFICES
    TAKE TEMPORAL THEN THEOREM UNCHANGED UNION USE VARIABLE VARIABLES WITH WITNESS
    """.split()  # noqa: SIM905
)
PUNCTUATION = r"""
    , : :: . _ == ( ) [ ] ]_ { } << >> >>_ ! @ -> <- |-> \A \E \AA \EE \exists \forall WF_ SF_
""".split()  # noqa: SIM905
_SYMBOLS = sorted({*PUNCTUATION, *ANY_FIXITY} - KEYWORDS, key=len, reverse=True)
_HEADER = re.compile(r"----+ *MODULE")
# What is "stray" is wrong or rare, such as a real number or a number in another base.
_TOKEN = re.compile(
    rf"""[ \t]*(?:
        (?P<word>(?![WS]F_)[0-9_]*[A-Za-z]\w*)
      | (?P<line_end>(?:\\\*.*)?\n)
      | (?P<comment>\(\*)
      | (?P<separator>----+)
      | (?P<end>====+)
      | (?P<step><(?:\d+|[*+])>\w*\.*)
      | (?P<number>(?:0|[1-9]\d{{0,99}}+)(?!\.?\d))
      | (?P<string>"(?:[ !#-\[\]-~]|\\["\\nrtf])*")
      | (?P<symbol>(?!\\[bBoO]\d|\\[hH][\da-fA-F]|\{{\||\|\}}|-\|-)
            (?:{"|".join(map(re.escape, _SYMBOLS))}))
      | (?P<stray>.|\Z))""",
    re.VERBOSE | re.ASCII,
)


class Lexeme(Struct, frozen=True):
    """The `kind` of a keyword or symbol is its text. Others are "name", or a group of `_TOKEN`."""

    kind: str
    text: str
    line: int
    column: int


def tokenize(text: str) -> list[Lexeme]:
    """Returns the tokens from the first module's header to the first line of equals signs."""
    header = _HEADER.search(text)
    if header is None or "--->" in text[: header.start()]:  # That arrow starts a pragma.
        raise LeftToSany("no plain header")
    tokens, position, has_tabs = [], header.start(), "\t" in text
    line, line_start = text.count("\n", 0, position) + 1, text.rfind("\n", 0, position) + 1
    while found := _TOKEN.match(text, position):
        kind = found.lastgroup or ""
        start, position = found.span(kind)
        if kind == "line_end":
            line, line_start = line + 1, position
        elif kind == "comment" and (end := comment_end(text, start)):
            position = end
            line, line_start = line + text.count("\n", start, end), text.rfind("\n", 0, end) + 1
        elif kind in ("comment", "stray"):
            break
        else:
            spelling = found[kind]
            if kind == "symbol" or spelling in KEYWORDS:
                kind = spelling
            # SANY counts a tab as reaching the next multiple of eight columns.
            margin = len(text[line_start:start].expandtabs()) if has_tabs else start - line_start
            tokens.append(Lexeme("name" if kind == "word" else kind, spelling, line, margin + 1))
            if kind == "end":
                return tokens
    raise LeftToSany(f"a stray character on line {line}")


class Cursor:
    """A cursor is a position in a module's tokens."""

    def __init__(self, tokens: list[Lexeme]) -> None:
        self._tokens = tokens
        self.position = 0
        self.next = tokens[0]
        # This is the column of the innermost list's bullets. An item's tokens lie to its right.
        self.bullet_column = 0

    def move_to(self, position: int) -> None:
        self.position, self.next = position, self.ahead(position - self.position)

    def ahead(self, count: int) -> Lexeme:
        return self._tokens[min(self.position + count, len(self._tokens) - 1)]

    def take(self, *kinds: str) -> Lexeme:
        """Takes the next token, which must be of one of the kinds if any are given."""
        token = self.next
        is_expected = token.kind in kinds if kinds else token.kind != "end"
        if not is_expected or token.column <= self.bullet_column:
            raise self.unexpected()
        self.position += 1
        self.next = self._tokens[self.position]
        return token

    def skip(self, *kinds: str) -> bool:
        """Takes the next token only if it is of one of the kinds, and returns whether it was."""
        return self.next.kind in kinds and bool(self.take())

    def comma_list(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.skip(","):
            items.append(item())
        return items

    def span(self, first: Lexeme) -> Span:
        """Returns the span from a token to the last one that was taken."""
        last = self._tokens[self.position - 1]
        return first.line, first.column, last.line, last.column + len(last.text) - 1

    def unexpected(self) -> LeftToSany:
        return LeftToSany(f"`{self.next.text}` on line {self.next.line}")
