"""This module checks levels, as section 17.2 of Lamport's *Specifying Systems* defines them.

An expression is a constant, a state function, an action or a temporal formula, and each operator
limits the levels of its arguments. The check is stricter than SANY's in two ways, which spare it
the rules for the arguments of operator arguments. An operator that is passed as an argument must
take actions, and an instance may not raise the level of a constant or a variable.
"""

from collections.abc import Sequence
from typing import Final, NamedTuple

from schedcheck.tla.frontend import LeftToSany
from schedcheck.tla.parsed import Expression, Symbol

CONSTANT, STATE, ACTION, TEMPORAL = range(4)


class _BuiltIn(NamedTuple):
    limits: tuple[int, ...]  # These are its arguments' highest levels. The last one repeats.
    level: int | None = None  # With none of its own, it has the highest level of its arguments.


def _each(names: str, limits: Sequence[int], level: int | None = None) -> dict[str, _BuiltIn]:
    return dict.fromkeys(names.split(), _BuiltIn(tuple(limits), level))


_CONNECTIVES = r"\land \lor => \equiv $ConjList $DisjList"
BUILT_INS: Final = {
    **_each("TRUE FALSE BOOLEAN STRING", []),
    **_each("SUBSET UNION DOMAIN", [ACTION]),
    **_each(r"= /= \in \notin \subseteq \ \intersect \union \times", [ACTION, ACTION]),
    **_each(r"\lnot", [TEMPORAL]),
    **_each(_CONNECTIVES, [TEMPORAL, TEMPORAL]),
    **_each("' UNCHANGED", [STATE], ACTION),
    **_each("ENABLED", [ACTION], STATE),
    **_each(r"\cdot", [ACTION, ACTION], ACTION),
    **_each("[] <> $TemporalExists $TemporalForall", [TEMPORAL], TEMPORAL),
    **_each("~> -+->", [TEMPORAL, TEMPORAL], TEMPORAL),
    **_each("$SquareAct $AngleAct", [ACTION, STATE], ACTION),
    **_each("$WF $SF", [STATE, ACTION], TEMPORAL),
    **_each("$BoundedChoose $UnboundedChoose $SubsetOf $SetOfAll $SetEnumerate", [ACTION]),
    **_each("$CartesianProd $SetOfFcns $SetOfRcds $Tuple $FcnApply $RcdSelect", [ACTION]),
    **_each("$Except $Seq", [ACTION]),
    **_each("$BoundedExists $BoundedForall $UnboundedExists $UnboundedForall", [TEMPORAL]),
    **_each("$FcnConstructor $NonRecursiveFcnSpec $RecursiveFcnSpec $RcdConstructor", [TEMPORAL]),
    **_each("$IfThenElse $Case $Pair", [TEMPORAL]),
}
_IS_CONNECTIVE = frozenset(_CONNECTIVES.split())
_SUBSCRIPTED = {"[]": "$SquareAct", "<>": "$AngleAct"}


class _Level(NamedTuple):
    """An expression has this level, or that of one of these parameters' arguments if higher."""

    least: int = CONSTANT
    parameters: frozenset[Symbol] = frozenset()


_CONSTANT = _Level()


def _highest(levels: Sequence[_Level]) -> _Level:
    least, parameters = _CONSTANT
    for level in levels:
        least = max(least, level.least)
        if level.parameters:
            parameters |= level.parameters
    return _Level(least, parameters)


