"""Who waits in a loop or a deadlock, for what, holding what, and which step would end the wait."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from schedcheck.backends.python.evaluator import Bindings, Evaluator
from schedcheck.backends.python.step import Action, Step
from schedcheck.explain.blame import Narrowing
from schedcheck.explain.changes import name_of_place
from schedcheck.explain.effects import MEMBER, effect, value_at, with_effect
from schedcheck.explain.evidence import Edge, Evidence, Variant
from schedcheck.explain.lanes import EVERYONE_ELSE
from schedcheck.explain.narration import Narrator
from schedcheck.explain.story import Blame, Fact, Wait, Waiter, WayOut
from schedcheck.ir.reads import bit
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.steps.false_guards import Stopped, false_guards
from schedcheck.steps.forced import ForcedInterpreter
from schedcheck.steps.pattern import StepPattern
from schedcheck.tla.errors import EvalError
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.printing import brief, show
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import NEXT, TEMPORAL, Bind, Call, Let, Node, Op, is_op, variables_of, walk
from schedcheck.tla.values import State, Value
from schedcheck.trace.lasso import Lasso
from schedcheck.trace.trace import Trace


class Awaited(NamedTuple):
    """A condition that the property says must come, and that is false all round the loop."""

    node: Node
    bindings: Bindings
    waiters: tuple[Value, ...]  # These are the values of the property's quantified names.


def awaited_in(evaluator: Evaluator, trace: Trace, broken: Property) -> list[Awaited]:
    """Returns the promised conditions that stay false, one for each member of a quantifier."""
    if trace.loop is None:
        return []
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
            yield Awaited(node, names, waiters)

    by_waiter: dict[tuple[Value, ...], Awaited] = {}
    for item in broken.liveness:
        for found in () if lasso.satisfies(item) else within(item, {}, (), False):
            by_waiter.setdefault(found.waiters, found)
    # A whole quantifier is named only if none of its members is.
    return [found for found in by_waiter.values() if found.waiters] or [*by_waiter.values()]


class Waiting:
    """Examines the states in which a counterexample stays: its loop, or its deadlock."""

    def __init__(self, evidence: Evidence, awaited: Sequence[Awaited], narrator: Narrator) -> None:
        self._evidence, self._evaluator, self._awaited = evidence, evidence.evaluator, awaited
        self._start = len(evidence.edges) if evidence.loop is None else evidence.loop
        self._last, self._around = evidence.states[-1], evidence.edges[self._start :]
        self._narrator, self._forcing = narrator, ForcedInterpreter(self._evaluator, self._last)
        self._instances = [*islice(self._forcing.instances(), LIMITS.explaining.blocked_actions)]

    def wait(self, actors: Sequence[str]) -> Wait:
        """`actors` has the actor of each step of the trace."""
        narrowing = Narrowing(self._evaluator, self._evidence.states, self._last, ())
        awaited = (narrowing.whole(each.node, False, each.bindings) for each in self._awaited)
        has_fairness = bool(self._evaluator.spec.behaviour.fairness)
        return Wait(tuple(filter(None, awaited)), self._waiters(actors), (), has_fairness)

    def _waiters(self, lanes: Sequence[str]) -> tuple[Waiter, ...]:
        """Names each actor once, with the action that it has come nearest to taking."""
        found: dict[Value, Waiter] = {}
        blocked: dict[Value, tuple[Action, Stopped]] = {}
        for action, stopped in self._blocked():
            actor = self._narrator.told(Step((), ((*action, False),)), "actor")
            who, guard = next(iter(action.args), actor), self._guard(stopped)
            key = who if action.args or actor else action
            if guard and key not in found:
                found[key], blocked[key] = Waiter(_name(who), str(action), guard), (action, stopped)
        contested = {i for _, stopped in blocked.values() for i in variables_of(stopped.guard.node)}
        # An actor takes part in several actions. Any other argument is only a value.
        roles = Counter(
            who for _, who in {(i.action.name, i.action.args[:1]) for i in self._instances}
        )
        named = [who for each in self._awaited for who in each.waiters]
        actors = [e.step.action.args[0] for e in self._evidence.edges if e.step.action.args]
        for who in dict.fromkeys([*named, *(who for who in actors if roles[(who,)] > 1)]):
            if held := self._held(who, None if who in named else contested):
                found[who] = replace(found.get(who, Waiter(_name(who))), holds=held)
        for key, (action, _) in blocked.items():
            others = [stopped for other, (_, stopped) in blocked.items() if other != key]
            if not found[key].holds and (held := self._taken_from(others, action)):
                lane = lanes[held[0].since or 0]
                who = found[key].who or (str(action) if lane == EVERYONE_ELSE else lane)
                found[key] = replace(found[key], who=who, holds=held)
        return tuple(found.values())

    def _closing_step(self, stopped: Stopped) -> Edge | None:
        """Returns the step that last made the guard false."""
        edges = reversed(self._evidence.edges)
        return next((edge for edge in edges if self._is_open(stopped, edge.before)), None)

    def _is_open(self, stopped: Stopped, state: State) -> bool:
        node, names, after = stopped.guard
        try:
            return self._evaluator.holds(node, state, after, names)
        except EvalError:  # The guard is about something that did not exist yet.
            return False

    def _is_a_resource(self, stopped: Stopped, taker: Action) -> bool:
        """Returns whether the guard asks for what was free at first, and may be given back."""
        others = (each for each in self._instances if each.action.name != taker.name)
        wanted = sum(map(bit, variables_of(stopped.guard.node)))
        may_return = any(each.part.access.writes & wanted for each in others)
        return may_return and self._is_open(stopped, self._evidence.states[0])

    def _is_done(self, action: Action, stopped: Stopped, forced: State) -> bool:
        """Returns whether the action made its own guard false, and has no cause to come again."""
        closing = self._closing_step(stopped)
        if closing is None or self._evidence.label(closing) != action:
            return False
        if not self._is_a_resource(stopped, action):
            return True
        return bool(self._awaited) and not self._comes_soon(forced)

    def _comes_soon(self, state: State) -> bool:
        """Returns whether a few fair steps from the state bring what the property waits for."""
        evidence = self._evidence
        for _ in range(LIMITS.explaining.fair_steps_after):
            if self._has_come(state):
                return True
            try:
                state = next(filter(evidence.is_fair, evidence.choices(state))).after
            except (StopIteration, EvalError):  # The spec may never have this state.
                break
        return False

    def _blocked(self) -> list[tuple[Action, Stopped]]:
        """Returns the actions that stay impossible and are half ready, the nearest to ready first.

        One is half ready if it gets further than at the start, or was possible then. If none is, it
        returns those that would end the wait but for one guard.
        """
        evaluator, evidence = self._evaluator, self._evidence
        formulas = walk(*evaluator.spec.behaviour.fairness)
        fair = {node.definition.name for node in formulas if isinstance(node, Call)}
        states, forcing = evidence.states[self._start :], self._forcing
        paths = (edge.step.path for state in states for edge in evidence.choices(state))
        possible = {Action(name, args) for path in paths for name, args, _ in path}
        taken, half_ready, ending = {edge.step.action for edge in evidence.edges}, [], []
        for instance in self._instances:
            if (action := instance.action) in possible or (fair and action.name not in fair):
                continue
            way = min(
                forcing.forced_ways(instance), key=lambda w: len(w.false_guards), default=None
            )
            if not way or any(guard.node.is_constant for guard in way.false_guards):
                continue  # This design does not have the action.
            if not instance.part.access.writes:
                continue
            if not (now := self._furthest(action, self._last)) or not variables_of(
                now[1].guard.node
            ):
                continue
            at_first = self._furthest(action, evidence.states[0])
            ends_it = len(way.false_guards) == 1 and self._has_come(forcing.end(way))
            if now[0] > at_first[0] if at_first else fair or any(now[0]):
                if not self._is_done(action, now[1], forcing.end(way)):
                    half_ready.append(((not ends_it, len(way.false_guards)), action, now[1]))
            elif ends_it and action not in taken:
                ending.append((action, now[1]))
        return [each[1:] for each in sorted(half_ready, key=lambda each: each[0])] or ending

    def _furthest(self, action: Action, state: State) -> tuple[tuple[int, int], Stopped] | None:
        """Returns how far the action gets, in guards and then in conjuncts, and what stops it."""
        stopped = false_guards(self._evaluator, state, StepPattern.of(action))
        if not stopped or not stopped[0].action or stopped[0].is_an_empty_choice:
            return None
        evaluator, (node, names, after), passed = self._evaluator, stopped[0].guard, 0
        while isinstance(node, Call | Let) or is_op(node, Operator.AND):
            if isinstance(node, Call | Let):
                names, node = evaluator.entered(node, state, after, names), node.body
                continue
            parts = [*node.children()]
            index = next(
                i for i, p in enumerate(parts) if not evaluator.holds(p, state, after, names)
            )
            node, passed = parts[index], passed + index
        return (stopped[0].guards_passed, passed), stopped[0]

    def _has_come(self, state: State) -> bool:
        try:
            return any(self._evaluator.holds(n, state, (), names) for n, names, _ in self._awaited)
        except EvalError:  # An action that is forced can lead to a state that the spec never has.
            return False

    def _guard(self, stopped: Stopped) -> Blame | None:
        node, bindings, assigned = stopped.guard
        states = self._evidence.states
        if node.reads & NEXT:
            return Narrowing(self._evaluator, [*states, self._last], self._last, assigned).narrow(
                node, False, bindings
            )
        return Narrowing(self._evaluator, states, self._last, ()).narrow(node, False, bindings)

    def _held(self, who: Value, contested: set[int] | None) -> tuple[Fact, ...]:
        """Returns what the actor's steps have put in its name for good, and others may wait for."""
        evidence, names, facts = self._evidence, self._evaluator.spec.variables, []
        for place, new in effect(evidence.states[0], self._last).items():
            is_filled = new is MEMBER and len(place) == 3 and place[1] == who
            # A number is as likely to be a count as a name, unless it is all that a place holds.
            is_named = new == who and (type(who) is not int or len(place) <= 2)
            if (is_named or is_filled) and (contested is None or place[0] in contested):
                whole = place if is_named else place[:2]
                values = [value_at(state, whole) for state in evidence.states]
                since = max(n for n, value in enumerate(values) if value != values[-1]) + 1
                if since <= self._start and who in evidence.edges[since - 1].step.action.args:
                    facts.append(Fact(name_of_place(names, whole), brief(values[-1]), since))
        return tuple(sorted(set(facts)))

    def _taken_from(self, others: Sequence[Stopped], waiter: Action) -> tuple[Fact, ...]:
        """Returns what the waiter's own steps took, and others wait for. A lock needs no name."""
        evidence, facts = self._evidence, set[Fact]()
        for stopped in others:
            edge = self._closing_step(stopped)
            if not edge or (edge.origin or 0) > self._start:
                continue
            taker, wanted = evidence.label(edge), variables_of(stopped.guard.node)
            if self._is_a_resource(stopped, taker) and self._leads_to(edge, waiter, wanted):
                for place, new in evidence.effect(edge).items():
                    if place[0] in wanted and value_at(self._last, place) == new:
                        name = name_of_place(self._evaluator.spec.variables, place)
                        facts.add(Fact(name, brief(new), edge.origin))
        return tuple(sorted(facts))

    def _leads_to(self, edge: Edge, waiter: Action, taken: Sequence[int]) -> bool:
        """Returns whether the waiter would get less far without the step's other changes."""
        if self._evidence.label(edge).args[:1] != waiter.args[:1]:
            return False
        undone = {p: v for p, v in effect(edge.after, edge.before).items() if p[0] not in taken}
        try:
            now, without = (
                self._furthest(waiter, with_effect(self._last, e)) for e in ({}, undone)
            )
        except EvalError:  # The spec has no such state, so this shows nothing.
            return False
        return bool(now and without and without[0] < now[0])

    def ways_out(self) -> Iterator[WayOut]:
        """Yields each action that the loop passes over, and after which fair steps pass."""
        evidence, tried = self._evidence, {edge.step.action for edge in self._around}
        end = len(evidence.states)
        # If fair steps alone pass from here, then an unfair one before them is no way out.
        is_hopeless, named = not evidence.passing(Variant(end, ())), set[str]()
        for number in range(self._start, max(end - 1, self._start + 1)):
            for edge in evidence.choices(evidence.states[number]):
                action = edge.step.action
                if action in tried or action.name in named:
                    continue
                tried.add(action)
                may_help = is_hopeless or evidence.is_fair(edge) or self._has_come(edge.after)
                run = evidence.passing(Variant(number + 1, (edge,))) if may_help else None
                if run and any(self._has_come(each.after) for each in run.edges):
                    named.add(action.name)
                    yield self._untaken(
                        edge, number, WayOut(evidence.witness(run, self._narrator), "unfair")
                    )

    def _untaken(self, edge: Edge, number: int, way_out: WayOut) -> WayOut:
        """Says why a step that is possible after the one with this number is never taken."""
        evidence, fairness = self._evidence, self._evidence.fairness
        for condition in fairness.conditions:
            if fairness.meets(condition, edge.before, edge.after):
                met = (
                    e.origin for e in self._around if fairness.meets(condition, e.before, e.after)
                )
                if step := next(met, None):
                    return way_out._replace(why="fair with others", step=step)
                later = evidence.edges[number:] + evidence.edges[self._start : number]
                lost = (e.origin for e in later if not evidence.again(edge, e.after))
                return way_out._replace(why="weakly fair", step=next(lost, None))
        return way_out


def _name(who: Value) -> str:
    return who if type(who) is str else show(who)
