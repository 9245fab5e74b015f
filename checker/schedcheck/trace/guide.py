"""The steps that fit one line of a log. Logged values are bound before any choice is listed."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from schedcheck.backends.python.actions import branches
from schedcheck.backends.python.evaluator import (
    Bindings,
    Evaluator,
    Path,
    Step,
    each_binding,
    known,
)
from schedcheck.backends.python.runtime import Partial, argument, assign
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import (
    NEXT,
    Bind,
    Bound,
    Call,
    Let,
    Node,
    Op,
    Ref,
    assigned_variable,
    choices_in,
    is_op,
    named_actions,
    walk,
)
from schedcheck.tla.values import State, Value
from schedcheck.trace.matching import matches
from schedcheck.trace.reading import members_matching


class StepPattern(NamedTuple):
    """What is known of a step. A bound name that is logged is found under a `Source`."""

    action: str | None = None
    args: Mapping[int, Any] = {}  # by position
    state: Mapping[int, Any] = {}  # by the variable's index


Source = tuple[bool, int]  # whether it is an argument or else a variable, and which
_Way = tuple[Partial, Path]


class Guide:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._blank = (None,) * len(evaluator.spec.variables)
        self._state: State = ()
        self._pattern = StepPattern()
        self._actions = cache(lambda node: {call.definition.name for call in named_actions(node)})
        self._has_a_choice = cache(_has_a_choice)
        self._sources = cache(self._find_sources)

    def initial_states(self, pattern: StepPattern) -> list[State]:
        init = self._evaluator.spec.behaviour.init
        return [step.state for step in self._all(init, (), pattern)]

    def steps(self, state: State, pattern: StepPattern) -> list[Step]:
        """All that fit the pattern, and perhaps some whose state does not."""
        return self._all(self._evaluator.spec.behaviour.next, state, pattern)

    def _all(self, formula: Node, state: State, pattern: StepPattern) -> list[Step]:
        self._state, self._pattern = state, pattern
        ways = self._ways(formula, self._blank, {}, pattern.action)
        complete, name = self._evaluator.complete, pattern.action or "this step"
        return [Step(complete(partial, formula, name), path) for partial, path in ways]

    def _ways(
        self, node: Node, partial: Partial, names: Bindings, sought: str | None
    ) -> Iterator[_Way]:
        evaluator, state = self._evaluator, self._state
        if sought is not None and sought not in self._actions(node):
            return
        if sought is None and not self._has_a_choice(node):
            yield from evaluator.ways(node, state, partial, names)
        elif isinstance(node, Call) and node.definition.name:
            yield from self._called(node, partial, names, sought)
        elif isinstance(node, Call | Let):
            yield from self._ways(
                node.body, partial, evaluator.entered(node, state, partial, names), sought
            )
        elif isinstance(node, Bind) and node.name == Quantifier.EXISTS:
            for inner in self._instances(node, partial, names, sought):
                yield from self._ways(node.body, partial, inner, sought)
        elif is_op(node, Operator.OR, Operator.SQUARE):
            for part in node.children():
                yield from self._ways(part, partial, names, sought)
        else:
            yield from ((after, ()) for after in self._within_an_action(node, partial, names))

    def _called(
        self, node: Call, partial: Partial, names: Bindings, sought: str | None
    ) -> Iterator[_Way]:
        evaluator, name = self._evaluator, node.definition.name
        args = tuple(
            argument(evaluator.value, a, self._state, partial, names) for a in node.written
        )
        if name == sought:
            logged = self._pattern.args.items()
            if not all(i < len(args) and matches(args[i], data) for i, data in logged):
                return
            sought = None
        inner = evaluator.entered(node, self._state, partial, names)
        for after, path in self._ways(node.body, partial, inner, sought):
            yield after, ((name, args, branches(node.body)), *path)

    def _within_an_action(self, node: Node, partial: Partial, names: Bindings) -> list[Partial]:
        evaluator, state, target = self._evaluator, self._state, assigned_variable(node)
        parts = list(node.children())
        if (
            target
            and is_op(node, Operator.IN)
            and partial[target.index] is None
            and target.index in self._pattern.state
        ):
            values = self._matching(parts[1], self._pattern.state[target.index], partial, names)
            return [after for value in values if (after := assign(partial, target.index, value))]
        if is_op(node, Operator.IF):
            parts = [parts[1 if evaluator.holds(parts[0], state, partial, names) else 2]]
        elif not is_op(node, Operator.AND):
            return [after for after, _ in evaluator.ways(node, state, partial, names)]
        found = [partial]
        for part in parts:
            found = [
                after for before in found for after, _ in self._ways(part, before, names, None)
            ]
        return found

    def _instances(
        self, node: Bind, partial: Partial, names: Bindings, sought: str | None
    ) -> Iterator[Bindings]:
        evaluator, pattern = self._evaluator, self._pattern
        columns: list[Iterable[Value]] = []
        for binder in node.binders:
            sources = () if binder.is_tuple else self._sources(node.body, binder.names[0], sought)
            tables = (
                (pattern.args if is_arg else pattern.state, index) for is_arg, index in sources
            )
            if logged := [table[index] for table, index in tables if index in table]:
                columns.append(self._matching(binder.domain, logged[0], partial, names))
            else:
                members = evaluator.value(binder.domain, self._state, partial, names)
                columns.append(evaluator.spec.order.listed(members))
        for inner in each_binding(node, columns, names):
            evaluator.run.meter.spend(1)
            yield inner

    def _matching(self, members: Node, data: Any, partial: Partial, names: Bindings) -> list[Value]:
        evaluator, step, inner, scope = self._evaluator, (self._state, partial), members, names
        seen = set()
        while isinstance(inner, Call | Let) and inner not in seen:
            seen.add(inner)
            scope = evaluator.entered(inner, *step, scope)
            inner = inner.body
        # The evaluator would build `{s \in SUBSET S : ...}`, however large.
        if (
            isinstance(inner, Bind)
            and inner.name == Quantifier.FILTER
            and not inner.binders[0].is_tuple
        ):
            name, test = inner.binders[0].names[0], inner.body
            found = self._matching(inner.binders[0].domain, data, partial, scope)
            return [x for x in found if evaluator.holds(test, *step, {**scope, name: known(x)})]
        return members_matching(evaluator.value(members, *step, names), data)

    def _find_sources(
        self, node: Node, name: Bound, sought: str | None, outer: frozenset[Node] = frozenset()
    ) -> frozenset[Source]:
        """What is equal to the name in every way through the node."""

        def is_name(part: Node) -> bool:
            return isinstance(part, Ref) and part.bound is name

        def inside(part: Node, bound: Bound = name) -> frozenset[Source]:
            return self._sources(part, bound, sought, outer | {node})

        found = frozenset[Source]()
        if name not in node.free or node in outer:
            return found
        if isinstance(node, Call) and node.definition.name == sought:
            found, sought = (
                frozenset((True, i) for i, a in enumerate(node.written) if is_name(a)),
                None,
            )
        if isinstance(node, Call | Let):
            aliases = [name, *(bound for bound, value in node.passed if is_name(value))]
            return found.union(*(inside(node.body, alias) for alias in aliases))
        if isinstance(node, Bind) and node.name == Quantifier.EXISTS:
            return inside(node.body)
        parts = list(node.children())
        if is_op(node, Operator.OR, Operator.SQUARE, Operator.IF):
            ways = [
                p for p in choices_in(node) or parts[1:] if not sought or sought in self._actions(p)
            ]
            return frozenset.intersection(*map(inside, ways)) if ways else found
        if (target := assigned_variable(node)) and is_op(node, Operator.EQ) and is_name(parts[1]):
            return frozenset({(False, target.index)})
        return found.union(*map(inside, parts)) if is_op(node, Operator.AND) else found


def _has_a_choice(node: Node) -> bool:
    return any(
        part.reads & NEXT
        and (
            (isinstance(part, Bind) and part.name == Quantifier.EXISTS)
            or (isinstance(part, Op) and part.name == Operator.IN)
        )
        for part in walk(node)
    )
