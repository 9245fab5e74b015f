"""Recognising a recursion that adds up a number for each member of a set, or for each index.

    F(S) == IF S = {} THEN base ELSE g(x) + F(S \\ {x})    where x is CHOOSE x \\in S : TRUE
    F(n) == IF n = 0 THEN base ELSE g(n) + F(n - 1)
    F(s) == IF s = <<>> THEN base ELSE g(Head(s)) + F(Tail(s))

Such a recursion is a fold. Its depth depends on the size, so it cannot be unrolled. Instead, its
body is translated once, for an arbitrary step. Here a step is one level of the recursion, and not a
step of the spec. The recursive call is not followed, and a variable r stands for its result. If the
body comes out as r + g, where g does not mention r, then by induction the whole recursion is the
base plus the sum of g.

A fold may also pass a running total along, as in `F(S \\ {x}, total + g(x))`. Then the body must
come out as r itself, and the total that it passes on must be the old one plus g.

The test is made on the translated terms and not on the text, so library folds and bags fit too.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.terms import INT, Term
from schedcheck.engines.smt.every_size.translation import sets
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.errors import ErrorCondition
from schedcheck.engines.smt.every_size.translation.scopes import Remainder, Scope, behind, meaning
from schedcheck.engines.smt.every_size.translation.values import Value
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import Bind, Bound, Const, Node, Op
from schedcheck.tla.values import TRUE

if TYPE_CHECKING:
    from schedcheck.engines.smt.every_size.translation.expressions import FirstOrderTranslator

_T = TypeVar("_T")


class Recursion(NamedTuple):
    """This is a call of a recursive operator or function, which may be a fold."""

    definition: Node  # This is an operator's body, or a function's constructor.
    parameters: Sequence[Bound]
    body: Node
    captured: frozenset[Bound]
    home: Scope  # The captured names are looked up here.
    args: Sequence[Node]
    caller: Scope


class NoFold(Unsupported):
    """The recursion is not of the kind that was tried."""

    def __init__(self) -> None:
        super().__init__("a recursion is not a sum")


class SumRecursion(ABC):
    """An attempt to translate one call of a recursion as a sum, which may raise `Unsupported`.

    `whole` has the translator run the body for one step. Meanwhile the translator offers each
    expression to `intercept`, and each recursive call to `recursion`. Either returns None for what
    is not part of this fold, which is then translated as usual.
    """

    def __init__(
        self,
        translator: "FirstOrderTranslator",
        call: Recursion,
        args: Sequence[Value],
        place: int,
        carried: int | None,
    ) -> None:
        """`place` is the index of the argument that the recursion works through, such as the set.

        `carried` is the index of the running total, if there is one.
        """
        self._translator, self._call, self._args = translator, call, args
        self._place, self._carried = place, carried
        # These stand for the running total before the step, and for the recursive call's result.
        self._so_far, self._result = t.variable(INT), t.variable(INT)
        self._passed_on: set[Term] = set()  # The step's recursive calls get these running totals.
        self._copies = {call.body: call}

    @abstractmethod
    def whole(self) -> Value:
        """Returns the call's value."""

    @abstractmethod
    def _goes_on(self, arg: Node, scope: Scope) -> bool:
        """Says whether a recursive call's argument is that of the next step."""

    def intercept(self, node: Node, scope: Scope) -> Value | None:
        """Translates an expression that has a meaning only within the fold."""
        return None

    def recursion(self, call: Recursion) -> Value | None:
        """Returns the variable for the call's result, if the call is this fold's next step."""
        first = self._call
        names = [[bound.name for bound in each.parameters] for each in (call, first)]
        if call.definition.at != first.definition.at or names[0] != names[1]:
            return None
        if not self._goes_on(call.args[self._place], call.caller):
            return None
        if any(call.home.names[b] is not first.home.names.get(b) for b in call.captured):
            raise NoFold
        for index, arg in enumerate(call.args):
            if index == self._carried:
                self._pass_on(self._translator.value(arg, call.caller))
            elif index != self._place and meaning(arg, call.caller) is not self._args[index]:
                raise NoFold
        self._copies.setdefault(call.body, call)
        return self._rest()

    def _total(self) -> Value:
        """Returns what stands for the running total before the step."""
        return v.scalar(self._so_far)

    def _pass_on(self, total: Value) -> None:
        self._passed_on.add(self._translator.operators.number(total))

    def _rest(self) -> Value:
        """Returns what stands for the recursive call's result."""
        return v.scalar(self._result)

    def _value(self, copy: Recursion, current: Value | Remainder) -> Value:
        """Translates the body once, with `current` as the argument that is worked through."""
        given: list[Value | Remainder] = [*self._args]
        given[self._place], self._passed_on = current, set()
        if self._carried is not None:
            given[self._carried] = self._total()
        self._newest = t.variable(INT)
        scope = self._call.home.binding(dict(zip(copy.parameters, given, strict=True)))
        with self._translator.folding(self):
            return self._translator.value(copy.body, scope)

    def _body(self, copy: Recursion, current: Value | Remainder) -> Term:
        return self._number(self._value(copy, current))

    def _number(self, result: Value) -> Term:
        if not all(isinstance(form, v.Scalar) and form.term.sort == INT for _, form in result):
            raise NoFold
        return self._translator.operators.number(result)

    def _in_every_copy(self, compute: Callable[[Recursion], _T]) -> _T:
        """Computes a result for each copy of the operator, and refuses the fold if they differ.

        Elaboration copies an operator for each combination of operator arguments, so a recursive
        call may lead to another copy. Computing one result may thus add to `_copies`.
        """
        results = list[_T]()
        while len(results) < len(self._copies):
            results.append(compute(list(self._copies.values())[len(results)]))
        if len(set(results)) > 1:
            raise NoFold
        return results[0]

    def _summand(self, step: Term) -> Term:
        """Returns what one step adds, given the body's value in that step."""
        if self._carried is None:
            return self._increase(step, self._result)
        if step is not self._result:
            raise NoFold
        return self._increase(self._passed(), self._so_far)

    def _passed(self) -> Term:
        """Returns the running total that the step passes on."""
        if len(self._passed_on) != 1:
            raise NoFold
        (passed,) = self._passed_on
        # A variable newer than `_newest` is bound inside the body, around the recursive call. The
        # call would then be made with many totals, and not with one.
        if any(name.number > self._newest.number for name in passed.free):
            raise NoFold
        return passed

    def _without_summands(self, last: Term) -> Term:
        """Returns the base case's share of the result, given the body's value in that case."""
        if self._carried is None:
            return self._increase(last, t.ZERO)
        start = self._translator.operators.number(self._args[self._carried])
        return t.plus(start, self._increase(last, self._so_far))

    def _increase(self, term: Term, before: Term) -> Term:
        """Returns `term - before`, which must not depend on the running total or the recursion."""
        unknowns = {self._so_far, self._result}
        if term.kind == "ite" and unknowns.isdisjoint(term.args[0].free):
            return t.ite(term.args[0], *(self._increase(arm, before) for arm in term.args[1:]))
        if not unknowns.isdisjoint((increase := t.minus(term, before)).free):
            raise NoFold
        return increase


