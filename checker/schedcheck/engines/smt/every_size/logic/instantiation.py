"""Showing that formulas contradict each other at every size.

Z3 gets the formulas, in which it cannot look into a binder, and some of the valid facts of
`lemmas.py`. So a contradiction is real whichever facts were picked, and this module decides only
whether one is found. A quantifier is instantiated with the terms that occur where its variable
does, as in Ge and de Moura's complete instantiation, for a bounded number of generations. Facts
about sums are added as Z3's examples call for them. If that fails, Z3 gets the quantifiers too.

An example is a model that Z3 has found of the formulas and the facts so far. A term's generation is
0 if it is in the formulas, and one more than that of the terms which an instantiation made it from.

A sum is split into its terms at the points that the formulas mention, and a sum over all other
points, which is called its rest. A step that changes one node usually leaves the rest the same
term, so Z3 can compare the sums before and after the step by arithmetic alone.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from schedcheck.engines.smt.every_size.logic import lemmas
from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.lemmas import (
    Background,
    Combination,
    Point,
    Sorts,
    sorts_of,
)
from schedcheck.engines.smt.every_size.logic.quantified import QuantifiedQuestion
from schedcheck.engines.smt.every_size.logic.solver import Context, FirstOrderSolver
from schedcheck.engines.smt.every_size.logic.terms import BOOL, INT, Term
from schedcheck.limits import LIMITS

_INSTANCE_WORK = 60


class Refuter:
    """Shows formulas about one spec contradictory, and remembers its instances and answers."""

    def __init__(self, context: Context, background: Background, generations: int) -> None:
        self.context, self.background, self.generations = context, background, generations
        self._quantified: Context | None = None
        self._instances: dict[tuple[Term, Point], Term] = {}
        self._cores: dict[Term, list[set[Term]]] = defaultdict(list)  # by the first formula
        self.lead_of_z3 = 0  # Letting Z3 instantiate first would have saved this much work.
        self._failed: set[frozenset[Term]] = set()

    @property
    def z3_leads(self) -> bool:
        return self.lead_of_z3 > LIMITS.every_size.patience

    def refute(self, formulas: Sequence[Term]) -> set[Term] | None:
        """Returns some of the formulas that contradict each other, or None if that is not shown."""
        asked, cores = frozenset(formulas), self._cores[formulas[0]]
        core = next((known for known in cores if known <= asked), None)
        if core is None and asked not in self._failed:
            if (core := self._refute(formulas)) is None:
                self._failed.add(asked)
            else:
                cores.append(core)
        return core

    def _refute(self, formulas: Sequence[Term]) -> set[Term] | None:
        """Tries both ways to instantiate. Z3's goes first once that would have saved much work."""
        budget, patience = self.context.budget, LIMITS.every_size.patience
        started, z3_leads = budget.spent, self.z3_leads
        if z3_leads and (core := self._with_quantifiers(formulas, ())) is not None:
            return core
        wasted, started, is_tried = budget.spent - started, budget.spent, z3_leads
        question = _Question(self, formulas)
        for generation in range(self.generations):
            is_hurried = z3_leads or (self.generations > 1 and not is_tried)
            until = started + patience if is_hurried else math.inf
            if (core := question.refute(generation, until)) is not None:
                self.lead_of_z3 -= wasted
                return core
            # Z3's own instantiation is better at chains of witnesses, but knows little of sums.
            if not is_tried and (generation == 1 or budget.spent > until):
                lost, is_tried = budget.spent - started, True
                if (core := self._with_quantifiers(formulas, question.background)) is not None:
                    self.lead_of_z3 += lost
                    return core
            if generation == 1 and not question.has_sums:
                break
        return None

    def _with_quantifiers(
        self, formulas: Sequence[Term], known: Iterable[Term]
    ) -> set[Term] | None:
        self._quantified = self._quantified or Context(self.context.budget, True)
        # A test within the claim, such as whether the step fails, is often best refuted by itself.
        bodies = (term.args[0] for term in t.subterms(formulas[0]) if term.kind in t.BINDERS)
        cores = {
            test: core - {test}
            for test in t.in_order(filter(t.is_over_a_sum, t.subterms(*bodies)))
            if (core := self.refute([test, *formulas[1:]])) is not None
        }
        question = QuantifiedQuestion(self._quantified, self.context, formulas, cores.keys())
        core = question.refute(self.background, known, self.generations)
        return None if core is None else core.union(*cores.values())

    def instance(self, existential: Term, point: Point) -> Term:
        if (key := (existential, point)) not in self._instances:
            self._instances[key] = lemmas.follows_from(existential, point)
        self.context.budget.spend(_INSTANCE_WORK)
        return self._instances[key]


