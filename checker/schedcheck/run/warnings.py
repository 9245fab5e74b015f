"""Warning of what never came into play in a model that has passed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from schedcheck.analyses import vacuity
from schedcheck.plan.checks import Check
from schedcheck.results import Notice, Result, Usage
from schedcheck.run.batches import Lost
from schedcheck.run.cache import Cache
from schedcheck.run.pool import Pool, single_task
from schedcheck.tla.errors import Location


def add_warnings(
    checks: Mapping[int, Check], results: dict[int, Result], usages: Mapping[int, Usage], pool: Pool
) -> None:
    """To the last result of each model that has passed, since only a pass can be hollow."""
    by_model: dict[int, list[int]] = {}
    for position, check in checks.items():
        by_model.setdefault(id(check.setup.model), []).append(position)
    cache = Cache(pool.options.cache, tuple[Notice, ...], "warnings")
    tasks, pending = [], []
    for positions in by_model.values():
        own, last = [checks[position] for position in positions], positions[-1]
        if not own[0].setup.spec.has_behaviour or not all(results[p].ok for p in positions):
            continue
        designs = {check.setup.design: check for check in own}
        known = {results[p].design: usages[p] for p in positions if p in usages}
        if known.keys() == designs.keys():
            results[last] = _warned(results[last], vacuity.warnings(known))
        elif (kept := cache.get(key := cache.key(own))) is not None:
            results[last] = _warned(results[last], kept)
        else:
            sizes = {results[p].design: n for p in positions if (n := results[p].distinct_states)}
            work = partial(vacuity.searched_warnings, designs, known, sizes)
            tasks.append(single_task(results[last].model, own[0], work))
            pending.append((last, key))
    for index, _, answer, _ in pool.run(tasks, pool.options.timeout):
        last, key = pending[index]
        if isinstance(answer, Lost):
            text = "the search for what never happens did not finish"
            answer = (Notice(results[last].at or Location(""), "NotSearched", text),)
        else:
            cache.put(key, answer)
        results[last] = _warned(results[last], answer)


def _warned(result: Result, warnings: tuple[Notice, ...]) -> Result:
    return replace(result, notices=(*result.notices, *warnings))
