"""What a step changed, in as few words as will do."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from schedcheck.explain.story import Change
from schedcheck.tla.printing import in_reading_order, show
from schedcheck.tla.values import State, Value, is_function, pairs

_SHORT_VALUE = 24


def changes(names: Sequence[str], before: State | None, after: State) -> tuple[Change, ...]:
    if before is None:
        return tuple(Change(name, None, show(v)) for name, v in zip(names, after, strict=True))
    return tuple(c for part in zip(names, before, after, strict=True) for c in _changes(*part))


def _changes(name: str, before: Value, after: Value) -> Iterator[Change]:
    if before == after:
        return
    edits = _edits(before, after) if len(show(before)) > _SHORT_VALUE else None
    if not edits and is_function(before) and is_function(after):
        old, new = dict(pairs(before)), dict(pairs(after))
        # A short row of numbers reads best whole.
        is_row = len(new) > 1 and all(type(item) is int for item in (*new, *new.values()))
        if old.keys() == new.keys() and not (is_row and len(show(after)) <= _SHORT_VALUE):
            for key in in_reading_order(old):
                part = f".{key}" if type(key) is str and key.isidentifier() else f"[{show(key)}]"
                yield from _changes(name + part, old[key], new[key])
            return
        if (
            old.keys() != new.keys()
            and type(after) is not tuple
            and len(show(after)) > _SHORT_VALUE
        ):
            for key in in_reading_order(old.keys() | new.keys()):
                part = f"{name}[{show(key)}]"
                if key in old and key in new:
                    yield from _changes(part, old[key], new[key])
                else:
                    yield Change(
                        part,
                        show(old[key]) if key in old else None,
                        show(new[key]) if key in new else "gone",
                    )
            return
    if edits:
        verbs = zip(("gains", "loses"), edits, strict=True)
        yield from (Change(f"{name} {verb}", None, show(part)) for verb, part in verbs if part)
    else:
        yield Change(name, show(before), show(after))


def _edits(before: Value, after: Value) -> tuple[Value, Value] | None:
    """What a set or a sequence gains and loses, if that is the shortest way to say it."""
    if type(before) is type(after) is frozenset and before & after:
        return after - before, before - after
    if type(before) is type(after) is tuple:
        parts = SequenceMatcher(None, before, after).get_opcodes()
        edited = [part for part in parts if part[0] != "equal"]
        gained = tuple(item for *_, start, end in edited for item in after[start:end])
        lost = tuple(item for _, start, end, *_ in edited for item in before[start:end])
        moved = sum(old != new for old, new in zip_longest(before, after))
        if len(edited) < len(parts) and (len(before) != len(after) or len(gained + lost) < moved):
            return gained, lost
    return None
