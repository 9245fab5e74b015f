"""Which expressions can have a permuted value somewhere inside their own value.

This is a flow-insensitive taint analysis. Values flow from constants through operators, bound
names and assignments to variables. An expression that no such path reaches is free of permuted
values in every reachable state.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from schedcheck.search.breadth_first import UNBOUNDED, BreadthFirstSearch
from schedcheck.tla.operators import PREDICATES, Operator, Quantifier
from schedcheck.tla.tree import (
    Bind,
    Bound,
    Call,
    Const,
    Except,
    Lambda,
    Let,
    Node,
    Op,
    Ref,
    Successors,
    Var,
    assigned_variable,
    is_op,
    walk,
)
from schedcheck.tla.values import Value

Holder = Node | Bound | int  # A number is the index of a variable.

_GIVE_A_BOOLEAN_OR_A_NUMBER = PREDICATES | {
    *(Operator.AND, Operator.OR, Operator.NOT, Operator.IMPLIES, Operator.IFF, Operator.SQUARE),
    *(Operator.ADD, Operator.SUBTRACT, Operator.MULTIPLY, Operator.DIVIDE, Operator.MODULO),
    *(Operator.POWER, Operator.NEGATE, Operator.CARDINALITY, Operator.LEN, Operator.INTERVAL),
}


def holders_of(formulas: Iterable[Node], has_permuted: Callable[[Value], bool]) -> set[Holder]:
    """Returns what may hold a permuted value. The formulas must include Init and Next."""
    targets = defaultdict[Holder, list[Holder]](list)
    origins: list[Holder] = []
    for node in walk(*formulas):
        is_opaque = isinstance(node, Successors) or is_op(node, Operator.TLC_GET, Operator.LIBRARY)
        if is_opaque or (isinstance(node, Const) and has_permuted(node.value)):
            origins.append(node)
        for source in _sources(node):
            targets[source].append(node)
        for source, target in _bindings(node):
            targets[source].append(target)
    search = BreadthFirstSearch(origins, lambda holder: ((None, t) for t in targets[holder]))
    return {visit.node for visit in search.visits(UNBOUNDED)}


def _sources(node: Node) -> Iterable[Holder]:
    """What the node's value is made from."""
    match node:
        case Var():
            return [node.index]
        case Ref():
            return [node.bound]
        case Call() | Let() | Bind(name=Quantifier.MAP):
            return [node.body]
        case Bind(name=Quantifier.FORALL | Quantifier.EXISTS):
            return []
        case Bind(name=Quantifier.CHOOSE | Quantifier.FILTER):
            return [binder.domain for binder in node.binders]
        case Op(name=Operator.IF):
            return node.args[1:]
        case Op(name=Operator.APPLY | Operator.DIFFERENCE):
            return node.args[:1]
        case Op() if node.name in _GIVE_A_BOOLEAN_OR_A_NUMBER:
            return []
    return node.children()


def _bindings(node: Node) -> Iterator[tuple[Holder, Holder]]:
    """Each value that the node gives to a name or a variable, with that name or variable."""
    match node:
        case Call() | Let():
            yield from ((value, bound) for bound, value in node.passed)
        case Bind():
            yield from ((binder.domain, name) for binder in node.binders for name in binder.names)
            if node.itself:
                yield node, node.itself
        case Except():
            yield node.base, node.old
        case Op():
            if variable := assigned_variable(node):
                yield node.args[1], variable.index
            for operator in node.args:
                if isinstance(operator, Lambda):
                    yield from ((arg, name) for arg in node.args for name in operator.parameters)
