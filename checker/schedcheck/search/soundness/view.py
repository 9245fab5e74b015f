"""Showing that the variables which a VIEW hides have no bearing on what is checked.

This is a cone-of-influence argument. If hidden variables are read only to give hidden variables
their next values, then states that agree on the shown variables are bisimilar. Any property of
the shown variables is then the same in the graph that the VIEW leaves.

The subscript of `[A]_vars` or `WF_vars(A)` usually lists hidden variables too. That is harmless
under conditions which only a search can settle, so they are returned as state predicates.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from schedcheck.search.effects import tallied_reads
from schedcheck.search.soundness.folds import is_recursive_call
from schedcheck.search.soundness.obstacles import ReductionObstacle
from schedcheck.tla.forms import unaliased
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.tree import (
    NEXT,
    TEMPORAL,
    Bind,
    Bound,
    Call,
    Const,
    Enabled,
    Let,
    Node,
    Op,
    Successors,
    Var,
    assigned_variable,
    is_op,
    opened,
    under,
    variables_of,
    walk,
)
from schedcheck.tla.values import FALSE, TRUE

# The names whose values depend on a hidden variable, each with the place that reads it.
_Tainted = frozenset[tuple[Bound, ReductionObstacle]]
_UNTAINTED: _Tainted = frozenset()
_ONLY_HIDDEN = "counts a step that may change only what the VIEW hides"
_NOT_OF_NEXT = "is fair to a step that Next lacks, and reads what the VIEW hides"


class _Defeated(Exception):
    def __init__(self, obstacle: ReductionObstacle) -> None:
        self.obstacle = obstacle


def hidden_variables(spec: ElaboratedSpec) -> frozenset[int]:
    """The variables in which two states may differ and still have the same view."""
    views = spec.section("VIEW")
    return frozenset(range(len(spec.variables))) - {*_shown(views[0])} if views else frozenset()


def _shown(view: Node) -> Iterator[int]:
    view = unaliased(view)
    if isinstance(view, Var):
        yield view.index
    elif is_op(view, Operator.TUPLE, Operator.RECORD):
        for part in view.children():
            yield from _shown(part)


class ViewAnalysis:
    """Each method gives the first obstacle in some formulas, and adds to the `conditions`."""

    def __init__(self, spec: ElaboratedSpec) -> None:
        self._spec, self._hidden = spec, hidden_variables(spec)
        # The state predicates that must hold in each state of the reduced graph.
        self.conditions: list[tuple[Node, ReductionObstacle]] = []
        self._own_read, self._assigned = cache(self._find_read), cache(self._find_assigned)
        self._writing = cache(self._find_writing)

    def in_next(self) -> ReductionObstacle | None:
        return self._in_action(self._spec.behaviour.next)

    def in_tests(self, formulas: Iterable[Node]) -> ReductionObstacle | None:
        return next(filter(None, map(self._read, formulas)), None) if self._hidden else None

    def in_step_property(self, formula: Node) -> ReductionObstacle | None:
        square, lets = opened(formula)
        if not (obstacle := self.in_tests([formula])) or not is_op(square, Operator.SQUARE):
            return obstacle
        action, unchanged = square.children()
        shown = self._shown_part(unchanged)
        if obstacle := self.in_tests([under(lets, action), under(lets, shown)]):
            return obstacle
        step = self._writing(self._spec.behaviour.next)
        self._forbid(_both(step, under(lets, shown)), unchanged, _ONLY_HIDDEN)
        return None

    def in_fairness(self) -> ReductionObstacle | None:
        try:
            for formula in self._spec.behaviour.fairness if self._hidden else ():
                for step, place, cause in self._steps_to_forbid(formula):
                    self._forbid(step, place, cause)
        except _Defeated as defeat:
            return defeat.obstacle
        return None

    def _forbid(self, step: Node, place: Node, cause: str) -> None:
        test = Op(step.at, Operator.NOT, (Enabled(step.at, step, primed=False),))
        self.conditions.append((test, ReductionObstacle(place.at, cause)))

    def _steps_to_forbid(self, node: Node) -> list[tuple[Node, Node, str]]:
        """The steps that would make a fairness condition depend on a hidden variable."""
        if not self._touches_hidden(node):
            return []
        match node:
            case Op(name=Operator.FAIR, args=(_, Enabled(abstract_count=0) as enabled, _)):
                action, changed = enabled.action.children()
                shown = self._shown_part(*changed.children())
                self._assigned(action, _UNTAINTED)
                self._refuse_reads([shown])
                outside = Op(node.at, Operator.NOT, (self._spec.behaviour.next,))
                return [
                    (_both(self._writing(action), shown), node, _ONLY_HIDDEN),
                    (_both(enabled.action, outside), node, _NOT_OF_NEXT),
                ]
            case Op(name=Operator.AND):
                return [item for part in node.args for item in self._steps_to_forbid(part)]
            case Bind(name=Quantifier.FORALL) if node.reads & TEMPORAL:
                self._refuse_reads(binder.domain for binder in node.binders)
                return [
                    (Bind(node.at, Quantifier.EXISTS, node.binders, step), place, cause)
                    for step, place, cause in self._steps_to_forbid(node.body)
                ]
            case Call() | Let() if node.reads & TEMPORAL and not is_recursive_call(node):
                self._refuse_reads(value for _, value in node.passed)
                steps = self._steps_to_forbid(node.body)
                return [(under(node.passed, step), place, cause) for step, place, cause in steps]
        self._refuse_reads([node])
        return []

    def _shown_part(self, unchanged: Node) -> Node:
        """An UNCHANGED without its hidden variables."""
        parts = unchanged.children() if is_op(unchanged, Operator.AND) else [unchanged]
        shown = tuple(part for part in parts if not self._keeps_hidden(part))
        return Op(unchanged.at, Operator.AND, shown) if shown else Const(unchanged.at, TRUE)

    def _keeps_hidden(self, node: Node) -> bool:
        match node:
            case Op(name=Operator.EQ, args=(Var(primed=True) as new, Var(primed=False) as old)):
                return new.index == old.index and new.index in self._hidden
        return False

    def _touches_hidden(self, node: Node) -> bool:
        return not self._hidden.isdisjoint(variables_of(node))

    def _read(self, node: Node, tainted: _Tainted = _UNTAINTED) -> ReductionObstacle | None:
        """A place through which the node's value depends on a hidden variable."""
        through_names = [obstacle for name, obstacle in tainted if name in node.free]
        return min(through_names, key=str, default=None) or self._own_read(node)

    def _find_read(self, root: Node) -> ReductionObstacle | None:
        seen, pending = {root}, [root]
        while pending:
            node = pending.pop()
            if isinstance(node, Var) and node.index in self._hidden:
                return ReductionObstacle(node.at, f"reads {node.name}, which the VIEW hides")
            if isinstance(node, Successors):
                return ReductionObstacle(
                    node.at, "composes actions, which may read what the VIEW hides"
                )
            if is_op(node, Operator.TLC_GET) and node not in tallied_reads([root]):
                return ReductionObstacle(node.at, "depends on the order of the search")
            if isinstance(node, Enabled):
                if obstacle := self._in_action(node.action):
                    return obstacle
                continue
            parts = [*node.args, node.body] if isinstance(node, Call) else node.children()
            fresh = [part for part in parts if part not in seen]
            seen.update(fresh)
            pending += reversed(fresh)
        return None

    def _refuse_reads(self, nodes: Iterable[Node], tainted: _Tainted = _UNTAINTED) -> None:
        for node in nodes:
            if obstacle := self._read(node, tainted):
                raise _Defeated(obstacle)

    def _in_action(self, action: Node) -> ReductionObstacle | None:
        try:
            if self._hidden:
                self._assigned(action, _UNTAINTED)
        except _Defeated as defeat:
            return defeat.obstacle
        return None

    def _find_assigned(self, node: Node, tainted: _Tainted) -> frozenset[int]:
        """The hidden variables that an action may assign. Raises if it also depends on one."""
        if (target := assigned_variable(node)) and target.index in self._hidden:
            _, value = node.children()
            # An empty set would disable the action, and an Assert is a check of its own.
            if is_op(node, Operator.IN) or _may_assert(value):
                self._refuse_reads([value], tainted)
            return frozenset({target.index})
        match node:
            case Op(name=Operator.AND):
                return self._assigned_in_turn(node.args, tainted)
            case Op(name=Operator.OR | Operator.SQUARE):
                return frozenset().union(*(self._assigned(part, tainted) for part in node.args))
            case Op(name=Operator.IF, args=(test, then, otherwise)):
                if _may_assert(test) or not self._only_updates_hidden(node):
                    self._refuse_reads([test], tainted)
                return self._assigned(then, tainted) | self._assigned(otherwise, tainted)
            case Bind(name=Quantifier.EXISTS):
                self._refuse_reads((binder.domain for binder in node.binders), tainted)
                return self._assigned(node.body, tainted)
            case Call() | Let() if node.reads & NEXT and not is_recursive_call(node):
                self._refuse_reads((v for _, v in node.passed if _may_assert(v)), tainted)
                reads = ((name, self._read(value, tainted)) for name, value in node.passed)
                inside = tainted | {(name, read) for name, read in reads if read}
                return self._assigned(node.body, inside)
        self._refuse_reads([node], tainted)
        return frozenset()

    def _assigned_in_turn(self, parts: Sequence[Node], tainted: _Tainted) -> frozenset[int]:
        """To give a variable a value again is to test the value that it has."""
        assigned = frozenset[int]()
        for part in parts:
            own = self._assigned(part, tainted)
            if again := assigned & own:
                name = self._spec.variables[min(again)]
                raise _Defeated(ReductionObstacle(part.at, f"tests {name}', which the VIEW hides"))
            assigned |= own
        return assigned

    def _only_updates_hidden(self, node: Node) -> bool:
        """Such an action is always enabled, and changes nothing that the VIEW shows."""
        node = unaliased(node) if not is_recursive_call(node) else node
        if is_op(node, Operator.AND, Operator.IF):
            parts = [*node.children()][1 if is_op(node, Operator.IF) else 0 :]
            return all(map(self._only_updates_hidden, parts))
        target = assigned_variable(node)
        return target is not None and target.index in self._hidden and is_op(node, Operator.EQ)

    def _find_writing(self, node: Node) -> Node:
        """An action with at least those steps of this one that may change a hidden variable."""
        at, never = node.at, Const(node.at, FALSE)
        primed = (part for part in walk(node) if isinstance(part, Var) and part.primed)
        if self._keeps_hidden(node) or all(part.index not in self._hidden for part in primed):
            return never
        options: list[Node]
        match node:
            case Op(name=Operator.AND, args=parts):
                options = [
                    Op(at, Operator.AND, (*parts[:index], writing, *parts[index + 1 :]))
                    for index, writing in enumerate(map(self._writing, parts))
                    if not _is_never(writing)
                ]
            case Op(name=Operator.OR | Operator.SQUARE):
                options = [part for part in map(self._writing, node.args) if not _is_never(part)]
            case Op(name=Operator.IF, args=(test, then, otherwise)):
                if self._only_updates_hidden(node):  # Its test may read a hidden variable.
                    return node
                return Op(at, Operator.IF, (test, self._writing(then), self._writing(otherwise)))
            case Bind(name=Quantifier.EXISTS):
                return Bind(at, node.name, node.binders, self._writing(node.body))
            case Call() | Let() if not is_recursive_call(node):
                return under(node.passed, self._writing(node.body))
            case _:
                return node
        return Op(at, Operator.OR, tuple(options)) if options else never


def _both(first: Node, second: Node) -> Node:
    return Op(first.at, Operator.AND, (first, second))


def _is_never(node: Node) -> bool:
    return isinstance(node, Const) and node.value is FALSE


def _may_assert(node: Node) -> bool:
    return any(is_op(part, Operator.ASSERT, Operator.TLC_SET) for part in walk(node))
