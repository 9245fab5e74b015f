"""This module compiles expressions to Python source.

Every generated function takes the state `s`, the next state `t`, and the names that are
free in its node. This is lambda lifting, and it keeps clear of Python's limits on nesting.
"""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from schedcheck.backends.python.operators import TESTS
from schedcheck.backends.python.runtime import Lazy
from schedcheck.backends.python.source import Source, indented
from schedcheck.limits import LIMITS
from schedcheck.tla.draws import is_drawn_once
from schedcheck.tla.errors import EvalError
from schedcheck.tla.forms import is_defined_function, unaliased
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.strictness import Strictness
from schedcheck.tla.tree import (
    RANDOM,
    TEMPORAL_OPERATORS,
    Attempt,
    Bind,
    Binder,
    Bound,
    Call,
    Const,
    Enabled,
    Except,
    Lambda,
    Let,
    Node,
    Op,
    Ref,
    Successors,
    Switch,
    Var,
)
from schedcheck.tla.values import Value

# A mode says what compiled code gives. A `test` is a Python bool, and an `applied` value may be a
# lazy function. actions.py explains the last two.
Mode = Literal["value", "test", "applied", "action", "labelled"]
_CONNECTIVES = frozenset(
    {Operator.AND, Operator.OR, Operator.SQUARE, Operator.NOT, Operator.IMPLIES, Operator.IFF}
)


class Slot(NamedTuple):
    """A slot says how a bound name's Python variable holds its value."""

    # The variable holds a `Lazy`, whose `value` must be read.
    is_lazy: bool = False
    # The value may be a `LazyFunction`, which `settled` turns into its canonical form.
    may_be_unsettled: bool = False


Scope = dict[Bound, Slot]


