"""Translating actions: the next state as a symbolic function of this one and of fresh choices."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, partial
from typing import Literal, NamedTuple, assert_never

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.smt.encoding.circuit import NO, YES, Lit
from schedcheck.backends.smt.encoding.expressions import FAILURES, ExpressionTranslator
from schedcheck.backends.smt.encoding.rewritings import OFF
from schedcheck.backends.smt.encoding.scopes import Deferred, SymbolicScope, SymbolicState
from schedcheck.backends.smt.encoding.symbolic import Option, Symbolic, SymbolicSet, kind_of
from schedcheck.backends.smt.encoding.values import identity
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
from schedcheck.ir.lowering import Lowering
from schedcheck.ir.reads import Reads
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import LimitExceeded
from schedcheck.tla.sets import Interval
from schedcheck.tla.tree import (
    Binder,
    Enabled,
    Node,
    Var,
    walk,
)

_FORGOTTEN = "assigned, and not read again"


# How much of a wide choice is tried. Less than all may miss a step, but invents none.
Width = Literal["none", "some", "all"]


class Successor(NamedTuple):
    """A next state, which the action allows where the guard is true."""

    guard: Lit
    state: SymbolicState


class Mode(NamedTuple):
    """For a step, fresh inputs make each choice. To know if any step exists, all are listed."""

    is_exhaustive: bool = False
    read_later: frozenset[int] = frozenset()  # the variables that later conjuncts mention
    width: Width = "all"
    reports_errors: bool = True  # Even those in a value that is assigned and not read again.


class Translator(ExpressionTranslator):
    """Translates an action to its successors, each with the literal that says it is possible."""

    def __init__(self, evaluator: Evaluator, recursion_factor: int = 1) -> None:
        super().__init__(evaluator, recursion_factor)
        self._blank: SymbolicState = (None,) * len(evaluator.spec.variables)
        self._primed: dict[Node, frozenset[int]] = {}
        self._lowered = cache(Lowering(Reads(len(self._blank))).lower)
        self.choices_skipped = 0
        # A search for loops has its errors from the steps, and ENABLED is costly enough as it is.
        self.reports_errors_under_enabled = True
        self.on_choice: Callable[[Binder, list[Option]], None] = lambda _binder, _options: None

    def scope(self, now: SymbolicState, after: SymbolicState | None = None) -> SymbolicScope:
        return SymbolicScope(now, after or self._blank, {})

    def steps(self, action: Node, now: SymbolicState) -> list[Successor]:
        """Each way to take the action, for some value of the fresh inputs."""
        successors = (
            self.problems.under(YES, self._act, self._lowered(action), self.scope(now), Mode())
            or []
        )
        complete = []
        for successor in successors:
            if any(value is None for value in successor.state):
                self.problems.under(successor.guard, self.problems.fail)
            else:
                complete.append(successor)
        return complete

    def any_of(self, successors: Sequence[Successor]) -> tuple[list[Lit], Successor]:
        """One successor that can be any of these, and the literals that say which."""
        if len(successors) == 1:
            return [YES], successors[0]
        choices = self.circuit.one_of(len(successors))
        guard = self.circuit.select(choices, [successor.guard for successor in successors])
        columns = zip(*(successor.state for successor in successors), strict=True)
        merged = (
            None if c[0] is None else self.values.merge(zip(choices, c, strict=True))
            for c in columns
        )
        return choices, Successor(guard, tuple(merged))

    def can_act(
        self, action: Node, scope: SymbolicScope, width: Width, reports_errors: bool = False
    ) -> Lit:
        mode = Mode(True, frozenset(), width, reports_errors)
        successors = self._act(self._lowered(action), scope, mode)
        return self.circuit.any([successor.guard for successor in successors])

    def enabled(self, node: Enabled, scope: SymbolicScope) -> Lit:
        now = scope.next if node.primed else scope.now
        blank = self._blank + (None,) * node.abstract_count
        inner = SymbolicScope(now, blank, scope.names)
        return self.can_act(node.action, inner, "all", self.reports_errors_under_enabled)

    def _act(self, part: Part, scope: SymbolicScope, mode: Mode) -> list[Successor]:
        try:
            successors = self.counted_for(part.source, partial(self._outcomes, part, scope, mode))
            if len(successors) > LIMITS.encoding.action_branches:
                raise LimitExceeded("an action has too many branches to list")
            return successors
        except FAILURES as error:
            self.give_up(error, part.source)

    def _guard(self, node: Node, scope: SymbolicScope) -> list[Successor]:
        lit = self.test(node, scope)
        return [] if lit == NO else [Successor(lit, scope.next)]

    def _under(self, guard: Lit, part: Part, scope: SymbolicScope, mode: Mode) -> list[Successor]:
        successors = self.problems.under(guard, self._act, part, scope, mode) or []
        guarded = (
            Successor(self.circuit.both(guard, item.guard), item.state) for item in successors
        )
        return [successor for successor in guarded if successor.guard != NO]

    def _outcomes(self, part: Part, scope: SymbolicScope, mode: Mode) -> list[Successor]:
        match part:
            case Conjunction():
                return self._conjunction([(YES, inner, scope) for inner in part.parts], scope, mode)
            case Choice():
                return self._disjunction(((YES, way.part, scope) for way in part.branches), mode)
            case Conditional():
                lit = self.test(part.test, scope)
                otherwise = self._under(-lit, part.otherwise.part, scope, mode)
                return self._under(lit, part.then.part, scope, mode) + otherwise
            case Exists() | ForAll():
                return self._quantified(part, scope, mode)
            case Local():
                return self._act(part.body, self.entered(part.source, scope), mode)
            case Invoke():
                inner = self.entered(part.source, scope)
                act = partial(self._act, part.procedure.body, inner, mode)
                successors: list[Successor] = self.recur(
                    part.source.body, inner.names.values(), act
                )
                return successors
            case Assign() | Pick() if scope.next[part.target.index] is None:
                return self._assignment(part, scope, mode)
            case Guard() | Assign() | Pick():
                return self._guard(part.source, scope)
        assert_never(part)

    def _assignment(self, part: Assign | Pick, scope: SymbolicScope, mode: Mode) -> list[Successor]:
        target, is_assign = part.target, isinstance(part, Assign)
        given = part.value if isinstance(part, Assign) else part.members
        is_forgotten = mode.is_exhaustive and target.index not in mode.read_later
        options: list[Option]
        if is_assign and mode.is_exhaustive:
            value = Deferred(partial(self.value, given, scope))
            if mode.reports_errors:
                self.force(value)
            options = [(YES, _FORGOTTEN if is_forgotten else value)]
        elif is_assign:
            options = [(YES, self.values.stored(self.value(given, scope)))]
        elif is_forgotten:
            options = [(self.values.is_inhabited(self.value(given, scope)), _FORGOTTEN)]
        elif mode.is_exhaustive:
            options = self.in_order(self.value(given, scope))
        else:
            options = [self.values.pick(self.value(given, scope))]
        before, after = scope.next[: target.index], scope.next[target.index + 1 :]
        return [Successor(lit, (*before, value, *after)) for lit, value in options if lit != NO]

    def _quantified(
        self, part: Exists | ForAll, scope: SymbolicScope, mode: Mode
    ) -> list[Successor]:
        node, is_choice = part.source, isinstance(part, Exists)
        domains = [
            self.values.narrowed(self.value(binder.domain, scope), "set") for binder in node.binders
        ]
        is_partial = is_choice and mode.width != "all"
        widest = self.values.rewritings.partial_choices
        if is_partial and widest != OFF and self._is_wide(domains, widest):
            self.choices_skipped += 1
            if mode.width == "none":
                return []
            most = max(int((widest - 1) ** (1 / len(domains))), 2)
            domains = [self.values.some_of(domain, most) for domain in domains]
        is_picked = is_choice and not mode.is_exhaustive
        columns = [self._candidates(d) if is_picked else self.in_order(d) for d in domains]
        if is_picked:
            for binder, column in zip(node.binders, columns, strict=True):
                self.on_choice(binder, column)
        scopes = (
            (lit, self.problems.under(lit, self.at, node, scope, row))
            for lit, row in self.instances(columns)
        )
        cases = ((lit, part.body, inner) for lit, inner in scopes if inner is not None)
        if is_choice:
            return self._disjunction(cases, mode)
        return self._conjunction(list(cases), scope, mode)

    def _is_wide(self, domains: list[Symbolic], widest: float) -> bool:
        size = math.prod(map(self.values.size_bound, domains))
        is_listed = all(type(domain) in (frozenset, SymbolicSet, Interval) for domain in domains)
        return size >= widest or (not is_listed and size > LIMITS.encoding.copied_choices)

    def _candidates(self, members: Symbolic) -> list[Option]:
        size = self.values.size_bound(members)
        if size < self.values.rewritings.symbolic_choices:
            return self.in_order(members)
        if size <= LIMITS.encoding.copied_choices and type(members) in (frozenset, SymbolicSet):
            options = self.in_order(members)
            if any(kind_of(item) in ("set", "function") for _, item in options):
                return options
        return [self.values.pick(members)]

    def _disjunction(
        self, cases: Iterable[tuple[Lit, Part, SymbolicScope]], mode: Mode
    ) -> list[Successor]:
        successors: list[Successor] = []
        for guard, part, scope in cases:
            successors += self._under(guard, part, scope, mode)
            if (
                mode.is_exhaustive
                and not mode.read_later
                and successors
                and successors[-1].guard == YES
            ):
                break
        return successors

    def _conjunction(
        self, parts: list[tuple[Lit, Part, SymbolicScope]], scope: SymbolicScope, mode: Mode
    ) -> list[Successor]:
        """Each part applies where its guard is true."""
        modes = [mode] * len(parts)
        for index in reversed(range(len(parts) - 1 if mode.is_exhaustive else 0)):
            modes[index] = mode._replace(
                read_later=modes[index + 1].read_later | self._primed_in(parts[index + 1][1])
            )
        successors = [Successor(YES, scope.next)]
        for (applies, part, inner), part_mode in zip(parts, modes, strict=True):
            later = []
            for guard, state in self._fewer(successors, part, part_mode):
                within = self.circuit.both(guard, applies)
                later += self._under(within, part, inner._replace(next=state), part_mode)
                if (skipped := self.circuit.both(guard, -applies)) != NO:
                    later.append(Successor(skipped, state))
            successors = later
        return successors

    def _primed_in(self, part: Part) -> frozenset[int]:
        node = part.source
        if node not in self._primed:
            variables = (item for item in walk(node) if isinstance(item, Var) and item.primed)
            self._primed[node] = frozenset(variable.index for variable in variables)
        return self._primed[node]

    def _fewer(self, successors: list[Successor], upcoming: Part, mode: Mode) -> list[Successor]:
        """Joins successors, so that what follows a branch is not translated for each."""
        if len(successors) <= 1:
            return successors
        groups: dict[Hashable, list[Successor]] = {}
        needed = mode.read_later | self._primed_in(upcoming)
        for guard, state in successors:
            if mode.is_exhaustive:
                state = tuple(
                    v if v is None or i in needed else _FORGOTTEN for i, v in enumerate(state)
                )
            key = (
                tuple(map(identity, state))
                if mode.is_exhaustive
                else tuple(v is None for v in state)
            )
            groups.setdefault(key, []).append(Successor(guard, state))
        if mode.is_exhaustive:
            return [
                Successor(self.circuit.any([o.guard for o in g]), g[0].state)
                for g in groups.values()
            ]
        return [self.any_of(group)[1] for group in groups.values()]
