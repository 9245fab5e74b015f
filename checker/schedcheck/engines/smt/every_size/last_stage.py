"""The last stage of a proof for every size. Of the search, only the invariant counts here.

1. It derives the obligations again, and has each shown from the invariant alone.
2. At two sizes, one of which nothing was learnt from, the explorer checks the properties and the
   invariant. It shares no code with the translation.
3. At the same sizes, the formulas must allow the evaluator's steps, and its values for the parts of
   the spec. A wrong translation or a wrong lemma shows as a contradiction where there is none.
"""

import itertools
import random
from collections.abc import Mapping, Sequence
from functools import partial

from schedcheck.engines.smt.every_size.family import OpenConstant, SizedCheck
from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.instantiation import Refuter
from schedcheck.engines.smt.every_size.logic.terms import Term
from schedcheck.engines.smt.every_size.obligations import (
    GuardedTransition,
    ParameterizedSystem,
    StateFormula,
    VerificationCondition,
)
from schedcheck.engines.smt.every_size.samples import sampled
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.expressions import open_value
from schedcheck.engines.smt.every_size.translation.scopes import Scope, SymbolicState
from schedcheck.engines.smt.every_size.translation.sets import is_described
from schedcheck.engines.smt.proof.certificate import ProofRejected
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.tla.errors import EvalError, LimitExceeded, Unsupported
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import CURRENT, Node, Var, walk
from schedcheck.tla.values import State, Value


def check_obligations(
    system: ParameterizedSystem,
    refuter: Refuter,
    invariant: Sequence[StateFormula],
    hints: Mapping[VerificationCondition, Sequence[StateFormula]],
) -> None:
    """Raises `ProofRejected` unless every obligation follows from the invariant.

    A hint says which facts to try first for an obligation, so a wrong one only costs time.
    """
    facts = list(dict.fromkeys([*system.properties, *invariant]))
    obligations = [own for fact in facts for own in system.obligations_of(fact)]
    for obligation in (*obligations, *system.other_obligations):
        hinted = [fact for fact in hints.get(obligation, facts) if fact in facts]
        if all(system.refuted(refuter, obligation, own) is None for own in (hinted, facts)):
            raise ProofRejected(f"it was not shown again that {obligation}")


def check_at(
    system: ParameterizedSystem,
    refuter: Refuter,
    invariant: Sequence[StateFormula],
    size: SizedCheck,
) -> None:
    """Makes checks 2 and 3 at one size, and raises `ProofRejected` if either fails."""
    limits = LIMITS.every_size
    always = tuple(size.closed(fact.node) for fact in invariant if fact not in system.properties)
    given = (
        *size.check.given,
        Property("the invariant", system.family.spec.behaviour.next.at, always=always),
    )
    with_invariant = SizedCheck(replace(size.check, given=given), size.values)
    found = sampled(with_invariant, limits.checked_states, limits.checked_samples)
    if found.failure:
        raise ProofRejected(f"with {size}, a run breaks a property or the invariant")
    comparison, pick = Comparison(system, refuter, size), random.Random(0)
    evaluator = size.check.setup.evaluator
    for state in itertools.islice(evaluator.initial_states(), 1):
        comparison.must_allow(None, state, system.starts, invariant)
    steps: dict[str, list[tuple[State, State]]] = {}
    for state in pick.sample(found.states, min(len(found.states), limits.stepped_states)):
        for step in itertools.islice(evaluator.steps(state), limits.stepped_states):
            steps.setdefault(step.action.name, []).append((state, step.state))
    for own in itertools.islice(steps.values(), limits.compared_actions):
        for state, after in pick.sample(own, min(len(own), limits.compared_steps)):
            comparison.must_allow(state, after, system.steps, invariant)


class Comparison:
    """Asks whether concrete steps at one size contradict the formulas."""

    def __init__(self, system: ParameterizedSystem, refuter: Refuter, size: SizedCheck) -> None:
        self._system, self._size = system, size
        # The background facts that are filed under sorts say that the sets have at least their
        # given sizes. That is false at a smaller size, so they are left out there.
        facts = refuter.background.items()
        background = {key: own for key, own in facts if size.is_claimed or isinstance(key, str)}
        self._refuter = Refuter(refuter.context, background, LIMITS.every_size.compared_generations)
        self._refuter.lead_of_z3 = refuter.lead_of_z3  # This tests the way that the proof took.
        self._lifted = partial(system.lifted, size=size)
        named = system.translator.named.items()
        self._constants = [v.are_equal(v.scalar(term), self._lifted(x)) for x, term in named]
        self._constants.append(system.unknowns_at(size))
        self._constants += (
            self._has_the_value(c, value)
            for c, value in size.values.items()
            if c.kind != "function"
        )
        spec, properties = system.family.spec, (fact.node for fact in system.properties)
        parts = (
            x for x in walk(spec.behaviour.next, *properties) if x.reads == CURRENT and not x.free
        )
        self._parts = [x for x in parts if not isinstance(x, Var)][
            : LIMITS.every_size.compared_parts
        ]
        self._values: dict[Node, tuple[v.Value, Term]] = {}

    def _has_the_value(self, constant: OpenConstant, value: Value) -> Term:
        operators, whole = self._system.translator.operators, open_value(constant)
        if not constant.base:
            return v.are_equal(whole, self._lifted(value))
        subsets = [self._lifted(subset) for subset in v.by_text(value)]
        return t.all_of(operators.contains(whole, subset) for subset in subsets)

    def agrees(self, node: Node, state: State) -> Term:
        """Returns a formula: the expression has the evaluator's value, or a noted error occurs."""
        translator = self._system.translator
        try:
            if node not in self._values:
                with translator.errors.apart() as errors:
                    value = translator.value(node, Scope({}, self._system.now))
                self._values[node] = value, t.all_of(error.is_absent() for error in errors)
            value, has_no_error = self._values[node]
            if is_described(value):
                return t.TRUE
            evaluator = self._size.check.setup.evaluator
            expected = self._lifted(evaluator.value(self._size.closed(node), state))
            return t.implies(has_no_error, v.are_equal(value, expected))
        except (Unsupported, LimitExceeded):
            return t.TRUE  # This part cannot be compared by itself.
        except EvalError:
            return t.negation(has_no_error)

    def is_possible(self, state: State | None, formulas: Sequence[Term]) -> bool:
        """Says whether the formulas may hold at this size, if the arbitrary state is that one."""
        question = [*self._constants, *formulas]
        question += [] if state is None else [self._are(self._system.now, state)]
        question += self._system.premises() if self._size.is_claimed else []
        return self._refuter.refute(question) is None

    def _are(self, symbolic: SymbolicState, state: State) -> Term:
        pairs = zip(symbolic, state, strict=True)
        return t.all_of(v.are_equal(own, self._lifted(x)) for own, x in pairs)

    def must_allow(
        self,
        state: State | None,
        after: State,
        ways: Sequence[GuardedTransition],
        invariant: Sequence[StateFormula],
    ) -> None:
        question = [t.any_of(t.both(way.guard, self._are(way.after, after)) for way in ways)]
        if state is not None:
            question += map(self._system.hypothesis, invariant)
            question += (self.agrees(node, state) for node in self._parts)
        if not self.is_possible(state, question):
            what = "an initial state" if state is None else "a step"
            raise ProofRejected(f"with {self._size}, the formulas rule out {what} of the evaluator")
