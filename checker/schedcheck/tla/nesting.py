"""This module limits how deeply an expression nests, since every later stage recurses over it."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from schedcheck.limits import LIMITS
from schedcheck.tla.errors import InputError, Location

_FRAMES_FOR_A_LEVEL = 12  # Reading or elaborating one level takes fewer Python frames than this.
_BRACKET = re.compile(r"(?P<opening>[(\[{]|<<)|[)\]}]|>>")


def too_deep(at: Location) -> InputError:
    return InputError(
        f"this expression is nested more than {LIMITS.language.expression_depth:,} levels deep, "
        "counting the definitions that it uses. Write a long chain as a set, a function or a "
        "bulleted list.",
        at,
    )


def first_bracket_too_deep(code: str) -> int | None:
    """Returns the offset of the first bracket nested too deeply.

    SANY would take minutes over it.
    """
    depth, deepest = 0, LIMITS.language.expression_depth
    for bracket in _BRACKET.finditer(code):
        depth += 1 if bracket["opening"] else -1
        if depth > deepest:
            return bracket.start()
    return None


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """Raises Python's recursion limit, so that a walk can reach the deepest expression allowed.

    Only a walk that stops at that depth is safe on a small stack.
    """
    usual = sys.getrecursionlimit()
    needed = LIMITS.language.expression_depth * _FRAMES_FOR_A_LEVEL
    if usual >= needed:
        yield
        return
    sys.setrecursionlimit(needed)
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)
