"""Narrowing a broken property down to its false part, with the values in it."""

import re
from collections.abc import Iterator, Sequence

from schedcheck.backends.python.evaluator import Bindings, Evaluator
from schedcheck.backends.python.runtime import Lazy, Partial
from schedcheck.explain.changes import changes
from schedcheck.explain.story import Blame, Fact
from schedcheck.records import replace
from schedcheck.tla.errors import CheckerError, EvalError
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.printing import brief, clipped
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import (
    NEXT,
    Bind,
    Call,
    Let,
    Node,
    Op,
    Ref,
    Var,
    is_op,
    opened,
    variables_of,
    walk,
)
from schedcheck.tla.values import Boolean, State, Value

_CONNECTIVES = (
    Operator.AND,
    Operator.OR,
    Operator.NOT,
    Operator.IMPLIES,
    Operator.IFF,
    Operator.SQUARE,
    Operator.IF,
)
_RELATIONS = (
    Operator.EQ,
    Operator.IN,
    Operator.LT,
    Operator.LE,
    Operator.GT,
    Operator.GE,
    Operator.SUBSETEQ,
)
_MAX_FACTS = 8
_LONG_VALUE = 60
_EDITS = {"gains": "with", "loses": "without"}


def blame(evaluator: Evaluator, states: Sequence[State], broken: Property) -> Blame | None:
    """Returns the false part of a safety property that the last state or step breaks."""
    whole = Blame(broken.at, broken.name, False, ())
    if not (false := _false_formula(evaluator, states, broken)):
        return None
    formula, step = false
    found = Narrowing(evaluator, states, *step).with_premises(formula) or whole
    abstract = _abstract_values(evaluator, formula, states, *step)
    concrete = set(evaluator.spec.variables) if abstract else set()
    others = (f for f in found.facts if re.split(r"\W", f.text)[0] not in concrete)
    facts = _each_once([*abstract, *others])[: max(_MAX_FACTS, len(abstract))]
    return replace(found, facts=facts)


def _false_formula(
    evaluator: Evaluator, states: Sequence[State], broken: Property
) -> tuple[Node, tuple[State, State]] | None:
    last = states[-1], ()
    formulas: list[tuple[Node, tuple[State, State]]] = [(item, last) for item in broken.always]
    if len(states) > 1:
        formulas += [(formula, (states[-2], states[-1])) for formula in broken.each_step]
    else:
        formulas += [(formula, last) for formula in broken.initially]
    return next((each for each in formulas if not evaluator.holds(each[0], *each[1])), None)


def variables_read(
    evaluator: Evaluator, states: Sequence[State], broken: Property
) -> tuple[int, ...]:
    """Returns the variables of the property's false conjunct, without those of a subscript."""
    if not (false := _false_formula(evaluator, states, broken)):
        return ()
    node = opened(false[0])[0]
    return variables_of(next(iter(node.children())) if is_op(node, Operator.SQUARE) else false[0])


def _abstract_values(
    evaluator: Evaluator, formula: Node, states: Sequence[State], state: State, after: Partial
) -> list[Fact]:
    """Returns the values that a refinement mapping gives an instantiated module's variables."""
    mapped = evaluator.spec.elaborator.mapped_variables
    nodes = {mapped[n]: n for n in walk(formula) if n in mapped and not n.reads & NEXT}
    before, facts = states[:-1] if after else states, list[Fact]()
    for name, node in sorted(nodes.items()):
        if node.free or (isinstance(node, Var) and node.name == name):
            continue
        old, new = _value(evaluator, node, state), _value(evaluator, node, states[-1])
        if old is None or new is None:
            continue
        since = last_change(evaluator, node, {}, before)
        facts.append(Fact(name, brief(old), since))
        if new != old:
            facts += _changed_parts(f"{name}'", old, new, len(before))[:_MAX_FACTS]
        elif after:
            facts.append(Fact(f"{name}'", "unchanged", since))
    return facts


def _value(
    evaluator: Evaluator,
    node: Node,
    state: State,
    after: Partial = (),
    names: Bindings | None = None,
) -> Value:
    """Returns None for a part of a property that has no value, as one behind a guard may not."""
    try:
        return evaluator.value(node, state, after, names or {})
    except CheckerError:
        return None


def _each_once(facts: Sequence[Fact]) -> tuple[Fact, ...]:
    by_text: dict[str, Fact] = {}
    for fact in facts:
        by_text.setdefault(fact.text, fact)
    return tuple(by_text.values())


def _changed_parts(text: str, old: Value, new: Value, since: int) -> list[Fact]:
    """Tells a short value whole, and of a long one only what that step changed."""
    is_name = text.rstrip("'").replace(".", "_").isidentifier() or text.endswith("]")
    if len(brief(new)) <= _LONG_VALUE or old == new:
        return [Fact(text, brief(new), since)]
    facts = []
    for change in changes([text if is_name else f"({text})"], (old,), (new,)):
        part, _, verb = change.name.rpartition(" ")
        if verb in _EDITS:
            facts.append(Fact(part, f"as before, {_EDITS[verb]} {clipped(change.after)}", since))
        else:
            facts.append(Fact(change.name, clipped(change.after), since))
    return facts


def last_change(
    evaluator: Evaluator, node: Node, bindings: Bindings, states: Sequence[State]
) -> int:
    """Returns the last step that changed the node's value."""
    step = len(states) - 1
    if (value := _value(evaluator, node, states[step], (), bindings)) is not None:
        while step and _value(evaluator, node, states[step - 1], (), bindings) == value:
            step -= 1
    return step


