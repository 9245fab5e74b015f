"""Turning a temporal property into questions for the kernel, each of which asks for a fair loop.

The negated property is split into cases. In each, fairness and the other conditions on what happens
infinitely often become Streett pairs, and only the rest becomes a Büchi automaton. The property
holds if no case has a loop.
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from schedcheck.backends.native.graph import TOO_INVOLVED, Acceptance, Pair, Probes
from schedcheck.backends.system import TransitionSystem
from schedcheck.limits import LIMITS
from schedcheck.search.temporal import (
    Grounding,
    Obligations,
    TemporalFormula,
    advances,
    conjuncts,
    negation,
    spelled_out,
)
from schedcheck.tla.errors import Location, Unsupported
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import Enabled, Let, Node


class Automaton:
    """A Büchi automaton, built as the kernel asks. A node is what the rest of a run must do."""

    def __init__(self, start: Obligations, bits: dict[int, int]) -> None:
        self._bits = bits
        self._nodes = {start: 0}
        self._obligations = [start]
        self._promises: dict[TemporalFormula, int] = {}
        self.accepts_all = not start
        self.label_bits = sum({1 << bits[test] for test in _tests_in(start)})

    def __call__(self, node: int, label: int) -> list[tuple[int, int]]:
        def truth(test: int) -> bool:
            return bool(label >> self._bits[abs(test)] & 1) == (test > 0)

        # Sorting keeps the loop that is found from depending on how Python hashes.
        options = advances(sorted(self._obligations[node]), truth)
        return [
            (self._node(o.remaining), sum(map(self._bit, sorted(o.postponed)))) for o in options
        ]

    def _node(self, obligations: Obligations) -> int:
        if obligations not in self._nodes:
            self._nodes[obligations] = len(self._obligations)
            self._obligations.append(obligations)
        return self._nodes[obligations]

    def _bit(self, promise: TemporalFormula) -> int:
        if (
            self._promises.setdefault(promise, len(self._promises))
            >= LIMITS.search.postponed_formulas
        ):
            raise Unsupported(TOO_INVOLVED)
        return 1 << self._promises[promise]


class LoopQuestion(Struct, frozen=True):
    """A run that the automaton accepts, and that meets the pairs, breaks the property."""

    name: str
    automaton: Automaton
    pairs: Sequence[Pair]

    @property
    def acceptance(self) -> Acceptance:
        return Acceptance(self.automaton, self.automaton.label_bits, self.pairs)


class Liveness:
    """Makes the search label each edge with the tests of the fairness and of the properties."""

    def __init__(self, system: TransitionSystem, probes: Probes) -> None:
        self._probes, self._grounding = probes, Grounding(system)
        self._bits: dict[int, int] = {}  # by the test's number
        self.fairness_goal = probes.goal(is_incidental=True)
        self._fairness = self._labelled(system.spec.behaviour.fairness, self.fairness_goal)

    def questions(self, item: Property, goal: int) -> list[LoopQuestion]:
        """Returns the property's cases. `goal` fails if one of its tests has no value."""
        parts = self._labelled(item.liveness, goal)
        cases = (case for part in parts for case in _disjuncts(negation(part)))
        return [self._question(item.name, [*self._fairness, *conjuncts([case])]) for case in cases]

    @property
    def condition_count(self) -> int:
        """The number of the spec's temporal conjuncts, once its quantifiers are expanded."""
        return len(self._fairness)

    def fair_runs(self, count: int) -> LoopQuestion:
        """Returns the question whether any run meets the first `count` conditions."""
        return self._question("", self._fairness[:count])

    def condition_at(self, index: int) -> Location | None:
        tests = (self._grounding.tests[test - 1] for test in _tests_in([self._fairness[index]]))
        return next((test.at for test in tests), None)

    def labels(self) -> Iterator[tuple[int, Node]]:
        return ((bit, self._grounding.tests[test - 1]) for test, bit in self._bits.items())

    def _labelled(self, formulas: Iterable[Node], goal: int) -> list[TemporalFormula]:
        grounded = [*conjuncts(map(self._grounding.ground, formulas))]
        pending = grounded[::-1]
        while pending:
            formula = pending.pop()
            if formula.kind in ("weak", "strong"):
                numbers = [part.test for part in formula.parts]
                enabled, taken = (self._grounding.tests[number - 1] for number in numbers)
                if (action := _enabled_action(enabled)) is None:
                    pending += formula.parts[::-1]
                    continue
                bit = self._probes.label_fairness(goal, enabled, taken, action)
                self._bits.update(zip(numbers, (bit, bit + 1), strict=True))
            elif formula.kind != "test":
                pending += formula.parts[::-1]
            elif (number := abs(formula.test)) not in self._bits:
                self._bits[number] = self._probes.label(goal, self._grounding.tests[number - 1])
        return grounded

    def _question(self, name: str, wanted: Sequence[TemporalFormula]) -> LoopQuestion:
        """Makes a pair of each formula that can be one, since each would double the automaton."""
        pairs = {formula: self._pair(formula) for formula in wanted}
        rest = frozenset(formula for formula, pair in pairs.items() if pair is None)
        return LoopQuestion(name, Automaton(rest, self._bits), [p for p in pairs.values() if p])

    def _pair(self, formula: TemporalFormula) -> Pair | None:
        """Returns the pair for `<>[]p \\/ []<>q`, which says that if ~p recurs, then so does q."""
        masks = [0, 0, 0, 0]
        persistent = []
        for part in _disjuncts(formula):
            if (test := _under_both(part, "always", "eventually")) is not None:
                masks[2 if test > 0 else 3] |= 1 << self._bits[abs(test)]
            elif (test := _under_both(part, "eventually", "always")) is not None:
                persistent.append(test)
                masks[1 if test > 0 else 0] |= 1 << self._bits[abs(test)]
            else:
                return None
        # Two triggers may recur on different edges.
        return Pair(*masks) if len(persistent) <= 1 else None


def _under_both(formula: TemporalFormula, outer: str, inner: str) -> int | None:
    if formula.kind == outer and (inside := formula.parts[0]).kind == inner:
        return inside.parts[0].test or None
    return None


def _disjuncts(formula: TemporalFormula) -> Iterator[TemporalFormula]:
    formula = spelled_out(formula)
    if formula.kind == "or":
        for part in formula.parts:
            yield from _disjuncts(part)
    else:
        yield formula


def _tests_in(formulas: Iterable[TemporalFormula]) -> Iterator[int]:
    for formula in formulas:
        yield from [abs(formula.test)] if formula.test else _tests_in(formula.parts)


def _enabled_action(node: Node) -> Node | None:
    """Returns the A of ENABLED A, with the names bound around it, if A has the spec's variables."""
    if isinstance(node, Let):
        action = _enabled_action(node.body)
        return action and Let(node.at, node.bound, node.value, action)
    return node.action if isinstance(node, Enabled) and not node.abstract_count else None
