"""Warning of what never came into play in a model that has passed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from schedcheck.analyses import vacuity
from schedcheck.model.checks import Check
from schedcheck.results import Result
from schedcheck.run.batches import Lost
from schedcheck.run.cache import Cache
from schedcheck.run.pool import Pool, single_task


def add_warnings(checks: Mapping[int, Check], results: dict[int, Result], pool: Pool) -> None:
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
        usages = {results[p].design: usage for p in positions if (usage := results[p].usage)}
        if all(check.setup.design in usages for check in own):
            results[last] = replace(results[last], warnings=tuple(vacuity.from_usage(usages)))
        elif (kept := cache.get(key := cache.key(own))) is not None:
            results[last] = replace(results[last], warnings=tuple(kept))
        else:
            tasks.append(single_task(results[last].model, own[0], partial(vacuity.warnings, own)))
            pending.append((last, key))
    for index, _, answer, _ in pool.run(tasks, 1.5 * vacuity.SECONDS):
        last, key = pending[index]
        if isinstance(answer, Lost):
            answer = [f"{results[last].at}: the search for what never happens did not finish"]
        results[last] = replace(results[last], warnings=tuple(answer))
        cache.put(key, answer)
