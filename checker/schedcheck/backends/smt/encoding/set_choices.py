"""Choosing a member of a symbolic set: the least, a few simple ones, or an arbitrary one."""

import itertools
from collections.abc import Callable, Iterator

from schedcheck.backends.smt.encoding.circuit import NO, YES, Lit
from schedcheck.backends.smt.encoding.numbers import bounds
from schedcheck.backends.smt.encoding.sets import SetOperators, recipe_of
from schedcheck.backends.smt.encoding.symbolic import (
    Family,
    Option,
    Symbolic,
    SymbolicFunction,
    SymbolicSet,
)
from schedcheck.limits import LIMITS
from schedcheck.tla import sets
from schedcheck.tla.values import Value, function


class SetChoices(SetOperators):
    """The set operators that rest on choosing a member."""

    def choose(self, members: Symbolic, test: Callable[[Symbolic], Lit]) -> Symbolic:
        """The least element that passes, which is TLC's choice."""
        options, unfound = [], YES
        for item, lit in self.listed(members).items():
            tried = self.circuit.both(unfound, lit)
            passes = self.problems.under(tried, test, item) or NO
            options.append((self.circuit.both(tried, passes), item))
            unfound = self.circuit.both(unfound, -self.circuit.both(lit, passes))
        self.problems.report(unfound)
        return self.merge(options)

    def is_inhabited(self, members: Symbolic) -> Lit:
        circuit, members = self.circuit, self._recipe(self.narrowed(members, "set"))
        match members:
            case Family(recipe="interval", parts=(low, high)):
                return -self.numbers.less(high, low)
            case Family(recipe="powerset"):
                return YES
            case Family(recipe="functions", parts=(ranges,)):
                return circuit.all(
                    circuit.either(-g, self.holds_under(g, self.is_inhabited, s))
                    for g, s in ranges.values()
                )
        return circuit.any([lit for lit, _ in self.members(members).options()])

    def some_of(self, members: Symbolic, most: int) -> Symbolic:
        """A subset, of its simplest elements."""
        reported = len(self.problems.reports)
        # These are only candidates. Testing them below reports the problems that count.
        candidates = itertools.islice(self._simplest(members), most)
        items = self.problems.under(YES, list, candidates) or []
        del self.problems.reports[reported:]
        return self.set_from({item: self.contains(members, item) for item in items})

    def _simplest(self, members: Symbolic) -> Iterator[Value]:
        match self._recipe(members.base if isinstance(members, sets.Restricted) else members):
            case Family(recipe="interval", parts=(low, high)):
                yield from range(bounds(low)[0], bounds(high)[1] + 1)
            case Family(recipe="powerset", parts=(base,)):
                items = self.listed(base)
                yield from (frozenset(), frozenset(items), *(frozenset({x}) for x in items))
            case Family(recipe="functions", parts=(ranges,)):
                columns = [self._simplest(part) for _, part in ranges.values()]
                for row in zip(*columns, strict=False):
                    yield function(dict(zip(ranges, row, strict=True)))
            case Family(recipe="union", parts=parts):
                for part in parts:
                    yield from self._simplest(part)
            case Family(recipe="filter" | "guarded", parts=(base, _)):
                yield from self._simplest(base)
            case plain if self.size_bound(plain) <= LIMITS.encoding.set_members:
                yield from self.listed(plain)

    def pick(self, members: Symbolic) -> Option:
        """Any one element, chosen by fresh inputs. It is in the set where the literal is true."""
        circuit, members = self.circuit, self._recipe(self.narrowed(members, "set"))
        match members:
            case Family(recipe="interval", parts=(low, high)) if self.size_bound(members):
                in_range, number = self.numbers.fresh(bounds(low)[0], bounds(high)[1])
                return circuit.both(in_range, self.contains(members, number)), number
            case Family(recipe="powerset", parts=(base,)):
                items = self.listed(base).items()
                return YES, self.set_from(
                    {x: circuit.both(lit, circuit.fresh()) for x, lit in items}
                )
            case Family(recipe="functions", parts=(ranges,)):
                picks = {
                    key: (lit, *self._pick_under(lit, part)) for key, (lit, part) in ranges.items()
                }
                exists = circuit.all([circuit.either(-lit, ok) for lit, ok, _ in picks.values()])
                return exists, SymbolicFunction(
                    {key: (lit, item) for key, (lit, _, item) in picks.items()}
                )
            case Family(recipe="filter", parts=(base, test)):
                exists, item = self.pick(base)
                return self.holds_under(exists, test, item), item
            case Family(recipe="guarded", parts=(base, guard)):
                exists, item = self._pick_under(guard, base)
                return circuit.both(guard, exists), item
            case Family(recipe="union"):
                return self.pick_among([self.pick(part) for part in members.parts])
        return self.pick_among(self.members(members).options())

    def _pick_under(self, guard: Lit, members: Symbolic) -> Option:
        return self.problems.under(guard, self.pick, members) or (NO, 0)

    def pick_among(self, options: list[Option]) -> Option:
        options = [option for option in options if option[0] != NO]
        if not options:
            return NO, 0
        choices = self.circuit.one_of(len(options))
        exists = self.circuit.select(choices, [lit for lit, _ in options])
        return exists, self.merge(zip(choices, [item for _, item in options], strict=True))

    def filter(self, members: Symbolic, test: Callable[[Symbolic], Lit]) -> Symbolic:
        """As `where`, for a filter that the spec itself writes.

        TLC tests every member of an interval, so an error for any member is the filter's. If the
        filter is not listed, one arbitrary member stands for them all.
        """
        found = self.where(members, test)
        if type(found) is Family and _is_listed_by_tlc(found):
            exists, member = self.pick(members)
            self._passes(exists, test, member)
        return found


def _is_listed_by_tlc(members: Symbolic) -> bool:
    match recipe_of(members.base if isinstance(members, sets.Restricted) else members):
        case Family(recipe="union", parts=parts):
            return all(map(_is_listed_by_tlc, parts))
        case Family(recipe="filter" | "guarded", parts=(base, _)):
            return _is_listed_by_tlc(base)
        case Family(recipe="interval") | SymbolicSet() | frozenset():
            return True
        case sets.Restricted() as inner:
            return _is_listed_by_tlc(inner)
    return False
