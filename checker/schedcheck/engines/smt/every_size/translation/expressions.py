"""Translating an expression, by running it on symbolic values.

What stays true: in any state at any size, if none of the noted errors' conditions holds, then the
evaluator gives the expression a value, and the terms denote that value.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.engines.smt.every_size.family import OpenConstant, SpecFamily
from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.lemmas import CHOICES, Sorts
from schedcheck.engines.smt.every_size.logic.terms import BOOL, INT, Term
from schedcheck.engines.smt.every_size.translation import folds, recursions, sets, shapes
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.errors import Errors
from schedcheck.engines.smt.every_size.translation.extremes import extremes
from schedcheck.engines.smt.every_size.translation.open_functions import range_of
from schedcheck.engines.smt.every_size.translation.operators import (
    FirstOrderOperators,
    kind_of,
)
from schedcheck.engines.smt.every_size.translation.scopes import (
    LazyArgument,
    Remainder,
    Scope,
    are_copies,
    behind,
)
from schedcheck.engines.smt.every_size.translation.shapes import sort_of
from schedcheck.engines.smt.every_size.translation.values import Value
from schedcheck.limits import LIMITS
from schedcheck.tla import sets as concrete_sets
from schedcheck.tla.errors import CheckerError, Location, Unsupported
from schedcheck.tla.forms import unaliased
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import (
    Bind,
    Binder,
    Bound,
    Call,
    Const,
    Definition,
    Enabled,
    Except,
    Lambda,
    Let,
    Node,
    Op,
    Ref,
    Var,
    is_op,
    walk,
)
from schedcheck.tla.values import LazySet
from schedcheck.tla.values import Value as Concrete

_NODE_WORK = 10
# Each has variables, the condition on them, and the scope in which a binder's names stand for them.
Binding = tuple[list[Term], Term, Scope]


def conjuncts(node: Node) -> list[Node]:
    """Splits a formula, so that each question is small and needs only some of the parts."""
    inside = unaliased(node)
    if not is_op(inside, Operator.AND):
        return [node]
    return [part for child in inside.children() for part in conjuncts(child)]


def _is_recursive(definition: Definition) -> bool:
    calls = (node for node in walk(definition.body) if isinstance(node, Call))
    return any(call.definition.at == definition.at and call.args for call in calls)


class FirstOrderTranslator:
    """Translates the expressions of one spec, whose open constants become symbols."""

    def __init__(self, family: SpecFamily, budget: SolverBudget) -> None:
        self._budget = budget
        self._family, spec = family, family.spec
        self._files = spec.parsed.sources.users_files()
        self.errors = Errors(spec.behaviour.next.at)
        self.background: dict[str | Sorts, list[Term]] = defaultdict(list)
        self.operators = FirstOrderOperators(
            self.errors, lambda key, fact: self.background[key].append(fact)
        )
        self.named: dict[Concrete, Term] = {}  # The spec names these members of open sets.
        self._constants: dict[Node, Value | None] = {}
        self._closed: dict[object, LazyArgument] = {}  # by the definition and the states
        self._is_recursive = cache(_is_recursive)
        self._steps: list[
            folds.SumRecursion
        ] = []  # A step of each of these folds is being translated.
        self.fitted: dict[Node, object] = {}  # Each of these recursions was last this kind of fold.
        self._depth = 0
        self._unwinding: list[Location] = []  # A level of each of these is being translated.
        self._open_functions = {c.name: self._open_function(c) for c in family.functions}
        # These constants are made of symbols, about which only the ASSUMEs say anything.
        self.unknowns: dict[Node, Value] = {
            Const(self.errors.at, own): self._open_functions[own.name] for own in family.functions
        }
        self._assumed_sets = {
            part.args[0]: LazyArgument(part.args[1], Scope({}))
            for node in spec.assumptions
            for part in conjuncts(node)
            if isinstance(part, Op) and part.name is Operator.IN
        }

    def _open_function(self, constant: OpenConstant) -> Value:
        assert constant.base
        key, domain = t.variable(sort_of(constant.base)), open_value(constant.base)
        shape, _ = range_of(self._family, constant)
        item = shapes.arbitrary(shape, f"function {constant.name}", [key])
        if constant.base.kind == "integer":
            return v.only(v.Seq(self.operators.number(domain), key, item))
        is_a_key = self.operators.contains(domain, v.scalar(key))
        return v.only(v.Function({v.Hole(key.sort): v.Entry((key,), is_a_key, item)}))

    def test(self, node: Node, scope: Scope) -> Term:
        with self.place(node):
            return self.operators.truth(self.value(node, scope))

    def number(self, node: Node, scope: Scope) -> Term:
        return self.operators.number(self.value(node, scope))

    @contextmanager
    def place(self, node: Node) -> Iterator[None]:
        """Gives the block's errors and refusals this node's line, if it is the user's."""
        errors, outer = self.errors, self.errors.at
        if node.at.file in self._files:
            errors.at = node.at
        try:
            yield
        except Unsupported as refusal:
            raise Unsupported(refusal.cause, refusal.at or errors.at) from None
        finally:
            errors.at = outer

    @contextmanager
    def folding(self, step: folds.SumRecursion) -> Iterator[None]:
        """Lets the fold see each expression and recursive call in the block first."""
        self._steps.append(step)
        try:
            yield
        finally:
            self._steps.pop()

    @contextmanager
    def deeper(self) -> Iterator[None]:
        if self._depth >= LIMITS.every_size.recursion_depth:
            raise Unsupported(
                "a recursion is not a sum, and has no fixed depth. If it depends only on "
                "constants, keep its results in a definition D, and add `ASSUME D \\in ...`"
            )
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def value(self, node: Node, scope: Scope) -> Value:
        if self.errors.path is t.FALSE:
            return ()
        self._budget.spend(_NODE_WORK)
        with self.place(node):
            for step in self._steps:
                if (found := step.intercept(node, scope)) is not None:
                    return found
            if node.is_constant and (found := self._constant(node)) is not None:
                return found
            return self._value(node, scope)

    def _value(self, node: Node, scope: Scope) -> Value:
        match node:
            case Const():
                return self._literal(node.value)
            case Var(primed=False):
                return scope.now[node.index]
            case Var() if node.index in scope.after:
                return scope.after[node.index]
            case Var():
                self.errors.note(t.TRUE, f"{node.name}' is read before it has a value")
                return ()
            case Ref():
                return self._named(node.bound, scope)
            case Call() if not node.free and not node.args:
                key = node.definition, *((scope.now, *scope.after.items()) if node.reads else ())
                known = self._closed.setdefault(key, LazyArgument(node.body, scope))
                return self._defined(node, known)
            case Call() if node.args and self._is_recursive(node.definition):
                own = node.definition
                parts = own.parameters, own.body, own.captures, scope, node.args, scope
                return self._recursive(folds.Recursion(own.body, *parts), may_take_subsets=True)
            case Call() | Let():
                return self.value(node.body, scope.inside(node))
            case Op():
                return self._operator(node, scope)
            case Bind():
                return self._binder(node, scope)
            case Except():
                return self._except(node, scope)
        raise Unsupported(f"it uses {'ENABLED' if isinstance(node, Enabled) else 'an operator'}")

    def _defined(self, node: Call, known: LazyArgument) -> Value:
        """Translates a definition D, or else takes it for any member of S if `ASSUME D \\in S`."""
        try:
            return self._forced(known)
        except Unsupported:
            calls = (own for own in self._assumed_sets if isinstance(own, Call) and not own.args)
            if (
                own := next((own for own in calls if are_copies(own.body, node.body)), None)
            ) is None:
                raise
        with self.errors.apart() as errors, self.deeper():
            members = self._forced(self._assumed_sets[own])
        if own not in self.unknowns:
            with self.errors.apart():  # The evaluator does not list this set.
                self.unknowns[own] = self.operators.arbitrary(members, ())
        known.result = self.unknowns[own], errors
        return self._forced(known)

    def _constant(self, node: Node) -> Value | None:
        """Has the evaluator compute what is the same at every size, where it can."""
        if node not in self._constants:
            self._constants[node] = None
            if not isinstance(node, Const) and not self._family.is_open(node):
                evaluator = self._family.evaluator
                try:
                    with evaluator.work_limit(LIMITS.every_size.constant_work):
                        value = evaluator.value(node)
                    if type(value) is not frozenset or len(value) <= LIMITS.every_size.constant_set:
                        self._constants[node] = v.lifted(value, self.member)
                except CheckerError:
                    return None  # The translation finds the error, or describes the infinite set.
        return self._constants[node]

    def member(self, value: Concrete) -> Term | None:
        """Returns the symbol for a member of an open set that the spec names."""
        if (constant := self._family.holder_of(value)) is None:
            return None
        if constant.kind == "strings":
            raise Unsupported(f'the spec names "{value}", which is a member of {constant.name}')
        return self.named.setdefault(value, t.symbol(f"member {value}", sort_of(constant)))

    def _literal(self, value: Concrete) -> Value:
        if isinstance(value, OpenConstant):
            return self._open_functions.get(value.name) or open_value(value)
        if value is concrete_sets.NAT:
            return self.operators.integers(lambda number: t.at_most(t.ZERO, number))
        if value is concrete_sets.INT:
            return self.operators.integers(lambda _: t.TRUE)
        if value is concrete_sets.STRING:
            return v.only(v.UnlistedSet(_is_a_string, sets.no_arbitrary_member))
        if isinstance(value, LazySet):
            raise Unsupported(f"it uses {value.describe()}")
        return v.lifted(value, self.member)

    def _named(self, bound: Bound, scope: Scope) -> Value:
        held = scope.names[bound]
        if isinstance(held, Remainder):
            raise Unsupported("a recursion over a set is not a sum")
        return self._forced(held) if isinstance(held, LazyArgument) else held

    def _forced(self, held: LazyArgument) -> Value:
        if held.result is None:
            with self.errors.apart() as errors:
                held.result = self.value(held.node, held.scope), errors
        self._budget.spend(len(held.result[1]))
        for error in held.result[1]:
            self.errors.note(*error)
        return held.result[0]

    def _recursive(self, call: folds.Recursion, may_take_subsets: bool) -> Value:
        for step in self._steps:
            if (found := step.recursion(call)) is not None:
                return found
        with self.deeper():
            lazy, args = [LazyArgument(arg, call.caller) for arg in call.args], list[Value]()
            for held in lazy:
                try:
                    with self.errors.apart():
                        args.append(self._forced(held))
                except Unsupported:
                    break  # It is refused again if the body uses it.
            is_cut_off = False
            if len(args) == len(lazy):
                if (found := recursions.as_a_fold(self, call, args, may_take_subsets)) is not None:
                    for held in lazy:
                        self._forced(held)  # This notes its errors.
                    return found
                if recursions.picks_among_unknowns(call, args):
                    raise Unsupported(
                        "a recursion over a set of unknown size is not a sum or a union"
                    )
                is_cut_off = recursions.walks_a_queue(call, args)
            inner = call.home.binding(dict(zip(call.parameters, lazy, strict=True)))
            return self._unwound(call, inner) if is_cut_off else self.value(call.body, inner)

    def _unwound(self, call: folds.Recursion, inner: Scope) -> Value:
        """Unrolls a few levels. To go deeper counts as an error, as in CBMC's unwinding checks."""
        most, at = LIMITS.every_size.unwound_items, call.definition.at
        if self._unwinding.count(at) > most:
            self.errors.note(t.TRUE, f"a recursion that is not a fold passes {most} items")
            return ()
        self._unwinding.append(at)
        try:
            return self.value(call.body, inner)
        finally:
            self._unwinding.pop()

    def _operator(self, node: Op, scope: Scope) -> Value:
        errors, operators = self.errors, self.operators
        match node.name, node.args:
            case Operator.AND, parts:
                return v.scalar(self._all(parts, scope, lambda truth: truth))
            case Operator.OR | Operator.SQUARE, parts:
                return v.scalar(t.negation(self._all(parts, scope, t.negation)))
            case Operator.IMPLIES, (premise, conclusion):
                with errors.under(holds := self.test(premise, scope)):
                    return v.scalar(t.implies(holds, self.test(conclusion, scope)))
            case Operator.IF, (test, then, otherwise):
                with errors.under(holds := self.test(test, scope)):
                    first = () if holds is t.FALSE else self.value(then, scope)
                with errors.under(t.negation(holds)):
                    second = () if holds is t.TRUE else self.value(otherwise, scope)
                return v.if_then_else(holds, first, second)
            case Operator.FAIL, (Const(value=cause),):
                errors.note(t.TRUE, cause)
                return ()
            case Operator.UNSUPPORTED, (Const(value=cause), *_):
                raise Unsupported(str(cause))
            case Operator.APPLY, (function, key):
                defined, home = behind(function, scope)
                if isinstance(defined, Bind) and defined.itself:
                    return self._defined_function(defined, home, key, scope)
            case Operator.BIG_UNION, (whole,):
                inner, home = behind(whole, scope)
                if isinstance(inner, Bind) and inner.name is Quantifier.MAP:
                    return operators.big_union(self._results(inner, home, self.value))
                return operators.big_union(sets.members(operators.listed(self.value(whole, scope))))
            case Operator.SELECT_SEQ, (items, Lambda(parameters=(bound,), body=body)):
                return operators.selected(
                    self.value(items, scope),
                    lambda item: self.test(body, scope.binding({bound: item})),
                )
            case _, args if any(isinstance(arg, Lambda) for arg in args):
                raise Unsupported(f"it uses {node.name.value}")
        return operators.applied(node.name, [self.value(arg, scope) for arg in node.args])

    def _all(self, parts: Sequence[Node], scope: Scope, sign: Callable[[Term], Term]) -> Term:
        so_far = t.TRUE
        for part in parts:
            with self.errors.under(so_far):
                so_far = t.both(so_far, sign(self.test(part, scope)))
        return so_far

    def _defined_function(self, function: Bind, home: Scope, key: Node, scope: Scope) -> Value:
        """Applies `f[x \\in S] == ...`, which is computed at that one key."""
        assert function.itself
        (binder, *others), parameters = function.binders, function.binders[0].names
        if others or binder.is_tuple:
            if function.itself in function.body.free:
                raise Unsupported("a recursive function has several arguments")
            return self.operators.apply(self.value(function, home), self.value(key, scope))
        inner = home.binding({function.itself: LazyArgument(function, home)})
        call = folds.Recursion(
            function, parameters, function.body, function.free, inner, (key,), scope
        )
        for step in self._steps:  # What is left of a set has no value, and is in the domain.
            if isinstance(step, folds.OverASet) and (found := step.recursion(call)) is not None:
                return found
        is_there = self.operators.contains(self.value(binder.domain, home), self.value(key, scope))
        self.errors.require(is_there, "a key is not in a function's domain")
        return self._recursive(call, recursions.has_every_subset(function))

    def _except(self, node: Except, scope: Scope) -> Value:
        keys = [self.value(key, scope) for key in node.path]

        def changed(old: Value, depth: int) -> Value:
            if depth == len(keys):
                return self.value(node.value, scope.binding({node.old: old}))
            return self.operators.updated(old, keys[depth], lambda item: changed(item, depth + 1))

        return changed(self.value(node.base, scope), 0)

    def bound_to(self, binder: Binder, member: Value) -> dict[Bound, Value]:
        if not binder.is_tuple:
            return {binder.names[0]: member}
        items = self.operators.sequence(member)
        self.errors.require(t.equal(items.length, t.literal(len(binder.names))), "a tuple misfits")
        return {name: items.at(t.literal(index)) for index, name in enumerate(binder.names, 1)}

    def bindings(
        self, node: Bind, scope: Scope, members: Callable[[Value], list[v.Case]] | None = None
    ) -> Iterator[tuple[Binding, list[Value]]]:
        """Yields a binding for each combination of the members' patterns, with those members."""
        domains = (self.value(binder.domain, scope) for binder in node.binders)
        members = members or (lambda whole: sets.members(self.operators.listed(whole)))
        for row in itertools.product(*[members(domain) for domain in domains]):
            condition, inner = t.all_of(case[1] for case in row), scope
            with self.errors.under(condition):
                for binder, (_, _, member) in zip(node.binders, row, strict=True):
                    inner = inner.binding(self.bound_to(binder, member))
            names = [name for case in row for name in case[0]]
            yield (names, condition, inner), [case[2] for case in row]

    def _results(
        self, node: Bind, scope: Scope, result: Callable[[Node, Scope], Value]
    ) -> list[v.Case]:
        cases: list[v.Case] = []
        for (names, condition, inner), _ in self.bindings(node, scope):
            with self.errors.under(condition):
                cases.append((names, condition, result(node.body, inner)))
        return cases

    def _binder(self, node: Bind, scope: Scope) -> Value:
        if node.name in (Quantifier.EXISTS, Quantifier.FORALL):
            sign = t.negation if node.name is Quantifier.FORALL else lambda term: term
            found = []
            for (names, condition, inner), _ in self.bindings(node, scope, self.operators.each):
                with self.errors.under(condition):
                    found.append(
                        t.exists(names, t.both(condition, sign(self.test(node.body, inner))))
                    )
            return v.scalar(sign(t.any_of(found)))
        if node.name is Quantifier.MAP:
            return v.only(sets.image(self._results(node, scope, self.value)))
        if node.name is Quantifier.FUNCTION:
            return self._function(node, scope)
        (binder,) = node.binders
        domain = self.value(binder.domain, scope)
        passing = self.operators.filtered(
            domain,
            lambda member: self.test(node.body, scope.binding(self.bound_to(binder, member))),
        )
        return passing if node.name is Quantifier.FILTER else self._chosen(passing, domain)

    def _function(self, node: Bind, scope: Scope) -> Value:
        if node.itself in node.body.free:
            raise Unsupported("a recursive function is used as a whole")
        entries = {}
        for (_, condition, inner), members in self.bindings(node, scope):
            with self.errors.under(condition):
                value = self.value(node.body, inner)
            # Such a key has one pattern, and a variable of its own in each hole.
            for _, pattern, holes in v.patterns(v.tuple_of(members) if members[1:] else members[0]):
                entries[pattern] = v.Entry(holes, condition, value)
        return v.only(v.Function(entries))

    def _chosen(self, whole: Value, domain: Value) -> Value:
        """Returns the result of a CHOOSE, whose candidates in `domain` are the set `whole`.

        If they can be listed, it is the least, as in the evaluator. Otherwise it is an unknown
        member that depends only on the set, so a proof holds whichever the evaluator picks.
        """
        entries = self.operators.listed(whole)
        cases = sets.members(entries)
        is_filled = t.any_of(t.exists(names, is_member) for names, is_member, _ in cases)
        known = t.all_of(extremes(entries, self.operators.listed(domain)))
        self.errors.require(t.implies(known, is_filled), "CHOOSE finds no value")
        if (rows := v.listing(entries)) is not None:
            chosen: Value = ()
            for key, is_member, _ in sorted(
                rows, key=lambda row: self._family.spec.order.key(row[0])
            )[::-1]:
                chosen = v.if_then_else(is_member, v.lifted(key), chosen)
            return chosen
        selector, patterns = t.variable(INT), list(entries)
        holes = [v.new_holes(pattern) for pattern in patterns]
        body = t.any_of(
            t.both(t.equal(selector, t.literal(index)), entries[pattern].has(holes[index]))
            for index, pattern in enumerate(patterns)
        )
        which, *terms = t.choice([selector, *itertools.chain(*holes)], body, tuple(patterns))
        if known is not t.TRUE and (fact := t.schema(known, ())) not in self.background[CHOICES]:
            self.background[CHOICES].append(fact)
        unused = iter(terms)
        return sets.one_of(which, [v.filled(pattern, unused) for pattern in patterns])


def _is_a_string(item: Value) -> Term:
    return t.any_of(guard for guard, form in item if kind_of(form) == "string")


def open_value(constant: OpenConstant) -> Value:
    """Returns the symbols for an open constant that is not a function."""
    if constant.kind == "integer":
        return v.scalar(t.symbol(f"constant {constant.name}", INT))
    if constant.base:
        return sets.some_subsets(sort_of(constant.base), f"constant {constant.name}")
    hole = t.variable(sort_of(constant))
    is_member = t.symbol(f"constant {constant.name}", BOOL, [hole])
    is_member = t.TRUE if constant.is_a_sort else is_member
    return v.only(v.Set({v.Hole(hole.sort): v.Entry((hole,), is_member)}))
