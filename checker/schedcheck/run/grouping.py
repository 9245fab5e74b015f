"""Which checks share a process, and what is done once for all the processes of a model."""

import importlib
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

from schedcheck.run.batches import Batch
from schedcheck.run.judge import blank_result
from schedcheck.run.pool import Task
from schedcheck.run.searches import load_engine
from schedcheck.run.together import Judged, Part, answer_all
from schedcheck.tla.errors import CheckerError

_SHARED_FROM = 3  # tasks: with fewer, preparing for them only holds them up


def tasks_for(
    parts: Mapping[int, Part], workers: int
) -> tuple[list[Task[Judged]], list[list[int]]]:
    """The tasks, and the positions of each one's parts."""
    groups = _groups(parts, fuzzes_apart=False)
    if len(groups) < workers:
        groups = _groups(parts, fuzzes_apart=True)
    by_model: dict[int, list[Part]] = {}
    for part in parts.values():
        by_model.setdefault(id(part.check.setup.model), []).append(part)
    preparations = {model: cache(partial(_prepare, own)) for model, own in by_model.items()}
    tasks = []
    for positions in groups:
        own = [parts[position] for position in positions]
        batch = Batch(
            len(own),
            partial(answer_all, own),
            uses_threads=any(part.check.engine == "explore" and not part.kept for part in own),
            prepare=preparations[id(own[0].check.setup.model)]
            if len(groups) >= _SHARED_FROM
            else None,
        )
        tasks.append(Task([blank_result(part.check).title() for part in own], own[0].check, batch))
    return tasks, groups


def _groups(parts: Mapping[int, Part], fuzzes_apart: bool) -> list[list[int]]:
    groups: dict[Hashable, list[int]] = {}
    first_seed = min((part.check.options.seed for part in parts.values()), default=0)
    for position, (check, _, kept) in parts.items():
        key: Hashable = id(check.setup), None
        # TLC shares nothing. Only a pass of its own is worth Z3's waiting for.
        is_on_its_own = check.engine == "tlc" and check.goal.expects != "holds" and not kept
        if check.options.command != "check" or is_on_its_own:
            key = position
        elif check.engine == "fuzz" and (fuzzes_apart or check.options.seed != first_seed):
            key = id(check.setup), check.options.seed
        groups.setdefault(key, []).append(position)
    return list(groups.values())


def _prepare(parts: Sequence[Part]) -> None:
    """Loads and compiles what each of a model's workers would otherwise do for itself."""
    searched = [part.check for part in parts if not part.kept]
    for engine in {check.engine for check in searched}:
        load_engine(engine)
    for name in ("run.on_the_driver", "drivers.files", "explain.telling"):
        importlib.import_module(f"schedcheck.{name}")
    # A counterexample is tried on every other design.
    hunts = [check for check in searched if check.goal.expects != "holds"]
    claims = dict.fromkeys(claim for check in hunts for claim in check.goal.claims)
    for setup in {id(other): other for check in hunts for other in check.others}.values():
        with suppress(CheckerError, RecursionError):  # for the worker to report
            properties = map(setup.property, claims)
            setup.evaluator.precompile(part for item in properties for part in item.safety)
