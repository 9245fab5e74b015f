"""Strictness analysis finds the bound names that an expression is sure to evaluate.

Those can be computed at once, and need no thunk. The result may leave a name out, but never has one
that a successful evaluation could skip.
"""

from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import Bind, Bound, Call, Except, Let, Node, Op, Ref

_SHORT_CIRCUITS = frozenset({Operator.AND, Operator.OR, Operator.SQUARE, Operator.IMPLIES})
_NONE = frozenset[Bound]()


class Strictness:
    """This analysis remembers its result for each node."""

    def __init__(self) -> None:
        self._needed: dict[Node, frozenset[Bound]] = {}

    def needed(self, node: Node) -> frozenset[Bound]:
        if node not in self._needed:
            self._needed[node] = _NONE  # A recursive call is taken to need nothing.
            self._needed[node] = self._compute(node) if node.free else _NONE
        return self._needed[node]

    def _all(self, *nodes: Node) -> frozenset[Bound]:
        return _NONE.union(*map(self.needed, nodes))

    def _compute(self, node: Node) -> frozenset[Bound]:
        match node:
            case Ref():
                return node.free
            case Op(name=Operator.IF, args=(condition, then, otherwise)):
                return self.needed(condition) | (self.needed(then) & self.needed(otherwise))
            case Op() if node.name in _SHORT_CIRCUITS:
                return self.needed(node.args[0])
            case Op():
                return self._all(*node.args)
            case Let() | Call():
                inside = self.needed(node.body)
                values = [value for bound, value in node.passed if bound in inside]
                return inside.difference(bound for bound, _ in node.passed) | self._all(*values)
            case Bind():
                return self._all(*(binder.domain for binder in node.binders))
            case Except():
                return self._all(node.base, *node.path)
        return _NONE
