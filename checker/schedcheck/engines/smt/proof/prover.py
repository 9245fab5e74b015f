"""Looking for an inductive invariant.

Each failed induction step starts in a state. Either a clause that agrees with the samples rules
that state out, or the state counts as a sample itself, and what its step breaks is given up.
Nothing is assumed in the end that the last round did not prove.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

from schedcheck.backends.smt.budget import Budget
from schedcheck.backends.smt.encoding.circuit import Lit, Valuation
from schedcheck.backends.smt.encoding.problems import Problem
from schedcheck.backends.smt.encoding.symbolic import concrete
from schedcheck.backends.smt.solver import NO_LIMIT, TooHard
from schedcheck.engines.smt.proof.bounds import capacities, queue_bounds
from schedcheck.engines.smt.proof.certificate import Certificate
from schedcheck.engines.smt.proof.frames import Frame
from schedcheck.engines.smt.proof.induction import EASY_CONFLICTS, Induction
from schedcheck.engines.smt.proof.learner import Learner, affordable
from schedcheck.engines.smt.proof.places import field_names, places_of
from schedcheck.engines.smt.proof.predicates import Clause, Orbit, Predicate, Template, few_enough
from schedcheck.engines.smt.proof.relevance import Relevance
from schedcheck.engines.smt.proof.shapes import Shape, ShapeEncoder
from schedcheck.engines.smt.proof.vocabulary import Vocabulary, landmarks
from schedcheck.engines.smt.system import System
from schedcheck.engines.smt.unrolling import NeedsDeeperRecursion
from schedcheck.model.checks import Check
from schedcheck.results import Progress
from schedcheck.tla.values import State

_EAGER_WIDENINGS = 2  # of a variable's shape, before an invariant is sought that keeps it
_MAX_WIDENINGS = 12
_MAX_PARTS_WIDENED = 20  # of one variable, before the next translation
_CLAUSES_TO_WEIGH = 12
_MAX_DEPTH, _MAX_BACKTRACKS = 2, 12
_CONFLICTS = (EASY_CONFLICTS, 50_000, 500_000, NO_LIMIT)  # in each round of questions
_PREDICATE_WORK = 6_000_000  # to evaluate them all on the samples


@dataclass(frozen=True)
class CounterexampleToInduction:
    """Its states need not be reachable."""

    broken: str | Problem
    states: list[State]


class _Failure(NamedTuple):
    example: Valuation
    lit: Lit
    broken: str | Problem | None = None  # None for a clause or a shape
    has_a_step: bool = True
    orbit: Orbit = ()


class Prover:
    def __init__(
        self,
        check: Check,
        recursion_factor: int,
        progress: Progress,
        budget: Budget,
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
        self._landmarks = landmarks(self._evaluator, [*self._formulas, spec.behaviour.init])
        self._hints: dict[Clause, str] = {
            ((Predicate(Template(node)), True),): name for name, node in hints.items()
        }
        self._fields = field_names(spec.behaviour)
        self._shapes = [Shape() for _ in spec.variables]
        self._widenings: Counter[int] = Counter()
        self._orbits: list[Orbit] = []
        self._rejected: set[Clause] = set()
        self._depths: dict[Clause, int] = {}  # how many clauses lie between it and a property
        self._abandoned: list[list[Clause]] = []
        self._guesses: list[Orbit] = []
        self._bounds_queues = False
        self._needed: list[Orbit] | None = None  # by the proof, once there is one
        self.learner: Learner | None = None
        self._relevance: Relevance | None = None
        # None where a real run breaks it.
        self.lost_hints: dict[str, CounterexampleToInduction | None] = {}
        self.too_hard: dict[str, None] = {}  # the properties that have been put off
        self.last_counterexample: CounterexampleToInduction | None = None

    def clauses(self) -> list[Clause]:
        """Those that were learnt, and of a finished proof only those that it rests on."""
        orbits = self._orbits if self._needed is None else self._needed
        return [clause for orbit in orbits for clause in orbit if clause not in self._hints]

    def certificate(self, k: int) -> Certificate:
        """What the last attempt, which succeeded, claims to have proved."""
        assert self._needed is not None
        return Certificate(k, self._shapes, self._needed)

    def templates(self, samples: Sequence[State]) -> list[Template]:
        vocabulary = Vocabulary(self._evaluator, samples, self._landmarks)
        return vocabulary.templates(self._formulas, self._shapes)

    def adopt(self, guesses: Sequence[Orbit]) -> None:
        self._guesses += guesses
        self._orbits += guesses

    def guess_bounds(self, steps: Sequence[tuple[State, State]]) -> None:
        """On queues, and on what each node holds."""
        places = places_of(self._evaluator.spec, self._shapes)
        queues = [*queue_bounds(self._evaluator, places, steps)]
        self._bounds_queues = bool(queues)
        for template in (*queues, *capacities(self._evaluator, self._formulas, places)):
            cases = product(*template.domains)
            self.adopt([tuple(((Predicate(template, args), True),) for args in cases)])

    @property
    def _limits_depth(self) -> bool:
        """Long chains of clauses are abandoned, until that has been done too often."""
        return len(self._abandoned) < _MAX_BACKTRACKS

    def _depth(self, failure: _Failure) -> int:
        return self._depths.get(failure.orbit[0], 0) if failure.orbit else 0

    def observe(self, samples: Sequence[State]) -> None:
        for index, shape in enumerate(self._shapes):
            for value in dict.fromkeys(state[index] for state in samples):
                shape.include(value)
            shape.level(self._fields)

    def learn_from(self, samples: Sequence[State], is_for_any_size: bool = False) -> None:
        for index, times in self._widenings.items():
            if times > _EAGER_WIDENINGS:  # an invariant may yet keep it narrow
                self._shapes[index] = Shape()
        self._widenings.clear()
        self.observe(samples)
        wanted = [t for t in self.templates(samples) if not (is_for_any_size and t.is_of_this_size)]
        evaluator, templates = self._evaluator, few_enough(wanted)
        self.learner = Learner(
            evaluator, affordable(evaluator, templates, samples, _PREDICATE_WORK), self._budget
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
                System(self._check, self._recursion_factor), self._shapes, k, self._budget
            )
            if (is_proved := self._strengthen(induction, k)) is not None:
                return is_proved

    def _strengthen(self, induction: Induction, k: int) -> bool | None:
        """None once a shape has changed."""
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
            eager = [index for index in escaped if self._widenings[index] < _EAGER_WIDENINGS]
            if eager and failure.broken is None:
                return self._widen(induction, last, example, eager)
            # Widening is cheap, so a clause must be sure to pay before it is preferred.
            must_be_inductive = failure.broken is None and any(
                self._widenings[index] < _MAX_WIDENINGS // 2 for index in escaped
            )
            is_too_deep = self._limits_depth and self._depth(failure) >= _MAX_DEPTH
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
                bound = self._shapes[index].lack(states[-1][index], name) or f"on {name}"
                self.last_counterexample = CounterexampleToInduction(
                    f"the guessed bound {bound}", states
                )
                return self._widen(induction, last, example, escaped)

    def _next_failure(self, induction: Induction) -> _Failure | None:
        """Shapes come first, since a new one starts the translation again.

        A hard question is put off: another may fail sooner, or its answer may make this one easy.
        """
        orbits = self._orbits
        lemmas = [orbit for orbit in orbits if orbit[0] in self._hints]
        for conflicts in _CONFLICTS:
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
        learner, first = self.learner, induction.frames[0]
        if learner is None:
            return False
        if self._relevance is None:
            lits = [first.literal(predicate, True) for predicate in learner.predicates]
            self._relevance = Relevance(induction.system.circuit, lits)
        preferred = self._relevance.to(failure.lit, failure.example)
        known, choice = (
            self._rejected.union(*self._orbits, *self._abandoned * self._limits_depth),
            None,
        )
        for clause in islice(learner.excluding(state, preferred, known), _CLAUSES_TO_WEIGH):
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
            self._abandoned += [[]] * _MAX_BACKTRACKS  # what was abandoned may be needed after all
            return self._rule_out(induction, failure, state, must_be_inductive)
        return choice is not None

    def _inductive_part(self, induction: Induction, orbit: Orbit) -> Orbit:
        """The clauses that are inductive relative to the known ones, if the first is among them."""
        first, last = orbit[0], induction.frames[-1]
        for asked in (orbit[:1], None):
            while example := induction.example(
                [*self._orbits, orbit], induction.breaks(asked or orbit), EASY_CONFLICTS
            ):
                orbit = tuple(clause for clause in orbit if example(last.clause(clause)))
                if orbit[:1] != (first,):
                    return ()
        return orbit

    def _backtrack(self, frame: Frame, failure: _Failure) -> None:
        """Gives up a guess that rests on too many others, so that another can be tried."""
        self._abandoned.append([c for c in failure.orbit if not failure.example(frame.clause(c))])
        kept = ((c for c in orbit if c not in self._abandoned[-1]) for orbit in self._orbits)
        self._orbits = [orbit for orbit in map(tuple, kept) if orbit]

    def _accept(
        self, induction: Induction, frame: Frame, example: Valuation, run: list[State] | None
    ) -> list[int]:
        """Takes the state for a sample. Returns the variables whose shapes it does not fit."""
        learner = self.learner
        if learner:
            learner.add_samples([frame.value(example)])

        def survives(clause: Clause) -> bool:
            is_true = bool(example(frame.clause(clause)))
            if not is_true and clause in self._hints:
                name = self._hints[clause]
                self.lost_hints[name] = CounterexampleToInduction(name, run) if run else None
            elif not is_true:
                self._rejected.add(clause)
            return is_true

        kept = [(tuple(filter(survives, orbit)), orbit) for orbit in self._orbits]
        # What is false of one node is false of the others, and each would take a question.
        self._orbits = [
            rest for rest, orbit in kept if rest == orbit or (rest and orbit not in self._guesses)
        ]
        induction.unsettle()
        return [i for i in range(len(self._shapes)) if not example(frame.fits(self._shapes, i))]

    def _widen(
        self, induction: Induction, frame: Frame, example: Valuation, variables: list[int]
    ) -> bool | None:
        shapes = self._shapes
        encoder = ShapeEncoder(induction.system.translator.values, shapes)
        # Translating again is slow, so every variable that may still be widened freely is.
        is_a_step = frame is induction.frames[-1]
        eager = [
            i for i in range(len(shapes)) if is_a_step and self._widenings[i] < _EAGER_WIDENINGS
        ]
        for index in dict.fromkeys(variables + eager):
            found = example if index in variables else induction.further_escape(self._orbits, index)
            self._widenings[index] += found is not None
            if self._widenings[index] > _MAX_WIDENINGS:
                return False
            for _ in range(_MAX_PARTS_WIDENED):
                if found is None:
                    break
                value = concrete(frame.state[index], found)
                encoder.widen(shapes[index], value, frame.state[index], self._landmarks)
                if self._bounds_queues:
                    shapes[index].lengthen(value)
                shapes[index].level(self._fields)
                found = induction.further_escape(self._orbits, index) if is_a_step else None
        return None
