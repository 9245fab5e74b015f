"""Whether an order of actions keeps a property in the whole model.

The order is that one action waits while any of some others is possible. It is added to `Next` as a
guard, and the kernel searches every state of the spec that results. No symmetry or view is used, so
the count of states is that of the spec with this guard. A step waits only while another is
possible, so the guard adds no deadlock.
"""

from collections.abc import Callable
from copy import copy
from itertools import chain
from typing import NamedTuple

from schedcheck.backends.native.system import Kernel
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.explain.story import SafeOrder
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Claim, Setup
from schedcheck.plan.smaller import constants_of, smaller_setups
from schedcheck.records import replace
from schedcheck.search.exhaustive import Question, Search
from schedcheck.search.reference import FailingRun
from schedcheck.tla.errors import CheckerError, OutOfResources, Unsupported
from schedcheck.tla.operators import Operator
from schedcheck.tla.printing import brief
from schedcheck.tla.spec import Behaviour, ElaboratedSpec
from schedcheck.tla.tree import (
    TEMPORAL,
    Bind,
    Call,
    Definition,
    Enabled,
    Let,
    Node,
    Op,
    Var,
    choices_in,
    named_actions,
)


def safe_order(
    setup: Setup, claim: Claim | None, order: SafeOrder, kept: set[str]
) -> SafeOrder | None:
    """Returns the order if it keeps the claim or, with none, prevents every deadlock.

    The `kept` actions must still happen.
    """
    for keyword in ("SYMMETRY", "VIEW"):
        setup = setup.without(keyword) if setup.spec.section(keyword) else setup
    for size in chain([setup], smaller_setups(setup)):
        try:
            # At a size that is too small to fail, any order would seem to help.
            if size is not setup and _search(size, claim, size.spec.behaviour):
                return None
            found = _checked(size, claim, order, kept)
        except OutOfResources:
            continue
        except CheckerError:  # The kernel cannot run this, so nothing is claimed.
            return None
        return found and replace(found, constants=() if size is setup else _lowered(setup, size))
    return None


def _lowered(setup: Setup, smaller: Setup) -> tuple[tuple[str, str], ...]:
    old, new = constants_of(setup), constants_of(smaller)
    return tuple((name, brief(value)) for name, value in new.items() if old.get(name) != value)


def _checked(
    setup: Setup, claim: Claim | None, order: SafeOrder, kept: set[str]
) -> SafeOrder | None:
    """Returns the order with its count of states, unless the property fails or is vacuous."""
    spec, step = setup.spec, _ordered(setup.spec, order)
    is_constrained = bool(spec.constraints or spec.action_constraints)
    behaviour = unfair = replace(spec.behaviour, next=step, fairness=())
    if is_liveness := bool(claim and setup.property(claim).liveness):
        if is_constrained:  # A constraint may cut off the loop that fails.
            return None
        fairness = tuple(_fair_within(each, step) for each in spec.behaviour.fairness)
        behaviour = replace(unfair, fairness=fairness)
    if not (found := _search(setup, claim, behaviour)) or kept & found.never_taken:
        return None
    if is_liveness and _search(setup, claim, unfair):
        return None  # It holds although no step has to happen, so nothing is ever waited for.
    return replace(order, states=found.states, is_constrained=is_constrained)


class _Searched(NamedTuple):
    states: int
    never_taken: set[str]


def _search(setup: Setup, claim: Claim | None, behaviour: Behaviour) -> _Searched | None:
    """Returns None if the property fails, and raises unless every state was searched."""
    spec, limits = copy(setup.spec), LIMITS.explaining
    spec.behaviour = behaviour
    question = Question([setup.property(claim)] if claim else [], deadlock=claim is None)
    with Kernel(spec) as kernel:
        search = Search(kernel, Evaluator(spec), [question])
        kernel.allow_work(limits.order_work)
        ((_, answer),) = search.answers(limits.order_states, LIMITS.search.value_bytes)
        if isinstance(answer, FailingRun):
            return None
        if answer:
            raise answer
        calls = [*named_actions(behaviour.next), *named_actions(setup.spec.behaviour.next)]
        taken = {call.definition.name for call in calls if search.graph.has_taken(call.definition)}
        names = {call.definition.name for call in calls}
        return _Searched(search.graph.counts.distinct, names - taken)


def _fair_within(node: Node, step: Node) -> Node:
    """Makes each fairness condition ask only for what `step` allows.

    A run in which the waiter waits forever would otherwise be unfair, and so never fail.
    """
    match node:
        case _ if not node.reads & TEMPORAL:
            return node
        case Op(name=Operator.FAIR, args=(is_strong, _, taken)):
            possible = Enabled(node.at, Op(node.at, Operator.AND, (step, taken)), primed=False)
            return replace(node, args=(is_strong, possible, taken))
        case Op(name=Operator.AND | Operator.IF | Operator.IMPLIES):
            return replace(node, args=tuple(_fair_within(part, step) for part in node.args))
        case Let() | Bind():
            return replace(node, body=_fair_within(node.body, step))
        case Call():
            return _with_body(node, _fair_within(node.body, step))
    raise Unsupported("the order may leave no run that meets this condition", node.at)


def _ordered(spec: ElaboratedSpec, order: SafeOrder) -> Node:
    """Returns `Next`, with the waiter guarded by `~ENABLED <<A>>_vars` for each awaited A."""
    whole = spec.behaviour.next
    at = whole.at
    now, then = (
        Op(at, Operator.TUPLE, tuple(Var(at, *each, primed) for each in enumerate(spec.variables)))
        for primed in (False, True)
    )
    moves = Op(at, Operator.NOT, (Op(at, Operator.EQ, (then, now)),))

    rivals = (_replaced(whole, name, lambda call: call, False) for name in order.awaited)
    tests = (Op(at, Operator.AND, (rival, moves)) for rival in rivals if rival)
    none = Op(at, Operator.NOT, (Enabled(at, Op(at, Operator.OR, (*tests,)), primed=False),))
    # The guard is a definition of its own, since `Next` binds the same names on both sides.
    guard = Call(at, _defined(Definition("", at, ()), none), (), ())
    guarded = _replaced(whole, order.waiter, lambda call: Op(at, Operator.AND, (guard, call)), True)
    return guarded or whole


def _defined(definition: Definition, body: Node) -> Definition:
    definition.body = body
    definition.annotate()
    return definition


def _with_body(call: Call, body: Node) -> Call:
    other = Definition(call.definition.name, call.definition.at, call.definition.parameters)
    return Call(call.at, _defined(other, body), call.args, call.written)


def _replaced(
    whole: Node, name: str, replacement: Callable[[Call], Node], keeps_others: bool
) -> Node | None:
    """Replaces each call of the action on the way from `Next`. It is None if there is no call."""

    def within(node: Node, outer: tuple[Node, ...]) -> Node | None:
        if isinstance(node, Call) and node.definition.name == name:
            return replacement(node)
        if node in outer:
            raise Unsupported("this action is a recursive choice of actions", node.at)
        old = choices_in(node)
        new = [within(part, (*outer, node)) for part in old]
        if not (parts := [part for part in new if part]):
            return None
        if isinstance(node, Call):
            return _with_body(node, parts[0])
        if isinstance(node, Let | Bind):
            return replace(node, body=parts[0])
        kept = [b or a for a, b in zip(old, new, strict=True)] if keeps_others else parts
        return Op(node.at, Operator.OR, tuple(kept))

    return within(whole, ())
