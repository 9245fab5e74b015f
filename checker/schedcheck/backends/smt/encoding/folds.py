"""Recognising a recursion that takes one member after another out of a set.

Unrolled as written, each level chooses among all that may be left. Taken a possible member at a
time, each level knows its member, and only asks whether the set has it.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import Bind, Bound, Call, Definition, Let, Lets, Node, Op, Ref, under, walk

Arguments = Callable[[Node], Sequence[Node] | None]  # of a node that is the recursive call


class Fold(NamedTuple):
    """A recursion each of whose calls passes on one set, less one member."""

    parameter: Bound  # the set
    removed: tuple[Node, ...]  # by each of the recursive calls
    tail_calls: frozenset[Node]  # none if the other arguments never change


class _Site(NamedTuple):
    call: Node
    args: Sequence[Node]
    lets: Lets
    is_tail: bool


def operator_fold(definition: Definition) -> Fold | None:
    def arguments(node: Node) -> Sequence[Node] | None:
        return node.args if isinstance(node, Call) and node.definition is definition else None

    return _fold(definition.body, definition.parameters, arguments)


def function_fold(function: Bind) -> Fold | None:
    def arguments(node: Node) -> Sequence[Node] | None:
        match node:
            case Op(name=Operator.APPLY, args=(Ref(bound=bound), key)) if bound is function.itself:
                return [key]
        return None

    binder, *others = function.binders
    return None if others or binder.is_tuple else _fold(function.body, binder.names, arguments)


def _fold(body: Node, parameters: Sequence[Bound], arguments: Arguments) -> Fold | None:
    calls = {node for node in walk(body) if arguments(node) is not None}
    sites = [*_sites(body, arguments, (), True)] if calls else []
    if not sites or {site.call for site in sites} != calls:
        return None
    changing = {
        parameter
        for site in sites
        for parameter, arg in zip(parameters, site.args, strict=True)
        if not (isinstance(arg, Ref) and arg.bound is parameter)
    }
    # The two ways on from a member must meet again, or the calls would double at each one.
    if len(changing) > 1 and not all(site.is_tail for site in sites):
        return None
    for index, parameter in enumerate(parameters):
        removed = [_removed(site.args[index], parameter, site.lets) for site in sites]
        if all(node and node.free <= body.free for node in removed):
            tail_calls = frozenset(calls if len(changing) > 1 else ())
            return Fold(parameter, tuple(filter(None, removed)), tail_calls)
    return None


def _sites(node: Node, arguments: Arguments, lets: Lets, is_tail: bool) -> Iterator[_Site]:
    if (args := arguments(node)) is not None:
        yield _Site(node, args, lets, is_tail)
    if isinstance(node, Let):
        yield from _sites(node.value, arguments, lets, False)
        yield from _sites(node.body, arguments, lets + node.passed, is_tail)
        return
    branches = node.args[1:] if isinstance(node, Op) and node.name == Operator.IF else ()
    for child in node.children():
        yield from _sites(child, arguments, lets, is_tail and child in branches)


def _removed(arg: Node, parameter: Bound, lets: Lets) -> Node | None:
    """The x of `parameter \\ {x}`."""
    match dict(lets).get(arg.bound, arg) if isinstance(arg, Ref) else arg:
        case Op(
            name=Operator.DIFFERENCE, args=(Ref(bound=bound), Op(name=Operator.SET, args=(member,)))
        ) if bound is parameter:
            return under(lets, member)
    return None
