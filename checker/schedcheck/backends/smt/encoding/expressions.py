"""Translating expressions, by running them on symbolic values."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from types import FunctionType
from typing import Any, NoReturn, TypeVar

from schedcheck.backends.python import operators
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.smt.encoding import rewritings
from schedcheck.backends.smt.encoding.calls import Calls
from schedcheck.backends.smt.encoding.circuit import NO, YES, CircuitTooLarge, Lit
from schedcheck.backends.smt.encoding.lookups import SCALARS, Lookups
from schedcheck.backends.smt.encoding.numbers import Num
from schedcheck.backends.smt.encoding.operators import Operators
from schedcheck.backends.smt.encoding.origins import Origins
from schedcheck.backends.smt.encoding.problems import Undefined, problem_of
from schedcheck.backends.smt.encoding.scopes import SymbolicScope
from schedcheck.backends.smt.encoding.symbolic import (
    SYMBOLIC_TYPES,
    Bit,
    Option,
    Rule,
    Symbolic,
    SymbolicFunction,
    from_lit,
    is_concrete,
)
from schedcheck.backends.smt.encoding.values import identity
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import CheckerError, EvalError, LimitExceeded, Unsupported
from schedcheck.tla.forms import unaliased
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import (
    Bind,
    Binder,
    Bound,
    Call,
    Const,
    Enabled,
    Except,
    Lambda,
    Let,
    Node,
    Op,
    Ref,
    Successors,
    Var,
    is_op,
)
from schedcheck.tla.values import LazySet, Value

T = TypeVar("T")
_EXPRESSION_WORK = 10
_ORDERINGS = (Operator.LT, Operator.LE, Operator.GT, Operator.GE)
FAILURES = (Unsupported, EvalError)
_NOT_CONCRETE = SYMBOLIC_TYPES | {FunctionType}  # A LAMBDA is translated to a function.
_Handler = Callable[[Any, SymbolicScope], Symbolic]  # It translates one kind of node.


class ExpressionTranslator(Calls):
    """Translates an expression to a symbolic value, and reports where it has none."""

    def __init__(self, evaluator: Evaluator, recursion_factor: int = 1) -> None:
        values = Operators(evaluator.spec.order, rewritings.DEFAULT, recursion_factor)
        super().__init__(values, recursion_factor)
        self.origins = Origins(self.circuit, evaluator.spec.parsed.sources)
        self._evaluator = evaluator
        self._tests, self._functions = self.values.tests(), self.values.functions()
        self._lookups = Lookups(partial(self._quietly, self.value), values.rewritings)
        self._handlers: dict[Node, _Handler] = {}
        self._widths: dict[Bound, int] = {}  # how many values each quantified name last had

    def enabled(self, node: Enabled, scope: SymbolicScope) -> Lit:
        raise NotImplementedError

    def _constant(self, node: Node) -> Symbolic:
        # The evaluator would build `{f \in [S -> T] : ...}`, however large.
        inner = unaliased(node)
        if isinstance(inner, Bind) and inner.name == Quantifier.FILTER:
            return self._binding(inner, SymbolicScope((), (), {}))
        return self._evaluator.value(node)

    def value(self, node: Node, scope: SymbolicScope) -> Symbolic:
        self.circuit.add_work(_EXPRESSION_WORK)
        try:
            translate = self._handlers.get(node) or self._handlers.setdefault(
                node, self._handler(node)
            )
            return translate(node, scope)
        except FAILURES as error:
            self.give_up(error, node)

    def _handler(self, node: Node) -> _Handler:
        """A node is translated again for each step and instance, so its handler is chosen once."""
        if isinstance(node, Const):
            return lambda *_: node.value
        if node.is_constant and not isinstance(node, Lambda):
            return lambda *_: self._once(node, partial(self._constant, node), None)
        handler = self._plain_handler(node)
        if isinstance(node, Bind | Call):
            handler = partial(self._counted, handler)
        if isinstance(node, Bind | Call | Op) and not node.own_reads:
            return partial(self._remembered, handler, tuple(node.free), {})
        return handler

    def _plain_handler(self, node: Node) -> _Handler:
        match node:
            case Op(name=Operator.AND | Operator.OR | Operator.SQUARE | Operator.IMPLIES):
                return self._connective
            case Op(name=Operator.NOT):
                return lambda _, scope: from_lit(-self.test(node.args[0], scope))
            case Op(name=Operator.IFF):
                return self._equivalence
            case Op(name=Operator.IF):
                return self._conditional
            case Op():
                is_applied = node.name in (Operator.APPLY, Operator.DOMAIN)
                is_lazy = is_applied and not isinstance(node.args[0], Var | Ref)
                return self._application if is_lazy else self._operator
            case Ref():
                return lambda _, scope: self.force(scope.names[node.bound])
            case Var():
                return self._variable
            case Call():
                return lambda _, scope: self._call(node.definition, self.entered(node, scope))
            case Let():
                return lambda _, scope: self.value(node.body, self.entered(node, scope))
            case Bind():
                return self._binding
            case Except():
                return self._except
            case Lambda():
                return self._lambda
            case Successors():
                raise Unsupported("\\cdot is not supported by the Z3 encoding")
        assert isinstance(node, Enabled)
        return lambda _, scope: from_lit(self._until_true([partial(self.enabled, node, scope)]))

    def _remembered(
        self,
        handler: _Handler,
        free: Sequence[Bound],
        known: dict[tuple[int, ...], tuple[Value, object]],
        node: Node,
        scope: SymbolicScope,
    ) -> Symbolic:
        """A node that reads no state has the same value at each step, if its names are concrete."""
        given = [*map(scope.names.__getitem__, free)]
        if not operators.BUILT_TYPES.issuperset(map(type, given)):
            return handler(node, scope)
        # Values are told apart by identity, since one that holds a lazy part may have no hash.
        if found := known.get(key := tuple(map(id, given))):
            return found[0]
        reported, value = len(self.problems.reports), handler(node, scope)
        if type(value) in operators.BUILT_TYPES and len(self.problems.reports) == reported:
            known[key] = value, given  # It keeps them alive.
        return value

    def _counted(self, handler: _Handler, node: Node, scope: SymbolicScope) -> Symbolic:
        return self.counted_for(node, partial(handler, node, scope))

    def counted_for(self, node: Node, compute: Callable[[], T]) -> T:
        outer = self.origins.current
        self.origins.turn_to(node.at)
        try:
            return compute()
        finally:
            self.origins.turn_to(outer)

    def give_up(self, error: CheckerError, node: Node) -> NoReturn:
        if isinstance(error, CircuitTooLarge):
            error.at = error.at or node.at
            raise error
        self.problems.fail(problem_of(error, node.at))

    def _variable(self, node: Var, scope: SymbolicScope) -> Symbolic:
        value = (scope.next if node.primed else scope.now)[node.index]
        return self.problems.fail() if value is None else self.force(value)

    def _except(self, node: Except, scope: SymbolicScope) -> Symbolic:
        base, path = self.value(node.base, scope), [self.value(key, scope) for key in node.path]
        return self.values.updated(
            base, path, lambda old: self.value(node.value, scope.binding([(node.old, old)]))
        )

    def _lambda(self, node: Lambda, scope: SymbolicScope) -> Symbolic:
        return lambda *args: self.test(
            node.body, scope.binding(zip(node.parameters, args, strict=True))
        )

    def _until_true(self, parts: Iterable[Callable[[], Lit]]) -> Lit:
        """Whether any part is true, where the evaluator tries them in an order that is not known.

        It stops at the first that is true, and so may or may not meet an error in another.
        """
        start = len(self.problems.reports)
        is_any = self.circuit.any([self.problems.under(YES, part) or NO for part in parts])
        self.problems.doubt(start, is_any)
        return is_any

    def conjunction(self, parts: Iterable[Callable[[], Lit]]) -> Lit:
        """Left to right: a later part's problems count only if the earlier parts are true."""
        problems, lits = self.problems, list[Lit]()
        for part in parts:
            start, is_guarded = len(problems.reports), bool(lits)
            problems.open_guards += is_guarded
            try:
                lit = part()
            except Undefined:
                lit = NO
            finally:
                problems.open_guards -= is_guarded
            if is_guarded and len(problems.reports) > start:
                lits = [self.circuit.all(lits)]
                problems.restrict(start, lits[0])
            if lit == NO:
                return NO
            if lit != YES:
                lits.append(lit)
        return self.circuit.all(lits)

    def _signed(self, sign: int, node: Node, scope: SymbolicScope) -> Lit:
        return sign * self.test(node, scope)

    def _connective(self, node: Op, scope: SymbolicScope) -> Symbolic:
        name, args = node.name, node.args
        sign = 1 if name == Operator.AND else -1
        signs = [1, -1] if name == Operator.IMPLIES else [sign] * len(args)
        parts = (partial(self._signed, s, arg, scope) for s, arg in zip(signs, args, strict=True))
        return from_lit(sign * self.conjunction(parts))

    def _equivalence(self, node: Op, scope: SymbolicScope) -> Symbolic:
        return from_lit(-self.circuit.differ(*(self.test(arg, scope) for arg in node.args)))

    def _conditional(self, node: Op, scope: SymbolicScope) -> Symbolic:
        tested = self.value(node.args[0], scope)
        condition = self.values.truth(tested)
        if abs(condition) == YES:
            return self.value(node.args[1 if condition == YES else 2], scope)
        branches = self._branches(node, condition, scope)
        return self.values.merge(
            [(g, self.problems.under(g, self.value, *branch)) for g, branch in branches],
            tested.compared if type(tested) is Bit else (),
        )

    def _application(self, node: Op, scope: SymbolicScope) -> Symbolic:
        values = [self._applied(node.args[0], scope)]
        for arg in node.args[1:]:
            values.append(self.value(arg, scope))
        return self._result(node, scope, values)

    def _operator(self, node: Op, scope: SymbolicScope) -> Symbolic:
        return self._result(node, scope, [self.value(arg, scope) for arg in node.args])

    def _result(self, node: Op, scope: SymbolicScope, values: list[Symbolic]) -> Symbolic:
        name, are_concrete = node.name, _NOT_CONCRETE.isdisjoint(map(type, values))
        if name in self._tests:
            if are_concrete:
                return from_lit(YES if operators.TESTS[name](*values) else NO)
            tested = from_lit(self._tested(node, scope, values))
            if type(tested) is Bit and name in _ORDERINGS:
                tested.compared = tuple(value for value in values if type(value) is Num)
            return tested
        if are_concrete and name in operators.FUNCTIONS:
            return operators.FUNCTIONS[name](*values)
        if name not in self._functions:
            raise Unsupported(f"{name.value} is not supported by the Z3 encoding")
        return self._functions[name](*values)

    def _tested(self, node: Op, scope: SymbolicScope, values: list[Symbolic]) -> Lit:
        regrouping = self.values.regrouping
        if not {Num, SymbolicFunction}.isdisjoint(map(type, values)):
            held = map(scope.names.__getitem__, node.free)
            regrouping.site = node, *[item for item in held if type(item) in SCALARS]
        try:
            return self._tests[node.name](*values)
        finally:
            regrouping.site = None

    def _applied(self, node: Node, scope: SymbolicScope) -> Symbolic:
        """The f of f[x], whose other points may have no value."""
        start = len(self.problems.reports)
        whole = self.problems.under(YES, self.value, node, scope)
        if len(self.problems.reports) == start and whole is not None:
            return whole
        inner, seen = node, set()
        while isinstance(inner, Call | Let) and inner not in seen:
            seen.add(inner)
            scope = self.entered(inner, scope)
            inner = inner.body
        if isinstance(inner, Bind) and inner.name == Quantifier.FUNCTION:
            del self.problems.reports[start:]
            return self._rule(inner, scope, [self.value(b.domain, scope) for b in inner.binders])
        if is_op(inner, Operator.IF):  # The evaluator computes one point of the branch's function.
            self.problems.doubt(start, YES)
        if whole is None:
            raise Undefined
        return whole

    def bound(self, binder: Binder, element: Symbolic) -> Iterable[tuple[Bound, Symbolic]]:
        if not binder.is_tuple:
            return [(binder.names[0], element)]
        self.problems.report(-self.values.equal(self.values.length(element), len(binder.names)))
        return zip(binder.names, [item for _, item in self.values.items(element)], strict=False)

    def at(self, node: Bind, scope: SymbolicScope, elements: Iterable[Symbolic]) -> SymbolicScope:
        names = scope.names.copy()
        for binder, element in zip(node.binders, elements, strict=True):
            names.update(self.bound(binder, element))
        return SymbolicScope(scope.now, scope.next, names)

    def in_order(self, members: Symbolic) -> list[Option]:
        found = self.values.members(members)
        known = self.values.order.listed(frozenset(found.known))
        return [(found.known[item], item) for item in known] + found.extras

    def instances(self, columns: list[list[Option]]) -> Iterator[tuple[Lit, list[Symbolic]]]:
        """Each choice of an element for each binder, and whether they are all in their sets."""
        total = math.prod(map(len, columns))
        if total > 4 * LIMITS.encoding.set_members:
            raise LimitExceeded(f"a quantifier over {total:,} combinations is too large to expand")
        for row in itertools.product(*columns):
            yield self.circuit.all([lit for lit, _ in row]), [item for _, item in row]

    def _refuse_if_too_nested(self, node: Bind, columns: list[list[Option]]) -> None:
        """At the first of its expansions, and not after all of them."""
        outer = [self._widths[bound] for bound in node.free if bound in self._widths]
        total = math.prod(outer) * math.prod(map(len, columns))
        if outer and total > LIMITS.encoding.gates:
            raise CircuitTooLarge(f"nested quantifiers over {total:,} combinations are too large")
        for binder, column in zip(node.binders, columns, strict=True):
            self._widths[binder.names[0]] = len(column)

    def _binding(self, node: Bind, scope: SymbolicScope) -> Symbolic:
        values = self.values
        domains = [self.value(binder.domain, scope) for binder in node.binders]

        def body(*elements: Symbolic) -> Symbolic:
            return self.value(node.body, self.at(node, scope, elements))

        def test(*elements: Symbolic) -> Lit:
            return self.test(node.body, self.at(node, scope, elements))

        def keyed_test(element: Symbolic) -> Lit:
            if not (known := self._lookups.known_by(node, scope, element)):
                return test(element)
            matches = values.equal(scope.names[known[0]], known[1])
            inner = self.at(node, scope.binding([known]), [element])
            return values.holds_under(matches, self.test, node.body, inner)

        domains[0] = self._lookups.narrowed(node, scope, domains[0])
        if node.name == Quantifier.FILTER:
            is_large = values.size_bound(domains[0]) >= values.rewritings.substituted_keys
            return values.filter(domains[0], keyed_test if is_large else test)
        if node.name == Quantifier.CHOOSE:
            return values.choose(domains[0], test)
        if node.name == Quantifier.FUNCTION:
            rule = self._rule(node, scope, domains)
            is_lazy = isinstance(rule.domain, LazySet)
            is_huge = is_lazy and values.size_bound(rule.domain) > LIMITS.encoding.set_members
            return rule if node.itself or is_huge else values.table(values.entries(rule))
        columns = [self.in_order(domain) for domain in domains]
        self._refuse_if_too_nested(node, columns)
        instances = self.instances(columns)
        if node.name == Quantifier.MAP:
            images = [(lit, self.problems.under(lit, body, *row)) for lit, row in instances]
            return values.set_of((lit, image) for lit, image in images if image is not None)
        sign = 1 if node.name == Quantifier.FORALL else -1

        def passes(inside: Lit, row: list[Symbolic]) -> Lit:
            return self.circuit.either(
                -inside, sign * (self.problems.under(inside, test, *row) or NO)
            )

        if not all(is_concrete(item) for column in columns for _, item in column[-1:]):
            # A symbolic member may stand anywhere in TLC's order.
            deciders = (partial(_negated, passes, *instance) for instance in instances)
            return from_lit(-sign * self._until_true(deciders))
        return from_lit(
            sign * self.conjunction(partial(passes, *instance) for instance in instances)
        )

    def _rule(self, node: Bind, scope: SymbolicScope, domains: list[Symbolic]) -> Rule:
        values = self.values
        domain = (
            values.narrowed(domains[0], "set")
            if len(domains) == 1
            else self._functions[Operator.PRODUCT](*domains)
        )
        is_recursive = node.itself in node.body.free
        fold = self._fold(node) if is_recursive else None

        def point(key: Symbolic) -> Symbolic:
            elements = [key] if len(domains) == 1 else [item for _, item in values.items(key)]
            inner = self.at(node, scope, elements)
            return self.value(
                node.body, inner.binding([(node.itself, rule)]) if node.itself else inner
            )

        def unrolled(key: Symbolic) -> Symbolic:
            split = fold and self._split(fold, self.at(node, scope, [key]))
            if not split:
                return point(key)
            ways = (split.has, point, split.whole), (-split.has, remembered, split.rest)
            return values.merge([(g, self.problems.under(g, at, part)) for g, at, part in ways])

        def remembered(key: Symbolic) -> Symbolic:
            key = self._shared(key) if fold else key
            return self._once(
                (rule, identity(key)), partial(self.recur, node, [key], partial(unrolled, key)), key
            )

        rule = Rule(domain, remembered if is_recursive else point)
        return rule


def _negated(test: Callable[..., Lit], *args: Symbolic) -> Lit:
    return -test(*args)
