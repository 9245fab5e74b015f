"""Whether a spec could trigger a wrong answer from TLC, mostly one that old jars are known to give."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from schedcheck.tla.errors import Location
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.printing import show
from schedcheck.tla.spec import Spec
from schedcheck.tla.tree import (
    RANDOM,
    Bind,
    Bound,
    Call,
    Const,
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
from schedcheck.tla.values import Value

# TLC leaves these sets symbolic, and leaves a function on one of them lazy.
_SYMBOLIC_SETS = (
    Operator.POWERSET,
    Operator.FUNCTION_SET,
    Operator.RECORD_SET,
    Operator.PRODUCT,
    Operator.SEQ,
)

_ON_CHARACTERS = (Operator.LEN, Operator.SUB_SEQ, Operator.TAIL)


@dataclass(frozen=True)
class Risk:
    """A part of the spec about which TLC's answer cannot be trusted."""

    at: Location
    what: str
    is_in_every_jar: bool = False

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


def escaping_risk(spec: Spec, formulas: Iterable[Node]) -> Risk | None:
    """Whether TLC could notice that it is given each character outside ASCII as an escape."""
    nodes = list(walk(*formulas))
    strings = [node for node in nodes if isinstance(node, Const) and _is_escaped(node.value)]
    if not strings:
        return None
    if any(is_op(node, Operator.LIBRARY) for node in nodes) or (
        spec.elaborator.surroundings.reads_the_environment
    ):
        return Risk(strings[0].at, "a string outside ASCII in a spec that reads outside data", True)
    measured = _Flow(nodes).measured(set(strings))
    return measured and Risk(measured.at, "the length or a part of a string outside ASCII", True)


def _is_escaped(value: Value) -> bool:
    return not show(value).isascii()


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

    def measured(self, strings: set[Node]) -> Node | None:
        """A `Len`, `SubSeq` or `Tail` whose operand may be built from one of these strings."""
        for node in self._nodes:
            if isinstance(node, Op) and node.name in _ON_CHARACTERS:
                origins = _closure(node.args[:1], self._same_value)
                unknown = [origin for origin in origins if _may_be_a_string(origin)]
                if not strings.isdisjoint(_closure(unknown, self._made_from)):
                    return node
        return None

    def _same_value(self, node: Node) -> Iterable[Node]:
        """The nodes that a string or a sequence is passed on from."""
        match node:
            case Var():
                return self._sources[node.index]
            case Call() | Let():
                return [node.body]
            case Op(name=Operator.IF):
                return node.args[1:]
            case Op(name=Operator.CONCATENATE):
                return node.args
            case Op(name=Operator.TAIL | Operator.SUB_SEQ):
                return node.args[:1]
        return []

    def _made_from(self, node: Node) -> Iterable[Node]:
        return self._sources[node.index] if isinstance(node, Var) else self._evaluated_with(node)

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


def _may_be_a_string(node: Node) -> bool:
    """False for a sequence, and for what `_same_value` looks through."""
    if isinstance(node, Op):
        passing = Operator.IF, Operator.CONCATENATE, Operator.TAIL, Operator.SUB_SEQ
        return node.name not in (*passing, Operator.TUPLE, Operator.APPEND, Operator.SELECT_SEQ)
    return not isinstance(node, Var | Call | Let | Except)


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
