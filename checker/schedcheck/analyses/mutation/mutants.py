"""The small changes that are made to a spec's actions."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from schedcheck.backends.python.actions import changed_variables
from schedcheck.tla.errors import Location
from schedcheck.tla.operators import Operator
from schedcheck.tla.printing import clipped
from schedcheck.tla.spec import Spec
from schedcheck.tla.tree import NEXT, Call, Const, Node, Op, Var, assigned_variable, is_op
from schedcheck.tla.values import TRUE

_BOUNDARIES = {
    Operator.LT: (Operator.LE, "<="),
    Operator.LE: (Operator.LT, "<"),
    Operator.GT: (Operator.GE, ">="),
    Operator.GE: (Operator.GT, ">"),
}
_NAME_WIDTH = 60


@dataclass(frozen=True)
class Mutant:
    at: Location
    kind: Literal["drop", "negate", "shift", "skip"]
    name: str  # which stays the same when lines move

    def __call__(self, at: Location, node: Node) -> Node:
        if at != self.at:
            return node
        if self.kind == "drop":
            return Const(at, TRUE)
        if self.kind == "negate":
            return Op(at, Operator.NOT, (node,))
        if self.kind == "shift" and isinstance(node, Op):
            return Op(at, _BOUNDARIES[node.name][0], node.args)
        if target := assigned_variable(node):
            return Op(at, Operator.EQ, (target, Var(at, target.index, target.name, primed=False)))
        return node


def mutants_of(spec: Spec) -> list[Mutant]:
    """In the order of the text. What is constant belongs to a design, and is left alone."""
    found: dict[tuple[Location, str], Mutant] = {}
    seen: set[tuple[Node, bool]] = set()

    def add(
        node: Node, kind: Literal["drop", "negate", "shift", "skip"], owner: str, words: str
    ) -> None:
        if text := spec.parsed.sources.quote(node.at):
            name = f"{owner}: {words.format(clipped(' '.join(text.split()), _NAME_WIDTH))}"
            found.setdefault((node.at, kind), Mutant(node.at, kind, name))

    def visit(node: Node, owner: str, is_required: bool) -> None:
        """`is_required` while the step needs the node to be true."""
        if (node, is_required) in seen or node.is_constant:
            return None
        seen.add((node, is_required))
        parts = list(node.children())
        if target := assigned_variable(node):
            if changed_variables([node]):
                add(node, "skip", owner, f"skip the update of {target.name}")
            return visit(parts[1], owner, False)
        if is_op(node, Operator.EQ, *_BOUNDARIES):
            add(node, "negate", owner, "negate {}")
            if isinstance(node, Op) and node.name in _BOUNDARIES:
                add(node, "shift", owner, f"use {_BOUNDARIES[node.name][1]} in {{}}")
        if isinstance(node, Call):
            visit(node.body, node.definition.name or owner, is_required)
        for part in parts:
            is_conjunct = is_required and is_op(node, Operator.AND)
            if is_conjunct and not part.reads & NEXT and not part.is_constant:
                add(part, "drop", owner, "drop {}")
            visit(part, owner, is_conjunct or bool(is_required and part.reads & NEXT))
        return None

    visit(spec.behaviour.next, "Next", True)
    ordered = sorted(found.values(), key=lambda m: (m.at.file, m.at.line, m.at.column, m.kind))
    repeats, named = Counter[str](), []
    for mutant in ordered:
        repeats[mutant.name] += 1
        suffix = f" ({repeats[mutant.name]})" if repeats[mutant.name] > 1 else ""
        named.append(replace(mutant, name=mutant.name + suffix))
    return named
