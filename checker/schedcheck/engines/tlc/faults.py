"""Whether a spec could trigger a wrong answer that old jars are known to give."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from schedcheck.tla.errors import Location
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.spec import Spec
from schedcheck.tla.tree import (
    RANDOM,
    Bind,
    Bound,
    Call,
    Enabled,
    Except,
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

# TLC leaves these sets symbolic, and leaves a function on one of them lazy.
_SYMBOLIC_SETS = (
    Operator.POWERSET,
    Operator.FUNCTION_SET,
    Operator.RECORD_SET,
    Operator.PRODUCT,
    Operator.SEQ,
)


@dataclass(frozen=True)
class Risk:
    at: Location
    what: str

    def __str__(self) -> str:
        return f"{self.what} ({self.at})"


def known_risk(spec: Spec, formulas: Iterable[Node]) -> Risk | None:
    nodes = list(walk(*formulas))
    lazy_update = _Flow(nodes).lazy_update()
    if lazy_update:
        return Risk(lazy_update.at, "EXCEPT on a function that it has not evaluated yet")
    for at in spec.elaborator.forwarded_assignments:
        return Risk(at, "a variable that is assigned through nested operators")
    for node in nodes:
        if isinstance(node, Enabled) and node.abstract_count:
            return Risk(node.at, "ENABLED or fairness under a refinement mapping")
        if isinstance(node, Successors):
            return Risk(node.at, "\\cdot")
    return None


def repeated_draw(formulas: Iterable[Node]) -> Risk | None:
    """A new jar draws once under `TLCEval`. An old one draws each time, and breaks what holds."""
    for node in walk(*formulas):
        if is_op(node, Operator.TLC_EVAL) and node.reads == RANDOM and not node.free:
            return Risk(node.at, "a random value that TLCEval should keep")
    return None


class _Flow:
    """Where each value can come from, ignoring which call passed it."""

    def __init__(self, nodes: list[Node]) -> None:
        self._nodes = nodes
        self._sources: dict[Bound | int, list[Node]] = defaultdict(list)
        for node in nodes:
            for target, source in _flows(node):
                self._sources[target].append(source)
        operands = [
            node.args[0] for node in nodes if isinstance(node, Op) and node.name == Operator.APPLY
        ]
        # TLC builds no function while it evaluates the f of f[x].
        self._kept_lazy = _closure(operands, self._evaluated_with)

    def lazy_update(self) -> Node | None:
        updates = (node for node in self._nodes if isinstance(node, Except))
        for update in updates:
            if any(map(self._is_lazy_function, _closure([update.base], self._parts))):
                return update
        return None

    def _evaluated_with(self, node: Node) -> Iterable[Node]:
        if isinstance(node, Ref):
            return self._sources[node.bound]
        return (
            [*node.children(), node.definition.body] if isinstance(node, Call) else node.children()
        )

    def _parts(self, node: Node) -> Iterable[Node]:
        """The nodes whose values can be this one's, or be inside it."""
        match node:
            case Ref():
                return self._sources[node.bound]
            case Var():
                return self._sources[node.index] if node.primed else []  # stored values are built
            case Call() | Let() | Bind(name=Quantifier.FUNCTION | Quantifier.MAP):
                return [node.body]
            case Bind():
                return [binder.domain for binder in node.binders]
            case Except():
                return [node.base, node.value]
            case Op(name=Operator.IF):
                return node.args[1:]
            case Op(name=Operator.APPLY | Operator.DIFFERENCE):
                return node.args[:1]
            case Op(name=Operator.CARDINALITY | Operator.LEN | Operator.INTERVAL):
                return []
        return node.children()

    def _is_lazy_function(self, node: Node) -> bool:
        if not isinstance(node, Bind) or node.name != Quantifier.FUNCTION:
            return False
        if node in self._kept_lazy or node.itself in node.body.free:
            return True
        domains = _closure([binder.domain for binder in node.binders], self._parts)
        return any(is_op(part, *_SYMBOLIC_SETS) for part in domains)


def _flows(node: Node) -> Iterator[tuple[Bound | int, Node]]:
    if isinstance(node, Call | Let):
        yield from node.passed
    elif isinstance(node, Except):
        yield node.old, node.base
    elif isinstance(node, Bind):
        yield from ((name, binder.domain) for binder in node.binders for name in binder.names)
    elif isinstance(node, Op) and (target := assigned_variable(node)):
        yield target.index, node.args[1]


def _closure(start: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]) -> set[Node]:
    found = set(start)
    pending = list(found)
    while pending:
        for node in neighbours(pending.pop()):
            if node not in found:
                found.add(node)
                pending.append(node)
    return found
