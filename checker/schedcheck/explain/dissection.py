"""What one step read and wrote, and which branches of its action it took."""

from collections.abc import Container, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, assert_never

from schedcheck.backends.python.evaluator import Bindings, Evaluator, Step, known
from schedcheck.backends.python.runtime import UNKNOWN_ARGUMENT
from schedcheck.ir.actions import (
    Assign,
    Choice,
    Conditional,
    Conjunction,
    Exists,
    ForAll,
    Guard,
    Invoke,
    Keep,
    Local,
    Part,
    Pick,
    Procedure,
)
from schedcheck.ir.walking import (
    action_names,
    calls_of,
    children,
    lowered,
    name_of,
    towards_actions,
)
from schedcheck.tla.errors import CheckerError, Location
from schedcheck.tla.operators import Operator
from schedcheck.tla.sets import member
from schedcheck.tla.tree import (
    NEXT,
    Bind,
    Call,
    Except,
    Let,
    Node,
    Op,
    Ref,
    Var,
    is_op,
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


class Option(NamedTuple):
    """What a step chose at a disjunction, a `\\E` or a `\\in` inside its action."""

    taken: Hashable
    is_among_constants: bool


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


class Footprint:
    """Reads may be overstated, but never understated. What goes into `ignored` is left out."""

    def __init__(
        self, evaluator: Evaluator, before: State, step: Step, ignored: Container[int] = ()
    ) -> None:
        self._evaluator, self.action, self._ignored = evaluator, step.action, ignored
        self._step = before, step.state
        self._calls = 0
        self.reads: set[Cell] = set()
        self.changes = {c for c in changed_cells(before, step.state) if c.variable not in ignored}
        self.writes = set(self.changes)
        self.assigned: set[int] = set()  # whether or not that changed them
        self.branches: set[Location] = set()
        self.options: dict[Location, Option] = {}
        whole = lowered(evaluator.spec, evaluator.spec.behaviour.next)
        with suppress(CheckerError):
            if self._find(whole, {}, frozenset()):
                return
        # A call that the spec forbids has no step to follow.
        named: list[Part] = [*calls_of(whole, self.action.name)]
        for part in named or [whole]:
            self.reads.update(map(Cell, _variables_of(part.source)))

    def _find(self, part: Part, names: Bindings, outer: frozenset[Part]) -> bool:
        """Follows `Next` down to the action."""
        evaluator, wanted = self._evaluator, self.action
        if part in outer or wanted.name not in action_names(part):
            return False
        if isinstance(part, Invoke) and name_of(part) == wanted.name:
            args = tuple(self._value(argument, names) for argument in part.source.written)
            is_taken = args == wanted.args and self._holds(part, names)
            if is_taken:
                self._act(part, names)
            return is_taken
        scopes: Iterable[Bindings] = [names]
        if isinstance(part, Invoke | Local):
            scopes = [evaluator.entered(part.source, *self._step, names)]
        elif isinstance(part, Exists):
            scopes = self._instances(part.source, names)
        for scope in scopes:
            if any(self._find(way, scope, outer | {part}) for way in towards_actions(part)):
                self._read_bindings(part.source, names, scope)
                return True
        return False

    def _holds(self, part: Part, names: Bindings) -> bool:
        return self._evaluator.holds(part.source, *self._step, names)

    def _instances(self, node: Bind, names: Bindings) -> Iterator[Bindings]:
        """Of a large choice, only those that the step's arguments or its new state suggest."""
        columns: list[Iterable[Value]] = []
        for binder in node.binders:
            members = self._evaluator.value(binder.domain, *self._step, names)
            if type(members) is frozenset and len(members) <= _MAX_CHOICES:
                columns.append(self._evaluator.spec.order.listed(members))
            else:
                hints = dict.fromkeys((*self.action.args, *self._step[1]))
                columns.append([hint for hint in hints if _is_member(hint, members)])
        return self._evaluator.bindings_among(node, columns, names)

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

    def _act(self, part: Part, names: Bindings) -> None:
        """The part is true of the step."""
        match part:
            case Guard():
                self._read(part.source, names)
            case Assign() | Pick() if part.target.index in self._ignored:
                pass
            case Assign():
                self.assigned.update(() if isinstance(part, Keep) else [part.target.index])
                self._assign(part.target.index, part.value, names)
            case Pick():
                self.options[part.source.at] = Option(self._step[1][part.target.index], False)
                self._overwrite(part.target.index, part.members, names)
            case Conjunction():
                for inner in part.parts:
                    self._act(inner, names)
            case Choice():
                for way in children(part):
                    if self._holds(way, names):
                        self.branches.add(way.source.at)
                        self.options.setdefault(part.source.at, Option(way.source.at, True))
                        self._act(way, names)
            case Conditional():
                self._act_on_an_arm(part, names)
            case Invoke() | Local():
                self._read_bindings(part.source, names, names)
                scope = self._evaluator.entered(part.source, *self._step, names)
                self._act(children(part)[0], scope)
            case ForAll():
                self._read_bindings(part.source, names, names)
                for scope in self._evaluator.instances(part.source, *self._step, names):
                    self._act(part.body, scope)
            case Exists():
                scopes = self._instances(part.source, names)
                if scope := next((s for s in scopes if self._holds(part.body, s)), {}):
                    self._read_bindings(part.source, names, scope)
                    self.options[part.source.at] = Option(
                        tuple(scope[name].value for name in part.source.binds()),
                        not any(binder.domain.reads for binder in part.source.binders),
                    )
                    self._act(part.body, scope)
                else:
                    self._read(part.source, names)
            case _:
                assert_never(part)

    def _act_on_an_arm(self, part: Conditional, names: Bindings) -> None:
        self._read(part.test, names)
        is_met, arms = self._value(part.test, names), children(part)
        if is_met is not None:
            arms = [arms[0 if is_met else 1]]
            self.branches.update([arms[0].source.at] if _has_two_arms(part) else ())
        for arm in arms:
            self._act(arm, names)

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
            self._overwrite(index, value, names)

    def _overwrite(self, index: int, source: Node, names: Bindings) -> None:
        self._read(source, names)
        self.writes.update(() if index in _variables_of(source) else [Cell(index)])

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


class BranchFinder(Footprint):
    """For a step that the spec allows. It looks only where one of the wanted branches lies."""

    def __init__(
        self, evaluator: Evaluator, before: State, step: Step, wanted: set[Location]
    ) -> None:
        self._wanted = wanted
        super().__init__(evaluator, before, step)

    def _find(self, part: Part, names: Bindings, outer: frozenset[Part]) -> bool:
        name, args = self.action
        procedure = None if outer or UNKNOWN_ARGUMENT in args else _plain_action(part, name)
        if procedure is None:
            return super()._find(part, names, outer)
        parameters = procedure.definition.parameters
        self._act(procedure.body, dict(zip(parameters, map(known, args), strict=True)))
        return True

    def _act(self, part: Part, names: Bindings) -> None:
        if not self._wanted.isdisjoint(_branches_under(part.source)):
            super()._act(part, names)

    def _read(self, node: Node, names: Bindings) -> None:
        if not self._wanted.isdisjoint(_branches_under(node)):
            super()._read(node, names)


@lru_cache(_REMEMBERED_NODES)
def _plain_action(whole: Part, name: str) -> Procedure | None:
    """Its one definition, if a step's arguments bind all its names and hide no branch."""
    invocations = calls_of(whole, name)
    for invocation in invocations:
        call = invocation.source
        if (
            invocation.procedure is not invocations[0].procedure
            or call.written != call.args
            or not call.body.free <= set(call.definition.parameters)
            or any(arg.reads & NEXT or _branches_under(arg) for arg in call.args)
        ):
            return None
    return invocations[0].procedure if invocations else None


def _has_two_arms(part: Conditional) -> bool:
    """As an implication has not."""
    return is_op(part.source, Operator.IF)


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
def _is_recursive(node: Node) -> bool:
    return isinstance(node, Call) and any(
        isinstance(part, Call) and part.definition is node.definition for part in walk(node.body)
    )


def branches_of(evaluator: Evaluator, actions: list[Node]) -> set[Location]:
    """The arms and disjuncts that a `Footprint` can report, under these constants."""
    found: set[Location] = set()
    pending: list[Part | Node] = [lowered(evaluator.spec, action) for action in actions]
    seen = set[Part | Node]()
    while pending:
        item = pending.pop()
        node = item if isinstance(item, Node) else item.source
        is_opaque = isinstance(item, Bind) or _is_recursive(node)
        if item in seen or node.is_constant or is_opaque:
            continue
        seen.add(item)
        below = _below(item)
        first = next(iter(node.children()), node)
        if is_op(node, Operator.AND, Operator.IMPLIES) and _is_false(evaluator, first):
            continue
        if isinstance(item, Choice) and is_op(node, Operator.OR):
            found.update(way.source.at for way in children(item))
        elif is_op(node, Operator.IF) and not isinstance(item, Guard):
            if first.is_constant:
                below = [below[1 if evaluator.holds(first) else 2]]
            elif all(name.name != "@" for name in first.free):
                found.update(arm.at for arm in [*node.children()][1:] if arm.at != node.at)
        pending += below
    return found


def _below(item: Part | Node) -> list[Part | Node]:
    """The expressions that it evaluates, and then its parts."""
    match item:
        case Node():
            return [*item.children(), *([item.body] if isinstance(item, Call) else ())]
        case Guard() | Assign() | Pick():
            return [item.source]
        case Conditional():
            return [item.test, *children(item)]
        case Exists() | ForAll():
            return [*(binder.domain for binder in item.source.binders), item.body]
        case Invoke() | Local():
            return [*(value for _, value in item.source.passed), *children(item)]
    return [*children(item)]


def _is_false(evaluator: Evaluator, node: Node) -> bool:
    return node.is_constant and not evaluator.holds(node)
