"""Strengthening the properties until they are inductive at every size.

An obligation is first tried at a small size. A counterexample to induction there gets a clause
that rules out its first state, and that clause brings obligations of its own. If no clause can, the
fact that the step broke is dropped, as in Houdini. Only the facts that some obligation needs are
proved. Once all are settled at the small size, each is tried at the other samples' sizes, and then
for every size.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from schedcheck.engines.smt.every_size.family import SizedCheck
from schedcheck.engines.smt.every_size.learning.instance import Instance
from schedcheck.engines.smt.every_size.learning.learner import Clause, QuantifiedLearner, formula
from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.instantiation import Refuter
from schedcheck.engines.smt.every_size.obligations import (
    ParameterizedSystem,
    StateFormula,
    VerificationCondition,
)
from schedcheck.limits import LIMITS
from schedcheck.results import Progress
from schedcheck.tla.errors import EvalError, Unsupported
from schedcheck.tla.values import State


class Stuck(NamedTuple):
    """This obligation was not shown. It has a state if some size has a counterexample."""

    obligation: VerificationCondition
    size: SizedCheck | None = None
    state: State | None = None
    lacking: StateFormula | None = (
        None  # The obligation had rested on this, which could not be proved.
    )


@dataclass(eq=False)
class _Task:
    """An obligation, and how far its proof has got."""

    obligation: VerificationCondition
    owner: StateFormula | None  # The obligation goes away if this fact is dropped.
    needs: list[StateFormula] | None = (
        None  # It seems to follow from these. None means not yet known.
    )
    lost: StateFormula | None = None  # It needed this fact, which was dropped.
    is_shown: bool = False  # It is shown for every size, and not only for a small one.


class InvariantSearch:
    """Searches for an inductive invariant of one system."""

    def __init__(
        self,
        system: ParameterizedSystem,
        new_learner: Callable[[], QuantifiedLearner],
        refuter: Refuter,
        instances: Sequence[Instance],
        spares: Sequence[Instance],
        progress: Progress,
    ) -> None:
        self._system, self._new_learner, self._refuter = system, new_learner, refuter
        self._instances, self._spares, self._progress = instances, spares, progress
        self._facts = list(system.properties)
        self._lemmas: list[StateFormula] = []
        self._clauses: dict[StateFormula, Clause] = {}
        for fact in self._facts[::-1] if self._facts[1:] else ():
            self._try_as_a_corollary(fact)
        required = [own for fact in self._facts for own in system.obligations_of(fact)]
        required += system.other_obligations
        self._required = [_Task(own, None) for own in required]
        self._tasks: dict[StateFormula, list[_Task]] = {fact: [] for fact in self._facts}
        self.beyond: list[
            tuple[SizedCheck, Sequence[State]]
        ] = []  # No clause keeps these states out.

    def _try_as_a_corollary(self, fact: StateFormula) -> None:
        """Spares a property its steps' obligations, if the other properties imply it."""
        system = self._system
        system.corollaries.add(fact)
        obligations = [
            own
            for each in self._facts
            if each in system.corollaries
            for own in system.obligations_of(each)
        ]
        trials = itertools.product(self._instances, obligations)
        if any(at.needed(own, self._facts) is None for at, own in trials) or any(
            system.refuted(self._refuter, own, self._facts) is None for own in obligations
        ):
            system.corollaries.remove(fact)

    @cached_property
    def _learner(self) -> QuantifiedLearner:
        """It is made on first use, since properties that are already inductive need no clause."""
        return self._new_learner()

    def add_lemma(self, lemma: StateFormula) -> None:
        self._system.hypothesis(lemma)  # This refuses one that cannot be translated.
        self._facts.append(lemma)
        self._lemmas.append(lemma)

    def _tasks_of(self, fact: StateFormula) -> list[_Task]:
        if fact not in self._tasks:
            self._tasks[fact] = [_Task(own, fact) for own in self._system.obligations_of(fact)]
        return self._tasks[fact]

    def _needed(self) -> Iterator[_Task]:
        """Yields the tasks that the proof rests on so far, those of the newest facts last."""
        seen = {lemma for lemma in self._lemmas if lemma in self._facts}
        tasks = [
            *self._required,
            *(t for x in self._lemmas if x in seen for t in self._tasks_of(x)),
        ]
        for task in tasks:  # The list grows meanwhile.
            yield task
            for fact in task.needs or ():
                if fact not in seen:
                    seen.add(fact)
                    tasks += self._tasks_of(fact)

    def invariant(self) -> list[StateFormula]:
        used = {fact for task in self._needed() for fact in task.needs or ()}
        used |= {*self._system.properties, *self._lemmas}
        return [fact for fact in self._facts if fact in used]

    def hints(self) -> dict[VerificationCondition, list[StateFormula]]:
        return {task.obligation: task.needs or [] for task in self._needed()}

    def run(self) -> Stuck | None:
        """Returns None once every obligation is shown."""
        while True:
            if task := next((task for task in self._needed() if task.needs is None), None):
                stuck = self._try_at(self._instances[0], task)
            elif task := next((task for task in self._needed() if not task.is_shown), None):
                stuck = self._try_everywhere(task)
            else:
                return None
            if stuck and task.owner is None:
                return stuck._replace(lacking=task.lost)
            if stuck and task.owner:
                self._drop(task.owner)

    def _try_at(self, instance: Instance, task: _Task) -> Stuck | None:
        task.needs = instance.needed(task.obligation, self._facts)
        return self._rule_out(instance, task.obligation) if task.needs is None else None

    def _try_everywhere(self, task: _Task) -> Stuck | None:
        self._progress(f"proving {len(self.invariant())} clauses for every size")
        obligation = task.obligation
        needed = dict.fromkeys(task.needs or ())
        # Facts that have needed no clause are most likely inductive, and larger sizes are slow.
        # Z3's own instantiation loses less to a needless fact than to one that is missing.
        likely = self._facts if self._refuter.z3_leads else list(needed)
        if not self._clauses and self._show(task, likely):
            return None
        # A counterexample at one size is found much sooner than a failure at all of them.
        for instance in self._instances[1:]:
            if (own := instance.needed(obligation, list(needed))) is None:
                own = instance.needed(obligation, self._facts)
            if own is None:
                task.needs = None
                return self._rule_out(instance, obligation)
            needed |= dict.fromkeys(own)
        for facts in (list(needed), self._facts):
            if self._show(task, facts):
                return None
            # A larger size is slow, so it is tried only now.
            for spare in self._spares:
                if spare.needed(obligation, self._facts) is None:
                    task.needs = None
                    return self._rule_out(spare, obligation)
        return Stuck(obligation)

    def _show(self, task: _Task, facts: Sequence[StateFormula]) -> bool:
        """Says whether the obligation is shown to follow from these facts at every size."""
        if (used := self._system.refuted(self._refuter, task.obligation, facts)) is not None:
            task.needs, task.is_shown = used, True
        return used is not None

    def _rule_out(self, instance: Instance, obligation: VerificationCondition) -> Stuck | None:
        size, transition, learner = instance.size, obligation.transition, self._learner
        if transition.kind == "start":
            return Stuck(obligation, size)
        self._progress(f"learning, with {len(self._facts)} clauses so far")
        state, relevant = instance.counterexample(), _variables(obligation)
        while True:
            clause = learner.clause(size, state, relevant)
            if clause is None:
                self._take_for_reachable(size, state)
                return Stuck(obligation, size, state)
            if self._add(clause):
                return None
            learner.dropped.add(clause)

    def _add(self, clause: Clause) -> bool:
        """Says whether the clause is new and can be translated."""
        if clause in self._clauses.values():
            return False
        fact = StateFormula("a learnt clause", formula(clause, self._learner.features))
        self._clauses[fact] = clause
        try:
            self._tasks_of(fact)
        except Unsupported:
            return False
        self._facts.append(fact)
        return True

    def _take_for_reachable(self, size: SizedCheck, state: State) -> None:
        """Adds a state that no clause rules out to the samples, with some that follow it.

        Any inductive invariant that can be learnt holds in that state, and so in those too.
        """
        evaluator, found = size.check.setup.evaluator, {state: None}
        states, most = [state], LIMITS.every_size.assumed_states
        try:
            for before in states:  # The list grows meanwhile.
                for after in itertools.islice(evaluator.successors(before), most):
                    if after not in found and len(found) < most:
                        found[after] = None
                        states.append(after)
        except EvalError:
            del states[1:]
        self.beyond.append((size, states))
        self._learner.assume_reachable(size, states)

    def _drop(self, fact: StateFormula) -> None:
        self._facts.remove(fact)
        if fact in self._clauses:
            self._learner.dropped.add(self._clauses[fact])
        for task in itertools.chain(self._required, *self._tasks.values()):
            if task.needs and fact in task.needs:
                task.needs, task.is_shown, task.lost = None, False, fact


def _variables(obligation: VerificationCondition) -> set[int]:
    """Returns the variables that an obligation reads. Their symbols' names start with the index."""
    terms = t.subterms(obligation.transition.guard, obligation.conclusion)
    names = (term.data.partition(":")[0] for term in terms if term.kind == "symbol")
    return {int(name) for name in names if name.isdigit()}
