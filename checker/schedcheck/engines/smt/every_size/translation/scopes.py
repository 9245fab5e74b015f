"""What the names and variables of an expression stand for while it is translated."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from schedcheck.engines.smt.every_size.translation.errors import ErrorCondition
from schedcheck.engines.smt.every_size.translation.values import Value
from schedcheck.tla.tree import Bound, Call, Const, Let, Node, Ref

SymbolicState = tuple[Value, ...]


@dataclass(eq=False)
class LazyArgument:
    """An argument or a LET value is translated at its first use. Its errors count at each use."""

    node: Node
    scope: "Scope"
    result: tuple[Value, list[ErrorCondition]] | None = None


@dataclass(eq=False)
class Remainder:
    """This stands for what is left of a set in one step of a fold. It has no value."""

    picked: Value


class Scope(NamedTuple):
    """A scope has the bound names, the state, and as much of the next state as is assigned."""

    names: Mapping[Bound, Value | LazyArgument | Remainder]
    now: SymbolicState = ()
    after: Mapping[int, Value] = {}

    def binding(self, more: Mapping[Bound, Value | LazyArgument | Remainder]) -> "Scope":
        return self._replace(names={**self.names, **more})

    def inside(self, node: Call | Let) -> "Scope":
        return self.binding({bound: LazyArgument(arg, self) for bound, arg in node.passed})


def behind(node: Node, scope: Scope) -> tuple[Node, Scope]:
    """Follows names and LETs to the expression that they stand for."""
    seen = set()
    while node not in seen:
        seen.add(node)
        if isinstance(node, Ref) and isinstance(held := scope.names[node.bound], LazyArgument):
            node, scope = held.node, held.scope
        elif isinstance(node, Let):
            scope, node = scope.inside(node), node.body
        elif isinstance(node, Call) and not node.args:
            node = node.body
    return node, scope


def are_copies(left: Node, right: Node) -> bool:
    """Says whether two nodes are the same text, with the same meaning for each name in it.

    Elaboration copies a definition for its use in an action, under a prime, or in an INSTANCE.
    """

    def label(node: Node) -> object:
        own = node.value if isinstance(node, Const) else getattr(node, "name", None)
        return type(node), node.at, type(own), repr(own), len(parts(node))

    def parts(node: Node) -> list[Node]:
        return [*node.args, node.body] if isinstance(node, Call) else [*node.children()]

    pairs, seen = [(left, right)], {(left, right)}
    for one, other in pairs:  # The list grows meanwhile.
        if label(one) != label(other):
            return False
        pairs += (new := set(zip(parts(one), parts(other), strict=True)) - seen)
        seen |= new
    return True


def meaning(node: Node, scope: Scope) -> object:
    """Returns an object that two names share just if they stand for the same thing."""
    while isinstance(node, Ref):
        held = scope.names[node.bound]
        if not isinstance(held, LazyArgument) or not isinstance(held.node, Ref):
            return held
        node, scope = held.node, held.scope
    return None
