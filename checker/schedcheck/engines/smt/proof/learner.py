"""Finding short clauses that are true in every sample and false in a given state.

Such a clause is a hitting set: of the literals that are false in the state, it needs one that is
true in each sample. A depth-first search with a limit on its branches finds the small ones. They
are only guesses, which the prover goes on to prove or to drop.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from schedcheck.backends.python.evaluator import Bindings, Evaluator
from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.engines.smt.proof.predicates import Clause, Predicate, Template
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import CheckerError, OutOfWork
from schedcheck.tla.printing import in_reading_order
from schedcheck.tla.tree import walk
from schedcheck.tla.values import Fcn, State, Value, function

# In a budget's units: a call of the evaluator, a node of the formula, and an element it lists.
_CALL_WORK, _NODE_WORK, _ELEMENT_WORK = 4.0, 0.2, 1.5
_BRANCH_WORK, _RENAMING_WORK = 5, 10


def _bits(number: int) -> Iterator[int]:
    while number:
        yield (number & -number).bit_length() - 1
        number &= number - 1


def _mask(numbers: Iterable[int]) -> int:
    return sum(1 << number for number in numbers)


def _numbered(state: State, values: dict[Value, int]) -> State:
    """A number for each value, so that it is hashed once and not for each template."""
    return tuple([values.setdefault(value, len(values)) for value in state])


def affordable(
    evaluator: Evaluator, templates: Sequence[Template], samples: Sequence[State], work: int
) -> dict[Template, float]:
    """Returns the cheapest templates that fit in the work, each with the cost of one evaluation."""
    each, costs, values = {}, {}, dict[Value, int]()
    numbered = [(_numbered(state, values), state) for state in samples]
    for template in templates:
        distinct = list({template.view(key): state for key, state in numbered}.values())
        calls = len(distinct) * template.size
        each[template] = _cost(evaluator, template, distinct[-3:], work / calls)
        costs[template] = each[template] * calls
    cheapest = sorted(templates, key=costs.__getitem__)
    spent = itertools.accumulate(costs[template] for template in cheapest)
    kept = {template for template, total in zip(cheapest, spent, strict=True) if total <= work}
    return {template: each[template] for template in templates if template in kept}


def _cost(evaluator: Evaluator, template: Template, states: Sequence[State], most: float) -> float:
    """Estimates the cost of one evaluation from a few. It is infinite if that exceeds `most`."""
    cases = [*itertools.islice(itertools.product(*template.ranges), 2)]
    meter, count = evaluator.run.meter, len(states) * len(cases)
    before = meter.spent
    try:
        with evaluator.work_limit(math.ceil(count * most / _ELEMENT_WORK)):
            for state, args in itertools.product(states, cases):
                _holds(evaluator, template, state, template.bindings(args))
    except OutOfWork:
        return math.inf
    nodes = sum(1 for _ in walk(template.node))
    return _CALL_WORK + _NODE_WORK * nodes + _ELEMENT_WORK * (meter.spent - before) / count


def _holds(evaluator: Evaluator, template: Template, state: State, bindings: Bindings) -> bool:
    try:
        return evaluator.holds(template.node, state, (), bindings)
    except OutOfWork:
        raise
    except CheckerError:
        return False


class Learner:
    """Holds each predicate's truth in each sample, as bits of integers by row and by column."""

    def __init__(
        self, evaluator: Evaluator, templates: dict[Template, float], budget: SolverBudget
    ) -> None:
        """`templates` has the work of one evaluation of each."""
        self._evaluator, self._costs, self._budget = evaluator, templates, budget
        self.predicates = predicates = [
            Predicate(template, args)
            for template in templates
            for args in itertools.product(*template.ranges)
        ]
        self._numbers = {predicate: number for number, predicate in enumerate(predicates)}
        self._instances: dict[Template, list[tuple[int, Bindings]]] = defaultdict(list)
        for number, (template, args) in enumerate(predicates):
            self._instances[template].append((1 << number, template.bindings(args)))
        self._tiers = [
            _mask(n for n, item in enumerate(predicates) if item.template.doubt <= doubt)
            for doubt in sorted({template.doubt for template in templates})
        ]
        self._truths: dict[tuple[Template, State], int] = {}
        self._values: dict[Value, int] = {}
        self._rows: list[int] = []
        self._columns = [0] * len(predicates)
        self._everywhere = 0

    def _row(self, state: State) -> int:
        row, numbered = 0, _numbered(state, self._values)
        for template, instances in self._instances.items():
            key = template, template.view(numbered)
            if key not in self._truths:
                self._budget.spend(math.ceil(self._costs[template] * len(instances)))
                self._truths[key] = sum(
                    bit for bit, each in instances if _holds(self._evaluator, template, state, each)
                )
            row |= self._truths[key]
        return row

    def add_samples(self, states: Sequence[State]) -> None:
        rows = [*dict.fromkeys(map(self._row, states)).keys() - set(self._rows)]
        if not self.predicates:
            return
        as_text = [f"{row:0{len(self.predicates)}b}" for row in reversed(rows)]
        for number, column in enumerate(reversed([*zip(*as_text, strict=True)])):
            self._columns[number] |= int("".join(column), 2) << len(self._rows)
        self._rows += rows
        self._everywhere = (1 << len(self._rows)) - 1

    def _where(self, number: int, sign: bool) -> int:
        return self._columns[number] ^ (0 if sign else self._everywhere)

    def agrees_with_samples(self, clause: Clause) -> bool:
        true = 0
        for predicate, sign in clause:
            number = self._numbers.get(predicate)
            true |= 0 if number is None else self._where(number, sign)
        return true == self._everywhere

    def excluding(self, state: State, preferred: int, rejected: set[Clause]) -> Iterator[Clause]:
        """Yields clauses that rule the state out: first the short ones, of the preferred
        predicates.
        """
        row = self._row(state)
        where = [self._where(n, not row >> n & 1) for n in range(len(self.predicates))]
        units = {number for number, true in enumerate(where) if true == self._everywhere}
        rounds = [(tier & preferred, LIMITS.learning.literals - 1) for tier in self._tiers]
        for allowed, longest in dict.fromkeys(
            [*rounds, ((1 << len(where)) - 1, LIMITS.learning.literals)]
        ):
            # One of the literals that agree on all the samples is kept. So is every literal that is
            # a clause by itself.
            kinds = {
                where[n] if n not in units else -n - 1: 1 << n for n in [*_bits(allowed)][::-1]
            }
            allowed = sum(kinds.values())
            differences = [(other ^ row) & allowed for other in self._rows]
            for length in range(1, longest + 1):
                search = _CoverSearch(where, differences)
                found = search.covers(self._everywhere, length, _mask(units) if length > 1 else 0)
                covers = [*itertools.islice(found, LIMITS.learning.covers)]
                self._budget.spend(len(where) + len(differences) + _BRANCH_WORK * search.branches)
                clauses = (
                    tuple((self.predicates[n], not row >> n & 1) for n in sorted(cover))
                    for cover in sorted(covers, key=search.evidence, reverse=True)
                    if len(cover) == length and search.evidence(cover)
                )
                fresh = (clause for clause in clauses if clause not in rejected)
                yield from itertools.islice(fresh, LIMITS.learning.best_covers)

    def orbit(self, clause: Clause) -> list[Clause]:
        """Returns the clause and its images under swaps of nodes, as far as the samples agree."""
        sorts = {
            scalar: alike
            for (template, args), _ in clause
            for arg, domain in zip(args[: template.indexes], template.ranges, strict=False)
            for scalar, alike in _scalars(arg, domain)
        }
        found = {clause: None}
        for scalar, alike in sorts.items():
            pairs = itertools.islice(
                itertools.product(list(found), alike), LIMITS.learning.orbit_swaps
            )
            for member, other in pairs:
                swap = {scalar: other, other: scalar}
                renamed = [(Predicate(t, _swapped(args, swap)), sign) for (t, args), sign in member]
                self._budget.spend(_RENAMING_WORK)
                if all(predicate in self._numbers for predicate, _ in renamed):
                    image = tuple(sorted(renamed, key=lambda literal: self._numbers[literal[0]]))
                    if self.agrees_with_samples(image):
                        found[image] = None
        return list(found)


