"""The parts of a state, and the numbers that measure them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from schedcheck.engines.smt.proof.predicates import Domains
from schedcheck.engines.smt.proof.shapes import Shape
from schedcheck.tla.operators import Operator
from schedcheck.tla.spec import Behaviour, Spec
from schedcheck.tla.tree import Bound, Const, Except, Node, Op, Ref, Var, under, walk
from schedcheck.tla.values import Value

MAX_LISTED_VALUES = 10


class Place(NamedTuple):
    """A part of the state, such as `pc[p]`."""

    node: Node
    domains: Domains
    shape: Shape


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


def places_of(spec: Spec, shapes: Sequence[Shape]) -> list[Place]:
    at, fields = spec.behaviour.next.at, field_names(spec.behaviour)
    return [
        place
        for index, shape in enumerate(shapes)
        for place in _within(Place(Var(at, index, spec.variables[index], False), {}, shape), fields)
    ]


def _within(place: Place, fields: set[Value]) -> Iterator[Place]:
    yield place
    at, entries = place.node.at, place.shape.entries or {}
    if alike := place.shape.alike_entries(fields):
        key = Bound("key")
        node = op(Operator.APPLY, place.node, Ref(at, key))
        yield from _within(Place(node, place.domains | {key: list(entries)}, alike), fields)
        return
    for name, shape in entries.items():
        node = op(Operator.APPLY, place.node, Const(at, name))
        yield from _within(Place(node, place.domains, shape), fields)


def measure_of(place: Place) -> Node | None:
    node, _, shape = place
    if shape.integers:
        return node
    if shape.universe:
        return op(Operator.CARDINALITY, node)
    is_queue = shape.entries and shape.is_sequence and len(shape.required) < len(shape.entries)
    return op(Operator.LEN, node) if is_queue else None


def totals_of(place: Place) -> Iterator[Node]:
    """Over all the nodes: the sum of a number, or how many are in each phase."""
    if len(place.domains) != 1:
        return
    ((key, keys),) = place.domains.items()
    each = [under(((key, Const(place.node.at, item)),), place.node) for item in keys]
    if place.shape.integers and not place.shape.scalars:
        yield _sum(each)
    for scalar in place.shape.scalars if len(place.shape.scalars) <= MAX_LISTED_VALUES else ():
        yield _sum([one_if(item, scalar) for item in each])


def one_if(node: Node, scalar: Value) -> Node:
    is_it = op(Operator.IN, node, Const(node.at, frozenset({scalar})))
    return op(Operator.IF, is_it, Const(node.at, 1), Const(node.at, 0))


def _sum(terms: Sequence[Node]) -> Node:
    middle = len(terms) // 2
    return op(Operator.ADD, _sum(terms[:middle]), _sum(terms[middle:])) if middle else terms[0]
