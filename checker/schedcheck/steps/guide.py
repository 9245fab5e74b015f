"""The steps that fit one line of a log. Logged values are bound before any choice is listed."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, assert_never

from schedcheck.backends.python.actions import branches
from schedcheck.backends.python.evaluator import Bindings, Evaluator, Path, Step, known
from schedcheck.backends.python.runtime import Partial, argument, assign
from schedcheck.foreign.matching import matches
from schedcheck.foreign.reading import members_matching
from schedcheck.ir.actions import (
    Assign,
    Choice,
    Conditional,
    Conjunction,
    Exists,
    ForAll,
    Guard,
    Invoke,
    Local,
    Part,
    Pick,
)
from schedcheck.ir.walking import action_names, children, lowered, name_of, parts_in
from schedcheck.steps.pattern import StepPattern as StepPattern
from schedcheck.tla.errors import LimitExceeded
from schedcheck.tla.operators import Quantifier
from schedcheck.tla.tree import Bind, Bound, Call, Let, Node, Ref
from schedcheck.tla.values import State, Value

Source = tuple[bool, int]  # whether it is an argument or else a variable, and which
_Way = tuple[Partial, Path]
_REMEMBERED_PARTS = 10_000


class Guide:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._blank = (None,) * len(evaluator.spec.variables)
        self._state: State = ()
        self._pattern = StepPattern()

    def initial_states(self, pattern: StepPattern) -> list[State]:
        init = self._evaluator.spec.behaviour.init
        return [step.state for step in self._all(init, (), pattern)]

    def steps(self, state: State, pattern: StepPattern) -> list[Step]:
        """All that fit the pattern, and perhaps some whose state does not."""
        return self._all(self._evaluator.spec.behaviour.next, state, pattern)

    def _all(self, formula: Node, state: State, pattern: StepPattern) -> list[Step]:
        self._state, self._pattern = state, pattern
        ways = self._ways(lowered(self._evaluator.spec, formula), self._blank, {}, pattern.action)
        complete, name = self._evaluator.complete, pattern.action or "this step"
        return [Step(complete(partial, formula, name), path) for partial, path in ways]

    def _ways(
        self, part: Part, partial: Partial, names: Bindings, sought: str | None
    ) -> Iterator[_Way]:
        evaluator, state = self._evaluator, self._state
        if sought is not None and sought not in action_names(part):
            return
        if sought is None and not _has_a_choice(part):
            yield from evaluator.ways(part.source, state, partial, names)
            return
        match part:
            case Invoke() if name_of(part):
                yield from self._called(part, partial, names, sought)
            case Invoke() | Local():
                inner = evaluator.entered(part.source, state, partial, names)
                yield from self._ways(children(part)[0], partial, inner, sought)
            case Exists():
                for inner in self._instances(part, partial, names, sought):
                    yield from self._ways(part.body, partial, inner, sought)
            case Choice():
                for branch in part.branches:
                    yield from self._ways(branch.part, partial, names, sought)
            case Conjunction():
                yield from self._in_turn(part.parts, partial, names)
            case Conditional():
                is_met = evaluator.holds(part.test, state, partial, names)
                arm = part.then if is_met else part.otherwise
                yield from self._in_turn([arm.part], partial, names)
            case Pick(target=target) if (
                partial[target.index] is None and target.index in self._pattern.state
            ):
                data = self._pattern.state[target.index]
                for value in self._matching(part.members, data, partial, names):
                    yield assign(partial, target.index, value) or partial, ()
            case Pick() | ForAll() | Guard() | Assign():
                yield from evaluator.ways(part.source, state, partial, names)
            case _:
                assert_never(part)

    def _called(
        self, part: Invoke, partial: Partial, names: Bindings, sought: str | None
    ) -> Iterator[_Way]:
        evaluator, call, name = self._evaluator, part.source, name_of(part)
        args = tuple(
            argument(evaluator.value, a, self._state, partial, names) for a in call.written
        )
        if name == sought:
            logged = self._pattern.args.items()
            if not all(i < len(args) and matches(args[i], data) for i, data in logged):
                return
            sought = None
        inner = evaluator.entered(call, self._state, partial, names)
        for after, path in self._ways(part.procedure.body, partial, inner, sought):
            yield after, ((name, args, branches(call.body)), *path)

    def _in_turn(self, parts: Iterable[Part], partial: Partial, names: Bindings) -> list[_Way]:
        """These lie within an action, so the operators that they call name no step."""
        found = [partial]
        for part in parts:
            found = [
                after for before in found for after, _ in self._ways(part, before, names, None)
            ]
        return [(after, ()) for after in found]

    def _instances(
        self, part: Exists, partial: Partial, names: Bindings, sought: str | None
    ) -> Iterator[Bindings]:
        evaluator, pattern = self._evaluator, self._pattern
        columns: list[Iterable[Value]] = []
        for binder in part.source.binders:
            sources = () if binder.is_tuple else _sources(part.body, binder.names[0], sought)
            tables = (
                (pattern.args if is_arg else pattern.state, index) for is_arg, index in sources
            )
            logged = [table[index] for table, index in tables if index in table]
            if tried := logged[:1] or pattern.chosen.get(binder):
                found = (self._matching(binder.domain, data, partial, names) for data in tried)
                columns.append([member for members in found for member in members])
            else:
                members = evaluator.value(binder.domain, self._state, partial, names)
                try:
                    columns.append(evaluator.listed(members))
                except LimitExceeded as error:
                    raise LimitExceeded(error.cause, error.at or binder.domain.at) from None
        return evaluator.bindings_among(part.source, columns, names)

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


@lru_cache(_REMEMBERED_PARTS)
def _sources(
    part: Part, name: Bound, sought: str | None, outer: frozenset[Part] = frozenset()
) -> frozenset[Source]:
    """What is equal to the name in every way through the part."""

    def is_name(node: Node) -> bool:
        return isinstance(node, Ref) and node.bound is name

    def inside(child: Part, bound: Bound = name) -> frozenset[Source]:
        return _sources(child, bound, sought, outer | {part})

    found = frozenset[Source]()
    if name not in part.source.free or part in outer:
        return found
    if isinstance(part, Invoke) and name_of(part) == sought:
        found = frozenset((True, i) for i, arg in enumerate(part.source.written) if is_name(arg))
        sought = None
    match part:
        case Invoke() | Local():
            aliases = [name, *(bound for bound, value in part.source.passed if is_name(value))]
            return found.union(*(inside(children(part)[0], alias) for alias in aliases))
        case Exists() | Conjunction():
            return found.union(*map(inside, children(part)))
        case Choice() | Conditional():
            ways = [way for way in children(part) if not sought or sought in action_names(way)]
            return frozenset.intersection(*map(inside, ways)) if ways else found
        case Assign() if is_name(part.value):
            return frozenset({(False, part.target.index)})
    return found


@lru_cache(_REMEMBERED_PARTS)
def _has_a_choice(root: Part) -> bool:
    return any(isinstance(part, Exists | Pick) for part in parts_in(root))
