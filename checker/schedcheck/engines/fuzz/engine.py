"""The fuzzer's entry points."""

from collections.abc import Iterator, Sequence

from schedcheck.plan.checks import Check
from schedcheck.results import Outcome, Progress


def run(check: Check, progress: Progress) -> Outcome:
    """Answers one check."""
    ((_, outcome),) = run_together([check], progress)
    return outcome


def run_together(checks: Sequence[Check], progress: Progress) -> Iterator[tuple[int, Outcome]]:
    """Answers checks of one setup and one seed with one campaign. An error may be any check's."""
    from schedcheck.engines.fuzz.campaign import Campaign  # Hypothesis is slow to load.

    checks[0].setup.evaluator.check_assumptions()
    return Campaign(checks, progress).outcomes()
