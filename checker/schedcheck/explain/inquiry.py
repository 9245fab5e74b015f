"""The race behind a counterexample, found by running the spec in other orders."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import pairwise

from schedcheck.backends.python.evaluator import Step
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
from schedcheck.tla.errors import CheckerError, EvalError
from schedcheck.tla.printing import brief
from schedcheck.tla.values import State

_FUTURES_SHARE = 8  # of the work


class RaceAnalysis:
    """A race is between two steps that were possible at the same moment. It is named only after
    the other order has been run, has changed more than history, and has not failed."""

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
        self._trials = Trials(evidence, awaited, work // _FUTURES_SHARE**2)
        self._swapping = Swapping(evidence, self._trials, graph)
        self._overtaking = Overtaking(evidence, self._trials, narrator)

    @contextmanager
    def _trying(self, share: int = 1) -> Iterator[None]:
        try:
            with self._evaluator.work_limit(self._work // share):
                yield
        except CheckerError:
            self._trials.is_cut = True

    def ordering(self) -> Ordering:
        edges, is_repeatable = reduced(self._graph), False
        with self._trying():
            is_repeatable = self._trials.attempt(range(1, len(self._steps))).fails
        if not is_repeatable:  # so that any other order would seem to help
            return Ordering("undecided", edges)
        escape = (
            self._last_escape(None) if self._evidence.evaluator.spec.behaviour.fairness else None
        )
        race = self._race(escape)
        if race and (escape is None or escape.number < race.first):
            escape = self._last_escape(race.due)
        chance = None
        with suppress(CheckerError), self._evaluator.work_limit(self._work):
            chance = escape and self._last_chance(escape, race)
        if race:
            return Ordering("race", edges, race, chance)
        found = Ordering("no swap", edges, None, chance, self._swapping.history_only)
        with suppress(CheckerError), self._evaluator.work_limit(self._work):
            found = replace(found, wipe=self._wipe())
            if not chance and self._is_sequential():
                found = replace(found, kind="sequential")
        return replace(found, kind="undecided") if self._trials.is_cut else found

    def _race(self, escape: Escape | None) -> Race | None:
        """Of several, the one in which the failure was decided last."""
        swapped, decisive = None, escape.number if escape else 0
        loop, last = self._evidence.loop, len(self._steps) - 1
        with self._trying():
            swapped = self._swapping.best(decisive, last if loop is None else loop)
        if swapped and swapped.first == decisive:
            return swapped
        if swapped and swapped.first < decisive and swapped.first in swapped.impossible:
            swapped = None
        race = swapped
        with self._trying(_FUTURES_SHARE):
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

        with suppress(CheckerError), self._evaluator.work_limit(self._work // _FUTURES_SHARE):
            futures = (
                CounterfactualGraph(self._evidence, is_the_rival) if rival else self._trials.futures
            )
            return futures.last_escape(self._overtaking.is_a_rival)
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
        """Each step was made possible by the one before, and no other work was under way."""
        evidence, steps = self._evidence, self._steps
        if evidence.loop is not None or not evidence.rerun.properties:
            return False
        for number, (step, following) in enumerate(pairwise(steps[1:]), 1):
            before = evidence.states[number - 1]
            if step.action == following.action:  # one name may hide several threads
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
        """What a restart loses, and the recovery does not put back."""
        evidence, states, last = self._evidence, self._evidence.states, len(self._steps) - 1
        if evidence.loop is not None or last < 3 or not evidence.rerun.properties:
            return None
        for i, name in enumerate(self._evaluator.spec.variables):
            reset = max((n for n in range(1, last) if states[n - 1][i] != states[n][i]), default=0)
            if not reset or states[reset][i] != states[0][i]:
                continue
            idle = [n for n in range(reset + 1, last) if i in evidence.dissection(n).assigned]
            kept = (*states[-2][:i], states[reset - 1][i], *states[-2][i + 1 :])
            with suppress(EvalError):  # the spec may have no such state
                if idle and not evidence.rerun.attempt(kept, [self._steps[last].action]).fails:
                    return Wipe(reset, idle[-1], name, brief(states[0][i]))
        return None
