"""Finding a node's messages in `{m \\in S : m.node = n /\\ ...}`, without testing the rest."""

from collections.abc import Callable
from functools import cache
from itertools import permutations
from typing import NamedTuple

from schedcheck.backends.smt.encoding.circuit import Lit
from schedcheck.backends.smt.encoding.numbers import Num
from schedcheck.backends.smt.encoding.rewritings import Rewritings
from schedcheck.backends.smt.encoding.scopes import SymbolicScope
from schedcheck.backends.smt.encoding.symbolic import Atom, Symbolic, SymbolicSet, is_concrete
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import Bind, Bound, Node, Op, Ref
from schedcheck.tla.values import ModelValue, Value

SCALARS = int, str, ModelValue


class _Lookup(NamedTuple):
    member: Bound
    key: Node
    wanted: Node


def _lookup_in(node: Bind) -> _Lookup | None:
    """If a member with another key counts for nothing."""
    test, (binder, *others) = node.body, node.binders
    if node.name == Quantifier.FORALL and isinstance(test, Op) and test.name == Operator.IMPLIES:
        test = test.args[0]
    elif node.name not in (Quantifier.FILTER, Quantifier.EXISTS):
        return None
    while isinstance(test, Op) and test.name == Operator.AND and test.args:
        test = test.args[0]
    if isinstance(test, Op) and test.name == Operator.EQ and not (others or binder.is_tuple):
        for key, wanted in permutations(test.args):
            if key.free == {*binder.names} and not key.own_reads and not key.free & wanted.free:
                return _Lookup(binder.names[0], key, wanted)
    return None


class Lookups:
    """Indexes a set by the field that a test compares first.

    If the keys are of two kinds, or one has no value, the set is left whole, so that the test meets
    the error.
    """

    def __init__(
        self, value: Callable[[Node, SymbolicScope], Symbolic], rewritings: Rewritings
    ) -> None:
        """`value` gives None for one that may have a problem."""
        self._value, self._rewritings = value, rewritings
        self._lookup_in, self._index = cache(_lookup_in), cache(self._indexed)

    def _key(self, lookup: _Lookup, member: Value) -> Symbolic:
        return self._value(lookup.key, SymbolicScope((), (), {lookup.member: member}))

    def _indexed(self, lookup: _Lookup, members: SymbolicSet) -> dict[Symbolic, dict[Value, Lit]]:
        index: dict[Symbolic, dict[Value, Lit]] = {}
        for member, lit in members.known.items():
            key = self._key(lookup, member)
            index.setdefault(key if type(key) in SCALARS else None, {})[member] = lit
        return index

    def narrowed(self, node: Bind, scope: SymbolicScope, members: Symbolic) -> Symbolic:
        """Those that may have the key."""
        least = self._rewritings.indexed_lookups
        is_large = type(members) is SymbolicSet and len(members.known) >= least
        if not is_large or not (lookup := self._lookup_in(node)):
            return members
        index, wanted = self._index(lookup, members), self._value(lookup.wanted, scope)
        if type(wanted) in SCALARS and all(type(key) is type(wanted) for key in index):
            return SymbolicSet(index.get(wanted, {}), members.extras)
        return members

    def known_by(
        self, node: Bind, scope: SymbolicScope, member: Symbolic
    ) -> tuple[Bound, Value] | None:
        """The value that an undecided name has, if this member passes."""
        lookup = self._lookup_in(node)
        if not lookup or not isinstance(lookup.wanted, Ref) or not is_concrete(member):
            return None
        name, key = lookup.wanted.bound, self._key(lookup, member)
        held = scope.names[name]
        if type(held) is Atom:
            is_alike = type(key) in SCALARS[1:] and all(type(v) is type(key) for v in held.cases)
            return (name, key) if is_alike else None
        return (name, key) if type(held) is Num and type(key) is int else None