class OverASet(SumRecursion):
    """A fold that takes one member out of a set in each step.

    What is left of the set depends on the order, so in a step it is a `Remainder`, with no value.
    The body may only ask whether it is empty, pick a member, and pass on the others.
    """

    _remainder = Remainder(())

    def intercept(self, node: Node, scope: Scope) -> Value | None:
        match node:
            case Op(name=Operator.EQ, args=(left, right)):
                for one, other in ((left, right), (right, left)):
                    if self._is_asked_if_empty(*behind(one, scope), behind(other, scope)[0]):
                        return v.scalar(t.FALSE)
            case Bind(name=Quantifier.CHOOSE, binders=(binder,), body=Const(value=value)):
                if value is TRUE and self._is_remainder(binder.domain, scope):
                    return None if binder.is_tuple else self._remainder.picked
        return None

    def _is_remainder(self, node: Node, scope: Scope) -> bool:
        return meaning(*behind(node, scope)) is self._remainder

    def _is_asked_if_empty(self, node: Node, scope: Scope, other: Node) -> bool:
        if isinstance(node, Op) and node.name is Operator.CARDINALITY:
            is_zero = isinstance(other, Const) and other.value == 0
            return is_zero and self._is_remainder(node.args[0], scope)
        is_empty = isinstance(other, Op) and other.name is Operator.SET and not other.args
        return is_empty and self._is_remainder(node, scope)

    def _goes_on(self, arg: Node, scope: Scope) -> bool:
        rest, scope = behind(arg, scope)
        if not isinstance(rest, Op) or rest.name is not Operator.DIFFERENCE:
            return False
        if not self._is_remainder(rest.args[0], scope):
            return False
        taken = self._translator.value(rest.args[1], scope)
        if v.are_equal(taken, v.set_of([self._remainder.picked])) is not t.TRUE:
            raise NoFold
        return True

    def whole(self) -> Value:
        translator, parts, copies = self._translator, [], set()
        members = sets.members(translator.operators.listed(self._args[self._place]))
        for names, is_member, member in members:
            self._remainder = Remainder(member)
            with translator.errors.under(is_member):
                summand = self._in_every_copy(
                    lambda copy: self._summand(self._body(copy, self._remainder))
                )
            parts.append(t.total(names, is_member, summand))
            copies.add(len(self._copies))
        if len(copies) > 1:
            raise NoFold  # A copy that was met late has not been tried on the first patterns.
        last = self._in_every_copy(lambda copy: self._body(copy, v.set_of(())))
        return v.scalar(t.plus(self._without_summands(last), *parts))


