"""This module sets up the kernel's search, and reads the graph that it leaves."""

import ctypes
import struct
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from schedcheck.backends.graph import Counts, Graph
from schedcheck.backends.native import library as c
from schedcheck.backends.native.groups import group_plan
from schedcheck.backends.native.library import NO_ROW, ProbeKind, words
from schedcheck.backends.native.system import Kernel
from schedcheck.backends.symmetry import Group
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.forms import unaliased
from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import NEXT, RUN, Definition, Node, is_op
from schedcheck.tla.values import State

_WANTS_DEADLOCK, _IS_INCIDENTAL = 1, 2
_FAILURE = 2
_WITH_AUTOMATON, _ONLY_PAIRS = 1, 2
TOO_INVOLVED = "a temporal formula has too many parts for the kernel"

# An automaton gives the moves from a node on an edge's label. Each is a target node, and a mask of
# the eventualities that the move postpones.
Automaton = Callable[[int, int], Sequence[tuple[int, int]]]


class Event(NamedTuple):
    """An event says that a probe was false or had no value, and on which step."""

    is_failure: bool
    source: int | None  # An initial state has none.
    ordinal: int  # This counts among the source's steps.
    probe: int
    handles: Sequence[int]  # These are the state that the step led to.


class Pair(NamedTuple):
    """This is a Streett pair: a fair loop that has a trigger edge must have a response edge too.

    Each field is a mask of label bits. A trigger matches all of its bits, and a response any one.
    """

    trigger_has: int = 0
    trigger_lacks: int = 0
    response_has: int = 0
    response_lacks: int = 0


class Acceptance(NamedTuple):
    """This says which runs are wanted: those that the automaton accepts and that meet the pairs."""

    automaton: Automaton
    automaton_bits: int  # The automaton reads these bits of a label.
    pairs: Sequence[Pair]


class GraphLasso(NamedTuple):
    """This is a run through the numbered states that loops back to the one at `loop_start`."""

    question: int  # This is the index of the question that it answers.
    states: list[int]
    loop_start: int


class Probes:
    """Probes are the formulas that the search evaluates on each state or step.

    A goal is a group of probes of which only the first event is wanted.
    """

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self.goals: list[int] = []
        self.rows: list[tuple[int, ...]] = []
        self.formulas: list[tuple[Node, ...]] = []  # Each row has its formulas here.
        self.label_bits = 0

    def goal(self, wants_deadlock: bool = False, is_incidental: bool = False) -> int:
        """Adds a goal and returns its number. An incidental one does not keep the search going."""
        flags = _WANTS_DEADLOCK if wants_deadlock else 0
        self.goals.append(flags | _IS_INCIDENTAL if is_incidental else flags)
        return len(self.goals) - 1

    def require(self, kind: ProbeKind, goal: int, formula: Node) -> None:
        self.rows.append((kind, goal, self._kernel.compiler.expression(formula), 0, 0, 0))
        self.formulas.append((formula,))

    def label(self, goal: int, test: Node) -> int:
        """Adds a probe, and returns the label bit that holds the test's value on each edge."""
        kind = ProbeKind.STEP_LABEL if test.reads & NEXT else ProbeKind.STATE_LABEL
        procedure = self._kernel.compiler.expression(test)
        self.rows.append((kind, goal, procedure, self.label_bits, procedure, 0))
        self.formulas.append((test,))
        self.label_bits += 1
        return self.label_bits - 1

    def label_fairness(self, goal: int, enabled: Node, taken: Node, action: Node) -> int:
        """Returns the label bit for `enabled`, the action's ENABLED.

        The next one is for `taken`.
        """
        compiler = self._kernel.compiler
        procedures = compiler.expression(enabled), compiler.action(action)
        row = ProbeKind.FAIR, goal, compiler.expression(taken), self.label_bits, *procedures
        self.rows.append(row)
        self.formulas.append((enabled, taken))
        self.label_bits += 2
        return self.label_bits - 2


