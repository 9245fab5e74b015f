"""One mistake in the code fails every check that meets it, and is told once."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

from schedcheck.plan.checks import Check
from schedcheck.results import Result, TracedResult, count
from schedcheck.trace.trace import CONFORMANCE

_CHECKS_NAMED = 6


def without_repeats(
    checks: Mapping[int, Check], results: Mapping[int, Result]
) -> dict[int, Result]:
    """Of those that fail alike the shortest stays, in the first one's place, and names the rest."""
    alike: dict[Hashable, dict[int, TracedResult]] = {}
    for position, result in sorted(results.items()):
        if isinstance(result, TracedResult) and not result.ok and position in checks:
            alike.setdefault(_failure(checks[position], result), {})[position] = result
    told = dict(results)
    for own in alike.values():
        best = min(own, key=lambda p: (own[p].steps or 0, not checks[p].engine.calls_the_driver))
        for position in own:
            del told[position]
        told[min(own)] = _naming(own[best], [checks[p] for p in own if p != best])
    return told


def _failure(check: Check, result: Result) -> Hashable:
    """Each seed and each log is a trial of its own, and each engine has its say on a property."""
    engine = None if result.property == CONFORMANCE else check.engine.name
    subject = result.model_file, result.model, result.design, result.size, result.log
    return subject, result.property, engine, check.options.seed


def _naming(result: TracedResult, others: list[Check]) -> TracedResult:
    if not others:
        return result
    names = [
        " ".join(filter(None, (check.setup.design, check.goal.label or "the rest")))
        for check in others
    ]
    names = [*dict.fromkeys(names)]
    names[_CHECKS_NAMED:] = ["and more"] * (len(names) > _CHECKS_NAMED)
    said = (
        f"The same kind of failure leaves {count(len(others), 'other check')} unanswered: "
        f"{', '.join(names)}."
    )
    first, newline, rest = result.message.partition("\n")
    note = f"{result.note} {said}".strip()
    return replace(result, note=note, message=f"{first} {said}{newline}{rest}")
