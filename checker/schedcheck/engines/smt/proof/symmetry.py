"""Renaming nodes, and telling when a spec cannot notice that."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from schedcheck.model.checks import Setup
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.sets import INT, NAT, elements
from schedcheck.tla.tree import Bind, Const, Node, is_op, walk
from schedcheck.tla.values import Fcn, LazySet, ModelValue, Value, function

# The explorer tries each permutation on each state.
_MOST_PERMUTATIONS, _MOST_NAMES, _LISTING_WORK = 150, 9, 100_000


def renamed(value: Value, names: Mapping[Value, Value]) -> Value:
    if type(value) is ModelValue:
        return names.get(value, value)
    if type(value) in (tuple, frozenset):
        return type(value)([renamed(item, names) for item in value])
    if type(value) is Fcn:
        return function({renamed(key, names): renamed(item, names) for key, item in value.items()})
    return value


def is_symmetry_shown(setup: Setup, formulas: Sequence[Node]) -> bool:
    """Only a constant that a permutation changes, or an order on values, can tell nodes apart."""
    with suppress(CheckerError), setup.evaluator.work_limit(_LISTING_WORK):
        given = elements(setup.evaluator.value(setup.spec.section("SYMMETRY")[0]))
        if len(given) <= _MOST_PERMUTATIONS and all(type(item) is Fcn for item in given):
            is_small = len({name for item in given for name in item}) <= _MOST_NAMES
            return is_small and all(_is_blind(node, [*given]) for node in walk(*formulas))
    return False


def _is_blind(node: Node, permutations: Sequence[Mapping[Value, Value]]) -> bool:
    if isinstance(node, Const):
        if isinstance(node.value, LazySet):
            return node.value is NAT or node.value is INT
        return all(renamed(node.value, names) == node.value for names in permutations)
    is_choice = isinstance(node, Bind) and node.name == Quantifier.CHOOSE
    return not is_choice and not is_op(node, Operator.TO_STRING, Operator.LIBRARY)
