"""This module computes each operator of the syntax tree on concrete values, with TLC's errors."""

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, Final, assert_never

from schedcheck.limits import LIMITS
from schedcheck.tla import infinite_sets, sets
from schedcheck.tla.errors import EvalError, LimitExceeded, Unsupported
from schedcheck.tla.operators import PREDICATES, Operator
from schedcheck.tla.printing import brief
from schedcheck.tla.remarks import report_missing_key
from schedcheck.tla.sets import elements, wrong_kind
from schedcheck.tla.tree import Except
from schedcheck.tla.values import (
    FALSE,
    TRUE,
    Boolean,
    Fcn,
    LazySet,
    ModelValue,
    Value,
    function,
    is_function,
    kind,
    pairs,
)

MIN_INT: Final = -(2**31)
MAX_INT: Final = 2**31 - 1
# A value of one of these types is not lazy. `isinstance` is slow for an abstract class.
BUILT_TYPES: Final = frozenset({int, str, Boolean, ModelValue, tuple, Fcn, frozenset})


class IntegerOverflow(EvalError):
    """A result does not fit in TLC's 32-bit integers."""


class LazyFunction:
    """This function is computed one point at a time: it is recursive, infinite, or only applied."""

    def __init__(self, domain: Value, rule: Callable[..., Value], *context: Any) -> None:
        self.domain = sets.checked_set(domain)
        self._rule = rule
        self._context = context
        self._points: dict[Value, Value] = {}

    def at(self, key: Value) -> Value:
        if key not in self._points:
            if key not in self.domain:
                raise outside_domain(key, self.domain)
            self._points[key] = self._rule(*self._context, self, key)
        return self._points[key]

    def compute_through(self, caller: Callable[..., Value]) -> None:
        rule = self._rule
        self._rule = lambda *args: caller(rule, *args)

    def __hash__(self) -> int:
        raise EvalError(f"a function on {brief(self.domain)} cannot be stored or compared")

    def __eq__(self, other: object) -> bool:
        return self is other or hash(self) == hash(other)

    def __repr__(self) -> str:
        return f"[x \\in {brief(self.domain)} |-> ...]"


def settled(value: Value) -> Value:
    """Builds a lazy function in full if its domain is finite. Any other value is returned as is."""
    if type(value) is LazyFunction and sets.is_finite(value.domain):
        return function({key: value.at(key) for key in elements(value.domain)})
    return value


def outside_domain(key: Value, keys: Value) -> EvalError:
    return EvalError(f"{brief(key)} is not in the function's domain, {brief(keys)}")


def truth(value: Value) -> bool:
    if value is TRUE or value is FALSE:
        return value is TRUE
    raise wrong_kind("a Boolean", value)


def equal(left: Value, right: Value) -> bool:
    if (
        type(left) is not type(right)
        and ModelValue not in (type(left), type(right))
        and kind(left) != kind(right)
    ):
        raise EvalError(f"cannot compare {brief(left)}, {kind(left)}, with {brief(right)}")
    is_equal: bool = left == right
    return is_equal


def _integer(value: Value) -> int:
    if type(value) is not int:
        raise wrong_kind("an integer", value)
    return value


def _arithmetic(compute: Callable[[int, int], int]) -> Callable[[Value, Value], int]:
    def checked(left: Value, right: Value) -> int:
        if type(left) is not int or type(right) is not int:
            raise wrong_kind("an integer", right if type(left) is int else left)
        result = compute(left, right)
        if not MIN_INT <= result <= MAX_INT:
            raise IntegerOverflow(
                f"the result for {left} and {right} overflows TLC's 32-bit integers"
            )
        return result

    return checked


def _less(left: Value, right: Value) -> bool:
    if type(left) is not int or type(right) is not int:
        raise wrong_kind("an integer", right if type(left) is int else left)
    return left < right


def _divide(dividend: int, divisor: int) -> int:
    if divisor == 0:
        raise EvalError("division by 0")
    return dividend // divisor


def _modulo(dividend: int, divisor: int) -> int:
    if divisor <= 0:
        raise EvalError(f"the second argument of % must be positive, but it is {divisor}")
    return dividend % divisor


def _power(base: int, exponent: int) -> int:
    if exponent < 0 or base == exponent == 0:
        raise EvalError(f"{base}^{exponent} is undefined")
    return int(base ** (exponent if abs(base) <= 1 else min(exponent, 33)))


def apply(mapping: Value, key: Value) -> Value:
    if type(mapping) is tuple:
        if type(key) is int and 0 < key <= len(mapping):
            return mapping[key - 1]
    elif type(mapping) is Fcn:
        found = mapping.get(key)
        if found is not None:
            return found
    elif type(mapping) is LazyFunction:
        return mapping.at(key)
    raise outside_domain(key, domain(mapping))


