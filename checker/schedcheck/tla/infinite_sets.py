"""This module compares sets whose members cannot be listed, such as `Nat \\ {0}` and `Seq(S)`.

Inclusion is refuted by a witness: a member of one set that the other lacks. It is proved by rules
on how the two are built. Where neither works the question is refused, so no answer is a guess. A
filter of an infinite set may be empty, finite or infinite, and is always refused.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from schedcheck.limits import LIMITS
from schedcheck.tla.errors import EvalError, LimitExceeded
from schedcheck.tla.order import Order
from schedcheck.tla.printing import brief
from schedcheck.tla.sets import (
    ANY,
    INT,
    NAT,
    STRING,
    Filtered,
    Functions,
    Powerset,
    Restricted,
    Sequences,
    Union,
    cardinality,
    elements,
    is_finite,
)
from schedcheck.tla.values import LazySet, Value, function

# No spec can write these values. So each is a generic representative of all the natural numbers,
# the negative numbers or the strings that a spec's finite sets leave out.
_UNWRITTEN = (2**256, -(2**256), "\0\udfff\0")
_PROBES = (*_UNWRITTEN, *range(64))
_LONG = 100  # A sequence of this length is in no `[1..n -> S]` that a spec is likely to name.


def is_finite_set(members: Value) -> bool:
    """Computes `IsFiniteSet`, and raises an error where the answer is not known."""
    if is_finite(members):
        return True
    if not _is_infinite(members):
        raise EvalError(f"cannot tell whether {brief(members)} is finite")
    return False


def fingerprint(members: LazySet) -> int:
    """Returns a hash that equal infinite sets share. A set that may be finite is refused."""
    if not _is_infinite(members):
        cause = "is not known to be finite or infinite, so it cannot be stored or compared"
        raise LimitExceeded(f"{brief(members)} {cause}")
    return hash(tuple(probe in members for probe in _PROBES))


def equal(left: Value, right: Value) -> bool:
    answer = None
    if all(is_finite(side) or _is_infinite(side) for side in (left, right)):
        is_mixed = is_finite(left) != is_finite(right)
        answer = False if is_mixed else _all([_included(left, right), _included(right, left)])
    if answer is None:
        raise EvalError(f"cannot tell whether {brief(left)} equals {brief(right)}")
    return answer


def subseteq(inner: LazySet, outer: Value) -> bool:
    answer = None if has_filter(inner) or has_filter(outer) else _included(inner, outer)
    if answer is None:
        raise EvalError(f"cannot tell whether {brief(inner)} is a subset of {brief(outer)}")
    return answer


def _operands(members: Value) -> list[Value]:
    match members:
        case Union():
            return members.parts
        case Restricted():
            return [members.base, members.other]
        case Powerset() | Sequences():
            return [members.base]
        case Functions():
            return [*members.ranges.values()]
    return []


def has_filter(members: Value) -> bool:
    return isinstance(members, Filtered) or any(map(has_filter, _operands(members)))


def _is_infinite(members: Value) -> bool:
    """Returns whether the set is known to be infinite."""
    if is_finite(members) or has_filter(members):
        return False
    match members:
        case Union() | Powerset():
            is_by_its_form = any(map(_is_infinite, _operands(members)))
        # Such a set is infinite if no part is empty, since it is not known to be finite.
        case Sequences() | Functions():
            parts = _operands(members)
            is_by_its_form = all(cardinality(p) if is_finite(p) else _is_infinite(p) for p in parts)
        case Restricted(inside=False):
            is_by_its_form = _is_infinite(members.base) and is_finite(members.other)
        case _:
            is_by_its_form = False
    return is_by_its_form or any(value in members for value in _UNWRITTEN)


def _all(answers: Iterable[bool | None]) -> bool | None:
    """Computes a three-valued conjunction, in which None means that the answer is not known."""
    given = set(answers)
    return False if False in given else None if None in given else True


def _included(inner: Value, outer: Value) -> bool | None:
    """Returns whether `inner` is a subset of `outer`, or None if that cannot be told."""
    if is_finite(inner):
        return all(member in outer for member in elements(inner))
    if is_finite(outer) and _is_infinite(inner):
        return False
    match inner, outer:
        case (Powerset(), Powerset()) | (Sequences(), Sequences()):
            return _included(inner.base, outer.base)
        case Functions(), Functions() if _is_infinite(inner):
            if inner.ranges.keys() != outer.ranges.keys():
                return False
            return _all(_included(part, outer.ranges[key]) for key, part in inner.ranges.items())
    leaves = [*_leaves(inner)]
    written = (m for leaf in [*leaves, *_leaves(outer)] if is_finite(leaf) for m in elements(leaf))
    if any(value in inner and value not in outer for value in [*written, *_samples(inner)]):
        return False
    # For such leaves, the generic values have covered all the other numbers and strings.
    is_settled = all(is_finite(s) or s is NAT or s is INT or s is STRING for s in leaves)
    return True if is_settled or _is_nearly_included(inner, outer) else None


def _leaves(members: Value) -> Iterator[Value]:
    """Yields the sets that this one is a union, an intersection or a difference of."""
    if isinstance(members, Union | Restricted) and not is_finite(members):
        for operand in _operands(members):
            yield from _leaves(operand)
    else:
        yield members


def _is_nearly_included(inner: Value, outer: Value) -> bool:
    """Returns whether the rules prove inclusion, except for members of the sets' finite leaves."""
    within = _is_nearly_included
    if is_finite(inner) or outer is ANY or inner is outer:
        return True
    if is_finite(outer):
        return False
    match inner, outer:
        case Union(), _:
            return all(within(part, outer) for part in inner.parts)
        case _, Union() if any(within(inner, part) for part in outer.parts):
            return True
        case _, Restricted(inside=True):
            return within(inner, outer.base) and within(inner, outer.other)
        case _, Restricted() if is_finite(outer.other):
            return within(inner, outer.base)
        case Restricted(inside=False), Restricted() if _included(outer.other, inner.other):
            return within(inner.base, outer.base)
        case Restricted(), _:
            return within(inner.base, outer) or (inner.inside and within(inner.other, outer))
        case Functions(), Sequences() if type(function(inner.ranges)) is tuple:
            return all(_included(part, outer.base) for part in inner.ranges.values())
        case (Powerset(), Powerset()) | (Sequences(), Sequences()):
            return bool(_included(inner.base, outer.base))
        case Functions(), Functions() if inner.ranges.keys() == outer.ranges.keys():
            return all(_included(part, outer.ranges[key]) for key, part in inner.ranges.items())
    return inner is NAT and outer is INT


def _samples(members: Value) -> list[Value]:
    """Returns some members of each form that the set has."""
    if is_finite(members):
        return [*islice(Order([]).each(members), LIMITS.language.witnesses)]
    inner = [_samples(operand) for operand in _operands(members)]
    found: list[Value]
    match members:
        case Union() | Restricted():
            found = [value for values in inner for value in values]
        case Powerset():
            found = [frozenset(), frozenset(inner[0]), *(frozenset({v}) for v in inner[0])]
        case Sequences():
            found = [(), *((value,) * length for value in inner[0] for length in (1, _LONG))]
        case Functions() if all(inner):
            first = {key: values[0] for key, values in zip(members.ranges, inner, strict=True)}
            changes = zip(members.ranges, inner, strict=True)
            found = [function(first | {key: value}) for key, values in changes for value in values]
        case _:
            found = [*_UNWRITTEN, (), frozenset()]
    return [value for value in found if value in members]
