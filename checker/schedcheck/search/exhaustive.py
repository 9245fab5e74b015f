"""One breadth-first search in the kernel, which answers many questions about a spec at once.

Each question gets the answer that a search of its own would give: a shortest counterexample, a fair
loop, an error, or a pass once every state has been expanded.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple, NoReturn

from schedcheck.backends.native.graph import Event, NativeGraph, Probes
from schedcheck.backends.native.library import ProbeKind
from schedcheck.backends.native.system import Halted, Kernel
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.symmetry import Group
from schedcheck.limits import LIMITS
from schedcheck.search.loops import Liveness, LoopQuestion
from schedcheck.search.reference import DEADLOCK, FailingRun
from schedcheck.search.symmetry import declared_group, identity_of
from schedcheck.tla.errors import CheckerError, OutOfResources, OutOfWork, Unassigned, Unsupported
from schedcheck.tla.operators import Operator
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import NEXT, Node, Op
from schedcheck.tla.values import State


class Question(NamedTuple):
    """What one check asks of a search: its properties, and whether a deadlock is a failure."""

    properties: Sequence[Property]
    deadlock: bool


# None means that every state was explored, and nothing was found.
Answer = FailingRun | CheckerError | None


@dataclass
class _Goal:
    """A question, with the numbers under which the kernel reports on it."""

    question: Question
    number: int
    labels: int  # the goal that fails if a test of its liveness has no value
    loops: list[LoopQuestion] = field(default_factory=list)


class Search:
    """The kernel's search of one spec, for several questions.

    `covers` are cover properties, of which the search only notes whether each is ever true. With
    `leading`, it goes on only while one of the first so many questions is open, and the answers
    that follow theirs mean nothing. For `behaviour`, see `NativeGraph`. `found` is a symmetry that
    the `.cfg` file does not declare. The graph then counts the states that it stands for.
    """

    def __init__(
        self,
        kernel: Kernel,
        evaluator: Evaluator,
        questions: Sequence[Question],
        covers: Sequence[Node] = (),
        keeps_steps: bool = False,
        leading: int | None = None,
        behaviour: tuple[int, int] | None = None,
        found: Group | None = None,
    ) -> None:
        self.kernel, self.evaluator, self.found = kernel, evaluator, found
        self._probes = Probes(kernel)
        self._names: dict[int, str] = {}  # of each probe's property
        has_liveness = any(item.liveness for each in questions for item in each.properties)
        self.liveness = Liveness(evaluator, self._probes) if has_liveness else None
        self._goals = [
            self._goal(q, i >= (leading or len(questions))) for i, q in enumerate(questions)
        ]
        self._covers = {cover: self._cover(cover) for cover in covers}
        self.graph = NativeGraph(
            kernel,
            self._probes,
            found or declared_group(evaluator),
            has_liveness or keeps_steps,
            keeps_steps,
            behaviour,
            counts_orbits=found is not None,
        )

    def _goal(self, question: Question, is_incidental: bool) -> _Goal:
        probes = self._probes
        goal = _Goal(
            question, probes.goal(question.deadlock, is_incidental), probes.goal(is_incidental=True)
        )
        # These are in the order in which the evaluator looks, so that both name the same property.
        kinds = [(ProbeKind.ALWAYS, item, item.always) for item in question.properties]
        for item in question.properties:
            kinds += [(ProbeKind.INITIALLY, item, item.initially)]
            kinds += [(ProbeKind.EACH_STEP, item, item.each_step)]
            goal.loops += self.liveness.questions(item, goal.labels) if self.liveness else []
        for kind, item, formulas in kinds:
            for formula in formulas:
                self._names[len(probes.rows)] = item.name
                probes.require(kind, goal.number, formula)
        return goal

    def _cover(self, cover: Node) -> int:
        goal, unmet = self._probes.goal(is_incidental=True), Op(cover.at, Operator.NOT, (cover,))
        self._probes.require(ProbeKind.ALWAYS, goal, unmet)  # on a stuttering step
        if cover.reads & NEXT:
            self._probes.require(ProbeKind.EACH_STEP, goal, unmet)
        return goal

    def was_ever_true(self, cover: Node) -> bool:
        return self.graph.event(self._covers[cover]) is not None

    def switch(self, number: int) -> None:
        """Starts again, with this `Switch` on."""
        self.kernel.switch(number)
        self.evaluator.switch(number)
        self.graph.begin()

    def open_after(self, steps: int) -> list[int]:
        """Takes about so many steps, and returns the questions for which the search must go on.

        It returns none if the kernel has halted, which `answers` then reports.
        """
        graph = self.graph
        try:
            graph.grow(most_steps=steps)
        except Halted:
            return []
        if graph.failure or graph.counts.expanded == graph.counts.distinct:
            return []
        return [
            index
            for index, goal in enumerate(self._goals)
            if not graph.event(goal.number) and not (goal.question.deadlock and graph.deadlock)
        ]

    def answers(
        self, most_states: int = 2**63, most_bytes: int | None = None, skipped: Collection[int] = ()
    ) -> Iterator[tuple[int, Answer]]:
        """Yields each question's index and answer as it is settled. A limit is an error."""
        pending, pause = dict(enumerate(self._goals)), LIMITS.search.states_before_loop_search
        for index in skipped:
            self.graph.close_goal(pending.pop(index).number)
        while pending:
            halt: OutOfResources | None = None
            try:
                if not self._grow(min(pause, most_states), most_bytes):
                    halt = OutOfWork("its values take too much memory")
            except Halted as error:
                halt = error
            counts = self.graph.counts
            if most_states <= counts.expanded < counts.distinct:
                halt = halt or too_many_states(most_states)
            pause = LIMITS.search.growth_between_loop_searches * counts.expanded
            for index, goal in [*pending.items()]:
                answer: Answer
                try:
                    answer = self._safety(goal) or halt or self._loop(goal)
                except CheckerError as error:
                    answer = error
                if answer or counts.expanded == counts.distinct:
                    self.graph.close_goal(pending.pop(index).number)
                    yield index, answer

    def _grow(self, most_states: int, most_bytes: int | None) -> bool:
        """Grows the graph, and returns whether its values still fit in so many bytes."""
        graph = self.graph
        while most_bytes is not None:
            size = LIMITS.search.states_before_memory_check + 5 * graph.counts.expanded // 4
            if size >= most_states:
                break
            graph.grow(size)
            if graph.counts.expanded < size or graph.counts.expanded == graph.counts.distinct:
                return True
            if self.kernel.value_bytes > most_bytes:
                return False
        graph.grow(most_states)
        return True

    def _safety(self, goal: _Goal) -> FailingRun | None:
        graph = self.graph
        event, failure = graph.event(goal.number), graph.failure
        if event is None or (failure and _place(failure) < _place(event)):
            event = failure
        stuck = graph.deadlock if goal.question.deadlock else None
        if stuck and failure and _place(failure) < _place(stuck):
            stuck = None  # Whether the search got that far depends on the size of its batches.
        if stuck and (event is None or self._is_preferred(stuck, event)):
            return FailingRun(DEADLOCK, self._run_to(stuck.source))
        if event is None:
            return None
        if event.is_failure:
            self._repeat(event, None if event is failure else self._probes.formulas[event.probe])
        last = self.kernel.decode(event.handles)
        return FailingRun(self._names[event.probe], [*self._run_to(event.source), last])

    def _is_preferred(self, stuck: Event, event: Event) -> bool:
        """A deadlock is a step shorter than what a step from the same level breaks."""
        if event.is_failure:
            return _place(stuck) < _place(event)
        return len(self.graph.path_to(stuck.source)) <= len(self.graph.path_to(event.source))

    def _run_to(self, number: int | None) -> list[State]:
        return [*map(self.graph.state, self.graph.path_to(number))]

    def _repeat(self, event: Event, formulas: Sequence[Node] | None) -> NoReturn:
        """Has the evaluator meet the error that the kernel met, to name its line and cause."""
        evaluator, level = self.evaluator, len(self.graph.path_to(event.source))
        before = None if event.source is None else self.graph.state(event.source)
        with evaluator.at_level(level):
            if formulas is None:
                for state in (
                    evaluator.initial_states() if before is None else evaluator.successors(before)
                ):
                    with evaluator.at_level(level + 1):
                        if evaluator.allows(before, state):
                            for view in evaluator.spec.section("VIEW"):
                                hash(evaluator.value(view, state))
                    hash(state)  # This raises for a value that cannot be stored.
            elif before is None or self._probes.rows[event.probe][0] == ProbeKind.ALWAYS:
                with evaluator.at_level(level + 1):
                    evaluator.holds(formulas[0], self.kernel.decode(event.handles))
            else:
                for formula in formulas:
                    evaluator.holds(formula, before, self.kernel.decode(event.handles))
        at = (formulas or [evaluator.spec.behaviour.next])[0].at
        raise Unsupported("this needs a value that is too large or too lazy for the kernel", at)

    def _loop(self, goal: _Goal) -> FailingRun | None:
        if self.liveness is None or not goal.loops:
            return None
        for labels in (self.liveness.fairness_goal, goal.labels):
            try:
                if event := self.graph.event(labels):
                    self._repeat(event, self._probes.formulas[event.probe])
            except Unassigned as error:  # TLC accepts more here, such as through an INSTANCE.
                raise Unsupported(f"under ENABLED, {error.cause}", error.at) from None
        if not (found := self.graph.first_lasso([loop.acceptance for loop in goal.loops])):
            return None
        before = _without_stuttering(found.states[: found.loop_start + 1])[:-1]
        around = _without_stuttering(found.states[found.loop_start :])
        states = [*map(self.graph.state, before + (around[:-1] or around))]
        return self._as_a_run(FailingRun(goal.loops[found.question].name, states, len(before)))

    def _as_a_run(self, lasso: FailingRun) -> FailingRun:
        """Turns a lasso of the graph into a run of the spec.

        Under a VIEW, a step may end in another state than the one that stands for it in the graph.
        The loop may then have to be followed several times before it closes.
        """
        evaluator, start = self.evaluator, lasso.loop or 0
        if not evaluator.spec.section("VIEW"):
            return lasso
        identity, cycle = identity_of(evaluator), lasso.states[start:]
        run, rounds = lasso.states[:1], dict[State, int]()
        for wanted in lasso.states[1:] + cycle * LIMITS.search.rounds_to_close_a_loop:
            if identity(run[-1]) != identity(wanted):
                alike = [
                    s for s in evaluator.successors(run[-1]) if identity(s) == identity(wanted)
                ]
                if not alike:
                    break
                run.append(wanted if wanted in alike else alike[0])
            if wanted is cycle[0]:
                if run[-1] in rounds:
                    return FailingRun(lasso.name, run[: -1 if cycle[1:] else None], rounds[run[-1]])
                rounds[run[-1]] = len(run) - 1
        return lasso


def too_many_states(most: int) -> OutOfWork:
    return OutOfWork(f"it has over {most:,} states")


def _place(event: Event) -> tuple[int, int]:
    return -1 if event.source is None else event.source, event.ordinal


def _without_stuttering(numbers: Sequence[int]) -> list[int]:
    return [number for number, _ in groupby(numbers)]
