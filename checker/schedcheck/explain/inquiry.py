"""The race behind a counterexample, found by running the spec in other orders."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise

from schedcheck.backends.python.step import Step
from schedcheck.explain.evidence import Evidence
from schedcheck.explain.futures import CounterfactualGraph, Escape
from schedcheck.explain.labels import labelled
from schedcheck.explain.narration import Narrator
from schedcheck.explain.overtaking import Overtaking
from schedcheck.explain.races import Edges, reduced
from schedcheck.explain.story import LastChance, Ordering, Race, Scene, Wipe
from schedcheck.explain.swapping import Swapping
from schedcheck.explain.trials import Trials
from schedcheck.explain.waiting import Awaited
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import CheckerError, EvalError
from schedcheck.tla.printing import brief
from schedcheck.tla.values import State


class RaceAnalysis:
    """Looks for the two steps whose order decides a counterexample.

    A race is between two steps that were possible at the same moment. It is named only after the
    other order has been run, has changed more than history variables, and has not failed.
    """

    def __init__(
        self,
        evidence: Evidence,
        narrator: Narrator,
        graph: Edges,
        awaited: Awaited | None,
        work: int,
    ) -> None:
        self._evidence, self._graph, self._work = evidence, graph, work
        self._evaluator, self._steps = evidence.evaluator, evidence.steps
        self._trials = Trials(evidence, awaited, work // LIMITS.explaining.futures_divisor**2)
        self._swapping = Swapping(evidence, self._trials, graph)
        self._overtaking = Overtaking(evidence, self._trials, narrator)

    @contextmanager
    def _trying(self, share: int = 1) -> Iterator[None]:
        """Limits the block's work. If it is cut short, the report says that it is undecided."""
        try:
            with self._evaluator.work_limit(self._work // share):
                yield
        except CheckerError:
            self._trials.is_cut = True

    def ordering(self) -> Ordering:
        edges, is_repeatable = reduced(self._graph), False
        with self._trying():
            is_repeatable = self._trials.attempt(range(1, len(self._steps))).fails
        if not is_repeatable:  # Any other order would then seem to help.
            return Ordering("undecided", edges)
        escape = (
            self._last_escape(None) if self._evidence.evaluator.spec.behaviour.fairness else None
        )
        race = self._race(escape)
        if race and (escape is None or escape.number < race.first):
            escape = self._last_escape(race.due)
        chance = None
        with self._trying():
            chance = escape and self._last_chance(escape, race)
        if race:
            return Ordering("race", edges, race, chance)
        found = Ordering("no swap", edges, None, chance, self._swapping.history_only)
        with self._trying():
            found = replace(found, wipe=self._wipe())
            if not chance and self._is_sequential():
                found = replace(found, kind="sequential")
        return replace(found, kind="undecided") if self._trials.is_cut else found

    def _race(self, escape: Escape | None) -> Race | None:
        """Returns, of several races, the one in which the failure was decided last."""
        swapped, decisive = None, escape.number if escape else 0
        loop, last = self._evidence.loop, len(self._steps) - 1
        with self._trying():
            swapped = self._swapping.best(decisive, last if loop is None else loop)
        if swapped and swapped.first == decisive:
            return swapped
        if swapped and swapped.first < decisive and swapped.first in swapped.impossible:
            swapped = None
        race = swapped
        with self._trying(LIMITS.explaining.futures_divisor):
            is_later = not swapped or swapped.first < decisive
            overtaken = self._overtaking.race_with(escape) if escape and is_later else None
            if overtaken and self._swapping.changes_only_history(overtaken):
                overtaken = None
            race = overtaken or next(self._overtaking.untaken(swapped), swapped)
        if race is None and loop is not None and loop < last:
            with self._trying():
                race = self._swapping.best(decisive, last)
        return race

    def _last_escape(self, rival: Scene | None) -> Escape | None:
        def is_the_rival(state: State, step: Step) -> bool:
            return bool(rival and str(labelled(self._evaluator.spec, state, step)) == rival.action)

        try:
            with self._evaluator.work_limit(self._work // LIMITS.explaining.futures_divisor):
                if rival:
                    futures = CounterfactualGraph(self._evidence, is_the_rival)
                else:
                    futures = self._trials.futures
                return futures.last_escape(self._overtaking.is_a_rival)
        except CheckerError:  # The report then names no last chance, and races are still sought.
            return None

    def _last_chance(self, escape: Escape, race: Race | None) -> LastChance | None:
        evidence, number, first = self._evidence, escape.number, escape.steps[0]
        states = [evidence.states[number - 1], *(step.state for step in escape.steps)]
        is_alike = first.action.name == self._steps[number].action.name
        if is_alike and not race and not self._overtaking.is_a_rival(number, first):
            return None
        if number < race.first if race else not evidence.fairness.is_fair(states[0], first):
            return None
        return LastChance(number, tuple(map(self._overtaking.scene, states, escape.steps)))

    def _is_sequential(self) -> bool:
        """Returns whether each step was enabled by the one before, with no other work under way."""
        evidence, steps = self._evidence, self._steps
        if evidence.loop is not None or not evidence.rerun.properties:
            return False
        for number, (step, following) in enumerate(pairwise(steps[1:]), 1):
            before = evidence.states[number - 1]
            if step.action == following.action:  # One name may hide several threads.
                if len(evidence.choices(before)) > 1:
                    return False
            elif evidence.is_possible(following.action, before):
                return False
        return not evidence.fairness.conditions or not any(
            other.action != step.action and evidence.fairness.is_fair(before, other)
            for before, step in zip(evidence.states, steps[1:], strict=False)
            for other in evidence.choices(before)
        )

    def _wipe(self) -> Wipe | None:
        """Finds a value that a restart loses, and that the recovery does not put back."""
        evidence, states, last = self._evidence, self._evidence.states, len(self._steps) - 1
        if evidence.loop is not None or last < 3 or not evidence.rerun.properties:
            return None
        for i, name in enumerate(self._evaluator.spec.variables):
            reset = max((n for n in range(1, last) if states[n - 1][i] != states[n][i]), default=0)
            if not reset or states[reset][i] != states[0][i]:
                continue
            idle = [n for n in range(reset + 1, last) if i in evidence.footprint(n).assigned]
            kept = (*states[-2][:i], states[reset - 1][i], *states[-2][i + 1 :])
            try:
                if idle and not evidence.rerun.attempt(kept, [self._steps[last].action]).fails:
                    return Wipe(reset, idle[-1], name, brief(states[0][i]))
            except EvalError:
                continue  # The spec has no state in which only this variable is kept.
        return None
