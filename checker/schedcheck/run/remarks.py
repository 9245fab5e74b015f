"""Attaching to an outcome what the spec had to say while an engine evaluated it."""

from contextlib import AbstractContextManager, nullcontext

from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Notice, Outcome
from schedcheck.tla.remarks import Remarks, first_print, listening


def listening_to(check: Check) -> AbstractContextManager[Remarks]:
    """Z3's engines evaluate states that may be unreachable, so they are not heard."""
    return nullcontext(Remarks()) if _is_symbolic(check) else listening()


def with_remarks(check: Check, outcome: Outcome, remarks: Remarks) -> Outcome:
    notices = [Notice(at, "MissingKey", text) for at, text in remarks.warnings()]
    if _is_symbolic(check) and (at := first_print(check.setup.parsed)):
        text = "Z3 ignores Print and PrintT. The explorer shows them."
        notices.append(Notice(at, "NotChecked", text))
    return replace(outcome, warnings=(*outcome.warnings, *notices))


def _is_symbolic(check: Check) -> bool:
    return check.engine.method == "symbolic"