class _CoverSearch:
    """A clause is a set of literals of which each sample has one."""

    def __init__(self, where: Sequence[int], differences: Sequence[int]) -> None:
        self._where = where
        # A sample close to the state leaves few literals to try.
        self._nearest = sorted(enumerate(differences), key=lambda item: item[1].bit_count())
        self.branches = 0

    def covers(self, missing: int, length: int, tried: int = 0) -> Iterator[tuple[int, ...]]:
        self.branches += 1
        left = (literals for sample, literals in self._nearest if missing >> sample & 1)
        options = next(left, 0) & ~tried if self.branches < LIMITS.learning.cover_branches else 0
        # A last literal must be true in all the samples that are left, so a few narrow it down.
        for literals in itertools.islice(left, 8 if length == 1 and options else 0):
            options &= literals
        for number in _bits(options):
            tried |= 1 << number
            if not (rest := missing & ~self._where[number]):
                yield (number,)
            elif length > 1:
                yield from ((number, *more) for more in self.covers(rest, length - 1, tried))

    def evidence(self, cover: tuple[int, ...]) -> int:
        """Counts the samples that need the least used literal. Few suggest a chance fit."""
        counts = []
        for number in cover:
            alone = self._where[number]
            for other in cover:
                alone &= -1 if other == number else ~self._where[other]
            counts.append(alone.bit_count())
        return min(counts)


def _scalars(value: Value, domain: Sequence[Value]) -> Iterator[tuple[Value, Sequence[Value]]]:
    """Each scalar in the value, with those found at its place in the rest of the domain."""
    if type(value) not in (tuple, Fcn):
        yield value, [item for item in domain if type(item) is type(value)]
        return
    for key in range(len(value)) if type(value) is tuple else in_reading_order(value):
        alike = [
            d[key]
            for d in domain
            if type(d) is type(value) and len(d) == len(value) and (type(d) is tuple or key in d)
        ]
        yield from _scalars(value[key], list(dict.fromkeys(alike)))


def _swapped(value: Value, swap: dict[Value, Value]) -> Value:
    if type(value) is tuple:
        return tuple([_swapped(item, swap) for item in value])
    if type(value) is Fcn:
        return function({key: _swapped(item, swap) for key, item in value.items()})
    return swap.get(value, value)
