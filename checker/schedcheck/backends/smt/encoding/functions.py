"""Function, record and sequence operators on symbolic values."""

from collections.abc import Callable, Sequence

from schedcheck.backends.python import operators
from schedcheck.backends.smt.encoding.circuit import NO, YES, Lit
from schedcheck.backends.smt.encoding.numbers import Integer, Num
from schedcheck.backends.smt.encoding.set_choices import SetChoices
from schedcheck.backends.smt.encoding.symbolic import Atom, Option, Rule, Symbolic, is_concrete
from schedcheck.tla.values import Value


class FunctionOperators(SetChoices):
    """The operators on functions. A record or a sequence is a function too."""

    def _hits(self, entries: dict[Value, Option], key: Symbolic) -> dict[Value, Lit]:
        """For each of the function's keys, whether it is this one."""
        if is_concrete(key):
            return {key: YES} if key in entries else {}
        if type(key) is Atom or (type(key) is Num and key.is_table):
            return {item: lit for lit, item in self.alternatives(key, 0) if item in entries}
        return {item: lit for item in entries if (lit := self.equal(key, item)) != NO}

    def apply(self, mapping: Symbolic, key: Symbolic) -> Symbolic:
        mapping = self.narrowed(mapping, "function")
        if type(mapping) is operators.LazyFunction:
            return self.pointwise(mapping.at, key)
        if type(mapping) is Rule:
            inside = self.contains(mapping.domain, key)
            self.problems.report(-inside)
            return mapping.at(key)
        entries = self.entries(mapping)
        if is_concrete(key):
            present, item = entries.get(key, (NO, None))
            self.problems.report(-present)
            return item
        hits = self._hits(entries, key)
        self.problems.report(-self.contains(self.domain(mapping), key))
        return self.merge((lit, entries[item][1]) for item, lit in hits.items())

    def domain(self, mapping: Symbolic) -> Symbolic:
        mapping = self.narrowed(mapping, "function")
        if isinstance(mapping, Rule | operators.LazyFunction):
            return mapping.domain
        return self.set_from({key: lit for key, (lit, _) in self.entries(mapping).items()})

    def updated(
        self, mapping: Symbolic, path: Sequence[Symbolic], rule: Callable[[Symbolic], Symbolic]
    ) -> Symbolic:
        """EXCEPT. The new value is computed once, whichever key it turns out to be for."""
        entries = dict(self.entries(mapping))
        hits = self._hits(entries, path[0])
        found = self.circuit.any(
            [self.circuit.both(lit, entries[key][0]) for key, lit in hits.items()]
        )

        def replacement() -> Symbolic:
            old = self.merge((lit, entries[key][1]) for key, lit in hits.items())
            return self.updated(old, path[1:], rule) if path[1:] else rule(old)

        new = self.problems.under(found, replacement)
        for key, lit in hits.items() if new is not None else ():
            present, old = entries[key]
            entries[key] = present, self.merge([(lit, new), (-lit, old)])
        return self.table(entries)

    def maplet(self, key: Symbolic, value: Symbolic) -> Symbolic:
        return self.table(
            {k: (lit, value) for k, lit in self.listed(self.set_of([(YES, key)])).items()}
        )

    def overlay(self, preferred: Symbolic, other: Symbolic) -> Symbolic:
        entries = dict(self.entries(other))
        for key, (present, item) in self.entries(preferred).items():
            fallback, old = entries.get(key, (NO, None))
            value = self.merge([(present, item), (-present, old)])
            entries[key] = self.circuit.either(present, fallback), value
        return self.table(entries)

    def items(self, sequence: Symbolic) -> list[Option]:
        """A sequence's possible items. Each is there only if the one before it is."""
        entries = self.entries(sequence)
        self.problems.report(-self.is_sequence(entries))
        items: list[Option] = []
        while len(items) + 1 in entries:
            items.append(entries[len(items) + 1])
        return items

    def sequence(self, items: Sequence[Option]) -> Symbolic:
        # Saying again that each needs the one before lets `is_sequence` see it without Z3.
        entries, before = {}, YES
        for index, (present, item) in enumerate(items, 1):
            before = self.circuit.both(before, present)
            if before != NO:
                entries[index] = before, item
        return self.table(entries)

    def _lengths(self, items: list[Option]) -> list[tuple[int, Lit]]:
        marks = [YES, *(present for present, _ in items), NO]
        lengths = [(n, self.circuit.both(marks[n], -marks[n + 1])) for n in range(len(items) + 1)]
        return [(length, lit) for length, lit in lengths if lit != NO]

    def length(self, sequence: Symbolic) -> Integer:
        return self.numbers.from_cases(self._lengths(self.items(sequence)))

    def _joined(self, first: list[Option], second: list[Option]) -> list[Option]:
        lengths = self._lengths(first)
        if len(lengths) == 1:
            return first[: lengths[0][0]] + second
        joined = []
        for index in range(len(first) + len(second)):
            options = first[index : index + 1] + [
                (self.circuit.both(lit, second[index - length][0]), second[index - length][1])
                for length, lit in lengths
                if 0 <= index - length < len(second)
            ]
            if (present := self.circuit.any([lit for lit, _ in options])) == NO:
                break
            joined.append((present, self.merge(options)))
        return joined

    def concatenate(self, left: Symbolic, right: Symbolic) -> Symbolic:
        return self.sequence(self._joined(self.items(left), self.items(right)))

    def append(self, sequence: Symbolic, item: Symbolic) -> Symbolic:
        return self.sequence(self._joined(self.items(sequence), [(YES, item)]))

    def _nonempty(self, sequence: Symbolic) -> list[Option]:
        items = self.items(sequence)
        self.problems.report(-items[0][0] if items else YES)
        return items

    def head(self, sequence: Symbolic) -> Symbolic:
        return self._nonempty(sequence)[0][1]

    def tail(self, sequence: Symbolic) -> Symbolic:
        return self.sequence(self._nonempty(sequence)[1:])

    def subsequence(self, sequence: Symbolic, first: Symbolic, last: Symbolic) -> Symbolic:
        circuit, less, items = self.circuit, self.numbers.less, self.items(sequence)
        first, last = self.narrowed(first, "integer"), self.narrowed(last, "integer")
        is_empty = less(last, first)
        is_outside = circuit.either(less(first, 1), less(self.length(sequence), last))
        self.problems.report(circuit.both(-is_empty, is_outside))
        kept = [(-less(last, index), item) for index, (_, item) in enumerate(items, 1)]
        starts = [(circuit.both(-is_empty, self.equal(first, i + 1)), i) for i in range(len(items))]
        parts = [(lit, self.sequence(kept[start:])) for lit, start in starts if lit != NO]
        return self.merge([(is_empty, ()), *parts] if parts else [(YES, ())])

    def select(self, sequence: Symbolic, test: Callable[[Symbolic], Lit]) -> Symbolic:
        kept: list[Option] = []
        for present, item in self.items(sequence):
            passes = self.circuit.both(present, self.problems.under(present, test, item) or NO)
            kept = self._joined(kept, [(passes, item)]) if passes != NO else kept
        return self.sequence(kept)

    def sort(self, sequence: Symbolic, before: Callable[[Symbolic, Symbolic], Lit]) -> Symbolic:
        """TLC's insertion sort: each item sinks while it comes before its left neighbour."""
        result: list[Option] = []
        for present, item in self.items(sequence):
            result.append((present, item))
            sinking = present
            for index in reversed(range(len(result) - 1)):
                (lit, left), (other, right) = result[index : index + 2]
                sinking = self.circuit.both(
                    sinking, self.problems.under(sinking, before, item, left) or NO
                )
                result[index] = lit, self.merge([(sinking, item), (-sinking, left)])
                result[index + 1] = other, self.merge([(sinking, left), (-sinking, right)])
        return self.sequence(result)
