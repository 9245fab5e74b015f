"""Where a spec's values can come from: a flow-insensitive analysis that errs towards "may"."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from schedcheck.tla.forms import unaliased
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import (
    Bind,
    Bound,
    Call,
    Const,
    Except,
    Let,
    Node,
    Op,
    Ref,
    Var,
    assigned_variable,
    is_op,
)

# TLC leaves these sets symbolic, and leaves a function on one of them lazy.
_SYMBOLIC_SETS = (
    Operator.POWERSET,
    Operator.FUNCTION_SET,
    Operator.RECORD_SET,
    Operator.PRODUCT,
    Operator.SEQ,
)

_ON_CHARACTERS = (Operator.LEN, Operator.SUB_SEQ, Operator.TAIL)


class Flow:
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

    def may_mix_domains(self, members: Node) -> bool:
        """Whether the set's members can hold two functions of one size on different domains."""
        items = [item for node in _closure([members], self._origins) for item in _members(node)]
        records: dict[int, set[frozenset[object]]] = defaultdict(set)
        domains: set[tuple[Node, ...]] = set()
        for node in _closure(items, self._origins):
            match node:
                case Op(name=Operator.RECORD | Operator.RECORD_SET):
                    fields = [field.value for field in node.args[::2] if isinstance(field, Const)]
                    records[len(fields)].add(frozenset(fields))
                case Op(name=Operator.MAPLET):
                    return True
                case Op(name=Operator.FUNCTION_SET):
                    domains.add((unaliased(node.args[0]),))
                case Bind(name=Quantifier.FUNCTION):
                    domains.add(tuple(unaliased(binder.domain) for binder in node.binders))
        varies = any(not factor.is_constant for domain in domains for factor in domain)
        return varies or len(domains) > 1 or any(len(kinds) > 1 for kinds in records.values())

    def _origins(self, node: Node) -> Iterable[Node]:
        """As `_parts`, but also through the state, and into the keys of functions."""
        match node:
            case Var():
                return self._sources[node.index]
            case Bind(name=Quantifier.FUNCTION):
                return node.children()
            case Op(name=Operator.ADD | Operator.SUBTRACT | Operator.MULTIPLY):
                return []
        return self._parts(node)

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
                return (
                    self._sources[node.index] if node.primed else []
                )  # A stored value is never lazy.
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


def _members(node: Node) -> Iterable[Node]:
    """What the node puts into a set, or into a function's domain."""
    match node:
        case Op(name=Operator.SET):
            return node.args
        case Op(name=Operator.MAPLET):
            return node.args[:1]
        case Op(name=Operator.RECORD_SET | Operator.FUNCTION_SET):
            return [node]
        case Bind(name=Quantifier.MAP):
            return [node.body]
    return []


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
