"""The evaluator repeats a search that found nothing: all of a small one, and else a fixed sample.

The limits count work, so the same states are checked on every machine.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count, islice
from typing import Literal

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.symmetry import Group
from schedcheck.limits import LIMITS
from schedcheck.search.exhaustive import Question, Search
from schedcheck.search.reference import Exploration, broken_on_arrival, reads_level
from schedcheck.tla.errors import CheckerError, LimitExceeded, OutOfWork, Unsupported
from schedcheck.tla.printing import brief
from schedcheck.tla.tree import NEXT, RUN
from schedcheck.tla.values import State, Value


class Disagreement(CheckerError):
    """The kernel and the evaluator give different answers, so one of them has a fault."""

    def __init__(self, about: str) -> None:
        super().__init__(
            f"The explorer and the evaluator disagree on {about}, so this is no pass. "
            "That is a fault in schedcheck. --engine tlc does not use the explorer."
        )


def cross_check(search: Search, question: Question) -> Literal["full", "partial", "none"]:
    """Returns how much of a finished search the evaluator has repeated.

    It raises `Disagreement`, or an error in the spec that only the evaluator met.
    """
    counts, evaluator, limits = search.graph.counts, search.evaluator, LIMITS.search
    is_small = (
        search.graph.represented <= limits.repeated_states
        and counts.generated <= limits.repeated_steps
        and counts.initial_picks <= limits.repeated_initial_picks
    )
    for_a_sample = (
        limits.evaluator_cross_check_work
        + counts.generated // limits.steps_for_a_unit_of_cross_check
    )
    if costly := search.kernel.costly_constants():
        evaluator = Evaluator(evaluator.spec)
        evaluator.run.registers.update(search.evaluator.run.registers)
        for constant, handle in costly.items():
            evaluator.take_for_granted(constant, partial(_granted, search, evaluator, handle))
    sample = _Sample(search, evaluator, question)
    is_full = False
    with _within(evaluator, limits.evaluator_repeat_work if is_small else for_a_sample):
        sample.check()
        is_full = is_small and not costly and _repeat(search, question)
    if not sample.checked:
        with _within(evaluator, for_a_sample // limits.cross_check_second_try_divisor):
            sample.check_shallowest()
    return "full" if is_full else "partial" if sample.checked else "none"


@contextmanager
def _within(evaluator: Evaluator, work: int) -> Iterator[None]:
    """Ends the block at any of the evaluator's limits, which are not the kernel's."""
    with (
        suppress(OutOfWork, LimitExceeded, Unsupported),
        evaluator.run.meter.limit(work, counts_operators=True),
    ):
        yield


def compare_levels(plain: Search, reduced: Search) -> None:
    """Raises `Disagreement` unless the orbits add up to each whole level of the plain search."""
    totals = zip(plain.graph.level_totals(), reduced.graph.level_totals(), strict=False)
    for depth, (whole, summed) in enumerate(totals):
        if whole != summed:
            raise Disagreement(f"the number of states up to depth {depth}, under a symmetry")


def _granted(search: Search, evaluator: Evaluator, handle: int) -> Value:
    """Returns the kernel's value of a constant. Even to read a large one takes long."""
    codec = search.kernel.codec
    evaluator.run.meter.spend(codec.length(handle) * LIMITS.search.evaluator_work_to_read)
    return codec.decode(handle)


def _repeat(search: Search, question: Question) -> bool:
    """Repeats the whole search, and returns whether that covered the liveness properties too."""
    reference = Exploration(search.evaluator, *question).run()
    is_whole = True
    if any(item.liveness for item in question.properties):
        # Under a VIEW, the reference takes a step to end in the state that stands for its end.
        is_whole, pauses = not search.evaluator.spec.section("VIEW"), count()
        if is_whole:
            reference.include_liveness()
            is_whole = reference.run(
                lambda: next(pauses) > LIMITS.search.repeated_loop_pauses
            ).is_finished
    if reference.violation:
        raise Disagreement(reference.violation.name)
    if reference.distinct_states != search.graph.represented:
        raise Disagreement("the number of states")
    return is_whole


