"""One attempt at a proof for every size, from the samples to the last stage."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.engines.smt.every_size import last_stage
from schedcheck.engines.smt.every_size.family import SizedCheck, SpecFamily
from schedcheck.engines.smt.every_size.learning.features import FeatureVocabulary
from schedcheck.engines.smt.every_size.learning.inference import Inference, domains_of
from schedcheck.engines.smt.every_size.learning.instance import Instance
from schedcheck.engines.smt.every_size.learning.learner import QuantifiedLearner
from schedcheck.engines.smt.every_size.learning.prover import InvariantSearch, Stuck
from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.instantiation import Refuter
from schedcheck.engines.smt.every_size.logic.solver import Context
from schedcheck.engines.smt.every_size.obligations import ParameterizedSystem, StateFormula
from schedcheck.engines.smt.every_size.samples import Sampled, growing, lopsided, sampled
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.expressions import FirstOrderTranslator
from schedcheck.engines.smt.every_size.translation.shapes import Domain, Shape
from schedcheck.engines.smt.proof.certificate import ProofRejected
from schedcheck.limits import LIMITS
from schedcheck.results import Progress
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.tree import Call, Const, Node, walk
from schedcheck.tla.values import ModelValue, State, Value, is_function, pairs


@dataclass
class Proved:
    """A proof that has passed its last stage, with what it rests on."""

    clauses: list[Node]  # These were learnt.
    lemmas: list[str]  # These of the user's were proved too.
    assumptions: list[Node]
    named: list[Value]  # Each open set is taken to have these of its members.
    checked_at: list[SizedCheck]
    unknowns: list[str]  # These definitions were not translated.


def named_members(family: SpecFamily, formulas: Sequence[Node]) -> list[Value]:
    """Returns the members of open sets that the formulas name, as through another constant."""
    pending = [node.value for node in walk(*formulas) if isinstance(node, Const)]
    found = set()
    while pending:
        if type(value := pending.pop()) is frozenset:
            pending += value
        elif is_function(value):
            pending += itertools.chain(*pairs(value))
        elif isinstance(value, str | ModelValue) and family.holder_of(value):
            found.add(value)
    return v.by_text(found)


class ProofAttempt:
    """Tries to prove a family's safety properties within a budget."""

    def __init__(self, family: SpecFamily, progress: Progress, work: int) -> None:
        self._family, self._progress, self._budget = family, progress, SolverBudget(work)
        check, behaviour = family.check, family.spec.behaviour
        self._lemmas = [StateFormula(*item) for item in check.lemma_formulas().items()]
        self._formulas = [behaviour.init, behaviour.next, *(x.node for x in self._lemmas)]
        self._formulas += [node for item in check.properties for node in item.safety]
        assumed = [node for node in family.spec.assumptions if family.is_open(node)]
        self.named = named_members(family, [*self._formulas, *assumed])
        self._unseen: SizedCheck | None = (
            None  # Nothing is learnt from it, so the last stage tests it.
        )
        self._larger: list[
            SizedCheck
        ] = []  # These sizes have no samples, but may have counterexamples.

    def run(self) -> Proved | Stuck | Sampled:
        """Returns a proof, an obligation that was not shown, or a failure at a claimed size.

        It raises `Unsupported` if the spec cannot be translated.
        """
        samples = self._samples()
        if isinstance(samples, Sampled):
            return samples
        with t.own_terms(self._budget):
            translator = FirstOrderTranslator(self._family, self._budget)
            for member in self.named:
                translator.member(member)
            domains = domains_of(self._family, translator, self._formulas)
            beyond: list[tuple[SizedCheck, Sequence[State]]] = []
            shapes = self._shapes(samples, domains, beyond)
            for _ in range(LIMITS.every_size.widenings):
                system = ParameterizedSystem(self._family, translator, shapes, domains)
                result = self._prove(system, samples, domains, beyond)
                # The samples may have missed a kind of value that the proof then came upon.
                if isinstance(result, Proved) or shapes == (
                    shapes := self._shapes(samples, domains, beyond)
                ):
                    break
            return result

    def _samples(self) -> list[Sampled] | Sampled:
        """Samples the smallest size, some that are a little larger, and one larger still."""
        limits, family, samples = LIMITS.every_size, self._family, list[Sampled]()
        self._progress("exploring small sizes")
        sizes = growing(family, self.named, limits.smallest_size)
        for turn, budget in enumerate(limits.samples):
            others = [*lopsided(family, self.named, samples[0].size, 1)] if turn == 1 else []
            if turn == 2:
                self._unseen = next(sizes, None)
            for size in others or sizes:
                found = sampled(size, *(own // (len(others) or 1) for own in budget))
                if found.failure and size.is_claimed:
                    return found
                if found.states and not found.failure:
                    samples.append(found)
                    if not others:
                        break
            else:
                if not others:
                    raise Unsupported("the ASSUMEs or Init allow too few small sizes to learn from")
        self._larger = list(itertools.islice(sizes, 1))
        # A limit such as a quota may be out of reach at every size below the given one.
        given = family.size({constant: constant.least for constant in family.scaling}, self.named)
        if given and not any(size.is_claimed for size in self._larger):
            self._larger.append(given)
        return samples

    def _shapes(
        self,
        samples: Sequence[Sampled],
        domains: Sequence[Domain],
        beyond: Sequence[tuple[SizedCheck, Sequence[State]]],
    ) -> list[Shape]:
        known = [*((sample.size, sample.states) for sample in samples), *beyond]
        inference, shapes = (
            Inference(list(dict.fromkeys(size for size, _ in known)), domains, samples[-1].size),
            [],
        )
        for index, symbol in enumerate(self._family.spec.parsed.variables):
            try:
                shapes.append(
                    inference.shape({(size, x[index]) for size, own in known for x in own})
                )
            except Unsupported as refusal:
                raise Unsupported(f"in {symbol.name}, {refusal.cause}", symbol.at) from None
        return shapes

    def _prove(
        self,
        system: ParameterizedSystem,
        samples: Sequence[Sampled],
        domains: Sequence[Domain],
        beyond: list[tuple[SizedCheck, Sequence[State]]],
    ) -> Proved | Stuck:
        context = Context(self._budget)
        refuter = Refuter(context, system.translator.background, LIMITS.every_size.generations)

        def new_learner() -> QuantifiedLearner:
            terms = [
                *(step.guard for step in system.steps),
                *map(system.hypothesis, system.properties),
            ]
            vocabulary = FeatureVocabulary(system, domains, self._formulas[1:])
            learner = QuantifiedLearner(vocabulary, samples, self._budget, t.has_sums(*terms))
            for size, states in beyond:
                learner.assume_reachable(size, states)
            return learner

        instances = [Instance(system, context, sample.size) for sample in samples]
        spares = [Instance(system, context, size) for size in self._larger]
        prover = InvariantSearch(system, new_learner, refuter, instances, spares, self._progress)
        for lemma in self._lemmas:
            prover.add_lemma(lemma)
        if stuck := prover.run():
            beyond += prover.beyond
            return stuck
        self._progress("checking the proof")
        invariant = prover.invariant()
        last_stage.check_obligations(system, refuter, invariant, prover.hints())
        assert self._unseen
        sizes = [samples[0].size, self._unseen]
        try:
            for size in sizes:
                last_stage.check_at(system, refuter, invariant, size)
        except ProofRejected:
            if size.is_claimed:
                raise
            # The invariant need not hold below the given size, although it nearly always does.
            learnt = [sample.size.values for sample in samples]
            larger = (x for x in growing(self._family, self.named) if x.values not in learnt)
            for size in (sizes := list(itertools.islice(larger, 2))):
                last_stage.check_at(system, refuter, invariant, size)
        own = {*system.properties, *self._lemmas}
        return Proved(
            [fact.node for fact in invariant if fact not in own],
            [lemma.name for lemma in self._lemmas if lemma in invariant],
            list(system.assumptions),
            self.named,
            sizes,
            [node.definition.name for node in system.translator.unknowns if isinstance(node, Call)],
        )
