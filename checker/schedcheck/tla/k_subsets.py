"""TLC goes through `kSubset(k, S)` in an order that is not its usual order of sets.

Its Java code yields the subsets in colexicographic order: by their greatest members first. That
belongs to how the set was written and not to its value, so it is settled in the syntax tree, and
every engine gets it from there.
"""

from typing import Final

from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import Bind, Binder, Bound, Call, Const, Let, Node, Op, Ref, is_op
from schedcheck.tla.values import TRUE

# This is an operator of SchedcheckOverrides. Elaboration decides an IF on it by `is_k_subset`.
TEST: Final = "IsKSubset"


def is_k_subset(node: Node) -> bool:
    """Returns whether the node is a call of `kSubset`, perhaps behind definitions."""
    seen = set()
    while node not in seen:
        seen.add(node)
        if isinstance(node, Call) and node.definition.name.endswith("FiniteSetsExt_kSubset"):
            return True
        if isinstance(node, Call | Let) and hasattr(node, "body"):
            node = node.body
        elif is_op(node, Operator.IF):  # A user's copy of the module is wrapped in IF TRUE.
            test, then, _ = node.children()
            node = then if isinstance(test, Const) and test.value is TRUE else node
    return False


def choice_among_k_subsets(choice: Bind) -> Node:
    """Rewrites a CHOOSE over a `kSubset` so that it picks what TLC picks.

    Each subset is paired with the sequence of its members in descending order. The usual order on
    those pairs is the colexicographic order on the subsets.
    """
    at, (binder,) = choice.at, choice.binders
    subset, index, member, other, either = map(Bound, ("subset", "i", "member", "other", "either"))

    def over(name: Quantifier, bound: Bound, members: Node, body: Node) -> Node:
        return Bind(at, name, (Binder((bound,), False, members),), body)

    def op(name: Operator, *args: Node | Bound) -> Node:
        return Op(at, name, tuple(Ref(at, arg) if isinstance(arg, Bound) else arg for arg in args))

    lesser = over(Quantifier.CHOOSE, either, op(Operator.SET, member, other), Const(at, TRUE))
    from_here = over(Quantifier.FILTER, other, Ref(at, subset), op(Operator.EQ, lesser, member))
    is_in_place = op(Operator.EQ, op(Operator.CARDINALITY, from_here), index)
    item = over(Quantifier.CHOOSE, member, Ref(at, subset), is_in_place)
    indexes = op(Operator.INTERVAL, Const(at, 1), op(Operator.CARDINALITY, subset))
    pair = op(Operator.TUPLE, over(Quantifier.FUNCTION, index, indexes, item), subset)
    pairs = over(Quantifier.MAP, subset, binder.domain, pair)
    keyed = Binder((Bound("descending"), *binder.names), True, pairs)
    return op(Operator.APPLY, Bind(at, Quantifier.CHOOSE, (keyed,), choice.body), Const(at, 2))
