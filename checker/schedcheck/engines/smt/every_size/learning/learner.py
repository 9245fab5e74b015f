"""Finding a short clause that is true in every sample and false in a given state.

A state and a choice of some of its nodes give each feature a value, and those values are a row (see
`tables.py`). A beam search picks a few literals that are true in a row of the given state, but are
never all true in a row of the samples. Their conjunction is called a cube, and its negation is the
clause. As in DistAI and endive, the clause is only a guess, to be proved or dropped.
"""

import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.engines.smt.every_size.family import SizedCheck
from schedcheck.engines.smt.every_size.learning import features as f
from schedcheck.engines.smt.every_size.learning.features import (
    ClauseVariable,
    Feature,
    FeatureVocabulary,
)
from schedcheck.engines.smt.every_size.learning.tables import FeatureTable, Form, Numbers, grouped
from schedcheck.engines.smt.every_size.samples import Sampled
from schedcheck.limits import LIMITS
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import Bind, Binder, Node
from schedcheck.tla.values import FALSE, State

# A clause is worse by this much for each variable, each further term of a linear form, and each
# literal that reads a variable which the obligation does not.
_VARIABLE_COST, _TERM_COST, _IRRELEVANCE_COST = 0.4, 0.3, 1.5

# A bound on counts alone is most often true only of small sizes, unless it speaks of a majority.
_COUNTING_COST = 1.5

# Random runs seldom reach a true extreme, so a comparison that under a tenth of their rows pass
# is most often an accident. But a bound that a quarter of them meet exactly is a conservation law.
_RARE_SHARE, _ACCIDENT_COST = 0.1, 3
_TIGHT_SHARE, _LAW_COST = 0.25, 0.1


class Inequality(NamedTuple):
    """A literal says that a linear form is at least a bound, or that it is less."""

    terms: tuple[tuple[int, Feature], ...]
    bound: int
    is_at_least: bool


class Clause(NamedTuple):
    """A clause says that no distinct members make all the literals true."""

    variables: tuple[ClauseVariable, ...]
    cube: frozenset[Inequality]


class _Option(NamedTuple):
    """A literal that a cube may use. `rows` has a bit for each sampled row in which it is true."""

    rows: int
    cost: float
    form: Form
    bound: int
    is_at_least: bool


