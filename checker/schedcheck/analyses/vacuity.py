"""Parts of a spec that never come into play, so that a pass says less than it seems to."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

from schedcheck.backends.python.evaluator import Bindings
from schedcheck.explore.symmetry import identity_of
from schedcheck.model.checks import Check
from schedcheck.results import Progress, Usage, count
from schedcheck.tla.errors import CheckerError, Location
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import (
    NEXT,
    TEMPORAL,
    Attempt,
    Bind,
    Call,
    Definition,
    Let,
    Node,
    Op,
    is_op,
    named_actions,
    under,
)
from schedcheck.tla.values import State

SECONDS = 10.0
_IN_ANY_DESIGN = " in any design that was checked"
_NEVER_ENABLED = "action {} is never enabled"
_NEVER_TRUE = "in {}, the left side of an implication is never true"


def warnings(checks: Sequence[Check], progress: Progress) -> list[str]:
    """What comes into play in none of the checks' designs."""
    by_design: dict[str | None, list[Check]] = {}
    for check in checks:
        by_design.setdefault(check.setup.design, []).append(check)
    idle: dict[Location, str] = {}
    searches = deque(_Search(own, idle).states() for own in by_design.values())
    deadline, states, is_whole = time.monotonic() + SECONDS, 0, True
    while searches and idle and time.monotonic() < deadline:
        progress("looking for what never happens")
        try:
            next(searches[0])
            states += 1
            searches.rotate()
        except (StopIteration, CheckerError) as end:
            searches.popleft()
            is_whole &= isinstance(end, StopIteration)
    if searches or not is_whole:
        return _worded(idle, f" in the {count(states, 'state')} searched, which are not all")
    return _worded(idle, _IN_ANY_DESIGN * any(by_design))


def from_usage(by_design: Mapping[str | None, Usage]) -> list[str]:
    """The same, where the explorer has been through every state of each design."""
    used = {at for usage in by_design.values() for at in usage.used}
    idle = {at: words for usage in by_design.values() for at, words in usage.idle if at not in used}
    return _worded(idle, _IN_ANY_DESIGN * any(by_design))


def _worded(idle: Mapping[Location, str], scope: str) -> list[str]:
    places = sorted(idle, key=lambda at: (at.file, at.line, at.column))
    return [*dict.fromkeys(f"{at}: {idle[at]}{scope}" for at in places)]


class Witnesses:
    """For each implication in a design's properties, a formula that says its left side is true."""

    def __init__(self, checks: Sequence[Check]) -> None:
        calls = named_actions(checks[0].setup.spec.behaviour.next)
        self._actions = [*dict.fromkeys(call.definition for call in calls)]
        self._known: dict[Node, list[tuple[Location, Node]]] = {}
        goals = (check for check in checks if check.goal.expects != "reached")
        self._implications = [
            (at, item.name, witness)
            for item in (item for check in goals for item in check.properties)
            for formula in (*item.always, *item.each_step, *item.liveness)
            for at, witness in self._within(formula)
        ]
        self.formulas = [witness for _, _, witness in self._implications]

    def usage(
        self, has_taken: Callable[[Definition], bool], was_ever_true: Callable[[Node], bool]
    ) -> Usage:
        parts = [(d.at, _NEVER_ENABLED.format(d.name), has_taken(d)) for d in self._actions]
        parts += [(at, _NEVER_TRUE.format(n), was_ever_true(w)) for at, n, w in self._implications]
        used = tuple(at for at, _, is_used in parts if is_used)
        return Usage(used, tuple((at, words) for at, words, _ in parts if at not in used))

    def _within(self, node: Node) -> list[tuple[Location, Node]]:
        if node not in self._known:
            self._known[node] = []  # for a recursive call
            by_place: dict[Location, list[Node]] = {}
            for at, witness in self._find(node):
                by_place.setdefault(at, []).append(Attempt(at, witness))
            self._known[node] = [(at, Op(at, Operator.OR, (*w,))) for at, w in by_place.items()]
        return self._known[node]

    def _find(self, node: Node) -> list[tuple[Location, Node]]:
        parts = _parts(node)
        inside = [found for part in parts for found in self._within(part)]
        if isinstance(node, Call | Let):
            return [(at, under(node.passed, witness)) for at, witness in inside]
        if isinstance(node, Bind):
            return [(at, Bind(at, Quantifier.EXISTS, node.binders, w)) for at, w in inside]
        if is_op(node, Operator.IMPLIES) and not parts[0].reads & TEMPORAL:
            left, right = map(self._within, parts)
            guarded = [(at, Op(at, Operator.AND, (parts[0], witness))) for at, witness in right]
            return [(node.at, parts[0]), *left, *guarded]
        return inside


