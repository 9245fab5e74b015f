"""How deeply an expression may nest. Every later stage recurses over it, and relies on this."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from schedcheck.tla.errors import InputError, Location

MAX_DEPTH = 3_000
_FRAMES_FOR_A_LEVEL = 12  # more than reading or elaborating one level takes
_BRACKET = re.compile(r"(?P<opening>[(\[{]|<<)|[)\]}]|>>")


def too_deep(at: Location) -> InputError:
    return InputError(
        f"this expression is nested more than {MAX_DEPTH:,} levels deep, counting the definitions "
        "that it uses. Write a long chain as a set, a function or a bulleted list.",
        at,
    )


def first_bracket_too_deep(code: str) -> int | None:
    """Its offset. SANY would take minutes over such code."""
    depth = 0
    for bracket in _BRACKET.finditer(code):
        depth += 1 if bracket["opening"] else -1
        if depth > MAX_DEPTH:
            return bracket.start()
    return None


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """Lets a walk reach `MAX_DEPTH`. Only a walk that stops there is safe on a small stack."""
    usual = sys.getrecursionlimit()
    needed = MAX_DEPTH * _FRAMES_FOR_A_LEVEL
    if usual >= needed:
        yield
        return
    sys.setrecursionlimit(needed)
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)
