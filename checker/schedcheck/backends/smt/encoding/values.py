"""What every kind of symbolic value can do: merge, compare, and list its concrete values.

A `Family` or a `Rule` runs part of the spec when it is used, and not when it is made. So wherever
a value is one option of several, it is used under that option's guard: an error in a branch that
is not taken is no error of the spec.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence

from schedcheck.backends.python.operators import BUILT_TYPES, LazyFunction
from schedcheck.backends.smt.encoding.circuit import NO, YES, Circuit, Lit
from schedcheck.backends.smt.encoding.numbers import Num
from schedcheck.backends.smt.encoding.problems import Problems, Undefined, problem_of
from schedcheck.backends.smt.encoding.regrouping import Regrouping
from schedcheck.backends.smt.encoding.rewritings import Rewritings
from schedcheck.backends.smt.encoding.symbolic import (
    SYMBOLIC_TYPES,
    Atom,
    Bit,
    Family,
    Mixed,
    Option,
    Rule,
    Symbolic,
    SymbolicFunction,
    SymbolicSet,
    by_kind,
    from_lit,
    is_concrete,
    kind_of,
    to_lit,
)
from schedcheck.backends.smt.encoding.unbounded import UnboundedNumbers
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import EvalError, LimitExceeded
from schedcheck.tla.order import Order
from schedcheck.tla.values import FALSE, TRUE, LazySet, ModelValue, Value, function, pairs

_NEVER_LAZY = BUILT_TYPES | SYMBOLIC_TYPES


def identity(value: Symbolic) -> Hashable:
    """Equal only for equal values, and cheap: hashing a lazy set would build it."""
    is_lazy = type(value) not in _NEVER_LAZY and isinstance(value, LazySet | LazyFunction)
    return (None, id(value)) if is_lazy else value


class Values:
    """The circuit, and the operations on it that do not depend on a value's kind."""

    def __init__(self, order: Order, rewritings: Rewritings, guessed_size: int = 1) -> None:
        self.order, self.rewritings = order, rewritings
        self.guessed_size = guessed_size  # of a set that could have any of many members
        self.circuit = Circuit()
        self.problems = Problems(self.circuit)
        self.numbers = UnboundedNumbers(self.circuit, self.problems, rewritings)
        self.totals = self.numbers.totals
        self.regrouping = Regrouping(self.circuit, self.numbers, rewritings.regrouped_counts)

    def relate_totals(self) -> None:
        """For induction, whose first state leaves every term of a total open."""
        self.totals.relates = True
        self.numbers.difference = self.regrouping.difference

    def members(self, value: Symbolic) -> SymbolicSet:
        """A set, element by element."""
        raise NotImplementedError

    def contains(self, members: Symbolic, element: Symbolic) -> Lit:
        raise NotImplementedError

    def cardinality(self, members: Symbolic) -> Symbolic:
        raise NotImplementedError

    def narrowed(self, value: Symbolic, kind: str) -> Symbolic:
        """The value, which is an error unless it is of this kind."""
        if type(value) is not Mixed:
            return value if kind_of(value) == kind else self.problems.fail()
        for guard, option in value.options:
            if kind_of(option) == kind:
                self.problems.report(-guard)
                return option
        return self.problems.fail()

    def entries(self, value: Symbolic) -> dict[Value, Option]:
        """A function, key by key."""
        value = self.narrowed(value, "function")
        if type(value) is SymbolicFunction:
            return value.entries
        if type(value) is LazyFunction:
            raise LimitExceeded("a function with an infinite domain cannot be listed")
        if type(value) is tuple:
            return {key: (YES, item) for key, item in pairs(value)}
        if type(value) is not Rule:
            return {key: (YES, value[key]) for key in self.keys_of(value)}
        keys = self.listed(value.domain).items()
        points = ((key, lit, self.problems.under(lit, value.at, key)) for key, lit in keys)
        return {key: (lit, item) for key, lit, item in points if item is not None}

    def keys_of(self, mapping: Iterable[Value]) -> Iterable[Value]:
        """In TLC's order. The evaluator's follows hashes, and the gates' order steers Z3."""
        return self.order.each(frozenset(mapping))

    def table(self, entries: dict[Value, Option]) -> Symbolic:
        for lit, item in entries.values():
            if lit != YES or not is_concrete(item):
                return SymbolicFunction({k: each for k, each in entries.items() if each[0] != NO})
        return function({key: item for key, (_, item) in entries.items()})

    def set_of(self, options: Iterable[Option]) -> Symbolic:
        known: dict[Value, list[Lit]] = {}
        extras, most = (
            [],
            int(min(self.rewritings.symbolic_members - 1, LIMITS.encoding.set_members)),
        )
        for guard, element in options:
            element = self._stored_under(guard, element)
            try:
                for lit, value in self.alternatives(element, most):
                    if (both := self.circuit.both(guard, lit)) != NO:
                        known.setdefault(value, []).append(both)
            except LimitExceeded:
                extras.append((guard, element))
        return self.set_from(
            {value: self.circuit.any(lits) for value, lits in known.items()}, extras
        )

    def set_from(self, known: dict[Value, Lit], extras: Sequence[Option] = ()) -> Symbolic:
        known = {value: lit for value, lit in known.items() if lit != NO}
        extras = [option for option in extras if option[0] != NO]
        if not extras and all(lit == YES for lit in known.values()):
            return frozenset(known)
        return SymbolicSet(known, extras)

    def listed(self, members: Symbolic) -> dict[Value, Lit]:
        """Each concrete element that a set can have, in TLC's order."""
        found = self.members(members)
        known = dict(found.known)
        for guard, element in found.extras:
            for lit, value in self.alternatives(element, LIMITS.encoding.set_members):
                known[value] = self.circuit.either(
                    known.get(value, NO), self.circuit.both(guard, lit)
                )
        return {value: known[value] for value in self.order.listed(frozenset(known))}

    def stored(self, value: Symbolic) -> Symbolic:
        """Fit to be in a state or a set: with no recipe or rule left in it."""
        match value:
            case Family():
                found = self.members(value)
                return self.set_from(found.known, found.extras)
            case Rule():
                return self.stored(self.table(self.entries(value)))
            case SymbolicFunction():
                entries = {
                    key: (lit, self._stored_under(lit, item))
                    for key, (lit, item) in value.entries.items()
                }
                is_same = all(entries[key][1] is item for key, (_, item) in value.entries.items())
                return value if is_same else self.table(entries)
            case Mixed() if any(
                type(option) in (Family, Rule, SymbolicFunction) for _, option in value.options
            ):
                return Mixed([(g, self._stored_under(g, option)) for g, option in value.options])
        return value

    def _stored_under(self, guard: Lit, value: Symbolic) -> Symbolic:
        """Where that has no value, any value of the same kind will do."""
        if type(value) not in (Family, Rule, SymbolicFunction, Mixed):
            return value
        if (stored := self.problems.under(guard, self.stored, value)) is not None:
            return stored
        return () if kind_of(value) == "function" else frozenset()

    def alternatives(self, value: Symbolic, limit: int) -> list[tuple[Lit, Value]]:
        """The concrete values that it can be. The limit spares scalars that are tables already."""
        match value:
            case Bit():
                return [(-value.lit, FALSE), (value.lit, TRUE)]
            case Num() if not value.is_table and value.high - value.low > 4 * limit:
                raise LimitExceeded("an integer has too many possible values to list")
            case Num() | Atom():
                cases = value.cases if isinstance(value, Atom) else self.numbers.cases(value)
                return [(lit, item) for item, lit in cases.items()]
            case Mixed():
                return [case for option in value.options for case in self._given(*option, limit)]
            case SymbolicFunction():
                rows = self._combinations(list(value.entries.values()), limit)
                keyed = ((lit, zip(value.entries, row, strict=True)) for lit, row in rows)
                return [
                    (lit, function({k: v for k, v in row if v is not None})) for lit, row in keyed
                ]
            case SymbolicSet():
                rows = self._combinations(value.options(), limit)
                return [(lit, frozenset(row) - {None}) for lit, row in rows]
            case Family() | Rule():
                return self.alternatives(self.stored(value), limit)
        return [(YES, value)]

    def _given(self, guard: Lit, value: Symbolic, limit: int) -> list[tuple[Lit, Value]]:
        """The alternatives of a value that matters only where the guard is true."""
        cases = self.problems.under(guard, self.alternatives, value, limit) or []
        return [(self.circuit.both(guard, lit), item) for lit, item in cases]

    def _combinations(self, parts: list[Option], limit: int) -> list[tuple[Lit, tuple[Value, ...]]]:
        """None stands for an absent part."""
        both = self.circuit.both
        rows: list[tuple[Lit, tuple[Value, ...]]] = [(YES, ())]
        for present, part in parts:
            choices = self._given(present, part, limit)
            choices = [choice for choice in [*choices, (-present, None)] if choice[0] != NO]
            if len(rows) * len(choices) > 4 * limit:
                raise LimitExceeded("a value has too many possibilities to list")
            longer = ((both(a, b), (*row, item)) for a, row in rows for b, item in choices)
            rows = [row for row in longer if row[0] != NO]
        if len(rows) > limit:
            raise LimitExceeded("a value has too many possibilities to list")
        return rows

    def pointwise(self, compute: Callable[..., Value], *args: Symbolic) -> Symbolic:
        """Any operator at all, applied to each combination of its arguments' values."""
        options = []
        for lit, row in self._combinations(
            [(YES, arg) for arg in args], LIMITS.encoding.set_members
        ):
            try:
                options.append((lit, compute(*row)))
            except EvalError as error:
                self.problems.report(lit, problem_of(error))
        return self.merge(options)

    def merge(
        self, options: Iterable[tuple[Lit, Symbolic | None]], compared: Sequence[Symbolic] = ()
    ) -> Symbolic:
        """The option whose guard is true. At most one is, and where none is, any value will do.

        The `compared` integers are those that the guards were computed from.
        """
        groups: dict[Hashable, tuple[list[Lit], Symbolic]] = {}
        for guard, value in options:
            if guard != NO and value is not None:
                groups.setdefault(identity(value), ([], value))[0].append(guard)
        if len(groups) <= 1:
            if not groups:
                raise Undefined
            return next(iter(groups.values()))[1]
        kinds: dict[str, list[Option]] = {}
        for guards, value in groups.values():
            guard = self.circuit.any(guards)
            if type(value) is not Mixed:
                kinds.setdefault(kind_of(value), []).append((guard, value))
                continue
            for lit, part in value.options:
                kinds.setdefault(kind_of(part), []).append((self.circuit.both(guard, lit), part))
        merged = [self._merge_alike(kind, parts, compared) for kind, parts in kinds.items()]
        if len(merged) == 1:
            return merged[0]
        guards = [self.circuit.any(guard for guard, _ in parts) for parts in kinds.values()]
        return Mixed(list(zip(guards, merged, strict=True)))

    def _merge_alike(
        self, kind: str, options: list[Option], compared: Sequence[Symbolic]
    ) -> Symbolic:
        guards, values = [guard for guard, _ in options], [value for _, value in options]
        if len(options) == 1:
            return values[0]
        if kind == "boolean":
            return from_lit(self.circuit.select(guards, [to_lit(value) for value in values]))
        if kind == "integer":
            return self.numbers.merge(options, compared)
        if kind == "atom":
            return Atom(self._merge_lits(guards, [_cases(value) for value in values]))
        if kind == "set":
            return self._merge_sets(options)
        tables = [self.problems.under(guard, self.entries, value) or {} for guard, value in options]
        presence = self._merge_lits(guards, [{k: e[0] for k, e in t.items()} for t in tables])
        items: dict[Value, list[Option]] = {key: [] for key in presence}
        for guard, table in zip(guards, tables, strict=True):
            for key in table.keys() & presence.keys():
                items[key].append((guard, table[key][1]))
        merged = self.table({key: (lit, self.merge(items[key])) for key, lit in presence.items()})
        if type(merged) is SymbolicFunction:
            merged.sources = tuple(options)
        return merged

    def _merge_lits(self, guards: list[Lit], tables: list[dict[Value, Lit]]) -> dict[Value, Lit]:
        columns: dict[Value, list[tuple[Lit, Lit]]] = {}
        for guard, table in zip(guards, tables, strict=True):
            for key, lit in table.items():
                columns.setdefault(key, []).append((guard, lit))
        circuit, merged = self.circuit, {}
        for key, column in columns.items():
            if len(column) == len(guards):
                merged[key] = circuit.select(guards, [lit for _, lit in column])
            else:
                merged[key] = circuit.any([circuit.both(*pair) for pair in column])
        return {key: lit for key, lit in merged.items() if lit != NO}

    def _merge_sets(self, options: list[Option]) -> Symbolic:
        if any(isinstance(value, Family | LazySet) for _, value in options):
            parts = [Family("guarded", (value, guard)) for guard, value in options]
            return Family("union", tuple(parts))
        guards, sets = (
            [guard for guard, _ in options],
            [self.members(value) for _, value in options],
        )
        known = self._merge_lits(guards, [members.known for members in sets])
        extras = [
            {identity(item): lit for lit, item in reversed(self._distinct(s.extras))} for s in sets
        ]
        elements = {identity(item): item for members in sets for _, item in members.extras}
        merged = self._merge_lits(guards, extras)
        result = self.set_from(known, [(lit, elements[key]) for key, lit in merged.items()])
        if type(result) is SymbolicSet and any(members.count for members in sets):
            result.count = lambda: self.merge((g, self.cardinality(s)) for g, s in options)
        return result

    def _distinct(self, extras: list[Option]) -> list[Option]:
        guards: dict[Symbolic, Lit] = {}
        for lit, item in extras:
            guards[item] = self.circuit.either(guards.get(item, NO), lit)
        return [(lit, item) for item, lit in guards.items()]

    def compare(self, a: Symbolic, b: Symbolic) -> Lit:
        """`a = b`. As in TLC, only a model value may be compared with another kind."""
        if type(a) is Mixed or type(b) is Mixed or kind_of(a) != kind_of(b):
            for first, left in _by_comparable_kind(self.circuit, a):
                for second, right in _by_comparable_kind(self.circuit, b):
                    if left != right:
                        self.problems.report(self.circuit.both(first, second))
        return self.equal(a, b)

    def equal(self, a: Symbolic, b: Symbolic) -> Lit:
        circuit = self.circuit
        if a is b or (is_concrete(a) and is_concrete(b)):
            return YES if a is b or a == b else NO
        if type(a) is Mixed or type(b) is Mixed:
            cases = [(circuit.both(g, h), x, y) for g, x in by_kind(a) for h, y in by_kind(b)]
            return circuit.any([self.holds_under(g, self.equal, x, y) for g, x, y in cases])
        kind = kind_of(a)
        if kind != kind_of(b):
            return NO
        if kind == "boolean":
            return -circuit.differ(to_lit(a), to_lit(b))
        if kind == "integer":
            return self.numbers.equal(a, b)
        if kind == "atom":
            few, many = sorted((_cases(a), _cases(b)), key=len)
            return circuit.any([circuit.both(lit, many.get(item, NO)) for item, lit in few.items()])
        if kind == "set":
            return circuit.both(self.subset(a, b), self.subset(b, a))
        return self._equal_functions(self.entries(a), self.entries(b))

    def _equal_functions(self, a: dict[Value, Option], b: dict[Value, Option]) -> Lit:
        circuit = self.circuit
        lits = [
            -lit for own, other in ((a, b), (b, a)) for k, (lit, _) in own.items() if k not in other
        ]
        for key, (present, item) in a.items():
            if NO in lits[-1:]:
                return NO
            if key in b:
                has_key, other = b[key]
                same = self.problems.under(circuit.both(present, has_key), self.equal, item, other)
                lits.append(circuit.ite(present, circuit.both(has_key, same or NO), -has_key))
        return circuit.all(lits)

    def holds_under(self, guard: Lit, test: Callable[..., Lit], *args: Symbolic) -> Lit:
        """The guard and the test are both true. The test is run only where the guard is."""
        return self.circuit.both(guard, self.problems.under(guard, test, *args) or NO)

    def subset(self, inner: Symbolic, outer: Symbolic) -> Lit:
        options = self.members(inner).options()
        inside = [
            (lit, self.problems.under(lit, self.contains, outer, item)) for lit, item in options
        ]
        return self.circuit.all([self.circuit.either(-lit, found or NO) for lit, found in inside])


def _cases(atom: Symbolic) -> dict[Value, Lit]:
    return atom.cases if type(atom) is Atom else {atom: YES}


def _by_comparable_kind(circuit: Circuit, value: Symbolic) -> list[tuple[Lit, str]]:
    kinds = []
    for guard, part in by_kind(value):
        if kind_of(part) == "atom":
            is_name = [lit for item, lit in _cases(part).items() if type(item) is ModelValue]
            if len(is_name) == len(_cases(part)):
                continue
            guard = circuit.both(guard, -circuit.any(is_name))
        kinds.append((guard, kind_of(part)))
    return kinds
