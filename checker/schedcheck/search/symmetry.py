"""When two states count as one, under a `.cfg` file's VIEW and SYMMETRY."""

from collections.abc import Callable, Hashable
from functools import lru_cache

from schedcheck.backends.system import TransitionSystem
from schedcheck.tla.errors import InputError
from schedcheck.tla.sets import elements
from schedcheck.tla.tree import RUN, Node
from schedcheck.tla.values import Fcn, ModelValue, State, Value, is_set

Permutation = dict[ModelValue, ModelValue]


def renamed(value: Value, permutation: Permutation) -> Value:
    return _with_parts_renamed(value, permutation, lambda part: renamed(part, permutation))


def _with_parts_renamed(
    value: Value, permutation: Permutation, rename: Callable[[Value], Value]
) -> Value:
    if type(value) is ModelValue:
        return permutation.get(value, value)
    if type(value) is tuple:
        return tuple(map(rename, value))
    if type(value) is Fcn:
        return Fcn({rename(key): rename(item) for key, item in value.items()})
    return frozenset(map(rename, elements(value))) if is_set(value) else value


def identity_of(system: TransitionSystem) -> Callable[[State], Hashable]:
    """Returns a function that gives equal keys to the states that count as one."""
    spec = system.spec
    views, group = spec.section("VIEW"), permutations_of(system)

    @lru_cache(maxsize=1 << 17)
    def image(value: Value, index: int) -> Value:
        return _with_parts_renamed(value, group[index], lambda part: image(part, index))

    @lru_cache(maxsize=0 if any(view.reads & RUN for view in views) else 1 << 14)
    def identity(state: State) -> Hashable:
        if group:
            orbit = {image(state, index) for index in range(len(group))}
            # Any fixed choice will do, unless a view makes TLC's own choice matter.
            least = 0 if views else min(map(hash, orbit))
            state = min(
                (item for item in orbit if views or hash(item) == least), key=spec.order.key
            )
        return system.value(views[0], state) if views else state

    return identity if group or views else lambda state: state


def permutations_of(system: TransitionSystem) -> list[Permutation]:
    """Returns the SYMMETRY's whole group, if there is one. Each has the same keys."""
    symmetries = system.spec.section("SYMMETRY")
    return _group(system, symmetries[0])[0] if symmetries else []


def generators_of(system: TransitionSystem) -> list[Permutation]:
    """Returns a few of the SYMMETRY's permutations, of which all the others are compositions."""
    symmetries = system.spec.section("SYMMETRY")
    return _group(system, symmetries[0])[1] if symmetries else []


def _group(system: TransitionSystem, formula: Node) -> tuple[list[Permutation], list[Permutation]]:
    """Returns every composition of the given permutations, and those that generate them."""
    given = list(elements(system.value(formula)))
    for item in given:
        is_of_model_values = type(item) is Fcn and all(type(key) is ModelValue for key in item)
        if item and not (is_of_model_values and item.keys() == set(item.values())):
            raise InputError("SYMMETRY needs a set of permutations of model values", formula.at)
    generators = [item for item in given if item]
    start = Fcn({key: key for item in generators for key in item})
    group, pending = {start}, list[Fcn]()
    needed: list[Permutation] = []  # `Permutations(S)` gives the whole group, but few are needed.
    for item in generators:
        if Fcn({**start, **item}) not in group:
            needed.append(item)
            pending = [*group]
        while pending:
            current = pending.pop()
            for generator in needed:
                composed = Fcn({key: generator.get(image, image) for key, image in current.items()})
                if composed not in group:
                    group.add(composed)
                    pending.append(composed)
    return list(group), needed
