"""What one step read and wrote, and which branches of its action it took."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from schedcheck.backends.python.evaluator import Bindings, Evaluator, Step, each_binding, known
from schedcheck.backends.python.runtime import UNKNOWN_ARGUMENT
from schedcheck.tla.errors import CheckerError, Location
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.sets import member
from schedcheck.tla.tree import (
    NEXT,
    Bind,
    Call,
    Definition,
    Except,
    Let,
    Node,
    Op,
    Ref,
    Var,
    assigned_variable,
    choices_in,
    is_op,
    named_actions,
    variables_of,
    walk,
)
from schedcheck.tla.values import State, Value, is_function, pairs

_MAX_CALLS = 400  # that are followed in one step; later ones count as reading all that they can
_MAX_CHOICES = 500
_REMEMBERED_NODES = 10_000
_variables_of = lru_cache(_REMEMBERED_NODES)(variables_of)


class Cell(NamedTuple):
    """A variable, or one key or member of it."""

    variable: int
    key: Value = None

    def overlaps(self, other: "Cell") -> bool:
        return self.variable == other.variable and (
            self.key is None or other.key is None or self.key == other.key
        )


def changed_cells(before: State, after: State) -> Iterator[Cell]:
    for index, (old, new) in enumerate(zip(before, after, strict=True)):
        if old == new:
            continue
        graphs = [dict(pairs(value)) for value in (old, new) if is_function(value)]
        if type(old) is type(new) is frozenset:
            yield from (Cell(index, member) for member in old ^ new)
        elif len(graphs) == 2 and graphs[0].keys() == graphs[1].keys():
            yield from (Cell(index, key) for key in graphs[0] if graphs[0][key] != graphs[1][key])
        else:
            yield Cell(index)


class Dissection:
    """Reads may be overstated, but never understated."""

    def __init__(self, evaluator: Evaluator, before: State, step: Step) -> None:
        self._evaluator, self._action = evaluator, step.action
        self._step = before, step.state
        self._calls = 0
        self.reads: set[Cell] = set()
        self.writes = set(changed_cells(before, step.state))
        self.branches: set[Location] = set()
        whole = evaluator.spec.behaviour.next
        with suppress(CheckerError):
            if self._find(whole, {}, frozenset()):
                return
        # A call that the spec forbids has no step to follow.
        named: list[Node] = [
            call for call in named_actions(whole) if call.definition.name == self._action.name
        ]
        self.reads.update(Cell(index) for node in named or [whole] for index in _variables_of(node))

    def _find(self, node: Node, names: Bindings, outer: frozenset[Node]) -> bool:
        """Follows `Next` down to the action."""
        evaluator, wanted = self._evaluator, self._action
        if node in outer or wanted.name not in _actions_in(node):
            return False
        if isinstance(node, Call) and node.definition.name == wanted.name:
            args = tuple(self._value(argument, names) for argument in node.written)
            is_taken = args == wanted.args and evaluator.holds(node, *self._step, names)
            if is_taken:
                self._act(node, names)
            return is_taken
        scopes: Iterator[Bindings] = iter([names])
        if isinstance(node, Call | Let):
            scopes = iter([evaluator.entered(node, *self._step, names)])
        elif isinstance(node, Bind):
            scopes = self._instances(node, names)
        for scope in scopes:
            if any(self._find(part, scope, outer | {node}) for part in choices_in(node)):
                self._read_bindings(node, names, scope)
                return True
        return False

    def _instances(self, node: Bind, names: Bindings) -> Iterator[Bindings]:
        """Of a large choice, only those that the step's arguments or its new state suggest."""
        columns: list[Iterable[Value]] = []
        for binder in node.binders:
            members = self._evaluator.value(binder.domain, *self._step, names)
            if type(members) is frozenset and len(members) <= _MAX_CHOICES:
                columns.append(self._evaluator.spec.order.listed(members))
            else:
                hints = dict.fromkeys((*self._action.args, *self._step[1]))
                columns.append([hint for hint in hints if _is_member(hint, members)])
        return each_binding(node, columns, names)

    def _read_bindings(self, node: Node, names: Bindings, scope: Bindings) -> None:
        if isinstance(node, Call | Let):
            for _, value in node.passed:
                self._read(value, names)
        for binder in node.binders if isinstance(node, Bind) else ():
            if isinstance(binder.domain, Var) and not binder.is_tuple and binder.names[0] in scope:
                self.reads.add(Cell(binder.domain.index, scope[binder.names[0]].value))
            else:
                self._read(binder.domain, names)

    def _value(self, node: Node, names: Bindings) -> Value:
        """None where it depends on a name whose value is not known."""
        with suppress(CheckerError, KeyError):
            if isinstance(node, Ref):
                return names[node.bound].value
            return self._evaluator.value(node, *self._step, names)
        return None

    def _act(self, node: Node, names: Bindings) -> None:
        """The node is true of the step."""
        evaluator, step = self._evaluator, self._step
        if not node.reads & NEXT:
            self._read(node, names)
        elif target := assigned_variable(node):
            self._assign(target.index, [*node.children()][1], names)
        elif isinstance(node, Call | Let):
            self._read_bindings(node, names, names)
            self._act(node.body, evaluator.entered(node, *step, names))
        elif isinstance(node, Bind) and node.name == Quantifier.FORALL:
            self._read_bindings(node, names, names)
            for scope in evaluator.instances(node, *step, names):
                self._act(node.body, scope)
        elif isinstance(node, Bind) and node.name == Quantifier.EXISTS:
            witnesses = (
                s for s in self._instances(node, names) if evaluator.holds(node.body, *step, s)
            )
            if scope := next(witnesses, {}):
                self._read_bindings(node, names, scope)
                self._act(node.body, scope)
            else:
                self._read(node, names)
        elif isinstance(node, Op) and node.name == Operator.IF:
            for arm in self._arms(node, names):
                self._act(arm, names)
        elif is_op(node, Operator.AND, Operator.OR, Operator.SQUARE):
            for part in node.children():
                if is_op(node, Operator.AND) or evaluator.holds(part, *step, names):
                    self.branches.update(() if is_op(node, Operator.AND) else [part.at])
                    self._act(part, names)
        elif isinstance(node, Op) and node.name == Operator.IMPLIES:
            self._read(node.args[0], names)
            if self._value(node.args[0], names):
                self._act(node.args[1], names)
        else:
            self._read(node, names)

    def _arms(self, node: Op, names: Bindings) -> tuple[Node, ...]:
        self._read(node.args[0], names)
        is_met = self._value(node.args[0], names)
        if is_met is None:
            return node.args[1:]
        arm = node.args[1 if is_met else 2]
        self.branches.add(arm.at)
        return (arm,)

    def _assign(self, index: int, value: Node, names: Bindings) -> None:
        """Carrying the rest of a variable over is no read of it."""
        if isinstance(value, Var) and value.index == index:
            return
        if isinstance(value, Op) and value.name == Operator.IF:
            for arm in self._arms(value, names):
                self._assign(index, arm, names)
        elif isinstance(value, Except) and index in _variables_of(value.base):
            cell = Cell(index, self._value(value.path[0], names))
            self.writes.add(cell)
            self.reads.update([cell] if value.old in value.value.free else ())
            self._assign(index, value.base, names)
            for part in (*value.path, value.value):
                self._read(part, names)
        elif (
            isinstance(value, Op)
            and value.name in (Operator.UNION, Operator.DIFFERENCE)
            and _is(value.args[0], index)
        ):
            self._read(value.args[1], names)
        else:
            self._read(value, names)
            self.writes.update(() if index in _variables_of(value) else [Cell(index)])

    def _read(self, node: Node, names: Bindings) -> None:
        if not node.reads and not node.free:
            return
        match node:
            case Var():
                self.reads.update(() if node.primed else [Cell(node.index)])
            case (
                Op(name=Operator.APPLY, args=(Var(primed=False) as whole, key))
                | Op(name=Operator.IN, args=(key, Var(primed=False) as whole))
            ):
                self.reads.add(Cell(whole.index, self._value(key, names)))
                self._read(key, names)
            case Op(name=Operator.IF):
                for arm in self._arms(node, names):
                    self._read(arm, names)
            case Op(name=Operator.AND | Operator.OR | Operator.IMPLIES):
                for part in node.args:
                    self._read(part, names)
                    if part.is_constant and bool(self._value(part, {})) == (
                        node.name == Operator.OR
                    ):
                        break
            case Call() | Let():
                self._calls += 1
                self._read_bindings(node, names, names)
                if self._calls > _MAX_CALLS or _is_recursive(node):
                    self.reads.update(map(Cell, _variables_of(node)))
                else:
                    self._read(node.body, self._evaluator.entered(node, *self._step, names))
            case _:
                for part in node.children():
                    self._read(part, names)


