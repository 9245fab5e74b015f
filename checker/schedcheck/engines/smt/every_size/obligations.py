"""What has to be shown of an invariant, as formulas that mean the same at every size.

An invariant is a list of facts. Each obligation says that the facts in an arbitrary state, and the
guard of one transition, imply one conclusion. If all are valid, then by induction on the length of
a run every fact holds in every reachable state, at every size that the ASSUMEs allow.

A corollary is a fact that need not be shown step by step. It follows in any state from the facts
that are not corollaries.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from schedcheck.engines.smt.every_size.family import SizedCheck, SpecFamily
from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.instantiation import Refuter
from schedcheck.engines.smt.every_size.logic.terms import INT, Term
from schedcheck.engines.smt.every_size.translation import sets, shapes
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.actions import Actions, TranslatedBranch
from schedcheck.engines.smt.every_size.translation.errors import ErrorCondition
from schedcheck.engines.smt.every_size.translation.expressions import (
    FirstOrderTranslator,
    conjuncts,
    open_value,
)
from schedcheck.engines.smt.every_size.translation.scopes import Scope, SymbolicState
from schedcheck.engines.smt.every_size.translation.shapes import Domain, Shape
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.tree import Node
from schedcheck.tla.values import Value as Concrete


@dataclass(frozen=True, eq=False)
class GuardedTransition:
    """One branch of `Init` or of `Next`: its guard, and the state that it leads to.

    The kind "state" takes no step. It is for a claim about the arbitrary state itself.
    """

    kind: Literal["start", "step", "state"]
    name: str
    guard: Term
    after: SymbolicState


@dataclass(frozen=True, eq=False)
class StateFormula:
    """A fact is a formula about one state: a property, a user's lemma, or a learnt clause."""

    name: str
    node: Node


class VerificationCondition(NamedTuple):
    """The conclusion must hold after the transition."""

    transition: GuardedTransition
    conclusion: Term
    claim: str  # This is the conclusion in words.
    is_of_a_corollary: bool = False

    def __str__(self) -> str:
        when = {"start": " at the start", "step": f" after {self.transition.name}", "state": ""}
        return self.claim + when[self.transition.kind]


