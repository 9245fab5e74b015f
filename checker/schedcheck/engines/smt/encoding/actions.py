"""Translating actions: the next state as a symbolic function of this one and of fresh choices."""

import math
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.engines.smt.encoding.circuit import NO, YES, Lit
from schedcheck.engines.smt.encoding.expressions import (
    FAILURES,
    Deferred,
    Expressions,
    Scope,
    SymbolicState,
)
from schedcheck.engines.smt.encoding.symbolic import Members, Option, Symbolic, kind_of
from schedcheck.engines.smt.encoding.values import identity
from schedcheck.tla.errors import LimitExceeded
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import (
    NEXT,
    Bind,
    Call,
    Enabled,
    Let,
    Node,
    Op,
    Var,
    assigned_variable,
    walk,
)

# Copying an action for each element keeps values concrete, which pays if few or structured.
_COPIED_SCALARS, _COPIED_STRUCTURES = 3, 48
_WIDE_CHOICE = 500
_MAX_OUTCOMES = 50_000
_FORGOTTEN = "assigned, and not read again"


class Outcome(NamedTuple):
    guard: Lit
    state: SymbolicState


class Mode(NamedTuple):
    """For a step, fresh inputs make each choice. To know if any step exists, all are listed."""

    is_exhaustive: bool = False
    read_later: frozenset[int] = frozenset()  # the variables that later conjuncts mention
    skips_wide_choices: bool = False  # so that it may miss a step, but never invents one


