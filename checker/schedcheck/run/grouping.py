"""Which checks share a process, and what is done once for all the processes of a model."""

import importlib
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

from schedcheck.ir.walking import action_names, lowered
from schedcheck.plan import engines, imports
from schedcheck.plan.checks import Check
from schedcheck.run.cache import CacheEntry
from schedcheck.run.design_job import Answered, answer_all
from schedcheck.run.jobs import Job
from schedcheck.run.reporting import blank_result
from schedcheck.tla.errors import CheckerError

_JOBS_WORTH_PREPARING = 3  # With fewer, preparing for them only holds them up.
_FOR_A_COUNTEREXAMPLE = (
    "run.on_the_driver",
    "run.kit_tests",
    "conformance.driver.files",
    "explain.telling",
    "explain.assignments",
    "trace.itf",
)

Entries = Mapping[int, CacheEntry | None]


def jobs_for(
    checks: Mapping[int, Check], entries: Entries, workers: int
) -> tuple[list[Job[Answered]], list[list[int]]]:
    """Takes checks by their positions. Returns the jobs, and the positions of each job's parts."""
    groups = _groups(checks, entries, seeded_apart=False)
    if len(groups) < workers:
        groups = _groups(checks, entries, seeded_apart=True)
    searched: dict[int, list[Check]] = {id(check.setup.model): [] for check in checks.values()}
    for position, check in checks.items():
        if not entries[position]:
            searched[id(check.setup.model)].append(check)
    preparations = {model: cache(partial(_prepare, own)) for model, own in searched.items()}
    is_worth_preparing = len(groups) >= _JOBS_WORTH_PREPARING
    jobs = []
    for group in groups:
        own = [checks[position] for position in group]
        job = Job(
            [blank_result(check).title() for check in own],
            partial(answer_all, own, [entries[position] for position in group]),
            uses_threads=any(checks[p].engine == engines.EXPLORE and not entries[p] for p in group),
            prepare=preparations[id(own[0].setup.model)] if is_worth_preparing else None,
            check=own[0],
        )
        jobs.append(job)
    return jobs, groups


def _groups(checks: Mapping[int, Check], entries: Entries, seeded_apart: bool) -> list[list[int]]:
    groups: dict[Hashable, list[int]] = {}
    first_seed = min((check.options.seed for check in checks.values()), default=0)
    for position, check in checks.items():
        key: Hashable = id(check.setup), None
        if not entries[position] and not _shares_a_process(check):
            key = position
        elif check.engine.method == "random" and (seeded_apart or check.options.seed != first_seed):
            key = id(check.setup), check.options.seed
        groups.setdefault(key, []).append(position)
    return list(groups.values())


def _shares_a_process(check: Check) -> bool:
    """Z3 leaves out what an exhaustive search has passed, so it waits for that in one process."""
    may_be_settled = check.engine in (engines.TLC, engines.Z3) and check.goal.expects == "holds"
    return check.shares_a_search or may_be_settled


def _prepare(searched: Sequence[Check]) -> None:
    """Loads and compiles what each of a model's workers would otherwise do for itself."""
    for engine in {check.engine for check in searched}:
        engine.load()
        if engine.calls_the_driver:  # Hypothesis is slow to load.
            importlib.import_module("schedcheck.engines.fuzz.campaign")
    for name in _FOR_A_COUNTEREXAMPLE:
        importlib.import_module(f"schedcheck.{name}")
    if any(claim.keyword == "PROPERTY" for check in searched for claim in check.goal.claims):
        importlib.import_module("schedcheck.search.liveness")  # It loads networkx.
    imports.own_modules()  # The listing is kept, and a worker then adds only its own imports.
    # A counterexample is tried on every other design, against each of its properties.
    hunts = [check for check in searched if check.goal.expects != "holds"]
    claims = dict.fromkeys(claim for check in hunts for claim in check.goal.claims)
    for setup in {id(other): other for check in hunts for other in check.others}.values():
        with suppress(CheckerError, RecursionError):  # The worker meets it again.
            properties = map(setup.property, (*claims, *setup.claims))
            setup.evaluator.precompile(part for item in properties for part in item.safety)
            action_names(lowered(setup.spec, setup.spec.behaviour.next))  # Both are remembered.