def domain(mapping: Value) -> Value:
    if type(mapping) is tuple:
        return sets.interval(1, len(mapping))
    if type(mapping) is LazyFunction:
        return mapping.domain
    return frozenset(_function(mapping))


def _function(value: Value) -> Value:
    if not is_function(value):
        raise wrong_kind("a function with a finite domain", value)
    return value


def updated(
    node: Except, mapping: Value, path: tuple[Value, ...], rule: Callable[..., Value], *context: Any
) -> Value:
    """Computes EXCEPT. As in TLC, a key outside the domain changes nothing, and gets a warning."""
    key = path[0]
    if type(mapping) is tuple:
        is_there = type(key) is int and 0 < key <= len(mapping)
    else:
        is_there = key in (mapping if type(mapping) is Fcn else domain(mapping))
    if not is_there:
        report_missing_key(node, len(path))
        return mapping
    old = apply(mapping, key)
    new = updated(node, old, path[1:], rule, *context) if len(path) > 1 else rule(*context, old)
    if type(mapping) is tuple:
        return (*mapping[: key - 1], new, *mapping[key:])
    if type(mapping) is LazyFunction:
        return LazyFunction(mapping.domain, lambda _, at: new if at == key else mapping.at(at))
    copy = Fcn(mapping)
    copy[key] = new
    return copy


def _sequence(value: Value, or_string: bool = False) -> Value:
    if type(value) is not tuple and not (or_string and type(value) is str):
        raise wrong_kind("a sequence", value)
    return value


def _nonempty(value: Value, name: str) -> Value:
    if not _sequence(value, or_string=name == "Tail"):
        raise EvalError(f"{name} of the empty sequence")
    return value


def _length(items: Value) -> int:
    """Computes Len. TLC's strings are Java's, in which a character beyond U+FFFF counts twice."""
    return len(_utf16(items)) // 2 if type(items) is str else len(_sequence(items))


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def _slice(items: Value, start: int, end: int) -> Value:
    if type(items) is tuple:
        return items[start:end]
    return _utf16(items)[2 * start : 2 * end].decode("utf-16-le", "surrogatepass")


def _concatenate(left: Value, right: Value) -> Value:
    if type(left) is str and type(right) is str:
        return (_utf16(left) + _utf16(right)).decode("utf-16-le", "surrogatepass")
    return _sequence(left) + _sequence(right)


def _subsequence(items: Value, first: Value, last: Value) -> Value:
    _sequence(items, or_string=True)
    if _integer(first) > _integer(last):
        return items[:0]
    if first < 1 or last > _length(items):
        raise EvalError(f"SubSeq from {first} to {last} of a sequence of length {_length(items)}")
    return _slice(items, first - 1, last)


def _select(items: Value, test: Callable[[Value], Value]) -> Value:
    return tuple([item for item in _sequence(items) if truth(test(item))])


def _sort(items: Value, before: Callable[[Value, Value], Value]) -> Value:
    # This is TLC's insertion sort, since the operator need not be a strict order.
    result: list[Value] = []
    for item in _sequence(items):
        position = len(result)
        while position and truth(before(item, result[position - 1])):
            position -= 1
        result.insert(position, item)
    return tuple(result)


def _merge(preferred: Value, other: Value) -> Value:
    return function({**dict(pairs(_function(other))), **dict(pairs(_function(preferred)))})


def _permutations(members: Value) -> Value:
    keys = list(elements(members))
    if math.factorial(len(keys)) > (most := LIMITS.language.set_members):
        raise LimitExceeded(f"{len(keys)} values have more than {most:,} permutations")
    orders = itertools.permutations(keys)
    return frozenset(function(dict(zip(keys, images, strict=True))) for images in orders)


def _sub_bags(bag: Value) -> Value:
    items = dict(pairs(_function(bag)))
    counts = itertools.product(*(range(_integer(copies) + 1) for copies in items.values()))
    return frozenset(
        function({item: n for item, n in zip(items, choice, strict=True) if n}) for choice in counts
    )


def _assert(condition: Value, message: Value) -> bool:
    if not truth(condition):
        raise EvalError(f"Assert failed: {brief(message)}")
    return True


def _raise(error: type[Exception], cause: str) -> Value:
    raise error(cause)


def _record(*fields_and_values: Value) -> Value:
    return Fcn(zip(fields_and_values[::2], fields_and_values[1::2], strict=True))


