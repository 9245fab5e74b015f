"""Translating an action into branches, each a guard and a next state, from left to right as in TLC.

What stays true: every step of the action is a step of some branch, for some values of that branch's
parameters and of the symbols for the sets and functions that it picks.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.terms import Term
from schedcheck.engines.smt.every_size.translation import sets
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.expressions import FirstOrderTranslator
from schedcheck.engines.smt.every_size.translation.scopes import Scope
from schedcheck.engines.smt.every_size.translation.values import Value
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import NEXT, Bind, Call, Let, Node, Op, assigned_variable, is_op


class TranslatedBranch(NamedTuple):
    """One way through an action, or as much of it as has been translated.

    Its parameters are the variables of each `\\E` and `x' \\in S` on that way. `after` has the next
    values so far, by the index of the spec's variable.
    """

    name: str  # This is the innermost named action so far.
    parameters: tuple[Term, ...] = ()
    guard: Term = t.TRUE
    after: Mapping[int, Value] = {}

    def given(self, condition: Term, *parameters: Term) -> "TranslatedBranch":
        guard = t.both(self.guard, condition)
        return self._replace(guard=guard, parameters=self.parameters + parameters)


class Actions:
    """Splits the actions of one spec into branches."""

    def __init__(self, translator: FirstOrderTranslator, picks_singletons: bool = False) -> None:
        """With `picks_singletons`, a subset that a step picks has one member, so steps are lost."""
        self._picks_singletons = picks_singletons
        self._translator, self._errors = translator, translator.errors
        self.has_subsets = False  # Some step ranges over a set such as `SUBSET S`.
        self._picks = 0  # This many times, a step has picked a set or a function.

    def branches(
        self, node: Node, scope: Scope, so_far: TranslatedBranch
    ) -> list[TranslatedBranch]:
        if so_far.guard is t.FALSE:
            return []
        with self._translator.place(node), self._errors.under(so_far.guard):
            found = list(self._branches(node, scope._replace(after=so_far.after), so_far))
            if len(found) > LIMITS.every_size.branches:
                raise Unsupported("an action has too many branches")
        return [branch for branch in found if branch.guard is not t.FALSE]

    def _branches(
        self, node: Node, scope: Scope, so_far: TranslatedBranch
    ) -> Iterator[TranslatedBranch]:
        translator = self._translator
        match node:
            case _ if not node.reads & NEXT:
                yield from self._guard(node, scope, so_far)
            case Op(name=Operator.AND):
                found = [so_far]
                for part in node.args:
                    found = [new for old in found for new in self.branches(part, scope, old)]
                yield from (b._replace(name=so_far.name) if so_far.name else b for b in found)
            case Op(name=Operator.OR | Operator.SQUARE):
                for part in node.args:
                    yield from self.branches(part, scope, so_far)
            case Op(name=Operator.IF | Operator.IMPLIES, args=(test, then, *otherwise)):
                holds = translator.test(test, scope)
                yield from self.branches(then, scope, so_far.given(holds))
                other = so_far.given(t.negation(holds))
                yield from self.branches(otherwise[0], scope, other) if otherwise else [other]
            case Bind(name=Quantifier.EXISTS):
                yield from self._exists(node, scope, so_far)
            case Call() | Let():
                name = node.definition.name if isinstance(node, Call) else ""
                with translator.deeper():
                    named = so_far._replace(name=name or so_far.name)
                    yield from self.branches(node.body, scope.inside(node), named)
            case Op() if (target := assigned_variable(node)) and target.index not in so_far.after:
                value = translator.value(node.args[1], scope)
                cases = [((), t.TRUE, value)] if is_op(node, Operator.EQ) else self._members(value)
                for names, is_member, member in cases:
                    if sets.is_described(member):
                        raise v.not_listable()
                    after = {**so_far.after, target.index: member}
                    yield so_far.given(is_member, *names)._replace(after=after)
            case Bind(name=Quantifier.FORALL):
                yield so_far.given(self._test_of_assigned(node, scope))
            case _:
                yield so_far.given(translator.test(node, scope))

    def _guard(self, node: Node, scope: Scope, so_far: TranslatedBranch) -> list[TranslatedBranch]:
        try:
            return [so_far.given(self._translator.test(node, scope))]
        except Unsupported:
            # A step may pick a subset, although a formula cannot quantify over subsets.
            if isinstance(node, Bind) and node.name is Quantifier.EXISTS:
                return list(self._exists(node, scope, so_far))
            if isinstance(node, Let) or (isinstance(node, Call) and not node.body.reads & NEXT):
                with self._translator.deeper():
                    return self.branches(node.body, scope.inside(node), so_far)
            raise

    def _test_of_assigned(self, node: Bind, scope: Scope) -> Term:
        """Translates a `\\A` with primes, in which the evaluator takes every disjunct."""
        parts, picks = [], self._picks
        for (names, is_member, inner), _ in self._translator.bindings(node, scope):
            with self._errors.under(is_member):
                ways = self.branches(node.body, inner, TranslatedBranch("", after=scope.after))
            if self._picks > picks or any(len(way.after) > len(scope.after) for way in ways):
                raise Unsupported("a variable is assigned, or a subset is picked, under \\A")
            holds = t.any_of(t.exists(way.parameters, way.guard) for way in ways)
            parts.append(t.for_all(names, t.implies(is_member, holds)))
        return t.all_of(parts)

    def _exists(
        self, node: Bind, scope: Scope, so_far: TranslatedBranch
    ) -> Iterator[TranslatedBranch]:
        for (names, is_member, inner), _ in self._translator.bindings(node, scope, self._members):
            yield from self.branches(node.body, inner, so_far.given(is_member, *names))

    def _members(self, whole: Value) -> list[v.Case]:
        operators = self._translator.operators
        if not sets.is_described(whole):
            return operators.each(whole)
        self.has_subsets = True
        if self._picks_singletons:
            match operators.arbitrary(whole, ()):
                case ((_, v.Set(entries)),):
                    ones = ((names, v.set_of([one])) for names, _, one in sets.members(entries))
                    return [(names, operators.contains(whole, one), one) for names, one in ones]
        if sets.ranged_over(whole):
            return operators.each(whole)
        self._picks += 1
        member = operators.arbitrary(whole, ())
        return [((), operators.contains(whole, member), member)]
