"""A step's effect: the smallest parts of the state that it changed, with their new values."""

from collections.abc import Mapping
from typing import Final

from schedcheck.tla.values import Fcn, State, Value, function, is_function, pairs

# A place is a variable's index, followed by keys of functions and at most one member of a set.
Place = tuple[Value, ...]
Effect = Mapping[Place, Value]
MEMBER: Final = object()  # This is the value at the place of a set's member.
_ABSENT: Final = object()


def effect(before: State, after: State) -> Effect:
    made: dict[Place, Value] = {}
    for index, was in enumerate(before):
        if was is not (now := after[index]) and was != now:
            _add_difference(made, (index,), was, now)
    return made


def _add_difference(made: dict[Place, Value], place: Place, was: Value, now: Value) -> None:
    if not _have_parts(was, now):
        made[place] = now
        return
    old, new = _parts(was), _parts(now)
    for key in {**old, **new}:
        was, now = old.get(key, _ABSENT), new.get(key, _ABSENT)
        if was is not now and was != now:
            _add_difference(made, (*place, key), was, now)


def _have_parts(one: Value, other: Value) -> bool:
    """A sequence whose length changes counts as one value, since its items may all have moved."""
    if type(one) is type(other) is tuple:
        return len(one) == len(other)
    return type(one) is type(other) is frozenset or {type(one), type(other)} <= {tuple, Fcn}


def _parts(value: Value) -> dict[Value, Value]:
    return dict(pairs(value)) if is_function(value) else dict.fromkeys(value, MEMBER)


def apart_from(own: Effect, other: Effect) -> Effect:
    """Returns the part of an effect at the places that the other leaves alone."""
    outer = {place[:end] for place in other for end in range(1, len(place))}
    return {
        place: value
        for place, value in own.items()
        if place not in outer and not any(place[: end + 1] in other for end in range(len(place)))
    }


def compete(one: tuple[State, State], other: tuple[State, State]) -> bool:
    """Returns whether two steps change a place, except to fill and empty a queue or a counter."""

    def growth(step: tuple[State, State], place: Place) -> int:
        old, new = (value_at(state, place) for state in step)
        if type(old) is type(new) is tuple:
            return len(new) - len(old)
        return new - old if type(old) is type(new) is int else 0

    made = effect(*one)
    shared = made.keys() - apart_from(made, effect(*other)).keys()
    return any(growth(one, place) * growth(other, place) >= 0 for place in shared)


def value_at(state: State, place: Place) -> Value:
    """Returns None if the state has no such place."""
    value = state[place[0]]
    for key in place[1:]:
        value = dict(pairs(value)).get(key) if is_function(value) else None
    return value


def with_effect(state: State, made: Effect) -> State:
    """Returns the state with the effect made, as far as the state has its places."""
    for place, value in made.items():
        state = _with_part(state, (place[0] + 1, *place[1:]), value)
    return state


def _with_part(whole: Value, place: Place, value: Value) -> Value:
    if type(whole) not in (tuple, Fcn, frozenset) and not isinstance(whole, tuple):
        return whole
    key, parts = place[0], _parts(tuple(whole) if isinstance(whole, tuple) else whole)
    if place[1:] and key not in parts:
        return whole
    parts[key] = _with_part(parts[key], place[1:], value) if place[1:] else value
    kept = {key: part for key, part in parts.items() if part is not _ABSENT}
    return frozenset(kept) if type(whole) is frozenset else function(kept)


def distance(one: Effect, other: Effect) -> int:
    """Counts the places where the effects differ. One that only one of them has counts twice."""
    return sum(
        (one[place] != other[place]) if place in one and place in other else 2
        for place in {**one, **other}
    )