class ExpressionCompiler:
    """This compiler writes one Python function for each node and mode that needs its own."""

    def __init__(self, source: Source, variable_count: int) -> None:
        self.source = source
        self._variable_count = variable_count
        self._strictness = Strictness()
        self._names: dict[Bound, str] = {}
        self._functions: dict[Hashable, str] = {}
        self._folded: dict[Node, str] = {}
        self._depth = 0
        source.namespace.update(attempt=_attempt, switched_on=0)

    def blank(self, spare: int = 0) -> str:
        """Returns the code of a next state with nothing assigned."""
        return repr((None,) * (self._variable_count + spare))

    def name(self, bound: Bound) -> str:
        if bound not in self._names:
            self._names[bound] = self.source.fresh("v")
        return self._names[bound]

    def statements(self, node: Node, mode: Mode, scope: Scope) -> list[str]:
        """Returns the body of a function that computes the node."""
        if isinstance(node, Let):
            binding, inner = self.let(node, scope)
            return [binding, *self.statements(node.body, mode, inner)]
        if isinstance(node, Bind) and mode == _natural_mode(node, mode):
            return self._binding(node, mode, scope)
        if isinstance(node, Op) and node.name == Operator.IF:
            condition, then, otherwise = node.args
            test = f"if {self.code(condition, 'test', scope)}:"
            branch = f" return {self.code(then, mode, scope)}"
            return [test, branch, *self.statements(otherwise, mode, scope)]
        return [f"return {self._unfolded(node, mode, scope)}"]

    def function(
        self,
        node: Node,
        mode: Mode,
        scope: Scope,
        given: Sequence[Bound] = (),
        body: Callable[[Scope], list[str]] | None = None,
    ) -> list[str]:
        """Returns a function for the node and then its arguments, except those for `given`."""
        free = sorted(node.free.difference(given), key=self.name)
        inner = {bound: scope.get(bound, Slot()) for bound in [*free, *given]}
        key = (node, mode, body is None, *inner.items())
        if key not in self._functions:
            name = self._functions[key] = self.source.fresh("f")
            depth, self._depth = self._depth, 0
            lines = body(inner) if body else self.statements(node, mode, inner)
            self._depth = depth
            self.source.define(name, ["s", "t", *map(self.name, inner)], lines)
        return [self._functions[key], "s", "t", *map(self.name, free)]

    def outlined(self, node: Node, mode: Mode, scope: Scope) -> str:
        return self.source.call(node.at, *self.function(node, mode, scope))

    def code(self, node: Node, mode: Mode, scope: Scope) -> str:
        if _is_computed_once(node):
            return self._convert(node, self._fold(node), mode, is_defined_function(node))
        if self._depth > LIMITS.language.generated_depth:
            return self.outlined(node, mode, scope)
        self._depth += 1
        code = self._unfolded(node, mode, scope)
        self._depth -= 1
        return code

    def take_for_granted(self, node: Node, compute: Callable[[], Value]) -> None:
        self._folded[node] = self.source.constant(Lazy(compute))

    def forget_constants(self) -> None:
        for name in self._folded.values():
            with suppress(KeyError, AttributeError):  # The constant may not have been computed yet.
                del self.source.namespace[name].value

    def _fold(self, node: Node) -> str:
        """Returns code that computes a constant once, when it is first needed."""
        if isinstance(node, Call) and not node.args:
            node = node.definition.body
        if is_drawn_once(node):  # Another name for a random constant must not draw again.
            return self._fold(node)
        if node not in self._folded:
            name = self._folded[node] = self.source.fresh("c")
            mode: Mode = "applied" if is_defined_function(node) else "value"
            compute = self.function(node, mode, {})[0]
            # The call goes through a lambda, because a recursive function is not defined yet.
            call = f"constant({compute}, None, None)"
            if node.reads & RANDOM:
                call = f"drawn_once('{node.at.line}:{node.at.column}', lambda: {call})"
            self.source.add(f"{name} = Lazy(lambda: {call})")
        return f"{self._folded[node]}.value"

    def _convert(self, node: Node, value: str, mode: Mode, may_be_unsettled: bool = False) -> str:
        if mode == "test":
            return self.source.call(node.at, "truth", value)
        if mode == "value" and may_be_unsettled:
            return self.source.call(node.at, "settled", value)
        return value

    def _unfolded(self, node: Node, mode: Mode, scope: Scope) -> str:
        if mode != "test" and _natural_mode(node, mode) == "test":
            return f"(TRUE if {self._unfolded(node, 'test', scope)} else FALSE)"
        match node:
            case Const():
                return self._convert(node, self.source.constant(node.value), mode)
            case Var():
                return self._convert(node, self._variable(node), mode)
            case Ref():
                slot = scope[node.bound]
                held = self.name(node.bound) + (".value" if slot.is_lazy else "")
                return self._convert(node, held, mode, slot.may_be_unsettled)
            case Call():
                return self.call(node, mode, scope)
            case Let():
                return self.outlined(node, mode, scope)
            case Bind():
                natural = _natural_mode(node, mode)
                code = self.outlined(node, natural, scope)
                return code if natural == mode else self._convert(node, code, mode)
            case Except():
                return self._convert(node, self._except(node, scope), mode)
            case Lambda():
                compute = self.function(node.body, "value", scope, node.parameters)
                return f"(lambda *given: {compute[0]}({', '.join(compute[1:])}, *given))"
            case Enabled():
                action, _, _, *free = self.function(node.action, "action", scope)
                blank = self.blank(node.abstract_count)
                steps = self.source.call(node.at, action, "st"[node.primed], blank, *free)
                if isinstance(node, Successors):
                    return self.source.call(node.at, "whole_states", steps)
                return f"(next({steps}, None) is not None)"
            case Attempt():
                return f"attempt({', '.join(self.function(node.test, 'test', scope))})"
            case Switch():
                return f"(switched_on == {node.number})"
        assert isinstance(node, Op)
        return self._operator(node, mode, scope)

    def _variable(self, node: Var) -> str:
        if not node.primed:
            return f"s[{node.index}]"
        failure = self.source.call(node.at, "unassigned", self.source.constant(node.name))
        return f"(t[{node.index}] if t[{node.index}] is not None else {failure})"

    def _operator(self, node: Op, mode: Mode, scope: Scope) -> str:
        name, args = node.name, node.args
        if name == Operator.IF:
            then, otherwise = (self.code(arg, mode, scope) for arg in args[1:])
            return f"({then} if {self.code(args[0], 'test', scope)} else {otherwise})"
        if name in _CONNECTIVES:
            tests = [self.code(arg, "test", scope) for arg in args]
            joiner = {Operator.AND: " and ", Operator.IFF: " == "}.get(name, " or ")
            prefix = "not " if name in (Operator.NOT, Operator.IMPLIES) else ""
            return f"({prefix}{joiner.join(tests)})"
        if name in TEMPORAL_OPERATORS:
            cause = repr("a temporal formula has no value in a state or a step")
            return self.source.call(node.at, "op_fail", cause)
        if name is Operator.BIG_UNION and (parts := self._parts(args[0], scope)):
            return self._convert(node, self.source.call(node.at, "union_of", parts), mode)
        values = [
            self.code(
                arg,
                "applied" if name in (Operator.APPLY, Operator.DOMAIN) and not i else "value",
                scope,
            )
            for i, arg in enumerate(args)
        ]
        if name in (Operator.PRINT, Operator.PRINT_T):
            values.insert(0, self.source.constant(node.at))
        code = self.source.call(node.at, f"op_{name.value}", *values)
        return code if name in TESTS else self._convert(node, code, mode)

    def _parts(self, family: Node, scope: Scope) -> str | None:
        """Lists the sets that UNION is given, since a set of infinite sets may not be buildable."""
        if family.reads & RANDOM:  # A random constant is drawn once, as a whole.
            return None
        match family := unaliased(family):
            case Op(name=Operator.SET):
                return f"[{', '.join(self.code(part, 'value', scope) for part in family.args)}]"
            case Bind(name=Quantifier.MAP):
                mapping = family

                def body(inner: Scope) -> list[str]:
                    part = self.code(mapping.body, "value", self.inside(mapping, inner))
                    return [
                        "r = []",
                        *self.loops(mapping, inner, [f"r.append({part})"]),
                        "return r",
                    ]

                return self.source.call(family.at, *self.function(family, "value", scope, (), body))
        return None

    def _except(self, node: Except, scope: Scope) -> str:
        path = "".join(f"{self.code(key, 'value', scope)}, " for key in node.path)
        rule = self.function(node.value, "value", {**scope, node.old: Slot()}, [node.old])
        base = self.code(node.base, "value", scope)
        return self.source.call(
            node.at, "updated", self.source.constant(node), base, f"({path})", *rule
        )

    def call(self, node: Call, mode: Mode, scope: Scope) -> str:
        definition = node.definition
        inner = dict(scope)
        values = []
        for parameter, arg in zip(definition.parameters, node.args, strict=True):
            is_needed = parameter in self._strictness.needed(definition.body)
            value, inner[parameter] = self._passed(arg, is_needed, scope)
            values.append(value)
        callee = self.function(definition.body, mode, inner, definition.parameters)
        return self.source.call(node.at, *callee, *values)

    def let(self, node: Let, scope: Scope) -> tuple[str, Scope]:
        is_needed = node.bound in self._strictness.needed(node.body)
        value, slot = self._passed(node.value, is_needed, scope)
        return f"{self.name(node.bound)} = {value}", {**scope, node.bound: slot}

    def _passed(self, node: Node, is_needed: bool, scope: Scope) -> tuple[str, Slot]:
        """Compiles an argument. It is lazy, unless it is needed anyway or cannot fail."""
        if isinstance(node, Ref):
            slot = scope[node.bound]
            if slot.is_lazy and is_needed:
                return f"{self.name(node.bound)}.value", slot._replace(is_lazy=False)
            return self.name(node.bound), slot
        is_function = is_defined_function(node)
        mode: Mode = "applied" if is_function else "value"
        if is_needed or isinstance(node, Const) or (isinstance(node, Var) and not node.primed):
            return self.code(node, mode, scope), Slot(False, is_function)
        if _is_computed_once(node):
            return self._fold(node).removesuffix(".value"), Slot(True, is_function)
        return f"Lazy({', '.join(self.function(node, mode, scope))})", Slot(True, is_function)

    def unpack(self, binder: Binder, element: str) -> list[str]:
        names = ", ".join(map(self.name, binder.names))
        if not binder.is_tuple:
            return [f"{names} = {element}"]
        count = str(len(binder.names))
        return [f"{names}, = {self.source.call(binder.domain.at, 'components', element, count)}"]

    def loops(self, node: Bind, scope: Scope, body: list[str]) -> list[str]:
        """Wraps the body in a loop for each binder. Their sets are named `d0`, `d1` and so on."""
        # Where every element is visited whatever happens, their order cannot show.
        lister = "elements" if node.name in (Quantifier.FILTER, Quantifier.MAP) else "each"
        for index, binder in reversed(list(enumerate(node.binders))):
            members = self.source.call(binder.domain.at, lister, f"d{index}")
            body = [
                f"for e{index} in {members}:",
                *indented(self.unpack(binder, f"e{index}") + body),
            ]
        return self._domains(node, scope) + body

    def _domains(self, node: Bind, scope: Scope) -> list[str]:
        domains = [self.code(binder.domain, "value", scope) for binder in node.binders]
        return [f"d{index} = {domain}" for index, domain in enumerate(domains)]

    def pointwise(self, node: Bind, mode: Mode, scope: Scope) -> list[str]:
        """Compiles the body for one element of the binders' product. It returns as `function`."""
        point = Bound("point")
        given = [node.itself or Bound("_"), point] if node.name == Quantifier.FUNCTION else [point]

        def body(inner: Scope) -> list[str]:
            lines = []
            for index, binder in enumerate(node.binders):
                part = f"[{index}]" if len(node.binders) > 1 else ""
                lines += self.unpack(binder, self.name(point) + part)
            return lines + self.statements(node.body, mode, self.inside(node, inner))

        return self.function(node, mode, scope, given, body)

    def product(self, node: Bind, scope: Scope) -> str:
        domains = [self.code(binder.domain, "value", scope) for binder in node.binders]
        return (
            domains[0] if len(domains) == 1 else self.source.call(node.at, "op_product", *domains)
        )

    def inside(self, node: Bind, scope: Scope) -> Scope:
        return {**scope, **{bound: Slot(False, bound is node.itself) for bound in node.binds()}}

    def _binding(self, node: Bind, mode: Mode, scope: Scope) -> list[str]:
        if node.name == Quantifier.FUNCTION:
            return self._function(node, mode, scope)
        body = self.code(
            node.body, "value" if node.name == Quantifier.MAP else "test", self.inside(node, scope)
        )
        before, each, after = {
            Quantifier.FORALL: ([], f"if not {body}: return False", "True"),
            Quantifier.EXISTS: ([], f"if {body}: return True", "False"),
            Quantifier.CHOOSE: (
                [],
                f"if {body}: return e0",
                self.source.call(node.at, "nothing_to_choose", "d0"),
            ),
            Quantifier.MAP: (
                ["r = []"],
                f"r.append({body})",
                self.source.call(node.at, "frozenset", "r"),
            ),
            Quantifier.FILTER: (["r = []"], f"if {body}: r.append(e0)", "frozenset(r)"),
        }[node.name]
        lines = [*before, *self.loops(node, scope, [each]), f"return {after}"]
        if node.name == Quantifier.FILTER:
            rule = ", ".join(self.pointwise(node, "test", scope))
            name = self.source.constant(node.binders[0].names[0].name)
            subset = f"infinite_subset(d0, {name}, {rule})"
            lines.insert(
                2, f"if not {self.source.call(node.at, 'is_finite', 'd0')}: return {subset}"
            )
        return lines

    def _function(self, node: Bind, mode: Mode, scope: Scope) -> list[str]:
        rule = self.pointwise(node, "value", scope)
        lines = [f"d = {self.product(node, scope)}"]
        lazy = self.source.call(node.at, "LazyFunction", "d", *rule)
        if mode == "applied":
            return [*lines, f"return {lazy}"]
        if node.itself is None:
            each = f"{rule[0]}({', '.join(rule[1:])}, None, e)"
            lines.append(
                f"if type(d) is frozenset: return function({{e: {each} for e in points(d)}})"
            )
        return [*lines, f"return {self.source.call(node.at, 'settled', lazy)}"]


def _attempt(test: Callable[..., bool], *context: object) -> bool:
    try:
        return test(*context)
    except EvalError:
        return False


def _natural_mode(node: Node, wanted: Mode) -> Mode:
    """Returns the mode that the node's own code has, before any conversion."""
    if isinstance(node, Bind):
        if node.name in (Quantifier.FORALL, Quantifier.EXISTS):
            return "test"
        return "applied" if wanted == "applied" and node.name == Quantifier.FUNCTION else "value"
    if isinstance(node, Op) and (node.name in TESTS or node.name in _CONNECTIVES):
        return "test"
    if isinstance(node, Successors):
        return "value"
    return "test" if isinstance(node, Enabled | Attempt | Switch) else wanted


def _is_computed_once(node: Node) -> bool:
    if isinstance(node, Const | Lambda | Switch) or node.free:
        return False
    return not node.reads or is_drawn_once(node)
