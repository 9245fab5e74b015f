"""Which checks share a process, and what is done once for all the processes of a model."""

import importlib
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

from schedcheck.plan import engines
from schedcheck.plan.checks import Check
from schedcheck.run.batches import Batch
from schedcheck.run.pool import Task
from schedcheck.run.reporting import blank_result
from schedcheck.run.shared_search import Answered, Job, answer_all
from schedcheck.tla.errors import CheckerError

_SHARED_FROM = 3  # tasks: with fewer, preparing for them only holds them up


def tasks_for(
    jobs: Mapping[int, Job], workers: int
) -> tuple[list[Task[Answered]], list[list[int]]]:
    """The tasks, and the positions of each one's jobs."""
    groups = _groups(jobs, seeded_apart=False)
    if len(groups) < workers:
        groups = _groups(jobs, seeded_apart=True)
    by_model: dict[int, list[Job]] = {}
    for job in jobs.values():
        by_model.setdefault(id(job.check.setup.model), []).append(job)
    preparations = {model: cache(partial(_prepare, own)) for model, own in by_model.items()}
    tasks = []
    for positions in groups:
        own = [jobs[position] for position in positions]
        batch = Batch(
            len(own),
            partial(answer_all, own),
            uses_threads=any(job.check.engine == engines.EXPLORE and not job.entry for job in own),
            prepare=preparations[id(own[0].check.setup.model)]
            if len(groups) >= _SHARED_FROM
            else None,
        )
        tasks.append(Task([blank_result(job.check).title() for job in own], own[0].check, batch))
    return tasks, groups


def _groups(jobs: Mapping[int, Job], seeded_apart: bool) -> list[list[int]]:
    groups: dict[Hashable, list[int]] = {}
    first_seed = min((job.check.options.seed for job in jobs.values()), default=0)
    for position, (check, entry) in jobs.items():
        key: Hashable = id(check.setup), None
        if not entry and not _shares_a_process(check):
            key = position
        elif check.engine.method == "random" and (seeded_apart or check.options.seed != first_seed):
            key = id(check.setup), check.options.seed
        groups.setdefault(key, []).append(position)
    return list(groups.values())


def _shares_a_process(check: Check) -> bool:
    """Z3 leaves out what an exhaustive search has passed, so it waits for that in one process."""
    may_be_settled = check.engine in (engines.TLC, engines.Z3) and check.goal.expects == "holds"
    return check.shares_a_search or may_be_settled


def _prepare(jobs: Sequence[Job]) -> None:
    """Loads and compiles what each of a model's workers would otherwise do for itself."""
    searched = [job.check for job in jobs if not job.entry]
    for engine in {check.engine for check in searched}:
        engine.load()
    for name in ("run.on_the_driver", "conformance.files", "explain.telling"):
        importlib.import_module(f"schedcheck.{name}")
    # A counterexample is tried on every other design.
    hunts = [check for check in searched if check.goal.expects != "holds"]
    claims = dict.fromkeys(claim for check in hunts for claim in check.goal.claims)
    for setup in {id(other): other for check in hunts for other in check.others}.values():
        with suppress(CheckerError, RecursionError):  # for the worker to report
            properties = map(setup.property, claims)
            setup.evaluator.precompile(part for item in properties for part in item.safety)