def quoted(evaluator: Evaluator, node: Node) -> str:
    if isinstance(node, Var):
        return f"{node.name}'" if node.primed else node.name
    return " ".join((evaluator.spec.parsed.sources.quote(node.at) or "").split())


class Narrowing:
    """Finds the part of a formula that decides its truth in one state or step of a trace."""

    def __init__(
        self, evaluator: Evaluator, states: Sequence[State], state: State, after: Partial
    ) -> None:
        self._evaluator, self._states = evaluator, states
        self._step = state, after
        self._sources = evaluator.spec.parsed.sources

    def with_premises(self, formula: Node) -> Blame | None:
        """Narrows a false formula, and keeps each quantified name and premise on the way there."""
        found, where, premises = self.narrow(formula, False, {}), list[str](), list[Fact]()
        part: tuple[Node, bool, Bindings] | None = formula, False, {}
        while found and part and part[0].at != found.at:
            (node, _, bindings), part = part, self._inner(*part)
            if part and isinstance(node, Bind):
                where += [self._named(name.name, part[2][name]) for name in node.binds()]
            elif part and isinstance(node, Op) and node.name is Operator.IMPLIES:
                premises += self._facts(node.args[0], bindings)
        if found is None:
            return None
        facts = _each_once([*found.facts, *premises])
        return replace(found, where=tuple(dict.fromkeys([*where, *found.where])), facts=facts)

    def narrow(self, node: Node, truth: bool, bindings: Bindings) -> Blame | None:
        """Returns the smallest part of the user's text that explains the node's truth value."""
        inner = self._inner(node, truth, bindings)
        return (inner and self.narrow(*inner)) or self.whole(node, truth, bindings)

    def whole(self, node: Node, truth: bool, bindings: Bindings) -> Blame | None:
        text = self._sources.quote(node.at)
        if text is None:
            return None
        names = [bound for bound in bindings if bound in node.free]
        where = tuple(self._named(n.name, bindings[n]) for n in names)
        shown = node.args if isinstance(node, Call) and self._is_shipped(node.body) else [node]
        facts = [*dict.fromkeys(fact for part in shown for fact in self._facts(part, bindings))]
        is_opaque = all(fact.value in ("TRUE", "FALSE") for fact in facts)
        if is_opaque or any(isinstance(part, Bind) for part in node.children()):
            variables = {
                (v.index, v.primed): v
                for v in walk(node)
                if isinstance(v, Var) and not v.is_abstract
            }
            facts += [fact for key in sorted(variables) for fact in self._facts(variables[key], {})]
        step = None
        if not (node.reads & NEXT or self._step[1] or any(name.reads for name in node.free)):
            step = last_change(self._evaluator, node, bindings, self._states)
        return Blame(node.at, text, truth, where, tuple(dict.fromkeys(facts))[:_MAX_FACTS], step)

    def _is_shipped(self, node: Node) -> bool:
        """The text of a community module is not the user's to read, and so is never blamed."""
        return any(m.is_shipped and m.file == node.at.file for m in self._sources.modules.values())

    def _facts(self, node: Node, bindings: Bindings) -> Iterator[Fact]:
        if is_op(node, *_CONNECTIVES, *_RELATIONS):
            yield from (fact for part in node.children() for fact in self._facts(part, bindings))
            return
        evaluator, text = self._evaluator, quoted(self._evaluator, node)
        if isinstance(node, Ref) or not text:
            return
        value = _value(evaluator, node, *self._step, bindings)
        if value is None or brief(value) == text:
            return
        if isinstance(node, Bind) and type(value) is Boolean:
            return
        if (
            node.is_constant
            and (type(value) is str or not text.isidentifier())
            and type(value) is not int
        ):
            return
        # A name's value is that of the last state, so it cannot say when such a part changed.
        if not node.reads or not variables_of(node) or any(name.reads for name in node.free):
            yield Fact(text, brief(value), None)
            return
        states = self._states[:-1] if self._step[1] else self._states
        since = len(states) if node.reads & NEXT else last_change(evaluator, node, bindings, states)
        old = None
        if since and len(brief(value)) > _LONG_VALUE:
            earlier = self._states[since - 1]
            old = _value(evaluator, node, earlier, earlier, bindings)
        yield from _changed_parts(text, value if old is None else old, value, since)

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
            case Call() if self._is_shipped(node.body):
                return None
            case Call() | Let():
                return node.body, truth, evaluator.entered(node, *step, bindings)
            case Bind() if node.name == (Quantifier.EXISTS if truth else Quantifier.FORALL):
                cases = evaluator.instances(node, *step, bindings)
                return node.body, truth, next(each for each in cases if decides(node.body, each))
            case Op() if node.name == (Operator.OR if truth else Operator.AND):
                return next(filter(decides, node.args)), truth, bindings
            case Op(name=Operator.SQUARE):
                return (node.args[0], truth, bindings) if not truth else None
            case Op(name=Operator.NOT, args=(operand,)) if self._sources.quote(node.at) is None:
                return operand, not truth, bindings
            case Op(
                name=Operator.IMPLIES,
                args=(_, Op(name=Operator.AND) | Bind() | Call() | Let() as then),
            ):
                return (then, truth, bindings) if not truth else None
            case Op(name=Operator.IF, args=(condition, then, otherwise)):
                is_met = evaluator.holds(condition, *step, bindings)
                return then if is_met else otherwise, truth, bindings
        return None
