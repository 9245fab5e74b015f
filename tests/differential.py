"""Many expressions in one circuit, so that what one leaves behind can mislead another."""

import random

from schedcheck.backends.smt.encoding.circuit import YES, Valuation
from schedcheck.backends.smt.encoding.symbolic import concrete
from schedcheck.backends.smt.solver import Solver
from schedcheck.engines.smt.system import System
from schedcheck.tla.printing import show
from searches import shown
from support import named

_DRAWS = 48
_LEAST_COMPARED = 0.8  # The rest are where the encoding says that it cannot tell.


class Translation:
    """E0, E1 and so on, in any initial state and in the next, as an induction has them."""

    def __init__(self, check, texts, unbounded=()):
        self._evaluator, self._variables = check.setup.evaluator, check.setup.spec.variables
        self.system = system = System(check, 2)
        values = system.translator.values
        values.relate_totals()
        start = system.transition(None)
        self._start = tuple(
            values.numbers.unbounded() if name in unbounded else value
            for name, value in zip(self._variables, start.state, strict=True)
        )
        step = system.transition(self._start)
        self._is_a_step = system.circuit.both(start.taken, step.taken)
        self._rows = [
            (state, [self._row(f"E{index}", text, state) for index, text in enumerate(texts)])
            for state in (self._start, step.state)
        ]

    def _row(self, name, text, state):
        translator, node = self.system.translator, self.system.spec.formula(named(name))
        value = translator.problems.under(
            YES, lambda: translator.values.stored(translator.value(node, translator.scope(state)))
        )
        return text, node, value, translator.problems.take()

    def compare_on_random_states(self):
        circuit, chance = self.system.circuit, random.Random(0)
        inputs = [number for number, gate in enumerate(circuit.gates) if not gate][2:]
        draws = 8 * _DRAWS
        truth = Valuation(circuit, {number: chance.getrandbits(draws) for number in inputs}, draws)
        cases = [case for case in range(draws) if truth(self._is_a_step) >> case & 1][:_DRAWS]
        self._compare([lambda lit, case=case: truth(lit) >> case & 1 for case in cases])

    def compare_at(self, assignments):
        equal, solver = self.system.translator.values.equal, Solver(self.system.circuit)
        start = dict(zip(self._variables, self._start, strict=True))
        questions = [[equal(start[name], n) for name, n in each.items()] for each in assignments]
        self._compare([solver.example(self._is_a_step, *lits) for lits in questions])

    def _compare(self, examples):
        compared = errors = 0
        for example in examples:
            for state, rows in self._rows:
                here = tuple(concrete(item, example) for item in state)
                for text, node, value, reports in rows:
                    met = {problem.kind for problem, lit in reports if example(lit)}
                    if met <= {"error"}:
                        found = None if met else show(concrete(value, example))
                        expected = shown(self._evaluator, node, here)
                        assert found == expected, f"{text} in {here}: the evaluator has {expected}"
                        compared, errors = compared + 1, errors + bool(met)
        total = len(examples) * sum(len(rows) for _, rows in self._rows)
        assert compared > _LEAST_COMPARED * total and 0 < errors < compared / 2
