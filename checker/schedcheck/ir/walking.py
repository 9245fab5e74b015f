"""These functions walk the parts of an action."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import assert_never

from schedcheck.ir.actions import (
    Assign,
    Choice,
    Conditional,
    Conjunction,
    Exists,
    ForAll,
    Guard,
    Invoke,
    Local,
    Part,
    Pick,
)
from schedcheck.ir.lowering import Lowering
from schedcheck.ir.reads import Reads
from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.tree import Node

_REMEMBERED = 10_000


@lru_cache(_REMEMBERED)
def lowered(spec: ElaboratedSpec, action: Node) -> Part:
    return Lowering(Reads(len(spec.variables))).lower(action)


def children(part: Part) -> Sequence[Part]:
    match part:
        case Conjunction():
            return part.parts
        case Choice():
            return [branch.part for branch in part.branches]
        case Conditional():
            return part.then.part, part.otherwise.part
        case Exists() | ForAll() | Local():
            return (part.body,)
        case Invoke():
            return (part.procedure.body,)
        case Guard() | Assign() | Pick():
            return ()
    assert_never(part)


def towards_actions(part: Part) -> Sequence[Part]:
    """Returns the children through which `Next` reaches its actions."""
    return children(part) if isinstance(part, Choice | Exists | Local | Invoke) else ()


def parts_in(root: Part, below: Callable[[Part], Sequence[Part]] = children) -> Iterator[Part]:
    """Yields each part once, from left to right."""
    pending, seen = [root], set[Part]()
    while pending:
        if (part := pending.pop()) not in seen:
            seen.add(part)
            yield part
            pending += reversed(below(part))


def name_of(part: Part) -> str:
    """Returns the name of the operator that the part calls, or an empty string."""
    return part.source.definition.name if isinstance(part, Invoke) else ""


def calls_of(root: Part, action: str) -> list[Invoke]:
    found = parts_in(root, towards_actions)
    return [part for part in found if isinstance(part, Invoke) and name_of(part) == action]


@lru_cache(_REMEMBERED)
def action_names(root: Part) -> frozenset[str]:
    return frozenset(filter(None, map(name_of, parts_in(root, towards_actions))))
