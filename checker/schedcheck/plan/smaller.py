"""The same model with fewer nodes and lower limits, for an analysis that needs all its states."""

from collections.abc import Iterator

from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Setup
from schedcheck.records import replace
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.parsed import Symbol
from schedcheck.tla.printing import in_reading_order
from schedcheck.tla.sets import cardinality, elements
from schedcheck.tla.values import Fcn, ModelValue, Value, function, is_set, pairs


def members_if_few(value: Value, most: int) -> frozenset[Value] | None:
    """None unless the value is a set that can be listed, with at most that many members."""
    try:
        return frozenset(elements(value)) if is_set(value) and cardinality(value) <= most else None
    except CheckerError:
        return None


def constant_or_none(setup: Setup, symbol: Symbol, most_work: int) -> Value:
    """None if the symbol is an operator, reads the state, or has no value within the work."""
    try:
        with setup.evaluator.work_limit(most_work):
            node = None if symbol.arity else setup.spec.elaborator.symbol(symbol)
            return setup.evaluator.value(node) if node and node.is_constant else None
    except CheckerError:
        return None


def constants_of(setup: Setup) -> dict[str, Value]:
    """Returns the constants that are numbers, sets of scalars, or functions of scalars."""
    found: dict[str, Value] = {}
    for symbol in setup.parsed.constants:
        value = constant_or_none(setup, symbol, LIMITS.proof.constant_work)
        value = members_if_few(value, LIMITS.learning.constant_members) or value
        keys = _keys(value)
        if type(value) is int or (
            keys and all(type(key) in (int, str, ModelValue) for key in keys)
        ):
            found[symbol.name] = value
    return found


def _keys(value: Value) -> frozenset[Value]:
    """A set's members, or a function's domain."""
    if type(value) in (tuple, Fcn):
        return frozenset(dict(pairs(value)))
    return value if type(value) is frozenset else frozenset()


def _lowered(constants: dict[str, Value], members: int, most: int, least: int) -> dict[str, Value]:
    """Lower limits stay below upper ones, and a part of the nodes stays a part."""
    largest = max((value for value in constants.values() if type(value) is int), default=0)

    def number(value: Value) -> Value:
        is_large = type(value) is int and value >= least
        return (most if value == largest else max(most - 1, 2)) if is_large else value

    def smaller(value: Value) -> Value:
        own = _keys(value)
        whole = max((keys for keys in map(_keys, constants.values()) if own <= keys), key=len)
        if len(whole) <= members or not own:
            return number(value)
        kept = [key for key in in_reading_order(whole)[:members] if key in own]
        kept = kept[: members - (own < whole)] or [*in_reading_order(whole)[:1]]
        if type(value) is frozenset:
            return frozenset(kept)
        return function({key: number(item) for key, item in pairs(value) if key in kept})

    return {name: new for name, old in constants.items() if (new := smaller(old)) != old}


def smaller_setups(setup: Setup) -> Iterator[Setup]:
    """Yields the setup at ever smaller sizes that its `ASSUME`s allow."""
    constants, tried = constants_of(setup), [dict[str, Value]()]
    for size in LIMITS.learning.small_sizes:
        if (lowered := _lowered(constants, *size)) not in tried:
            tried.append(lowered)
            own = [
                replace(item, value=lowered[item.name.text], replacement=None)
                if item.name.text in lowered
                else item
                for item in setup.config.assignments
            ]
            smaller = replace(setup, config=replace(setup.config, assignments=own))
            try:
                smaller.evaluator.check_assumptions()
            except CheckerError:
                continue  # The spec does not allow this size.
            yield smaller