class _Question:
    """One attempt to refute some formulas. It gives its solver more facts in each round."""

    def __init__(self, refuter: Refuter, formulas: Sequence[Term]) -> None:
        self._refuter, self._formulas = refuter, formulas
        self._solver = FirstOrderSolver(refuter.context, LIMITS.every_size.question_rlimit)
        self._seen: set[tuple[Term, bool]] = set()
        # A term's generation counts the instantiations that led to it.
        self._generations: dict[Term, int] = {}
        # These are the terms of each open set, and the integers at each place of each symbol.
        self._known: dict[Hashable, dict[Term, None]] = defaultdict(dict)
        self._universals: list[Term] = []
        self._unwitnessed: list[Term] = []  # These get a witness once an example needs one.
        self._instantiated: set[tuple[Term, Point]] = set()
        self._triggers: dict[tuple[Term, Term], tuple[list[tuple[Hashable, Term]], list[Term]]] = {}
        self._sums: dict[Term, None] = {}
        self._split: set[Term] = set()
        self._points: dict[Sorts, list[Point]] = {}
        self._rests: dict[Sorts, dict[Term, None]] = defaultdict(dict)
        self._generic: dict[Sorts, Point] = {}  # These new constants stand for any one point.
        self._combined: set[Term] = set()
        self.background: dict[Term, None] = {}
        for formula in formulas:
            self._scan(formula, True, 0)

    @property
    def has_sums(self) -> bool:
        return bool(self._sums)

    def refute(self, generation: int, until: float) -> set[Term] | None:
        """It starts no further round once the work that is spent has passed `until`."""
        for _ in range(LIMITS.every_size.rounds):
            if self._refuter.context.budget.spent > until:
                break
            self._instantiate(generation)
            if self._split_sums():
                self._instantiate(generation)
            is_possible = self._solver.is_possible(self._formulas)
            if not is_possible:
                return None if is_possible is None else self._solver.core()
            if not (self._add_witnesses(generation) or self._add_a_fact_about_sums(until)):
                break
        return None

    def _add(self, fact: Term, generation: int) -> None:
        self._solver.require(fact)
        self._scan(fact, True, generation)

    def _scan(self, term: Term, is_positive: bool, generation: int) -> None:
        """Notes the terms in a formula, and the binders that it needs to be true or false."""
        if (term, is_positive) in self._seen:
            return
        self._seen.add((term, is_positive))
        self._generations.setdefault(term, generation)
        match term.kind:
            case "not":
                self._scan(term.args[0], not is_positive, generation)
            case "and":
                for arg in term.args:
                    self._scan(arg, is_positive, generation)
            case "exists" if is_positive and generation:
                self._unwitnessed.append(term)
            case "exists" if is_positive:
                self._add_about(term, lemmas.has_a_witness(term), generation)
            case "exists":
                self._universals.append(term)
            case "choice":
                self._add(lemmas.is_well_chosen(term), generation)
                self._add_background(lemmas.CHOICES)
            case "sum":
                self._sums[term] = None
                self._add_background(sorts_of(term))
            case "witness":
                self._known[term.sort][term] = None
            case _:
                for arg in term.args:
                    self._scan(arg, True, generation)
                    if arg.sort == BOOL:
                        self._scan(arg, False, generation)
        if term.kind == "symbol":
            self._add_background(term.data, term.args)
            for place, arg in enumerate(term.args):
                self._known[term.data, place][arg] = None
        if term.kind in ("symbol", "choice") and (term.sort != INT or not term.args):
            self._known[term.sort][term] = None

    def _add_about(self, existential: Term, fact: Term, generation: int) -> None:
        """Adds a fact that defines the `exists`, and so is no new use of it."""
        marks = {(existential, True), (existential, False)} - self._seen
        self._seen |= marks
        self._add(fact, generation)
        self._seen -= marks

    def _add_witnesses(self, most: int) -> bool:
        """Adds a witness for each `exists` that Z3's example takes as true. Says whether any."""
        ages = self._generations
        wanted = [x for x in self._unwitnessed if ages[x] <= most + 1 and self._solver.value(x)]
        self._unwitnessed = [x for x in self._unwitnessed if x not in wanted]
        for existential in wanted:
            self._add_about(existential, lemmas.has_a_witness(existential), ages[existential])
        return bool(wanted)

    def _add_background(self, key: str | Sorts, args: Sequence[Term] = ()) -> None:
        for schema in self._refuter.background.get(key, ()):
            if (fact := t.applied_to(schema, args)) not in self.background:
                self.background[fact] = None
                self._add(fact, 0)

    def _instantiate(self, most: int) -> None:
        """Instantiates each quantifier with all the terms up to this generation."""
        count = -1
        while count < len(self._instantiated):
            count = len(self._instantiated)
            for universal in self._universals:  # The list grows meanwhile.
                columns = [self._candidates(universal, name, most) for name in universal.data[0]]
                self._refuter.context.budget.spend(
                    sum(map(len, columns)) + math.prod(map(len, columns))
                )
                for point in itertools.product(*columns):
                    if len(self._instantiated) >= LIMITS.every_size.instances:
                        return
                    if (universal, point) not in self._instantiated:
                        self._instantiated.add((universal, point))
                        ages = (column[term] for column, term in zip(columns, point, strict=True))
                        fact = self._refuter.instance(universal, point)
                        self._add_about(universal, fact, 1 + max(ages))

    def _candidates(
        self, binder: Term, name: Term, most: int, with_bounds: bool = True
    ) -> dict[Term, int]:
        """Returns the terms to try for a bound variable, each with its generation."""
        ages = self._generations
        if name.sort != INT:
            found = {term: ages[term] for term in self._known[name.sort]}
            found = found or {t.symbol("some", name.sort): 0}
        else:
            if (binder, name) not in self._triggers:
                self._triggers[binder, name] = _triggers(binder.args[0], name)
            places, bounds = self._triggers[binder, name]
            found = {term: ages.get(term, ages[binder]) for term in bounds if with_bounds}
            # A sum that only measures an interval would be split at every integer in the state.
            for place, offset in places or [(INT, t.ZERO)] * (binder.kind != "sum"):
                for term in self._known[place]:
                    found.setdefault(t.minus(term, offset), ages[term])
        return {term: age for term, age in found.items() if age <= most}

    def _split_sums(self) -> bool:
        """Splits all the sums over the same sorts at the same points. Says whether any was new."""
        count = len(self._split)
        while new := [whole for whole in self._sums if whole not in self._split]:
            if any(map(self._realign, new)):
                continue
            for whole in new:
                sorts = sorts_of(whole)
                if sorts not in self._points:
                    self._points[sorts] = self._points_for([s for s in new if sorts_of(s) == sorts])
                    self._generic[sorts] = tuple(t.symbol(t.new_name("any"), s) for s in sorts)
                fact, rest = lemmas.split(whole, self._points[sorts])
                self._split |= {whole, rest}
                self._add(fact, self._generations[whole])
                if rest.kind == "sum" and sorts_of(rest) == sorts:
                    self._rests[sorts][rest] = None
                    if not self._is_generic(rest):
                        for term in (*self._generic[sorts], t.body_at(rest, self._generic[sorts])):
                            self._scan(term, True, 0)
            if len(self._split) > LIMITS.every_size.sums:
                break
        return count < len(self._split)

    def _realign(self, whole: Term) -> bool:
        """Trades a sum over `Tail(q)` for one with the indexes of q. Says whether it did."""
        if sorts_of(whole) != (INT,):
            return False
        offsets = {offset for _, offset in _triggers(whole.args[0], whole.data[0][0])[0]}
        if len(offsets) != 1 or t.ZERO in offsets:
            return False
        self._split.add(whole)
        self._add(t.equal(whole, lemmas.shifted(whole, *offsets)), self._generations[whole])
        return True

    def _points_for(self, sums: Sequence[Term]) -> list[Point]:
        """Returns the points that the formulas mention, with what a CHOOSE picks first."""
        points: dict[Point, None] = {}
        for with_bounds, whole in itertools.product((False, True), sums):
            columns = (self._candidates(whole, name, 0, with_bounds) for name in whole.data[0])
            points |= dict.fromkeys(itertools.product(*columns))
        ranked = sorted(points, key=lambda point: not all(x.kind == "choice" for x in point))
        return ranked[: LIMITS.every_size.split_points]

    def _is_generic(self, term: Term) -> bool:
        generic = {name for point in self._generic.values() for name in point}
        return not generic.isdisjoint(t.subterms(term))

    def _add_a_fact_about_sums(self, until: float) -> bool:
        """Adds a fact about sums that Z3's example breaks, and says whether it found one.

        If a linear combination of rests is positive, the same combination of their terms must be
        positive at some point. So for each one that is positive in the example, Z3 is asked for
        such a point, with the example held fixed. If it finds none, that fact is added. A point
        that it does find serves for many combinations, which saves most of the questions.
        """
        if not self._rests:
            return False
        solver, generic = self._solver, self._generic_terms()
        unknowns = (
            term for term in self._generations if term.kind in (*t.BINDERS, "symbol", "witness")
        )
        values = {term: solver.value(term) for term in unknowns if term not in generic}
        example = t.all_of(t.equal(term, t.literal(values[term], term.sort)) for term in values)
        for sorts, found in self._rests.items():
            rests = [rest for rest in found if rest in values]
            at_a_point = {rest: t.body_at(rest, self._generic[sorts]) for rest in rests}
            possible: list[dict[Term, int]] = []
            for combination in _combinations(rests):
                if any(_is_positive(combination, terms) for terms in possible):
                    continue
                if not _is_positive(combination, values) or t.linear(combination) in self._combined:
                    continue
                if self._refuter.context.budget.spent > until:
                    return False
                term = t.linear((factor, at_a_point[rest]) for factor, rest in combination)
                if not solver.is_possible([*self._formulas, example, t.less(t.ZERO, term)]):
                    self._combined.add(t.linear(combination))
                    self._add(lemmas.has_a_positive_term(combination), 0)
                    return True
                possible.append({rest: solver.value(at_a_point[rest]) for rest in rests})
        return False

    def _generic_terms(self) -> set[Term]:
        """Returns the terms that depend on the constants in `_generic`."""
        found = {name for point in self._generic.values() for name in point}
        for term in t.in_order(t.subterms(*self._generations)):  # Arguments come first.
            if not found.isdisjoint(term.args):
                found.add(term)
        return found


