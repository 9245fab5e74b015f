"""Trying mutants on one design. The spec is compiled once, and searched with each switch on."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from schedcheck.analyses.mutation.mutants import Mutant, Schema
from schedcheck.backends.graph import Graph
from schedcheck.backends.native.library import Halt
from schedcheck.backends.native.system import Halted, Kernel
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check, Setup
from schedcheck.records import replace
from schedcheck.search.exhaustive import Answer, Question, Search, too_many_states
from schedcheck.search.extra_search import Effort, extra_search
from schedcheck.search.fairness import excluded_by_fairness
from schedcheck.search.reference import DEADLOCK, Exploration, FailingRun
from schedcheck.search.soundness.reductions import argument_for
from schedcheck.tla.errors import CheckerError, EvalError, InputError, LimitExceeded, Unsupported
from schedcheck.trace.confirm import confirm


class Effect(NamedTuple):
    """What a mutant does to one design."""

    kind: Literal["same", "removes", "adds", "undecided", "noticed"]
    by: str | None = None  # This property notices it.
    how: str = ""
    doubt: str = ""  # It says why a property may notice it all the same.


class _ReferenceSearch:
    """Stands in for a `Search`, where there is no kernel or the spec is beyond it."""

    graph: Graph

    def __init__(self, evaluator: Evaluator, questions: Sequence[Question]) -> None:
        self._evaluator, self._questions = evaluator, questions
        self.switch = evaluator.switch

    def answers(self, most_states: int) -> Iterator[tuple[int, Answer]]:
        for index, question in enumerate(self._questions):
            search = Exploration(self._evaluator, *question, keeps_steps=not index)
            self.graph = self.graph if index else search
            search.include_liveness()
            search.run(lambda: search.distinct_states > most_states)  # noqa: B023
            yield index, search.violation if search.is_finished else too_many_states(most_states)


class _Steps:
    """A graph's steps, to compare with those of a later search."""

    def __init__(self, graph: Graph) -> None:
        keys, counts = graph.identities(), graph.counts
        self._targets = {
            key: frozenset([keys[target] for target in graph.successors(number)])
            for number, key in enumerate(keys)
        }
        self._targets[None] = frozenset(keys[: counts.initial])

    def effect_of(self, other: "_Steps") -> Effect:
        if other._targets == self._targets:
            return Effect("same")
        known, nothing = self._targets, frozenset[object]()
        is_part = all(after <= known.get(key, nothing) for key, after in other._targets.items())
        return Effect("removes" if is_part else "adds")


def _soundly_reduced(checks: Sequence[Check], schema: Schema) -> tuple[Setup, str]:
    """The setup with the mutants in, less any reduction that is not shown sound for them all.

    A VIEW stays if the spec seems endless without it. The text then says why it is in doubt.
    """
    plain = checks[0].setup
    if not all(check.may_use_symmetry for check in checks):
        plain = plain.without("SYMMETRY")
    mutated = replace(plain, rewrite=schema)
    properties = [item for check in checks for item in replace(check, setup=mutated).properties]
    argument = argument_for(mutated.evaluator, properties)
    if argument.unsettled("SYMMETRY"):
        plain, mutated = plain.without("SYMMETRY"), mutated.without("SYMMETRY")
    if not (doubt := argument.unsettled("VIEW")):
        return mutated, ""
    effort = Effort(most_work=LIMITS.running.mutation_unviewed_work)
    found = extra_search(plain.without("VIEW").evaluator, Question([], False), effort)
    if found.is_finished and found.states <= LIMITS.running.mutation_states:
        return mutated.without("VIEW"), ""
    return mutated, f"The VIEW is not shown to be sound: {doubt.obstacle}."


class Trial:
    """Tries mutants against one design's checks. It raises if the spec itself fails those."""

    def __init__(self, checks: Sequence[Check], mutants: Sequence[Mutant]) -> None:
        # The properties that should hold come first, since a search ends when one does not.
        self._checks = sorted(checks, key=lambda check: check.goal.expects != "holds")
        self._questions = [Question(c.properties, c.goal.deadlock) for c in self._checks]
        self._schema, setup = Schema(mutants), checks[0].setup
        setup.evaluator.check_assumptions()
        setup, self._doubt = _soundly_reduced(checks, self._schema)
        self._evaluator = setup.evaluator
        self._search, self._kernel = self._new_search()
        behaviour = checks[0].setup.spec.behaviour
        if noticed := self._noticed(LIMITS.running.mutation_states):
            cause = f"the spec fails before any change: {noticed.how}. Run check first."
            raise InputError(cause, behaviour.next.at)
        if not (states := self._search.graph.counts.distinct):
            raise InputError("no initial state", behaviour.init.at)
        if isinstance(self._search, Search) and not setup.spec.constraint_names:
            exclusion = excluded_by_fairness(self._search)
            if exclusion and exclusion.is_total:
                raise InputError("no run satisfies the fairness. Run check first.", exclusion.at)
        self._steps = _Steps(self._search.graph)
        limits = LIMITS.running
        self._most_states = limits.mutant_growth * states + limits.mutant_spare_states
        self._most_work = limits.mutant_spare_work + limits.mutant_work_growth * (
            self._kernel.allow_work() if self._kernel else 0
        )

    def _new_search(self) -> tuple[Search | _ReferenceSearch, Kernel | None]:
        evaluator, questions = self._evaluator, self._questions
        try:
            kernel = Kernel(evaluator.spec)
            return Search(kernel, evaluator, questions, keeps_steps=True, leading=1), kernel
        except Unsupported:
            return _ReferenceSearch(evaluator, questions), None

    def effect(self, mutant: Mutant) -> Effect:
        """Raises `Halted` if memory runs out, which leaves the trial of no more use."""
        self._search.switch(self._schema.switches[mutant])
        if self._kernel:
            self._kernel.allow_work(self._most_work)
        try:
            noticed = self._noticed(self._most_states)
            if noticed:
                return noticed
            return self._steps.effect_of(_Steps(self._search.graph))._replace(doubt=self._doubt)
        except Halted as halt:
            if halt.why is not Halt.OUT_OF_WORK:
                raise
            growth = LIMITS.running.mutant_work_growth
            return Effect("undecided", None, f"it takes over {growth} times the spec's work")
        except CheckerError as error:
            if isinstance(error, EvalError) and not isinstance(error, LimitExceeded):
                return Effect("noticed", None, f"the spec then has an error ({error.cause})")
            return Effect("undecided", None, error.cause)

    def _noticed(self, most_states: int) -> Effect | None:
        answers: dict[int, Answer] = {}
        for index, answer in self._search.answers(most_states):
            answers[index] = answer
            if index == 0 and isinstance(answer, FailingRun):
                return self._confirmed(answer)
            if index == 0 and isinstance(answer, CheckerError):
                raise answer
        for index, check in enumerate(self._checks[1:], 1):
            if isinstance(answer := answers[index], CheckerError):
                raise answer
            if answer is None:
                label = check.goal.label
                return Effect("noticed", label, f"{label} is no longer {check.goal.expects}")
        return None

    def _confirmed(self, violation: FailingRun) -> Effect:
        name = confirm(
            self._evaluator, violation.states, *self._questions[0], violation.loop
        ).property
        return Effect(
            "noticed", name, "it deadlocks" if name == DEADLOCK else f"{name} is violated"
        )
