"""A race that a shortest trace hides: one of its steps came before another that was due."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from schedcheck.backends.python.step import Action, Step
from schedcheck.explain.evidence import Evidence, overlap
from schedcheck.explain.footprint import Cell
from schedcheck.explain.futures import Escape
from schedcheck.explain.narration import Narrator
from schedcheck.explain.races import cell_names, shared_cells
from schedcheck.explain.story import News, Race, Scene
from schedcheck.explain.trials import Trials
from schedcheck.tla.values import State


class Overtaking:
    """Finds a rival: an enabled step that would have avoided the failure by coming first."""

    def __init__(self, evidence: Evidence, trials: Trials, narrator: Narrator) -> None:
        self._not_enabled_before: dict[Action, int] = {}
        self._evidence, self._trials, self._narrator = evidence, trials, narrator
        self._evaluator, self._steps = evidence.evaluator, evidence.steps

    def race_with(self, escape: Escape) -> Race | None:
        evidence, number = self._evidence, escape.number
        states = [evidence.states[number - 1], *(step.state for step in escape.steps)]
        rival, own = escape.steps[0], evidence.footprint(number)
        meetings = [
            (before, step, cells)
            for before, step in zip(states, escape.steps, strict=False)
            if step.action != self._steps[number].action
            and (cells := shared_cells(evidence.dissected(before, step), own))
        ]
        if not meetings or not evidence.fairness.is_fair(states[0], rival):
            return None
        if self._comes_later(rival, number):
            # The trace has the same work, and the step cut in before its end.
            for _, step, cells in reversed(meetings):
                if later := self._comes_later(step, number):
                    over = cell_names(self._evaluator, cells, step)
                    return Race(number, later, over, (), is_fair=True)
        elif self.is_a_rival(number, rival, leads_on=len(meetings) > 1):
            before, step, cells = meetings[0]
            written = evidence.dissected(before, step).writes
            missed = {cell for cell in cells if overlap([cell], written)}
            race = self._overtaking(number, rival, missed or cells, (), written)
            return race if step is rival else replace(race, through=self.scene(before, step))
        return None

    def _comes_later(self, step: Step, number: int) -> int | None:
        later = range(number + 1, len(self._steps))
        return next((n for n in later if self._steps[n].action == step.action), None)

    def is_a_rival(self, number: int, rival: Step, leads_on: bool = False) -> bool:
        """Returns whether the step is separate work, and not another outcome of one decision."""
        evidence, own = self._evidence, self._steps[number]
        before = evidence.states[number - 1]
        if rival.action == own.action or evidence.are_alike(before, rival.state):
            return False
        actor = self._narrator.told(own, "actor")
        is_the_same_actor = actor and actor == self._narrator.told(rival, "actor")
        if is_the_same_actor and not evidence.is_possible(rival.action, own.state):
            return False
        if evidence.news(before, rival, number):
            return True
        if evidence.loop is not None and evidence.fairness.is_owed(before, rival, own):
            return True
        return rival.action.name != own.action.name and (
            leads_on or not self._evidence.commute(rival, number)
        )

    def untaken(self, swapped: Race | None) -> Iterator[Race]:
        """Yields races with rivals that the trace never takes, each as late as it still helps.

        Given a race by swapping, it keeps only the rivals that read what its first step wrote.
        """
        evidence, steps, loop = self._evidence, self._steps, self._evidence.loop
        last_taken, has_helped = {step.action: n for n, step in enumerate(steps)}, set[Action]()
        for number in reversed(range(swapped.first + 1 if swapped else 1, len(steps))):
            before = evidence.states[number - 1]
            first_to_come = number if loop is None else min(number, loop + 1)
            for rival in evidence.choices(before):
                if last_taken.get(rival.action, -1) >= first_to_come or rival.action in has_helped:
                    continue
                is_fair = evidence.fairness.is_fair(before, rival)
                if not is_fair and (loop is not None or not self._is_under_way(rival, number)):
                    continue
                lost = self._lost_to(rival, number)
                if lost is None:
                    continue
                has_helped.add(rival.action)
                news = evidence.writers(evidence.news(before, rival, number), number)
                if swapped and (swapped.first not in news or self._evidence.commute(rival, number)):
                    continue
                if self.is_a_rival(number, rival) and self._is_due(rival, number, news, lost):
                    parts = evidence.dissected(before, rival)
                    if cells := shared_cells(parts, evidence.footprint(number)):
                        yield self._overtaking(number, rival, cells, lost, parts.writes)

    def _is_under_way(self, rival: Step, number: int) -> bool:
        """Says whether an earlier step enabled the rival. Each step is asked only once."""
        earlier = self._not_enabled_before.get(rival.action, 1)
        while earlier < number and not self._evidence.enables(earlier, rival.action):
            earlier += 1
        self._not_enabled_before[rival.action] = earlier
        return earlier < number

    def _is_due(self, rival: Step, number: int, news: Sequence[int], lost: Sequence[int]) -> bool:
        """Returns whether the rival ought to have come first.

        It ought to if it is fair, if the step disables it, or if it passes on an earlier change
        that the step needed.
        """
        fairness, before = self._evidence.fairness, self._evidence.states[number - 1]
        if fairness.is_fair(before, rival):
            is_owed = fairness.is_owed(before, rival, self._steps[number])
            return is_owed or bool(news) or self._evidence.loop is not None
        if not lost and not self._evidence.is_possible(rival.action, self._steps[number].state):
            return True
        if not news or self._evidence.commute(rival, number):
            return False
        if not fairness.conditions:
            return True
        # Where the spec could have made it fair, one that came up with the step is its failure.
        if number in lost:
            return False
        own = self._steps[number].action
        start = max(n for n in range(1, number) if self._evidence.enables(n, rival.action))
        return not self._evidence.enables(start, own)

    def _lost_to(self, rival: Step, number: int) -> tuple[int, ...] | None:
        """Returns the steps that the rival disables by coming first, or None if it is no help."""
        evidence, end = self._evidence, len(self._steps)
        if evidence.loop is not None and number > evidence.loop:
            is_shut_out = not evidence.is_possible(rival.action, evidence.states[number])
            return () if is_shut_out and self._trials.ends_the_wait(rival.state) else None
        added = evidence.dissected(evidence.states[number - 1], rival)
        attempt = self._trials.attempt([*range(1, number), added, *range(number, end)])
        helps = number - 1 not in attempt.skipped and self._trials.helps(
            attempt, attempt.skipped, number
        )
        return tuple(n for n in attempt.skipped if n < end) if helps else None

    def _overtaking(
        self, number: int, rival: Step, cells: set[Cell], lost: tuple[int, ...], written: set[Cell]
    ) -> Race:
        """`written` is what the rival, or the step that it leads to, would have written."""
        evidence, before = self._evidence, self._evidence.states[number - 1]
        reads = evidence.footprint(number).reads
        stale = {cell for cell in cells if overlap([cell], written) and overlap([cell], reads)}
        news = self._news(number, rival) if stale else None
        over = cell_names(self._evaluator, stale if news else cells, rival)
        is_fair = evidence.fairness.is_fair(before, rival)
        return Race(number, None, over, lost, self.scene(before, rival), is_fair, news=news)

    def _news(self, number: int, rival: Step) -> News | None:
        """Returns the change that enabled the rival, if a step after this one reads it."""
        evidence, own = self._evidence, self._steps[number]
        before = evidence.states[number - 1]
        start = max((n for n in range(1, number) if evidence.enables(n, rival.action)), default=0)
        if not start:
            return None
        unheard, passed_on = evidence.news(before, rival, number), evidence.dissected(before, rival)
        changed = {
            Cell(cell.variable)
            for cell in evidence.footprint(start).changes
            if overlap([cell], unheard) and not overlap([cell], passed_on.changes)
        }
        # The same actor's next step says most, though a shortest trace may do without it.
        readers = [
            (own.state, step)
            for step in evidence.choices(own.state)
            if step.action.args == own.action.args and evidence.enables(number, step.action)
        ]
        readers += zip(evidence.states[number:], self._steps[number + 1 :], strict=False)
        for state, step in readers:
            if read := {c for c in changed if overlap([c], evidence.dissected(state, step).reads)}:
                return News(start, cell_names(self._evaluator, read, step), self.scene(state, step))
        return None

    def scene(self, before: State, step: Step) -> Scene:
        return self._narrator.scene_beside(self._steps, before, step)
