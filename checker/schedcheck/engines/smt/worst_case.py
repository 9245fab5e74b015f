"""How bad can it get? The largest value of an expression, and a shortest run that reaches it."""

from schedcheck.backends.smt.encoding.circuit import Valuation
from schedcheck.backends.smt.encoding.numbers import Integer, bounds
from schedcheck.backends.smt.encoding.symbolic import concrete
from schedcheck.engines.smt.proof.attempt import Proof
from schedcheck.engines.smt.proof.scope import scope_note
from schedcheck.engines.smt.system import System
from schedcheck.engines.smt.unrolling import CounterexampleFound, NeedsDeeperRecursion, Unrolling
from schedcheck.engines.verdicts import pass_verdict
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Outcome, Progress
from schedcheck.tla.config import Name
from schedcheck.tla.errors import CheckerError, InputError
from schedcheck.tla.operators import Operator
from schedcheck.tla.printing import brief
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import NEXT, TEMPORAL, Const, Node, Op
from schedcheck.tla.values import State
from schedcheck.trace.confirm import NotConfirmed, follow
from schedcheck.trace.trace import Trace

_PROVED, _UNDECIDED = "Proved: no deeper run is worse.", "A deeper run may be worse."


def worst_case(check: Check, recursion_factor: int, progress: Progress) -> Outcome:
    measure = check.measure
    assert measure
    formula, text = check.setup.spec.formula(measure), (check.options.maximize or "").strip()
    if formula.reads & (NEXT | TEMPORAL):
        raise InputError("this must be an integer in each state, with no primes", measure.at)
    climb = _Climb(Unrolling(System(check, recursion_factor)), formula, measure)
    constraints = ", ".join(check.setup.spec.constraint_names)
    ending = _UNDECIDED
    for depth in range(check.depth + 1):
        progress(f"depth {depth}" + (f", {climb.best} so far" if depth else ""))
        climb.deepen()
        # A value that has stood for a step is worth a proof, which spares the deeper search.
        age = depth + 1 - len(climb.run)
        if not constraints and (age == 1 or (age == 0 and depth == check.depth)):
            bound = Op(formula.at, Operator.LE, (formula, Const(formula.at, climb.best)))
            limit = Property(f"({text}) <= {climb.best}", formula.at, always=(bound,))
            ending = _beyond(replace(check, given=(limit,)), recursion_factor, progress)
            if ending.startswith(_PROVED):
                break
    if not constraints and not ending.startswith(_PROVED) and climb.is_at_the_end():
        ending = _PROVED + scope_note(check, ())
    is_proved = ending.startswith(_PROVED)
    evaluator, best = check.setup.evaluator, climb.best
    steps = follow(evaluator, climb.run)
    if evaluator.value(formula, climb.run[-1]) != best:
        raise NotConfirmed(f"its last state does not give {best}")
    within = "" if is_proved else f" within depth {check.depth}"
    within += f" and CONSTRAINT {constraints}" if constraints else ""
    # Named so that a replay of the trace asks whether the value is still reached.
    trace = Trace(f"({text}) < {best}", steps)
    message = f"The maximum of {text}{within} is {best}. {ending}"
    return Outcome(pass_verdict(check, is_proved), message, trace, maximum=best)


def _beyond(check: Check, recursion_factor: int, progress: Progress) -> str:
    """What is known of runs of any length."""
    # With no depth, a run that is worse is not made the shortest.
    check = replace(check, options=replace(check.options, depth=0))
    try:
        proof = Proof(check, recursion_factor, progress, LIMITS.bmc.maximum_proof_work)
        return _PROVED + scope_note(check, proof.unbounded) if proof.attempt() else _UNDECIDED
    except CounterexampleFound as found:
        return f"A run of {len(found.trace.steps) - 1} steps is worse: raise --depth."
    except (CheckerError, NeedsDeeperRecursion):
        return _UNDECIDED


class _Climb:
    def __init__(self, unrolling: Unrolling, formula: Node, measure: Name) -> None:
        self._unrolling, self._formula, self._measure = unrolling, formula, measure
        self._translator = unrolling.system.translator
        self.best: int | None = None
        self.run: list[State] = []

    def deepen(self) -> None:
        unrolling, numbers = self._unrolling, self._translator.values.numbers
        unrolling.deepen()
        value = self._value()
        low, high = bounds(value)
        low = low if self.best is None else max(low, self.best + 1)
        wanted = low  # most depths are no better, so that is asked first
        while low <= high:
            example = unrolling.solver.example(unrolling.goes_on, -numbers.less(value, wanted))
            if example:
                self.best, self.run = concrete(value, example), unrolling.run(example)
                low = concrete(value, example) + 1
            else:
                high = wanted - 1
            wanted = (low + high + 1) // 2

    def _value(self) -> Integer:
        unrolling, translator = self._unrolling, self._translator

        def compute() -> Integer:
            value = translator.value(self._formula, translator.scope(unrolling.states[-1]))
            number: Integer = translator.values.narrowed(value, "integer")
            return number

        number = translator.problems.under(unrolling.goes_on, compute)
        reports = translator.problems.take()
        errors = translator.circuit.any(lit for item, lit in reports if item.needs_the_evaluator)
        unrolling.rule_out([report for report in reports if not report[0].needs_the_evaluator])
        if example := unrolling.solver.example(errors):
            self._refuse(example)
        return number or 0

    def _refuse(self, example: Valuation) -> None:
        evaluator = self._unrolling.system.check.setup.evaluator
        value = evaluator.value(self._formula, self._unrolling.run(example)[-1])
        raise InputError(f"this must be an integer, but it can be {brief(value)}", self._measure.at)

    def is_at_the_end(self) -> bool:
        """Whether no run is longer than the depth."""
        unrolling = self._unrolling
        step = unrolling.system.transition(unrolling.states[-1])
        goes_on = unrolling.system.circuit.any([step.taken, *(lit for _, lit in step.problems)])
        return unrolling.solver.example(goes_on) is None