def _is_positive(combination: Combination, values: Mapping[Term, int]) -> bool:
    return sum(factor * values[rest] for factor, rest in combination) > 0


def _combinations(rests: Sequence[Term]) -> Iterator[Combination]:
    """Yields signed combinations, the shortest first. A sum may be taken more than once."""

    def each() -> Iterator[Combination]:
        for length in range(1, LIMITS.every_size.combined_sums + 1):
            for chosen in itertools.combinations_with_replacement(rests, length):
                distinct = list(dict.fromkeys(chosen))
                for signs in itertools.product((1, -1), repeat=len(distinct)):
                    pairs = zip(signs, distinct, strict=True)
                    yield [(sign * chosen.count(rest), rest) for sign, rest in pairs]

    return itertools.islice(each(), LIMITS.every_size.combinations)


def _triggers(body: Term, name: Term) -> tuple[list[tuple[Hashable, Term]], list[Term]]:
    """Returns the hints on which terms to try for an integer variable.

    The first list has each place where a symbol takes the variable plus some offset, as in
    `q[i + 1]`. The second has the terms that the variable is compared with, as in `i <= N`.
    """
    places: dict[tuple[Hashable, Term], None] = {}
    bounds: dict[Term, None] = {}
    for term in t.subterms(body):
        if name not in term.free:
            continue
        if term.kind == "symbol":
            for place, arg in enumerate(term.args):
                if arg.sort == INT and name in arg.free and not (offset := t.minus(arg, name)).free:
                    places[(term.data, place), offset] = None
        elif term.kind in ("nonpositive", "equal") and term.args[0].sort == INT:
            gap = t.minus(*term.args) if term.kind == "equal" else term.args[0]
            for root in (t.minus(name, gap), t.plus(name, gap)):
                if not root.free:
                    bounds[root] = None
    return list(places), list(bounds)
