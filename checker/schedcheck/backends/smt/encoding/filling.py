"""Greedy filling: each node in turn takes the lesser of what it can and what is left.

What is left is then what there was, less the total that the nodes could take, or zero. Put so, it
is plain to Z3. As a chain of subtractions, it would be worked out for each pair of values.
"""

from typing import NamedTuple

from schedcheck.backends.smt.encoding.circuit import YES, Circuit, Lit
from schedcheck.backends.smt.encoding.numbers import Integer, Num, Numbers, bounds
from schedcheck.backends.smt.encoding.problems import Problems
from schedcheck.backends.smt.encoding.rewritings import Rewritings
from schedcheck.backends.smt.encoding.totals import IncrementalTotals
from schedcheck.limits import LIMITS


class _Filling(NamedTuple):
    start: Integer
    room: Integer  # of the nodes so far
    taken: Integer
    rooms: tuple[Integer, ...] = ()


class FillingNumbers(Numbers):
    """Arithmetic that recognises `left - Min(room, left)`, and the sum of what was so taken."""

    def __init__(self, circuit: Circuit, problems: Problems, rewritings: Rewritings) -> None:
        super().__init__(circuit, problems, rewritings)
        self.totals = IncrementalTotals(circuit, self, rewritings.incremental_totals)
        self._orders: dict[Lit, set[tuple[Integer, Integer]]] = {}  # a <= b where it is true
        self._fillings: dict[Integer, _Filling] = {}  # by what is left
        self._taken: set[Integer] = set()

    def less(self, a: Integer, b: Integer) -> Lit:
        lit = super().less(a, b)
        self._orders.setdefault(lit, set()).add((a, b))
        self._orders.setdefault(-lit, set()).add((b, a))
        return lit

    def _room(self, left: Integer, taken: Integer) -> Integer | None:
        """Returns x if `taken` is the lesser of x and `left`, and otherwise None."""
        if (taken, left) in self._orders.get(YES, ()):
            return taken
        # The room is added to the total even where `left` is the lesser, so it must have a value.
        if not isinstance(taken, Num) or not taken.has_both_branches:
            return None
        (guard, a), (otherwise, b) = taken.branches
        is_least = otherwise == -guard and (a, b) in self._orders.get(guard, ())
        return (b if a == left else a if b == left else None) if is_least else None

    def _by_branches(self, a: Integer, b: Integer) -> Integer | None:
        """Adds two IFs on one condition branch by branch, if a branch's sum is a known amount
        taken.
        """
        ours, theirs = (dict(n.branches) if isinstance(n, Num) else {} for n in (a, b))
        if not ours or ours.keys() != theirs.keys():
            return None
        pairs = [(guard, ours[guard], theirs[guard]) for guard in ours]
        if not any(self._sums.get((x, y, 1)) in self._taken for _, x, y in pairs):
            return None
        return self.merge([(guard, self.add(x, y)) for guard, x, y in pairs])

    def _add(self, a: Integer, b: Integer, sign: int) -> Integer:
        if sign > 0 and (total := self._by_branches(a, b)) is not None:
            return total
        before = self._fillings.get(a, _Filling(a, 0, 0))
        applies = sign < 0 and len(before.rooms) + 1 >= self._rewritings.greedy_filling
        room = self._room(a, b) if applies else None
        if room is None or not all(
            0 <= n <= LIMITS.encoding.filled_amount
            for x in (a, room, before.room)
            for n in bounds(x)
        ):
            return super()._add(a, b, sign)
        start, total, rooms = before.start, self.add(before.room, room), (*before.rooms, room)
        if isinstance(total, Num) and not total.branches:
            total = self.totals.of({(None, None, i): each for i, each in enumerate(rooms)}, total)
        if b == room and before.taken == before.room:
            taken = total
        elif before.room == 0:
            taken = b
        else:
            fits = self.less(total, start)
            taken = self.merge([(fits, total), (-fits, start)], (total, start))
        left = self.limited(super()._add(start, taken, -1), 0, bounds(a)[1])
        self._sums[before.taken, b, 1] = self._sums[b, before.taken, 1] = taken
        self._taken.add(taken)
        if isinstance(left, Num):
            self._fillings[left] = _Filling(start, total, taken, rooms)
        return left
