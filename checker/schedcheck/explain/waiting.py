"""What a counterexample's loop waits for, and why no action that would end the wait is taken."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from schedcheck.backends.python.evaluator import Bindings, Evaluator
from schedcheck.backends.python.step import Action, Step
from schedcheck.explain.blame import Narrowing, quoted
from schedcheck.explain.evidence import Evidence
from schedcheck.explain.labels import labelled
from schedcheck.explain.story import Blame, Exit, Wait
from schedcheck.ir.reads import bit
from schedcheck.limits import LIMITS
from schedcheck.search.breadth_first import BreadthFirstSearch, NotFound, SearchBudget, not_in
from schedcheck.steps.forced import BoundAction, ForcedInterpreter
from schedcheck.steps.interpreter import Way
from schedcheck.tla.errors import CheckerError, EvalError, OutOfWork
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import NEXT, TEMPORAL, Bind, Call, Let, Node, Op, is_op, variables_of, walk
from schedcheck.tla.values import State, Value
from schedcheck.trace.lasso import Lasso
from schedcheck.trace.trace import Trace

_TOUCHES_IT, _SHORTENS_IT, _ENDS_IT = range(3)
_SHOWN_EXITS = 6


@dataclass(frozen=True)
class Awaited:
    """A condition that the property says must come, and that is false all round the loop."""

    evaluator: Evaluator
    node: Node
    bindings: Bindings
    waiters: tuple[Value, ...]  # These are the values of the property's quantified names.

    def has_come(self, state: State) -> bool:
        try:
            return self.evaluator.holds(self.node, state, (), self.bindings)
        except EvalError:  # A forced action can lead to a state that the spec never has.
            return False

    def comes_nearer(self, before: State, after: State) -> bool:
        """Returns whether one of its conjuncts becomes true."""
        conjuncts = self.node.children() if is_op(self.node, Operator.AND) else ()
        parts = (replace(self, node=part) for part in conjuncts)
        return any(part.has_come(after) and not part.has_come(before) for part in parts)


def awaited_in(evaluator: Evaluator, trace: Trace, broken: Property) -> Awaited | None:
    if trace.loop is None:
        return None
    states, loop = trace.states(), trace.loop
    lasso = Lasso(evaluator, states, loop)

    def within(
        node: Node, names: Bindings, waiters: tuple[Value, ...], is_promised: bool
    ) -> Iterator[Awaited]:
        """Yields the awaited conditions in a formula that is false somewhere, innermost first."""
        is_temporal, step = node.reads & TEMPORAL, (states[loop], ())
        if not is_temporal and (node.reads & NEXT or any(lasso.truths(node, names)[loop:])):
            return
        if isinstance(node, Call | Let):
            yield from within(
                node.body, evaluator.entered(node, *step, names), waiters, is_promised
            )
        elif isinstance(node, Bind) and node.name is Quantifier.FORALL:
            for scope in evaluator.instances(node, *step, names):
                if not is_temporal or not all(lasso.truths(node.body, scope)):
                    own = tuple(scope[name].value for name in node.binds())
                    yield from within(node.body, scope, waiters + own, is_promised)
        elif not is_temporal and isinstance(node, Op) and node.name is Operator.IMPLIES:
            yield from within(node.args[1], names, waiters, is_promised)
        elif is_temporal and isinstance(node, Op) and not is_op(node, Operator.FAIR, Operator.NOT):
            is_promised |= node.name is Operator.EVENTUALLY
            for part in node.args[node.name is Operator.IMPLIES :]:
                if not all(lasso.truths(part, names)):
                    yield from within(part, names, waiters, is_promised)
        if is_promised and not is_temporal and node.reads:
            yield Awaited(evaluator, node, names, waiters)

    try:
        failed = (item for item in broken.liveness if not lasso.satisfies(item))
        return next((found for item in failed for found in within(item, {}, (), False)), None)
    except CheckerError:  # The story then names nothing that the loop waits for.
        return None


def waiting(evidence: Evidence, awaited: Awaited) -> Wait | None:
    evaluator, states = evidence.evaluator, evidence.states
    narrowing = Narrowing(evaluator, states, states[-1], ())
    told = narrowing.whole(awaited.node, False, awaited.bindings)
    try:
        exits = _Exits(evidence, awaited).find()
    except CheckerError:  # The story then names no action that would end the wait.
        exits = ()
    return Wait(told, exits) if told else None


class _Forced(NamedTuple):
    """An action, taken whatever its guards say, after the step with this number."""

    number: int
    way: Way
    effect: int  # This says how much it does to end the wait.

    def nearness(self) -> tuple[int, int]:
        """Ranks how near the action is to being enabled."""
        return self.way.guards_passed, -len(self.way.false_guards)


class _Left(NamedTuple):
    """A state that is reached by leaving the loop with `first`, after the step with this number."""

    state: State
    number: int
    first: Step


class _Exits:
    """Finds the actions that would end the wait, and why each is not taken."""

    def __init__(self, evidence: Evidence, awaited: Awaited) -> None:
        self._evidence, self._awaited, self._evaluator = evidence, awaited, evidence.evaluator
        self._start = evidence.loop or 0
        self._around = range(self._start, max(len(evidence.steps) - 1, self._start + 1))

    def find(self) -> tuple[Exit, ...]:
        """Returns the actions that do most to end the wait, fair and nearly enabled ones first."""
        found = self._forced()
        most = max((way.effect for ways in found.values() for way in ways), default=0)
        best = {
            action: max(own, key=lambda item: (not item.way.false_guards, item.nearness()))
            for action, ways in found.items()
            if (own := [way for way in ways if way.effect == most])
        }
        formulas = walk(*self._evaluator.spec.behaviour.fairness)
        fair = {node.definition.name for node in formulas if isinstance(node, Call)}
        if most != _ENDS_IT and any(action.name in fair for action in best):
            best = {action: best[action] for action in best if action.name in fair}
        ranked = sorted(
            best,
            key=lambda a: (
                a.name not in fair,
                len(best[a].way.false_guards),
                -best[a].way.guards_passed,
            ),
        )
        by_reason: dict[object, Exit] = {}
        for action in ranked:
            if item := self._exit(action, best[action]):
                by_reason.setdefault((action.name, item.why, item.guard and item.guard.at), item)
        exits = [*by_reason.values()]
        try:
            way_out = self._way_out()
        except OutOfWork:
            way_out = None
        if way_out and all(item.guard and item.action != way_out.action for item in exits):
            exits.insert(len(exits) if way_out.why == "unfair" else 0, way_out)
        return tuple(exits[:_SHOWN_EXITS])

    def _forced(self) -> dict[Action, list[_Forced]]:
        awaited, found = self._awaited, dict[Action, list[_Forced]]()
        wanted = sum(map(bit, variables_of(awaited.node)))
        for number in self._around:
            state = self._evidence.states[number]
            forcing = ForcedInterpreter(self._evaluator, state)
            writers = [each for each in forcing.instances() if each.part.access.writes & wanted]
            for instance in self._of_the_waiter(writers):
                for way in forcing.forced_ways(instance):
                    end, effect = forcing.end(way), _TOUCHES_IT
                    if awaited.has_come(end):
                        effect = _ENDS_IT
                    elif awaited.comes_nearer(state, end):
                        effect = _SHORTENS_IT
                    found.setdefault(instance.action, []).append(_Forced(number, way, effect))
        return found

    def _of_the_waiter(self, instances: Sequence[BoundAction]) -> list[BoundAction]:
        """Keeps, of an action that can have the waiter as an argument, the instances that do."""
        waiters = self._awaited.waiters
        own = [each for each in instances if any(arg in waiters for arg in each.action.args)]
        names = {each.action.name for each in own}
        return own + [each for each in instances if each.action.name not in names]

    def _exit(self, action: Action, forced: _Forced) -> Exit | None:
        evidence, (number, way, effect) = self._evidence, forced
        states = evidence.states[: number + 1]
        if not way.false_guards:
            after = ForcedInterpreter(self._evaluator, states[-1]).end(way)
            step = next((s for s in evidence.choices(states[-1]) if s.state == after), None)
            if step is None or effect == _TOUCHES_IT or after in evidence.states[self._start :]:
                return None
            return self._untaken(number, step)._replace(is_direct=effect == _ENDS_IT)
        if any(guard.node.is_constant for guard in way.false_guards):
            return None  # This design does not have the action.
        node, bindings, assigned = way.false_guards[0]
        if node.reads & NEXT and isinstance(node, Bind) and node.name is Quantifier.EXISTS:
            sets = " or ".join(quoted(self._evaluator, item.domain) for item in node.binders)
            empty = Blame(node.at, sets, False, ())
            return Exit(str(action), "no choice", empty, is_direct=effect == _ENDS_IT)
        narrowing = Narrowing(self._evaluator, states, states[-1], ())
        if node.reads & NEXT:
            narrowing = Narrowing(self._evaluator, [*states, states[-1]], states[-1], assigned)
        guard = narrowing.narrow(node, False, bindings)
        if guard is None:
            return None
        guard = replace(guard, step=number if len(self._around) > 1 else None)
        return Exit(str(action), "disabled", guard, is_direct=effect == _ENDS_IT)

    def _untaken(self, number: int, step: Step) -> Exit:
        """Says why a step that is possible after the one with this number is never taken."""
        evidence, fairness, states = self._evidence, self._evidence.fairness, self._evidence.states
        name = str(labelled(self._evaluator.spec, states[number], step))
        own = [c for c in fairness.conditions if fairness.meets(c, states[number], step.state)]
        for condition in own:
            taken = enumerate(pairwise(states[self._start :]), self._start + 1)
            if not any(fairness.meets(condition, *pair) for _, pair in taken):
                later = [*range(number + 1, len(states)), *range(self._start + 1, number + 1)]
                lost = (n for n in later if not evidence.is_possible(step.action, states[n]))
                return Exit(name, "weakly fair", step=next(lost, None))
        for condition in own:
            taken = enumerate(pairwise(states[self._start :]), self._start + 1)
            met = (n for n, pair in taken if fairness.meets(condition, *pair))
            return Exit(name, "fair with others", step=next(met))
        return Exit(name, "unfair")

    def _way_out(self) -> Exit | None:
        """Finds the first step of a shortest way to what is awaited. The later steps are fair."""
        evidence, is_fair = self._evidence, self._evidence.fairness.is_fair

        def edges(left: _Left) -> Iterator[tuple[Step, _Left]]:
            for step in evidence.choices(left.state):
                if is_fair(left.state, step) or step.action == left.first.action:
                    yield step, left._replace(state=step.state)

        starts = [
            _Left(step.state, number, step)
            for number in self._around
            for step in evidence.choices(evidence.states[number])
        ]
        starts.sort(key=lambda left: not is_fair(evidence.states[left.number], left.first))
        is_new: Callable[[_Left], bool] = not_in(
            set(evidence.states[self._start :]), lambda left: left.state
        )
        found = BreadthFirstSearch(filter(is_new, starts), edges, is_new).find(
            lambda left: self._awaited.has_come(left.state),
            SearchBudget(nodes=LIMITS.explaining.way_out_states),
        )
        if isinstance(found, NotFound):
            return None
        return self._untaken(found.node.number, found.node.first)
