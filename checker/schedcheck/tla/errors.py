"""These errors are shown to the user, each with the place in the input that caused it."""

import difflib
import errno
from collections.abc import Iterable

from msgspec import Struct

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Location(Struct, frozen=True):
    """A location is a span of a user's file. Lines and columns count from 1, and 0 is unknown."""

    file: str
    line: int = 0
    column: int = 0
    end_line: int = 0
    end_column: int = 0
    # These are the span's first and last line in a private copy of the file that has more lines.
    in_copy: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class CheckerError(Exception):
    """An error of this kind is shown to the user as a message, never as a stack trace."""

    def __init__(self, cause: str, at: Location | None = None) -> None:
        super().__init__(cause, at)
        self.cause = cause
        self.at = at

    def __str__(self) -> str:
        return f"{self.at}: {self.cause}" if self.at else self.cause


class InputError(CheckerError):
    """A file or an option is wrong."""


class EvalError(CheckerError):
    """An expression has no value, as when a function is applied outside its domain."""


class Unassigned(EvalError):
    """A primed variable is read before it is given a value."""


class LimitExceeded(EvalError):
    """A set is too large or a recursion too deep. TLC's own limits may differ."""


class RecursionTooDeep(LimitExceeded):
    """A recursion is so deep that it most likely never ends."""


class Unsupported(CheckerError):
    """The spec is valid TLA+, but this part of the checker cannot handle it."""


class OutOfResources(CheckerError):
    """Time or memory ran out, so nothing is known."""


class OutOfWork(OutOfResources):
    """A budget of counted work is spent, as it would be on any machine."""


def full_disk(error: BaseException) -> str | None:
    """Returns a message for the user if the error comes from a full disk, and otherwise None."""
    if not isinstance(error, OSError):
        return None
    if "No usable temporary directory" in str(error):
        return "no temporary folder can be written. The disk may be full. TMPDIR names another."
    if error.errno in NO_ROOM:
        return f"{error.filename or 'a file or the output'} cannot be written: {error.strerror}"
    return None


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns a sentence to append to a message about a mistyped name, or an empty string."""
    close = difflib.get_close_matches(name, sorted(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""
