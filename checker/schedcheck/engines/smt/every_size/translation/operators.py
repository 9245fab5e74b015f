"""The operators that evaluate all their operands: on numbers, functions and sequences."""

from collections.abc import Callable, Sequence

from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.terms import BOOL, INT, ONE, ZERO, Term
from schedcheck.engines.smt.every_size.translation import sets
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.errors import Errors
from schedcheck.engines.smt.every_size.translation.values import (
    Entries,
    Entry,
    Function,
    NamedValue,
    Record,
    Scalar,
    Seq,
    Value,
)
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.operators import Operator

STRING_SORT = "string in "  # The sort of an open set of strings starts so.
_ON_NUMBERS: dict[Operator, Callable[..., Term]] = {
    Operator.ADD: t.plus,
    Operator.SUBTRACT: t.minus,
    Operator.MULTIPLY: t.times,
    Operator.NEGATE: lambda number: t.minus(ZERO, number),
    Operator.LT: t.less,
    Operator.LE: t.at_most,
    Operator.GT: lambda left, right: t.less(right, left),
    Operator.GE: lambda left, right: t.at_most(right, left),
}


def kind_of(form: v.Form) -> str | None:
    """Values of different kinds cannot be compared. A model value has none, and always can."""
    match form:
        case NamedValue(value):
            return "string" if type(value) is str else None
        case Scalar(term) if term.sort in (INT, BOOL):
            return term.sort
        case Scalar(term):
            return "string" if term.sort.startswith(STRING_SORT) else None
    return "set" if isinstance(form, v.Set | v.UnlistedSet) else "function"


