"""Set operators on symbolic values."""

import itertools
import math
from collections.abc import Callable, Hashable

from schedcheck.backends.smt.encoding.circuit import NO, YES, Lit
from schedcheck.backends.smt.encoding.numbers import Integer, Num, bounds
from schedcheck.backends.smt.encoding.problems import Problem
from schedcheck.backends.smt.encoding.symbolic import (
    Atom,
    Family,
    Mixed,
    Option,
    Symbolic,
    SymbolicSet,
    is_concrete,
    kind_of,
)
from schedcheck.backends.smt.encoding.values import Values
from schedcheck.limits import LIMITS
from schedcheck.tla import sets
from schedcheck.tla.errors import LimitExceeded
from schedcheck.tla.infinite_sets import has_filter
from schedcheck.tla.values import LazySet, Value, function


def recipe_of(members: Symbolic) -> Symbolic:
    """A concrete lazy set as a `Family`, if it is one of those."""
    match members:
        case sets.Interval():
            return Family("interval", (members.low, members.high))
        case sets.Powerset():
            return Family("powerset", (members.base,))
        case sets.Functions():
            return Family(
                "functions", ({key: (YES, part) for key, part in members.ranges.items()},)
            )
        case sets.Sequences():
            return Family("sequences", (members.base,))
        case sets.Union():
            return Family("union", tuple(members.parts))
    return members


