"""The small changes that are made to a spec's actions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, assert_never

from schedcheck.ir.actions import (
    Assign,
    Choice,
    Conditional,
    Conjunction,
    Exists,
    ForAll,
    Guard,
    Invoke,
    Keep,
    Local,
    Part,
    Pick,
    Procedure,
)
from schedcheck.ir.lowering import Lowering
from schedcheck.ir.reads import Reads
from schedcheck.records import replace
from schedcheck.tla.errors import Location
from schedcheck.tla.operators import Operator
from schedcheck.tla.printing import clipped
from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.tree import NEXT, Call, Const, Node, Op, Switch, Var, assigned_variable, is_op
from schedcheck.tla.values import TRUE

MutationKind = Literal["drop", "negate", "shift", "skip"]
_BOUNDARIES = {
    Operator.LT: (Operator.LE, "<="),
    Operator.LE: (Operator.LT, "<"),
    Operator.GT: (Operator.GE, ">="),
    Operator.GE: (Operator.GT, ">"),
}
_NAME_WIDTH = 60


@dataclass(frozen=True)
class Mutant:
    """A mutant is one small change to the spec."""

    at: Location
    kind: MutationKind
    name: str  # It stays the same when lines move.


class Schema:
    """A `Rewrite` that puts all the mutants into one spec, each behind a switch."""

    def __init__(self, mutants: Sequence[Mutant]) -> None:
        self.switches = {mutant: number for number, mutant in enumerate(mutants, 1)}
        self._by_place: dict[Location, list[Mutant]] = {}
        for mutant in mutants:
            self._by_place.setdefault(mutant.at, []).append(mutant)

    def __call__(self, at: Location, node: Node) -> Node:
        whole = node
        for mutant in self._by_place.get(at, ()):
            switch, target = Switch(at, self.switches[mutant]), assigned_variable(node)
            if mutant.kind != "skip":
                whole = Op(at, Operator.IF, (switch, _changed(mutant, node), whole))
            elif target and isinstance(node, Op):  # It must stay an assignment.
                old: Node = Var(at, target.index, target.name, primed=False)
                old = Op(at, Operator.SET, (old,)) if node.name is Operator.IN else old
                value = Op(at, Operator.IF, (switch, old, node.args[1]))
                whole = Op(at, node.name, (target, value))
        return whole


def _changed(mutant: Mutant, node: Node) -> Node:
    if mutant.kind == "shift" and isinstance(node, Op):
        return Op(mutant.at, _BOUNDARIES[node.name][0], node.args)
    return Const(mutant.at, TRUE) if mutant.kind == "drop" else Op(mutant.at, Operator.NOT, (node,))


def mutants_of(specs: Iterable[ElaboratedSpec]) -> list[Mutant]:
    """In the order of the text. What is constant belongs to a design, and is left alone."""
    found: dict[tuple[Location, MutationKind], Mutant] = {}
    for spec in specs:
        action = Lowering(Reads(len(spec.variables))).lower(spec.behaviour.next)
        _Finder(spec, found).in_action(action, "Next")
    ordered = sorted(found.values(), key=lambda m: (m.at.file, m.at.line, m.at.column, m.kind))
    repeats, named = Counter[str](), []
    for mutant in ordered:
        repeats[mutant.name] += 1
        suffix = f" ({repeats[mutant.name]})" if repeats[mutant.name] > 1 else ""
        named.append(replace(mutant, name=mutant.name + suffix))
    return named


class _Finder:
    """A mutant is named after its `owner`, the innermost operator around it."""

    def __init__(
        self, spec: ElaboratedSpec, found: dict[tuple[Location, MutationKind], Mutant]
    ) -> None:
        self._quote, self._found = spec.parsed.sources.quote, found
        self._users_files = spec.parsed.sources.users_files()
        self._seen: set[Procedure | tuple[Node, bool]] = set()

    def _add(self, node: Node, kind: MutationKind, owner: str, words: str) -> None:
        # The user cannot make a mistake in a module that ships.
        if node.at.file in self._users_files and (text := self._quote(node.at)):
            name = f"{owner}: {words.format(clipped(' '.join(text.split()), _NAME_WIDTH))}"
            self._found.setdefault((node.at, kind), Mutant(node.at, kind, name))

    def in_action(self, part: Part, owner: str, is_conjunct: bool = False) -> None:
        inner: Sequence[Part] = ()
        values: Iterable[Node] = ()
        match part:
            case Keep():
                pass
            case Guard():
                self._in_expression(part.source, owner, is_conjunct, is_conjunct)
            case Assign() | Pick():
                self._add(part.source, "skip", owner, f"skip the update of {part.target.name}")
                values = [part.value if isinstance(part, Assign) else part.members]
            case Conjunction():
                inner = part.parts
            case Choice():
                inner = [branch.part for branch in part.branches]
            case Conditional():
                inner, values = [part.then.part, part.otherwise.part], [part.test]
            case Exists() | ForAll():
                inner, values = [part.body], [binder.domain for binder in part.source.binders]
            case Local():
                inner, values = [part.body], [part.source.value]
            case Invoke():
                if part.procedure not in self._seen:
                    self._seen.add(part.procedure)
                    self.in_action(part.procedure.body, part.procedure.definition.name or owner)
                values = [node for node in part.source.children() if not node.reads & NEXT]
            case _:
                assert_never(part)
        for each in inner:
            self.in_action(each, owner, isinstance(part, Conjunction))
        for node in values:
            self._in_expression(node, owner)

    def _in_expression(
        self, node: Node, owner: str, is_required: bool = False, is_conjunct: bool = False
    ) -> None:
        """`is_required` while the step needs the node to be true."""
        if is_conjunct and not node.reads & NEXT and not node.is_constant:
            self._add(node, "drop", owner, "drop {}")
        if node.is_constant or (node, is_required) in self._seen:
            return
        self._seen.add((node, is_required))
        if is_op(node, Operator.EQ, *_BOUNDARIES) and not assigned_variable(node):
            self._add(node, "negate", owner, "negate {}")
        if isinstance(node, Op) and node.name in _BOUNDARIES:
            self._add(node, "shift", owner, f"use {_BOUNDARIES[node.name][1]} in {{}}")
        if isinstance(node, Call):
            self._in_expression(node.body, node.definition.name or owner, is_required)
        for child in node.children():
            is_needed = is_required and is_op(node, Operator.AND)
            self._in_expression(child, owner, is_needed, is_needed)
