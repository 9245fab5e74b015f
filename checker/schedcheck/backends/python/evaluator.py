"""Running a spec on concrete states."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NoReturn

from schedcheck.backends.python.actions import Compiler
from schedcheck.backends.python.expressions import Mode, Slot
from schedcheck.backends.python.operators import components
from schedcheck.backends.python.runtime import Lazy, Partial, Runtime
from schedcheck.backends.python.source import Source
from schedcheck.backends.python.step import Path, Step
from schedcheck.backends.system import TransitionSystem
from schedcheck.tla.errors import CheckerError, EvalError, InputError, RecursionTooDeep
from schedcheck.tla.nesting import room_to_recurse
from schedcheck.tla.operators import Operator
from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.tree import Bind, Bound, Call, Let, Node, is_op, walk
from schedcheck.tla.values import State, Value

Bindings = Mapping[Bound, Lazy]
_NO_BINDINGS: Bindings = {}
_FAILURES = (CheckerError, RecursionError)


def known(value: Value) -> Lazy:
    held = Lazy()
    held.value = value
    return held


def each_binding(
    node: Bind, columns: Iterable[Iterable[Value]], bindings: Bindings
) -> Iterator[Bindings]:
    """Yields the bindings for each choice of a member from each binder's column."""
    for choice in itertools.product(*columns):
        inner = dict(bindings)
        for binder, member in zip(node.binders, choice, strict=True):
            parts = components(member, len(binder.names)) if binder.is_tuple else [member]
            inner.update(zip(binder.names, map(known, parts), strict=True))
        yield inner


