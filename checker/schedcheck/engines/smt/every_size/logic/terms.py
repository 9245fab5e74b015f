"""Terms of many-sorted first-order logic, with integers, finite sums and a choice operator.

A sort is `BOOL`, `INT`, or the members of an open set, which is finite and not empty. Terms are
hash-consed, so two that differ only in the names of their bound variables are one object. Each
constructor simplifies, and every simplification is an equivalence.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Final, Literal

from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import OutOfWork

BOOL: Final = "Bool"
INT: Final = "Int"

# | Kind | `data` | `args` |
# |---|---|---|
# | literal, variable, symbol | its value or name | a symbol's arguments |
# | linear | the constant, and a coefficient for each argument | |
# | nonpositive | | the integer that is at most 0 |
# | exists, sum, choice | the bound variables, and a choice's tag | the body |
# | witness | which bound variable | an `exists` |
Kind = Literal[
    "literal", "variable", "symbol", "not", "and", "ite", "equal", "nonpositive", "linear",
    "times", "div", "mod", "exists", "sum", "choice", "witness",
]  # fmt: skip
BINDERS: Final = ("exists", "sum", "choice")
_TERM_WORK: Final = 4
_NONE: Final = frozenset["Term"]()


class Term:
    """A term is built only by this module's functions, and is never changed."""

    __slots__ = ("args", "data", "free", "height", "kind", "number", "sort")

    def __init__(self, kind: Kind, sort: str, data: Any, args: tuple["Term", ...]) -> None:
        self.kind, self.sort, self.data, self.args = kind, sort, data, args
        self.number = len(_table)
        self.free: frozenset[Term] = frozenset({self}) if kind == "variable" else _NONE
        self.height: int = 0  # Binders nest this deeply in it.
        for arg in args:
            if arg.free:
                self.free = self.free | arg.free if self.free else arg.free
            self.height = max(self.height, arg.height)
        if kind in BINDERS:
            self.free, self.height = self.free.difference(data[0]), self.height + 1

    @property
    def is_literal(self) -> bool:
        return self.kind == "literal"

    def __repr__(self) -> str:
        if not self.args:
            return str(self.data)
        head = self.kind if self.data is None else f"{self.kind} {self.data}"
        return f"({head} {' '.join(map(repr, self.args))})"


_table: dict[tuple[Any, ...], Term] = {}
_budgets = [SolverBudget()]  # The last one pays for each term that is built or found.


def _term(kind: Kind, sort: str, data: Any = None, args: tuple[Term, ...] = ()) -> Term:
    key = kind, sort, data, args
    _budgets[-1].spend(_TERM_WORK)
    if (found := _table.get(key)) is None:
        if len(_table) > LIMITS.every_size.terms:
            raise OutOfWork("its formulas grew too large")
        found = _table[key] = Term(kind, sort, data, args)
    return found


def literal(value: int, sort: str = INT) -> Term:
    """A member of an open set is a literal only in an instance of one size."""
    return _term("literal", sort, value)


TRUE: Final = literal(True, BOOL)
FALSE: Final = literal(False, BOOL)
ZERO: Final = literal(0)
ONE: Final = literal(1)


@contextmanager
def own_terms(budget: SolverBudget) -> Iterator[None]:
    """Forgets the block's terms at its end, so that no proof depends on the one before it."""
    known = len(_table)
    _budgets.append(budget)
    try:
        yield
    finally:
        _budgets.pop()
        while len(_table) > known:
            _table.popitem()


def variable(sort: str) -> Term:
    """Returns a variable that no term has yet."""
    return _term("variable", sort, f"v{len(_table)}")


def schema(fact: Term, outer: Sequence[Term]) -> Term:
    """Closes a fact about a symbol, except that its first arguments become numbered variables."""
    closed = for_all(in_order(fact.free.difference(outer)), fact)
    return substitute(closed, {x: _term("variable", x.sort, i) for i, x in enumerate(outer)})


def applied_to(schema: Term, args: Sequence[Term]) -> Term:
    return substitute(schema, {name: args[name.data] for name in schema.free})


def symbol(name: str, sort: str, args: Sequence[Term] = ()) -> Term:
    """Applies an uninterpreted function. A constant is one with no arguments."""
    return _term("symbol", sort, name, tuple(args))


def new_name(stem: str) -> str:
    return f"{stem}!{variable(BOOL).number}"


def in_order(terms: Iterable[Term]) -> list[Term]:
    return sorted(terms, key=lambda term: term.number)


def negation(term: Term) -> Term:
    if term.kind == "not":
        return term.args[0]
    return literal(not term.data, BOOL) if term.is_literal else _term("not", BOOL, None, (term,))


def conjuncts(term: Term) -> tuple[Term, ...]:
    return term.args if term.kind == "and" else () if term is TRUE else (term,)


def all_of(terms: Iterable[Term]) -> Term:
    parts = dict.fromkeys(part for term in terms for part in conjuncts(term))
    for part in parts:
        if part is FALSE or (
            part.kind == "not" and all(inner in parts for inner in conjuncts(part.args[0]))
        ):
            return FALSE
    if len(parts) < 2:
        return next(iter(parts), TRUE)
    return _term("and", BOOL, None, tuple(in_order(parts)))


