"""The warnings about a whole model, which go with its last result."""

from collections.abc import Iterator, Sequence
from functools import partial

from schedcheck.analyses import vacuity
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Notice, Result
from schedcheck.run.cache import Cache
from schedcheck.run.jobs import Job, Lost
from schedcheck.run.pool import Pool
from schedcheck.run.reporting import blank_result
from schedcheck.tla.errors import Location

Placed = tuple[int, Sequence[Notice]]  # The warnings go with the result at this place.


def with_warnings(results: Sequence[Result], warnings: Sequence[Placed]) -> list[Result]:
    told = [*results]
    for place, notices in warnings:
        told[place] = replace(told[place], notices=(*told[place].notices, *notices))
    return told


def vacuous_parts(
    results: Sequence[Result], checks: Sequence[Check], pool: Pool
) -> Iterator[Placed]:
    """Finds what never came into play in each model that has passed. Only a pass can be vacuous."""
    by_model: dict[int, list[Check]] = {}
    for check in checks:
        by_model.setdefault(id(check.setup.model), []).append(check)
    cache = Cache(pool.options.cache, tuple[Notice, ...], "warnings")
    jobs, pending = [], []
    for own in by_model.values():
        blank = blank_result(own[0])
        model = blank.model, blank.model_file
        places = [p for p, r in enumerate(results) if (r.model, r.model_file) == model]
        found = [results[place] for place in places]
        if not (found and own[0].setup.spec.has_behaviour and all(result.ok for result in found)):
            continue
        designs = {check.setup.design: check for check in own}
        known = {result.design: result.usage for result in found if result.usage}
        if known.keys() == designs.keys():
            yield places[-1], vacuity.warnings(known)
        elif (kept := cache.get(key := cache.key(own))) is not None:
            yield places[-1], kept
        else:
            sizes = {r.design: r.distinct_states for r in found if r.distinct_states}
            work = partial(vacuity.searched_warnings, designs, known, sizes)
            jobs.append(Job.single(blank.model, work, own[0]))
            pending.append((places[-1], key))
    for index, _, answer, _ in pool.run(jobs, pool.options.timeout):
        last, key = pending[index]
        if isinstance(answer, Lost):
            text = "the search for what never happens did not finish"
            answer = (Notice(results[last].at or Location(""), "NotSearched", text),)
        else:
            cache.put(key, answer)
        yield last, answer
