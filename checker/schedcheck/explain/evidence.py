"""A counterexample, and what the search for its cause asks of it again and again."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.python.step import Action, Step
from schedcheck.explain.fairness import Fairness
from schedcheck.explain.footprint import Cell, Footprint
from schedcheck.explain.history import history_variables
from schedcheck.explain.rerun import Rerun
from schedcheck.tla.errors import CheckerError, OutOfWork
from schedcheck.tla.tree import variables_of
from schedcheck.tla.values import State


class Evidence:
    """A counterexample with the answers that its analyses share.

    `steps` ends with the one that closes the loop, if there is one.
    """

    def __init__(
        self, evaluator: Evaluator, rerun: Rerun, steps: Sequence[Step], loop: int | None
    ) -> None:
        self.evaluator, self.rerun, self.steps, self.loop = evaluator, rerun, steps, loop
        self.states = [step.state for step in steps]
        formulas = [part for item in rerun.properties for part in item.safety + item.liveness]
        self.watched = {index for formula in formulas for index in variables_of(formula)}
        recorded = history_variables(evaluator.spec)
        self.outcomes = self._outcomes(recorded)
        self.history = recorded - self.outcomes
        self._system = [i for i in range(len(self.states[0])) if i not in self.history]
        self._by_number: dict[int, Footprint] = {}
        self.dissected = cache(lambda state, step: Footprint(evaluator, state, step, self.history))

    def _outcomes(self, recorded: frozenset[int]) -> set[int]:
        """Returns the variables that nothing reads, and that are still the system's output.

        The failing step writes such a variable, and with its old value the property would hold.
        """
        if self.loop is not None or len(self.states) < 2 or self.watched <= recorded:
            return set()
        *_, before, after = self.states
        found = set()
        for i in self.watched & recorded:
            try:
                if not self.rerun.breaks(before, (*after[:i], before[i], *after[i + 1 :])):
                    found.add(i)
            except CheckerError:
                continue  # The property has no value in this made-up state, so it does not hold.
        return found

    @cached_property
    def fairness(self) -> Fairness:
        return Fairness(self.evaluator, self.states[0])

    @cached_property
    def unfair_steps(self) -> int:
        """Bit n is set if no fairness condition asks for step n."""
        numbered = enumerate(zip(self.states, self.steps[1:], strict=False), 1)
        return sum(
            1 << n for n, (state, step) in numbered if not self.fairness.is_fair(state, step)
        )

    def footprint(self, number: int) -> Footprint:
        if number not in self._by_number:  # A number is quicker to look up than two states.
            self._by_number[number] = self.dissected(self.states[number - 1], self.steps[number])
        return self._by_number[number]

    def choices(self, state: State) -> list[Step]:
        """Returns the steps that change the state. It raises `OutOfWork` if they are many."""
        steps = self.rerun.few_steps(state)
        if steps is None:
            raise OutOfWork("a state has too many steps to list")
        return [step for step in steps if step.state != state]

    def like(self, model: Footprint, state: State, steps: list[Step], exact: bool) -> list[Step]:
        """Returns the steps that choose what the model chose, such as the same message.

        If none does and `exact` is false, a step may choose otherwise from a set that varies.
        """
        if not model.options:
            return steps
        same, near = list[Step](), list[Step]()
        for step in steps:
            own = self.dissected(state, step).options
            others = [own[at] for at in own if own[at] != model.options.get(at, own[at])]
            if not any(option.is_among_constants for option in others):
                (near if others else same).append(step)
        return same if same or exact else near

    def is_possible(self, action: Action, state: State) -> bool:
        return any(after != state for after in self.rerun.after(state, action))

    def enables(self, number: int, action: Action) -> bool:
        before, after = self.states[number - 1 : number + 1]
        return self.is_possible(action, after) > self.is_possible(action, before)

    def commute(self, rival: Step, number: int) -> bool:
        own = self.steps[number]
        after = self.rerun.after
        return any(
            self.are_alike(one, other)
            for one in after(rival.state, own.action)
            for other in after(own.state, rival.action)
        )

    def are_alike(self, one: State, other: State) -> bool:
        """Returns whether the states differ only in history variables."""
        return _agree(one, other, self._system)

    def fails(self, before: State, after: State) -> bool:
        """Returns whether the step breaks the property, or would but for a history variable."""
        return self.rerun.breaks(before, after) or self.is_the_same_failure(after)

    def is_the_same_failure(self, state: State) -> bool:
        return bool(self._symptoms) and _agree(state, self.states[-1], self._symptoms)

    @cached_property
    def _symptoms(self) -> Sequence[int]:
        """The variables whose last values are the failure, whatever history variables say."""
        if self.loop is not None or not self.watched & self.history:
            return ()
        *earlier, last = self.states
        for indexes in (sorted(self.watched - self.history), self._system):
            if not any(_agree(state, last, indexes) for state in earlier):
                return indexes
        return ()

    def news(self, before: State, rival: Step, number: int) -> set[Cell]:
        """Returns the cells that the rival reads and the step with this number does not touch."""
        own = self.footprint(number)
        reads = self.dissected(before, rival).reads
        return {cell for cell in reads if not overlap([cell], own.reads | own.writes)}

    def writers(self, cells: set[Cell], end: int) -> list[int]:
        return [n for n in range(1, end) if overlap(cells, self.footprint(n).writes)]


def overlap(some: Iterable[Cell], others: set[Cell]) -> bool:
    return any(cell.overlaps(other) for cell in some for other in others)


def _agree(one: State, other: State, indexes: Iterable[int]) -> bool:
    return all(one[index] == other[index] for index in indexes)
