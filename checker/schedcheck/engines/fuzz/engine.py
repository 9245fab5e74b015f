"""The fuzzer's two entries."""

from collections.abc import Iterator, Sequence

from schedcheck.engines.fuzz.campaign import Campaign
from schedcheck.plan.checks import Check
from schedcheck.results import Outcome, Progress


def run(check: Check, progress: Progress) -> Outcome:
    ((_, outcome),) = run_together([check], progress)
    return outcome


def run_together(checks: Sequence[Check], progress: Progress) -> Iterator[tuple[int, Outcome]]:
    """One campaign for checks of one setup and one seed. An error may be any one check's."""
    checks[0].setup.evaluator.check_assumptions()
    return Campaign(checks, progress).outcomes()