class QuantifiedLearner:
    """Learns clauses from the samples of a few sizes."""

    def __init__(
        self,
        vocabulary: FeatureVocabulary,
        samples: Sequence[Sampled],
        budget: SolverBudget,
        counts: bool,
    ) -> None:
        self._samples, self._budget, self._variables = samples, budget, vocabulary.variables
        # With no sum there is nothing to conserve, and a rare bound is often a timer's.
        self._seeks_laws = counts and not samples[0].is_exhausted
        self.features = list(vocabulary.features)
        self._groups = grouped(self.features, self._variables)
        self._tables: dict[tuple[ClauseVariable, ...], FeatureTable] = {}
        self._forms: dict[FeatureTable, dict[Form, tuple[int, int]]] = {}
        self._assumed: list[tuple[SizedCheck, Sequence[State]]] = []
        self.dropped: set[Clause] = set()
        self._quantifiable, self._sizes = vocabulary.quantifiable, vocabulary.sizes
        # Each of these gives further features, which are costly and seldom needed.
        self._reserves = [self._quantified, self._counts]
        if counts:
            self._reserves.reverse()
            self._widen()

    def _widen(self) -> None:
        more = list(self._reserves.pop(0)())
        self.features += more
        self._groups += grouped(more, self._variables)
        self._tables.clear()

    def _quantified(self) -> Iterator[Feature]:
        return (own for pair in self._quantifiable for own in f.quantified(*pair))

    def _counts(self) -> Iterator[Feature]:
        """Yields the counts of the nodes that pass the tests about one node."""
        yield from self._sizes
        for variable in dict.fromkeys(x for x, _ in self._quantifiable):
            tests = [
                test for x, test in self._quantifiable if x is variable and len(test.node.free) == 1
            ]
            table = FeatureTable([variable], grouped(tests, [variable]), self._budget)
            table.add(self._samples[0].size, self._samples[0].states)
            columns = [table.column(((place, 1),)) for place in range(len(table.features))]
            varied = [
                test for test, own in zip(table.features, columns, strict=True) if len(own) > 1
            ]
            yield from f.counts(variable, varied)

    def assume_reachable(self, size: SizedCheck, states: Sequence[State]) -> None:
        """Takes these states for samples too, since no clause can keep them out."""
        self._assumed.append((size, states))
        for table in self._tables.values():
            table.add(size, states)

    def _table(self, variables: tuple[ClauseVariable, ...]) -> FeatureTable:
        if variables not in self._tables:
            table = self._tables[variables] = FeatureTable(variables, self._groups, self._budget)
            for sample in self._samples:
                if sample is self._samples[-1]:
                    self._forms[table] = _ranges(table)
                rows = len(sample.states) * len(table.bindings(sample.size))
                table.add(sample.size, sample.states[:: 1 + rows // LIMITS.every_size.rows])
            for size, states in self._assumed:
                table.add(size, states)
        return self._tables[variables]

    def _lists_of_variables(self, count: int) -> Iterator[tuple[ClauseVariable, ...]]:
        for chosen in itertools.combinations(self._variables, count):
            ranks = {(x.domain, x.rank) for x in chosen}
            if all(not x.rank or (x.domain, x.rank - 1) in ranks for x in chosen):
                yield chosen

    def clause(self, size: SizedCheck, state: State, relevant: Collection[int]) -> Clause | None:
        """Returns the best clause that rules the state out. It prefers the `relevant` variables."""
        while True:
            best, cost = self._best(size, state, relevant)
            if cost <= LIMITS.every_size.poor_clause or not self._reserves:
                return best
            self._widen()

    def _best(
        self, size: SizedCheck, state: State, relevant: Collection[int]
    ) -> tuple[Clause | None, float]:
        best, least = None, float("inf")
        for count in range(LIMITS.every_size.clause_variables + 1):
            if least <= LIMITS.every_size.good_clause + count * _VARIABLE_COST - (count < 2) * 2:
                break
            # More features are cheaper to try than a fourth variable.
            if count > 3 and (best or self._reserves):
                break
            for variables in self._lists_of_variables(count):
                table, extra = self._table(variables), count * _VARIABLE_COST
                for row in itertools.islice(table.new_rows(size, state), LIMITS.every_size.cubes):
                    options = self._options(table, row, relevant)
                    for cost, chosen in self._covers(table, options, least - extra):
                        clause = _clause(table, _weakened(table, chosen))
                        if clause not in self.dropped and cost + extra < least:
                            best, least = clause, cost + extra
        return best, least

    def _options(
        self, table: FeatureTable, row: Numbers, relevant: Collection[int]
    ) -> list[_Option]:
        """Returns the literals that are true in the row, and false in some row of the samples."""
        costs = [
            feature.cost + (0 if all(x in relevant for x in feature.reads) else _IRRELEVANCE_COST)
            for feature in table.features
        ]
        found: dict[int, _Option] = {}
        for form, (low, high) in self._forms[table].items():
            value = sum([factor * row[place] for place, factor in form])
            cost = max([costs[place] for place, _ in form]) + _TERM_COST * (len(form) - 1)
            if all(table.features[place].is_a_count and k < 2 for place, k in form):
                cost += _COUNTING_COST
            # A bound beyond what the smaller sizes reached would be true only of the largest.
            for bound, is_at_least in ((min(value, high + 1), True), (max(value + 1, low), False)):
                rows = table.at_least(form, bound) ^ (0 if is_at_least else table.everything)
                own = cost
                if self._seeks_laws and table.features[form[0][0]].is_number:
                    if not rows and _is_a_law(table, form, is_at_least):
                        own = _LAW_COST * len(form)
                    elif rows.bit_count() < _RARE_SHARE * table.everything.bit_count():
                        own += _ACCIDENT_COST
                if rows != table.everything and (rows not in found or own < found[rows].cost):
                    found[rows] = _Option(rows, own, form, bound, is_at_least)
        self._budget.spend(4 * len(self._forms[table]))
        return list(found.values())

    def _covers(
        self, table: FeatureTable, options: Sequence[_Option], limit: float
    ) -> list[tuple[float, Sequence[_Option]]]:
        """Returns some sets of the literals that no row has together, and that cost less."""
        common = table.everything
        for option in options:
            common &= option.rows
        if common:
            return []
        found: list[tuple[float, Sequence[_Option]]] = []
        beam: list[tuple[int, float, tuple[_Option, ...]]] = [(table.everything, 0, ())]
        for _ in range(LIMITS.every_size.clause_literals):
            longer: dict[int, tuple[float, tuple[_Option, ...]]] = {}
            for rows, so_far, chosen in beam:
                cheap = [option for option in options if so_far + option.cost < limit]
                self._budget.spend(len(cheap) * (1 + rows.bit_length() // 4096))
                for option in cheap:
                    cost, left = so_far + option.cost, rows & option.rows
                    if not left:
                        found.append((cost, (*chosen, option)))
                    elif cost + 1 < limit and left != rows and cost < longer.get(left, (limit,))[0]:
                        longer[left] = cost, (*chosen, option)
            if found:
                break
            ranked = sorted(longer, key=lambda left: left.bit_count() * 2 ** longer[left][0])
            beam = [(left, *longer[left]) for left in ranked[: LIMITS.every_size.beam]]
        return sorted(found, key=lambda item: item[0])[: LIMITS.every_size.beam]


def _ranges(table: FeatureTable) -> dict[Form, tuple[int, int]]:
    """Returns the linear forms that literals may use, each with the range of its values so far."""
    # A bound on a size alone would only describe the samples.
    sizes = [place for place, feature in enumerate(table.features) if feature.node.is_constant]
    forms: list[Form] = [
        ((place, 1),) for place in range(len(table.features)) if place not in sizes
    ]
    numbers = [place for place, feature in enumerate(table.features) if feature.is_number]
    plain = [place for place in numbers if table.features[place].cost < f.PAIR_COST]
    forms += [((one, 2), (size, -1)) for one in plain for size in sizes if one not in sizes]
    for one, two in itertools.combinations(numbers, 2):
        if one in sizes and two in sizes:
            continue
        if one in plain or two in plain:
            forms.append(((one, 1), (two, -1)))
        if one in plain and two in plain:
            forms.append(((one, 1), (two, 1)))
    if len(plain) > LIMITS.every_size.summed_numbers:
        # A node's capacity is most likely the sum of two of its other numbers.
        for capacity in (place for place in plain if table.features[place].is_given):
            about = table.features[capacity].node.free
            own = [
                x for x in plain if table.features[x].node.free == about and table.features[x].reads
            ]
            forms += [
                ((one, 1), (two, 1), (capacity, -1)) for one, two in itertools.combinations(own, 2)
            ]
        # A conservation law most likely relates totals over the whole state.
        plain = [place for place in plain if _is_a_total(table.features[place])]
    if len(plain) <= LIMITS.every_size.summed_numbers:
        for places in itertools.combinations(plain, 3):
            signs = itertools.product([1], (1, -1), (1, -1))
            forms += [tuple(zip(places, own, strict=True)) for own in signs]
    columns = ((form, table.column(form)) for form in forms[: LIMITS.every_size.linear_forms])
    return {form: (min(own, default=0), max(own, default=0)) for form, own in columns}


def _is_a_total(feature: Feature) -> bool:
    return not (feature.is_a_count or feature.is_a_summand or feature.node.free)


def _is_a_law(table: FeatureTable, form: Form, is_upper: bool) -> bool:
    """Says whether the samples' bound on a form is often met, or only keeps a number natural."""
    features, column = [table.features[place] for place, _ in form], table.column(form)
    if not column or any(x.is_a_count for x in features):
        return False
    extreme = max(column) if is_upper else min(column)
    is_natural = len(form) == 1 and not is_upper and extreme == 0
    return is_natural or column[extreme].bit_count() >= _TIGHT_SHARE * table.everything.bit_count()


def _weakened(table: FeatureTable, chosen: Sequence[_Option]) -> list[_Option]:
    """Makes the cube rule out more, by dropping or loosening literals while no sample fits it."""
    kept = list(chosen)
    for option in sorted(chosen, key=lambda option: -option.cost):
        kept.remove(option)
        others = table.everything
        for other in kept:
            others &= other.rows
        values = [value for value, rows in table.column(option.form).items() if rows & others]
        if values:
            bound = max(values) + 1 if option.is_at_least else min(values)
            rows = table.at_least(option.form, bound) ^ (
                0 if option.is_at_least else table.everything
            )
            kept.append(option._replace(rows=rows, bound=bound))
    return kept


def _clause(table: FeatureTable, chosen: Sequence[_Option]) -> Clause:
    cube = frozenset(
        Inequality(tuple((k, table.features[place]) for place, k in o.form), o.bound, o.is_at_least)
        for o in chosen
    )
    used = {
        bound for literal in cube for _, feature in literal.terms for bound in feature.node.free
    }
    return Clause(tuple(x for x in table.variables if x.bound in used), cube)


def formula(clause: Clause, features: Sequence[Feature]) -> Node:
    """Writes a clause in TLA+, with its literals in the order of the features."""

    def order(literal: Inequality) -> tuple[object, ...]:
        return [(features.index(x), k) for k, x in literal.terms], literal.bound

    # The conclusion reads best if it is a test with no negation, or else a comparison.
    def is_last(literal: Inequality) -> int:
        return 1 if literal.terms[0][1].is_number else 0 if literal.is_at_least else 2

    parts = sorted(sorted(clause.cube, key=order), key=is_last)
    used = clause.variables
    pairs = (pair for pair in itertools.combinations(used, 2) if pair[0].domain is pair[1].domain)
    differ = [f.op(Operator.NOT, f.op(Operator.EQ, a.node, b.node)) for a, b in pairs]
    if not parts:
        return f.const(FALSE)
    premises = [*differ, *map(_written, parts[:-1])]
    last = _written(parts[-1]._replace(is_at_least=not parts[-1].is_at_least))
    body = f.op(Operator.IMPLIES, f.conjunction(premises), last) if premises else last
    binders = tuple(Binder((x.bound,), False, x.domain.node) for x in used)
    return Bind(f.NOWHERE, Quantifier.FORALL, binders, body) if used else body


def _written(literal: Inequality) -> Node:
    if not (first := literal.terms[0][1]).is_number:
        return first.node if literal.is_at_least else f.op(Operator.NOT, first.node)
    name, bound = (
        (Operator.GE, literal.bound) if literal.is_at_least else (Operator.LE, literal.bound - 1)
    )
    sides = []
    for sign in (1, -1):
        parts = [
            x.node if k == sign else f.op(Operator.MULTIPLY, f.const(abs(k)), x.node)
            for k, x in literal.terms
            if k * sign > 0
        ]
        side = parts[0] if parts else f.const(bound)
        for part in parts[1:]:
            side = f.op(Operator.ADD, side, part)
        sides.append(side)
    left, right = sides
    if any(factor < 0 for factor, _ in literal.terms) and bound:
        if bound == (1 if literal.is_at_least else -1):
            return f.op(Operator.GT if literal.is_at_least else Operator.LT, left, right)
        right = f.op(Operator.ADD if bound > 0 else Operator.SUBTRACT, right, f.const(abs(bound)))
    return f.op(name, left, right)
