"""`schedcheck mutate`: each mutant meets one design after another, until a property notices it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from schedcheck.analyses.mutation.mutants import Mutant, mutants_of
from schedcheck.analyses.mutation.trial import Fate, try_mutants
from schedcheck.model.checks import Check
from schedcheck.results import Outcome, Result, Verdict
from schedcheck.run.batches import Lost
from schedcheck.run.execution import Job
from schedcheck.run.pool import Pool, single_task
from schedcheck.tla.errors import CheckerError, InputError

_WORST_LAST = ("same", "removes", "adds", "undecided", "noticed")
_EFFECTS = {
    "same": "It changes no step at this size, so no property can notice it.",
    "removes": "No property notices the steps that it takes away.",
    "adds": "No property notices the steps that it adds.",
}


def mutate(entries: Sequence[Job | Result], pool: Pool) -> list[Result]:
    results = [entry for entry in entries if isinstance(entry, Result)]
    by_model: dict[int, dict[str | None, list[Check]]] = {}
    for check in (entry.check for entry in entries if isinstance(entry, Job)):
        designs = by_model.setdefault(id(check.setup.model), {})
        designs.setdefault(check.setup.design, []).append(check)
    for designs in by_model.values():
        setup = next(iter(designs.values()))[0].setup
        blank = Result(setup.model.name, None, setup.size, "evaluator")
        try:
            results += _results(blank, [*designs.values()], pool)
        except CheckerError as error:
            failure = Outcome.of_failure(error)
            results.append(
                replace(blank, verdict=failure.verdict, message=failure.message, at=error.at)
            )
    return results


def _results(blank: Result, designs: list[list[Check]], pool: Pool) -> list[Result]:
    setup = designs[0][0].setup
    mutants = mutants_of(setup.spec)
    if not mutants:
        raise InputError(
            "there is no guard, comparison or update to change", setup.spec.behaviour.next.at
        )
    reasons = {
        name: group.why for group in setup.model.manifest.survivors for name in group.changes
    }
    results = []
    for mutant, (fate, design) in _fates(mutants, designs, pool).items():
        result = replace(blank, at=mutant.at, about=mutant.name)
        if fate.kind == "noticed":
            result = replace(result, verdict="violated", ok=True, property=fate.by, design=design)
            note = f"Noticed{f' in {design}' if design else ''}: {fate.how}."
        elif fate.kind == "undecided":
            result = replace(result, verdict="unknown", ok=mutant.name in reasons)
            note = f"Undecided: {fate.how}. {reasons.get(mutant.name, '')}".strip()
        else:
            is_accepted = fate.kind == "same" or mutant.name in reasons
            verdict: Verdict = "bounded" if setup.spec.constraint_names else "holds"
            result = replace(result, verdict=verdict, ok=is_accepted)
            note = reasons.get(mutant.name) or _EFFECTS[fate.kind]
        results.append(replace(result, note=note, message=f"{mutant.at}: {mutant.name}. {note}"))
    stale = reasons.keys() - {result.about for result in results if result.verdict != "violated"}
    at = setup.model.manifest.place("survivors")
    warnings = tuple(f"{at}: no such change survives: {name}" for name in sorted(stale))
    return [*results[:-1], replace(results[-1], warnings=warnings)]


def _fates(
    mutants: Sequence[Mutant], designs: list[list[Check]], pool: Pool
) -> dict[Mutant, tuple[Fate, str | None]]:
    """Liveness is slow, so it waits until safety has had its turn in every design."""
    fates: dict[Mutant, tuple[Fate, str | None]] = dict.fromkeys(mutants, (Fate("same"), None))
    settled: set[tuple[Mutant, str | None]] = set()  # where liveness has nothing to add
    has_liveness = any(item.liveness for own in designs for c in own for item in c.properties)
    width = pool.size
    for with_liveness, first in product(
        [False, True][: 1 + has_liveness], range(0, len(designs), width)
    ):
        wave, tasks, shares = designs[first : first + width], [], []
        for checks, part in product(wave, range(width // len(wave))):
            design = checks[0].setup.design
            alive = [
                m for m in mutants if fates[m][0].kind != "noticed" and (m, design) not in settled
            ]
            if share := alive[part :: width // len(wave)]:
                work = partial(try_mutants, checks, share, with_liveness)
                title = f"{checks[0].setup.model.name} {design or ''}".strip()
                tasks.append(single_task(title, checks[0], work))
                shares.append((share, design))
        answers = {index: answer for index, _, answer, _ in pool.run(tasks, None)}
        for index, (share, design) in enumerate(shares):
            answer = answers[index]
            if isinstance(answer, CheckerError):
                raise answer
            if isinstance(answer, Lost):
                answer = [Fate("undecided", None, answer.cause)] * len(share)
            for mutant, fate in zip(share, answer, strict=True):
                settled.update([(mutant, design)] if fate.kind in ("same", "undecided") else [])
                if _WORST_LAST.index(fate.kind) > _WORST_LAST.index(fates[mutant][0].kind):
                    fates[mutant] = fate, design
    return fates
