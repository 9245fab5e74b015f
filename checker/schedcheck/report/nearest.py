"""The section of a report that sets a run beside the nearest one that ends otherwise."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from schedcheck.explain.story import (
    Change,
    OtherStep,
    Scene,
    Story,
)
from schedcheck.report.blocks import Block, Paragraph, Table
from schedcheck.report.phrases import (
    all_written,
    told,
)

_ROWS_BEFORE, _ROWS = 2, 16  # Two runs are shown from just before they part, in so many rows.


def nearest_run(story: Story, passing: str) -> Iterator[Block]:
    run = story.nearest
    if run is None:
        return
    new, old = run.moves[0], story.scene(run.start)
    is_replaced = not story.race and all(move.origin != run.start for move in run.moves)
    if not story.race:
        named = f'"{new.sentence}"' if new.sentence not in ("", old.sentence) else new.action
        other = f"{named} {'in place of' if is_replaced else 'before'} step {run.start}"
        if new.action == old.action:
            other = f"another outcome of step {run.start}"
        yield Paragraph(f"With {other}, these steps do not fail.")
    first = max(1, run.start - _ROWS_BEFORE)
    right: list[Scene | OtherStep] = [*story.steps()[first : run.start], *run.moves]
    origins = [*range(first, run.start), *(m.origin or -i for i, m in enumerate(run.moves))]
    if is_replaced:
        origins[run.start - first] = run.start
    rows, marked = list[tuple[str, ...]](), set[int]()
    for number, other_step in _aligned(range(first, len(story.steps())), origins, right):
        cells, differs = _row(story, number, other_step)
        marked.update([len(rows)] if differs else [])
        rows.append(cells)
    if len(rows) > _ROWS:
        rows[_ROWS - 1 :], marked = [("...", "...")], {i for i in marked if i < _ROWS - 1}
    yield Table(("This run", f"The run {passing}"), tuple(rows), frozenset(marked))


def _aligned(
    numbers: range, origins: Sequence[int], others: Sequence[Scene | OtherStep]
) -> Iterator[tuple[int | None, Scene | OtherStep | None]]:
    """Pairs each step of the trace with its repetition, where the two runs have the same order."""
    for tag, a, b, c, d in SequenceMatcher(None, numbers, origins, autojunk=False).get_opcodes():
        if tag == "equal":
            yield from zip(numbers[a:b], others[c:d], strict=True)
        else:
            yield from ((None, other) for other in others[c:d])
            yield from ((number, None) for number in numbers[a:b])


def _row(
    story: Story, number: int | None, other: Scene | OtherStep | None
) -> tuple[tuple[str, ...], bool]:
    """Returns the two cells, and whether the step or what it does to the rule's values differs."""
    own = story.scene(number) if number else None
    left, right = f"{number}. {told(own)}" if own else "", told(other) if other else ""
    if not own or not other:
        return (left, right), True
    if own.action != other.action:
        is_told_apart = told(own) != right
        return (left, right) if is_told_apart else (f"{number}. {own.action}", other.action), True
    # The chain has the values that matter. A difference in any other would only distract.
    names = {_variable(change) for link in story.chain for change in link.wrote}
    mine, theirs = ({c.name: c for c in s.changes if _variable(c) in names} for s in (own, other))
    new = [c for name, c in theirs.items() if name not in mine or mine[name].after != c.after]
    kept = [c for name, c in mine.items() if name not in theirs and c.before]
    if new:
        return (left, f"{right}: {all_written(new[:2])}"), True
    if kept:
        return (left, f"{right}: does not change {kept[0].name}"), True
    return (left, right), False


def _variable(change: Change) -> str:
    return re.split(r"\W", change.name)[0]
