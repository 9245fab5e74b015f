"""From planned checks to results, by way of the cache."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from schedcheck.plan.checks import Check
from schedcheck.results import Result, TracedResult, Usage
from schedcheck.run.batches import Lost
from schedcheck.run.cache import Cache, CacheEntry
from schedcheck.run.grouping import tasks_for
from schedcheck.run.pipeline import Finished, run_stages
from schedcheck.run.pool import Pool
from schedcheck.run.repeats import without_repeats
from schedcheck.run.reporting import request_of
from schedcheck.run.shared_search import Job, informed, is_needless
from schedcheck.run.warnings import add_warnings

_FOUND_NOTHING = ("bounded", "unknown", "unsupported")


def execute(entries: Sequence[Check | Result], pool: Pool, warns: bool = False) -> list[Result]:
    """A result for each entry, except a repeated failure, and Z3's search of what holds."""
    results = {index: entry for index, entry in enumerate(entries) if isinstance(entry, Result)}
    checks = {index: entry for index, entry in enumerate(entries) if isinstance(entry, Check)}
    usages: dict[int, Usage] = {}
    for position, finished in _finished(checks, pool).items():
        result, usage = finished.result, finished.usage
        if isinstance(result, TracedResult):
            result = replace(result, request=request_of(checks[position], result))
        results[position] = result
        usages |= {position: usage} if usage else {}
    # So that the results are the same, whatever the cache held.
    empty_handed = [p for p in checks if p in results and results[p].verdict in _FOUND_NOTHING]
    for position, check in _informed(empty_handed, checks, results).items():
        if is_needless(check):
            del results[position]
    if warns:
        add_warnings(
            {p: check for p, check in checks.items() if p in results}, results, usages, pool
        )
    told = without_repeats(checks, results)
    return [told[position] for position in sorted(told)]


def _finished(checks: Mapping[int, Check], pool: Pool) -> dict[int, Finished]:
    cache = Cache(pool.options.cache, CacheEntry, "results")
    keys = {p: cache.key([check]) for p, check in checks.items() if check.is_cacheable}
    entries = {position: cache.get(keys.get(position)) for position in checks}
    # With no trace there is nothing to compute, and so no process to start.
    done = {p: run_stages(checks[p], e) for p, e in entries.items() if e and not e.states}
    known = {position: finished.result for position, finished in done.items()}
    left = _informed([p for p in checks if p not in done], checks, known)
    jobs = {p: Job(check, entries[p]) for p, check in left.items() if not is_needless(check)}
    tasks, positions = tasks_for(jobs, pool.size)
    for index, part, answer, seconds in pool.run(tasks, pool.options.timeout):
        position = positions[index][part]
        if isinstance(answer, Lost):
            answer = run_stages(checks[position], answer.outcome())
        if answer:
            result = replace(answer.result, seconds=round(seconds, 2))
            done[position] = answer._replace(result=result)
            if answer.entry:
                cache.put(keys.get(position), answer.entry)
    return done


def _informed(
    positions: Iterable[int], checks: Mapping[int, Check], results: Mapping[int, Result]
) -> dict[int, Check]:
    passes = [(checks[p], r) for p, r in results.items() if p in checks and r.verdict == "holds"]
    return {position: informed(checks[position], passes) for position in positions}
