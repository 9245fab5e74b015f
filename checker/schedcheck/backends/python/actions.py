"""This module compiles actions to generators of next states, which run left to right as in TLC.

In mode `action` a function yields `t` with more of it assigned. In mode `labelled` it
yields that together with the named operators that `Next` went through to get there.
"""

import itertools
from collections.abc import Iterable, Sequence

from schedcheck.backends.python.expressions import ExpressionCompiler, Mode, Scope
from schedcheck.backends.python.source import indented
from schedcheck.limits import LIMITS
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import NEXT, Bind, Call, Let, Node, Op, Var, assigned_variable, is_op, walk


class Compiler(ExpressionCompiler):
    """This compiler adds the modes `action` and `labelled` to the compiler of expressions."""

    def statements(self, node: Node, mode: Mode, scope: Scope) -> list[str]:
        if mode not in ("action", "labelled") or isinstance(node, Let):
            return super().statements(node, mode, scope)
        if mode == "labelled" and not is_choice(node):
            return [f"for t in {self.outlined(node, 'action', scope)}: yield t, ()"]
        if mode == "action" and not node.reads & NEXT:
            return [f"if {self.code(node, 'test', scope)}: yield t"]
        match node:
            case Op(name=Operator.OR | Operator.SQUARE):
                return [self._delegate(arg, mode, scope) for arg in node.args]
            case Op(name=Operator.IF, args=(condition, then, otherwise)):
                test = self.code(condition, "test", scope)
                ways = [self._delegate(branch, mode, scope) for branch in (then, otherwise)]
                return [f"if {test}: {ways[0]}", f"else: {ways[1]}"]
            case Op(name=Operator.IMPLIES, args=(condition, then)):
                test = self.code(condition, "test", scope)
                return [f"if {test}: {self._delegate(then, mode, scope)}", "else: yield t"]
            case Bind(name=Quantifier.EXISTS):
                each = self._delegate(node.body, mode, self.inside(node, scope))
                return self.loops(node, scope, [each])
            case Bind(name=Quantifier.FORALL):
                members = self.source.call(node.at, "listed", self.product(node, scope))
                each = ", ".join(self.pointwise(node, "action", scope))
                return [f"yield from for_all({members}, {each})"]
            case Call() if mode == "labelled" and node.definition.name:
                return self._label(node, scope)
            case Call():
                return [f"yield from {self.call(node, mode, scope)}"]
            case Op(name=Operator.AND):
                return self._conjunction(node.args, scope, 0)
        return self._conjunction([node], scope, 0)

    def _delegate(self, node: Node, mode: Mode, scope: Scope) -> str:
        return f"yield from {self._generator(node, mode, scope)}"

    def _generator(self, node: Node, mode: Mode, scope: Scope) -> str:
        """A call is a function already. Another around it would only take time to compile."""
        if isinstance(node, Call) and mode == "action" and node.reads & NEXT:
            return self.call(node, mode, scope)
        return self.outlined(node, mode, scope)

    def _label(self, node: Call, scope: Scope) -> list[str]:
        args = "".join(
            f"argument({', '.join(self.function(arg, 'value', scope))}), " for arg in node.written
        )
        name = self.source.constant(node.definition.name)
        label = f"({name}, ({args}), {branches(node.definition.body)})"
        return [f"for t, inner in {self.call(node, 'labelled', scope)}: yield t, ({label}, *inner)"]

    def _conjunction(self, parts: Sequence[Node], scope: Scope, loops: int) -> list[str]:
        give_up = "continue" if loops else "return"
        lines: list[str] = []
        position = 0
        while position < len(parts):
            part = parts[position]
            targets = itertools.takewhile(bool, map(_kept, parts[position:]))
            kept = [target.index for target in targets if target]
            position += len(kept) or 1
            if kept:
                lines += [f"t = {self.source.call(part.at, 'keep', 's', 't', repr(tuple(kept)))}"]
                lines += [f"if t is None: {give_up}"]
            elif (assignment := self._assignment(part, scope)) is not None:
                lines += [f"t = {assignment}", f"if t is None: {give_up}"]
            elif (outcomes := self._outcomes(part, scope)) is None:
                lines += [f"if not {self.code(part, 'test', scope)}: {give_up}"]
            else:
                return [
                    *lines,
                    f"for t in {outcomes}:",
                    *self._rest(parts[position:], scope, loops),
                ]
        return [*lines, "yield t"]

    def _rest(self, parts: Sequence[Node], scope: Scope, loops: int) -> list[str]:
        if loops < LIMITS.language.generated_loops or not parts:
            return indented(self._conjunction(parts, scope, loops + 1))
        return indented(
            [self._delegate(Op(parts[0].at, Operator.AND, tuple(parts)), "action", scope)]
        )

    def _assignment(self, node: Node, scope: Scope) -> str | None:
        target = assigned_variable(node)
        if target is None or not is_op(node, Operator.EQ) or _random_choice(node):
            return None
        value = self.code([*node.children()][1], "value", scope)
        return self.source.call(node.at, "assign", "t", str(target.index), value)

    def _outcomes(self, node: Node, scope: Scope) -> str | None:
        """Returns code for the outcomes of a conjunct that can branch, or None for a plain test."""
        if target := assigned_variable(node):
            members = self.code(_random_choice(node) or [*node.children()][1], "value", scope)
            return self.source.call(node.at, "choices", "t", str(target.index), members)
        can_assign = (
            is_choice(node)
            or is_op(node, Operator.AND, Operator.IF, Operator.IMPLIES)
            or _is_forall(node)
        )
        return self._generator(node, "action", scope) if can_assign and node.reads & NEXT else None


def is_choice(node: Node) -> bool:
    """Returns whether `Next` reaches its actions through a node of this kind."""
    return isinstance(node, Call | Let) or branches(node)


def branches(node: Node) -> bool:
    while isinstance(node, Let):
        node = node.body
    return is_op(node, Operator.OR, Operator.SQUARE) or (
        isinstance(node, Bind) and node.name == Quantifier.EXISTS
    )


def changed_variables(actions: Iterable[Node]) -> set[int]:
    """Returns the indexes of the variables that the actions can give a new value."""
    targets = (assigned_variable(node) for node in walk(*actions) if not _kept(node))
    return {target.index for target in targets if target and not target.is_abstract}


def _is_forall(node: Node) -> bool:
    return isinstance(node, Bind) and node.name == Quantifier.FORALL


def _kept(node: Node) -> Var | None:
    """Returns the variable if the node is `x' = x`."""
    target = assigned_variable(node)
    if target is None or not is_op(node, Operator.EQ):
        return None
    source = [*node.children()][1]
    is_same = isinstance(source, Var) and not source.primed and source.index == target.index
    return target if is_same else None


def _random_choice(node: Node) -> Node | None:
    """Returns the S of `x' = RandomElement(S)`. Any element can be drawn, so all are followed."""
    value = [*node.children()][1]
    return (
        next(iter(value.children()))
        if is_op(node, Operator.EQ) and is_op(value, Operator.RANDOM_ELEMENT)
        else None
    )
