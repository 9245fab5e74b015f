"""One mistake in the code fails every check that meets it, and is reported once."""

from collections.abc import Hashable, Sequence

from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Result, TracedResult, count
from schedcheck.run.execution import Answer
from schedcheck.trace.trace import CONFORMANCE

_CHECKS_NAMED = 6


def without_repeats(answered: Sequence[Answer]) -> list[Result]:
    """Keeps the shortest of the failures that are alike, and has it name the other checks."""
    alike: dict[Hashable, list[tuple[Check, TracedResult]]] = {}
    told: dict[Hashable, Result] = {}
    for place, (result, check) in enumerate(answered):
        key: Hashable = place
        if check and isinstance(result, TracedResult) and not result.ok:
            key = _failure(check, result)
            alike.setdefault(key, []).append((check, result))
        told[key] = result
    for key, own in alike.items():
        best = min(own, key=lambda pair: (pair[1].steps or 0, not pair[0].engine.calls_the_driver))
        told[key] = _naming(best[1], [pair[0] for pair in own if pair is not best])
    return [*told.values()]


def _failure(check: Check, result: Result) -> Hashable:
    """Each seed and each log is a trial of its own, and each engine has its say on a property."""
    engine = None if result.property == CONFORMANCE else check.engine.name
    subject = result.model_file, result.model, result.design, result.size, result.log
    # Without --keep-going, only the first failure of the code is reported.
    failure = result.failure if check.options.keeps_going else None
    return subject, result.property, failure, engine, check.options.seed


def _naming(result: TracedResult, others: list[Check]) -> TracedResult:
    if not others:
        return result
    names = [
        " ".join(filter(None, (check.setup.design, check.goal.label or "the rest")))
        for check in others
    ]
    names = [*dict.fromkeys(names)]  # Several engines may have asked the same question.
    unanswered = count(len(names), "other check")
    if len(names) > _CHECKS_NAMED:
        names[_CHECKS_NAMED:] = ["and more"]
    said = f"The same kind of failure leaves {unanswered} unanswered: {', '.join(names)}."
    first, newline, rest = result.message.partition("\n")
    note = f"{result.note} {said}".strip()
    return replace(result, note=note, message=f"{first} {said}{newline}{rest}")
