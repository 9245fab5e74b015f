"""Strengthening the properties until they are inductive.

The loop is guided by counterexamples to induction, as IC3 is, but takes its clauses from samples of
reachable states, as DistAI and endive do. A failed induction step starts in some state. If a clause
that every sample satisfies rules that state out, the clause is added. If none does, the state is
taken for reachable, and the clauses that its step breaks are dropped, as in Houdini. If the step
leaves a variable's abstract domain, that is widened.

What stays true: an attempt succeeds only when every property, every domain and every clause that
their proofs used has been shown to hold at the start and to be kept by each step.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.backends.smt.encoding.circuit import Lit, Valuation
from schedcheck.backends.smt.encoding.problems import Problem
from schedcheck.backends.smt.encoding.symbolic import concrete
from schedcheck.backends.smt.solver import NO_LIMIT, TooHard
from schedcheck.engines.smt.proof.abstract_domains import AbstractDomain, DomainEncoder
from schedcheck.engines.smt.proof.bounds import capacities, queue_bounds
from schedcheck.engines.smt.proof.certificate import Certificate
from schedcheck.engines.smt.proof.frames import InductionFrame
from schedcheck.engines.smt.proof.induction import Induction
from schedcheck.engines.smt.proof.learner import Learner, affordable
from schedcheck.engines.smt.proof.predicates import (
    Clause,
    Orbit,
    Predicate,
    Template,
    few_enough,
    value_or_none,
)
from schedcheck.engines.smt.proof.relevance import Relevance
from schedcheck.engines.smt.proof.state_parts import field_names, parts_of
from schedcheck.engines.smt.proof.vocabulary import Vocabulary, widening_thresholds
from schedcheck.engines.smt.system import System
from schedcheck.engines.smt.unrolling import NeedsDeeperRecursion
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.results import Progress
from schedcheck.tla.values import FALSE, State


@dataclass(frozen=True)
class CounterexampleToInduction:
    """A step that breaks something, from states that satisfy the invariant but need not be
    reachable.
    """

    broken: str | Problem
    states: list[State]


class _Failure(NamedTuple):
    example: Valuation
    lit: Lit
    broken: str | Problem | None = None  # None for a clause or a domain
    has_a_step: bool = True
    orbit: Orbit = ()


class Prover:
    """The present guess at an invariant: an abstract domain for each variable, and clauses."""

    def __init__(
        self,
        check: Check,
        recursion_factor: int,
        progress: Progress,
        budget: SolverBudget,
    ) -> None:
        """The lemmas and the spec's other invariants may help. Each is proved, or left out."""
        setup, hints = check.setup, check.lemma_formulas()
        others = [claim for claim in setup.claims if claim not in check.goal.claims]
        hints |= {c.label: formula for c in others for formula in setup.property(c).always[:1]}
        self._check, self._recursion_factor, self._progress = check, recursion_factor, progress
        self._evaluator, self._budget = check.setup.evaluator, budget
        spec = check.setup.spec
        safety = [formula for item in check.properties for formula in item.safety]
        self._formulas = [*safety, *hints.values(), spec.behaviour.next, *spec.constraints]
        self._thresholds = widening_thresholds(
            self._evaluator, [*self._formulas, spec.behaviour.init]
        )
        self._hints: dict[Clause, str] = {
            ((Predicate(Template(node)), True),): name for name, node in hints.items()
        }
        self._fields = field_names(spec.behaviour)
        self._domains = [AbstractDomain() for _ in spec.variables]
        self._widenings: Counter[int] = Counter()
        self._orbits: list[Orbit] = []
        self._rejected: set[Clause] = set()
        self._depths: dict[Clause, int] = {}  # how many clauses lie between it and a property
        self._abandoned: list[list[Clause]] = []
        self._allows_long_chains = False
        self._guesses: list[Orbit] = []
        self._bounds_queues = False
        self._needed: list[Orbit] | None = None  # by the proof, once there is one
        self.learner: Learner | None = None
        self._relevance: Relevance | None = None
        # These hints were dropped, each with its counterexample to induction if it has one.
        self.lost_hints: dict[str, CounterexampleToInduction | None] = {}
        self.false_hints: set[str] = set()  # The evaluator has seen a real run break these.
        self.too_hard: dict[str, None] = {}  # the properties that have been put off
        self.last_counterexample: CounterexampleToInduction | None = None

    def clauses(self) -> list[Clause]:
        """Returns the learnt clauses. Of a finished proof, it returns only those that the proof
        used.
        """
        orbits = self._orbits if self._needed is None else self._needed
        return [clause for orbit in orbits for clause in orbit if clause not in self._hints]

    def certificate(self, k: int) -> Certificate:
        """What the last attempt, which succeeded, claims to have proved."""
        assert self._needed is not None
        return Certificate(k, self._domains, self._needed)

    def templates(self, samples: Sequence[State]) -> list[Template]:
        vocabulary = Vocabulary(self._evaluator, samples, self._thresholds)
        return vocabulary.templates(self._formulas, self._domains)

    def adopt(self, guesses: Sequence[Orbit]) -> None:
        self._guesses += guesses
        self._orbits += guesses

    def guess_bounds(self, steps: Sequence[tuple[State, State]]) -> None:
        """Adds guesses at how long the queues get, and at how much each node holds."""
        parts = parts_of(self._evaluator.spec, self._domains)
        queues = [*queue_bounds(self._evaluator, parts, steps)]
        self._bounds_queues = bool(queues)
        for template in (*queues, *capacities(self._evaluator, self._formulas, parts)):
            cases = product(*template.ranges)
            self.adopt([tuple(((Predicate(template, args), True),) for args in cases)])

    @property
    def _limits_depth(self) -> bool:
        """Long chains of clauses are abandoned, until that has been done too often."""
        return not self._allows_long_chains and len(self._abandoned) < LIMITS.learning.backtracks

    def _depth(self, failure: _Failure) -> int:
        return self._depths.get(failure.orbit[0], 0) if failure.orbit else 0

    def observe(self, samples: Sequence[State]) -> None:
        """Widens the abstract domains until they have all these states."""
        for index, domain in enumerate(self._domains):
            for value in dict.fromkeys(state[index] for state in samples):
                domain.include(value)
            domain.share_among_entries(self._fields)

    def learn_from(self, samples: Sequence[State], is_for_any_size: bool = False) -> None:
        """Sets up the learner, which will offer only clauses that hold in these states."""
        for index, times in self._widenings.items():
            if times > LIMITS.learning.eager_widenings:  # an invariant may yet keep it narrow
                self._domains[index] = AbstractDomain()
        self._widenings.clear()
        self.observe(samples)
        wanted = [t for t in self.templates(samples) if not (is_for_any_size and t.is_of_this_size)]
        evaluator, templates = self._evaluator, few_enough(wanted)
        self.learner = Learner(
            evaluator,
            affordable(evaluator, templates, samples, LIMITS.learning.predicate_work),
            self._budget,
        )
        self.learner.add_samples(samples)
        # A guess that was dropped may have lacked only the clauses that can now be learnt.
        self._rejected.clear()
        self._orbits += [orbit for orbit in self._guesses if orbit not in self._orbits]

    def attempt(self, k: int) -> bool:
        """Whether the properties are k-inductive. The caller checks the certificate."""
        learnt = [orbit for orbit in self._orbits if orbit[0] not in self._hints]
        # The learner knows the other invariants, and takes up only those that it needs.
        is_learning = k == 1 and self.learner is not None
        lemmas = {claim.label for claim in self._check.lemmas}
        hints = [(c,) for c, name in self._hints.items() if name in lemmas or not is_learning]
        self._orbits = hints + learnt
        self.lost_hints = {}
        while True:
            self._relevance = None
            induction = Induction(
                System(self._check, self._recursion_factor), self._domains, k, self._budget
            )
            if (is_proved := self._strengthen(induction, k)) is not None:
                return is_proved

    def _strengthen(self, induction: Induction, k: int) -> bool | None:
        """Returns whether the proof succeeded, or None if a domain was widened and it must start
        again.
        """
        while True:
            self._progress(f"{k}-induction with {sum(map(len, self._orbits))} clauses")
            if start := induction.bad_start(self._orbits):
                if escaped := self._accept(induction, *start, None):
                    return self._widen(induction, *start, escaped)
                continue
            failure = self._next_failure(induction)
            if failure is None:
                self._needed = induction.needed(self._orbits)
                return True
            example, last = failure.example, induction.frames[-1]
            frames = induction.frames if failure.has_a_step else induction.frames[:-1]
            states = [frame.value(example) for frame in frames]
            if failure.broken is not None:
                self.last_counterexample = CounterexampleToInduction(failure.broken, states)
            escaped = [i for i, lit in enumerate(induction.escapes) if example(lit)]
            eager = [
                index
                for index in escaped
                if self._widenings[index] < LIMITS.learning.eager_widenings
            ]
            if eager and failure.broken is None:
                return self._widen(induction, last, example, eager)
            # Widening is cheap, so it is preferred to any clause that is not already inductive.
            must_be_inductive = failure.broken is None and any(
                self._widenings[index] < LIMITS.learning.widenings // 2 for index in escaped
            )
            is_too_deep = (
                self._limits_depth and self._depth(failure) >= LIMITS.learning.clause_chain
            )
            if k == 1 and self._rule_out(
                induction, failure, states[0], must_be_inductive or is_too_deep
            ):
                continue
            if k == 1 and is_too_deep and not escaped:
                self._backtrack(last, failure)
                induction.unsettle()
                continue
            if isinstance(failure.broken, Problem) and failure.broken.kind == "recursion":
                raise NeedsDeeperRecursion(failure.broken.at)
            if failure.broken is not None:
                return False
            if not must_be_inductive:
                self._accept(induction, last, example, states)
            if escaped:
                name = self._check.setup.spec.variables[index := escaped[0]]
                bound = self._domains[index].exceeded_bound(states[-1][index], name) or f"on {name}"
                self.last_counterexample = CounterexampleToInduction(
                    f"the guessed bound {bound}", states
                )
                return self._widen(induction, last, example, escaped)

    def _next_failure(self, induction: Induction) -> _Failure | None:
        """Returns a step that breaks something, or None if all is proved.

        The domains are asked about first, since widening one forces a new translation. A hard
        question is put off: another may fail sooner, or its answer may make this one easy.
        """
        orbits = self._orbits
        lemmas = [orbit for orbit in orbits if orbit[0] in self._hints]
        for conflicts in (*LIMITS.proof.conflict_rounds, NO_LIMIT):
            for (name, lit, has_a_step), orbit in induction.open_questions(orbits, lemmas):
                try:
                    if example := induction.settle(lit, orbits, conflicts):
                        return _Failure(example, lit, name, has_a_step, orbit)
                    self.too_hard.pop(str(name), None)
                except TooHard:
                    self.too_hard |= {name: None} if isinstance(name, str) else {}
                    if conflicts == NO_LIMIT:
                        raise
        return None

    def _rule_out(
        self, induction: Induction, failure: _Failure, state: State, must_be_inductive: bool
    ) -> bool:
        """Adds a clause that excludes the state, if the learner has one. It prefers an inductive
        one.
        """
        learner, first = self.learner, induction.frames[0]
        if learner is None:
            return False
        if self._relevance is None:
            lits = [first.literal(predicate, True) for predicate in learner.predicates]
            self._relevance = Relevance(induction.system.circuit, lits)
        preferred = self._relevance.to(failure.lit, failure.example)
        abandoned = self._abandoned if self._limits_depth else []
        known, choice = self._rejected.union(*self._orbits, *abandoned), None
        for clause in islice(
            learner.excluding(state, preferred, known), LIMITS.learning.candidate_clauses
        ):
            # The translation may be unable to tell what the evaluator can.
            if failure.example(first.orbit((clause,), True)):
                self._rejected.add(clause)
                continue
            orbit = tuple(item for item in learner.orbit(clause) if item not in known)
            try:
                if inductive := self._inductive_part(induction, orbit):
                    choice = inductive
                    break
                choice = None if must_be_inductive else choice or orbit
            except TooHard:
                self._rejected.update(orbit)
        self._orbits += [choice] if choice else []
        self._depths.update(dict.fromkeys(choice or (), self._depth(failure) + 1))
        if choice is None and not must_be_inductive and self._abandoned and self._limits_depth:
            self._allows_long_chains = True  # What was abandoned may be needed after all.
            return self._rule_out(induction, failure, state, must_be_inductive)
        return choice is not None

    def _inductive_part(self, induction: Induction, orbit: Orbit) -> Orbit:
        """The clauses that are inductive relative to the known ones, if the first is among them."""
        first, last = orbit[0], induction.frames[-1]
        for asked in (orbit[:1], None):
            while example := induction.example(
                [*self._orbits, orbit],
                induction.breaks(asked or orbit),
                LIMITS.proof.easy_conflicts,
            ):
                orbit = tuple(clause for clause in orbit if example(last.clause(clause)))
                if orbit[:1] != (first,):
                    return ()
        return orbit

    def _backtrack(self, frame: InductionFrame, failure: _Failure) -> None:
        """Gives up a guess that rests on too many others, so that another can be tried."""
        self._abandoned.append([c for c in failure.orbit if not failure.example(frame.clause(c))])
        kept = ((c for c in orbit if c not in self._abandoned[-1]) for orbit in self._orbits)
        self._orbits = [orbit for orbit in map(tuple, kept) if orbit]

    def _accept(
        self,
        induction: Induction,
        frame: InductionFrame,
        example: Valuation,
        run: list[State] | None,
    ) -> list[int]:
        """Takes the state for a sample. Returns the variables whose domains it does not fit."""
        learner = self.learner
        if learner:
            learner.add_samples([frame.value(example)])

        def survives(clause: Clause) -> bool:
            is_true = bool(example(frame.clause(clause)))
            if not is_true and clause in self._hints:
                name = self._hints[clause]
                self.lost_hints[name] = CounterexampleToInduction(name, run) if run else None
                ((predicate, _),), state = clause, frame.value(example)
                if (
                    not run
                    and value_or_none(self._evaluator, predicate.template.node, state) is FALSE
                ):
                    self.false_hints.add(name)
            elif not is_true:
                self._rejected.add(clause)
            return is_true

        kept = [(tuple(filter(survives, orbit)), orbit) for orbit in self._orbits]
        # If one clause of an adopted guess fails, its whole orbit goes, which saves a question for
        # each node.
        self._orbits = [
            rest for rest, orbit in kept if rest == orbit or (rest and orbit not in self._guesses)
        ]
        induction.unsettle()
        return [i for i in range(len(self._domains)) if not example(frame.fits(self._domains, i))]

    def _widen(
        self, induction: Induction, frame: InductionFrame, example: Valuation, variables: list[int]
    ) -> bool | None:
        domains = self._domains
        encoder = DomainEncoder(induction.system.translator.values, domains)
        # Translating again is slow, so every other variable that can leave its domain is widened
        # now too, as long as it has eager widenings left.
        is_a_step = frame is induction.frames[-1]
        eager = [
            i
            for i in range(len(domains))
            if is_a_step and self._widenings[i] < LIMITS.learning.eager_widenings
        ]
        for index in dict.fromkeys(variables + eager):
            found = example if index in variables else induction.further_escape(self._orbits, index)
            self._widenings[index] += found is not None
            if self._widenings[index] > LIMITS.learning.widenings:
                return False
            for _ in range(LIMITS.learning.parts_widened):
                if found is None:
                    break
                value = concrete(frame.state[index], found)
                encoder.widen(domains[index], value, frame.state[index], self._thresholds)
                if self._bounds_queues:
                    domains[index].lengthen(value)
                domains[index].share_among_entries(self._fields)
                found = induction.further_escape(self._orbits, index) if is_a_step else None
        return None