class _Search:
    """Adds a design's actions and implications to `idle`, and takes out those that it meets."""

    def __init__(self, checks: Sequence[Check], idle: dict[Location, str]) -> None:
        self._evaluator, self._idle = checks[0].setup.evaluator, idle
        self._implications = cache(self._find_implications)
        calls = named_actions(self._evaluator.spec.behaviour.next)
        self._actions = {call.definition.name: call.definition.at for call in calls}
        idle.update({at: _NEVER_ENABLED.format(name) for name, at in self._actions.items()})
        goals = (check for check in checks if check.goal.expects != "reached")
        self._formulas: dict[Node, None] = {}
        for item in (item for check in goals for item in check.properties):
            for formula in (*item.always, *item.each_step, *item.liveness):
                self._formulas[formula] = None
                cause = _NEVER_TRUE.format(item.name)
                idle.update(dict.fromkeys(self._implications(formula), cause))

    def states(self) -> Iterator[None]:
        evaluator, identity = self._evaluator, identity_of(self._evaluator)
        pending = deque(s for s in evaluator.initial_states() if evaluator.allows(None, s))
        seen, is_deep = set(map(identity, pending)), False
        while pending:
            is_deep = not is_deep  # what needs a long run would be found late otherwise
            state = pending.pop() if is_deep else pending.popleft()
            steps = list(evaluator.steps(state))
            for step in steps:
                for name, _, _ in step.path:
                    self._idle.pop(self._actions.get(name, Location("")), None)
                if identity(step.state) not in seen and evaluator.allows(state, step.state):
                    seen.add(identity(step.state))
                    pending.append(step.state)
            for formula in self._formulas:
                for after in [state, *(step.state for step in steps if formula.reads & NEXT)]:
                    with suppress(CheckerError):
                        self._visit(formula, (state, after), {})
            yield None

    def _find_implications(
        self, node: Node, outer: frozenset[Node] = frozenset()
    ) -> frozenset[Location]:
        if node in outer:
            return frozenset()
        own = (
            [node.at]
            if is_op(node, Operator.IMPLIES) and not _parts(node)[0].reads & TEMPORAL
            else []
        )
        return frozenset(own).union(*(self._implications(p, outer | {node}) for p in _parts(node)))

    def _visit(self, node: Node, step: tuple[State, State], names: Bindings) -> None:
        evaluator, parts = self._evaluator, _parts(node)
        if self._idle.keys().isdisjoint(self._implications(node)):
            return
        scopes = [names]
        if isinstance(node, Call | Let):
            scopes = [evaluator.entered(node, *step, names)]
        elif isinstance(node, Bind):
            scopes = list(evaluator.instances(node, *step, names))
        elif is_op(node, Operator.IMPLIES) and not parts[0].reads & TEMPORAL:
            if evaluator.holds(parts[0], *step, names):
                self._idle.pop(node.at, None)
            else:
                parts = parts[:1]
        for scope in scopes:
            for part in parts:
                with suppress(CheckerError):
                    self._visit(part, step, scope)


def _parts(node: Node) -> Sequence[Node]:
    if isinstance(node, Call | Let) or (
        isinstance(node, Bind) and node.name in (Quantifier.FORALL, Quantifier.EXISTS)
    ):
        return [node.body]
    connectives = (
        Operator.AND,
        Operator.OR,
        Operator.IMPLIES,
        Operator.IF,
        Operator.SQUARE,
        Operator.ALWAYS,
        Operator.EVENTUALLY,
    )
    return node.args if isinstance(node, Op) and node.name in connectives else ()
