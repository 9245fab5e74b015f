"""What one step read and wrote, and which branches of its action it took.

The interpreter runs the step's action with the next state already known, and enters only the parts
that are true of the step. The result is the step's footprint, as dynamic partial-order reduction
uses it (Flanagan and Godefroid, 2005). Reads may be overstated, and are never understated.
"""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from schedcheck.backends.python.evaluator import Bindings, Evaluator, known
from schedcheck.backends.python.runtime import UNKNOWN_ARGUMENT
from schedcheck.backends.python.step import Step
from schedcheck.ir.actions import (
    Assign,
    Choice,
    Conditional,
    Exists,
    ForAll,
    Guard,
    Invoke,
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
from schedcheck.limits import LIMITS
from schedcheck.steps.interpreter import Fork, Interpreter, Way
from schedcheck.tla.errors import CheckerError, Location
from schedcheck.tla.operators import Operator
from schedcheck.tla.sets import member
from schedcheck.tla.tree import (
    NEXT,
    Bind,
    Binder,
    Call,
    Definition,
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

_FORKS = frozenset({Operator.IF, Operator.OR, Operator.SQUARE})


class Cell(NamedTuple):
    """A whole variable if `key` is None, and otherwise one key or member of its value."""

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


class _KnownStep(Interpreter):
    """Runs an action whose next state is known.

    Where an `\\E` has too many members to list, it tries only the step's arguments and the
    variables' next values.
    """

    def __init__(self, evaluator: Evaluator, before: State, step: Step) -> None:
        super().__init__(evaluator, before)
        self.action, self._step = step.action, (before, step.state)
        self.start = Way(step.state, is_within_an_action=True)

    def members(self, part: Exists, binder: Binder, names: Bindings, way: Way) -> Iterable[Value]:
        members = self.evaluator.value(binder.domain, *self._step, names)
        if type(members) is frozenset and len(members) <= LIMITS.steps.listed:
            return self.evaluator.spec.order.listed(members)
        hints = dict.fromkeys((*self.action.args, *self._step[1]))
        return [hint for hint in hints if _is_member(hint, members)]


class Footprint(_KnownStep):
    """The cells that one step read and wrote."""

    def __init__(self, evaluator: Evaluator, before: State, step: Step) -> None:
        super().__init__(evaluator, before, step)
        self._calls = 0
        self.reads: set[Cell] = set()
        self.changes = set(changed_cells(before, step.state))
        self.writes = set(self.changes)
        self.branches: set[Location] = set()
        # The step chose these at the disjunctions and each `\E` inside its action.
        self.options: dict[Location, Hashable] = {}
        whole = lowered(evaluator.spec, evaluator.spec.behaviour.next)
        try:
            is_followed = self._follow(whole, step)
        except CheckerError:
            is_followed = False
        if not is_followed:  # The step then counts as reading all that its action can.
            named: list[Part] = [*calls_of(whole, self.action.name)]
            for part in named or [whole]:
                self.reads.update(map(Cell, variables_of(part.source)))

    def _follow(self, whole: Part, step: Step) -> bool:
        """Follows `Next` to the action and runs it. It returns False if the spec forbids that."""
        name, args = self.action

        def below(part: Part) -> Sequence[Part]:
            inner = () if name_of(part) == name else towards_actions(part)
            return [child for child in inner if name in action_names(child)]

        for parts, scopes in _KnownStep(self.evaluator, self.state, step).descents(below):
            call, names = parts[-1], scopes[-1]
            if (
                isinstance(call, Invoke)
                and name_of(call) == name
                and tuple(self._value(each, names) for each in call.source.written) == args
                and self._holds(call, names)
            ):
                self.ways(call, names, self.start)
                for part, outside, inside in zip(parts, scopes, scopes[1:], strict=False):
                    self._read_bindings(part.source, outside, inside)
                return True
        return False

    def _holds(self, part: Part, names: Bindings) -> bool:
        return self.evaluator.holds(part.source, *self._step, names)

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
        """Returns None if the expression has no value, or needs a name that is not bound."""
        try:
            if isinstance(node, Ref):
                return names[node.bound].value
            return self.evaluator.value(node, *self._step, names)
        except (CheckerError, KeyError):
            return None

    def ways(self, part: Part, names: Bindings, way: Way) -> Iterable[Way]:
        """Visits a part that is true of the step. It goes on once, however many disjuncts are."""
        deque(super().ways(part, names, way), maxlen=0)
        return [way]

    def evaluated(self, part: Part, names: Bindings, way: Way) -> Iterable[Way]:
        match part:
            case Assign():
                self._assign(part.target.index, part.value, names)
            case Pick():
                self._overwrite(part.target.index, part.members, names)
            case ForAll():
                self._read_bindings(part.source, names, names)
                for scope in self.evaluator.instances(part.source, *self._step, names):
                    self.ways(part.body, scope, way)
            case _:
                self._read(part.source, names)
        return [way]

    def inner_parts(self, part: Fork, names: Bindings, way: Way) -> Iterable[tuple[Part, Bindings]]:
        """Returns the inner parts that the step took, and notes what decided that."""
        if isinstance(part, Conditional):
            return [(arm, names) for arm in self._arms_taken(part, names)]
        inner = super().inner_parts(part, names, way)
        if isinstance(part, Invoke | Local):
            self._read_bindings(part.source, names, names)
            return inner
        taken = (each for each in inner if self._holds(*each))
        if isinstance(part, Choice):
            disjuncts = [*taken]
            for disjunct, _ in disjuncts:
                self.branches.add(disjunct.source.at)
                self.options.setdefault(part.source.at, disjunct.source.at)
            return disjuncts
        for body, scope in taken:
            self._read_bindings(part.source, names, scope)
            self.options[part.source.at] = tuple(scope[name].value for name in part.source.binds())
            return [(body, scope)]
        self._read(part.source, names)
        return []

    def _arms_taken(self, part: Conditional, names: Bindings) -> Sequence[Part]:
        self._read(part.test, names)
        is_met, arms = self._value(part.test, names), children(part)
        if is_met is not None:
            arms = [arms[0 if is_met else 1]]
            self.branches.update([arms[0].source.at] if _has_two_arms(part) else ())
        return arms

    def _arms(self, node: Op, names: Bindings) -> tuple[Node, ...]:
        self._read(node.args[0], names)
        is_met = self._value(node.args[0], names)
        if is_met is None:
            return node.args[1:]
        arm = node.args[1 if is_met else 2]
        self.branches.add(arm.at)
        return (arm,)

    def _assign(self, index: int, value: Node, names: Bindings) -> None:
        """Notes an assignment. Copying the rest of a variable does not count as reading it."""
        if isinstance(value, Var) and value.index == index:
            return
        if isinstance(value, Op) and value.name == Operator.IF:
            for arm in self._arms(value, names):
                self._assign(index, arm, names)
        elif isinstance(value, Except) and index in variables_of(value.base):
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
            members = self._value(value.args[1], names)
            if type(members) is frozenset:
                self.writes.update(Cell(index, member) for member in members)
        else:
            self._overwrite(index, value, names)

    def _overwrite(self, index: int, source: Node, names: Bindings) -> None:
        self._read(source, names)
        self.writes.update(() if index in variables_of(source) else [Cell(index)])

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
                if self._calls > LIMITS.explaining.footprint_calls or _is_recursive(node):
                    self.reads.update(map(Cell, variables_of(node)))
                else:
                    self._read(node.body, self.evaluator.entered(node, *self._step, names))
            case _:
                for part in node.children():
                    self._read(part, names)


class BranchFinder(Footprint):
    """Finds which of the wanted branches a step of the spec took, and skips all other parts."""

    def __init__(
        self, evaluator: Evaluator, before: State, step: Step, wanted: set[Location]
    ) -> None:
        self._wanted = wanted
        super().__init__(evaluator, before, step)

    def _follow(self, whole: Part, step: Step) -> bool:
        name, args = self.action
        procedure = None if UNKNOWN_ARGUMENT in args else _plain_action(whole, name)
        if procedure is None:
            return super()._follow(whole, step)
        names = dict(zip(procedure.definition.parameters, map(known, args), strict=True))
        self.ways(procedure.body, names, self.start)
        return True

    def ways(self, part: Part, names: Bindings, way: Way) -> Iterable[Way]:
        is_wanted = not self._wanted.isdisjoint(_branches_under(part.source))
        return super().ways(part, names, way) if is_wanted else [way]

    def _read(self, node: Node, names: Bindings) -> None:
        if not self._wanted.isdisjoint(_branches_under(node)):
            super()._read(node, names)


@lru_cache(LIMITS.steps.remembered_parts)
def _plain_action(whole: Part, name: str) -> Procedure | None:
    """Returns the action's definition, if it can be run from the step's arguments alone.

    That needs one definition with no free names, and no prime or branch within an argument.
    """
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
    """Returns False for an implication, whose second arm is not in the text."""
    return is_op(part.source, Operator.IF)


@lru_cache(LIMITS.steps.remembered_parts)
def _branches_under(node: Node) -> frozenset[Location]:
    forks = (n for n in walk(node) if isinstance(n, Op) and n.name in _FORKS)
    return frozenset(part.at for fork in forks for part in fork.children())


def _is_member(value: Value, members: Value) -> bool:
    try:
        return member(value, members)
    except CheckerError:  # The value is of a kind that the set cannot hold.
        return False


def _is(node: Node, index: int) -> bool:
    return isinstance(node, Var) and node.index == index


def _is_recursive(node: Node) -> bool:
    return isinstance(node, Call) and _calls_itself(node.definition)


@lru_cache(LIMITS.steps.remembered_parts)
def _calls_itself(definition: Definition) -> bool:
    calls = (part for part in walk(definition.body) if isinstance(part, Call))
    return any(call.definition is definition for call in calls)


def branches_of(evaluator: Evaluator, actions: list[Node]) -> set[Location]:
    """Returns the arms and disjuncts that a `Footprint` can report, under these constants."""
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
    """Returns the expressions that the item evaluates, and then its parts."""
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