def components(value: Value, count: int) -> tuple[Value, ...]:
    """Returns the items that `<<x, y>> \\in S` binds."""
    if type(value) is not tuple or len(value) != count:
        raise wrong_kind(f"a tuple of {count}", value)
    return value


def storable(value: Value) -> Value:
    if type(value) in BUILT_TYPES or not isinstance(value, LazySet):
        return value
    hash(value)  # A set that cannot be compared is refused here, where its line is known.
    return value.build() if value.is_finite() else value


_subtract = _arithmetic(operator.sub)


def _meaning(name: Operator) -> Callable[..., Value] | None:
    match name:
        case Operator.EQ:
            return equal
        case Operator.IN:
            return sets.member
        case Operator.SUBSETEQ:
            return sets.subseteq
        case Operator.LT:
            return _less
        case Operator.GT:
            return lambda left, right: _less(right, left)
        case Operator.LE:
            return lambda left, right: not _less(right, left)
        case Operator.GE:
            return lambda left, right: not _less(left, right)
        case Operator.IS_FINITE_SET:
            return infinite_sets.is_finite_set
        case Operator.ASSERT:
            return _assert
        case Operator.PRINT_T:
            return lambda _: True
        case Operator.ADD:
            return _arithmetic(operator.add)
        case Operator.SUBTRACT:
            return _subtract
        case Operator.MULTIPLY:
            return _arithmetic(operator.mul)
        case Operator.DIVIDE:
            return _arithmetic(_divide)
        case Operator.MODULO:
            return _arithmetic(_modulo)
        case Operator.POWER:
            return _arithmetic(_power)
        case Operator.NEGATE:
            return functools.partial(_subtract, 0)
        case Operator.INTERVAL:
            return sets.interval
        case Operator.SET:
            return lambda *members: frozenset(members)
        case Operator.UNION:
            return sets.union
        case Operator.INTERSECTION:
            return sets.intersection
        case Operator.DIFFERENCE:
            return sets.difference
        case Operator.POWERSET:
            return sets.Powerset
        case Operator.BIG_UNION:
            return sets.big_union
        case Operator.FUNCTION_SET:
            return sets.function_set
        case Operator.RECORD_SET:
            return sets.record_set
        case Operator.PRODUCT:
            return sets.product
        case Operator.CARDINALITY:
            return sets.cardinality
        case Operator.TUPLE:
            return lambda *items: items
        case Operator.RECORD:
            return _record
        case Operator.APPLY:
            return apply
        case Operator.DOMAIN:
            return domain
        case Operator.MAPLET:
            return lambda key, value: function({key: value})
        case Operator.MERGE:
            return _merge
        case Operator.SEQ:
            return sets.Sequences
        case Operator.LEN:
            return _length
        case Operator.APPEND:
            return lambda items, item: (*_sequence(items), item)
        case Operator.HEAD:
            return lambda items: _nonempty(items, "Head")[0]
        case Operator.TAIL:
            return lambda items: _slice(_nonempty(items, "Tail"), 1, _length(items))
        case Operator.CONCATENATE:
            return _concatenate
        case Operator.SUB_SEQ:
            return _subsequence
        case Operator.SELECT_SEQ:
            return _select
        case Operator.SORT_SEQ:
            return _sort
        case Operator.PERMUTATIONS:
            return _permutations
        case Operator.SUB_BAG:
            return _sub_bags
        case Operator.PRINT:
            return lambda _, value: value
        case Operator.TLC_EVAL:
            return lambda value: value
        case Operator.FAIL:
            return functools.partial(_raise, EvalError)
        case Operator.UNSUPPORTED:
            return functools.partial(_raise, Unsupported)
        case (
            Operator.AND
            | Operator.OR
            | Operator.NOT
            | Operator.IMPLIES
            | Operator.IFF
            | Operator.IF
            | Operator.SQUARE
            | Operator.ALWAYS
            | Operator.EVENTUALLY
            | Operator.FAIR
        ):
            return None  # These are compiled inline.
        case (
            Operator.TO_STRING
            | Operator.LIBRARY
            | Operator.TLC_GET
            | Operator.TLC_SET
            | Operator.JAVA_TIME
            | Operator.RANDOM_ELEMENT
            | Operator.RANDOM_SUBSET
            | Operator.RANDOM_SET_OF_SUBSETS
        ):
            return None  # runtime.py computes these.
    assert_never(name)


_MEANINGS = {name: meaning for name in Operator if (meaning := _meaning(name))}
# These return Python's bool.
TESTS: Final[dict[Operator, Callable[..., bool]]] = {name: _MEANINGS[name] for name in PREDICATES}
FUNCTIONS: Final = {name: meaning for name, meaning in _MEANINGS.items() if name not in TESTS}
