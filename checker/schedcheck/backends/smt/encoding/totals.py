"""A total of many terms, as an earlier total plus what has changed.

A step changes few of a cluster's nodes. Z3 cannot see that two trees of adders then have nearly
the same value, but it easily sees that most of the changes are zero.
"""

import random
from collections.abc import Hashable, Mapping
from functools import reduce
from typing import NamedTuple

from schedcheck.backends.smt.encoding.circuit import Circuit, Valuation
from schedcheck.backends.smt.encoding.numbers import Integer, Num, Numbers, bounds, is_a_choice
from schedcheck.limits import LIMITS

Terms = Mapping[Hashable, Integer]

_CASES = 128


class _AtRandom(Valuation):
    def __init__(self, circuit: Circuit) -> None:
        super().__init__(circuit, {}, _CASES)
        self._chance = random.Random(0)

    def unknown_input(self) -> int:
        return self._chance.getrandbits(_CASES)


class _EarlierTotal(NamedTuple):
    signature: int
    terms: Terms
    total: Integer


def _is_sure(number: Integer) -> bool:
    return isinstance(number, int) or (
        is_a_choice(number) and all(_is_sure(n) for _, n in number.branches)
    )


class IncrementalTotals:
    """Computes a total from the most similar earlier one.

    Which one that is, is guessed by simulating the circuit on random inputs. A poor guess makes the
    formula harder, but its value is right whichever is taken.
    """

    def __init__(self, circuit: Circuit, numbers: Numbers, least_terms: float) -> None:
        self._least_terms = least_terms
        self._circuit, self._numbers, self._truth = circuit, numbers, _AtRandom(circuit)
        self._slots: dict[Hashable, int] = {}
        self._bases: list[_EarlierTotal] = []
        self._known: dict[Hashable, Integer] = {}
        self.relates = False

    def of(self, terms: Terms, plain: Integer | None = None) -> Integer:
        """Each is 0 or 1, unless the `plain` total is given. Keys pair them with earlier ones."""
        open_terms = [term for term in terms.values() if isinstance(term, Num)]
        is_small = len(open_terms) < self._least_terms
        if not self.relates or is_small or any(term.term for term in open_terms):
            return self._plainly(terms, plain)
        key = frozenset(terms.items())
        if key not in self._known:
            self._known[key] = self._related(terms, plain)
        return self._known[key]

    def _plainly(self, terms: Terms, plain: Integer | None) -> Integer:
        return self._numbers.total([*terms.values()]) if plain is None else plain

    def _related(self, terms: Terms, plain: Integer | None) -> Integer:
        numbers, signature = self._numbers, self._signature(terms)
        alike = (b for b in self._bases if plain is None or b.terms.keys() == terms.keys())
        base = min(alike, key=lambda b: (b.signature ^ signature).bit_count(), default=None)
        if base is None or 2 * (base.signature ^ signature).bit_count() >= signature.bit_count():
            total = self._plainly(terms, plain)
            # A base is also used where its own expression is not, and may there have no value.
            if len(self._bases) < LIMITS.encoding.earlier_totals and (
                plain is None or all(map(_is_sure, terms.values()))
            ):
                self._bases.append(_EarlierTotal(signature, terms, total))
            return total
        pairs = ((terms.get(key, 0), base.terms.get(key, 0)) for key in {**base.terms, **terms})
        changes = [numbers.change(old, new) for new, old in pairs if new != old]
        low, high = (sum(ends) for ends in zip(*map(bounds, terms.values()), strict=True))
        # Running totals share the changes that they have in common.
        change = numbers.total(changes) if plain is None else reduce(numbers.add, [0, *changes])
        return numbers.limited(numbers.add(base.total, change), low, high)

    def _signature(self, terms: Terms) -> int:
        """For each key, the cases in which its term is not zero."""
        slots = (self._slots.setdefault(key, len(self._slots)) for key in terms)
        some = (self._truth(self._circuit.any(self._numbers.bits(t))) for t in terms.values())
        return sum(cases << _CASES * slot for slot, cases in zip(slots, some, strict=True))
