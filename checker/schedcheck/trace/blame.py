"""Narrowing a false formula down to the conjunct that is false."""

from dataclasses import dataclass

from schedcheck.tla.errors import EvalError, Location
from schedcheck.tla.evaluation.evaluator import Bindings, Evaluator
from schedcheck.tla.evaluation.runtime import Lazy, Partial
from schedcheck.tla.printing import brief
from schedcheck.tla.tree import Bind, Call, Let, Node, Op
from schedcheck.tla.values import State


@dataclass(frozen=True)
class Blame:
    at: Location
    text: str
    is_true: bool  # it is under a negation
    where: tuple[str, ...]  # the quantified names, as `x = 1`


class _Narrowing:
    def __init__(self, evaluator: Evaluator, state: State, after: Partial) -> None:
        self._evaluator = evaluator
        self._step = state, after
        self._sources = evaluator.spec.parsed.sources

    def narrow(self, node: Node, truth: bool, bindings: Bindings) -> Blame | None:
        """The least part that explains the node's truth value, among those with a text."""
        inner = self._inner(node, truth, bindings)
        found = self.narrow(*inner) if inner else None
        text = self._sources.quote(node.at) if found is None else None
        if text is None:
            return found
        names = [bound for bound in bindings if bound in node.free]
        return Blame(node.at, text, truth, tuple(self._named(n.name, bindings[n]) for n in names))

    def _named(self, name: str, held: Lazy) -> str:
        try:
            return f"{name} = {brief(held.value)}"
        except EvalError:
            return f"{name} has no value"

    def _inner(
        self, node: Node, truth: bool, bindings: Bindings
    ) -> tuple[Node, bool, Bindings] | None:
        evaluator, step = self._evaluator, self._step

        def decides(part: Node, scope: Bindings = bindings) -> bool:
            return evaluator.holds(part, *step, scope) == truth

        match node:
            case Call() | Let():
                return node.body, truth, evaluator.entered(node, *step, bindings)
            case Bind() if node.name == ("exists" if truth else "forall"):
                cases = evaluator.instances(node, *step, bindings)
                return node.body, truth, next(each for each in cases if decides(node.body, each))
            case Op() if node.name == ("or" if truth else "and"):
                return next(filter(decides, node.args)), truth, bindings
            case Op(name="square"):
                return (node.args[0], truth, bindings) if not truth else None
            case Op(name="not", args=(operand,)) if self._sources.quote(node.at) is None:
                return operand, not truth, bindings
            case Op(name="implies", args=(_, Op(name="and") | Bind() | Call() | Let() as then)):
                return (then, truth, bindings) if not truth else None
            case Op(name="if", args=(condition, then, otherwise)):
                is_met = evaluator.holds(condition, *step, bindings)
                return then if is_met else otherwise, truth, bindings
        return None


def blame(evaluator: Evaluator, formula: Node, state: State, after: Partial = ()) -> Blame | None:
    """None if the formula is true, or if none of it was written in a file."""
    if evaluator.holds(formula, state, after):
        return None
    return _Narrowing(evaluator, state, after).narrow(formula, False, {})
