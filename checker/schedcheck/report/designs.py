"""The section of a report that says what the other designs do on the same steps."""

from collections.abc import Iterable

from schedcheck.explain.story import (
    Change,
    Contrast,
)
from schedcheck.report.blocks import Block, Items, Paragraph
from schedcheck.report.phrases import capital, joined, short, steps
from schedcheck.report.wording import step
from schedcheck.results import TracedResult
from schedcheck.search.reference import DEADLOCK
from schedcheck.tla.printing import clipped


def other_designs(result: TracedResult) -> Iterable[Block]:
    """Groups the designs that do the same thing. Those that take every step and pass come first."""
    alike: dict[str, list[str]] = {}
    contrasts = result.story.contrasts
    for item in sorted(contrasts, key=lambda c: (c.broken != () or c.is_reached, len(c.skipped))):
        alike.setdefault(_contrast(item, result), []).append(item.design)
    items = tuple(f"In {', '.join(designs)}: {what}." for what, designs in alike.items())
    scope = Paragraph("This says nothing of a design's other runs.")
    return [Items(items), scope] if items else []


def _contrast(item: Contrast, result: TracedResult) -> str:
    if item.broken is None:
        return "these steps could not be run"
    others = [name for name in item.broken if name not in (result.property, DEADLOCK)]
    failing = [f"{joined(others)} {'fail' if others[1:] else 'fails'}"] if others else []
    failing += ["it deadlocks"] if DEADLOCK in item.broken and result.property != DEADLOCK else []
    also = " and ".join(failing)
    is_same = item.is_reached or result.property in item.broken
    if is_same:
        same = "the same happens" if item.is_reached else "the same failure"
        sentences = [f"{same}, and {also} as well" if also else same]
    elif result.verdict == "reached":
        sentences = [f"that does not happen, {f'but {also}' if also else 'and no property fails'}"]
    else:
        sentences = [f"not this failure, but {also}" if also else "no failure on these steps"]
    if (
        not is_same
        and not also
        and 2 * len(item.skipped) >= len(result.story.steps())
        and not item.step
    ):
        return f"this run is not possible, from step {item.skipped[0]} on"
    values = map(_compared, item.instead[:2])
    if item.step and not is_same:
        sentences.append(f"After {step(result.story, item.step)}, {'; '.join(values)}")
    if item.skipped[1:]:
        sentences.append(f"{capital(steps(item.skipped))} cannot happen there")
    elif item.skipped:
        sentences.append(f"{capital(step(result.story, item.skipped[0]))} cannot happen there")
    return ". ".join(sentences)


def _compared(difference: Change) -> str:
    """Tells how another design's value differs from this run's. No step made that difference."""
    name, _, verb = difference.name.rpartition(" ")
    if difference.before:
        return f"{difference.name} is {short(difference.after)}, not {short(difference.before)}"
    if has := {"gains": "also has", "loses": "lacks"}.get(verb):
        return clipped(f"{name} {has} {difference.after}")
    return clipped(str(difference))
