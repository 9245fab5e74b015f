"""Asking Z3 with real quantifiers, which it instantiates itself.

Z3 knows nothing of sums, so it is also told the Venn diagram of the counts, as in Kuncak's BAPA.
Each region brings a witness. If Z3 could take the counts at those witnesses too, it would never
end. So a quantifier over a count, as in "each rack's total is right", is hidden from Z3, and is
instantiated here with only the few terms that the first formula is about. Those are its *focus*.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from schedcheck.engines.smt.every_size.logic import lemmas
from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.lemmas import Background
from schedcheck.engines.smt.every_size.logic.solver import Context, FirstOrderSolver
from schedcheck.engines.smt.every_size.logic.terms import BOOL, INT, Term
from schedcheck.limits import LIMITS


class QuantifiedQuestion:
    """One attempt to refute some formulas, of which the first is a negated claim."""

    def __init__(
        self, context: Context, plain: Context, formulas: Sequence[Term], false: Collection[Term]
    ) -> None:
        self._context, self._plain, self._formulas = context, plain, formulas
        # The formulas say that these are false, which needs no witness and no instance.
        self._false = false
        self._focus: dict[Term, None] = {}
        self._facts: dict[Term, None] = {}
        self._seen: set[tuple[Term, bool]] = set()
        self._universals: list[Term] = []
        # A hidden quantifier relates these symbols to counts, as it does each rack's total.
        hidden = list(t.subterms(*filter(t.is_over_a_sum, t.subterms(*formulas[1:]))))
        within = t.subterms(*(term for term in hidden if term.kind == "sum"))
        self._totals = {x.data for x in hidden if x.kind == "symbol"} - {x.data for x in within}

    def refute(self, background: Background, known: Iterable[Term], tries: int) -> set[Term] | None:
        """Returns some of the formulas that contradict each other, or None if that is not shown."""
        first, *others = self._formulas
        self._facts |= dict.fromkeys(known)
        for term in t.subterms(*self._formulas):
            if term.kind in ("symbol", "sum"):
                key = term.data if term.kind == "symbol" else lemmas.sorts_of(term)
                self._facts |= dict.fromkeys(background.get(key, ()))
            if term.kind == "choice" and not term.free:
                own = lemmas.is_well_chosen(term), *background.get(lemmas.CHOICES, ())
                self._facts |= dict.fromkeys(own)
            if term.kind == "symbol":
                self._focus |= {
                    x: None
                    for x in term.args
                    if not x.args and not x.free and (x.sort != INT or not x.is_literal)
                }
        goal, _ = self._skolemized(first, True, 0)
        for formula in (goal, *others):
            self._scan(formula, True)
        focus = list(self._focus)
        for universal in self._universals:  # The list grows meanwhile.
            columns = ([x for x in focus if x.sort == sort] for sort in lemmas.sorts_of(universal))
            for point in itertools.product(*columns):
                self._facts[lemmas.follows_from(universal, point)] = None
                self._scan(t.body_at(universal, point), False)
        facts = [goal, *map(t.negation, self._false), *self._facts, *self._about_counts()]
        limits = LIMITS.every_size
        rlimits = limits.counting_rlimits if self._universals else [limits.quantified_rlimit]
        for seed, rlimit in enumerate(rlimits[:tries]):
            solver = FirstOrderSolver(self._context, rlimit, seed)
            for fact in facts:
                solver.require(t.for_all(t.in_order(fact.free), fact))
            if (is_possible := solver.is_possible(others)) is not None:
                return None if is_possible else {first, *solver.core()}
        return None

    def _skolemized(self, formula: Term, is_positive: bool, used: int) -> tuple[Term, int]:
        """Puts constants for the variables of each `exists` that is needed true, outside others.

        The constants have numbers from `used` on, and the next free number is returned too. Only
        one of several disjuncts has to be true, so they share their constants.
        """
        if formula.kind == "not":
            inner, used = self._skolemized(formula.args[0], not is_positive, used)
            return t.negation(inner), used
        if formula.kind == "and":
            parts, most = list[Term](), used
            for part in formula.args:
                own, last = self._skolemized(part, is_positive, most if is_positive else used)
                parts, most = [*parts, own], max(most, last)
            return t.all_of(parts), most
        if formula in self._false or formula.kind != "exists" or not is_positive:
            return formula, used
        if formula.height == 1 and formula is not self._formulas[0]:
            return formula, used  # It is not worth the counts at its witness.
        sorts = lemmas.sorts_of(formula)
        point = [t.symbol(f"focus {used + place}", sort) for place, sort in enumerate(sorts)]
        body = t.body_at(formula, point)
        read = (x for x in t.subterms(body) if x.kind == "sum" or x.data in self._totals)
        mentioned = set(t.subterms(*read))
        self._focus |= dict.fromkeys(x for x in point if x in mentioned)
        return self._skolemized(body, True, used + len(point))

    def _scan(self, term: Term, is_positive: bool) -> None:
        """Gives each hidden `exists` a witness where it is needed true, or notes it as a `\\A`."""
        if (term, is_positive) in self._seen or term.kind == "witness" or not term.height:
            return
        self._seen.add((term, is_positive))
        if term in self._false:
            return
        if t.is_over_a_sum(term) and is_positive:
            self._facts[lemmas.has_a_witness(term)] = None
            self._focus |= dict.fromkeys(t.witnesses(term))
            self._scan(t.body_at(term, t.witnesses(term)), True)
        elif t.is_over_a_sum(term):
            self._universals.append(term)
        elif term.kind in ("not", "and", "exists"):
            for arg in term.args:
                self._scan(arg, is_positive != (term.kind == "not"))
        else:
            for arg, sign in itertools.product(term.args, (True, False)):
                self._scan(arg, sign)

    def _about_counts(self) -> Iterator[Term]:
        """Yields a Venn diagram for the counts that mention each term of the focus, or none."""
        groups: dict[object, list[Term]] = defaultdict(list)
        hidden = {sort for universal in self._universals for sort in lemmas.sorts_of(universal)}
        for count in t.in_order({x for x, _ in self._seen if lemmas.is_a_count(x) and not x.free}):
            parts = t.subterms(count, is_leaf=self._focus.__contains__)
            for about in [x for x in parts if x in self._focus and x.sort in hidden] or [t.TRUE]:
                groups[lemmas.sorts_of(count), about].append(count)
        for counts in groups.values():
            if rows := self._regions(counts):
                yield from (facts := list(lemmas.venn(counts, rows)))
                # A region is hidden too, if its test has a count of its own.
                within = t.subterms(*facts, is_leaf=lambda term: term.kind in t.BINDERS)
                yield from map(lemmas.has_a_witness, filter(t.is_over_a_sum, within))

    def _regions(self, counts: Sequence[Term]) -> list[list[bool]] | None:
        """Lists the combinations of the counts that one point can be in, unless they are many."""
        sorts = lemmas.sorts_of(counts[0])
        point = [t.symbol(f"point {place}", sort) for place, sort in enumerate(sorts)]
        tests, rows = [lemmas.is_counted(count, point) for count in counts], list[list[bool]]()
        solver = FirstOrderSolver(self._plain, LIMITS.every_size.question_rlimit)
        solver.require(t.both(t.any_of(tests), *map(t.negation, self._false)))
        # What is said of all points, such as that two sets are disjoint, leaves fewer regions.
        for part in (part for formula in self._formulas for part in t.conjuncts(formula)):
            if (inner := t.negation(part)).kind == "exists" and inner.height == 1:
                columns = ([x for x in point if x.sort == s] for s in lemmas.sorts_of(inner))
                for own in itertools.product(*columns):
                    solver.require(t.negation(t.body_at(inner, own)))
        while solver.is_possible([]):
            if len(rows) == LIMITS.every_size.regions:
                return None
            rows.append([bool(solver.value(test)) for test in tests])
            solver.require(t.negation(t.all_equal(tests, (t.literal(x, BOOL) for x in rows[-1]))))
        return rows