def any_of(terms: Iterable[Term]) -> Term:
    return negation(all_of(map(negation, terms)))


def both(*terms: Term) -> Term:
    return all_of(terms)


def either(*terms: Term) -> Term:
    return any_of(terms)


def implies(premise: Term, conclusion: Term) -> Term:
    return negation(both(premise, negation(conclusion)))


def ite(test: Term, then: Term, otherwise: Term) -> Term:
    if test is TRUE or then is otherwise:
        return then
    if test is FALSE:
        return otherwise
    if test.kind == "not":
        return ite(test.args[0], otherwise, then)
    if then.sort == BOOL:
        return either(both(test, then), both(negation(test), otherwise))
    return _term("ite", then.sort, None, (test, then, otherwise))


def equal(left: Term, right: Term) -> Term:
    if left is right:
        return TRUE
    if left.is_literal and right.is_literal:
        return FALSE
    if left.sort == BOOL and (left.is_literal or right.is_literal):
        return ite(left, right, negation(right))
    return _term("equal", BOOL, None, tuple(in_order((left, right))))


def all_equal(left: Iterable[Term], right: Iterable[Term]) -> Term:
    return all_of(itertools.starmap(equal, zip(left, right, strict=True)))


def summands(term: Term) -> tuple[int, dict[Term, int]]:
    """Returns an integer's constant part, and the coefficient of each other part."""
    if term.kind == "linear":
        return term.data[0], dict(zip(term.args, term.data[1], strict=True))
    return (term.data, {}) if term.is_literal else (0, {term: 1})


def linear(parts: Iterable[tuple[int, Term]], constant: int = 0) -> Term:
    coefficients: dict[Term, int] = {}
    for factor, term in parts:
        offset, inner = summands(term)
        constant += factor * offset
        for part, coefficient in inner.items():
            coefficients[part] = coefficients.get(part, 0) + factor * coefficient
    args = tuple(in_order(part for part, coefficient in coefficients.items() if coefficient))
    factors = tuple(coefficients[part] for part in args)
    if not args:
        return literal(constant)
    if factors == (1,) and not constant:
        return args[0]
    return _term("linear", INT, (constant, factors), args)


def plus(*terms: Term) -> Term:
    return linear((1, term) for term in terms)


def minus(left: Term, right: Term) -> Term:
    return linear([(1, left), (-1, right)])


def times(left: Term, right: Term) -> Term:
    if left.is_literal or right.is_literal:
        return linear([(left.data, right) if left.is_literal else (right.data, left)])
    return _term("times", INT, None, tuple(in_order((left, right))))