class _Sample:
    """Compares the kernel with the evaluator in some states that are spread over the graph."""

    def __init__(self, search: Search, evaluator: Evaluator, question: Question) -> None:
        self._search, self._question = search, question
        self._graph, self._kernel, self._evaluator = search.graph, search.kernel, evaluator
        self._labels = [*search.liveness.labels()] if search.liveness else []
        self._reads_level = reads_level(search.evaluator.spec, question.properties) or any(
            test.reads & RUN for _, test in self._labels
        )
        self.checked = 0

    def check(self) -> None:
        counts, steps = self._graph.counts, 0
        # States are numbered by depth, so this starts with the deepest.
        for number in _spread(counts.distinct, LIMITS.search.sampled_states):
            steps += self._state(number)
            self.checked += 1
            if self._search.found and self.checked <= LIMITS.search.renamed_states:
                self._renamed(self._search.found, number)
            if self.checked == 1:
                self._initial_states()
            if steps > LIMITS.search.sampled_steps:
                break
        if not counts.distinct:
            self._initial_states()

    def check_shallowest(self) -> None:
        """Checks the first states, whose values are often smaller than the deepest one's."""
        for number in range(min(self._graph.counts.distinct, LIMITS.search.sampled_states)):
            self._state(number)
            self.checked += 1

    def _renamed(self, group: Group, number: int) -> None:
        """Checks that a renaming of the state has its number, its properties and renamed steps."""
        chance, state, evaluator = random.Random(number), self._graph.state(number), self._evaluator
        renaming = group.renaming(group.any_permutation(chance))
        other = group.renamed(state, renaming)
        steps = {group.renamed(after, renaming) for after in evaluator.successors(state)}
        invariants = (formula for item in self._question.properties for formula in item.always)
        if (
            self._graph.find(other) != number
            or steps != set(evaluator.successors(other))
            or not all(evaluator.holds(formula, other) for formula in invariants)
        ):
            raise Disagreement(f"whether {brief(other)} is symmetric to {brief(state)}")

    @contextmanager
    def _at_level(self, level: int) -> Iterator[None]:
        with self._kernel.at_level(level), self._evaluator.at_level(level):
            yield

    def _initial_states(self) -> None:
        counts, evaluator, limits = self._graph.counts, self._evaluator, LIMITS.search
        numbers = _spread(counts.initial, limits.sampled_initial_states)
        with self._at_level(0):
            for state in map(self._graph.state, numbers):
                if not evaluator.is_initial(state):
                    raise Disagreement(f"the initial state {brief(state)}")
            if counts.initial_picks <= limits.repeated_initial_picks:
                starts = [*islice(evaluator.initial_states(), limits.sampled_steps // 4)]
                self._arrivals(None, 0, starts)

    def _state(self, number: int) -> int:
        """Checks one state, and returns the number of its steps."""
        state = self._graph.state(number)
        level = len(self._graph.path_to(number)) if self._reads_level else 1
        with self._at_level(level):
            successors = [*self._evaluator.successors(state)]
            is_stuck = self._question.deadlock and not successors
            if is_stuck or successors != [*self._kernel.successors(state)]:
                raise Disagreement(f"the steps from {brief(state)}")
            for item in self._question.properties:
                if not all(self._evaluator.holds(formula, state) for formula in item.always):
                    raise Disagreement(f"{item.name} in {brief(state)}")
            ends = self._arrivals(state, level, successors[: LIMITS.search.sampled_steps])
            if self._search.liveness:
                stutter = number, state
                self._edges(number, state, [stutter, *(end for end in ends if end != stutter)])
        return len(successors)

    def _arrivals(
        self, before: State | None, level: int, states: Iterable[State]
    ) -> list[tuple[int, State]]:
        """Checks the steps to these states. Returns those within the constraints, with numbers."""
        allowed, ends, properties = [], [], self._question.properties
        with self._at_level(level + 1):
            for state in states:
                if broken := broken_on_arrival(self._evaluator, properties, before, state):
                    raise Disagreement(f"{broken.name} in {brief(state)}")
                if self._evaluator.allows(before, state):
                    allowed.append(state)
            for number, state in zip(self._graph.find_each(allowed), allowed, strict=True):
                if number is None:
                    raise Disagreement(f"whether {brief(state)} is reached")
                ends.append((number, state))
        return ends

    def _edges(self, number: int, state: State, ends: Sequence[tuple[int, State]]) -> None:
        edges = [*self._graph.edges(number)][: len(ends)]
        if [target for target, _ in edges] != [target for target, _ in ends]:
            raise Disagreement(f"the edges from {brief(state)}")
        for bit, test in self._labels:
            for (_, label), (_, after) in zip(
                edges, ends if test.reads & NEXT else ends[:1], strict=False
            ):
                if self._evaluator.holds(test, state, after) != bool(label >> bit & 1):
                    raise Disagreement(f"{test.at} in {brief(state)}")


def _spread(total: int, most: int) -> list[int]:
    """Returns evenly spaced numbers below the total, from the last to the first."""
    return sorted(
        {(total - 1) * i // (most - 1) for i in range(most if total else 0)}, reverse=True
    )
