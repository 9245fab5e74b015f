"""What `search` does for liveness: Z3 looks for a shortest lasso, and random runs for any."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from schedcheck.backends.smt.budget import Budget
from schedcheck.engines.smt.lassos import LassoSearch
from schedcheck.engines.smt.unrolling import Found
from schedcheck.explore.fair_runs import candidate_loops
from schedcheck.explore.reference import FailingRun
from schedcheck.model.checks import Check
from schedcheck.results import Progress
from schedcheck.tla.errors import CheckerError, EvalError, OutOfWork, Unsupported
from schedcheck.trace.confirm import NotConfirmed, confirm
from schedcheck.trace.lasso import Lasso
from schedcheck.trace.trace import Trace

_LASSO_WORK = 12_000_000
_RUNS_WORK, _JUDGING_WORK = 60_000_000, 5_000_000
_LOOPS_COMPARED = 5


class NoLoop(NamedTuple):
    message: str
    is_to_the_depth: bool


def search_for_loops(check: Check, recursion_factor: int, progress: Progress) -> NoLoop:
    """Raises `Found` with a counterexample."""
    names = ", ".join(item.name for item in check.properties if item.liveness)
    search, obstacle = LassoSearch(check, recursion_factor, Budget(_LASSO_WORK)), ""
    try:
        while search.depth < check.depth:
            progress(f"loops, depth {search.depth + 1}")
            search.deepen()
    except (OutOfWork, Unsupported) as error:
        obstacle = f" Z3 went no further: {error}."
    progress("loops in random runs")
    if trace := _in_random_runs(check):
        least = f" No loop closes within {search.depth} steps." if search.depth > 0 else ""
        raise Found(trace, f"A shorter run may fail too.{least}", "random runs")
    covered = f"of up to {search.depth} steps, and none " if search.depth >= 0 else ""
    return NoLoop(f" No loop {covered}in random runs breaks {names}.{obstacle}", not obstacle)


def _in_random_runs(check: Check) -> Trace | None:
    evaluator, properties = check.setup.evaluator, [p for p in check.properties if p.liveness]
    most = check.options.depth  # one that is asked for is kept to
    runs = candidate_loops(evaluator, properties, _RUNS_WORK)
    runs = (run for run in runs if most is None or len(run.states) <= most + 1)
    found: list[FailingRun] = []
    with suppress(CheckerError), evaluator.work_limit(_JUDGING_WORK):
        for run in islice(filter(_judge_of(check), runs), _LOOPS_COMPARED):
            found.append(run)
    for run in sorted(found, key=lambda run: len(run.states)):
        with suppress(NotConfirmed):  # a fair action need not be one of Next
            return confirm(evaluator, run.states, check.properties, False, run.loop)
    return None


def _judge_of(check: Check) -> Callable[[FailingRun], bool]:
    evaluator = check.setup.evaluator
    claims = [formula for item in check.properties for formula in item.liveness]

    def fails(run: FailingRun) -> bool:
        states, loop = run.states, run.loop or 0
        evaluator.run.meter.spend(len(states))
        with suppress(EvalError):
            is_broken = not all(map(Lasso(evaluator, states, loop).satisfies, claims))
            fairness = evaluator.spec.behaviour.fairness
            return (
                is_broken
                and all(map(Lasso(evaluator, states[loop:], 0).satisfies, fairness))
                and all(map(evaluator.allows, [None, *states], states))
            )
        return False

    return fails
