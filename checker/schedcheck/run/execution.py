"""Runs planned checks: it looks in the cache, hands the rest to the pool, and gathers results."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Result
from schedcheck.run.cache import Cache, CacheEntry
from schedcheck.run.design_job import informed, is_needless
from schedcheck.run.findings import Findings
from schedcheck.run.grouping import jobs_for
from schedcheck.run.jobs import Lost
from schedcheck.run.pipeline import CheckState, run_stages
from schedcheck.run.pool import Pool

_FOUND_NOTHING = ("bounded", "unknown", "unsupported")


class Answer(NamedTuple):
    """A result, and the check that was planned for it if there is one."""

    result: Result
    check: Check | None = None


def execute(planned: Sequence[Check | Result], pool: Pool) -> list[Answer]:
    """Returns the results in order, without Z3's search of what is known to hold."""
    checks = {position: item for position, item in enumerate(planned) if isinstance(item, Check)}
    for check in checks.values():  # Workers would each build the driver, and all at once.
        if not (check.log or check.options.names_a_driver):
            model = check.setup.model
            model.build.run(model.manifest, model.folder)
    results, further = _results(checks, pool)
    # Z3 may have run all the same. It is left out, so that the results do not depend on the cache.
    empty_handed = [p for p, result in results.items() if result.verdict in _FOUND_NOTHING]
    for position, check in _informed(empty_handed, checks, results).items():
        if is_needless(check):
            del results[position]
    told: list[Answer] = []
    for position, item in enumerate(planned):
        if isinstance(item, Result):
            told.append(Answer(item))
        elif position in results:
            told += [Answer(own, item) for own in (results[position], *further.get(position, ()))]
    return told


def _results(
    checks: Mapping[int, Check], pool: Pool
) -> tuple[dict[int, Result], dict[int, Sequence[Result]]]:
    """Returns each check's result, and its further ones, by the check's position."""
    cache = Cache(pool.options.cache, CacheEntry, "results")
    keys = {p: cache.key([check]) for p, check in checks.items() if check.is_cacheable}
    entries = {position: cache.get(keys.get(position)) for position in checks}
    results: dict[int, Result] = {}
    further: dict[int, Sequence[Result]] = {}
    for position, entry in entries.items():
        # With no trace there is nothing to compute, and so no process to start.
        if (
            entry
            and not entry.states
            and (done := run_stages(CheckState(checks[position], entry=entry)))
        ):
            results[position] = done.result
    left = _informed([p for p in checks if p not in results], checks, results)
    needed = {position: check for position, check in left.items() if not is_needless(check)}
    jobs, positions = jobs_for(needed, entries, pool.size)
    for index, part, answer, seconds in pool.run(jobs, pool.options.timeout):
        position = positions[index][part]
        if isinstance(answer, Lost):
            answer = run_stages(CheckState(checks[position], partial(Findings, answer.outcome())))
        if answer:
            # Only the pool knows the time, since a check may have run in several processes.
            results[position] = replace(answer.result, seconds=round(seconds, 2))
            further[position] = answer.further
            if answer.entry:
                cache.put(keys.get(position), answer.entry)
    return results, further


def _informed(
    positions: Iterable[int], checks: Mapping[int, Check], results: Mapping[int, Result]
) -> dict[int, Check]:
    passes = [(checks[p], result) for p, result in results.items() if result.verdict == "holds"]
    return {position: informed(checks[position], passes) for position in positions}
