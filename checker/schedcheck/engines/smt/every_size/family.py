"""A check whose open constants have no value: the family of all its sizes."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.plan.constant_values import constant_names
from schedcheck.records import replace
from schedcheck.tla.config import Assignment
from schedcheck.tla.errors import (
    CheckerError,
    EvalError,
    InputError,
    Location,
    Unsupported,
    suggestion,
)
from schedcheck.tla.operators import Operator
from schedcheck.tla.printing import brief, in_reading_order, show
from schedcheck.tla.sets import elements, is_finite
from schedcheck.tla.tree import Binder, Call, Const, Definition, Node, is_op, walk
from schedcheck.tla.values import ModelValue, Value, function, is_function, is_set, pairs

Kind = Literal["integer", "integers", "strings", "model values", "subsets", "function"]
_SETS: dict[type, Kind] = {
    int: "integers",
    str: "strings",
    ModelValue: "model values",
    frozenset: "subsets",
}
_BASED = "subsets", "function"  # A constant of these kinds takes its size from another.


@dataclass(frozen=True, eq=False, repr=False)
class OpenConstant:
    """A constant that `--for-all` names: any integer from the given one up, or any set as large.

    It stands in the syntax tree where the value would, so no evaluator may be given such a node.
    An open function has an open domain. If no constant of the spec is that domain, it is an open
    constant of its own, with a name such as `Len(Slots)` or `DOMAIN Tree`.
    """

    name: str
    kind: Kind
    given: Value
    base: "OpenConstant | None" = None  # Subsets are of this set, and a function is on it.

    @property
    def least(self) -> int:
        return int(self.given if self.kind == "integer" else len(self.given))

    @property
    def is_a_sort(self) -> bool:
        """Whether its members can only be compared for equality, and so form a sort of Z3's."""
        return self.kind in ("strings", "model values")

    def __repr__(self) -> str:
        return self.name


def open_constant(check: Check, name: str) -> OpenConstant:
    setup, at = check.setup, Location("--for-all")
    symbol = next((s for s in setup.parsed.constants if s.name == name and not s.arity), None)
    if symbol is None:
        hint = suggestion(name, [constant.name for constant in setup.parsed.constants])
        raise InputError(f"{name} is not a constant of the spec.{hint}", at)
    value = setup.evaluator.value(setup.spec.elaborator.symbol(symbol))
    if is_function(value) and len(value):
        return OpenConstant(name, "function", value)
    return _scalable(name, value, symbol.at)


def _scalable(name: str, value: Value, at: Location) -> OpenConstant:
    if type(value) is int:
        return OpenConstant(name, "integer", value)
    if is_set(value) and is_finite(value):
        types = {type(member) for member in elements(value)}
        if len(types) == 1 and (kind := _SETS.get(types.pop())):
            return OpenConstant(name, kind, frozenset(elements(value)))
    raise Unsupported(
        f"{name} is {brief(value)}. --for-all takes an integer, a set of model values, of "
        "strings, of integers or of quorums that is not empty, or a function on such a set",
        at,
    )


def large_constants(check: Check) -> list[str]:
    """Returns the constants that make a cluster large: sets, and the ends of intervals."""
    found: list[OpenConstant] = []
    for name in constant_names(check.setup):
        try:
            constant = open_constant(check, name)
        except CheckerError:
            continue  # It has no value that could be left open.
        if constant.kind not in _BASED and constant.least >= LIMITS.every_size.least_opened:
            found.append(constant)
    if not found:
        return []
    behaviour = SpecFamily(check, [constant.name for constant in found]).spec.behaviour
    intervals = (x for x in walk(behaviour.init, behaviour.next) if is_op(x, Operator.INTERVAL))
    parts = walk(*(interval for interval in intervals if interval.is_constant))
    ends = {repr(part.value) for part in parts if isinstance(part, Const)}
    return [c.name for c in found if c.kind != "integer" or c.name in ends]


