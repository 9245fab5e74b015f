"""This module resolves a module's names, and so turns its syntax into symbols and expressions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from schedcheck.limits import LIMITS
from schedcheck.tla.errors import Location
from schedcheck.tla.frontend import LeftToSany, syntax
from schedcheck.tla.frontend.instances import Instantiation
from schedcheck.tla.frontend.scopes import ModuleScope
from schedcheck.tla.frontend.tokens import Span
from schedcheck.tla.parsed import Bounds, Expression, Symbol

_FUNCTION, _RECURSIVE_FUNCTION = "$NonRecursiveFcnSpec", "$RecursiveFcnSpec"


class Resolver:
    """Resolves one module into its `scope`, given the scopes of the modules that it imports."""

    def __init__(
        self, name: str, locate: Callable[[Span], Location], imported: Mapping[str, ModuleScope]
    ) -> None:
        self._name = name
        self._locate = locate
        self._imported = imported
        self.scope = ModuleScope()
        self.theorems: list[Expression] = []
        self.substitutions: list[tuple[Symbol, Expression]] = []
        # Each has the RECURSIVE operators that are declared before all of them are defined.
        self.recursive_sections: list[list[Symbol]] = []
        # Each string has its line. They are in the order in which SANY would meet them.
        self.strings: list[tuple[int, str]] = []
        # For the module and each open LET, these are declared RECURSIVE and await a definition.
        self._awaited: list[dict[str, Symbol]] = []
        self._used: set[Symbol] = set()
        self._open_update: Span | None = None  # This is the innermost `![key] = value`.
        # These are the open definition's labels. It is None outside a definition, and under a
        # binder, where a label would need parameters.
        self._labels: set[str] | None = None
        self._depth = 0

    def module(self, module: syntax.ModuleSyntax) -> None:
        for name in module.extends:
            self.scope.assumptions += self._imported[name].assumptions
            for entry in self._imported[name].exported():
                self.scope.add(entry)
        self._units(module.units)

    def _units(self, units: Sequence[syntax.Unit]) -> tuple[Symbol, ...]:
        """Adds the units to the scope, and returns their definitions."""
        defined, awaited = [], dict[str, Symbol]()
        self._awaited.append(awaited)
        for unit in units:
            match unit:
                case syntax.OperatorDefinition():
                    defined.append(self._operator_definition(unit))
                case syntax.FunctionDefinition():
                    defined.append(self._function_definition(unit))
                case syntax.InstanceUnit():
                    defined += self._instance(unit)
                case syntax.Declarations(kind="recursive"):
                    if not any(self._awaited):
                        self.recursive_sections.append([])
                    declared = self._declare("definition", unit.names)
                    self.recursive_sections[-1] += declared
                    awaited.update((symbol.name, symbol) for symbol in declared)
                case _ if awaited:
                    raise LeftToSany("a declaration or a fact comes before a RECURSIVE definition")
                case syntax.Declarations():
                    self._declare(unit.kind, unit.names)
                case syntax.FactUnit():
                    self._fact(unit)
        if self._awaited.pop():
            raise LeftToSany("a RECURSIVE operator is not defined")
        return tuple(defined)

    def _declare(self, kind: str, names: Sequence[syntax.Declaration]) -> tuple[Symbol, ...]:
        symbols = [Symbol(kind, n.name, n.arity, self._name, self._locate(n.span)) for n in names]
        for symbol in symbols:
            self.scope.define(symbol)
        return tuple(symbols)

    @contextmanager
    def _binding(self, labels: set[str] | None = None) -> Iterator[None]:
        """Opens a scope for parameters or bound names."""
        enclosing, self._labels = self._labels, labels
        with self.scope.nested():
            yield
        self._labels = enclosing

    def _definition(
        self, name: str, span: Span, parameters: tuple[Symbol, ...], body: Expression
    ) -> Symbol:
        at = self._locate(span)
        return Symbol("definition", name, len(parameters), self._name, at, parameters, body)

    def _operator(
        self, name: str, operator: syntax.OperatorDefinition | syntax.LambdaTerm
    ) -> Symbol:
        with self._binding(None if isinstance(operator, syntax.LambdaTerm) else set()):
            parameters = self._declare("parameter", operator.parameters)
            if any(parameter.name == name for parameter in parameters):
                raise LeftToSany(f"{name} is its own parameter")
            return self._definition(name, operator.span, parameters, self._term(operator.body))

    def _operator_definition(self, unit: syntax.OperatorDefinition) -> Symbol:
        symbol = self._operator(unit.name, unit)
        declared = self._awaited[-1].pop(unit.name, None)
        if declared is None:
            self.scope.define(symbol, unit.is_local)
            return symbol
        if declared.arity != symbol.arity or any(item.arity for item in symbol.parameters):
            raise LeftToSany(f"{unit.name} differs from its declaration")
        # As in SANY, a recursive operator is never local.
        declared.at, declared.parameters, declared.body = symbol.at, symbol.parameters, symbol.body
        declared.recursive = True
        return declared

    def _function_definition(self, unit: syntax.FunctionDefinition) -> Symbol:
        with self._binding():
            bounds = self._bounds(unit.bounds)
            (itself,) = self._declare("parameter", [syntax.Declaration(unit.name, 0, unit.span)])
            args = (self._term(unit.body),)
        symbols = (itself,) if itself in self._used else ()
        form = self.scope.find(_RECURSIVE_FUNCTION if symbols else _FUNCTION)
        body = self._node(
            "apply", unit.span, symbol=form, args=args, symbols=symbols, bounds=bounds
        )
        symbol = self._definition(unit.name, unit.span, (), body)
        self.scope.define(symbol, unit.is_local)
        return symbol

    def _fact(self, unit: syntax.FactUnit) -> None:
        body = self._term(unit.body)
        (self.scope.assumptions if unit.is_assumption else self.theorems).append(body)
        if unit.name:
            self.scope.define(self._definition(unit.name, unit.span, (), body))

    def _instance(self, unit: syntax.InstanceUnit) -> list[Symbol]:
        source, at = self._imported[unit.module], self._locate(unit.span)
        declared = {symbol.name: symbol for symbol in source.symbols("constant", "variable")}
        given = dict(unit.substitutions)
        if len(given) < len(unit.substitutions) or not given.keys() <= declared.keys():
            raise LeftToSany(f"a substitution does not fit {unit.module}")
        for name in declared:
            given.setdefault(name, syntax.Application(name, unit.span))
        with self._binding():
            parameters = self._declare("parameter", unit.parameters)
            replaced = {
                declared[name]: self._argument(term, declared[name].arity)
                for name, term in given.items()
            }
        self.substitutions += replaced.items()
        instance = Instantiation(source, self.scope, self._name, at, replaced, unit.is_local)
        entries = [*(instance.named(unit.name, parameters) if unit.name else instance.unnamed())]
        for entry in entries:
            self.scope.add(entry)
        if unit.name:
            own = Symbol("instance", unit.name, len(parameters), self._name, at)
            self.scope.define(own, unit.is_local)
        return [entry.symbol for entry in entries if entry.symbol.kind == "definition"]

    def _node(self, op: str, span: Span, **fields: Any) -> Expression:
        return Expression(op, self._name, self._locate(span), **fields)

    def _term(self, term: syntax.Term) -> Expression:
        self._depth += 1
        if self._depth >= LIMITS.language.expression_depth:
            raise LeftToSany("an expression is nested too deeply")
        match term:
            case syntax.Application():
                expression = self._application(term)
            case syntax.LiteralTerm(value=value):
                if isinstance(value, str):
                    self.strings.append((term.span[0], value))
                expression = self._node("literal", term.span, value=value)
            case syntax.Parenthesized():
                expression = self._term(term.inside)
            case syntax.Labelled():
                self._check_label(term.label)
                expression = self._term(term.body)
            case syntax.Update():
                expression = self._update(term)
            case syntax.LetTerm():
                expression = self._let(term)
            case syntax.AssumeProve():
                expression = self._node("unsupported", term.span, value="ASSUME ... PROVE")
            case syntax.LambdaTerm():
                raise LeftToSany("a LAMBDA is not an expression")
        self._depth -= 1
        return expression

    def _check_label(self, label: syntax.Application) -> None:
        """Takes a label only where it needs no parameters: with no name bound in its definition."""
        if label.args or self._open_update or self._labels is None or label.name in self._labels:
            raise LeftToSany(f"{label.name} is not a plain label")
        self._labels.add(label.name)

    def _let(self, term: syntax.LetTerm) -> Expression:
        with self.scope.nested():
            symbols = self._units(term.units)
            for symbol in symbols:
                symbol.is_in_a_let = True
            return self._node("let", term.span, symbols=symbols, args=(self._term(term.body),))

    def _application(self, term: syntax.Application) -> Expression:
        if term.name[0] == "$" and term.name[-1] != "$":  # `$` and `$$` are a user's operators.
            return self._built_in_form(term)
        if term.name == "@" and self._open_update and not term.args:
            return self._node("@", self._open_update)
        symbol = self._named(term)
        if len(term.args) != symbol.arity:
            raise LeftToSany(f"{term.name} takes {symbol.arity} arguments")
        arities = [parameter.arity for parameter in symbol.parameters] or [0] * symbol.arity
        args = [self._argument(arg, arity) for arg, arity in zip(term.args, arities, strict=True)]
        return Expression("apply", self._name, self._locate(term.span), symbol, tuple(args))

    def _named(self, term: syntax.Application) -> Symbol:
        symbol = self.scope.find(term.name)
        if symbol.kind == "instance" or (symbol.body and symbol.body.op == "unsupported"):
            raise LeftToSany(f"{term.name} is not an operator")
        if any(self.scope.find(prefix).arity != count for prefix, count in term.prefixes):
            raise LeftToSany(f"an instance in {term.name} takes other arguments")
        self._used.add(symbol)
        return symbol

    def _argument(self, term: syntax.Term, arity: int) -> Expression:
        """Resolves an expression or, if the arity is not 0, an operator."""
        if not arity:
            return self._term(term)
        if isinstance(term, syntax.LambdaTerm):
            symbol = self._operator("LAMBDA", term)
        elif isinstance(term, syntax.Application) and not term.args and term.name[0] != "$":
            symbol = self._named(term)
        else:
            raise LeftToSany("an expression is not an operator")
        if symbol.arity != arity or any(parameter.arity for parameter in symbol.parameters):
            raise LeftToSany(f"{symbol.name} does not take {arity} expressions")
        return self._node("operator", term.span, symbol=symbol)

    def _bounds(self, bounds: Sequence[syntax.QuantifierBound]) -> Bounds:
        domains = [self._term(bound.domain) for bound in bounds]  # None may use a bound name.
        return tuple(
            (self._declare("parameter", bound.names), bound.is_tuple, domain)
            for bound, domain in zip(bounds, domains, strict=True)
        )

    def _built_in_form(self, term: syntax.Application) -> Expression:
        form = self.scope.find(term.name)
        if term.bounds or term.unbounded:
            with self._binding():
                bounds = self._bounds(term.bounds)
                symbols = self._declare("parameter", term.unbounded)
                body = (self._term(term.args[0]),)
            return self._node(
                "apply", term.span, symbol=form, args=body, symbols=symbols, bounds=bounds
            )
        args = [self._term(arg) for arg in term.args]
        if term.name == "$FcnApply":
            _check_count_of_keys(*args)
        return Expression("apply", self._name, self._locate(term.span), form, tuple(args))

    def _update(self, term: syntax.Update) -> Expression:
        path = self._built_in_form(syntax.Application("$Seq", term.span, term.path))
        enclosing, self._open_update = self._open_update, term.span
        value = self._term(term.value)
        self._open_update = enclosing
        return self._node("apply", term.span, symbol=self.scope.find("$Pair"), args=(path, value))


def _check_count_of_keys(function: Expression, key: Expression) -> None:
    """SANY refuses `f[a, b]` if `f` was defined with another number of names."""
    body = function.symbol.body if function.symbol else None
    is_defined = body and body.symbol and body.symbol.name in (_FUNCTION, _RECURSIVE_FUNCTION)
    is_tuple = key.symbol and key.symbol.name == "$Tuple"
    if body and is_defined and is_tuple and len(key.args) != sum(len(b[0]) for b in body.bounds):
        raise LeftToSany("a function is applied to another number of keys")
