"""The values that an open function may have: those of the same kind as its given ones.

The proof is about just the functions that fit this shape, so the message must state it.
"""

from collections import defaultdict
from collections.abc import Iterable

from schedcheck.engines.smt.every_size.family import OpenConstant, SpecFamily
from schedcheck.engines.smt.every_size.logic.terms import BOOL, INT
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.shapes import PatternSlot, Shape, sort_of
from schedcheck.tla.errors import Location, Unsupported
from schedcheck.tla.printing import brief, show
from schedcheck.tla.values import Boolean, Fcn, ModelValue, Value, pairs


def range_of(family: SpecFamily, constant: OpenConstant) -> tuple[Shape, str]:
    """Returns the shape of the function's values, and the same as a set in TLA+."""

    def described(values: Iterable[Value]) -> tuple[Shape, str]:
        sorts, names, sets = dict[str, str](), set[Value](), list[frozenset[Value]]()
        records: dict[tuple[str, ...], list[Fcn]] = defaultdict(list)
        for value in values:
            if type(value) in (int, Boolean):
                sorts |= {INT: "Int"} if type(value) is int else {BOOL: "BOOLEAN"}
            elif holder := family.holder_of(value):
                sorts[sort_of(holder)] = holder.name
            elif type(value) in (str, ModelValue):
                names.add(value)
            elif type(value) is frozenset:
                sets.append(value)
            elif type(value) is Fcn and all(
                type(key) is str and not family.holder_of(key) for key in value
            ):
                records[tuple(sorted(value))].append(value)
            else:
                raise refusal(value)
        texts = [sorts[sort] for sort in sorted(sorts)] + [show(frozenset(names))] * bool(names)
        shapes = []
        members: dict[v.Pattern, PatternSlot] | None = None
        for keys, alike in sorted(records.items()):
            fields = {key: described(record[key] for record in alike) for key in keys}
            shapes.append({key: shape for key, (shape, _) in fields.items()})
            texts.append(f"[{', '.join(f'{key} : {text}' for key, (_, text) in fields.items())}]")
        if sets:
            inner, text = described(member for own in sets for member in own)
            if inner.records or inner.members is not None or BOOL in inner.sorts:
                raise refusal(max(sets, key=len))
            members = {v.Hole(sort): PatternSlot((None,)) for sort in inner.sorts}
            members |= {v.Fixed(name): PatternSlot(()) for name in inner.names}
            texts.append(f"SUBSET ({text})" if " \\cup " in text else f"SUBSET {text}")
        shape = Shape(tuple(v.by_text(names)), tuple(sorted(sorts)), tuple(shapes), None, members)
        return shape, " \\cup ".join(texts) or "{}"

    def refusal(value: Value) -> Unsupported:
        return Unsupported(
            f"{constant.name} holds {brief(value)}. An open function may hold integers, Booleans, "
            "strings, model values, sets of these, and records",
            Location("--for-all"),
        )

    return described(item for _, item in pairs(constant.given))
