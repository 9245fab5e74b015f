"""Compiled code calls these helpers, besides the operators."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Final

from schedcheck.backends.python import library, operators
from schedcheck.backends.python.meter import Meter
from schedcheck.limits import LIMITS
from schedcheck.tla import sets
from schedcheck.tla.errors import EvalError, LimitExceeded, Location, Unassigned, Unsupported
from schedcheck.tla.operators import Operator
from schedcheck.tla.order import Order
from schedcheck.tla.printing import brief, show
from schedcheck.tla.remarks import report_print
from schedcheck.tla.values import FALSE, TRUE, LazySet, State, Value, function

# This is the next state while an action builds it. A variable with no value yet is None.
Partial = Sequence[Value]
UNKNOWN_ARGUMENT: Final = "?"


class _ComputedOnce:
    """This is `cached_property` for a `Lazy`, without the lock that it takes in Python 3.11."""

    def __get__(self, held: "Lazy", _: type) -> Value:
        held.value = value = held.call[0](*held.call[1:])
        return value


class Lazy:
    """Computes `value` when it is first read."""

    value: Value = _ComputedOnce()

    def __init__(self, *call: Any) -> None:
        self.call = call


def assign(partial: Partial, index: int, value: Value) -> Partial | None:
    """Runs `x' = value`, which assigns the first time and tests after that. None means false."""
    if partial[index] is not None:
        return partial if operators.equal(partial[index], value) else None
    copy = list(partial)
    copy[index] = operators.storable(value)
    return copy


def keep(state: State, partial: Partial, indexes: tuple[int, ...]) -> Partial | None:
    """Runs UNCHANGED, and returns None if a variable already has another value."""
    copy = list(partial)
    for index in indexes:
        if copy[index] is None:
            copy[index] = state[index]
        elif not operators.equal(copy[index], state[index]):
            return None
    return copy


def for_all(
    members: Sequence[Value], action: Callable[..., Iterator[Partial]], state: State,
    partial: Partial, *context: Any,
) -> Iterator[Partial]:  # fmt: skip
    """Runs `\\A` over an action as a conjunction, each part of which may assign and branch."""
    partials = [partial]
    for member in members:
        partials = [
            after for before in partials for after in action(state, before, *context, member)
        ]
    return iter(partials)


def whole_states(partials: Iterator[Partial]) -> frozenset[State]:
    states = frozenset(map(tuple, partials))
    if any(None in state for state in states):
        raise EvalError("the action before \\cdot must give every variable a value")
    return states


def unassigned(name: str) -> Value:
    raise Unassigned(f"{name} is read before it is given a value")


def argument(compute: Callable[..., Value], *context: Any) -> Value:
    """Computes an action's argument for its label. The action may never have needed its value."""
    try:
        return compute(*context)
    except EvalError:
        return UNKNOWN_ARGUMENT


def nothing_to_choose(members: Value) -> Value:
    raise EvalError(f"CHOOSE found no element of {brief(members)} that satisfies its condition")


def infinite_subset(members: LazySet, name: str, test: Callable[..., bool], *context: Any) -> Value:
    return sets.Filtered(members, name, lambda item: test(*context, item))


def print_values(order: Order, at: Location, *values: Value) -> None:
    """Prints the values as TLC's `Print` and `PrintT` do."""

    def text(value: Value) -> str:
        try:
            return show(value, order.sort)
        except LimitExceeded:  # Printing must not fail a check: the value is huge, or infinite.
            return brief(value)

    report_print(at, lambda: "  ".join(map(text, values)))


def _is_too_large_to_list(members: Value) -> bool:
    """Returns whether the set is too large to build, but has a form that gives its members."""
    is_regular = isinstance(members, sets.Interval | sets.Powerset | sets.Functions)
    return is_regular and members.is_finite() and members.size() > LIMITS.language.set_members


