"""The parts of a state, and the numbers that measure them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from schedcheck.engines.smt.proof.abstract_domains import AbstractDomain
from schedcheck.engines.smt.proof.predicates import Ranges
from schedcheck.limits import LIMITS
from schedcheck.tla.operators import Operator
from schedcheck.tla.spec import Behaviour, ElaboratedSpec
from schedcheck.tla.tree import Bound, Const, Except, Node, Op, Ref, Var, under, walk
from schedcheck.tla.values import Value


class StatePart(NamedTuple):
    """A part of the state, such as `pc[p]`."""

    node: Node
    ranges: Ranges
    domain: AbstractDomain


def op(name: Operator, *args: Node) -> Node:
    return Op(args[0].at, name, args)


def field_names(behaviour: Behaviour) -> set[Value]:
    """The keys of the spec's records, as opposed to strings that name nodes."""
    keys: list[Node] = []
    for node in walk(behaviour.init, behaviour.next):
        if isinstance(node, Except):
            keys += node.path
        elif (
            isinstance(node, Op)
            and node.name in (Operator.RECORD, Operator.APPLY)
            and not node.is_constant
        ):
            keys += node.args[::2] if node.name == Operator.RECORD else node.args[1:]
    return {key.value for key in keys if isinstance(key, Const) and type(key.value) is str}


def parts_of(spec: ElaboratedSpec, domains: Sequence[AbstractDomain]) -> list[StatePart]:
    at, fields = spec.behaviour.next.at, field_names(spec.behaviour)
    return [
        part
        for index, domain in enumerate(domains)
        for part in _within(
            StatePart(Var(at, index, spec.variables[index], False), {}, domain), fields
        )
    ]


def _within(part: StatePart, fields: set[Value]) -> Iterator[StatePart]:
    yield part
    at, entries = part.node.at, part.domain.entries or {}
    if alike := part.domain.alike_entries(fields):
        key = Bound("key")
        node = op(Operator.APPLY, part.node, Ref(at, key))
        yield from _within(StatePart(node, part.ranges | {key: list(entries)}, alike), fields)
        return
    for name, domain in entries.items():
        node = op(Operator.APPLY, part.node, Const(at, name))
        yield from _within(StatePart(node, part.ranges, domain), fields)


def measure_of(part: StatePart) -> Node | None:
    node, _, domain = part
    if domain.integers:
        return node
    if domain.universe:
        return op(Operator.CARDINALITY, node)
    is_queue = domain.entries and domain.is_sequence and len(domain.required) < len(domain.entries)
    return op(Operator.LEN, node) if is_queue else None


def totals_of(part: StatePart) -> Iterator[Node]:
    """Yields the sum of a number over all the nodes, or how many nodes have each value."""
    if len(part.ranges) != 1:
        return
    ((key, keys),) = part.ranges.items()
    each = [under(((key, Const(part.node.at, item)),), part.node) for item in keys]
    if part.domain.integers and not part.domain.scalars:
        yield _sum(each)
    for scalar in (
        part.domain.scalars if len(part.domain.scalars) <= LIMITS.learning.listed_values else ()
    ):
        yield _sum([one_if(item, scalar) for item in each])


def one_if(node: Node, scalar: Value) -> Node:
    is_it = op(Operator.IN, node, Const(node.at, frozenset({scalar})))
    return op(Operator.IF, is_it, Const(node.at, 1), Const(node.at, 0))


def _sum(terms: Sequence[Node]) -> Node:
    middle = len(terms) // 2
    return op(Operator.ADD, _sum(terms[:middle]), _sum(terms[middle:])) if middle else terms[0]