class Evaluator(TransitionSystem):
    """Evaluates expressions and actions of one spec, each compiled to Python at first use."""

    def __init__(self, spec: ElaboratedSpec) -> None:
        self.spec = spec
        self.run = Runtime(spec.order, lambda: self.level, self._set_registers)
        self._source = Source(self.run.namespace)
        self._compiler = Compiler(self._source, len(spec.variables))
        self._compiled: dict[tuple[Node, Mode], tuple[Callable[..., Any], tuple[Bound, ...]]] = {}
        self._blank = (None,) * len(spec.variables)

    @room_to_recurse()
    def _compile(self, node: Node, mode: Mode) -> tuple[Callable[..., Any], tuple[Bound, ...]]:
        free = tuple(node.free)
        scope = dict.fromkeys(free, Slot(is_lazy=True, may_be_unsettled=True))
        name = self._compiler.function(node, mode, scope, free)[0]
        entry = self._compiled[node, mode] = self._source.load(name), free
        return entry

    def take_for_granted(self, constant: Node, compute: Callable[[], Value]) -> None:
        """Has all that is compiled from now on get the constant's value from `compute`."""
        self._compiler.take_for_granted(constant, compute)

    def work_limit(self, work: int) -> AbstractContextManager[None]:
        """Raises `OutOfWork` once the block has listed this many elements of sets.

        The evaluator stays sound. `run.meter` counts the work, and takes the caller's own.
        """
        return self.run.meter.limit(work)

    @contextmanager
    def streaming(self) -> Iterator[None]:
        """Lets a filter go through a set that is too large to build, as the kernel's does.

        That may take minutes, so it is only for a caller that has no other way to its answer.
        """
        outer, self.run.streams = self.run.streams, True
        try:
            yield
        finally:
            self.run.streams = outer

    def switch(self, number: int) -> None:
        self.switched_on = self._source.namespace["switched_on"] = number
        self._compiler.forget_constants()

    def precompile(self, tests: Iterable[Node]) -> None:
        """Compiles without evaluating, so that processes which are forked later share the work."""
        behaviour = self.spec.behaviour
        wanted: list[tuple[Node, Mode]] = [(behaviour.init, "action"), (behaviour.next, "labelled")]
        wanted += [(behaviour.next, "action"), *((node, "test") for node in tests)]
        for key in wanted:
            if key not in self._compiled:
                self._compile(*key)

    def _call(self, node: Node, mode: Mode, state: Any, after: Any, bindings: Bindings) -> Any:
        entry = self._compiled.get((node, mode)) or self._compile(node, mode)
        try:
            if not entry[1]:
                return entry[0](state, after)
            return entry[0](state, after, *[bindings[bound] for bound in entry[1]])
        except _FAILURES as error:
            self._raise_located(error, node)

    def _raise_located(self, error: Exception, node: Node) -> NoReturn:
        places = self._source.places(error.__traceback__)
        files = self.spec.parsed.sources.users_files()
        at = next((place for place in reversed(places) if place.file in files), node.at)
        if isinstance(error, CheckerError):
            raise type(error)(error.cause, error.at or at) from None
        raise RecursionTooDeep("the recursion is too deep, or never ends", at) from None

    def value(
        self, node: Node, state: State = (), after: Partial = (), bindings: Bindings = _NO_BINDINGS
    ) -> Value:
        return self._call(node, "value", state, after or self._blank, bindings)

    def holds(
        self, node: Node, state: State = (), after: Partial = (), bindings: Bindings = _NO_BINDINGS
    ) -> bool:
        result: bool = self._call(node, "test", state, after or self._blank, bindings)
        return result

    def entered(
        self, node: Call | Let, state: State, after: Partial, bindings: Bindings
    ) -> Bindings:
        """Returns the bindings under which the body of a call or a LET is evaluated."""
        step = state, after or self._blank
        passed = {
            bound: Lazy(self._call, arg, "applied", *step, bindings) for bound, arg in node.passed
        }
        return {**bindings, **passed}

    def instances(
        self, node: Bind, state: State, after: Partial, bindings: Bindings
    ) -> Iterator[Bindings]:
        """Yields the bindings under which a quantifier's body is evaluated, in TLC's order."""
        domains = [self.value(binder.domain, state, after, bindings) for binder in node.binders]
        yield from self.bindings_among(node, map(self.listed, domains), bindings)

    def listed(self, members: Value) -> tuple[Value, ...]:
        """Returns a set's members in TLC's order, and counts them as work."""
        found: tuple[Value, ...] = self.run.namespace["listed"](members)
        return found

    def bindings_among(
        self, node: Bind, columns: Iterable[Iterable[Value]], bindings: Bindings
    ) -> Iterator[Bindings]:
        """Yields what `each_binding` does, and counts each as work."""
        for inner in each_binding(node, columns, bindings):
            self.run.meter.spend(1)
            yield inner

    def _set_registers(self) -> None:
        for assumption in self.spec.assumptions:
            # Another ASSUME may need what only TLC has, such as `TLCGet("duration")`.
            if any(is_op(node, Operator.TLC_SET) for node in walk(assumption)):
                self.holds(assumption)

    def check_assumptions(self, only: Iterable[Node] = ()) -> None:
        self.run.has_assumed = True
        for assumption in only or self.spec.assumptions:
            if not self.holds(assumption):
                raise InputError("this ASSUME is false for the given constants", assumption.at)

    def initial_states(self, given: Partial = ()) -> Iterator[State]:
        """Yields the initial states. `given` fixes variables, except where it has None."""
        init = self.spec.behaviour.init
        try:
            for partial in self._call(init, "action", None, given or self._blank, _NO_BINDINGS):
                yield self.complete(partial, init, "the initial predicate")
        except _FAILURES as error:
            self._raise_located(error, init)

    def is_initial(self, state: State) -> bool:
        try:
            return state in self.initial_states(given=state)
        except EvalError:  # The given values need not compare with another branch's.
            return state in self.initial_states()

    def steps(
        self, state: State, given: Partial = (), action: Node | None = None
    ) -> Iterator[Step]:
        """Yields each step of `Next` from the state, or of an action that stands in for it."""
        step = action or self.spec.behaviour.next
        try:
            for partial, path in self._call(step, "labelled", state, given or self._blank, {}):
                name = Step((), path).action.name if None in partial else ""
                yield Step(self.complete(partial, step, name), path)
        except _FAILURES as error:
            self._raise_located(error, step)

    def ways(
        self, action: Node, state: State, partial: Partial, bindings: Bindings
    ) -> list[tuple[Partial, Path]]:
        """Returns each way in which a part of an action assigns more of the next state."""
        try:
            return list(self._call(action, "labelled", state, partial, bindings))
        except _FAILURES as error:
            self._raise_located(error, action)

    def successors(self, state: State, action: Node | None = None) -> Iterator[State]:
        """Yields the states of `steps` without their labels, which is faster."""
        step = action or self.spec.behaviour.next
        try:
            for partial in self._call(step, "action", state, self._blank, _NO_BINDINGS):
                if None in partial:
                    list(self.steps(state))  # This raises, and names the action.
                yield tuple(partial)
        except _FAILURES as error:
            self._raise_located(error, step)

    def complete(self, partial: Partial, formula: Node, name: str) -> State:
        if None in partial:
            symbol = self.spec.parsed.root_scope.get(name)
            variable = self.spec.variables[partial.index(None)]
            raise EvalError(f"{name} gives {variable} no value", (symbol or formula).at)
        return tuple(partial)