class LevelChecker:
    """Raises `LeftToSany` unless what it is given is level-correct."""

    def __init__(self) -> None:
        self._definitions: dict[Symbol, _Level] = {}
        self._assumed: dict[Symbol, _Level] = {}  # These are what recursive calls are taken to be.
        self._limits: dict[Symbol, int] = {}  # A parameter's argument may have at most this level.
        self._bodies: dict[Expression, _Level] = {}
        self._old = _CONSTANT  # This is the level of `@`.

    def check(self, expression: Expression, highest: int) -> None:
        self._limit(self._level(expression), highest)

    def check_substitution(self, declared: Symbol, replacement: Expression) -> None:
        self.check(replacement, STATE if declared.kind == "variable" else CONSTANT)

    def definition(self, symbol: Symbol) -> _Level:
        """Returns the level of a definition's body. For a recursive one, that is a fixed point."""
        assert symbol.body is not None
        while symbol not in self._definitions:
            if not symbol.recursive:
                self._definitions[symbol] = self._body(symbol.body)
                break
            own = frozenset(symbol.parameters)
            known = len(self._definitions)
            assumed = self._assumed.get(symbol, _Level(CONSTANT, own))
            self._limit(_Level(CONSTANT, own), ACTION)
            self._definitions[symbol] = assumed
            self._assumed[symbol] = _highest([assumed, self._level(symbol.body)])
            if any(self._limits[parameter] < ACTION for parameter in own):
                raise LeftToSany(f"{symbol.name} primes a parameter")
            if self._assumed[symbol] != assumed:  # Forget all that rests on the lower guess.
                self._bodies.clear()
                while len(self._definitions) > known:
                    self._definitions.popitem()
        return self._definitions[symbol]

    def _body(self, body: Expression) -> _Level:
        if body not in self._bodies:  # Each instance of a definition shares its body.
            self._bodies[body] = self._level(body)
        return self._bodies[body]

    def _limit(self, level: _Level, highest: int) -> None:
        if level.least > highest:
            raise LeftToSany("a level is too high")
        for parameter in level.parameters:
            self._limits[parameter] = min(highest, self._limits.get(parameter, TEMPORAL))

    def _level(self, expression: Expression) -> _Level:
        symbol = expression.symbol
        if symbol is not None:
            if expression.op == "operator":
                return self._operator(symbol)
            if symbol.kind == "builtin":
                return self._built_in(symbol.name, expression)
            return self._applied(symbol, [self._level(arg) for arg in expression.args])
        if expression.op == "let":
            for local in expression.symbols:
                self.definition(local)
            return self._level(expression.args[0])
        if expression.body is not None:  # `check_substitution` keeps this from raising the level.
            return self._body(expression.body)
        return self._old if expression.op == "@" else _CONSTANT

    def _operator(self, symbol: Symbol) -> _Level:
        """Returns the level of an operator that is an argument, which may be given any action."""
        actions = [_Level(ACTION)] * symbol.arity
        if symbol.kind != "builtin":
            self._applied(symbol, actions)
            return self._applied(symbol, [_CONSTANT] * symbol.arity)
        if BUILT_INS[symbol.name].level is not None:
            raise LeftToSany(f"{symbol.name} is an argument")
        return _CONSTANT

    def _applied(self, symbol: Symbol, args: list[_Level]) -> _Level:
        if symbol.body is None:
            for arg in args:
                self._limit(arg, ACTION)
            if symbol.kind == "variable":
                return _Level(STATE)
            own = _Level(CONSTANT, frozenset([symbol])) if symbol.kind == "parameter" else _CONSTANT
            return _highest([own, *args]) if args else own
        body = self.definition(symbol)
        if not args:
            return body
        levels = [_Level(body.least, body.parameters.difference(symbol.parameters))]
        for parameter, arg in zip(symbol.parameters, args, strict=True):
            self._limit(arg, self._limits.get(parameter, TEMPORAL))
            if parameter in body.parameters:
                levels.append(arg)
        return _highest(levels)

    def _built_in(self, name: str, expression: Expression) -> _Level:
        limits, own_level = BUILT_INS[name]
        domains = [self._level(domain) for _, _, domain in expression.bounds]
        if name == "$Except":
            args = self._updates(expression)
        else:
            args = [self._level(arg) for arg in expression.args]
        for index, arg in enumerate(args):
            self._limit(arg, limits[min(index, len(limits) - 1)])
        level = _highest(args + domains) if own_level is None else _Level(own_level)
        if any(domain.least > (STATE if level.least == TEMPORAL else ACTION) for domain in domains):
            raise LeftToSany("the level of a bound is too high")
        if level.least == TEMPORAL and any(arg.least == ACTION for arg in args):
            _check_action_in_temporal(name, expression)
        return level

    def _updates(self, expression: Expression) -> list[_Level]:
        enclosing, levels = self._old, [self._level(expression.args[0])]
        for update in expression.args[1:]:
            path, value = update.args
            self._old = enclosing
            key = self._level(path)
            self._old = _highest(levels)
            levels += [key, self._level(value)]
        self._old = enclosing
        return levels


def _check_action_in_temporal(name: str, expression: Expression) -> None:
    """Refuses an action that is part of a temporal formula where stuttering could change it."""
    if name in _SUBSCRIPTED:
        inside = expression.args[0].symbol
        is_allowed = inside is not None and inside.name == _SUBSCRIPTED[name]
    else:
        is_allowed = name not in _IS_CONNECTIVE and name not in ("~>", "-+->")
    if not is_allowed:
        raise LeftToSany(f"{name} is given an action")
