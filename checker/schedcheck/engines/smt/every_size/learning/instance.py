"""The obligations at one small size, where a counterexample to induction is a concrete state.

Each binder is written out over that size's members and a few integers. The result is exact for
most specs. Nothing rests on it: it only suggests clauses, and which of them an obligation needs.
"""

import itertools
from collections.abc import Iterator, Sequence

from schedcheck.engines.smt.every_size.family import SizedCheck
from schedcheck.engines.smt.every_size.logic import lemmas
from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.solver import Context, FirstOrderSolver
from schedcheck.engines.smt.every_size.logic.terms import BOOL, INT, Term
from schedcheck.engines.smt.every_size.obligations import (
    GuardedTransition,
    ParameterizedSystem,
    StateFormula,
    VerificationCondition,
)
from schedcheck.engines.smt.every_size.translation import shapes
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.sets import IS_IN, SUBSET_SORT
from schedcheck.engines.smt.every_size.translation.shapes import sort_of
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import OutOfWork
from schedcheck.tla.values import State, Value, boolean, function


class Instance:
    """Asks Z3 about a system at one size."""

    def __init__(self, system: ParameterizedSystem, context: Context, size: SizedCheck) -> None:
        self.size, self._system, self._context = size, system, context
        self._members = {sort_of(c): v.by_text(x) for c, x in size.values.items() if c.is_a_sort}
        self._constants = {f"constant {c.name}": x for c, x in size.values.items()}
        self._named = {term: member for member, term in system.translator.named.items()}
        numbers = [
            number
            for constant, value in size.values.items()
            if constant.kind in ("integer", "integers")
            for number in ([value] if constant.kind == "integer" else value)
        ]
        self._longest = max(LIMITS.every_size.instance_length, *size.counts.values())
        self._integers = sorted({*range(self._longest + 2), *numbers})
        self._expanded: dict[Term, Term] = {}
        # A symbol or a choice may have a side condition, which says what values it can take.
        self._sides: dict[Term, Term] = {}
        self._solvers: dict[GuardedTransition, tuple[FirstOrderSolver, set[Term]]] = {}
        self._last: FirstOrderSolver | None = None
        # This solver's example has the values of the symbols in the unknown constants.
        self._unknown_symbols: set[str] = set()
        self._unknowns = FirstOrderSolver(context, LIMITS.every_size.question_rlimit)
        values = system.unknowns_at(size)
        self._are_known = self._expand(values)
        if values is not t.TRUE and self._unknowns.is_possible([self._are_known]):
            symbols = (term for term in t.subterms(self._are_known) if term.kind == "symbol")
            self._unknown_symbols = {term.data for term in symbols}
            self._expanded.clear()

    def _universe(self, sort: str) -> list[Term]:
        if sort.startswith(SUBSET_SORT):  # A subset has a bit for each member.
            count = len(self._members[sort.removeprefix(SUBSET_SORT)])
            if count > LIMITS.every_size.listed_subsets:
                raise OutOfWork("a set has too many subsets")
            return [t.literal(bits, sort) for bits in range(2**count)]
        numbers = self._integers if sort == INT else range(len(self._members[sort]))
        return [t.literal(number, sort) for number in numbers]

    def _points(self, names: Sequence[Term]) -> Iterator[tuple[Term, ...]]:
        return itertools.product(*(self._universe(name.sort) for name in names))

    def _expand(self, term: Term) -> Term:
        if (found := self._expanded.get(term)) is None:
            found = self._expanded[term] = self._expansion(term)
        return found

    def _expansion(self, term: Term) -> Term:
        if term.kind in ("exists", "sum"):
            parts = [self._expand(t.body_at(term, point)) for point in self._points(term.data[0])]
            return t.any_of(parts) if term.kind == "exists" else t.plus(*parts)
        if term.kind == "choice":
            self._sides[term] = t.both(lemmas.is_well_chosen(term), self._is_a_member(term))
            return term
        new = t.rebuilt(term, self._expand)
        if term.kind != "symbol":
            return new
        if term.data in self._unknown_symbols and all(arg.is_literal for arg in new.args):
            return t.literal(self._unknowns.value(new), term.sort)
        if term in self._named:
            return t.literal(self._members[term.sort].index(self._named[term]), term.sort)
        if (value := self._constants.get(term.data)) is not None:
            if not term.args:
                return t.literal(value)
            sort = term.args[0].sort
            if members := self._members.get(sort.removeprefix(SUBSET_SORT)):
                value = [sum(1 << members.index(x) for x in subset) for subset in value]
            return t.any_of(t.equal(new.args[0], t.literal(x, sort)) for x in sorted(value))
        if term.data == IS_IN:
            columns = ([x] if x.is_literal else self._universe(x.sort) for x in new.args)
            points = (
                point for point in itertools.product(*columns) if point[1].data >> point[0].data & 1
            )
            return t.any_of(t.all_equal(new.args, point) for point in points)
        facts = self._system.translator.background.get(term.data, ())
        sides = [self._is_a_member(new), *(t.applied_to(fact, new.args) for fact in facts)]
        if term.data.endswith(shapes.LENGTH):
            sides.append(t.at_most(new, t.literal(self._longest)))
        if (side := t.all_of(sides)) is not t.TRUE:
            self._sides[new] = side
        return new

    def _is_a_member(self, term: Term) -> Term:
        if term.sort in (INT, BOOL):
            return t.TRUE
        return t.any_of(t.equal(term, member) for member in self._universe(term.sort))

    def needed(
        self, obligation: VerificationCondition, facts: Sequence[StateFormula]
    ) -> list[StateFormula] | None:
        """Returns facts that seem enough for the obligation, or None if it has a counterexample."""
        transition, system = obligation.transition, self._system
        facts = system.usable(obligation, facts)
        hypotheses = [self._expand(system.hypothesis(fact)) for fact in facts]
        given = [transition.guard, t.negation(obligation.conclusion), *system.assumptions.values()]
        question = [*map(self._expand, given), self._are_known, *hypotheses]
        if transition not in self._solvers:
            self._solvers[transition] = (
                FirstOrderSolver(self._context, LIMITS.every_size.instance_rlimit),
                set(),
            )
        self._last, seen = self._solvers[transition]
        pending = list(question)
        while pending:
            if (term := pending.pop()) not in seen:
                seen.add(term)
                pending += () if term.kind in t.BINDERS else term.args
                if term in self._sides:
                    pending.append(side := self._expand(self._sides[term]))
                    self._last.require(side)
        is_possible = self._last.is_possible(question)
        if is_possible is None:
            return list(facts)
        core = set() if is_possible else self._last.core()
        return (
            None
            if is_possible
            else [f for f, h in zip(facts, hypotheses, strict=True) if h in core]
        )

    def counterexample(self) -> State:
        """Returns the first state of the counterexample that `needed` has just found."""
        return tuple(map(self._read, self._system.now))

    def _number(self, term: Term) -> int:
        assert self._last
        term = self._expand(term)
        return int(term.data) if term.is_literal else self._last.value(term)

    def _scalar(self, term: Term) -> Value:
        number = self._number(term)
        if term.sort in (INT, BOOL):
            return number if term.sort == INT else boolean(bool(number))
        return self._members[term.sort][number % len(self._members[term.sort])]

    def _read(self, value: v.Value) -> Value:
        match next(form for guard, form in value if self._number(guard)):
            case v.NamedValue(name):
                return name
            case v.Scalar(term):
                return self._scalar(term)
            case v.Record(fields):
                return function({key: self._read(item) for key, item in fields.items()})
            case v.Seq() as items:
                length = min(self._number(items.length), self._longest)
                return tuple(self._read(items.at(t.literal(i + 1))) for i in range(length))
            case v.Set(entries):
                return frozenset(key for key, _ in self._graph(entries))
            case v.Function(entries):
                return function({key: self._read(item) for key, item in self._graph(entries)})
        raise AssertionError("no variable holds a set that is only described")

    def _graph(self, entries: v.Entries) -> Iterator[tuple[Value, v.Value]]:
        for pattern, entry in entries.items():
            supports = ((hole, t.support(hole, entry.is_present)) for hole in entry.holes)
            for point in itertools.product(*(own or self._universe(h.sort) for h, own in supports)):
                if self._number(entry.has(point)):
                    yield v.concrete_key(pattern, map(self._scalar, point)), entry.at(point)