@dataclass(frozen=True, eq=False)
class SizedCheck:
    """A value for each open constant, and the check that has those values."""

    check: Check
    values: Mapping[OpenConstant, Value]

    @property
    def counts(self) -> dict[OpenConstant, int]:
        values = ((c, value) for c, value in self.values.items() if not c.base)
        return {c: value if c.kind == "integer" else len(value) for c, value in values}

    @property
    def is_claimed(self) -> bool:
        """Whether the proof covers this size. One below the given size is only learnt from."""
        return all(count >= constant.least for constant, count in self.counts.items())

    @property
    def constants(self) -> dict[str, str]:
        declared = {symbol.name for symbol in self.check.setup.parsed.constants}
        return {c.name: show(value) for c, value in self.values.items() if c.name in declared}

    def __str__(self) -> str:
        return ", ".join(
            f"{c.name} = {count}" if c.kind == "integer" else f"{count} in {c.name}"
            for c, count in self.counts.items()
        )

    @cached_property
    def _copies(self) -> dict[Node | Definition, Any]:
        return {}

    def closed(self, item: Any) -> Any:
        """Copies part of the family's syntax tree, with this size's values in it."""
        if isinstance(item, tuple):
            return tuple(map(self.closed, item))
        if isinstance(item, Binder):
            return replace(item, domain=self.closed(item.domain))
        if not isinstance(item, Node | Definition):
            return item
        if item in self._copies:
            return self._copies[item]
        copy: Any
        if isinstance(item, Const):
            is_open = isinstance(item.value, OpenConstant)
            copy = Const(item.at, self.values[item.value]) if is_open else item
        elif isinstance(item, Definition):
            copy = self._copies[item] = replace(item)  # A recursive call finds it here.
            copy.body = self.closed(item.body)
        else:
            parts = {f.name: self.closed(getattr(item, f.name)) for f in fields(item) if f.init}
            copy = type(item)(**parts)
        self._copies[item] = copy
        return copy


