"""From planned jobs to results, by way of the cache."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from schedcheck.model.checks import Check
from schedcheck.results import Result
from schedcheck.run.batches import Lost
from schedcheck.run.cache import Cache, CacheEntry
from schedcheck.run.grouping import tasks_for
from schedcheck.run.hollow_passes import add_warnings
from schedcheck.run.judge import blank_result, request_of
from schedcheck.run.pool import Pool
from schedcheck.run.searches import Search
from schedcheck.run.together import Part, informed, is_needless

_FOUND_NOTHING = ("bounded", "unknown", "unsupported")


class Job(NamedTuple):
    check: Check
    search: Search | None = None  # in the place of the check's engine


def execute(entries: Sequence[Job | Result], pool: Pool, warns: bool = True) -> list[Result]:
    """A result for each entry, except for Z3's searches of what is known to hold."""
    cache = Cache(pool.options.cache, CacheEntry, "results")
    results = {index: entry for index, entry in enumerate(entries) if isinstance(entry, Result)}
    jobs = {index: entry for index, entry in enumerate(entries) if isinstance(entry, Job)}
    checks = {position: job.check for position, job in jobs.items()}
    parts, keys = {}, {}
    for position, (check, search) in jobs.items():
        can_be_kept = search is None and (check.is_exhaustive or check.engine == "z3")
        keys[position] = cache.key([check]) if can_be_kept else None
        kept = cache.get(keys[position])
        if kept and not (kept.states and check.has_driver):
            results[position] = replace(kept.result, cached=True)
        else:
            parts[position] = Part(check, search, kept)
    for position, check in _informed(parts, checks, results).items():
        parts[position] = parts[position]._replace(check=check)
    parts = {position: part for position, part in parts.items() if not is_needless(part.check)}
    tasks, positions = tasks_for(parts, pool.size)
    for index, part, answer, seconds in pool.run(tasks, pool.options.timeout):
        position = positions[index][part]
        if isinstance(answer, Lost):
            blank = blank_result(checks[position])
            answer = replace(blank, verdict=answer.verdict, message=answer.cause), None
        if answer:
            results[position] = replace(answer[0], seconds=round(seconds, 2))
            if answer[1] and answer[1] != parts[position].kept:
                cache.put(keys[position], answer[1])
    # So that the results are the same, whatever the cache held.
    empty_handed = [p for p in checks if p in results and results[p].verdict in _FOUND_NOTHING]
    for position, check in _informed(empty_handed, checks, results).items():
        if is_needless(check):
            del results[position]
    checks = {position: check for position, check in checks.items() if position in results}
    for position, check in checks.items():
        if results[position].story:
            request = request_of(check, results[position])
            results[position] = replace(results[position], request=request)
    if warns and pool.options.command == "check":
        add_warnings(checks, results, pool)
    return [results[position] for position in sorted(results)]


def _informed(
    positions: Iterable[int], checks: Mapping[int, Check], results: Mapping[int, Result]
) -> dict[int, Check]:
    passes = [(checks[p], r) for p, r in results.items() if p in checks and r.verdict == "holds"]
    return {position: informed(checks[position], passes) for position in positions}
