"""This module rewrites a TLA+ module in ASCII, which is the form in which every jar is given it.

An old SANY reads nothing beyond Latin-1, and TLC fingerprints only the low byte of each character
of a string. So symbols get their ASCII spellings, and the characters of strings are escaped.

Both are longer than what they replace, while a bulleted list is delimited by columns. The parser
compares only the columns of bullets and of each line's first token, which are called anchors here.
Each column is moved to the right by one amount on all lines, and no column by less than one to its
left. So any two anchors compare as they did. Every line keeps its number.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from schedcheck.tla.scanning import algorithm, code_only
from schedcheck.tla.symbols import SPELLINGS, SYMBOL, escaped

_TAB_WIDTH = 8  # as SANY counts it
_BULLET = re.compile(r"/\\|\\/|[\u2227\u2228]")
_NUMBER_SET = "[\u2115\u2124\u211d]"
_DEFINES_A_NUMBER_SET = re.compile(
    rf"({_NUMBER_SET})\s*(?:==|\u225c)|\bCONSTANTS?\s+(?:\w+\s*,\s*)*({_NUMBER_SET})"
)


class Transliteration(NamedTuple):
    """This is a module in ASCII, with the original column of each of its characters."""

    text: str
    # There is a row for each line, or none if the text is unchanged.
    columns: tuple[tuple[int, ...], ...] = ()

    def original_column(self, line: int, column: int) -> int:
        """Maps a column back to the user's text. Both count from 1, and an unknown 0 stays 0."""
        row = self.columns[line - 1] if 0 < line <= len(self.columns) else ()
        return row[min(column, len(row)) - 1] if row and column > 0 else column


class _Piece(NamedTuple):
    column: int  # in the original
    text: str
    is_anchor: bool


def own_number_sets(text: str) -> set[str]:
    """Returns the letters for Nat, Int and Real that a module defines as names of its own."""
    if text.isascii():
        return set()
    return {found[1] or found[2] for found in _DEFINES_A_NUMBER_SET.finditer(code_only(text))}


@lru_cache(maxsize=64)
def transliterate(text: str, own_names: frozenset[str]) -> Transliteration:
    """Rewrites the text in ASCII. The spec's own symbols, `own_names`, are escaped instead."""
    if text.isascii():
        return Transliteration(text)
    views = text, _code(text, keeps_strings=False), _code(text, keeps_strings=True)
    by_line = zip(*(view.split("\n") for view in views), strict=True)
    rows = [_pieces(line, code, with_strings, own_names) for line, code, with_strings in by_line]
    shifts = _shifts(rows)
    lines, columns = [], []
    for row in rows:
        parts, origins = [], list[int]()
        for column, part, is_anchor in row:
            gap = column + shifts[column] - 1 - len(origins) if is_anchor else 0
            parts.append(" " * gap + part)
            origins += [column] * (gap + len(part))
        lines.append("".join(parts))
        columns.append(tuple(origins))
    return Transliteration("\n".join(lines), tuple(columns))


def _code(text: str, keeps_strings: bool) -> str:
    """Does what `code_only` does, except that a PlusCal algorithm counts as code."""
    code, (start, body) = code_only(text, keeps_strings), algorithm(text)
    return code[:start] + code_only(body, keeps_strings) + code[start + len(body) :]


def _pieces(line: str, code: str, with_strings: str, own_names: Collection[str]) -> list[_Piece]:
    """Returns what replaces each character of a line."""
    first_token = len(with_strings) - len(with_strings.lstrip(" \t"))
    anchors = {first_token, *(bullet.start() for bullet in _BULLET.finditer(code))}
    symbols = {found.start(): found[0] for found in SYMBOL.finditer(code)}
    pieces, column, symbol_end = [], 1, 0
    for index, character in enumerate(line):
        width = _TAB_WIDTH - (column - 1) % _TAB_WIDTH if character == "\t" else 1
        is_code = code[index] == character
        if symbol := symbols.get(index):
            spelling = escaped(symbol) if symbol in own_names else SPELLINGS[symbol]
            # Spaces keep it from forming one token with a neighbour.
            is_apart = index == 0 or line[index - 1] in " \t"
            text = f"{spelling} " if is_apart or index in anchors else f" {spelling} "
            if index in anchors and not is_apart:
                pieces.append(_Piece(column - 1, " ", False))
            symbol_end = index + len(symbol)
        elif index < symbol_end:
            text = ""
        elif not is_code and with_strings[index] == character:
            text = "\\t" if character == "\t" else escaped(character)
        elif character == "\t":
            text = " " * width
        else:  # A stray character in the code stays, for the parser to name.
            text = character if is_code or character.isascii() else "?"
        pieces.append(_Piece(column, text, index in anchors))
        column += width
    return pieces


def _shifts(rows: list[list[_Piece]]) -> dict[int, int]:
    """Returns the least distance that each anchor's column must move for the text to fit."""
    # Each column has the columns of the anchors before it, and the length of the text from there.
    needs: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for row in rows:
        pieces = [_Piece(0, " ", True), *row]
        anchors = [index for index, piece in enumerate(pieces) if piece.is_anchor]
        for start, end in pairwise(anchors):
            length = sum(len(piece.text) for piece in pieces[start:end])
            needs[pieces[end].column].add((pieces[start].column, length))
    shifts, shift = {0: 0}, 0
    for column in sorted(needs):
        ends = (before + shifts[before] + length for before, length in needs[column])
        shifts[column] = shift = max(shift, max(ends) - column)
    return shifts
