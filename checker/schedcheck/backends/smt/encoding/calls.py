"""Translating calls: lazy arguments, shared results, and recursion that is unrolled."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from schedcheck.backends.smt.encoding.circuit import NO, YES, Lit
from schedcheck.backends.smt.encoding.folds import Fold, function_fold, operator_fold
from schedcheck.backends.smt.encoding.numbers import Num, bounds
from schedcheck.backends.smt.encoding.operators import Operators
from schedcheck.backends.smt.encoding.problems import Problem, Undefined
from schedcheck.backends.smt.encoding.ranges import Range
from schedcheck.backends.smt.encoding.scopes import Deferred, SymbolicScope
from schedcheck.backends.smt.encoding.symbolic import (
    Family,
    Option,
    Symbolic,
    SymbolicFunction,
    SymbolicSet,
    by_kind,
    is_concrete,
    kind_of,
)
from schedcheck.backends.smt.encoding.values import identity
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import LimitExceeded
from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import (
    CURRENT,
    NEXT,
    Bind,
    Bound,
    Call,
    Definition,
    Let,
    Node,
    Op,
    Ref,
    is_op,
    walk,
)


class _Recursion(NamedTuple):
    args: list[Symbolic]  # those of the outermost call
    levels: int  # how often it has recurred under a condition that is not decided
    open_guards: int


class _Split(NamedTuple):
    """A set, with one possible member and without it."""

    has: Lit
    whole: Symbolic
    rest: Symbolic


class Calls:
    """The part of the translation that enters operators and LETs."""

    def __init__(self, values: Operators, recursion_factor: int) -> None:
        self.values, self.circuit, self.problems = values, values.circuit, values.problems
        self._recursion_factor = recursion_factor
        self._results: dict[Hashable, tuple[Deferred, object]] = {}
        self._recursions: dict[Node, _Recursion] = {}
        self._bodies: dict[Node, frozenset[Node]] = {}
        self._folds: dict[Definition | Bind, Fold | None] = {}
        self._sets: dict[Hashable, SymbolicSet] = {}
        self._call_depth = 0

    def value(self, node: Node, scope: SymbolicScope) -> Symbolic:
        raise NotImplementedError

    def test(self, node: Node, scope: SymbolicScope) -> Lit:
        return self.values.truth(self.value(node, scope))

    def force(self, held: Symbolic) -> Symbolic:
        if type(held) is not Deferred:
            return held
        if held.compute is not None:
            start = len(self.problems.reports)
            held.value = self.problems.under(YES, held.compute)
            held.compute, held.reports = None, self.problems.take(start)
        self.problems.reports += held.reports or ()
        if held.value is None:
            raise Undefined
        return held.value

    def _once(self, key: Hashable, compute: Callable[[], Symbolic], keep_alive: object) -> Symbolic:
        if (found := self._results.get(key)) is None:
            found = self._results[key] = Deferred(compute), keep_alive  # the key may hold its id
        return self.force(found[0])

    def passed(self, node: Node, scope: SymbolicScope) -> Symbolic:
        """An argument. It is computed now, so that equal calls can be shared, unless it recurs."""
        if isinstance(node, Ref):
            return scope.names[node.bound]
        compute = partial(self.value, node, scope)
        return Deferred(compute) if self._recurs(node) else self._settled(compute)

    def _settled(self, compute: Callable[[], Symbolic]) -> Symbolic:
        """Computes a value now. Any problems are kept with it, to count where it is used."""
        start = len(self.problems.reports)
        value = self.problems.under(YES, compute)
        reports = self.problems.take(start)
        return Deferred(None, value, reports) if reports or value is None else value

    def _recurs(self, node: Node) -> bool:
        return bool(self._recursions) and not self._bodies_under(node).isdisjoint(self._recursions)

    def _bodies_under(self, node: Node) -> frozenset[Node]:
        """What it can call. Applying a name may reach a recursive function."""
        if node not in self._bodies:
            bodies: set[Node] = set()
            for inner in walk(node):
                if isinstance(inner, Call):
                    bodies.add(inner.body)
                elif is_op(inner, Operator.APPLY) and isinstance(
                    target := next(iter(inner.children())), Ref
                ):
                    bodies.update(
                        r
                        for r in self._recursions
                        if isinstance(r, Bind) and r.itself is target.bound
                    )
            self._bodies[node] = frozenset(bodies)
        return self._bodies[node]

    def entered(self, node: Call | Let, scope: SymbolicScope) -> SymbolicScope:
        if isinstance(node, Let):
            return scope.binding([(node.bound, self.passed(node.value, scope))])
        definition, names = node.definition, {}
        for bound in definition.captures:
            names[bound] = scope.names[bound]
        for bound, arg in zip(definition.parameters, node.args, strict=True):
            names[bound] = self.passed(arg, scope)
        return SymbolicScope(scope.now, scope.next, names)

    def recur(
        self, node: Node, args: Iterable[Symbolic], compute: Callable[[], Symbolic]
    ) -> Symbolic:
        """Unrolls a call. How far is guessed from its arguments' sizes, and then checked."""
        outer, guards = self._recursions.get(node), self.problems.open_guards
        if outer is None:
            first, levels = [*args], 0
        else:
            first, levels = outer.args, outer.levels + (guards > outer.open_guards)
        if levels and levels > self._allowance(first):
            self.problems.fail(Problem("recursion", at=node.at))
        if self._call_depth > LIMITS.encoding.call_depth:
            raise LimitExceeded("this recursion is too deep")
        self._recursions[node] = _Recursion(first, levels, guards)
        self._call_depth += 1
        try:
            return compute()
        finally:
            self._call_depth -= 1
            if outer is None:
                del self._recursions[node]
            else:
                self._recursions[node] = outer

    def _allowance(self, args: Iterable[Symbolic]) -> int:
        return self._recursion_factor * (2 + max(map(self._size, args), default=0))

    def _size(self, value: Symbolic) -> int:
        sizes = [0.0]
        for _, part in by_kind(value.value if type(value) is Deferred else value):
            if type(part) is Num:
                sizes.append(
                    min(max(-part.low, part.high), LIMITS.encoding.guessed_recursion_depth)
                )
            elif type(part) in (SymbolicFunction, tuple):
                sizes.append(len(self.values.entries(part)))
            elif part is not None and kind_of(part) == "set":
                sizes.append(
                    min(self.values.size_bound(part), 16 * LIMITS.encoding.guessed_recursion_depth)
                )
        return int(max(sizes))

    def _call(self, definition: Definition, inner: SymbolicScope) -> Symbolic:
        body, reads = definition.body, definition.body.own_reads
        if fold := self._fold(definition):
            inner = inner.binding([(fold.parameter, self._shared(inner.names[fold.parameter]))])
        states = id(inner.now) if reads & CURRENT else 0, id(inner.next) if reads & NEXT else 0
        key = (body, states, *map(identity, map(inner.names.__getitem__, body.free)))
        return self._once(key, partial(self._unrolled, definition, inner), inner)

    def _unrolled(self, definition: Definition, inner: SymbolicScope) -> Symbolic:
        body, held = definition.body, inner.names
        symbolic = [b for b in body.free if not is_concrete(held[b]) or type(held[b]) is Deferred]
        argument: Symbolic = held[symbolic[0]] if len(symbolic) == 1 else None
        least = self.values.rewritings.distributed_totals
        is_long = type(argument) is SymbolicFunction and len(argument.entries) >= least
        if is_long and argument.sources and not body.own_reads and _is_arithmetic(body, set()):
            # A total of one of several rows is one of their totals. Those are known already,
            # with their ranges, and Z3 would find it hard to see through the sum.
            rows = [(guard, inner.binding([(symbolic[0], row)])) for guard, row in argument.sources]
            return self.values.merge(
                [(g, self.problems.under(g, self._call, definition, row)) for g, row in rows]
            )
        fold, compute = self._fold(definition), partial(self.value, body, inner)
        if fold and (split := self._split(fold, inner)):
            compute = partial(self._folded, definition, fold, split, inner)
        return self.recur(body, inner.names.values(), compute)

    def _fold(self, recursion: Definition | Bind) -> Fold | None:
        if recursion not in self._folds:
            self._folds[recursion] = (
                function_fold(recursion)
                if isinstance(recursion, Bind)
                else operator_fold(recursion)
            )
        return self._folds[recursion]

    def _shared(self, value: Symbolic) -> Symbolic:
        """One object for equal sets, so that calls on them are one call."""
        if (
            type(value) is Family
            and self.values.size_bound(value) <= LIMITS.encoding.guessed_recursion_depth
        ):
            value = self._quietly(self.values.members, value) or value
        if type(value) is not SymbolicSet or value.extras:
            return value
        # Its derived size is left behind, since that is right only under its expression's guard.
        return self._sets.setdefault(frozenset(value.known.items()), SymbolicSet(value.known))

    def _quietly(self, compute: Callable[..., Symbolic], *args: object) -> Symbolic:
        """None if it may have a problem."""
        start = len(self.problems.reports)
        value = self.problems.under(YES, compute, *args)
        return None if self.problems.take(start) else value

    def _split(self, fold: Fold, scope: SymbolicScope) -> _Split | None:
        """At the least or the greatest possible member, if that is what the fold takes first."""
        members = scope.names[fold.parameter]
        is_plain = type(members) is SymbolicSet and not members.extras
        if not is_plain and not (type(members) is frozenset and len(fold.tail_calls) > 1):
            return None
        listed, set_from = self.values.listed(members), self.values.set_from
        if len(listed) < self.values.rewritings.folds:
            return None
        for member in [*listed][:: max(len(listed) - 1, 1)]:
            whole = set_from(listed | {member: YES})
            inner = scope.binding([(fold.parameter, whole)])
            taken = (self._quietly(self.value, node, inner) for node in fold.removed)
            if all(is_concrete(item) and item == member for item in taken):
                return _Split(listed[member], whole, set_from(listed | {member: NO}))
        return None

    def _folded(
        self, definition: Definition, fold: Fold, split: _Split, inner: SymbolicScope
    ) -> Symbolic:
        """The tail calls become one, whose arguments depend on the way to it."""
        ends: list[Option] = []
        without = -split.has, inner.binding([(fold.parameter, split.rest)])
        calls = [] if split.has == YES else [without]

        def follow(guard: Lit, node: Node, scope: SymbolicScope) -> None:
            if guard == NO:
                return
            if isinstance(node, Call) and node in fold.tail_calls:
                calls.append((guard, self.entered(node, scope)))
            elif isinstance(node, Let):
                follow(guard, node.body, self.entered(node, scope))
            elif isinstance(node, Op) and node.name == Operator.IF and fold.tail_calls:
                if condition := self.problems.under(guard, self.test, node.args[0], scope):
                    follow(self.circuit.both(guard, condition), node.args[1], scope)
                    follow(self.circuit.both(guard, -condition), node.args[2], scope)
            else:
                ends.append((guard, self.problems.under(guard, self.value, node, scope)))

        follow(split.has, definition.body, inner.binding([(fold.parameter, split.whole)]))
        if calls:
            goes_on = self.circuit.any(guard for guard, _ in calls)
            merged = inner.binding(
                (name, self._one_of([(guard, scope.names[name]) for guard, scope in calls]))
                for name in definition.parameters
                if name is not fold.parameter
            ).binding([(fold.parameter, split.rest)])
            ends.append((goes_on, self.problems.under(goes_on, self._call, definition, merged)))
        return self.values.merge(ends)

    def _one_of(self, options: list[Option]) -> Symbolic:
        """An argument, whose problems count only if it is used."""
        if all(held is options[0][1] for _, held in options):
            return options[0][1]

        def merged() -> Symbolic:
            under = self.problems.under
            return self.values.merge([(g, under(g, self.force, held)) for g, held in options])

        return self._settled(merged)

    def _branches(
        self, node: Op, condition: Lit, scope: SymbolicScope
    ) -> Iterator[tuple[Lit, tuple[Node, SymbolicScope]]]:
        """A branch that recurs is told what the condition says of its integers, so that it ends."""
        least = self.values.rewritings.narrowed_arguments
        for sign, branch in ((1, node.args[1]), (-1, node.args[2])):
            names, inner = scope.names if self._recurs(branch) else {}, scope
            for name, number in names.items():
                is_tested = type(number) is Num and name in node.args[0].free and not number.term
                if is_tested and number.high - number.low + 1 >= least:
                    ends = self._range_given(node.args[0], sign * YES, name, scope)
                    inner = inner.binding([(name, self.values.numbers.limited(number, *ends))])
            yield sign * condition, (branch, inner)

    def _range_given(
        self, condition: Node, outcome: Lit, name: Bound, scope: SymbolicScope
    ) -> Range:
        def is_excluded(value: int) -> bool:
            lit: Lit | None = self._quietly(self.test, condition, scope.binding([(name, value)]))
            return lit == -outcome

        low, high = least, most = bounds(scope.names[name])
        while low < min(high, least + LIMITS.encoding.guessed_recursion_depth) and is_excluded(low):
            low += 1
        while high > max(low, most - LIMITS.encoding.guessed_recursion_depth) and is_excluded(high):
            high -= 1
        return low, high


def _is_arithmetic(node: Node, seen: set[Node]) -> bool:
    if node in seen:
        return False
    seen.add(node)
    if isinstance(node, Call | Let):
        return _is_arithmetic(node.body, seen)
    if isinstance(node, Op) and node.name == Operator.IF:
        return any(_is_arithmetic(branch, seen) for branch in node.args[1:])
    return is_op(node, Operator.ADD, Operator.SUBTRACT, Operator.CARDINALITY)
