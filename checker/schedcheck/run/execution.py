"""From planned jobs to results, by way of the cache."""

import importlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from schedcheck.engines import vacuity
from schedcheck.model.checks import Check
from schedcheck.results import Outcome, Progress, Result
from schedcheck.run.cache import Cache, Kept
from schedcheck.run.judge import Search, blank_result, engine_of, judge, request_of
from schedcheck.run.pool import Pool, Task
from schedcheck.run.workers import Lost
from schedcheck.tla.errors import CheckerError

_SHARED_FROM = 3  # tasks: with fewer, preparing for them only holds them up


class Job(NamedTuple):
    check: Check
    search: Search | None = None  # in the place of the check's engine


def _with_its_engine(check: Check, progress: Progress) -> Outcome:
    return engine_of(check)(check, progress)


def execute(entries: Sequence[Job | Result], pool: Pool, warns: bool = True) -> list[Result]:
    cache = Cache(pool.options.cache, Kept, "results")
    results = [e if isinstance(e, Result) else blank_result(e.check) for e in entries]
    jobs = {index: entry for index, entry in enumerate(entries) if isinstance(entry, Job)}
    tasks, pending = [], []
    for position, (check, search) in jobs.items():
        key = (
            cache.key([check])
            if search is None and check.engine in ("explore", "tlc", "z3")
            else None
        )
        kept = cache.get(key)
        if kept and not (kept.states and check.has_driver):
            results[position] = replace(kept.result, cached=True)
            continue
        work = partial(judge, check, search or _with_its_engine, kept)
        tasks.append(Task(results[position].title(), check, work))
        pending.append((position, key, kept))
    if len(tasks) >= _SHARED_FROM and not pool.options.cluster:
        for task, (_, _, kept) in zip(tasks, pending, strict=True):
            _prepare(task.check, is_searched=kept is None)
    for index, answer, seconds in pool.run(tasks, pool.options.timeout):
        position, key, was_kept = pending[index]
        if isinstance(answer, Lost):
            answer = replace(results[position], verdict="unknown", message=answer.cause), None
        results[position] = replace(answer[0], seconds=round(seconds, 2))
        if answer[1] and answer[1] != was_kept:
            cache.put(key, answer[1])
    for position, job in jobs.items():
        if results[position].story:
            request = request_of(job.check, results[position])
            results[position] = replace(results[position], request=request)
    if warns and pool.options.command == "check":
        _add_warnings({position: job.check for position, job in jobs.items()}, results, pool)
    return results


def _prepare(check: Check, is_searched: bool) -> None:
    """What every worker would do for itself is done once, before they are forked."""
    if is_searched:
        engine_of(check)
        importlib.import_module("networkx")
    for setup in (check.setup, *(check.others if is_searched else ())):
        with suppress(CheckerError, RecursionError):  # for the worker to report
            properties = map(setup.property, check.goal.claims if is_searched else ())
            setup.evaluator.precompile(part for item in properties for part in item.safety)


def _add_warnings(checks: dict[int, Check], results: list[Result], pool: Pool) -> None:
    """To the last result of each model that has passed, since only a pass can be hollow."""
    by_model: dict[int, list[int]] = {}
    for position, check in checks.items():
        by_model.setdefault(id(check.setup.model), []).append(position)
    cache = Cache(pool.options.cache, list[str], "warnings")
    tasks, pending = [], []
    for positions in by_model.values():
        own, last = [checks[position] for position in positions], positions[-1]
        if not own[0].setup.spec.has_behaviour or not all(results[p].ok for p in positions):
            continue
        key = cache.key(own)
        if (kept := cache.get(key)) is not None:
            results[last] = replace(results[last], warnings=tuple(kept))
        else:
            tasks.append(Task(results[last].model, own[0], partial(vacuity.warnings, own)))
            pending.append((last, key))
    for index, answer, _ in pool.run(tasks, 1.5 * vacuity.SECONDS):
        last, key = pending[index]
        if isinstance(answer, Lost):
            answer = [f"{results[last].at}: the search for what never happens did not finish"]
        results[last] = replace(results[last], warnings=tuple(answer))
        cache.put(key, answer)
