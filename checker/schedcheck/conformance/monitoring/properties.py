"""Which properties a step of a run breaks."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import itemgetter

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.conformance.monitoring.internal_steps import Broken
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.search.reference import broken_by, names_broken_by
from schedcheck.steps.stepper import shared_stepper
from schedcheck.tla.errors import EvalError, Unsupported
from schedcheck.tla.operators import Operator
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import RANDOM, RUN, Node, Op, variables_of
from schedcheck.tla.values import State


class SafetyMonitor:
    """Judges the states and steps of runs. The kernel passes most, and the evaluator the rest."""

    def __init__(self, evaluator: Evaluator, properties: Sequence[Property]) -> None:
        self._evaluator = evaluator
        self._of_states = [replace(p, initially=(), each_step=()) for p in properties if p.always]
        self._of_steps = [replace(p, always=()) for p in properties if p.initially or p.each_step]
        self._always = _conjunction([part for p in properties for part in p.always])
        self._each_step = _conjunction([part for p in properties for part in p.each_step])
        self._in_state = lru_cache(LIMITS.steps.remembered_states)(self._broken_in_state)
        self._on_step = lru_cache(LIMITS.steps.remembered_states)(self._broken_on_step)

    def broken(self, before: State | None, state: State) -> frozenset[str]:
        """Returns the names of the properties that the step, or the initial state, breaks."""
        in_state = self._in_state(state)
        return in_state | self._on_step(before, state) if self._of_steps else in_state

    def _broken_in_state(self, state: State) -> frozenset[str]:
        if self._passes(self._always, state):
            return frozenset()
        return names_broken_by(self._evaluator, self._of_states, None, state)

    def _broken_on_step(self, before: State | None, state: State) -> frozenset[str]:
        if before is not None and self._passes(self._each_step, before, state):
            return frozenset()
        return names_broken_by(self._evaluator, self._of_steps, before, state)

    def _passes(self, formula: Node | None, state: State, after: State = ()) -> bool:
        """Returns whether the kernel finds the formula true. Anything else is the evaluator's."""
        native = shared_stepper(self._evaluator).native if formula else None
        if formula is None or native is None:
            return False
        try:
            return native.kernel.holds(formula, state, after)
        except (EvalError, Unsupported):
            return False


def remembering_broken(evaluator: Evaluator, properties: Sequence[Property]) -> Broken:
    """Judges as `names_broken_by` does, but an invariant only once for the values that it reads."""
    invariants = [_remembered(evaluator, part) for item in properties for part in item.always]
    of_steps = [replace(item, always=()) for item in properties if item.each_step]

    def broken(before: State | None, state: State) -> frozenset[str]:
        if before is not None:
            for holds in invariants:
                if not holds(state):
                    break
            else:
                if not (of_steps and broken_by(evaluator, of_steps, before, state)):
                    return frozenset()
        return names_broken_by(evaluator, properties, before, state)

    return broken


def _remembered(evaluator: Evaluator, formula: Node) -> Callable[[State], bool]:
    if formula.reads & (RUN | RANDOM) or not (variables := variables_of(formula)):
        return partial(evaluator.holds, formula)
    read, known = itemgetter(*variables), dict[object, bool]()

    def holds(state: State) -> bool:
        if (answer := known.get(values := read(state))) is None:
            if len(known) >= LIMITS.steps.remembered_states:
                known.clear()
            answer = known[values] = evaluator.holds(formula, state)
        return answer

    return holds


def _conjunction(formulas: Sequence[Node]) -> Node | None:
    """Returns None if there is nothing that the kernel could take."""
    if not formulas or any(formula.reads & (RUN | RANDOM) for formula in formulas):
        return None
    return Op(formulas[0].at, Operator.AND, tuple(formulas))