class OverIndexes(SumRecursion):
    """A fold over an integer that goes up or down by 1, or over a sequence by its `Tail`."""

    _stride = 0

    def _at(self, index: Term) -> Value:
        """Returns the argument at this index: the index itself, or the sequence from there on."""
        ((_, form),) = self._args[self._place]
        if not isinstance(form, v.Seq):
            return v.scalar(index)
        own, skipped = t.variable(INT), t.minus(index, t.ONE)
        return v.only(v.Seq(t.minus(form.length, skipped), own, form.at(t.plus(own, skipped))))

    def _goes_on(self, arg: Node, scope: Scope) -> bool:
        passed = self._translator.value(arg, scope)
        for stride in (self._stride,) if self._stride else (1, -1):
            if v.are_equal(passed, self._at(t.plus(self._index, t.literal(stride)))) is t.TRUE:
                self._stride = stride
                return True
        raise NoFold

    def _cases(self, body: Term) -> tuple[Term, Term, Term]:
        """Returns when the recursion stops, the body's value then, and its value otherwise."""
        if body.kind != "ite" or {self._so_far, self._result} & body.args[0].free:
            raise NoFold
        stops, last, step = body.args
        return (t.negation(stops), step, last) if self._result in last.free else (stops, last, step)

    def _step(self, copy: Recursion) -> tuple[Term, Term, Term]:
        stops, last, step = self._cases(self._body(copy, self._at(self._index)))
        return stops, last, self._summand(step)

    def whole(self) -> Value:
        self._index = t.variable(INT)
        with self._translator.errors.apart() as found:
            stops, last, summand = self._in_every_copy(self._step)
        start, _, end, is_added = self._extent(stops, found)
        index = self._index
        rest = self._without_summands(t.substitute(last, {index: end}))
        # A sum of differences telescopes, as the shares that prefix sums give each node do.
        following = {index: t.plus(index, t.literal(self._stride))}
        for part, factor in t.summands(summand)[1].items():
            if t.linear([(factor, part), (-factor, t.substitute(part, following))]) is summand:
                first, beyond = (t.substitute(part, {index: own}) for own in (start, end))
                return v.scalar(t.linear([(1, rest), (factor, first), (-factor, beyond)]))
        return v.scalar(t.plus(rest, t.total([index], is_added, summand)))

    def _extent(self, stops: Term, found: Sequence[ErrorCondition]) -> tuple[Term, ...]:
        """Notes the steps' errors, and works out how far the recursion goes.

        It returns the first index, the number of steps, the index at which the recursion stops,
        and the condition that a step is taken at `_index`.
        """
        errors, ((_, form),), index = self._translator.errors, self._args[self._place], self._index
        start = form.term if isinstance(form, v.Scalar) else t.ONE

        def steps_to(end: Term) -> Term:
            return t.linear([(self._stride, end), (-self._stride, start)])

        # The recursion stops when `left` is 0, and each step takes 1 from that.
        if stops.kind == "not" and stops.args[0].kind == "nonpositive":
            stops = t.less(t.ZERO, stops.args[0].args[0])
        if stops.kind == "equal" and stops.args[0].sort == INT:
            gaps = [t.minus(*stops.args), t.minus(*stops.args[::-1])]
        else:
            gaps = list(stops.args) if stops.kind == "nonpositive" else []
        totals = (t.plus(left, steps_to(index)) for left in gaps)
        count = next((own for own in totals if index not in own.free), None)
        if count is None or not self._stride:
            raise NoFold
        if stops.kind == "equal":
            errors.require(t.at_most(t.ZERO, count), "a recursion never ends")
        count = t.ite(t.at_most(t.ZERO, count), count, t.ZERO)
        if isinstance(form, v.Seq):  # A part of a sequence must not start beyond its end.
            errors.require(t.at_most(count, form.length), "a recursion runs off a sequence")
        for error in found:
            is_reached = t.between(t.ZERO, steps_to(index), count)
            errors.note(t.both(is_reached, error.condition), error.cause, error.at)
        end = t.linear([(1, start), (self._stride, count)])
        is_added = t.both(t.at_most(t.ZERO, steps_to(index)), t.less(steps_to(index), count))
        if count.is_literal and count.data <= LIMITS.every_size.listed_integers:
            each = (t.plus(start, t.literal(self._stride * step)) for step in range(count.data))
            is_added = t.any_of(t.equal(index, own) for own in each)
        return start, count, end, is_added
