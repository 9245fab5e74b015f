"""The truth of a temporal formula on a run that ends in a loop.

Each subformula is evaluated at every position, from the inside out. This is path checking (Markey
and Schnoebelen, 2003). It shares no code with the searches whose loops it confirms.
"""

from collections.abc import Sequence
from functools import lru_cache

from schedcheck.backends.python.evaluator import Bindings, Evaluator
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import RANDOM, RUN, TEMPORAL, Bind, Call, Const, Let, Node, Op
from schedcheck.tla.values import State


@lru_cache(LIMITS.explaining.remembered_truths)
def _holds(evaluator: Evaluator, _switched_on: int, node: Node, state: State, after: State) -> bool:
    return evaluator.holds(node, state, after)


class Lasso:
    """A run whose last state is followed by the state at `loop`, forever."""

    def __init__(self, evaluator: Evaluator, states: Sequence[State], loop: int) -> None:
        self._evaluator = evaluator
        self._steps = list(zip(states, [*states[1:], states[loop]], strict=True))
        self._loop = loop

    def satisfies(self, formula: Node) -> bool:
        return self.truths(formula, {})[0]

    def truths(self, node: Node, bindings: Bindings) -> list[bool]:
        """Returns whether the formula holds from each position on."""
        evaluator = self._evaluator
        if not node.reads & TEMPORAL:
            if node.free or node.reads & (RANDOM | RUN):
                return [evaluator.holds(node, *step, bindings) for step in self._steps]
            return [_holds(evaluator, evaluator.switched_on, node, *step) for step in self._steps]
        first = self._steps[0]
        match node:
            case Call() | Let():
                return self.truths(node.body, evaluator.entered(node, *first, bindings))
            case Bind(name=Quantifier.FORALL | Quantifier.EXISTS):
                cases = evaluator.instances(node, *first, bindings)
                return self._combine(node.name, [self.truths(node.body, each) for each in cases])
            case Op(name=Operator.FAIR, args=(Const(value=is_strong), enabled, taken)):
                in_loop = self.truths(enabled, bindings)[self._loop :]
                is_owed = any(in_loop) if is_strong else all(in_loop)
                is_fair = not is_owed or any(self.truths(taken, bindings)[self._loop :])
                return [is_fair] * len(self._steps)
            case Op(name=Operator.IMPLIES | Operator.IF, args=(condition, *branches)):
                return self._conditional(condition, branches, bindings)
            case Op(
                name=Operator.AND
                | Operator.OR
                | Operator.NOT
                | Operator.IFF
                | Operator.ALWAYS
                | Operator.EVENTUALLY
            ):
                return self._combine(node.name, [self.truths(arg, bindings) for arg in node.args])
        raise Unsupported("this form of temporal formula is not supported", node.at)

    def _conditional(self, condition: Node, branches: list[Node], bindings: Bindings) -> list[bool]:
        tests = self.truths(condition, bindings)
        # A branch that is never taken may have no value.
        then = self.truths(branches[0], bindings) if any(tests) else tests
        otherwise = [True] * len(tests)
        if len(branches) > 1 and not all(tests):
            otherwise = self.truths(branches[1], bindings)
        return [then[i] if test else otherwise[i] for i, test in enumerate(tests)]

    def _combine(self, name: Operator | Quantifier, parts: list[list[bool]]) -> list[bool]:
        positions = range(len(self._steps))
        fold = all if name in (Operator.AND, Quantifier.FORALL, Operator.ALWAYS) else any
        if name in (Operator.ALWAYS, Operator.EVENTUALLY):
            # Every position in the loop sees the whole loop, and each earlier one sees one more.
            truths = [fold(parts[0][self._loop :])] * len(positions)
            for i in reversed(range(self._loop)):
                truths[i] = fold((parts[0][i], truths[i + 1]))
            return truths
        if name == Operator.NOT:
            return [not truth for truth in parts[0]]
        if name == Operator.IFF:
            return [parts[0][i] == parts[1][i] for i in positions]
        return [fold(part[i] for part in parts) for i in positions]
