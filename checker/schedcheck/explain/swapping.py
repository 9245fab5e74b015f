"""A race between two steps of a counterexample."""

from collections.abc import Sequence

from schedcheck.explain.evidence import Evidence
from schedcheck.explain.races import Edges, Swap, cell_names, shared_cells, swaps
from schedcheck.explain.story import Race
from schedcheck.explain.trials import Trials
from schedcheck.tla.errors import CheckerError, OutOfWork
from schedcheck.tla.values import State


class Swapping:
    """Swaps two conflicting steps of the trace, and sees whether the failure goes away."""

    def __init__(self, evidence: Evidence, trials: Trials, graph: Edges) -> None:
        self._evidence, self._trials, self._graph = evidence, trials, graph
        self._evaluator, self._steps = evidence.evaluator, evidence.steps
        self._set_aside: dict[tuple[int, int | None], Race] = {}

    @property
    def history_only(self) -> Race | None:
        return next(iter(self._set_aside.values()), None)

    def best(self, decisive: int, end: int) -> Race | None:
        """Finds a race among the steps up to `end`.

        It prefers one that moves the decisive step, and then one that leaves every step possible.
        """
        movable = {pair: cells for pair, cells in self._graph.items() if pair[1] <= end}
        parts = map(self._evidence.footprint, range(1, end + 1))
        shown = [None, *((part.action, part.options) for part in parts)]
        found: list[Race] = []
        try:
            for swap in swaps(movable, shown, decisive):
                if found and found[0].first == decisive != swap.first:
                    break
                if race := self._swapped(swap):
                    found.append(race)
                    if not race.impossible:
                        break
        except OutOfWork:
            self._trials.is_cut = True
        if self.history_only:  # The property is decided there, so a step that is lost is no race.
            found = [race for race in found if race.first not in race.impossible]
        return min(found, key=lambda race: len(race.impossible), default=None)

    def changes_only_history(self, race: Race) -> bool:
        return (race.first, race.second) in self._set_aside

    def _swapped(self, swap: Swap) -> Race | None:
        evidence, (first, second, order) = self._evidence, swap
        try:
            rest = range(len(order) + 1, len(self._steps))
            attempt = self._trials.attempt([*order, *rest], exact=second)
        except OutOfWork:
            raise
        except CheckerError:
            self._trials.is_cut = True
            return None
        place, run = order.index(second), attempt.runs[0]
        # A step that is lost before the two meet was lost to the shuffling.
        if attempt.fails or any(position <= place for position in attempt.skipped):
            return None
        if not self._evidence.rerun.after(run[place], self._steps[first].action):
            return None
        skipped = tuple(order[i] for i in attempt.skipped if i < len(order))
        if not skipped and (over := self._only_history(swap, run)):
            self._set_aside[first, second] = Race(first, second, over, ())
            return None
        if first in skipped and not self._are_two_parties(first, second):
            return None
        if evidence.loop is not None:
            attempt = attempt._replace(runs=[run[: len(order) + 1]])
        if not self._trials.helps(attempt, skipped, first):
            return None
        cells = shared_cells(evidence.footprint(first), evidence.footprint(second))
        over = cell_names(self._evaluator, cells or self._graph[first, second], self._steps[second])
        return Race(first, second, over, skipped)

    def _only_history(self, swap: Swap, run: Sequence[State]) -> tuple[str, ...]:
        """Returns the variables that the swap changes, if all are history variables.

        An output that one of the steps stores and the other overwrites does not count as one.
        """
        evidence, end, place = self._evidence, len(swap.order), swap.order.index(swap.second)
        differing = [i for i, value in enumerate(run[end]) if value != evidence.states[end][i]]
        before, between, after = run[place : place + 3]
        alone = evidence.rerun.after(before, self._steps[swap.first].action)
        overwritten = {
            i
            for i in evidence.outcomes
            if before[i] != between[i] != after[i] and any(s[i] == after[i] for s in alone)
        }
        if not evidence.history | (evidence.outcomes - overwritten) >= set(differing):
            return ()
        return tuple(self._evaluator.spec.variables[i] for i in differing)

    def _are_two_parties(self, first: int, second: int) -> bool:
        """Returns whether one of the two steps is part of a longer piece of work.

        Dropping any step of a shortest trace avoids its failure, so it is not enough that the
        second disables the first.
        """
        evidence, steps = self._evidence, self._steps
        news = evidence.news(evidence.states[second - 1], steps[second], first)
        return bool(evidence.writers(news, first)) or any(
            self._evidence.enables(first, later.action) for later in steps[second + 1 :]
        )