class BranchFinder(Dissection):
    """For a step that the spec allows. It looks only where one of the wanted branches lies."""

    def __init__(
        self, evaluator: Evaluator, before: State, step: Step, wanted: set[Location]
    ) -> None:
        self._wanted = wanted
        super().__init__(evaluator, before, step)

    def _find(self, node: Node, names: Bindings, outer: frozenset[Node]) -> bool:
        name, args = self._action
        definition = None if outer or UNKNOWN_ARGUMENT in args else _plain_action(node, name)
        if definition is None:
            return super()._find(node, names, outer)
        self._act(definition.body, dict(zip(definition.parameters, map(known, args), strict=True)))
        return True

    def _act(self, node: Node, names: Bindings) -> None:
        if not self._wanted.isdisjoint(_branches_under(node)):
            super()._act(node, names)

    def _read(self, node: Node, names: Bindings) -> None:
        if not self._wanted.isdisjoint(_branches_under(node)):
            super()._read(node, names)


@lru_cache(_REMEMBERED_NODES)
def _plain_action(whole: Node, name: str) -> Definition | None:
    """Its one definition, if a step's arguments bind all its names and hide no branch."""
    calls = [call for call in named_actions(whole) if call.definition.name == name]
    for call in calls:
        if (
            call.definition is not calls[0].definition
            or call.written != call.args
            or not call.body.free <= set(call.definition.parameters)
            or any(arg.reads & NEXT or _branches_under(arg) for arg in call.args)
        ):
            return None
    return calls[0].definition if calls else None