class SetOperators(Values):
    """The operators on sets. A "guarded" family is its set where its guard is true, else empty."""

    def _recipe(self, members: Symbolic) -> Symbolic:
        if isinstance(members, sets.Restricted):
            sign = 1 if members.inside else -1
            return self.where(members.base, lambda item: sign * self.contains(members.other, item))
        if isinstance(members, sets.Functions):
            members = sets.Functions({k: members.ranges[k] for k in self.keys_of(members.ranges)})
        return recipe_of(members)

    def where(self, members: Symbolic, test: Callable[[Symbolic], Lit]) -> Symbolic:
        """`{x \\in members : test(x)}`."""
        members = self.narrowed(members, "set")
        is_lazy = isinstance(members, Family | LazySet)
        if is_lazy and self.size_bound(members) >= self.rewritings.lazy_filters:
            return Family("filter", (members, test))
        return self._filtered(self.members(members), test)

    def _filtered(self, members: SymbolicSet, test: Callable[[Symbolic], Lit]) -> Symbolic:
        known = {item: self.holds_under(lit, test, item) for item, lit in members.known.items()}
        extras = [(self.holds_under(lit, test, item), item) for lit, item in members.extras]
        return self.set_from(known, extras)

    def size_bound(self, members: Symbolic) -> float:
        if type(members) is frozenset:
            return len(members)
        if type(members) is SymbolicSet:
            return len(members.known) + len(members.extras)
        members = members.base if isinstance(members, sets.Restricted) else recipe_of(members)
        match members:
            case frozenset():
                return len(members)
            case Family(recipe="interval", parts=(low, high)):
                return max(0, bounds(high)[1] - bounds(low)[0] + 1)
            case Family(recipe="powerset", parts=(base,)):
                size = self.size_bound(base)
                return size if size == math.inf else float(2.0 ** min(size, 100))
            case Family(recipe="functions", parts=(ranges,)):
                sizes = [self.size_bound(part) + (lit != YES) for lit, part in ranges.values()]
                return 0 if 0 in sizes else math.prod(map(float, sizes))
            case Family(recipe="union"):
                return sum(map(self.size_bound, members.parts))
            case Family(recipe="filter" | "guarded", parts=(base, _)):
                return self.size_bound(base)
            case LazySet() if members.is_finite():
                return members.size()
        return math.inf

    def members(self, value: Symbolic) -> SymbolicSet:
        value = self.narrowed(value, "set")
        if type(value) is SymbolicSet:
            return value
        if type(value) is Family and value.recipe == "powerset" and (few := self._few(value)):
            return few
        if (size := self.size_bound(value)) > LIMITS.encoding.set_members:
            amount = "infinitely many" if size == math.inf else f"up to {size:.3g}"
            raise LimitExceeded(f"a set of {amount} elements is too large to list")
        if type(value) is not Family:
            return SymbolicSet(dict.fromkeys(self.order.listed(value), YES))
        if value.listed is None:
            reported = len(self.problems.reports)
            listed = self.members(self._built(value))
            if len(self.problems.reports) > reported:
                return listed  # not kept, so that its next use reports them too
            value.listed = listed
        return value.listed

    def _few(self, powerset: Family) -> SymbolicSet | None:
        """Of a set with many possible members, most runs hold few at once. That is checked."""
        (base,) = powerset.parts
        least = self.rewritings.small_subsets
        if is_concrete(base) or not least <= self.size_bound(base) <= LIMITS.encoding.set_members:
            return None
        items = self.listed(base)
        most = [*items.values()].count(YES) + self.guessed_size
        count = sum(math.comb(len(items), size) for size in range(min(most, len(items)) + 1))
        if count > LIMITS.encoding.set_members or 4 * count > 2 ** len(items):
            return None
        self.problems.report(self.numbers.less(most, self.cardinality(base)), Problem("recursion"))
        return self.members(self._subsets(items, most))

    def _subsets(self, items: dict[Value, Lit], most: int) -> Symbolic:
        picks = (c for n in range(most + 1) for c in itertools.combinations(items.items(), n))
        return self.set_from(
            {frozenset(dict(pick)): self.circuit.all(dict(pick).values()) for pick in picks}
        )

    def _built(self, family: Family) -> Symbolic:
        circuit, under = self.circuit, self.problems.under
        match family.recipe, family.parts:
            case "interval", (low, high):
                span = range(bounds(low)[0], bounds(high)[1] + 1)
                return self.set_from({number: self.contains(family, number) for number in span})
            case "powerset", (base,):
                items = self.listed(base)
                return self._subsets(items, len(items))
            case "functions", (ranges,):
                columns = [
                    [
                        (circuit.both(present, lit), {key: item})
                        for item, lit in (under(present, self.listed, part) or {}).items()
                    ]
                    + ([(-present, {})] if present != YES else [])
                    for key, (present, part) in ranges.items()
                ]
                functions = {}
                for row in itertools.product(*columns):
                    graph = {key: item for _, entry in row for key, item in entry.items()}
                    functions[function(graph)] = circuit.all(lit for lit, _ in row)
                return self.set_from(functions)
            case "filter", (base, test):
                return self._filtered(self.members(base), test)
            case "guarded", (base, guard):
                inner = under(guard, self.members, base) or SymbolicSet({})
                return self._filtered(inner, lambda _: guard)
        return self._united([self.members(part) for part in family.parts])

    def _united(self, parts: list[SymbolicSet]) -> Symbolic:
        known = dict(parts[0].known) if parts else {}
        for part in parts[1:]:
            for item, lit in part.known.items():
                known[item] = self.circuit.either(known.get(item, NO), lit)
        return self.set_from(known, [extra for part in parts for extra in part.extras])

    def contains(self, members: Symbolic, element: Symbolic) -> Lit:
        circuit, members = self.circuit, self.narrowed(members, "set")
        if is_concrete(members) and is_concrete(element):
            return self.holds_under(YES, lambda: YES if element in members else NO)
        if type(element) is Mixed:
            return circuit.any(
                [self.holds_under(g, self.contains, members, x) for g, x in element.options]
            )
        if type(members) in (SymbolicSet, frozenset):
            return self._is_among(self.members(members), element)
        # Asking a concrete set about each value of a scalar meets just the evaluator's errors.
        if kind_of(element) in ("set", "function") or not has_filter(members):
            members = self._recipe(members)
        if type(members) is Family:
            return self._fits_recipe(members, element)
        if members is sets.NAT or members is sets.INT:
            is_integer = kind_of(element) == "integer"
            return (
                NO
                if not is_integer
                else YES
                if members is sets.INT
                else -self.numbers.less(element, 0)
            )
        if isinstance(members, LazySet):
            cases = self.alternatives(element, LIMITS.encoding.set_members)
            return circuit.any([self.holds_under(g, self.contains, members, x) for g, x in cases])
        return self._is_among(self.members(members), element)

    def _is_among(self, members: SymbolicSet, element: Symbolic) -> Lit:
        circuit, known = self.circuit, members.known
        if is_concrete(element):
            lits = [known.get(element, NO)]
        elif type(element) is Num and _covers(known, element):
            return YES
        elif type(element) is Atom or (type(element) is Num and element.is_table):
            cases = self.alternatives(element, LIMITS.encoding.set_members)
            if all(known.get(item) == YES for _, item in cases):
                return YES
            lits = [circuit.both(lit, known.get(item, NO)) for lit, item in cases]
        elif type(element) is Num and (run := _as_interval(known)):
            lits = [self._fits_recipe(Family("interval", run), element)]
        else:
            lits = [circuit.both(lit, self.equal(element, item)) for item, lit in known.items()]
        return circuit.any(
            lits + [circuit.both(g, self.equal(element, x)) for g, x in members.extras]
        )

    def _fits_recipe(self, family: Family, element: Symbolic) -> Lit:
        circuit, kind = self.circuit, kind_of(element)
        match family.recipe, family.parts:
            case "interval", (low, high) if kind == "integer":
                return circuit.both(
                    -self.numbers.less(element, low), -self.numbers.less(high, element)
                )
            case "powerset", (base,) if kind == "set":
                return self.subset(element, base)
            case "functions", (ranges,) if kind == "function":
                entries = self.entries(element)
                lits = [-lit for key, (lit, _) in ranges.items() if key not in entries]
                for key, (present, item) in entries.items():
                    wanted, part = ranges.get(key, (NO, None))
                    fits = self.problems.under(
                        circuit.both(present, wanted), self.contains, part, item
                    )
                    lits.append(circuit.ite(present, circuit.both(wanted, fits or NO), -wanted))
                return circuit.all(lits)
            case "sequences", (base,) if kind == "function":
                entries = self.entries(element)
                fits = self.subset(SymbolicSet({}, list(entries.values())), base)
                return circuit.both(self.is_sequence(entries), fits)
            case "union", parts:
                return circuit.any([self.contains(part, element) for part in parts])
            case "filter", (base, test):
                return self._passes(self.contains(base, element), test, element)
            case "guarded", (base, guard):
                return self.holds_under(guard, self.contains, base, element)
        return NO

    def _passes(self, is_in_base: Lit, test: Callable[[Symbolic], Lit], element: Symbolic) -> Lit:
        """Tests one element of a filter that is not listed.

        The evaluator may have its answer from another part of a union or a product first, so an
        error here is only a possible one.
        """
        start = len(self.problems.reports)
        passes = self.holds_under(is_in_base, test, element)
        self.problems.doubt(start, YES)
        return passes

    def is_sequence(self, entries: dict[Value, Option]) -> Lit:
        def follows(key: Value) -> Lit:
            is_index = type(key) is int and key >= 1
            return NO if not is_index else YES if key == 1 else entries.get(key - 1, (NO, None))[0]

        return self.circuit.all(
            [self.circuit.either(-lit, follows(k)) for k, (lit, _) in entries.items()]
        )

    def union(self, *parts: Symbolic) -> Symbolic:
        parts = tuple(self.narrowed(part, "set") for part in parts)
        if any(isinstance(part, Family | LazySet) for part in parts):
            return Family("union", parts)
        result = self._united([self.members(part) for part in parts])
        for base, other in itertools.permutations(parts) if len(parts) == 2 else ():
            self._count_by_edit(result, base, other, 1)
        return result

    def literal_set(self, *items: Symbolic) -> Symbolic:
        result = self.set_of((YES, item) for item in items)
        if type(result) is SymbolicSet and len(items) == 1:
            result.only = items[0]
        return result

    def _count_by_edit(self, result: Symbolic, base: Symbolic, other: Symbolic, sign: int) -> None:
        """If the other set has one element, which was added or taken away."""
        is_single = type(other) is frozenset and len(other) == 1
        item = next(iter(other)) if is_single else getattr(other, "only", None)
        if (
            item is None
            or type(result) is not SymbolicSet
            or type(base) not in (SymbolicSet, frozenset)
        ):
            return
        if self.size_bound(result) < self.rewritings.incremental_cardinality:
            return

        def count() -> Integer:
            is_edit = -sign * self.contains(base, item)
            change = self.numbers.from_cases([(sign, is_edit), (0, -is_edit)])
            total = self.numbers.add(self.cardinality(base), change)
            return self.numbers.limited(total, 0, len(result.options()))

        result.count = result.count or count

    def big_union(self, parts: Symbolic) -> Symbolic:
        return self.union_of(self.members(parts).options())

    def union_of(self, options: list[Option]) -> Symbolic:
        def guarded(guard: Lit, part: Symbolic) -> Symbolic:
            part = self.narrowed(part, "set")
            return part if guard == YES else self.where(part, lambda _: guard)

        parts = [self.problems.under(guard, guarded, guard, part) for guard, part in options]
        return self.union(*(part for part in parts if part is not None))

    def intersection(self, left: Symbolic, right: Symbolic) -> Symbolic:
        left, right = sorted((self.narrowed(x, "set") for x in (left, right)), key=self.size_bound)
        return self.where(left, lambda item: self.contains(right, item))

    def difference(self, left: Symbolic, right: Symbolic) -> Symbolic:
        right = self.narrowed(right, "set")
        result = self.where(left, lambda item: -self.contains(right, item))
        self._count_by_edit(result, left, right, -1)
        return result

    def cardinality(self, members: Symbolic) -> Integer:
        found = self.members(members)
        if found.size is None:
            found.size = found.count() if found.count else self._counted(found)
        size: Integer = found.size
        return size

    def _counted(self, found: SymbolicSet) -> Integer:
        lits: dict[Hashable, Lit] = {**found.known}
        for index, (lit, item) in enumerate(found.extras):
            is_repeat = self._is_among(SymbolicSet(found.known, found.extras[:index]), item)
            lits[None, index] = self.circuit.both(lit, -is_repeat)
        size = self.totals.of({key: self.numbers.one_if(lit) for key, lit in lits.items()})
        if type(size) is Num:
            size.counted = size.counted or lits
        return size


def _as_interval(known: dict[Value, Lit]) -> tuple[int, int] | None:
    if not known or not all(type(item) is int and lit == YES for item, lit in known.items()):
        return None
    return (min(known), max(known)) if max(known) - min(known) + 1 == len(known) else None


def _covers(known: dict[Value, Lit], number: Num) -> bool:
    span = range(number.low, number.high + 1)
    return number.high - number.low < len(known) and all(known.get(item) == YES for item in span)
