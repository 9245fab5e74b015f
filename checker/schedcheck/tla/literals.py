"""This module reads tokens and literal values, as `.cfg` files hold them and as TLC prints them."""

import re
from collections.abc import Callable

from msgspec import Struct

from schedcheck.limits import LIMITS
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.sets import elements, interval
from schedcheck.tla.symbols import SPELLINGS
from schedcheck.tla.values import FALSE, TRUE, ModelValue, Value, function, pairs

STRING_LITERAL = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_TOKEN = re.compile(
    r"""(?P<blank>\s+|\\\*[^\n]*)
      | (?P<comment>\(\*)
      | (?P<string>"(?:[^"\\\n]|\\.)*")
      | (?P<unclosed>")
      | (?P<name>\w*[A-Za-z_]\w*(?:!\w+)*)
      | (?P<number>-?[0-9]+)
      | (?P<symbol><<|>>|<-|\|->|:>|@@|\.\.|/\\|\\[a-zA-Z]+
                   |\((?:[-+./]|\\X)\)|[-+*^|&%$?\#/]{2,4}(?<!\|-)|<=|=<(?![<-])|>=|<:|::?=|!!|\S)""",
    re.VERBOSE,
)
_COMMENT_EDGE = re.compile(r"\(\*|\*\)")
_UNESCAPED = {"n": "\n", "t": "\t", "r": "\r", "f": "\f"}


class Token(Struct, frozen=True):
    """A token's `kind` is the name of a group in `_TOKEN`, or "end"."""

    kind: str
    text: str
    at: Location
    offset: int = 0

    def __str__(self) -> str:
        return f"`{self.text}`" if self.text else "the end of the file"


def comment_end(text: str, start: int) -> int | None:
    """Returns the end of the nested comment that opens at `start`, or None if it is not closed."""
    depth = 0
    for edge in _COMMENT_EDGE.finditer(text, start):
        depth += 1 if edge[0] == "(*" else -1
        if depth == 0:
            return edge.end()
    return None


def string_value(literal: str) -> str:
    """Returns the string that a literal stands for, without its quotes and its backslashes."""
    return re.sub(r"\\(.)", lambda escape: _UNESCAPED.get(escape[1], escape[1]), literal[1:-1])


def _tokenize(text: str, file: str) -> list[Token]:
    tokens = []
    position, line = 0, 1
    while match := _TOKEN.match(text, position):
        end = comment_end(text, position) if match.lastgroup == "comment" else match.end()
        if end is None:
            raise InputError("this comment is never closed", Location(file, line))
        if match.lastgroup == "unclosed":
            raise InputError("this string is never closed", Location(file, line))
        if match.lastgroup not in ("blank", "comment"):
            kind, spelling = match.lastgroup or "", SPELLINGS.get(match[0], match[0])
            kind = "name" if kind == "symbol" and spelling in ("Nat", "Int", "Real") else kind
            tokens.append(Token(kind, spelling, Location(file, line), position))
        line += text.count("\n", position, end)
        position = end
    return [*tokens, Token("end", "", tokens[-1].at if tokens else Location(file, 1))]


class Reader:
    """Reads tokens and values from the front of a text."""

    def __init__(self, text: str, file: str) -> None:
        self._text = text
        self._tokens = _tokenize(text, file)
        self._position = 0
        self._depth = 0
        self._builds_intervals = True

    @property
    def next(self) -> Token:
        return self._tokens[self._position]

    def take(self) -> Token:
        token = self.next
        if token.kind != "end":
            self._position += 1
        return token

    def accept(self, text: str) -> bool:
        return self.next.text == text and bool(self.take())

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.unexpected(f"`{text}`")

    def unexpected(self, wanted: str) -> InputError:
        return InputError(f"expected {wanted}, but found {self.next}", self.next.at)

    def name(self) -> Token:
        if self.next.kind != "name":
            raise self.unexpected("a name")
        return self.take()

    def value(self) -> Value:
        if self._depth >= LIMITS.language.literal_depth:
            raise InputError(f"a value is nested more than {self._depth} deep", self.next.at)
        self._depth += 1
        value = self._term()
        if self.accept(":>"):
            value = function({value: self._term()})
        self._depth -= 1
        return value

    def value_with_tokens(self) -> tuple[Value, tuple[Token, ...]]:
        """Reads a value of a `.cfg` file. An interval is not built, since the caller refuses it."""
        start, self._builds_intervals = self._position, False
        return self.value(), tuple(self._tokens[start : self._position])

    def arguments_with_tokens(self) -> tuple[tuple[Value, ...], tuple[Token, ...]]:
        """Reads the arguments of `F(1, 2) = 3`, if there are any."""
        start, self._builds_intervals = self._position, False
        values = self._until(")", self.value) if self.accept("(") else []
        return tuple(values), tuple(self._tokens[start : self._position])

    def _term(self) -> Value:
        if self.next.kind == "number":
            low = self._number()
            if not self.accept(".."):
                return low
            high = self._number()
            return elements(interval(low, high)) if self._builds_intervals else frozenset()
        if self.next.kind == "string":
            return string_value(self.take().text)
        if self.next.kind == "name":
            name = self.take().text
            return TRUE if name == "TRUE" else FALSE if name == "FALSE" else ModelValue(name)
        if self.accept("{"):
            return frozenset(self._until("}", self.value))
        if self.accept("<<"):
            return tuple(self._until(">>", self.value))
        if self.accept("["):
            return function(dict(self._until("]", self._field)))
        if self.accept("("):
            return function(dict(self._until(")", self._maplet, separator="@@")))
        raise self.unexpected("a value")

    def _number(self) -> int:
        if self.next.kind != "number" or len(self.next.text) > 11:
            raise self.unexpected("a 32-bit integer")
        return int(self.take().text)

    def _field(self) -> tuple[str, Value]:
        # TLC prints any string key as a field, even one that is not a name.
        start = self._tokens[self._position - 1].offset + 1  # after the `[` or the comma
        while self.next.text != "|->" and self.next.kind != "end":
            self.take()
        name = self._text[start : self.next.offset].strip(" \n")
        self.expect("|->")
        return name, self.value()

    def _maplet(self) -> tuple[Value, Value]:
        at = self.next.at
        value = self.value()
        if not isinstance(value, tuple | dict) or len(value) != 1:
            raise InputError("expected `key :> value`", at)
        return next(iter(pairs(value)))

    def _until(self, closer: str, item: Callable[[], Value], separator: str = ",") -> list[Value]:
        items: list[Value] = []
        while not self.accept(closer):
            if items and not self.accept(separator):
                raise self.unexpected(f"`{separator}` or `{closer}`")
            items.append(item())
        return items
