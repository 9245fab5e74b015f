"""Elaboration turns SANY's reading of a spec, and a `.cfg` file, into a first-order syntax tree.

It resolves names, applies each INSTANCE and override, and pushes primes down to the variables. An
operator is copied for each combination of operator arguments and moment with which it is called
(specialization, or monomorphization), and all such calls share that copy.

TLA+ passes arguments by name. Here they are passed by need, that is lazily and computed once,
unless the difference shows, as when the body primes its parameter. Elaboration then starts again,
and copies the operator with the argument's text in place. So the tree always has the meaning of
call by name.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from schedcheck.limits import LIMITS
from schedcheck.tla import builtins
from schedcheck.tla.bindings import (
    Binding,
    ByName,
    ByValue,
    Closure,
    LetValue,
    Literal,
    Moment,
    NameScope,
    OperatorTable,
    Place,
    overrides,
)
from schedcheck.tla.config import Config
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.forms import built_in, looked_up, unsupported
from schedcheck.tla.k_subsets import is_k_subset
from schedcheck.tla.nesting import room_to_recurse, too_deep
from schedcheck.tla.operators import Operator
from schedcheck.tla.parsed import Expression, Parsed, Symbol
from schedcheck.tla.surroundings import Surroundings
from schedcheck.tla.tree import (
    CURRENT,
    NEXT,
    TEMPORAL,
    Bound,
    Call,
    Const,
    Definition,
    Lambda,
    Let,
    Node,
    Op,
    Ref,
    Rewrite,
    Var,
)


class _PassByName(Exception):
    """A parameter is read at another moment than its call, so elaboration must start again."""


class Elaborator:
    """Builds the tree of a formula, and shares each definition among all that use it."""

    def __init__(self, parsed: Parsed, config: Config, rewrite: Rewrite | None = None) -> None:
        self._rewrite = rewrite
        self._users_files = parsed.sources.users_files()
        self._root = NameScope(is_module=True)
        self.surroundings = Surroundings(config)
        self._overrides = overrides(parsed, config, self._root)
        self._variables = {symbol: index for index, symbol in enumerate(parsed.variables)}
        self._memo: dict[Hashable, Any] = {}
        self._by_name_parameters: set[Symbol] = set()
        self._in_progress: list[Symbol] = []
        self._unsettled: list[Definition] = []
        self._is_recursive = False
        self._open_arguments = 0
        self._depth = 0
        # At these places, a variable that is being assigned passes through nested operators.
        self.forwarded_assignments: list[Location] = []
        # Each of these nodes stands for the named variable of an instantiated module.
        self.mapped_variables: dict[Node, str] = {}

    def symbol(self, symbol: Symbol, *, primed: bool = False, acting: bool = False) -> Node:
        place = Place(self._root, Moment(primed), acting)
        return self._from_the_top(lambda: self._apply(symbol, (), symbol.at, place))

    def closed(self, expression: Expression) -> Node:
        return self._from_the_top(lambda: self.node(expression, Place(self._root, Moment(), False)))

    @room_to_recurse()
    def _from_the_top(self, build: Callable[[], Node]) -> Node:
        known = len(self._memo)
        while True:
            self._in_progress, self._unsettled, self._is_recursive = [], [], False
            self._open_arguments = self._depth = 0
            try:
                node = build()
                break
            except (_PassByName, InputError) as error:
                while len(self._memo) > known:  # These definitions may be half built.
                    self._memo.popitem()
                if isinstance(error, InputError):
                    raise
        if self._is_recursive:
            _settle(self._unsettled, node)
        return node

    def node(self, expression: Expression, place: Place) -> Node:
        self._depth += 1
        if self._depth > LIMITS.language.expression_depth:
            raise too_deep(self._users_place(expression.at))
        node = self._node(expression, place)
        self._depth -= 1
        if node.height > LIMITS.language.expression_depth:  # A flat CASE or LET nests too.
            raise too_deep(self._users_place(expression.at))
        return self._rewrite(expression.at, node) if self._rewrite else node

    def _users_place(self, at: Location) -> Location:
        """Returns the place or, if it is in a shipped module, the user's definition behind it."""
        places = [at, *(symbol.at for symbol in reversed(self._in_progress))]
        return next((place for place in places if place.file in self._users_files), at)

    def _node(self, expression: Expression, place: Place) -> Node:
        at = expression.at
        if place.moment.shifts > LIMITS.language.temporal_nesting:
            return unsupported(at, "recursion through ENABLED or a temporal operator")
        if expression.op == "literal":
            return Const(at, expression.value)
        if expression.op == "@":
            old = place.names.find("@")
            assert isinstance(old, ByValue)
            return Ref(at, old.bound)
        if expression.op == "let":
            return self._let(expression, place)
        if expression.op == "substitute":
            return self._instance(expression, place)
        if expression.symbol is None:
            return unsupported(at, str(expression.value))
        if expression.symbol.kind == "builtin":
            return built_in(self.node, expression, place)
        return self._apply(expression.symbol, expression.args, at, place)

    def _let(self, expression: Expression, place: Place) -> Node:
        names = NameScope(place.names)
        inside = place._replace(names=names)
        values = []
        for symbol in expression.symbols:
            if symbol.arity or symbol.recursive or symbol.body is None:
                names.bindings[symbol] = Closure(symbol, names)
            else:
                values.append(LetValue(symbol, ByName(symbol.body, names), inside))
                names.bindings[symbol] = values[-1]
        body = self.node(expression.args[0], inside)
        for item in reversed(values):
            if item.bound and item.value:
                body = Let(expression.at, item.bound, item.value, body)
        return body

    def _instance(self, expression: Expression, place: Place) -> Node:
        assert expression.body is not None
        names = NameScope(place.names, is_module=True)
        for symbol, replacement in zip(expression.symbols, expression.args, strict=True):
            names.bindings[symbol] = (
                self._operator(replacement, place.names)
                if replacement.op == "operator"
                else ByName(replacement, place.names)
            )
        return self.node(expression.body, place._replace(names=names))

    def _resolve(self, symbol: Symbol, names: NameScope) -> Binding:
        binding = names.find(symbol)
        if binding is not None:
            return binding
        binding = self._override(symbol)
        # A selector such as `Op(1)!Inner` reaches a definition without going through its LET.
        is_nested = symbol.name == "LAMBDA" or symbol.is_in_a_let
        return binding or Closure(symbol, names if is_nested else names.module)

    def _override(self, symbol: Symbol) -> Binding | None:
        binding = self._overrides.get(symbol)
        body = symbol.body
        while binding is None and body is not None:
            binding, body = self._overrides.get(body), body.body
        return binding

    def _operator(self, argument: Expression, names: NameScope) -> Binding:
        assert argument.symbol is not None
        return self._resolve(argument.symbol, names)

    def _apply(
        self, symbol: Symbol, args: Sequence[Expression], at: Location, place: Place
    ) -> Node:
        binding = self._resolve(symbol, place.names)
        instance = place.moment.instance if place.moment.primed else None
        if instance and symbol.kind == "variable" and instance.bindings.get(symbol) is binding:
            index = len(self._variables) + instance.variables.index(symbol)
            return Var(at, index, symbol.name, primed=True, is_abstract=True)
        if isinstance(binding, Literal):
            return Const(at, binding.value)
        if isinstance(binding, OperatorTable):
            keys = [self.node(arg, place.as_value) for arg in args]
            return looked_up(at, symbol.name, binding.rows, keys)
        if isinstance(binding, ByValue):
            return self._by_value(binding, at, place)
        if isinstance(binding, ByName):
            node = self._by_name(binding, at, place)
            if symbol.kind == "variable":
                self.mapped_variables[node] = symbol.name
            return node
        if isinstance(binding, LetValue):
            return self._let_value(binding, at, place)
        target = binding.symbol
        if target.kind == "variable":
            index, state = self._variables[target], place.moment.state
            if state and not place.moment.primed:
                return Op(at, Operator.APPLY, (Ref(at, state), Const(at, index + 1)))
            return Var(at, index, target.name, place.moment.primed)
        if target.kind == "builtin":
            return built_in(self.node, _application(target, args, at), place)
        if target.body is None:
            raise InputError(f"{target.name} has no value", at)
        native = builtins.native_meaning(target)
        if native is None:
            return self._call(binding, args, at, place)
        if not isinstance(native, Operator):
            return Const(at, native)
        operands = tuple(self._native_argument(arg, place.as_value) for arg in args)
        return self.surroundings.application(at, native, target, operands)

    def _native_argument(self, argument: Expression, place: Place) -> Node:
        if argument.op != "operator" or argument.symbol is None:
            return self.node(argument, place)
        at = argument.at
        formals = [Symbol("parameter", "_", 0, "", at) for _ in range(argument.symbol.arity)]
        bounds = tuple(Bound("_") for _ in formals)
        names = NameScope(place.names)
        names.bindings.update(
            (formal, ByValue(bound, place.moment))
            for formal, bound in zip(formals, bounds, strict=True)
        )
        args = [_application(formal, (), at) for formal in formals]
        return Lambda(
            at, bounds, self._apply(argument.symbol, args, at, place._replace(names=names))
        )

    def _by_value(self, binding: ByValue, at: Location, place: Place) -> Node:
        if binding.moment == place.moment or not binding.bound.reads & (CURRENT | NEXT):
            return Ref(at, binding.bound)
        if binding.parameter is None or binding.parameter in self._by_name_parameters:
            return unsupported(at, "priming a computed argument of a recursive operator")
        self._by_name_parameters.add(binding.parameter)
        raise _PassByName

    def _by_name(self, binding: ByName, at: Location, place: Place, name: str = "") -> Node:
        key = (binding, place.moment, place.acting)
        if key not in self._memo:
            self._open_arguments += binding.is_argument
            node = self.node(binding.expression, place._replace(names=binding.names))
            self._open_arguments -= binding.is_argument
            self._memo[key] = (
                node if isinstance(node, Const | Var | Ref) else self._share(node, name)
            )
        shared: Node | Definition = self._memo[key]
        if binding.is_argument and shared.reads & NEXT:
            in_init = place.moment == Moment(primed=True) and place.acting
            if self._open_arguments or (in_init and not isinstance(shared, Var)):
                self.forwarded_assignments.append(at)
        return Call(at, shared, ()) if isinstance(shared, Definition) else shared

    def _share(self, body: Node, name: str) -> Definition:
        definition = Definition(name, body.at, ())
        definition.body = body
        definition.annotate()
        self._unsettled.append(definition)
        return definition

    def _let_value(self, binding: LetValue, at: Location, place: Place) -> Node:
        home = binding.place
        if binding.value is None:
            binding.value = value = self.node(binding.by_name.expression, home.as_value)
            if not value.is_constant and not _depends_on_its_place(value, home):
                binding.bound = Bound(binding.symbol.name, value.reads)
        bound = binding.bound
        if bound and (place.moment == home.moment or not bound.reads & (CURRENT | NEXT)):
            return Ref(at, bound)
        return self._by_name(binding.by_name, at, place, binding.symbol.name)

    def _call(
        self, operator: Closure, args: Sequence[Expression], at: Location, place: Place
    ) -> Node:
        symbol = operator.symbol
        # Each mode is what a by-value argument reads, or else the argument's binding.
        modes: list[Binding | int] = []
        by_value, written = [], []
        for parameter, argument in zip(symbol.parameters, args, strict=True):
            if argument.op == "operator":
                modes.append(self._operator(argument, place.names))
                continue
            value = self._argument(argument, place)
            written.append(value)
            mode = self._mode(symbol, parameter, argument, value, place)
            modes.append(mode)
            if isinstance(mode, int):
                by_value.append(value)
        key = (operator, place.moment, place.acting, *modes)
        if key not in self._memo:
            self._define(key, operator, modes, place)
        definition: Definition = self._memo[key]
        self._is_recursive |= not hasattr(definition, "body")
        return Call(at, definition, tuple(by_value), tuple(written) if place.acting else ())

    def _argument(self, argument: Expression, place: Place) -> Node:
        self._open_arguments += place.acting
        value = self.node(argument, place.as_value)
        self._open_arguments -= place.acting
        return value

    def _mode(
        self, symbol: Symbol, parameter: Symbol, argument: Expression, value: Node, place: Place
    ) -> Binding | int:
        is_wanted = parameter in self._by_name_parameters and value.reads & (CURRENT | NEXT)
        if not is_wanted and not _depends_on_its_place(value, place):
            return value.reads
        forwarded = place.names.find(argument.symbol) if argument.symbol else None
        if isinstance(forwarded, ByName):
            return forwarded
        if symbol.recursive and symbol in self._in_progress:
            return value.reads  # A new copy for each recursive call would never end.
        return ByName(argument, place.names, is_argument=True)

    def _define(
        self, key: Hashable, operator: Closure, modes: list[Binding | int], place: Place
    ) -> None:
        symbol = operator.symbol
        assert symbol.body is not None
        names = NameScope(operator.names)
        bounds = []
        for parameter, mode in zip(symbol.parameters, modes, strict=True):
            if isinstance(mode, int):
                bounds.append(Bound(parameter.name, mode))
                mode = ByValue(bounds[-1], place.moment, parameter)
            names.bindings[parameter] = mode
        # Until its body is known, a recursive operator is taken to read the state.
        assumed = NEXT if place.moment.primed else CURRENT
        definition = self._memo[key] = Definition(
            symbol.name, symbol.at, tuple(bounds), assumed, assumed
        )
        self._unsettled.append(definition)
        self._in_progress.append(symbol)
        definition.body = self.node(symbol.body, place._replace(names=names))
        self._in_progress.pop()
        definition.annotate()


def _application(symbol: Symbol, args: Sequence[Expression], at: Location) -> Expression:
    return Expression("apply", "", at, symbol, tuple(args))


def _depends_on_its_place(value: Node, place: Place) -> bool:
    """Returns whether the expression must be passed by name.

    That is so if it is a temporal formula, or if it may assign or read a variable that is being
    assigned. A `kSubset` counts too, because its order shows only in how it is written.
    """
    if is_k_subset(value):
        return True
    return bool(value.reads & TEMPORAL or (place.acting and value.reads & NEXT))


def _settle(definitions: list[Definition], root: Node) -> None:
    """Replaces what was assumed about recursive operators with the least fixed point."""

    def annotate(node: Node) -> None:
        for child in node.children():
            annotate(child)
        node.annotate()

    for definition in definitions:
        definition.reads, definition.own_reads, definition.captures = 0, 0, frozenset()
    changed = True
    while changed:
        changed = False
        for definition in reversed(definitions):
            before = definition.reads, definition.own_reads, definition.captures
            annotate(definition.body)
            definition.annotate()
            changed |= before != (definition.reads, definition.own_reads, definition.captures)
    annotate(root)
