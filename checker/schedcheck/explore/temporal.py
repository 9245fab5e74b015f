"""Temporal formulas without quantifiers or negations, and what they ask of each step."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from schedcheck.backends.python.evaluator import Bindings, Evaluator
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import TEMPORAL, Bind, Call, Const, Let, Node, Op
from schedcheck.tla.values import State


class Formula(NamedTuple):
    """A `test` names one of the `Grounding`'s tests, by a number that is negative if negated."""

    kind: Literal["test", "and", "or", "always", "eventually", "weak", "strong"]
    parts: tuple["Formula", ...] = ()
    test: int = 0


Obligations = frozenset[Formula]
Truth = Callable[[int], bool]
_DUALS = {"and": "or", "or": "and", "always": "eventually", "eventually": "always"}
_QUANTIFIERS = {Quantifier.FORALL: "and", Quantifier.EXISTS: "or"}


def _make(kind: str, *parts: Formula) -> Formula:
    return Formula(kind, parts)  # type: ignore[arg-type]


def negation(formula: Formula) -> Formula:
    if formula.kind == "test":
        return formula._replace(test=-formula.test)
    formula = spelled_out(formula)
    return _make(_DUALS[formula.kind], *map(negation, formula.parts))


def spelled_out(formula: Formula) -> Formula:
    """A fairness condition in terms of `always` and `eventually`."""
    if formula.kind not in ("weak", "strong"):
        return formula
    enabled, taken = formula.parts
    outer, inner = ("always", "eventually")[:: 1 if formula.kind == "weak" else -1]
    excused = _make(outer, _make(inner, negation(enabled)))
    return _make("or", excused, _make("always", _make("eventually", taken)))


def conjuncts(formulas: Iterable[Formula]) -> Iterator[Formula]:
    for formula in formulas:
        yield from conjuncts(formula.parts) if formula.kind == "and" else [formula]


class Grounding:
    """Expands quantifiers and definitions, and numbers the tests of states and steps."""

    def __init__(self, evaluator: Evaluator, any_state: State) -> None:
        self._evaluator = evaluator
        self._step = any_state, any_state  # what is bound around a temporal formula is constant
        self.tests: list[tuple[Node, Bindings]] = []

    def ground(self, node: Node, bindings: Bindings) -> Formula:
        if not node.reads & TEMPORAL:
            self.tests.append((node, bindings))
            return Formula("test", test=len(self.tests))
        evaluator = self._evaluator
        if isinstance(node, Call | Let):
            return self.ground(node.body, evaluator.entered(node, *self._step, bindings))
        if isinstance(node, Bind) and node.name in _QUANTIFIERS:
            cases = evaluator.instances(node, *self._step, bindings)
            return _make(_QUANTIFIERS[node.name], *(self.ground(node.body, c) for c in cases))
        if isinstance(node, Op):
            parts = [self.ground(arg, bindings) for arg in node.args]
            match node.name, parts:
                case ((Operator.AND | Operator.OR | Operator.ALWAYS | Operator.EVENTUALLY), _):
                    return _make(node.name.value, *parts)
                case Operator.NOT, [operand]:
                    return negation(operand)
                case Operator.IMPLIES, [condition, then]:
                    return _make("or", negation(condition), then)
                case Operator.IFF, [condition, then]:
                    return _conditional(condition, then, negation(then))
                case Operator.IF, [condition, then, otherwise]:
                    return _conditional(condition, then, otherwise)
                case Operator.FAIR, [_, enabled, taken] if isinstance(
                    strength := node.args[0], Const
                ):
                    return _make("strong" if strength.value else "weak", enabled, taken)
        raise Unsupported("this form of temporal formula is not supported", node.at)


def _conditional(condition: Formula, then: Formula, otherwise: Formula) -> Formula:
    return _make("or", _make("and", condition, then), _make("and", negation(condition), otherwise))


class Advance(NamedTuple):
    """One way to meet some obligations in a step."""

    remaining: Obligations = frozenset()
    postponed: Obligations = frozenset()  # the `eventually` formulas that were put off


def advances(obligations: Iterable[Formula], truth: Truth) -> list[Advance]:
    found = [Advance()]
    for formula in obligations:
        options = _advances(spelled_out(formula), truth) if found else []
        found = _least(Advance(a[0] | b[0], a[1] | b[1]) for a in found for b in options)
    return found


def _advances(formula: Formula, truth: Truth) -> list[Advance]:
    if formula.kind == "test":
        return [Advance()] if truth(formula.test) else []
    if formula.kind == "or":
        options: list[Advance] = []
        for part in formula.parts:
            options += advances([part], truth) if Advance() not in options else []
        return options
    now, itself = advances(formula.parts, truth), frozenset({formula})
    if formula.kind == "always":
        return [Advance(option.remaining | itself, option.postponed) for option in now]
    return now if formula.kind == "and" else [*now, Advance(itself, itself)]


def _least(options: Iterable[Advance]) -> list[Advance]:
    """Without those that leave more to do than another."""
    distinct = list(dict.fromkeys(options))
    return [
        option
        for option in distinct
        if not any(o != option and o[0] <= option[0] and o[1] <= option[1] for o in distinct)
    ]