def divided(kind: Literal["div", "mod"], left: Term, right: Term) -> Term:
    """For a positive divisor, these round down as in TLA+. For any other they mean nothing."""
    if left.is_literal and right.is_literal and right.data > 0:
        return literal(left.data // right.data if kind == "div" else left.data % right.data)
    return _term(kind, INT, None, (left, right))


def at_most(left: Term, right: Term) -> Term:
    gap = minus(left, right)
    if gap.is_literal:
        return literal(gap.data <= 0, BOOL)
    return _term("nonpositive", BOOL, None, (gap,))


def less(left: Term, right: Term) -> Term:
    return at_most(plus(left, ONE), right)


def between(low: Term, term: Term, high: Term) -> Term:
    return both(at_most(low, term), at_most(term, high))


def support(name: Term, formula: Term) -> list[Term] | None:
    """Returns the only values that the variable can have where the formula holds, if it shows them.

    For x in `(x = a or x = b) and P(x)`, they are a and b. None of them contains the variable.
    """
    if formula is FALSE:
        return []
    if name not in formula.free:
        return None
    if formula.kind == "equal" and name in formula.args:
        other = formula.args[formula.args[0] is name]
        return None if name in other.free else [other]
    if formula.kind == "exists":
        inner = support(name, formula.args[0])
        return None if inner is None or any(x.free & {*formula.data[0]} for x in inner) else inner
    if formula.kind == "and":
        found = (support(name, part) for part in formula.args)
        return min((terms for terms in found if terms is not None), key=len, default=None)
    if formula.kind == "not" and formula.args[0].kind == "and":
        points: dict[Term, None] = {}
        for part in formula.args[0].args:
            if (terms := support(name, negation(part))) is None:
                return None
            points |= dict.fromkeys(terms)
        return list(points)
    return None


def _binder(kind: Kind, sort: str, names: Sequence[Term], body: Term, tag: Any = None) -> Term:
    """Builds a binder, and gives its variables standard names.

    Two binders that differ only in their variables' names thus become one object. A name is made of
    the variable's position and the body's height, which is how deeply binders nest in the body. In
    `exists x: exists y: P(x, y)`, y becomes `b0.0` and x becomes `b1.0`. Every binder inside the
    body has a body of a lower height, and so has other names and cannot capture these.
    """
    own = tuple(_term("variable", n.sort, f"b{body.height}.{i}") for i, n in enumerate(names))
    renamed = substitute(body, dict(zip(names, own, strict=True)))
    return _term(kind, sort, (own, tag), (renamed,))


def exists(names: Sequence[Term], body: Term) -> Term:
    names = [name for name in names if name in body.free]  # No sort is empty.
    if not names:
        return body
    for name in names:
        if (points := support(name, body)) is not None:
            others = [other for other in names if other is not name]
            return any_of(exists(others, substitute(body, {name: point})) for point in points)
    # An integer that ranges over the values of a function gives way to that function's argument.
    for name, part in itertools.product(names, conjuncts(body)):
        if name.sort == INT and part.kind == "exists" and support(name, part.args[0]) is not None:
            inner = [variable(own.sort) for own in part.data[0]]
            rest = (other for other in conjuncts(body) if other is not part)
            return exists([*names, *inner], both(body_at(part, inner), *rest))
    if body.kind == "not" and body.args[0].kind == "and":
        return any_of(exists(names, negation(part)) for part in body.args[0].args)
    if outside := [part for part in conjuncts(body) if part.free.isdisjoint(names)]:
        return both(*outside, exists(names, all_of(p for p in body.args if p not in outside)))
    return _binder("exists", BOOL, names, body)


def for_all(names: Sequence[Term], body: Term) -> Term:
    return negation(exists(names, negation(body)))


def total(names: Sequence[Term], condition: Term, summand: Term) -> Term:
    """Sums over the values that meet the condition, of which there must be finitely many."""
    body = ite(condition, summand, ZERO)
    if not names or body is ZERO:
        return body
    for name in names:
        if (points := support(name, condition)) is not None:
            others, parts = [other for other in names if other is not name], []
            for index, point in enumerate(points):
                is_new = all_of(negation(equal(point, earlier)) for earlier in points[:index])
                here = both(is_new, substitute(condition, {name: point}))
                parts.append(total(others, here, substitute(summand, {name: point})))
            return plus(*parts)
    return _binder("sum", INT, names, body)


def choice(names: Sequence[Term], body: Term, tag: Any) -> list[Term]:
    """Returns values that satisfy the body, if any do. The tag and the body determine them."""
    return [_binder("choice", name.sort, names, body, (tag, i)) for i, name in enumerate(names)]


def witnesses(existential: Term) -> list[Term]:
    """Returns the Skolem constants of an `exists` that has no free variables."""
    names = existential.data[0]
    return [_term("witness", name.sort, i, (existential,)) for i, name in enumerate(names)]


def body_at(binder: Term, values: Sequence[Term]) -> Term:
    return substitute(binder.args[0], dict(zip(binder.data[0], values, strict=True)))


def substitute(term: Term, values: Mapping[Term, Term]) -> Term:
    """Replaces free variables, all at once."""
    done = dict(values)

    def replaced(part: Term) -> Term:
        if part.free.isdisjoint(values):
            return part
        if (found := done.get(part)) is None:
            found = done[part] = within(part) if part.kind in BINDERS else rebuilt(part, replaced)
        return found

    def within(binder: Term) -> Term:
        own, tag = binder.data
        names = [variable(name.sort) for name in own]  # New names capture nothing.
        body = substitute(binder.args[0], {**values, **dict(zip(own, names, strict=True))})
        if binder.kind == "exists":
            return exists(names, body)
        if binder.kind == "sum" and body.kind == "ite" and body.args[2] is ZERO:
            return total(names, *body.args[:2])
        if binder.kind == "sum":
            return total(names, TRUE, body)
        return _binder("choice", binder.sort, names, body, tag)

    return replaced(term)


def rebuilt(term: Term, change: Callable[[Term], Term]) -> Term:
    """Returns a term that is no binder, with each of its arguments changed."""
    args = [change(arg) for arg in term.args]
    match term.kind:
        case "not":
            return negation(*args)
        case "and":
            return all_of(args)
        case "ite":
            return ite(*args)
        case "equal":
            return equal(*args)
        case "nonpositive":
            return at_most(args[0], ZERO)
        case "linear":
            return linear(zip(term.data[1], args, strict=True), term.data[0])
        case "times":
            return times(*args)
        case "div" | "mod":
            return divided(term.kind, *args)
    return _term(term.kind, term.sort, term.data, tuple(args))


def has_sums(*terms: Term) -> bool:
    return any(term.kind == "sum" for term in subterms(*terms))


def is_over_a_sum(term: Term) -> bool:
    """Says whether this is an `exists` with no free variables, on whose variables a sum depends."""
    if term.kind != "exists" or term.free:
        return False
    parts = subterms(term.args[0], is_leaf=lambda part: part.free.isdisjoint(term.data[0]))
    return any(part.kind == "sum" and not part.free.isdisjoint(term.data[0]) for part in parts)


def subterms(*roots: Term, is_leaf: Callable[[Term], bool] | None = None) -> Iterator[Term]:
    """Yields each term under the roots once, those within binders too."""
    seen, pending = set(roots), list(roots)
    while pending:
        yield (term := pending.pop())
        for arg in () if is_leaf and is_leaf(term) else term.args:
            if arg not in seen:
                seen.add(arg)
                pending.append(arg)
