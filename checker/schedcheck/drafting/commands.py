"""The commands `eval` and `step`."""

import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from schedcheck.drafting.draft import Draft
from schedcheck.drafting.formulas import Formulas, pointing_into
from schedcheck.drafting.session import Prompt, Quit
from schedcheck.drafting.walk import ManualRun
from schedcheck.report.terminal import Terminal
from schedcheck.tla.errors import CheckerError, InputError, full_disk
from schedcheck.tla.printing import show
from schedcheck.tla.remarks import listening


@contextmanager
def _with_remarks() -> Iterator[None]:
    """Shows what the spec prints during one command, and its warnings."""
    with listening() as remarks:
        try:
            yield
        finally:
            for at, text in remarks.warnings():
                Terminal(stderr=True).line(("warning: ", "bold yellow"), f"{at}: {text}")


@_with_remarks()
def evaluate(draft: Draft, text: str) -> str:
    try:
        formula = Formulas(draft.setup, draft.options.cache).read(text)
        if not formula.needs_a_state:
            return show(formula.value())
        run = draft.run[draft.position :] or (draft.first_state(),)
        after = run[1].state if run[1:] else None
        return show(formula.value(run[0].state, after, draft.position + 1))
    except CheckerError as error:
        raise InputError(pointing_into(text, error)) from None
    except (RecursionError, MemoryError) as error:
        raise InputError(_cause(error)) from None


def step(draft: Draft) -> None:
    """Reads and carries out lines until `quit`, or the end of the input."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Ctrl-C ends only the command.
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):  # Not on Windows.
        signal.signal(number, lambda *_: sys.exit(130))
    session = Prompt(ManualRun(draft))
    read: Callable[[], str] = _piped_line
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        from schedcheck.drafting.terminal_input import line_reader  # It is slow to load.

        read = line_reader(session.walk, draft.options.out)
        Terminal().line(("Type a step's number, an expression, or `help`.", "dim"))
    try:
        _survive(session, session.begin)
        while True:
            _survive(session, partial(session.obey, read()))
    except (Quit, EOFError):
        return


def _piped_line() -> str:
    line = sys.stdin.buffer.readline() if sys.stdin else b""
    if not line:
        raise EOFError
    return line.decode("utf-8-sig", errors="replace")


def _survive(session: Prompt, work: Callable[[], None]) -> None:
    try:
        with _with_remarks():
            work()
    except Quit:
        raise
    except CheckerError as error:
        session.complain(str(error))
    except (KeyboardInterrupt, Exception) as error:
        session.complain(_cause(error))
        session.walk.recover()


def _cause(error: BaseException) -> str:
    match error:
        case KeyboardInterrupt():
            return "interrupted"
        case MemoryError():
            return "out of memory"
        case RecursionError():
            return "it is nested too deeply"
        case OSError() if message := full_disk(error):
            return message
    if os.environ.get("SCHEDCHECK_DEBUG"):
        traceback.print_exception(error)
    cause = f"{type(error).__name__}: {error}"
    return f"A fault in schedcheck itself ({cause}). SCHEDCHECK_DEBUG=1 shows where."
