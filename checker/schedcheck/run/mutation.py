"""`schedcheck mutate`: each mutant meets one design after another, until a property notices it."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from schedcheck.analyses.mutation.mutants import Mutant, mutants_of
from schedcheck.analyses.mutation.trial import Effect, Trial
from schedcheck.engines.verdicts import pass_verdict
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import MutantResult, Notice, Outcome, Result
from schedcheck.run.cache import Cache
from schedcheck.run.execution import Answer
from schedcheck.run.jobs import Job, JobAttempt, Lost, Retry
from schedcheck.run.pool import Pool
from schedcheck.tla.errors import CheckerError, InputError

_WORST_LAST = ("same", "removes", "adds", "undecided", "noticed")
_EFFECTS = {
    "same": "It changes no step{} at this size, so no property can notice it.",
    "removes": "No property notices the steps that it takes away.",
    "adds": "No property notices the steps that it adds.",
}
_WORTH_A_PROCESS = 6  # Each process compiles the spec, which fewer mutants do not pay for.
_UNCHANGED = 0  # This part of a job explores the spec itself.


class _SpecFails(Exception):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


def mutate(entries: Sequence[Check | Result], pool: Pool) -> list[Answer]:
    results = [entry for entry in entries if isinstance(entry, Result)]
    by_model: dict[int, dict[str | None, list[Check]]] = {}
    for check in (entry for entry in entries if isinstance(entry, Check)):
        designs = by_model.setdefault(id(check.setup.model), {})
        designs.setdefault(check.setup.design, []).append(check)
    for designs in by_model.values():
        setup = next(iter(designs.values()))[0].setup
        blank = Result(setup.model.name, None, setup.size, "evaluator")
        try:
            results += _results(blank, [*designs.values()], pool)
        except (CheckerError, _SpecFails) as error:
            why = error.outcome if isinstance(error, _SpecFails) else Outcome.of_failure(error)
            results.append(replace(blank, verdict=why.verdict, message=why.message, at=why.at))
    return [*map(Answer, results)]


def _results(blank: Result, designs: list[list[Check]], pool: Pool) -> list[Result]:
    setup = designs[0][0].setup
    mutants = mutants_of(checks[0].setup.spec for checks in designs)
    if not mutants:
        raise InputError(
            "there is no guard, comparison or update to change", setup.spec.behaviour.next.at
        )
    reasons = {
        name: group.why for group in setup.model.manifest.survivors for name in group.changes
    }
    worst: dict[Mutant, tuple[Effect, Check]] = dict.fromkeys(
        mutants, (Effect("same"), designs[0][0])
    )
    tried: set[Mutant] = set()
    # A reason is of use if its mutant survives any one design.
    stale = reasons.keys() - {mutant.name for mutant in mutants if pool.options.designs}
    for checks in designs:
        alive = [m for m in mutants if worst[m][0].kind != "noticed" or m.name in stale]
        for mutant, effect, is_cached in _effects(checks, mutants, alive, pool):
            tried.update([] if is_cached else [mutant])
            stale -= {mutant.name} if effect.kind != "noticed" else set()
            if _rank(effect) > _rank(worst[mutant][0]):
                worst[mutant] = effect, checks[0]
    results = [
        _result(
            replace(blank, cached=mutant not in tried),
            mutant,
            *worst[mutant],
            reasons.get(mutant.name),
        )
        for mutant in mutants
    ]
    at = setup.model.manifest.place("survivors")
    warnings = (Notice(at, "StaleSurvivor", f"no such change survives: {n}") for n in sorted(stale))
    return [*results[:-1], replace(results[-1], notices=tuple(warnings))]


def _rank(effect: Effect) -> tuple[int, bool]:
    return _WORST_LAST.index(effect.kind), bool(effect.doubt)


def _result(
    blank: Result, mutant: Mutant, effect: Effect, check: Check, reason: str | None
) -> MutantResult:
    """`check` is of the design in which the mutant had that effect."""
    if effect.kind == "noticed":
        design = check.setup.design
        result = replace(blank, verdict="violated", ok=True, property=effect.by, design=design)
        note = f"Noticed{f' in {design}' if design else ''}: {effect.how}."
    elif effect.kind == "undecided":
        result = replace(blank, verdict="unknown", ok=bool(reason))
        note = f"Undecided: {effect.how.removesuffix('.')}. {reason or ''}".strip()
    else:
        is_accepted = effect.kind == "same" or bool(reason)
        result = replace(
            blank, verdict=pass_verdict(check, is_complete=not effect.doubt), ok=is_accepted
        )
        seen = " that the VIEW shows" if check.setup.config.one("VIEW") else ""
        note = f"{reason or _EFFECTS[effect.kind].format(seen)} {effect.doubt}".strip()
    result = replace(result, at=mutant.at, message=f"{mutant.at}: {mutant.name}. {note}")
    return result.extended(MutantResult, change=mutant.name, note=note)


def _effects(
    checks: Sequence[Check], mutants: Sequence[Mutant], alive: Sequence[Mutant], pool: Pool
) -> Iterator[tuple[Mutant, Effect, bool]]:
    """Yields each mutant's effect in one design, and whether it was cached."""
    cache = Cache(pool.options.cache, dict[str, Effect], "mutants")
    key, setup = cache.key(checks), checks[0].setup
    known = cache.get(key) or {}
    yield from ((m, known[_place(m)], True) for m in alive if _place(m) in known)
    untried = [mutant for mutant in alive if _place(mutant) not in known]
    width = min(pool.size, math.ceil(len(untried) / _WORTH_A_PROCESS))
    groups = [untried[start::width] for start in range(width)]
    title = " ".join(filter(None, (setup.model.name, setup.design)))
    jobs = [
        Job(
            [f"{title} {name}" for name in ("unchanged", *(mutant.name for mutant in group))],
            partial(_try_all, checks, mutants, group),
            check=checks[0],
        )
        for group in groups
    ]
    failures = []
    for index, part, answer, _ in pool.run(jobs, pool.options.timeout):
        if isinstance(answer, Lost):
            answer = answer.outcome()
        if part == _UNCHANGED:
            failures += [answer] if isinstance(answer, Outcome) else []
        elif isinstance(answer, Outcome):
            yield groups[index][part - 1], Effect("undecided", None, answer.message), False
        else:
            known[_place(groups[index][part - 1])] = answer
            yield groups[index][part - 1], answer, False
    if failures:
        raise _SpecFails(failures[0])
    if jobs:
        cache.put(key, known)


def _place(mutant: Mutant) -> str:
    """Identifies a mutant in the cache. Its name may change with the designs that are picked."""
    return f"{mutant.kind} {mutant.at!r}"


def _try_all(
    checks: Sequence[Check],
    mutants: Sequence[Mutant],
    group: Sequence[Mutant],
    attempt: JobAttempt[Effect | Outcome],
) -> Iterator[tuple[int, Effect | Outcome | Retry]]:
    """An `Outcome` says what went wrong. A new process takes the parts after it."""
    if not isinstance(attempt.answered.get(_UNCHANGED, Effect("same")), Effect):
        yield from ((part, Outcome("unknown")) for part in attempt.parts)
        return
    attempt.working_on([part for part in attempt.parts if part == _UNCHANGED])
    trial = None
    for part in attempt.parts:
        try:
            trial = trial or Trial(checks, mutants)
            attempt.working_on([part])
            yield part, Effect("same") if part == _UNCHANGED else trial.effect(group[part - 1])
        except Exception as error:
            failure = Outcome.of_failure(error)
            may_fit = failure.lacked_memory() and not attempt.has_all_memory
            yield part, Retry.WITH_ALL_MEMORY if may_fit else failure
            return
