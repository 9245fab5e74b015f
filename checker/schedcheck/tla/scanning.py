"""These functions scan a module's text for comments, imports and sections, without parsing it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from schedcheck.tla.literals import comment_end

HEADER = re.compile(r"(?<!-)-{4,}+\s*MODULE\s+(\w+)")
_NOT_CODE = re.compile(r'\(\*|\\\*[^\n]*|"(?:[^"\\\n]|\\.)*"?')
_ALGORITHM = re.compile(r"--(?:fair\s+)?algorithm\s+\w")
_STRUCTURE = re.compile(
    "(?=[-=EI])"  # Looking ahead spares most characters the trial of each alternative.
    rf"(?:{HEADER.pattern}|(={{4,}})|\bEXTENDS\s+(\w+(?:\s*,\s*\w+)*)|\bINSTANCE\s+(\w+))"
)
_CACHED_TEXTS = 64  # Each module is scanned many times while its spec is read.


def line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


@lru_cache(maxsize=_CACHED_TEXTS)
def code_only(text: str, keeps_strings: bool = False) -> str:
    """Returns the text with its comments and strings blanked, at the same offsets.

    Whatever stands before a module's first line is not TLA+, so it opens no comment.
    """
    header = HEADER.search(text)
    position = header.start() if header else 0
    parts = [_blank(text[:position])]
    while match := _NOT_CODE.search(text, position):
        end = (comment_end(text, match.start()) or len(text)) if match[0] == "(*" else match.end()
        skipped = text[match.start() : end]
        is_kept = keeps_strings and skipped[0] == '"'
        parts += [text[position : match.start()], skipped if is_kept else _blank(skipped)]
        position = end
    return "".join([*parts, text[position:]])


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


@lru_cache(maxsize=_CACHED_TEXTS)
def algorithm(text: str) -> tuple[int, str]:
    """Returns the offset and text of the first module's PlusCal algorithm, or an empty text."""
    header = HEADER.search(text)
    position = header.start() if header and _ALGORITHM.search(text) else len(text)
    limit = outline(text)[1] if position < len(text) else 0
    while match := _NOT_CODE.search(text, position, limit):
        position = match.end()
        if match[0] == "(*":
            position = comment_end(text, match.start()) or len(text)
            if start := _ALGORITHM.search(text, match.start(), position):
                return start.start(), text[start.start() : position]
    return 0, ""


@lru_cache(maxsize=_CACHED_TEXTS)
def outline(text: str) -> tuple[Sequence[tuple[str, int]], int]:
    """Returns what the first module imports, each name with its offset, and where it ends."""
    imports: list[tuple[str, int]] = []
    nested, depth, end = set(), 0, len(text)
    for match in _STRUCTURE.finditer(code_only(text)):
        if match[1]:
            depth += 1
            nested.add(match[1])
        elif match[2]:
            depth -= 1
            if depth == 0:
                end = match.end()
                break
        else:
            names = re.finditer(r"\w+", match[match.lastindex or 0])
            imports += [
                (name[0], match.start(match.lastindex or 0) + name.start()) for name in names
            ]
    return [(name, offset) for name, offset in imports if name not in nested], end


def appended_module(text: str, name: str) -> str | None:
    """Returns a module that follows the file's first one, padded to keep its line numbers."""
    header = re.compile(rf"(?<!-)-{{4,}}+\s*MODULE\s+{name}\b").search(text, outline(text)[1])
    return None if header is None else _in_place(text, header.start(), len(text))


def config_section(text: str, name: str) -> str | None:
    """Returns the text between `---- CONFIG name ----` and `====`, keeping its line numbers."""
    heading = rf"(?m)^[ \t]*-{{4,}}+\s*CONFIG\s+{re.escape(name)}\s*-{{4,}}"
    section = re.search(rf"{heading}((?s:.*?))(?:^[ \t]*====|\Z)", text)
    return None if section is None else _in_place(text, *section.span(1))


def _in_place(text: str, start: int, end: int) -> str:
    return "\n" * text.count("\n", 0, start) + text[start:end]
