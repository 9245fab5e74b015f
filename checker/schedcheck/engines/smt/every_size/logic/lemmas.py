"""The only facts that Z3 is told about quantifiers, choices and sums. Each is valid."""

from collections.abc import Iterator, Mapping, Sequence

from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.terms import INT, Term

Sorts = tuple[str, ...]
# Facts that are true at every size. Each is added once a symbol of its name occurs, or a sum over
# its sorts. A fact's free variables stand for that symbol's first arguments.
Background = Mapping[str | Sorts, Sequence[Term]]
CHOICES = "choices"  # The facts under this key are added once any choice occurs.
Point = tuple[Term, ...]
Combination = Sequence[tuple[int, Term]]  # a coefficient for each of some sums


def sorts_of(binder: Term) -> Sorts:
    return tuple(name.sort for name in binder.data[0])


def has_a_witness(existential: Term) -> Term:
    """If an `exists` is true, then its body is true of its Skolem constants."""
    return t.implies(existential, t.body_at(existential, t.witnesses(existential)))


def follows_from(existential: Term, point: Point) -> Term:
    """If the body is true at the point, so is the `exists`. Negated, this instantiates a `\\A`."""
    return t.implies(t.body_at(existential, point), existential)


def is_well_chosen(choice: Term) -> Term:
    """If anything satisfies a choice's body, then what is chosen does."""
    names = _new_names(choice)
    body = t.body_at(choice, names)
    chosen = t.choice(names, body, choice.data[1][0])
    return t.implies(t.exists(names, body), t.body_at(choice, chosen))


def split(whole: Term, points: Sequence[Point]) -> tuple[Term, Term]:
    """A sum is its terms at the points, each counted once, and the rest. Returns the rest too."""
    names = _new_names(whole)
    is_at = [t.all_equal(names, point) for point in points]
    elsewhere = _where_false(t.body_at(whole, names), is_at)
    rest = t.total(names, t.negation(t.any_of(is_at)), elsewhere)
    parts = []
    for index, point in enumerate(points):
        is_repeated = t.any_of(t.all_equal(point, earlier) for earlier in points[:index])
        parts.append(t.ite(is_repeated, t.ZERO, t.body_at(whole, point)))
    return t.equal(whole, t.plus(*parts, rest)), rest


def shifted(whole: Term, offset: Term) -> Term:
    """Returns a sum over the integers with its index moved, which has the same value."""
    index = t.variable(INT)
    return t.total([index], t.TRUE, t.body_at(whole, [t.minus(index, offset)]))


def _where_false(term: Term, formulas: Sequence[Term]) -> Term:
    """Simplifies the term for where all the formulas are false.

    A sum before a step and the same sum after it then often get the very same rest.
    """
    done = dict.fromkeys(formulas, t.FALSE)

    def simplified(part: Term) -> Term:
        if part not in done:
            is_opaque = not part.free or part.kind in t.BINDERS
            done[part] = part if is_opaque else t.rebuilt(part, simplified)
        return done[part]

    return simplified(term)


def has_a_positive_term(combination: Combination) -> Term:
    """If a combination of sums over the same sorts is positive, it is so at some point."""
    names = _new_names(combination[0][1])
    at_a_point = t.linear((factor, t.body_at(whole, names)) for factor, whole in combination)
    is_positive = t.less(t.ZERO, t.linear(combination))
    return t.implies(is_positive, t.exists(names, t.less(t.ZERO, at_a_point)))


def is_a_count(term: Term) -> bool:
    return (
        term.kind == "sum"
        and term.args[0].args[1:] in ((t.ONE, t.ZERO), (t.ZERO, t.ONE))
        and term.args[0].kind == "ite"
    )


def is_counted(count: Term, point: Sequence[Term]) -> Term:
    test, then, _ = count.args[0].args
    test = t.substitute(test, dict(zip(count.data[0], point, strict=True)))
    return test if then is t.ONE else t.negation(test)


def venn(counts: Sequence[Term], rows: Sequence[Sequence[bool]]) -> Iterator[Term]:
    """Counts over the same sorts are sums of the sizes of the regions of their Venn diagram.

    Each row is a different region, and says which counts it is in. It must be in one at least.
    The equations hold if these regions cover all that is counted.
    """
    names = _new_names(counts[0])
    tests = [is_counted(count, names) for count in counts]
    regions = [
        t.all_of(x if is_in else t.negation(x) for x, is_in in zip(tests, row, strict=True))
        for row in rows
    ]
    sizes = [t.total(names, region, t.ONE) for region in regions]
    for region, size in zip(regions, sizes, strict=True):
        yield t.ite(t.exists(names, region), t.less(t.ZERO, size), t.equal(t.ZERO, size))
    parts = (
        (size for size, row in zip(sizes, rows, strict=True) if row[i]) for i in range(len(counts))
    )
    are_covered = t.for_all(names, t.implies(t.any_of(tests), t.any_of(regions)))
    yield t.implies(are_covered, t.all_equal(counts, (t.plus(*own) for own in parts)))


def _new_names(binder: Term) -> list[Term]:
    return [t.variable(name.sort) for name in binder.data[0]]
