"""Answering a design's exhaustive checks."""

from collections.abc import Iterator, Sequence

from schedcheck.model.checks import Check
from schedcheck.results import Outcome, Progress
from schedcheck.tla.errors import CheckerError, Unsupported


def run(check: Check, progress: Progress) -> Outcome:
    ((_, answer),) = run_together([check], progress)
    if isinstance(answer, CheckerError):
        raise answer
    return answer


def run_together(
    checks: Sequence[Check], progress: Progress
) -> Iterator[tuple[int, Outcome | CheckerError]]:
    """Each check's index and answer. `Unsupported` leaves that check to TLC."""
    for index in range(len(checks)):
        yield index, Unsupported("there is no kernel")