@lru_cache(_REMEMBERED_NODES)
def _branches_under(node: Node) -> frozenset[Location]:
    forks = (n for n in walk(node) if is_op(n, Operator.IF, Operator.OR, Operator.SQUARE))
    return frozenset(part.at for fork in forks for part in fork.children())


def _is_member(value: Value, members: Value) -> bool:
    with suppress(CheckerError):
        return member(value, members)
    return False


def _is(node: Node, index: int) -> bool:
    return isinstance(node, Var) and node.index == index


@lru_cache(_REMEMBERED_NODES)
def _actions_in(node: Node) -> set[str]:
    return {call.definition.name for call in named_actions(node)}


@lru_cache(_REMEMBERED_NODES)
def _is_recursive(node: Node) -> bool:
    return isinstance(node, Call) and any(
        isinstance(part, Call) and part.definition is node.definition for part in walk(node.body)
    )


def branches_of(evaluator: Evaluator, actions: list[Node]) -> set[Location]:
    """The arms and disjuncts that a `Dissection` can report, under these constants."""
    found: set[Location] = set()
    pending, seen = list(actions), set[Node]()
    while pending:
        node = pending.pop()
        is_opaque = isinstance(node, Bind) and not (
            node.reads & NEXT and node.name in (Quantifier.EXISTS, Quantifier.FORALL)
        )
        if node in seen or node.is_constant or is_opaque or _is_recursive(node):
            continue
        seen.add(node)
        parts = [*node.children(), *([node.body] if isinstance(node, Call) else ())]
        if is_op(node, Operator.IF) and parts[0].is_constant:
            parts = [parts[1 if evaluator.holds(parts[0]) else 2]]
        elif is_op(node, Operator.IF) and all(name.name != "@" for name in parts[0].free):
            found.update(arm.at for arm in parts[1:] if arm.at != node.at)
        elif is_op(node, Operator.OR) and node.reads & NEXT:
            found.update(part.at for part in parts)
        elif is_op(node, Operator.AND, Operator.IMPLIES) and any(
            _is_false(evaluator, p) for p in parts[:1]
        ):
            continue
        pending += parts
    return found


def _is_false(evaluator: Evaluator, node: Node) -> bool:
    return node.is_constant and not evaluator.holds(node)
