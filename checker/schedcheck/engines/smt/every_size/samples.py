"""Reachable states at a few small sizes."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from schedcheck.engines.smt.every_size.family import SizedCheck, SpecFamily
from schedcheck.engines.smt.proof.exhaustion import exhausted, without_reductions
from schedcheck.engines.smt.proof.sampling import Samples
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.search.reference import FailingRun
from schedcheck.tla.errors import EvalError, LimitExceeded
from schedcheck.tla.values import State, Value


@dataclass(eq=False)
class Sampled:
    """This is what the explorer, or else random runs, found at one size."""

    size: SizedCheck
    states: list[State]
    failure: Sequence[State] | EvalError | None = None  # A list of states is a failing run.
    is_exhausted: bool = False


def sampled(size: SizedCheck, most_states: int, most_samples: int) -> Sampled:
    limits, check = LIMITS.every_size, without_reductions(size.check)
    found = exhausted(check, most_states, most_states * limits.work_per_state, most_samples)
    if isinstance(found.failure, FailingRun):
        return Sampled(size, [], found.failure.states)
    if found.failure or found.is_finished:
        return Sampled(size, list(found.samples), found.failure, found.is_finished)
    safety = tuple(replace(item, liveness=()) for item in check.properties)
    check = replace(check, goal=replace(check.goal, claims=()), given=safety)
    try:
        starts = list(itertools.islice(check.setup.evaluator.initial_states(), limits.starts))
        runs = Samples(check, starts)
        if starts:
            runs.gather(most_samples, limits.steps_per_sample * most_samples, limits.run_work)
    except LimitExceeded:
        raise
    except EvalError as error:
        return Sampled(size, [], error)
    return Sampled(size, runs.states, runs.counterexample)


def growing(
    family: SpecFamily, keeping: Sequence[Value], start: int | None = None
) -> Iterator[SizedCheck]:
    """Yields the allowed sizes, from the given one or from `start`. All constants grow together."""
    least = {c: c.least if start is None else min(c.least, start) for c in family.scaling}
    for tree in filter(family.is_a_tree, family.scaling):
        least[tree] = max(least[tree], min(tree.least, LIMITS.every_size.smallest_tree))
    for extra in range(LIMITS.every_size.largest_size):
        if size := family.size({c: count + extra for c, count in least.items()}, keeping):
            yield size


def lopsided(
    family: SpecFamily, keeping: Sequence[Value], size: SizedCheck, extra: int
) -> Iterator[SizedCheck]:
    """Yields the allowed sizes at which only one of several constants is larger."""
    are_several = len(family.constants) - len(family.functions) > 1
    for constant, count in size.counts.items() if are_several else ():
        if larger := family.size(size.counts | {constant: count + extra}, keeping, is_skewed=True):
            yield larger
