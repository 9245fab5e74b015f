"""Exploring mutants with the evaluator. Only the actions that a mutant changes are run again."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from schedcheck.analyses.mutation.mutants import Mutant
from schedcheck.backends.python.actions import branches
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.explore.reference import DEADLOCK
from schedcheck.model.checks import Check
from schedcheck.results import Progress
from schedcheck.tla.errors import CheckerError, EvalError, InputError, LimitExceeded, OutOfResources
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import Bind, Call, Let, Node, is_op, under, walk
from schedcheck.tla.values import State

_SECONDS = 300.0  # for one mutant in one design, without --timeout
_MAX_STATES = 500_000
_GROWTH, _LEAST_ROOM = 4, 5_000  # how many more states than the spec a mutant may have
_START = -1  # leads to the initial states

Graph = dict[int, set[int]]


class Fate(NamedTuple):
    kind: Literal["same", "removes", "adds", "undecided", "noticed"]
    by: str | None = None  # the property
    how: str = ""


class _Noticed(Exception):
    pass


def try_mutants(
    checks: Sequence[Check], mutants: Sequence[Mutant], with_liveness: bool, progress: Progress
) -> list[Fate] | CheckerError:
    """`checks` are those of one design."""
    try:
        progress("exploring the spec")
        trial = _Trial(checks, with_liveness)
    except CheckerError as error:
        return error
    fates = []
    for number, mutant in enumerate(mutants, 1):
        progress(f"mutant {number} of {len(mutants)}")
        fates.append(trial.fate(mutant))
    return fates


def _alternatives(node: Node, outer: frozenset[Node] = frozenset()) -> list[Node]:
    """Actions whose disjunction is the node."""
    if node in outer:
        return [node]
    if is_op(node, Operator.OR):
        return [part for child in node.children() for part in _alternatives(child, outer)]
    if isinstance(node, Bind) and node.name == Quantifier.EXISTS:
        return [
            Bind(node.at, Quantifier.EXISTS, node.binders, p)
            for p in _alternatives(node.body, outer)
        ]
    if isinstance(node, Call | Let) and branches(node.body):
        return [under(node.passed, part) for part in _alternatives(node.body, outer | {node})]
    return [node]


class _Trial:
    def __init__(self, checks: Sequence[Check], with_liveness: bool) -> None:
        self._setup, self._with_liveness = checks[0].setup, with_liveness
        self._evaluator = evaluator = self._setup.evaluator
        self._seconds = checks[0].options.timeout or _SECONDS
        (self._rest,) = (check for check in checks if check.goal.expects == "holds")
        self._properties = self._rest.properties
        self._expected = [check for check in checks if check is not self._rest]
        self._parts = _alternatives(evaluator.spec.behaviour.next)
        self._places = [{node.at for node in walk(part)} for part in self._parts]
        self._states: list[State] = []
        self._numbers: dict[State, int] = {}
        self._by_part: dict[int, list[tuple[int, ...]]] = {}
        self._graph: Graph = {}
        self._most_states = _MAX_STATES
        self._deadline = time.monotonic() + self._seconds
        evaluator.check_assumptions()
        try:
            self._graph = self._explore(evaluator, dict(enumerate(self._parts)), is_original=True)
            if not self._graph[_START]:
                raise InputError("no initial state", evaluator.spec.behaviour.init.at)
            self._check_the_whole(evaluator, self._graph)
        except _Noticed as noticed:
            cause = f"the spec fails before any change: {noticed.args[1]}. Run check first."
            raise InputError(cause, evaluator.spec.behaviour.next.at) from None
        self._own_states = len(self._states)
        self._most_states = _GROWTH * self._own_states + _LEAST_ROOM

    def fate(self, mutant: Mutant) -> Fate:
        self._deadline = time.monotonic() + self._seconds
        try:
            evaluator = replace(self._setup, rewrite=mutant).evaluator
            parts = _alternatives(evaluator.spec.behaviour.next)
            changed = {i: part for i, part in enumerate(parts) if mutant.at in self._places[i]}
            graph = self._explore(evaluator, changed, is_original=False)
            if graph != self._graph:
                self._check_the_whole(evaluator, graph)
        except _Noticed as noticed:
            return Fate("noticed", *noticed.args)
        except (LimitExceeded, OutOfResources) as error:
            return Fate("undecided", None, error.cause)
        except EvalError as error:
            return Fate("noticed", None, f"the spec then has an error ({error.cause})")
        except CheckerError as error:
            return Fate("undecided", None, error.cause)
        finally:
            self._forget_new_states()
        if graph == self._graph:
            return Fate("same")
        adds = any(after - self._graph.get(before, set()) for before, after in graph.items())
        return Fate("adds" if adds else "removes")

    def _forget_new_states(self) -> None:
        for state in self._states[self._own_states :]:
            del self._numbers[state]
        del self._states[self._own_states :]

    def _numbered(
        self, evaluator: Evaluator, before: State | None, states: Iterable[State]
    ) -> tuple[int, ...]:
        numbers = []
        for state in states:
            if evaluator.allows(before, state):
                numbers.append(self._numbers.setdefault(state, len(self._states)))
                if numbers[-1] == len(self._states):
                    self._states.append(state)
            else:  # like TLC, this checks a step that a constraint then drops
                self._require(before, state, is_new=True)
        return tuple(numbers)

    def _explore(self, evaluator: Evaluator, changed: dict[int, Node], is_original: bool) -> Graph:
        graph: Graph = {}
        pending, seen = [_START], {_START}
        for number in pending:
            before = None if number == _START else self._states[number]
            known = self._by_part.get(number)
            if before is None:
                found = [self._numbered(evaluator, None, evaluator.initial_states())]
            elif known is None and not is_original:
                found = [self._numbered(evaluator, before, evaluator.successors(before))]
            else:
                found = [*(known or [()] * len(self._parts))]
                for index, part in changed.items():
                    found[index] = self._numbered(
                        evaluator, before, evaluator.successors(before, part)
                    )
                if is_original:
                    self._by_part[number] = found
            graph[number] = after = set().union(*found)
            for fresh in after - self._graph.get(number, set()):
                self._require(
                    before, self._states[fresh], fresh not in seen and fresh not in self._graph
                )
            if (
                self._rest.goal.deadlock
                and not after
                and before
                and self._is_stuck(evaluator, before)
            ):
                raise _Noticed(DEADLOCK, "it deadlocks")
            pending += sorted(after - seen)
            seen |= after
            self._keep_to_the_limits()
        return graph

    def _is_stuck(self, evaluator: Evaluator, state: State) -> bool:
        return next(evaluator.successors(state), None) is None

    def _keep_to_the_limits(self) -> None:
        if len(self._states) > self._most_states:
            raise OutOfResources(f"it has over {self._most_states:,} states")
        if time.monotonic() > self._deadline:
            raise OutOfResources(f"it takes over {self._seconds:g} s to explore")

    def _is_broken(self, item: Property, before: State | None, state: State, is_new: bool) -> bool:
        holds = self._evaluator.holds
        if is_new and not all(holds(formula, state) for formula in item.always):
            return True
        if before is None:
            return not all(holds(formula, state) for formula in item.initially)
        return not all(holds(formula, before, state) for formula in item.each_step)

    def _require(self, before: State | None, state: State, is_new: bool) -> None:
        for item in self._properties:
            if self._is_broken(item, before, state, is_new):
                raise _Noticed(item.name, f"{item.name} is violated")

    def _edges(self, graph: Graph) -> Iterator[tuple[State | None, State, bool]]:
        seen = set()
        for number, successors in graph.items():
            for after in successors:
                yield (
                    None if number == _START else self._states[number],
                    self._states[after],
                    after not in seen,
                )
                seen.add(after)

    def _check_the_whole(self, evaluator: Evaluator, graph: Graph) -> None:
        """What no single step shows: an expected run that is gone, and liveness."""
        for check in self._expected:
            if check.goal.deadlock:
                is_there = any(not after for after in graph.values())
            elif (item := check.properties[0]).liveness and not self._with_liveness:
                continue
            else:
                is_there = bool(item.safety) and any(
                    self._is_broken(item, *edge) for edge in self._edges(graph)
                )
                is_there = is_there or any(self._loops(evaluator, graph, [item]))
            if not is_there:
                raise _Noticed(
                    check.goal.label, f"{check.goal.label} is no longer {check.goal.expects}"
                )
        for name in self._loops(evaluator, graph, self._properties if self._with_liveness else ()):
            raise _Noticed(name, f"{name} is violated")

    def _loops(
        self, evaluator: Evaluator, graph: Graph, properties: Sequence[Property]
    ) -> Iterator[str]:
        """The properties that some fair loop breaks."""
        formulas = [(item.name, formula) for item in properties for formula in item.liveness]
        if not formulas or not graph[_START]:
            return
        from schedcheck.explore.liveness import LoopSearch  # networkx is slow to load

        states = self._states
        whole = {states[n]: [states[m] for m in after] for n, after in graph.items() if n != _START}
        search = LoopSearch(evaluator, [states[n] for n in graph[_START]], whole)
        yield from (name for name, f in formulas if search.is_broken(f, self._keep_to_the_limits))
