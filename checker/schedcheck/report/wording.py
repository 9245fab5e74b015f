"""The phrases and the overview that the terminal and Markdown share."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from schedcheck.results import Result, count
from schedcheck.trace.blame import Blame

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ENGINE_NAMES = {"tlc": "TLC", "z3": "Z3", "fuzz": "Hypothesis"}


def printable(text: str) -> str:
    """Text from a spec or a driver must not steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


def headline(result: Result) -> str:
    steps = count(result.steps or 0, "step")
    if result.maximum is not None:
        return f"{result.subject()}: the maximum, {result.maximum}, is reached in {steps}"
    return f"{result.subject()}: {result.property} is {result.verdict} in {steps}"


def provenance(result: Result) -> str:
    size = f" at size {result.size}" if result.size else ""
    engine = result.finder or _ENGINE_NAMES.get(result.engine or "", result.engine)
    replayed = " and replayed on the driver" if "driver" in result.confirmed_by else ""
    return f"Found by {engine}{size}, confirmed by the evaluator{replayed}."


def blame(item: Blame) -> str:
    where = f", where {', '.join(item.where)}" if item.where else ""
    return f"{'True' if item.is_true else 'False'} at {item.at}{where}:"


def cell(result: Result) -> str:
    if result.maximum is not None:
        text = f"{result.verdict}, maximum {result.maximum} in {result.steps}"
    elif result.story is not None:
        text = f"{result.verdict} in {result.steps}"
    elif result.distinct_states is not None:
        text = f"{result.verdict}, {count(result.distinct_states, 'state')}"
    else:
        text = "not found" if result.property and result.verdict == "bounded" else result.verdict
    return text if result.ok else f"FAIL: {text}"


class Row(NamedTuple):
    subject: str
    goal: str
    by_engine: dict[str, Result]


def overview(results: Sequence[Result]) -> tuple[list[str], list[Row]]:
    """The engines, and a row for each thing checked of each design."""
    rows: list[Row] = []
    with_expectations = {result.subject() for result in results if result.ok and result.property}
    for result in results:
        subject, engine = result.subject(), result.engine or ""
        goal = result.property or ("the rest" if subject in with_expectations else "all")
        same = (row for row in rows if row[:2] == (subject, goal) and engine not in row.by_engine)
        row = next(same, None)
        if row is None:
            rows.append(row := Row(subject, goal, {}))
        row.by_engine[engine] = result
    return list(dict.fromkeys(result.engine or "" for result in results)), rows


def notes(results: Sequence[Result]) -> list[str]:
    """What bounds each pass, once for all the results that share it."""
    clean = [r for r in results if r.ok and r.story is None]
    several = len({result.subject() for result in results}) > 1
    if several:  # the rest of a message is about its own design
        bounds = (r for r in clean if r.verdict == "bounded")
        return list(
            dict.fromkeys(f"{r.engine}: {r.message.split('. ')[0].rstrip('.')}." for r in bounds)
        )
    return list(dict.fromkeys(f"{r.engine}: {r.message}{_cross_check(r)}" for r in clean))


def _cross_check(result: Result) -> str:
    return f" Cross-check by the evaluator: {result.cross_checked}." if result.cross_checked else ""


def tally(results: Sequence[Result]) -> str:
    failed = sum(not result.ok for result in results)
    total = count(len(results), "check")
    return f"{total}, {failed} not as expected." if failed else f"{total}, all as expected."