class Runtime:
    """This holds compiled code's namespace, with the operators that depend on order or the run."""

    def __init__(
        self, order: Order, level: Callable[[], int | None], set_registers: Callable[[], None]
    ) -> None:
        """`set_registers` runs the ASSUMEs that give the registers their first values."""
        self._order, self._level, self._set_registers = order, level, set_registers
        self.has_assumed = False  # Those ASSUMEs have run, or are running.
        self._random = random.Random(0)
        self.registers: dict[Value, Value] = {}
        self.streams = False  # See `Evaluator.streaming`.
        self.namespace = self._namespace()
        self.meter = Meter(self.namespace)
        self.namespace["constant"] = self.meter.constant

    def choices(self, partial: Partial, index: int, members: Value) -> Iterator[Partial]:
        """Yields the outcomes of `x' \\in members`."""
        if partial[index] is not None:
            if sets.member(partial[index], members):
                yield partial
            return
        for member in self.namespace["each"](members):
            copy = list(partial)
            copy[index] = member
            yield copy

    def elements(self, members: Value) -> Iterable[Value]:
        """Returns the members for a filter or a map to go through, in any order."""
        is_large = self.streams and _is_too_large_to_list(members)
        if is_large and members.size() <= LIMITS.language.streamed_members:
            streamed: Iterator[Value] = members.generate()
            return streamed
        return sets.elements(members)

    def _print(self, at: Location, out: Value, result: Value) -> Value:
        print_values(self._order, at, out, result)
        return result

    def _print_true(self, at: Location, out: Value) -> bool:
        print_values(self._order, at, out)
        return True

    def initialize_registers(self) -> None:
        """Runs the ASSUMEs that set registers, unless a check of all the ASSUMEs has done so."""
        if not self.has_assumed:
            self.has_assumed = True
            self._set_registers()

    def _get(self, key: Value) -> Value:
        if key == "level" and (level := self._level()) is not None:
            return level
        self.initialize_registers()
        if key in self.registers:
            return self.registers[key]
        if type(key) is int:
            raise EvalError(f"TLCGet({key}) comes before any TLCSet({key}, ...)")
        raise Unsupported(f"TLCGet({brief(key)}) is not supported here")

    def _set(self, key: Value, value: Value) -> Value:
        if type(key) is not int:
            raise Unsupported(f"TLCSet({brief(key)}, ...) is not supported")
        self.initialize_registers()
        self.registers[key] = value
        return TRUE

    def restart(self) -> None:
        """Empties the registers and seeds the draws again, so that a search depends on no other."""
        self.registers.clear()
        self.has_assumed = False
        self._random.seed(0)

    def drawn_once(self, place: str, compute: Callable[[], Value]) -> Value:
        """Seeds a random constant by its place, since `Init` has a copy of its definition."""
        outer, self._random = self._random, random.Random(place)
        try:
            return compute()
        finally:
            self._random = outer

    def _random_element(self, members: Value) -> Value:
        if not _is_too_large_to_list(members):
            return self._random.choice(self._order.listed(members) or nothing_to_choose(members))
        if isinstance(members, sets.Interval):
            return self._random.randint(members.low, members.high)
        if isinstance(members, sets.Powerset):
            return frozenset(
                m for m in self._order.listed(members.base) if self._random.random() < 0.5
            )
        keys = self._order.sort(members.ranges)
        return function({key: self._random_element(members.ranges[key]) for key in keys})

    def _random_subset(self, count: int, members: Value) -> Value:
        if _is_too_large_to_list(members) and count <= LIMITS.language.set_members:
            drawn = set[Value]()
            while len(drawn) < count:
                drawn.add(self._random_element(members))
            return frozenset(drawn)
        listed = self._order.listed(members)
        return frozenset(self._random.sample(listed, min(count, len(listed))))

    def _random_subsets(self, count: int, average: int, members: Value) -> Value:
        listed = self._order.listed(members)
        return frozenset(
            frozenset(item for item in listed if self._random.random() * len(listed) < average)
            for _ in range(count)
        )

    def _namespace(self) -> dict[str, Any]:
        table = {
            **operators.TESTS,
            **operators.FUNCTIONS,
            Operator.TO_STRING: lambda value: show(value, self._order.sort),
            Operator.LIBRARY: lambda request: library.call(self._order, request),
            Operator.PRINT: self._print,
            Operator.PRINT_T: self._print_true,
            Operator.TLC_GET: self._get,
            Operator.TLC_SET: self._set,
            Operator.JAVA_TIME: lambda: int(time.time()) & operators.MAX_INT,
            Operator.RANDOM_ELEMENT: self._random_element,
            Operator.RANDOM_SUBSET: self._random_subset,
            Operator.RANDOM_SET_OF_SUBSETS: self._random_subsets,
        }
        helpers: list[Any] = [
            *(Lazy, assign, keep, for_all, whole_states, unassigned, argument, nothing_to_choose),
            *(infinite_subset, function, sets.is_finite, self.choices, self._order.listed),
            *(operators.LazyFunction, operators.settled, operators.truth, operators.updated),
            *(
                operators.components,
                self.elements,
                sets.union_of,
                self._order.each,
                self.drawn_once,
            ),
        ]
        return {
            **{f"op_{name.value}": implementation for name, implementation in table.items()},
            **{helper.__name__: helper for helper in helpers},
            "points": iter,  # This lists a function's keys, in any order.
            "TRUE": TRUE,
            "FALSE": FALSE,
        }
