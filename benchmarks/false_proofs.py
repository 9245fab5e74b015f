"""No spec that the explorer refutes is proved for every size.

The faulty specs are each bug.cfg with a safety bug, each faulty built-in design, and the mutants of
the fixed ones. Each is put to `prove --for-all`. That nearly always meets the bug while it samples,
which says nothing about the translation. So where the fixed spec has a proof, its invariant is also
offered for each faulty one, with no sampling and no explorer. Some obligation must then fail.

`schedulers` takes a folder like tests/cases/schedulers. The exit status is 1 after a false proof.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.for_all import SCHEDULERS
from benchmarks.measure import ROOT, print_table
from schedcheck.analyses.mutation.mutants import Mutant, Schema, mutants_of
from schedcheck.engines import smt
from schedcheck.engines.smt.every_size.family import SpecFamily
from schedcheck.engines.smt.every_size.last_stage import check_obligations
from schedcheck.engines.smt.every_size.learning.prover import Stuck
from schedcheck.engines.smt.every_size.logic.instantiation import Refuter
from schedcheck.engines.smt.every_size.logic.solver import Context
from schedcheck.engines.smt.every_size.obligations import ParameterizedSystem, StateFormula
from schedcheck.engines.smt.every_size.proof import ProofAttempt, Proved
from schedcheck.engines.smt.every_size.samples import Sampled
from schedcheck.engines.smt.every_size.translation.shapes import Domain
from schedcheck.engines.smt.proof.certificate import ProofRejected
from schedcheck.engines.smt.proof.exhaustion import exhausted, without_reductions
from schedcheck.limits import LIMITS
from schedcheck.plan import engines, targets
from schedcheck.plan.checks import Check, Goal
from schedcheck.plan.options import Options
from schedcheck.plan.planner import Planner
from schedcheck.records import replace
from schedcheck.tla.errors import CheckerError, Location, OutOfWork, Unsupported
from schedcheck.tla.nesting import room_to_recurse
from schedcheck.tla.tree import Node, Op, Rewrite

# For each model: a fixed design whose invariant is offered, if any, what is open, and the lemmas.
_MODELS = {
    "load-pull": (None, ["Nodes", "InitiallyAlive"], []),
    "gang": (None, ["Slots"], []),
    "pin": ("snapshot", ["Slots", "InitiallyAlive"], ["PinsFit"]),
    # Z3 does not show all its obligations from the whole invariant, without the search's hints.
    "partial-cancel": (None, ["Tree", "Offers"], []),
    "shrink-wait": (None, ["MaxDelay"], []),
    "terminate": ("repaired", ["NodeCount"], []),
}
_MUTATED = ("terminate",)  # The others' obligations take too long for hundreds of mutants.
_EXPLORED_STATES, _EXPLORER_WORK = 200_000, 100_000_000


class Swept(NamedTuple):
    """What became of the faulty variants of one spec."""

    verdicts: dict[str, str]  # These are the answers of `prove --for-all`.
    obligations: dict[str, str]  # With the fixed spec's invariant, each is "shown" or is not.

    @property
    def false_proofs(self) -> list[str]:
        answers = (*self.verdicts.items(), *self.obligations.items())
        return [name for name, answer in answers if answer in ("holds", "bounded", "shown")]


class _Offering(ProofAttempt):
    """Proves a fixed spec, and then offers its shapes and its invariant for the faulty ones."""

    def __init__(self, fixed: Check, faulty: Mapping[str, Check]) -> None:
        self._names, self._faulty = fixed.options.for_all, faulty
        self.answers: dict[str, str] = {}
        super().__init__(SpecFamily(fixed, self._names), lambda _: None, LIMITS.every_size.work)

    def _prove(
        self,
        system: ParameterizedSystem,
        samples: Sequence[Sampled],
        domains: Sequence[Domain],
        beyond: Any,
    ) -> Proved | Stuck:
        if isinstance(proof := super()._prove(system, samples, domains, beyond), Stuck):
            return proof
        translator = system.translator
        clauses = [*self._lemmas, *(StateFormula("a clause", x) for x in proof.clauses)]
        # One refuter serves all, since a fault leaves most obligations as they were.
        generations = LIMITS.every_size.generations
        refuter = Refuter(Context(self._budget), translator.background, generations)

        def answer(check: Check) -> str:
            self._budget.limit = self._budget.spent + LIMITS.every_size.work
            try:
                own = ParameterizedSystem(
                    SpecFamily(check, self._names), translator, system.shapes, domains
                )
                pairs = zip(own.properties, system.properties, strict=False)
                own.corollaries = {new for new, old in pairs if old in system.corollaries}
                check_obligations(own, refuter, clauses, {})
            except ProofRejected:
                return "not shown"
            except (Unsupported, OutOfWork):
                return "given up"
            return "shown"

        assert answer(self._family.given) == "shown", "a rejection would then mean nothing"
        self.answers = {name: answer(check) for name, check in self._faulty.items()}
        return proof


def _applied(mutant: Mutant) -> Rewrite:
    """Returns a rewrite that makes the one change for good, with no switch."""

    def rewrite(at: Location, node: Node) -> Node:
        switched = Schema([mutant])(at, node)
        if switched is node or not isinstance(switched, Op):
            return node
        if mutant.kind != "skip":
            return switched.args[1]
        target, choice = switched.args
        assert isinstance(choice, Op)
        return Op(at, switched.name, (target, choice.args[1]))

    return rewrite


def mutated(check: Check) -> dict[str, Check]:
    return {
        mutant.name: replace(check, setup=replace(check.setup, rewrite=_applied(mutant)))
        for mutant in mutants_of([check.setup.spec])
    }


@room_to_recurse()
def sweep(fixed: Check | None, variants: Mapping[str, Check]) -> Swept:
    """Tries those variants in which the explorer finds a violation of safety, or an error."""
    faulty = {
        name: check
        for name, check in variants.items()
        if exhausted(without_reductions(check), _EXPLORED_STATES, _EXPLORER_WORK).failure
    }
    verdicts = {name: _verdict(check) for name, check in faulty.items()}
    if fixed is None:
        return Swept(verdicts, {})
    offering = _Offering(fixed, faulty)
    try:
        offering.run()
    except (Unsupported, OutOfWork):
        return Swept(verdicts, {})  # The fixed spec has no proof, and so no invariant to offer.
    return Swept(verdicts, offering.answers)


def _verdict(check: Check) -> str:
    try:
        outcome = smt.prove(check, lambda _: None)
    except CheckerError:
        return "error"
    # A proof that only the last stage stopped is a false one too.
    return "shown" if "failed its last check" in outcome.message else outcome.verdict


def _checks(path: Path, names: Sequence[str], out: Path, **given: Any) -> dict[str, Check]:
    """Returns a check for each design, which expects all its properties to hold."""
    options = Options(engine=engines.PROVE, for_all=tuple(names), out=out, **given)
    planner, found = Planner(targets.load(path), options), {}
    for design in planner.designs:
        own = [check for check in planner.checks(design) if check.goal.expects != "reached"]
        claims = tuple(dict.fromkeys(claim for check in own for claim in check.goal.claims))
        goal = Goal("holds", claims, any(check.goal.deadlock for check in own))
        found[own[0].setup.design or ""] = replace(own[0], goal=goal)
    return found


def _schedulers(folder: Path, out: Path) -> Iterator[tuple[str, Swept]]:
    for name, constant in SCHEDULERS.items():
        if (module := folder / f"{name}.tla").exists():
            fixed, bug = (
                _checks(module, [constant], out, config=module.with_name(config))[""]
                for config in ("fixed.cfg", "bug.cfg")
            )
            yield module.parent.name, sweep(fixed, {"bug.cfg": bug, **mutated(fixed)})


def _designs(models: Sequence[str], out: Path) -> Iterator[tuple[str, Swept]]:
    for model in models:
        design, names, lemmas = _MODELS[model]
        checks = _checks(ROOT / "spec" / model / "schedcheck.toml", names, out, lemmas=(*lemmas,))
        if design is None:
            yield model, sweep(None, checks)
            continue
        # Each design is asked for just what the fixed one promises.
        broken, goal = (
            checks[design].setup.model.manifest.designs[design].violates,
            checks[design].goal,
        )
        goal = replace(goal, claims=tuple(own for own in goal.claims if own.label not in broken))
        checks = {name: replace(check, goal=goal) for name, check in checks.items()}
        mutants = mutated(checks[design]) if model in _MUTATED else {}
        yield model, sweep(checks[design], checks | mutants)


def _tally(answers: Mapping[str, str]) -> str:
    counts = Counter(answers.values()).most_common()
    return ", ".join(f"{count} {answer}" for answer, count in counts) or "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(dest="job", required=True)
    jobs.add_parser("schedulers").add_argument("folder", type=Path)
    jobs.add_parser("designs").add_argument("models", nargs="*", default=list(_MODELS))
    given, wrong = parser.parse_args(), list[str]()

    def rows(out: Path) -> Iterator[tuple[object, ...]]:
        is_built_in = given.job == "designs"
        for name, swept in (
            _designs(given.models, out) if is_built_in else _schedulers(given.folder, out)
        ):
            wrong.extend(f"{name}: {variant}" for variant in swept.false_proofs)
            yield name, len(swept.verdicts), _tally(swept.verdicts), _tally(swept.obligations)

    with tempfile.TemporaryDirectory() as out:
        print_table(["Spec", "Faulty", "`prove --for-all`", "Obligations alone"], rows(Path(out)))
    print(f"{len(wrong)} false proofs, in {time.process_time():.0f} s of CPU", *wrong, sep="\n")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
