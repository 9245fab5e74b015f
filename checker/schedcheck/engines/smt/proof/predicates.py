"""The statements about a state from which invariants are built."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from schedcheck.backends.python.evaluator import Bindings, Evaluator, known
from schedcheck.engines.smt.proof.relations import linear_equalities, queue_bound
from schedcheck.engines.smt.proof.shapes import Shape
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.printing import in_reading_order
from schedcheck.tla.sets import cardinality, elements
from schedcheck.tla.spec import Behaviour
from schedcheck.tla.tree import (
    CURRENT,
    Bind,
    Bound,
    Call,
    Const,
    Enabled,
    Except,
    Let,
    Lets,
    Node,
    Op,
    Ref,
    Var,
    is_op,
    under,
    variables_of,
    walk,
)
from schedcheck.tla.values import FALSE, TRUE, Fcn, State, Value, pairs

_MAX_INSTANCES = 4_500  # of one template
_FEW_INSTANCES = 12
_MAX_PREDICATES = 12_000
_MAX_TEMPLATES = 600
_MAX_LISTED_VALUES = 10
_MAX_STEPS, _MAX_PHASES = 1_000, 6
_CONNECTIVES = (
    Operator.AND,
    Operator.OR,
    Operator.NOT,
    Operator.IMPLIES,
    Operator.IFF,
    Operator.IF,
    Operator.SQUARE,
)

Domains = dict[Bound, Sequence[Value]]


@dataclass(eq=False)
class Template:
    """A formula with parameters, such as `pc[p] = v`."""

    node: Node
    parameters: tuple[Bound, ...] = ()
    domains: tuple[Sequence[Value], ...] = ()
    indexes: int = 0  # how many of the parameters, from the first, stand for nodes or the like
    is_comparison: bool = False  # of two parts that the spec never compares
    is_of_this_size: bool = False  # as a law about totals is, and so says nothing of another

    @cached_property
    def variables(self) -> tuple[int, ...]:
        return variables_of(self.node)

    @property
    def doubt(self) -> int:
        """The more predicates of a kind there are, the more of them fit the samples by chance."""
        return 2 if self.is_comparison else int(self.size > _FEW_INSTANCES)

    def view(self, state: State) -> State:
        return tuple([state[index] for index in self.variables])

    def bindings(self, args: Sequence[Value]) -> Bindings:
        return dict(zip(self.parameters, map(known, args), strict=True))

    @property
    def size(self) -> int:
        return math.prod(map(len, self.domains))


class Predicate(NamedTuple):
    """False where its formula has no value."""

    template: Template
    args: tuple[Value, ...] = ()


class _Place(NamedTuple):
    """A part of the state, such as `pc[p]`."""

    node: Node
    domains: Domains
    shape: Shape


def landmarks(evaluator: Evaluator, formulas: Iterable[Node]) -> list[int]:
    """The integers that the spec mentions, which are the likely bounds."""
    found = {0}
    for node in walk(*formulas):
        is_arithmetic = isinstance(node, Op) and node.name in (
            Operator.ADD,
            Operator.SUBTRACT,
            Operator.MULTIPLY,
        )
        if isinstance(node, Const) or (is_arithmetic and node.is_constant):
            with suppress(CheckerError):
                value = node.value if isinstance(node, Const) else evaluator.value(node)
                found.add(
                    len(value) if type(value) is frozenset else value if type(value) is int else 0
                )
    return sorted(found)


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


def few_enough(templates: Sequence[Template]) -> list[Template]:
    room, kept = _MAX_PREDICATES, set()
    for template in sorted(templates, key=lambda item: item.size):
        if 0 < template.size <= min(room, _MAX_INSTANCES):
            room -= template.size
            kept.add(template)
    return [template for template in templates if template in kept]


class Vocabulary:
    def __init__(
        self, evaluator: Evaluator, samples: Sequence[State], landmarks: Sequence[int]
    ) -> None:
        self._evaluator = evaluator
        self._samples = samples
        self._landmarks = landmarks
        self._at = evaluator.spec.behaviour.next.at
        self._fields = field_names(evaluator.spec.behaviour)

    def templates(self, formulas: Sequence[Node], shapes: Sequence[Shape]) -> list[Template]:
        """In the order in which they are tried."""
        places = self._all_places(shapes)
        own = (t for formula in formulas for t in self._conditions(formula, (), {}, frozenset()))
        return [
            *self._conservation_laws(places),
            *itertools.islice(own, _MAX_TEMPLATES),
            *(template for place in places for template in self._values_of(place)),
            *itertools.islice(self._relations(places), _MAX_TEMPLATES),
        ]

    def _all_places(self, shapes: Sequence[Shape]) -> list[_Place]:
        names = self._evaluator.spec.variables
        return [
            place
            for index, shape in enumerate(shapes)
            for place in self._places(_Place(Var(self._at, index, names[index], False), {}, shape))
        ]

    def capacities(self, formulas: Sequence[Node], shapes: Sequence[Shape]) -> Iterator[Template]:
        """`used[n] <= Capacity[n]`, for any constant that has a number for each of the nodes."""
        tables: dict[Value, Node] = {}
        for node in walk(*formulas):
            if isinstance(node, Op) and node.name == Operator.APPLY and node.args[0].is_constant:
                with suppress(CheckerError):
                    table = self._evaluator.value(node.args[0])
                    if type(table) in (tuple, Fcn) and all(type(v) is int for _, v in pairs(table)):
                        tables.setdefault(table, node.args[0])
        for place, (table, node) in itertools.product(self._all_places(shapes), tables.items()):
            for key, keys in place.domains.items():
                if (measure := self._measure(place)) and {*keys} == dict(pairs(table)).keys():
                    limit = self._op(Operator.APPLY, node, self._ref(key))
                    yield self._template(self._op(Operator.LE, measure, limit), place.domains)

    def queue_bounds(
        self, shapes: Sequence[Shape], steps: Sequence[tuple[State, State]]
    ) -> Iterator[Template]:
        """For all the queues together, or else for each."""
        lengths, others = list[Node](), list[Node]()
        for place in self._all_places(shapes):
            node, domains, shape = place
            if domains:
                others += self._totals(place)
            elif measure := self._measure(place):
                (lengths if is_op(measure, Operator.LEN) else others).append(measure)
            elif shape.entries and len(shape.required) < len(shape.entries):
                others.append(self._op(Operator.CARDINALITY, self._op(Operator.DOMAIN, node)))
            else:
                others += (self._one_if(node, scalar) for scalar in [*shape.scalars][:_MAX_PHASES])
        steps = steps[:: 1 + len(steps) // _MAX_STEPS]
        if lengths and (law := queue_bound(self._evaluator, lengths, others, steps)):
            yield Template(law)
        elif len(lengths) > 1:
            laws = (queue_bound(self._evaluator, [each], others, steps) for each in lengths)
            yield from map(Template, filter(None, laws))

    def _one_if(self, node: Node, scalar: Value) -> Node:
        is_it = self._op(Operator.IN, node, Const(self._at, frozenset({scalar})))
        return self._op(Operator.IF, is_it, Const(self._at, 1), Const(self._at, 0))

    def _op(self, name: Operator, *args: Node) -> Node:
        return Op(self._at, name, args)

    def _template(self, node: Node, domains: Domains, values: Domains | None = None) -> Template:
        used = {bound: domain for bound, domain in domains.items() if bound in node.free}
        every = used | (values or {})
        return Template(node, tuple(every), tuple(every.values()), len(used))

    def _conditions(
        self, node: Node, lets: Lets, domains: Domains, outer: frozenset[Node]
    ) -> Iterator[Template]:
        if isinstance(node, Op) and node.name == Operator.IF and node.args[0].is_constant:
            with suppress(CheckerError):
                taken = node.args[1 if self._evaluator.holds(node.args[0]) else 2]
                yield from self._conditions(taken, lets, domains, outer)
            return
        is_negation = isinstance(node, Op) and node.name == Operator.NOT
        if node.reads == CURRENT and not is_negation and not isinstance(node, Call | Let | Enabled):
            closed = under(lets, node)
            if closed.reads == CURRENT and closed.free <= domains.keys():
                yield self._template(closed, domains)
        if isinstance(node, Call | Let) and node.body not in outer:
            yield from self._conditions(node.body, lets + node.passed, domains, outer | {node.body})
        elif isinstance(node, Op) and node.name in _CONNECTIVES:
            for part in node.args:
                yield from self._conditions(part, lets, domains, outer)
        elif isinstance(node, Bind) and node.name in (Quantifier.EXISTS, Quantifier.FORALL):
            inner = {
                b.names[0]: self._seen(under(lets, b.domain))
                for b in node.binders
                if not b.is_tuple
            }
            yield from self._conditions(node.body, lets, domains | inner, outer)

    def _seen(self, members: Node) -> list[Value]:
        """The elements that a quantifier's set has in any sample."""
        found: set[Value] = set()
        states = self._samples[:: 1 + len(self._samples) // 50] if members.reads else [()]
        for state in states if not members.free and members.reads in (0, CURRENT) else ():
            with suppress(CheckerError):
                value = self._evaluator.value(members, state)
                found |= elements(value) if cardinality(value) <= _MAX_INSTANCES else set()
        return in_reading_order(found)

    def _places(self, place: _Place) -> Iterator[_Place]:
        yield place
        entries, alike = place.shape.entries or {}, place.shape.alike_entries(self._fields)
        if alike:
            key = Bound("key")
            node = self._op(Operator.APPLY, place.node, self._ref(key))
            yield from self._places(_Place(node, place.domains | {key: list(entries)}, alike))
            return
        for name, shape in entries.items():
            node = self._op(Operator.APPLY, place.node, Const(self._at, name))
            yield from self._places(_Place(node, place.domains, shape))

    def _ref(self, bound: Bound) -> Node:
        return Ref(self._at, bound)

    def _values_of(self, place: _Place) -> Iterator[Template]:
        node, domains, shape = place
        value = Bound("value")
        ref, integers = self._ref(value), sorted(shape.integers)
        # As a set's member, since `=` fails on values of different kinds.
        is_value = self._op(Operator.IN, node, self._op(Operator.SET, ref))
        named = [TRUE] if shape.scalars.keys() == {TRUE, FALSE} else list(shape.scalars)
        if integers:
            span = range(integers[0], integers[-1] + 1)
            listed = span if shape.is_range else integers
            is_small = len(listed) <= (_MAX_LISTED_VALUES if domains else 200)
            named += listed if is_small else [0]
            bounds = {span[0] - 1, span[-1], *(n for n in self._landmarks if n in span)}
            bounds |= {n - 1 for n in self._landmarks if n in span} if not domains else set()
            yield self._template(self._op(Operator.LE, node, ref), domains, {value: sorted(bounds)})
        if named:
            yield self._template(is_value, domains, {value: named})
        if shape.universe is not None:
            yield self._template(self._op(Operator.EQ, node, Const(self._at, frozenset())), domains)
            members = {value: in_reading_order(shape.universe)}
            yield self._template(self._op(Operator.IN, ref, node), domains | members)
        if optional := [key for key in shape.entries or () if key not in shape.required]:
            has_key = self._op(Operator.IN, ref, self._op(Operator.DOMAIN, node))
            yield self._template(has_key, domains | {value: optional})
            other = Bound("other")
            items = (self._op(Operator.APPLY, node, index) for index in (ref, self._ref(other)))
            is_repeat = self._op(
                Operator.AND,
                self._op(Operator.LT, ref, self._ref(other)),
                self._op(Operator.IN, self._ref(other), self._op(Operator.DOMAIN, node)),
                self._op(Operator.EQ, *items),
            )
            keys = list(shape.entries or ()) * shape.is_sequence
            yield self._template(is_repeat, domains | {value: keys, other: keys})

    def _measure(self, place: _Place) -> Node | None:
        node, _, shape = place
        if shape.integers:
            return node
        if shape.universe:
            return self._op(Operator.CARDINALITY, node)
        is_queue = shape.entries and shape.is_sequence and len(shape.required) < len(shape.entries)
        return self._op(Operator.LEN, node) if is_queue else None

    def _conservation_laws(self, places: Sequence[_Place]) -> Iterator[Template]:
        totals = [node for place in places if not place.domains and (node := self._measure(place))]
        totals += [total for place in places for total in self._totals(place)]
        laws = linear_equalities(self._evaluator, totals, self._samples)
        return (Template(law, is_of_this_size=True) for law in laws)

    def _relations(self, places: Sequence[_Place]) -> Iterator[Template]:
        measures = [(node, p.domains) for p in places if (node := self._measure(p))]
        for (a, of_a), (b, of_b) in itertools.combinations(measures, 2):
            if of_a and of_b:
                if list(of_a.values()) != list(of_b.values()):
                    continue
                keys = zip(of_b, of_a, strict=True)  # two fields of one record share theirs
                b = under(tuple((own, self._ref(key)) for own, key in keys if own is not key), b)
            for left, right in ((a, b), (b, a)):
                yield replace(
                    self._template(self._op(Operator.LE, left, right), of_a or of_b),
                    is_comparison=True,
                    is_of_this_size=bool(of_a) != bool(of_b),
                )
            if not of_a and not of_b:
                yield from self._greatest(self._op(Operator.ADD, a, b))

    def _greatest(self, total: Node) -> Iterator[Template]:
        with suppress(CheckerError):
            most = max(self._evaluator.value(total, state) for state in self._samples)
            for bound in {most, min((n for n in self._landmarks if n >= most), default=most)}:
                yield Template(
                    self._op(Operator.LE, total, Const(self._at, bound)), is_comparison=True
                )

    def _totals(self, place: _Place) -> Iterator[Node]:
        """Over all the nodes: the sum of a number, or how many are in each phase."""
        if len(place.domains) != 1:
            return
        ((key, keys),) = place.domains.items()
        each = [under(((key, Const(self._at, item)),), place.node) for item in keys]
        if place.shape.integers and not place.shape.scalars:
            yield _sum(each)
        for scalar in place.shape.scalars if len(place.shape.scalars) <= _MAX_LISTED_VALUES else ():
            yield _sum([self._one_if(item, scalar) for item in each])


def _sum(terms: Sequence[Node]) -> Node:
    middle = len(terms) // 2
    return (
        Op(terms[0].at, Operator.ADD, (_sum(terms[:middle]), _sum(terms[middle:])))
        if middle
        else terms[0]
    )
