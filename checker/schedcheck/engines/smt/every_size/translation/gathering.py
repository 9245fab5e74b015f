"""Recognising a fold that builds a set or a function, with a part for each member of a set.

    F(S) == IF S = {} THEN base ELSE g(x) \\cup F(S \\ {x})
    F(S) == IF S = {} THEN base ELSE g(x) @@ F(S \\ {x})

It may also pass along what it has gathered so far, as in `F(S \\ {x}, g(x) \\cup so_far)`.
A union does not depend on the order of the members. Nor does `@@`, unless two parts give one key
different values, which therefore counts as an error.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, NoReturn

from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.terms import Term
from schedcheck.engines.smt.every_size.translation import sets
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.folds import NoFold, OverASet
from schedcheck.engines.smt.every_size.translation.scopes import Remainder, Scope, are_copies
from schedcheck.engines.smt.every_size.translation.values import Value
from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import Node, Op


class _Token(NamedTuple):
    """This stands for the recursive call's result, or else for what is gathered so far."""

    is_the_result: bool
    way: tuple[Operator, bool] | None = None  # The step joins a part so, and on the left or not.
    part: Value = ()


def _refused(*_: object) -> NoReturn:
    raise NoFold


class Gathering(OverASet):
    """A step gets tokens here, and can make no use of one but to join a part to it, once."""

    _last_passed: Value = ()

    @cached_property
    def _tokens(self) -> dict[v.Form, _Token]:
        return {}

    def _new(self, token: _Token) -> Value:
        self._tokens[form := v.UnlistedSet(_refused, _refused)] = token
        return v.only(form)

    def _read(self, value: Value, is_the_result: bool) -> list[tuple[Term, _Token]]:
        found = [(guard, self._tokens[form]) for guard, form in value if form in self._tokens]
        if len(found) < len(value) or any(own.is_the_result != is_the_result for _, own in found):
            raise NoFold
        return found

    def _total(self) -> Value:
        return self._new(_Token(False))

    def _pass_on(self, total: Value) -> None:
        self._last_passed = total

    def _rest(self) -> Value:
        if self._carried is None:
            return self._new(_Token(True))
        passed = self._read(self._last_passed, False)
        return v.merged((g, self._new(own._replace(is_the_result=True))) for g, own in passed)

    def intercept(self, node: Node, scope: Scope) -> Value | None:
        if not isinstance(node, Op) or node.name not in (Operator.UNION, Operator.MERGE):
            return super().intercept(node, scope)
        left, right = (self._translator.value(arg, scope) for arg in node.args)
        operators = self._translator.operators
        for part, rest in ((left, right), (right, left)):
            if len(rest) == 1 and (token := self._tokens.get(rest[0][1])) and not token.way:
                # This notes a part of the wrong kind, even if the step then drops the result.
                (operators.listed if node.name is Operator.UNION else operators.entries)(part)
                return self._new(token._replace(way=(node.name, part is left), part=part))
        return operators.applied(node.name, [left, right])

    def whole(self) -> Value:
        errors, operators = self._translator.errors, self._translator.operators
        cases = list[v.Case]()
        for names, is_member, member in sets.members(operators.listed(self._args[self._place])):
            self._remainder = Remainder(member)
            with errors.under(is_member):
                step = self._value(self._call, self._remainder)
            for guard, token in self._read(step, True):
                if token.way:
                    cases.append((names, t.both(is_member, guard), token.part))
        base = self._value(self._call, v.set_of(()))
        if self._carried is not None:
            if [token.way for _, token in self._read(base, False)] != [None]:
                raise NoFold
            base = self._args[self._carried]
        ways = {token.way for token in self._tokens.values() if token.way}
        if len(ways) != 1 or not all(are_copies(self._call.body, own) for own in self._copies):
            raise NoFold
        ((operator, is_on_the_left),) = ways
        parts = operators.big_union(cases) if operator is Operator.UNION else self._merged(cases)
        return operators.applied(operator, [parts, base] if is_on_the_left else [base, parts])

    def _merged(self, cases: Sequence[v.Case]) -> Value:
        errors, operators = self._translator.errors, self._translator.operators
        whole, written = v.only(v.Function({})), []
        for names, condition, part in cases:
            with errors.under(condition):
                entries = operators.entries(part)
            for pattern, (holes, is_a_key, value) in entries.items():
                writes = t.both(condition, is_a_key)
                points = t.support(names[0], writes) if len(names) == 1 else None
                writer = points if points and len(points) == 1 else t.choice(names, writes, "key")
                one = v.substituted(value, dict(zip(names, writer, strict=True)))
                own = v.Function({pattern: v.Entry(holes, t.exists(names, writes), one)})
                whole = operators.merge(whole, v.only(own))
                written.append((pattern, holes, writes, value))
        for pattern, holes, writes, value in written:
            is_kept = v.are_equal(value, operators.entries(whole)[pattern].at(holes))
            errors.require(t.implies(writes, is_kept), "a fold's result depends on its order")
        return whole
