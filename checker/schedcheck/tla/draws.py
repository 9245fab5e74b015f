"""This module tells a random constant, which is drawn once, from a value that is drawn anew."""

from collections.abc import Callable, Iterator, Sequence

from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import RANDOM, RUN, Call, Node, is_op


def is_drawn_once(node: Node) -> bool:
    """Returns whether the node names a random constant, which keeps its value as in TLC."""
    return node.reads == RANDOM and isinstance(node, Call) and not node.args and not node.free


def draws_anew(formulas: Sequence[Node]) -> bool:
    """Returns whether evaluating one of them makes a draw, other than a random constant's."""
    return any(map(_is_a_draw, parts_with_effects(formulas, is_drawn_once)))


def parts_with_effects(
    formulas: Sequence[Node], is_exempt: Callable[[Node], bool]
) -> Iterator[Node]:
    """Yields the nodes that have an effect, except for those within an exempt one."""
    seen, pending = set(formulas), [*formulas]
    while pending:
        node = pending.pop()
        if node.reads & (RUN | RANDOM) and not is_exempt(node):
            yield node
            parts = {*node.children(), *([node.body] if isinstance(node, Call) else [])} - seen
            seen |= parts
            pending += parts


def _is_a_draw(node: Node) -> bool:
    return is_op(
        node, Operator.RANDOM_ELEMENT, Operator.RANDOM_SUBSET, Operator.RANDOM_SET_OF_SUBSETS
    )