class ParameterizedSystem:
    """Holds the transitions of a family, from an arbitrary state of the given shapes."""

    def __init__(
        self,
        family: SpecFamily,
        translator: FirstOrderTranslator,
        variables: Sequence[Shape],
        domains: Sequence[Domain],
    ) -> None:
        self.family, self.translator, self.shapes = family, translator, variables
        self.now = tuple(shapes.arbitrary(s, f"{i}:") for i, s in enumerate(variables))
        self.state = GuardedTransition("state", "", t.TRUE, self.now)
        self._truths: dict[tuple[Node, GuardedTransition], Term] = {}
        self._members: dict[SizedCheck, dict[Concrete, Term]] = {}
        self._errors: list[tuple[GuardedTransition, ErrorCondition]] = []
        behaviour = family.spec.behaviour
        nothing = GuardedTransition("start", "Init", t.TRUE, ())
        self.starts = [self._ground("start", b) for b in self._branches(behaviour.init, nothing)]
        branches = self._branches(behaviour.next, self.state)
        self.steps = [self._ground("step", branch) for branch in branches]
        if self._has_subsets and family.check.goal.deadlock:
            # The symbol for a subset may be any, so it cannot show that some subset allows a step.
            with translator.errors.apart():  # These are among the errors of the other branches.
                singly, scope = Actions(translator, picks_singletons=True), Scope({}, self.now)
                branches += singly.branches(behaviour.next, scope, TranslatedBranch(""))
        self._can_step = t.any_of(t.exists(b.parameters, b.guard) for b in branches)
        self.properties = [
            StateFormula(item.name, part)
            for item in family.check.properties
            for node in item.always
            for part in conjuncts(node)
        ]
        self.corollaries: set[StateFormula] = set()  # Any choice of these is sound.
        self.assumptions: dict[Node, Term] = {}
        for node in family.spec.assumptions:
            parts = [self._assumed(part) for part in conjuncts(node) if family.is_open(part)]
            if any(parts):
                self.assumptions[node] = t.all_of(filter(None, parts))
        self._counts: list[Term] = []
        self._sizes = list(self._facts_about_sizes(domains))

    def _branches(self, action: Node, origin: GuardedTransition) -> list[TranslatedBranch]:
        errors, variables = self.translator.errors, self.family.spec.variables
        with errors.apart() as found:
            scope = Scope({}, origin.after)
            actions = Actions(self.translator)
            branches = actions.branches(action, scope, TranslatedBranch(""))
            self._has_subsets = actions.has_subsets
            for branch, (index, name) in itertools.product(branches, enumerate(variables)):
                if index not in branch.after:
                    errors.note(branch.guard, f"{branch.name or 'Init'} gives {name} no value")
        self._errors += [(origin, error) for error in found]
        return [branch for branch in branches if len(branch.after) == len(variables)]

    def _ground(
        self, kind: Literal["start", "step"], branch: TranslatedBranch
    ) -> GuardedTransition:
        """Replaces a branch's parameters by unknown constants.

        All branches use the same constants, so the solver can reuse its instances of quantifiers.
        """
        constants = {
            name: t.symbol(f"parameter {index}", name.sort)
            for index, name in enumerate(branch.parameters)
        }
        after = tuple(
            old if branch.after[index] is old else v.substituted(branch.after[index], constants)
            for index, old in enumerate(self.now)
        )
        name = "Init" if kind == "start" else branch.name or "Next"
        return GuardedTransition(kind, name, t.substitute(branch.guard, constants), after)

    def _assumed(self, node: Node) -> Term | None:
        try:
            with self.translator.errors.apart() as errors:
                holds = self.translator.test(node, Scope({}))
        except Unsupported:
            return None  # The proof does without it, and so covers more.
        return t.implies(t.all_of(error.is_absent() for error in errors), holds)

    def _facts_about_sizes(self, domains: Sequence[Domain]) -> Iterator[Term]:
        """Yields the open constants' least values, and records the sizes of the domains."""
        operators, background = self.translator.operators, self.translator.background
        for constant in self.family.constants:
            if constant.kind == "function":
                continue
            value, least = open_value(constant), t.literal(constant.least)
            if constant.kind == "integer":
                yield t.at_most(least, operators.number(value))
            elif constant.base:
                yield t.any_of(t.exists(names, is_in) for names, is_in, _ in operators.each(value))
            else:
                ((names, is_member, _),) = sets.members(operators.listed(value))
                size = t.total(names, is_member, t.ONE)
                background[names[0].sort,].append(t.at_most(least, size))
                self._counts.append(t.at_most(least, size))
        for domain in domains:
            if ends := sets.ends({v.Hole(domain.sort): domain.entry}):
                hole = t.variable(INT)
                size = t.total([hole], domain.entry.has([hole]), t.ONE)
                background[INT,].append(t.equal(size, sets.width(*ends)))

    def premises(self) -> list[Term]:
        """Returns what is true of the constants at every size that is claimed."""
        named = itertools.combinations(self.translator.named.values(), 2)
        differ = (t.negation(t.equal(a, b)) for a, b in named if a.sort == b.sort)
        return [t.all_of([*self._sizes, *differ]), *self.assumptions.values()]

    def lifted(self, value: Concrete, size: SizedCheck) -> v.Value:
        """Returns a value of one size, with a literal for each member of an open set."""
        if size not in self._members:
            self._members[size] = {
                member: t.literal(number, shapes.sort_of(constant))
                for constant, members in size.values.items()
                if constant.is_a_sort
                for number, member in enumerate(v.by_text(members))
            }
        return v.lifted(value, self._members[size].get)

    def unknowns_at(self, size: SizedCheck) -> Term:
        """Says that each open function and unknown definition has its value of this size."""
        evaluator = size.check.setup.evaluator
        return t.all_of(
            v.are_equal(unknown, self.lifted(evaluator.value(size.closed(node)), size))
            for node, unknown in self.translator.unknowns.items()
        )

    def truth(self, node: Node, transition: GuardedTransition) -> Term:
        """Returns the condition that the formula is TRUE after the transition, with no error."""
        if (node, transition) not in self._truths:
            self._truths[node, transition] = self._holds(node, Scope({}, transition.after))
        return self._truths[node, transition]

    def _holds(self, node: Node, scope: Scope) -> Term:
        with self.translator.errors.apart() as errors:
            holds = self.translator.test(node, scope)
        return t.both(holds, *(error.is_absent() for error in errors))

    def hypothesis(self, fact: StateFormula) -> Term:
        return self.truth(fact.node, self.state)

    def obligations_of(self, fact: StateFormula) -> Iterator[VerificationCondition]:
        """Yields what shows that the fact holds at the start, and is kept."""
        before = t.conjuncts(self.hypothesis(fact))
        if fact in self.corollaries:
            yield from (
                VerificationCondition(self.state, x, f"{fact.name} holds", True) for x in before
            )
            return
        for transition in (*self.starts, *self.steps):
            parts = t.conjuncts(self.truth(fact.node, transition))
            new = [part for part in parts if transition.kind == "start" or part not in before]
            # Each sum multiplies the facts that a question needs, so such a part stands alone.
            alone = [part for part in new if t.has_sums(part)]
            for conclusion in (t.all_of(part for part in new if part not in alone), *alone):
                if conclusion is not t.TRUE:
                    yield VerificationCondition(transition, conclusion, f"{fact.name} holds")

    @cached_property
    def other_obligations(self) -> list[VerificationCondition]:
        """These show the shapes, the absence of errors and deadlock, and the other properties."""
        return [own for own in self._other_obligations() if own.conclusion is not t.TRUE]

    def _other_obligations(self) -> Iterator[VerificationCondition]:
        check, variables = self.family.check, self.family.spec.variables
        for origin, error in dict.fromkeys(self._errors):
            yield VerificationCondition(
                origin, error.is_absent(), f'{error.at} never fails with "{error.cause}"'
            )
        for transition in (*self.starts, *self.steps):
            for index, (value, shape) in enumerate(zip(transition.after, self.shapes, strict=True)):
                if value is not self.now[index]:
                    claim = f"{variables[index]} keeps the kind of value that it has at small sizes"
                    yield VerificationCondition(transition, shapes.fits(value, shape), claim)
        for item in check.properties:
            for node, start in itertools.product(item.initially, self.starts):
                yield VerificationCondition(start, self.truth(node, start), f"{item.name} holds")
            for node, step in itertools.product(item.each_step, self.steps):
                scope = Scope({}, self.now, dict(enumerate(step.after)))
                yield VerificationCondition(step, self._holds(node, scope), f"{item.name} holds")
        if check.goal.deadlock:
            yield VerificationCondition(self.state, self._can_step, "some step is possible")

    def usable(
        self, obligation: VerificationCondition, facts: Sequence[StateFormula]
    ) -> list[StateFormula]:
        """Returns those of the facts that may be taken for granted in showing the obligation."""
        if obligation.is_of_a_corollary:
            return [fact for fact in facts if fact not in self.corollaries]
        return [] if obligation.transition.kind == "start" else list(facts)

    def refuted(
        self, refuter: Refuter, obligation: VerificationCondition, facts: Sequence[StateFormula]
    ) -> list[StateFormula] | None:
        """Returns some of the facts from which the obligation follows at every size, or None."""
        transition, conclusion = obligation.transition, obligation.conclusion
        facts = self.usable(obligation, facts)
        # A step may need some number of nodes, even where the spec counts nothing.
        sizes = self._counts if conclusion is self._can_step else []
        question = [t.negation(conclusion), transition.guard, *self.premises(), *sizes]
        core = refuter.refute([*question, *map(self.hypothesis, facts)])
        return None if core is None else [fact for fact in facts if self.hypothesis(fact) in core]