class SpecFamily:
    """Holds a check's syntax tree with its constants open, and makes the check at any size."""

    def __init__(self, check: Check, names: Sequence[str]) -> None:
        self.given = check
        opened = [open_constant(check, name) for name in dict.fromkeys(names)]
        self.scaling = [constant for constant in opened if constant.kind not in _BASED]
        self.functions = [self._with_its_domain(c) for c in opened if c.kind == "function"]
        self._quorums = [self._with_its_base(c) for c in opened if c.kind == "subsets"]
        self.constants = [*self.scaling, *self.functions, *self._quorums]
        self.names = tuple(constant.name for constant in opened)
        self._holders: dict[Value, OpenConstant] = {}
        for constant in self.constants:
            for member in constant.given if constant.is_a_sort else ():
                if (other := self._holders.setdefault(member, constant)) is not constant:
                    cause = f"{other.name} and {constant.name} share members, so only one of them"
                    raise Unsupported(f"{cause} can be open", Location("--for-all"))
        config, by_name = check.setup.config, {c.name: c for c in self.constants}

        def left_open(item: Assignment) -> Assignment:
            if item.name.text not in by_name:
                return item
            return replace(item, value=by_name[item.name.text], replacement=None)

        config = replace(config, assignments=[*map(left_open, config.assignments)])
        self.check = replace(check, setup=replace(check.setup, config=config))
        self.spec = self.check.setup.spec
        self.evaluator: Evaluator = self.check.setup.evaluator
        self._is_open: dict[Node, bool] = {}

    def _with_its_domain(self, constant: OpenConstant) -> OpenConstant:
        name, keys = constant.name, frozenset(dict(pairs(constant.given)))
        # Integers may agree by chance, so only an ASSUME ties a length to another constant.
        base = next((c for c in self.scaling if c.is_a_sort and c.given == keys), None)
        if base is None:
            if type(constant.given) is tuple:
                base = OpenConstant(f"Len({name})", "integer", len(keys))
            else:
                base = _scalable(f"DOMAIN {name}", keys, Location("--for-all"))
            self.scaling.append(base)
        if base.kind == "subsets":
            raise Unsupported(f"the keys of {name} are sets", Location("--for-all"))
        return replace(constant, base=base)

    def _with_its_base(self, constant: OpenConstant) -> OpenConstant:
        for base in self.scaling:
            if base.is_a_sort and all(subset <= base.given for subset in constant.given):
                return replace(constant, base=base)
        cause = f"{constant.name} is a set of sets, so the set of their members must be open too"
        raise Unsupported(cause, Location("--for-all"))

    def holder_of(self, value: Value) -> OpenConstant | None:
        """Returns the open set that has this string or model value at the given size."""
        return self._holders.get(value)

    def is_open(self, node: Node) -> bool:
        """Says whether the expression depends on an open constant."""
        if node not in self._is_open:
            parts = walk(node.body) if isinstance(node, Call) and not node.args else walk(node)
            constants = (part.value for part in parts if isinstance(part, Const))
            self._is_open[node] = any(isinstance(value, OpenConstant) for value in constants)
        return self._is_open[node]

    def size(
        self,
        counts: Mapping[OpenConstant, int],
        keeping: Sequence[Value] = (),
        is_skewed: bool = False,
    ) -> SizedCheck | None:
        """Returns the check at this size, or None if its ASSUMEs do not allow that.

        A set always has those of its members that are in `keeping`. If `is_skewed`, a set of
        quorums is first tried with one quorum of one member. That keeps the learner from taking it
        for granted that a quorum is a majority.
        """
        values: dict[OpenConstant, Value] = {}
        for constant, count in counts.items():
            if constant.kind == "integer":
                values[constant] = count
                continue
            kept = [member for member in keeping if member in constant.given]
            given = dict.fromkeys([*kept, *self._in_order(constant)])
            members = itertools.chain(given, self._new_members(constant))
            values[constant] = frozenset(itertools.islice(members, max(count, len(kept))))
        values |= {constant: self._resized(constant, values) for constant in self.functions}
        quorums = self._quorums
        for chosen in itertools.product(
            *(_examples(c, values[c.base], is_skewed) for c in quorums if c.base)
        ):
            every = values | dict(zip(quorums, chosen, strict=True))
            changed = {
                c.name: show(value)
                for c, value in every.items()
                if c.name in self.names and (value != c.given or c.base)
            }
            check = self.given.with_constants(changed)
            try:
                check.setup.evaluator.check_assumptions()
            except (InputError, EvalError):
                continue
            return SizedCheck(check, every)
        return None

    def is_a_tree(self, constant: OpenConstant) -> bool:
        """Says whether an open function links this set's members to each other."""
        return constant.is_a_sort and any(self._links(constant, key) for key in constant.given)

    def _links(self, constant: OpenConstant, key: Value) -> list[Value]:
        """Returns the other members that open functions map a member to, such as its parent."""
        items = [f.given[key] for f in self.functions if f.base is constant and constant.is_a_sort]
        for item in items:  # The list grows meanwhile.
            items += (part for _, part in pairs(item)) if is_function(item) else ()
        return [item for item in items if item in constant.given and item != key]

    def _in_order(self, constant: OpenConstant) -> list[Value]:
        """Lists a set's given members, such that the first few vertices of a tree form a tree."""
        seen: set[Value] = set()

        def visited(members: Sequence[Value]) -> Iterator[Value]:
            for member in members:
                if member not in seen:
                    seen.add(member)
                    yield from (*visited(self._links(constant, member)), member)

        return [*visited(in_reading_order(constant.given))]

    def _resized(self, constant: OpenConstant, values: Mapping[OpenConstant, Value]) -> Value:
        """Returns an example of a function at this size. A new member is like the last given."""
        base, given = constant.base, dict(pairs(constant.given))
        assert base

        def fitted(item: Value, old: Value, key: Value) -> Value:
            if is_function(item):
                return function({field: fitted(part, old, key) for field, part in pairs(item)})
            if type(item) is frozenset:
                return frozenset(own for member in item for own in alike(member))
            if not (holder := self.holder_of(item)):
                return item
            if item == old:
                return key
            return item if item in values[holder] else in_reading_order(values[holder])[0]

        def alike(member: Value) -> list[Value]:
            if not (holder := self.holder_of(member)):
                return [member]
            is_last = member == self._in_order(holder)[-1]
            return [x for x in values[holder] if x == member or (is_last and x not in holder.given)]

        keys = range(1, values[base] + 1) if base.kind == "integer" else values[base]
        last = base.given if base.kind == "integer" else self._in_order(base)[-1]
        sources = {key: key if key in given else last for key in keys}
        return function({key: fitted(given[old], old, key) for key, old in sources.items()})

    def _new_members(self, constant: OpenConstant) -> Iterator[Value]:
        if constant.kind == "integers":
            yield from itertools.count(max(constant.given) + 1)
        setup = self.given.setup
        taken = {*setup.parsed.sources.words(), *setup.spec.order.names}
        first = in_reading_order(constant.given)[0]
        stem = re.sub(r"\W|\d+$", "", str(first), flags=re.ASCII) or "m"
        stem += "_" * self.constants.index(constant) if self._shares_a_stem(stem) else ""
        for name in (f"{stem}{number}" for number in itertools.count(1)):
            member = name if constant.kind == "strings" else ModelValue(name)
            if name not in taken and member not in self._holders:
                yield member

    def _shares_a_stem(self, stem: str) -> bool:
        return len({c for member, c in self._holders.items() if str(member).startswith(stem)}) != 1


def _examples(quorums: OpenConstant, members: frozenset[Value], is_skewed: bool) -> Iterator[Value]:
    """Yields values to try for a set of subsets: the given one, the majorities, and the whole."""
    if is_skewed:
        yield frozenset({frozenset(in_reading_order(members)[:1])})
    if quorums.base and members == quorums.base.given:
        yield quorums.given
    if len(members) <= LIMITS.every_size.listed_subsets:
        yield frozenset(map(frozenset, itertools.combinations(members, len(members) // 2 + 1)))
    yield frozenset({members})