class FirstOrderOperators(sets.Sets):
    """Applies an operator to values, or refuses it by name."""

    def __init__(self, errors: Errors, define: Callable[[str, Term], None]) -> None:
        super().__init__(errors)
        self._define = define  # This records what is true of a new symbol.

    def applied(self, name: Operator, args: Sequence[Value]) -> Value:
        if name in _ON_NUMBERS:
            return v.scalar(_ON_NUMBERS[name](*map(self.number, args)))
        match name:
            case Operator.DIVIDE | Operator.MODULO:
                left, right = map(self.number, args)
                self.errors.require(t.less(ZERO, right), "a divisor is not positive")
                return v.scalar(t.divided("div" if name is Operator.DIVIDE else "mod", left, right))
            case Operator.NOT:
                return v.scalar(t.negation(self.truth(*args)))
            case Operator.IFF:
                return v.scalar(t.equal(*map(self.truth, args)))
            case Operator.EQ:
                return v.scalar(self.equal(*args))
            case Operator.IN:
                return v.scalar(self.contains(args[1], args[0]))
            case Operator.SUBSETEQ:
                return v.scalar(self.is_subset(*args))
            case Operator.SET:
                return v.set_of(args)
            case Operator.INTERVAL:
                return sets.interval(*map(self.number, args))
            case Operator.UNION:
                return self.union(*args)
            case Operator.INTERSECTION:
                return self.intersection(*args)
            case Operator.DIFFERENCE:
                return self.difference(*args)
            case Operator.POWERSET:
                return self.powerset(*args)
            case Operator.FUNCTION_SET:
                return self.function_set(*args)
            case Operator.PRODUCT:
                return self.records(dict(enumerate(args, 1)))
            case Operator.RECORD_SET:
                return self.records(_fields(args))
            case Operator.SEQ:
                return self.sequence_set(*args)
            case Operator.CARDINALITY:
                return v.scalar(self.cardinality(*args))
            case Operator.IS_FINITE_SET:
                self.listed(*args)
                return v.scalar(t.TRUE)
            case Operator.TUPLE:
                return v.tuple_of(args)
            case Operator.RECORD:
                return v.only(Record(_fields(args)))
            case Operator.APPLY:
                return self.apply(*args)
            case Operator.DOMAIN:
                return sets.domain_of(self.entries(*args))
            case Operator.MAPLET:
                return v.only(Function(v.gathered([(args[0], args[1])])))
            case Operator.MERGE:
                return self.merge(*args)
            case Operator.ASSERT:
                self.errors.require(self.truth(args[0]), "an Assert fails")
                return v.scalar(t.TRUE)
            case Operator.PRINT_T:
                return v.scalar(t.TRUE)
            case Operator.PRINT | Operator.TLC_EVAL:
                return args[-1]
        return self._on_a_sequence(name, args)

    def equal(self, left: Value, right: Value) -> Term:
        for first, one in left:
            for second, two in right:
                if len({kind_of(one), kind_of(two)} - {None}) > 1:
                    self.errors.note(
                        t.both(first, second), "values of different kinds are compared"
                    )
        return v.are_equal(left, right)

    def entries(self, function: Value) -> Entries:
        forms = self.functions(function)
        whole = v.merged((guard, v.only(Function(v.entries_of(form)))) for guard, form in forms)
        return next((form.entries for _, form in whole if isinstance(form, Function)), {})

    def apply(self, function: Value, key: Value) -> Value:
        cases = []
        for guard, form in self.functions(function):
            if isinstance(form, Record):
                found = [
                    (v.are_equal(v.lifted(own), key), item) for own, item in form.fields.items()
                ]
                is_there, item = t.any_of(test for test, _ in found), v.merged(found)
            else:
                entries = v.entries_of(form)
                is_there, item = v.has_key(entries, key), sets.value_at(entries, key)
            self.errors.require(t.implies(guard, is_there), "a key is not in a function's domain")
            cases.append((guard, item))
        return v.merged(cases)

    def updated(self, function: Value, key: Value, change: Callable[[Value], Value]) -> Value:
        """Computes EXCEPT for one key. A key outside the domain changes nothing."""
        cases = []
        for guard, form in self.functions(function):
            with self.errors.under(guard):
                cases.append((guard, v.only(self._updated(form, key, change))))
        return v.merged(cases)

    def _updated(
        self, form: Record | Seq | Function, key: Value, change: Callable[[Value], Value]
    ) -> v.Form:
        entries = v.entries_of(form)
        if (is_there := v.has_key(entries, key)) is t.FALSE:
            return form
        with self.errors.under(is_there):
            new = change(sets.value_at(entries, key))

        def item(own: Value, old: Value) -> Value:
            return v.if_then_else(v.are_equal(own, key), new, old)

        if isinstance(form, Record):
            return Record({own: item(v.lifted(own), old) for own, old in form.fields.items()})
        if isinstance(form, Seq):
            index = t.variable(INT)
            return Seq(form.length, index, item(v.scalar(index), form.at(index)))
        changed = {}
        for pattern, entry in entries.items():
            holes = v.new_holes(pattern)
            value = item(v.filled(pattern, holes), entry.at(holes))
            changed[pattern] = Entry(holes, entry.has(holes), value)
        return Function(changed)

    def merge(self, preferred: Value, other: Value) -> Value:
        entries = {
            pattern: Entry(holes, t.either(a[0], b[0]), v.if_then_else(a[0], a[1], b[1]))
            for pattern, holes, a, b in v.aligned(self.entries(preferred), self.entries(other))
        }
        return v.only(Function(entries))

    def sequence(self, value: Value) -> Seq:
        if any(kind_of(form) == "string" for _, form in value):
            raise Unsupported("a string is used as a sequence")
        whole = v.merged((g, v.only(sets.as_sequence(form))) for g, form in self.functions(value))
        nothing = Seq(ZERO, t.variable(INT), ())
        return next((form for _, form in whole if isinstance(form, Seq)), nothing)

    def _on_a_sequence(self, name: Operator, args: Sequence[Value]) -> Value:
        match name:
            case Operator.LEN:
                return v.scalar(self.sequence(*args).length)
            case Operator.HEAD:
                items = self.sequence(*args)
                self.errors.require(t.less(ZERO, items.length), "Head of the empty sequence")
                return items.at(ONE)
            case Operator.TAIL:
                items = self.sequence(*args)
                self.errors.require(t.less(ZERO, items.length), "Tail of the empty sequence")
                return _built(t.minus(items.length, ONE), lambda i: items.at(t.plus(i, ONE)))
            case Operator.APPEND:
                return _joined(self.sequence(args[0]), self.sequence(v.tuple_of(args[1:])))
            case Operator.CONCATENATE:
                return _joined(*map(self.sequence, args))
            case Operator.SUB_SEQ:
                items, first, last = self.sequence(args[0]), *map(self.number, args[1:])
                is_inside = t.both(t.at_most(ONE, first), t.at_most(last, items.length))
                is_fine = t.either(t.less(last, first), is_inside)
                self.errors.require(is_fine, "SubSeq goes outside its sequence")
                before = t.minus(first, ONE)
                return _built(sets.width(first, last), lambda i: items.at(t.plus(i, before)))
        raise Unsupported(f"it uses {'^' if name is Operator.POWER else name.value}")

    def selected(self, value: Value, test: Callable[[Value], Term]) -> Value:
        """Computes SelectSeq, by a new symbol that gives the place from which each item came."""
        items, old, new, later = self.sequence(value), *(t.variable(INT) for _ in range(3))
        with self.errors.under(is_an_index := t.between(ONE, old, items.length)):
            is_kept = t.both(is_an_index, test(items.at(old)))
        outer, name = t.in_order(is_kept.free - {old}), t.new_name("selected")
        length = t.symbol(name, INT, outer)

        def source(index: Term) -> Term:
            return t.symbol(f"{name} from", INT, [*outer, index])

        target = t.symbol(f"{name} to", INT, [*outer, old])
        is_new = t.between(ONE, new, length)
        are_in_order = t.both(is_new, t.less(new, later), t.at_most(later, length))
        facts = [
            t.both(t.at_most(ZERO, length), t.at_most(length, sets.width(ONE, items.length))),
            t.implies(is_new, t.substitute(is_kept, {old: source(new)})),
            t.implies(are_in_order, t.less(source(new), source(later))),
            t.implies(
                is_kept, t.both(t.between(ONE, target, length), t.equal(source(target), old))
            ),
        ]
        for fact in facts:
            self._define(name, t.schema(fact, outer))
        return _built(length, lambda index: items.at(source(index)))


def _fields(args: Sequence[Value]) -> dict[str, Value]:
    names = [form.value for key in args[::2] for _, form in key if isinstance(form, NamedValue)]
    return dict(zip(names, args[1::2], strict=True))


def _built(length: Term, item: Callable[[Term], Value]) -> Value:
    """Returns a sequence. One of known length is a tuple, which can be a member of a set."""
    if length.is_literal:
        return v.tuple_of(item(t.literal(index)) for index in range(1, length.data + 1))
    index = t.variable(INT)
    return v.only(Seq(length, index, item(index)))


def _joined(left: Seq, right: Seq) -> Value:
    def item(index: Term) -> Value:
        is_left = t.at_most(index, left.length)
        return v.if_then_else(is_left, left.at(index), right.at(t.minus(index, left.length)))

    return _built(t.plus(left.length, right.length), item)