class NativeGraph(Graph):
    """This graph lives in the kernel, and `grow` extends it. A kernel has one at a time."""

    def __init__(
        self,
        kernel: Kernel,
        probes: Probes,
        group: Group | None,
        keeps_edges: bool,
        keeps_stuttering: bool = False,
        behaviour: tuple[int, int] | None = None,
        counts_orbits: bool = False,
    ) -> None:
        """`behaviour` has procedures for Init and Next, in the place of the spec's own."""
        self._kernel, self._library, self._address = kernel, kernel.library, kernel.address
        spec, codec = kernel.spec, kernel.codec
        self._width, self._goal_count = len(spec.variables), len(probes.goals)
        self._label_words = probes.label_bits // 32 + 1 if keeps_edges else 0
        views = [kernel.compiler.expression(part) for part in _view(spec.section("VIEW"))]
        renamings = c.GroupPlan()
        if group:
            is_listed = group.is_listed(bool(views))
            # Only a declared group meets a view, and all its types are the same.
            columns = [group.types[0]] * len(views) if views and not is_listed else group.types
            renamings = group_plan(codec, group, columns, is_listed, counts_orbits)
        init, step = behaviour or map(kernel.action, (spec.behaviour.init, spec.behaviour.next))
        self._identity_width = len(views) or self._width
        self._plan = c.SearchPlan(
            init=init,
            next=step,
            constraint=kernel.compiler.conjunction(spec.constraints),
            action_constraint=kernel.compiler.conjunction(spec.action_constraints),
            keeps_stuttering=keeps_stuttering,
            views_level=any(view.reads & RUN for view in spec.section("VIEW")),
            is_in_order=kernel.compiler.is_in_order,
            may_split_init=not behaviour and not kernel.compiler.is_in_order,
            probe_count=len(probes.rows),
            goal_count=len(probes.goals),
            view_count=len(views),
            label_words=self._label_words,
            probes=words(word for row in probes.rows for word in row),
            goals=words(probes.goals),
            views=words(views),
            group=renamings,
        )
        kernel.load()
        self.begin()

    def begin(self) -> None:
        """Starts the search with no states. It may be called again after the kernel is switched."""
        if not self._library.kernel_plan(self._address, self._plan):
            self._kernel.fail()

    def grow(self, most_states: int = 2**63, most_steps: int = 2**63) -> None:
        """Searches until every goal is decided, or to the end of the level at `most_states`.

        It also pauses soon after `most_steps`, even within a level.
        """
        if not self._library.kernel_search(self._address, most_states, most_steps):
            self._kernel.fail()

    @property
    def represented(self) -> int:
        """Returns how many states the stored ones stand for.

        With `counts_orbits`, that is the sum of their orbits' sizes. Otherwise each counts as one.
        """
        parts = self._library.kernel_orbit_sum(self._address)[: self._plan.group.count_words]
        return sum(word << 32 * i for i, word in enumerate(parts)) or self.counts.distinct

    @property
    def counts(self) -> Counts:
        """Returns the counts so far. Any thread may call this while the search runs."""
        numbers = (ctypes.c_uint64 * len(Counts._fields))()
        self._library.kernel_count(self._address, numbers)
        return Counts(*numbers)

    def level_totals(self) -> list[int]:
        """Returns what was `represented` at the end of each of the first levels, modulo 2^32."""
        totals = c.Words()
        count = self._library.kernel_level_totals(self._address, ctypes.byref(totals))
        return [*totals[:count]]

    def event(self, goal: int) -> Event | None:
        kind, source, ordinal, probe, *state = self._library.kernel_event(self._address, goal)[
            : 4 + self._width
        ]
        return (
            Event(kind == _FAILURE, None if source == NO_ROW else source, ordinal, probe, state)
            if kind
            else None
        )

    @property
    def deadlock(self) -> Event | None:
        return self.event(self._goal_count)

    @property
    def failure(self) -> Event | None:
        """Returns the first error in Init, Next, a constraint or the view, if there was one."""
        return self.event(self._goal_count + 1)

    def close_goal(self, goal: int) -> None:
        self._library.kernel_close_goal(self._address, goal)

    def _row(self, number: int) -> tuple[int, Any]:
        handles = (ctypes.c_uint32 * self._width)()
        return self._library.kernel_state(self._address, number, handles), handles

    def state(self, number: int) -> State:
        return self._kernel.decode(self._row(number)[1])

    def rows(self, count: int) -> Sequence[Sequence[Hashable]]:
        handles = (ctypes.c_uint32 * (self._width * count))()
        self._library.kernel_states(self._address, count, handles)
        return [*struct.iter_unpack(f"{self._width}I", handles)]

    def parent(self, number: int) -> int | None:
        parent = self._row(number)[0]
        return None if parent == NO_ROW else parent

    def find(self, state: State) -> int | None:
        """Returns the state that stands for this one under the VIEW and the SYMMETRY."""
        return self.find_each([state])[0]

    def find_each(self, states: Sequence[State]) -> list[int | None]:
        kernel, numbers = self._kernel, words([NO_ROW] * len(states))
        handles = words(handle for state in states for handle in kernel.encode(state))
        self._library.kernel_find(self._address, handles, len(states), kernel.level or 0, numbers)
        kernel.raise_if_halted()
        return [None if number == NO_ROW else number for number in numbers[: len(states)]]

    def edges(self, source: int) -> Iterator[tuple[int, int]]:
        """Yields the target and label of each edge. The first is the stuttering step."""
        label, index = words([0] * self._label_words), 0
        while (target := self._library.kernel_edge(self._address, source, index, label)) != NO_ROW:
            yield target, int.from_bytes(label, "little")
            index += 1

    def successors(self, source: int) -> Sequence[int]:
        edges, ends = c.Words(), c.Words()
        self._library.kernel_edges(self._address, ctypes.byref(edges), ctypes.byref(ends))
        first = ends[source - 1] if source else 0
        # The stride is taken afterwards, since ctypes reads past an empty slice that has one.
        return edges[2 * first + 2 : 2 * ends[source]][::2]

    def identities(self) -> Sequence[Hashable]:
        handles = (ctypes.c_uint32 * (self._identity_width * self.counts.distinct))()
        self._library.kernel_identities(self._address, handles)
        packed, size = bytes(handles), 4 * self._identity_width
        return [packed[start : start + size] for start in range(0, len(packed), size)]

    def has_taken(self, action: Definition) -> bool:
        notes = self._kernel.compiler.actions.notes.get(action, ())
        return any(self._library.kernel_is_noted(self._address, n) for n in notes)

    def first_lasso(self, wanted: Sequence[Acceptance]) -> GraphLasso | None:
        """Returns a run for the first of these questions that has one."""
        for index, (question, states) in enumerate(self._search_products(wanted)):
            if states:
                return GraphLasso(index, states, question.loop_start)
        return None

    def excluded(self, wanted: Acceptance, accepts_all: bool) -> tuple[int, int]:
        """Counts the states that no wanted run goes through, and gives the first of them.

        The graph must be whole. It is quicker to answer if the automaton `accepts_all` runs.
        """
        mode = _ONLY_PAIRS if accepts_all else _WITH_AUTOMATON
        ((question, _),) = self._search_products([wanted], mode)
        return question.excluded, question.first_excluded

    def _search_products(
        self, wanted: Sequence[Acceptance], mode: int = 0
    ) -> Iterator[tuple[c.LassoQuestion, list[int]]]:
        """Yields each question and its lasso. An error is raised in its question's turn."""
        errors: list[list[Exception]] = [[] for _ in wanted]
        asked = [*map(partial(self._question, mode), wanted, errors)]
        questions = (c.LassoQuestion * len(asked))(*asked)
        if not self._library.kernel_lassos(self._address, questions, len(asked)):
            self._kernel.fail()
        lassos = [question.lasso[: question.lasso_count] for question in questions]
        for question in questions:
            self._library.kernel_release(self._address, question.lasso)
        for question, states, raised in zip(questions, lassos, errors, strict=True):
            if raised:
                raise raised[0]
            if question.has_failed:
                self._kernel.fail()
            yield question, states

    def _question(self, mode: int, wanted: Acceptance, errors: list[Exception]) -> c.LassoQuestion:
        def moves_on(node: int, label: Any, moves: Any, most: int) -> int:
            try:
                bits = sum(word << 32 * i for i, word in enumerate(label[: self._label_words]))
                found = wanted.automaton(node, bits)
                if len(found) > most:
                    raise Unsupported(TOO_INVOLVED)
            except Exception as error:  # An exception cannot be raised through C.
                errors.append(error)
                return -1
            for index, (target, postponed) in enumerate(found):
                moves[index] = c.Move(postponed, target)
            return len(found)

        return c.LassoQuestion(
            automaton=c.Automaton(moves_on),
            automaton_bits=self._masks([wanted.automaton_bits]),
            pairs=self._masks([mask for pair in wanted.pairs for mask in pair]),
            pair_count=len(wanted.pairs),
            counts_excluded=mode,
        )

    def _masks(self, masks: Sequence[int]) -> Any:
        return words(
            mask >> 32 * i & 0xFFFFFFFF for mask in masks for i in range(self._label_words)
        )


def _view(views: Sequence[Node]) -> Sequence[Node]:
    """Splits a VIEW's tuple into its items, which tell states apart without being interned."""
    whole = unaliased(views[0]) if views else None
    return [*whole.children()] or views if whole and is_op(whole, Operator.TUPLE) else views
