"""The phrases that the sections of a report share: lists, steps, values and changes."""

from collections.abc import Sequence

from schedcheck.explain.story import (
    Blame,
    Change,
    Fact,
    OtherStep,
    Scene,
    Story,
)
from schedcheck.report.wording import step
from schedcheck.tla.printing import clipped

LISTED = 4  # A list names this many, and counts the rest.
VALUE_WIDTH = 60


def joined(names: Sequence[str], word: str = "and") -> str:
    if len(names) > LISTED + 1:
        names = [*names[:LISTED], f"{len(names) - LISTED} more"]
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if names[1:] else "".join(names)


def steps(numbers: Sequence[int]) -> str:
    return f"{'steps' if numbers[1:] else 'step'} {joined([*map(str, numbers)])}"


def told(scene: Scene | OtherStep) -> str:
    return scene.sentence or scene.action


def capital(text: str) -> str:
    return text[0].upper() + text[1:]


def condition(item: Blame) -> str:
    return " ".join(item.text.split())


def fact(item: Fact, story: Story) -> str:
    if item.since is None:
        return f"{item.text} is {item.value}"
    return f"{item.text} is {item.value}, since {step(story, item.since)}"


def short(value: str | None) -> str:
    return clipped(value or "", VALUE_WIDTH)


def _written(change: Change) -> str:
    name, _, verb = change.name.rpartition(" ")
    is_edit = change.before is None and verb in ("gains", "loses")
    if len(change.after) > VALUE_WIDTH:
        return f"changes {name if is_edit else change.name}"
    if is_edit:
        return (
            f"adds {change.after} to {name}"
            if verb == "gains"
            else f"takes {change.after} from {name}"
        )
    return f"sets {change.name} to {change.after}"


def all_written(changes: Sequence[Change]) -> str:
    """Says each verb once, as in `sets a to 1 and b to 2`."""
    phrases = sorted(
        dict.fromkeys(map(_written, changes)), key=lambda text: text.startswith("changes")
    )
    verbs = ["", *(phrase.partition(" ")[0] for phrase in phrases)]
    return joined(
        [text.removeprefix(f"{verb} ") for verb, text in zip(verbs, phrases, strict=False)]
    )
