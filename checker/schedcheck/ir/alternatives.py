"""This module splits `Next` into a disjunction of actions that can be tried one at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from schedcheck.ir.actions import (
    Access,
    Choice,
    Conditional,
    Conjunction,
    Exists,
    ForAll,
    Invoke,
    Local,
    Part,
    Pick,
    Procedure,
)
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.tla.errors import Unsupported


@dataclass(eq=False)
class NamedAction(Invoke):
    """This is a call on the way from `Next` to an action.

    A step is labelled with each such call.
    """


class Alternative(NamedTuple):
    """An alternative is one disjunct of `Next`, within the calls and quantifiers around it."""

    part: Part
    names: tuple[str, ...] = ()  # These are the names of its actions, from `Next` inward.


def alternatives(part: Part, outer: frozenset[Procedure] = frozenset()) -> list[Alternative]:
    found = [*_split(part, outer)]
    if len(found) > (most := LIMITS.language.alternatives):
        raise Unsupported(f"this has over {most:,} actions", part.source.at)
    return found


def _split(part: Part, outer: frozenset[Procedure]) -> Iterator[Alternative]:
    match part:
        case Choice():
            for branch in part.branches:
                yield from alternatives(branch.part, outer)
        case Exists() | Local():
            for inner, names in alternatives(part.body, outer):
                yield Alternative(replace(part, access=_access(part, inner), body=inner), names)
        case Invoke() if part.procedure in outer:
            raise Unsupported("this action is a recursive choice of actions", part.source.at)
        case Invoke():
            name = part.procedure.definition.name
            for inner, names in alternatives(part.procedure.body, outer | {part.procedure}):
                procedure = Procedure(part.procedure.definition)
                procedure.body = inner
                call = (NamedAction if name else Invoke)(
                    _access(part, inner), part.source, procedure
                )
                yield Alternative(call, (name, *names) if name else names)
        case _:
            yield Alternative(part)


def _access(whole: Part, alternative: Part) -> Access:
    return whole.access._replace(writes=alternative.access.writes)


def can_branch(part: Part, outer: frozenset[Procedure] = frozenset()) -> bool:
    """Returns whether the part may have more than one outcome."""
    match part:
        case Choice() | Exists() | Pick():
            return True
        case Conjunction():
            return any(can_branch(inner, outer) for inner in part.parts)
        case Conditional():
            return any(can_branch(arm.part, outer) for arm in (part.then, part.otherwise))
        case ForAll() | Local():
            return can_branch(part.body, outer)
        case Invoke() if part.procedure not in outer:
            return can_branch(part.procedure.body, outer | {part.procedure})
    return False