class Translator(Expressions):
    def __init__(self, evaluator: Evaluator, unrolling: int = 1) -> None:
        super().__init__(evaluator, unrolling)
        self._blank: SymbolicState = (None,) * len(evaluator.spec.variables)
        self._primed: dict[Node, frozenset[int]] = {}
        self.choices_skipped = 0

    def scope(self, now: SymbolicState, after: SymbolicState | None = None) -> Scope:
        return Scope(now, after or self._blank, {})

    def steps(self, action: Node, now: SymbolicState) -> list[Outcome]:
        """Each way to take the action, for some value of the fresh inputs."""
        outcomes = self.problems.under(YES, self._act, action, self.scope(now), Mode()) or []
        complete = []
        for outcome in outcomes:
            if any(value is None for value in outcome.state):
                self.problems.under(outcome.guard, self.problems.fail)
            else:
                complete.append(outcome)
        return complete

    def any_of(self, outcomes: Sequence[Outcome]) -> tuple[list[Lit], Outcome]:
        """One outcome that can be any of these, and the literals that say which."""
        if len(outcomes) == 1:
            return [YES], outcomes[0]
        choices = self.circuit.one_of(len(outcomes))
        guard = self.circuit.select(choices, [outcome.guard for outcome in outcomes])
        columns = zip(*(outcome.state for outcome in outcomes), strict=True)
        merged = (
            None if c[0] is None else self.values.merge(zip(choices, c, strict=True))
            for c in columns
        )
        return choices, Outcome(guard, tuple(merged))

    def can_act(self, action: Node, scope: Scope, skips_wide_choices: bool = False) -> Lit:
        outcomes = self._act(action, scope, Mode(True, frozenset(), skips_wide_choices))
        return self.circuit.any([outcome.guard for outcome in outcomes])

    def enabled(self, node: Enabled, scope: Scope) -> Lit:
        now = scope.next if node.primed else scope.now
        return self.can_act(node.action, Scope(now, self._blank, scope.names))

    def _act(self, node: Node, scope: Scope, mode: Mode) -> list[Outcome]:
        try:
            outcomes = (
                self._outcomes(node, scope, mode) if node.reads & NEXT else self._guard(node, scope)
            )
            if len(outcomes) > _MAX_OUTCOMES:
                raise LimitExceeded("an action has too many branches to list")
            return outcomes
        except FAILURES as error:
            self.give_up(error, node)

    def _guard(self, node: Node, scope: Scope) -> list[Outcome]:
        lit = self.test(node, scope)
        return [] if lit == NO else [Outcome(lit, scope.next)]

    def _under(self, guard: Lit, node: Node, scope: Scope, mode: Mode) -> list[Outcome]:
        outcomes = self.problems.under(guard, self._act, node, scope, mode) or []
        guarded = (Outcome(self.circuit.both(guard, item.guard), item.state) for item in outcomes)
        return [outcome for outcome in guarded if outcome.guard != NO]

    def _outcomes(self, node: Node, scope: Scope, mode: Mode) -> list[Outcome]:
        match node:
            case Op(name=Operator.AND):
                return self._conjunction([(YES, arg, scope) for arg in node.args], scope, mode)
            case Op(name=Operator.OR | Operator.SQUARE):
                return self._disjunction(((YES, arg, scope) for arg in node.args), mode)
            case Op(name=Operator.IF | Operator.IMPLIES, args=(condition, then, *rest)):
                lit = self.test(condition, scope)
                skipped = [Outcome(-lit, scope.next)] if lit != YES else []
                otherwise = self._under(-lit, rest[0], scope, mode) if rest else skipped
                return self._under(lit, then, scope, mode) + otherwise
            case Bind(name=Quantifier.EXISTS | Quantifier.FORALL):
                return self._quantified(node, scope, mode)
            case Let():
                return self._act(node.body, self.entered(node, scope), mode)
            case Call():
                inner = self.entered(node, scope)
                act = partial(self._act, node.body, inner, mode)
                outcomes: list[Outcome] = self.recur(node.body, inner.names.values(), act)
                return outcomes
            case Op() if (target := assigned_variable(node)) and scope.next[target.index] is None:
                return self._assignment(target, node, scope, mode)
        return self._guard(node, scope)

    def _assignment(self, target: Var, node: Op, scope: Scope, mode: Mode) -> list[Outcome]:
        is_forgotten = mode.is_exhaustive and target.index not in mode.read_later
        options: list[Option]
        if node.name == Operator.EQ and mode.is_exhaustive:
            value = Deferred(partial(self.value, node.args[1], scope))
            options = [(YES, _FORGOTTEN if is_forgotten else value)]
        elif node.name == Operator.EQ:
            options = [(YES, self.values.stored(self.value(node.args[1], scope)))]
        elif is_forgotten:
            options = [(self.values.is_inhabited(self.value(node.args[1], scope)), _FORGOTTEN)]
        elif mode.is_exhaustive:
            options = self.in_order(self.value(node.args[1], scope))
        else:
            options = [self.values.pick(self.value(node.args[1], scope))]
        before, after = scope.next[: target.index], scope.next[target.index + 1 :]
        return [Outcome(lit, (*before, value, *after)) for lit, value in options if lit != NO]

    def _quantified(self, node: Bind, scope: Scope, mode: Mode) -> list[Outcome]:
        domains = [
            self.values.narrowed(self.value(binder.domain, scope), "set") for binder in node.binders
        ]
        if (
            mode.skips_wide_choices
            and node.name == Quantifier.EXISTS
            and math.prod(map(self.values.size_bound, domains)) > _WIDE_CHOICE
        ):
            self.choices_skipped += 1
            return []
        is_picked = node.name == Quantifier.EXISTS and not mode.is_exhaustive
        columns = [self._candidates(d) if is_picked else self.in_order(d) for d in domains]
        scopes = (
            (lit, self.problems.under(lit, self.at, node, scope, row))
            for lit, row in self.instances(columns)
        )
        cases = ((lit, node.body, inner) for lit, inner in scopes if inner is not None)
        if node.name == Quantifier.EXISTS:
            return self._disjunction(cases, mode)
        return self._conjunction(list(cases), scope, mode)

    def _candidates(self, members: Symbolic) -> list[Option]:
        size = self.values.size_bound(members)
        if size <= _COPIED_STRUCTURES and (
            size <= _COPIED_SCALARS or type(members) in (frozenset, Members)
        ):
            options = self.in_order(members)
            if size <= _COPIED_SCALARS or any(
                kind_of(item) in ("set", "function") for _, item in options
            ):
                return options
        return [self.values.pick(members)]

    def _disjunction(self, cases: Iterable[tuple[Lit, Node, Scope]], mode: Mode) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for guard, node, scope in cases:
            outcomes += self._under(guard, node, scope, mode)
            if (
                mode.is_exhaustive
                and not mode.read_later
                and outcomes
                and outcomes[-1].guard == YES
            ):
                break
        return outcomes

    def _conjunction(
        self, parts: list[tuple[Lit, Node, Scope]], scope: Scope, mode: Mode
    ) -> list[Outcome]:
        """Each part applies where its guard is true."""
        modes = [mode] * len(parts)
        for index in reversed(range(len(parts) - 1 if mode.is_exhaustive else 0)):
            modes[index] = mode._replace(
                read_later=modes[index + 1].read_later | self._primed_in(parts[index + 1][1])
            )
        outcomes = [Outcome(YES, scope.next)]
        for (applies, node, inner), part_mode in zip(parts, modes, strict=True):
            later = []
            for guard, state in self._fewer(outcomes, node, part_mode):
                within = self.circuit.both(guard, applies)
                later += self._under(within, node, inner._replace(next=state), part_mode)
                if (skipped := self.circuit.both(guard, -applies)) != NO:
                    later.append(Outcome(skipped, state))
            outcomes = later
        return outcomes

    def _primed_in(self, node: Node) -> frozenset[int]:
        if node not in self._primed:
            variables = (part for part in walk(node) if isinstance(part, Var) and part.primed)
            self._primed[node] = frozenset(variable.index for variable in variables)
        return self._primed[node]

    def _fewer(self, outcomes: list[Outcome], upcoming: Node, mode: Mode) -> list[Outcome]:
        """Joins outcomes, so that what follows a branch is not translated for each."""
        if len(outcomes) <= 1:
            return outcomes
        groups: dict[Hashable, list[Outcome]] = {}
        needed = mode.read_later | self._primed_in(upcoming)
        for guard, state in outcomes:
            if mode.is_exhaustive:
                state = tuple(
                    v if v is None or i in needed else _FORGOTTEN for i, v in enumerate(state)
                )
            key = (
                tuple(map(identity, state))
                if mode.is_exhaustive
                else tuple(v is None for v in state)
            )
            groups.setdefault(key, []).append(Outcome(guard, state))
        if mode.is_exhaustive:
            return [
                Outcome(self.circuit.any([o.guard for o in g]), g[0].state) for g in groups.values()
            ]
        return [self.any_of(group)[1] for group in groups.values()]
