"""When two states count as one, under a `.cfg` file's VIEW and SYMMETRY."""

from collections.abc import Callable, Hashable
from functools import lru_cache

from schedcheck.backends.system import TransitionSystem
from schedcheck.tla.errors import InputError
from schedcheck.tla.sets import elements
from schedcheck.tla.tree import RUN, Node
from schedcheck.tla.values import Fcn, ModelValue, State, Value, is_set

Permutation = dict[ModelValue, ModelValue]


def identity_of(system: TransitionSystem) -> Callable[[State], Hashable]:
    spec = system.spec
    views, group = spec.section("VIEW"), permutations_of(system)

    @lru_cache(maxsize=1 << 17)
    def renamed(value: Value, index: int) -> Value:
        if type(value) is ModelValue:
            return group[index].get(value, value)
        if type(value) is tuple:
            return tuple([renamed(item, index) for item in value])
        if type(value) is Fcn:
            return Fcn({renamed(key, index): renamed(item, index) for key, item in value.items()})
        return (
            frozenset([renamed(item, index) for item in elements(value)])
            if is_set(value)
            else value
        )

    @lru_cache(maxsize=0 if any(view.reads & RUN for view in views) else 1 << 14)
    def identity(state: State) -> Hashable:
        if group:
            orbit = {renamed(state, index) for index in range(len(group))}
            # Any fixed choice will do, unless a view makes TLC's own choice matter.
            least = 0 if views else min(map(hash, orbit))
            state = min(
                (item for item in orbit if views or hash(item) == least), key=spec.order.key
            )
        return system.value(views[0], state) if views else state

    return identity if group or views else lambda state: state


def permutations_of(system: TransitionSystem) -> list[Permutation]:
    """None without a SYMMETRY. All have the same keys."""
    symmetries = system.spec.section("SYMMETRY")
    return _group(system, symmetries[0]) if symmetries else []


def _group(system: TransitionSystem, formula: Node) -> list[Permutation]:
    """Every composition of the given permutations."""
    given = list(elements(system.value(formula)))
    for item in given:
        is_of_model_values = type(item) is Fcn and all(type(key) is ModelValue for key in item)
        if item and not (is_of_model_values and item.keys() == set(item.values())):
            raise InputError("SYMMETRY needs a set of permutations of model values", formula.at)
    generators = [item for item in given if item]
    start = Fcn({key: key for item in generators for key in item})
    group, pending = {start}, list[Fcn]()
    needed: list[Permutation] = []  # few, where `Permutations(S)` has them all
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
    return list(group)
