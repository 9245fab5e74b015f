"""The second half of a proof's last stage: the encoding is tested against concrete steps.

An induction proves nothing if its encoded hypothesis leaves out a state that satisfies the
invariant, or its encoded transition leaves out a step. Z3 cannot notice either, so this module
asks two other implementations, as in translation validation. It takes the states and steps of the
kernel's random runs, and the evaluator's steps out of other states that satisfy the invariant,
reachable or not. Each must be allowed by the encoding, and must keep the invariant.

This is a test and not a proof: it sees only the states that it draws.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from schedcheck.backends.python.operators import IntegerOverflow
from schedcheck.backends.python.step import Step
from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.engines.smt.proof.certificate import Certificate, ProofRejected
from schedcheck.engines.smt.proof.neighbours import Neighbours
from schedcheck.engines.smt.proof.predicates import Predicate, Template
from schedcheck.engines.smt.proof.recheck import InductionStep
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.search.exhaustive import Question
from schedcheck.search.random_runs import Run, random_runs
from schedcheck.search.reference import broken_by
from schedcheck.steps.stepper import Stepper
from schedcheck.tla.errors import EvalError, LimitExceeded, OutOfResources, Unsupported
from schedcheck.tla.printing import brief
from schedcheck.tla.values import State, Value

_SEED = 1  # The learner saw the runs of seed 0.
# These say that the evaluator cannot tell. A proof with unbounded integers leaves overflow out.
_NO_ANSWER = (LimitExceeded, IntegerOverflow, OutOfResources, Unsupported)


class SpotCheck:
    """Raises `ProofRejected` at the first disagreement, and counts the steps that agreed."""

    def __init__(
        self, check: Check, certificate: Certificate, encoded: InductionStep, budget: SolverBudget
    ) -> None:
        self._check, self._certificate, self._encoded = check, certificate, encoded
        self._evaluator, self._chance = check.setup.evaluator, random.Random(_SEED)
        self._budget, self._solver_limit = budget, budget.spent + LIMITS.certifying.solver_work
        self._stepper = Stepper(self._evaluator, use_kernel=False)
        self._clauses = [clause for orbit in certificate.orbits for clause in orbit]
        self._truths = defaultdict[tuple[Template, State], dict[Predicate, bool]](dict)
        # Z3's questions are counted by action, first for the reached states and then for the
        # others.
        self._asked: Counter[str] = Counter()
        self.steps_compared = 0

    def run(self) -> None:
        reached = [*self._reached_states()]
        self._asked.clear()
        formulas = [self._evaluator.spec.behaviour.next]
        formulas += [formula for item in self._check.properties for formula in item.safety]
        neighbours = Neighbours(formulas, self._certificate.domains, self._chance)
        known = dict.fromkeys(reached)
        suggested = [
            *reached[:1],
            *islice(self._encoded.starts(), LIMITS.certifying.other_states // 4),
        ]
        meter, tried = self._evaluator.run.meter, set[State]()
        limit = meter.spent + LIMITS.certifying.evaluator_work
        for number in range(LIMITS.certifying.other_states):
            if meter.spent > limit or not (known or suggested[number:]):
                break
            state = suggested[number] if suggested[number:] else neighbours.of([*known])
            if state not in tried and self._try(state):
                known[state] = None
            tried.add(state)

    def _runs(self) -> Iterator[Run]:
        question = Question(self._check.properties, self._check.goal.deadlock)
        runs = random_runs(self._evaluator, question, _SEED)
        for length in LIMITS.certifying.run_lengths:
            try:
                yield runs.sample(length)
            except (LimitExceeded, OutOfResources, Unsupported):
                return  # The other states still get their turn.

    def _reached_states(self) -> Iterator[State]:
        for run in self._runs():
            if run.fails:
                raise ProofRejected(f"a run to {self._shown(run.steps[-1].state)} breaks it")
            for before, step in zip([None, *run.steps], run.steps, strict=False):
                if self._evaluator.allows(before and before.state, step.state):
                    if self._is_known_to_be_outside(step.state):
                        raise ProofRejected(f"a run reaches {self._shown(step.state)}, outside it")
                    yield step.state
                    if before is None:
                        self._compare([step.state], "Init")
                if before:
                    self._compare([before.state, step.state], step.action.name)

    def _is_known_to_be_outside(self, state: State) -> bool:
        try:
            with self._evaluator.work_limit(LIMITS.certifying.state_work):
                return not self._is_within_the_strengthening(state)
        except _NO_ANSWER:
            return False

    def _try(self, state: State) -> bool:
        """Follows the steps out of the state if it satisfies the invariant, and says whether."""
        try:
            with self._evaluator.work_limit(LIMITS.certifying.state_work):
                if not self._satisfies_the_invariant(state):
                    return False
                self._compare([state], "")
                self._follow([state])
        except _NO_ANSWER:
            return False
        return True

    def _satisfies_the_invariant(self, state: State) -> bool:
        evaluator = self._evaluator
        always = (formula for item in self._check.properties for formula in item.always)
        try:
            return (
                self._is_within_the_strengthening(state)
                and evaluator.allows(None, state)
                and all(evaluator.holds(formula, state) for formula in always)
            )
        except EvalError:
            return False

    def _is_within_the_strengthening(self, state: State) -> bool:
        domains = zip(self._certificate.domains, state, strict=True)
        if not all(domain.has(value) for domain, value in domains):
            return False
        truths: dict[Template, dict[Predicate, bool]] = {}

        def is_true(predicate: Predicate) -> bool:
            template = predicate.template
            if template not in truths:
                truths[template] = self._truths[template, template.view(state)]
            if predicate not in truths[template]:
                truths[template][predicate] = self._evaluate(predicate, state)
            return truths[template][predicate]

        self._evaluator.run.meter.spend(1 + len(self._clauses))
        return all(any(is_true(p) == sign for p, sign in clause) for clause in self._clauses)

    def _evaluate(self, predicate: Predicate, state: State) -> bool:
        template, args = predicate
        try:
            return self._evaluator.holds(template.node, state, (), template.bindings(args))
        except _NO_ANSWER:
            raise
        except EvalError:
            return False

    def _follow(self, path: list[State]) -> None:
        """Steps on from different states that satisfy the invariant. After k, the next must too."""
        evaluator, before, is_last = self._evaluator, path[-1], len(path) == self._certificate.k
        fault = ""
        try:
            steps = self._some_of_each_action(before)
            if not steps and self._check.goal.deadlock:
                fault = "is a deadlock"
            for step in steps if len(path) == 1 else steps[:1]:
                is_allowed = evaluator.allows(before, step.state)
                if broken_by(evaluator, self._check.properties, before, step.state) or (
                    is_allowed and not self._is_within_the_strengthening(step.state)
                ):
                    fault = f"leads out of it by {step.action}"
                    break
                self._compare([*path, step.state], step.action.name)
                if not is_last and is_allowed and step.state not in path:
                    self._follow([*path, step.state])
        except _NO_ANSWER:
            raise
        except EvalError as error:
            fault = f"meets an error ({error})"
        if fault and is_last:
            raise ProofRejected(f"{self._shown(before)} satisfies its invariant, and {fault}")

    def _some_of_each_action(self, state: State) -> list[Step]:
        by_action = defaultdict[str, list[Step]](list)
        found = self._stepper.steps(state, most=LIMITS.certifying.listed_steps)
        for step in found.steps or found.all():
            self._evaluator.run.meter.spend(len(state))
            by_action[step.action.name].append(step)
        steps = [
            step
            for own in by_action.values()
            for step in self._chance.sample(
                own, min(len(own), LIMITS.certifying.steps_of_an_action)
            )
        ]
        self._chance.shuffle(steps)
        return steps

    def _compare(self, states: Sequence[State], action: str) -> None:
        """Asks the encoding about a state or about steps, if it has not seen enough like them."""
        if self._budget.spent > self._solver_limit:
            is_wanted = not self._asked[action]
        else:
            is_rare = self._asked[action] < LIMITS.certifying.questions_for_an_action
            is_wanted = is_rare or self._asked.total() < LIMITS.certifying.questions
        if not is_wanted:
            return
        self._asked[action] += 1
        is_admitted = self._encoded.admits(states)
        self.steps_compared += bool(is_admitted and states[1:])
        if is_admitted is False:
            start = self._shown(states[-2] if states[1:] else states[0])
            missing = f"the step {action} from {start}" if states[1:] else f"the state {start}"
            raise ProofRejected(f"the encoding leaves out {missing}")

    def _shown(self, state: Sequence[Value]) -> str:
        named = zip(self._evaluator.spec.variables, state, strict=True)
        return f"[{', '.join(f'{name} |-> {brief(value)}' for name, value in named)}]"
