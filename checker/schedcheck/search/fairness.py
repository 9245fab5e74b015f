"""Finding the states that a spec's fairness rules out.

A liveness property is only checked on fair runs. If a spec is machine closed (Abadi and Lamport,
"The existence of refinement mappings"), every finite run can go on to a fair one. If it is not,
some states are on no fair run, and in the worst case there is no fair run at all.
"""

from bisect import bisect_left
from typing import NamedTuple

from schedcheck.search.exhaustive import Search
from schedcheck.tla.errors import Location


class Exclusion(NamedTuple):
    """Reachable states that no fair run goes through, and the condition that is to blame."""

    states: int
    is_total: bool
    depth: int  # the steps to the nearest of them
    at: Location


def excluded_by_fairness(search: Search) -> Exclusion | None:
    """Returns the states on no fair run, after a finished search with a liveness property."""
    liveness, graph = search.liveness, search.graph
    if liveness is None or not liveness.condition_count:
        return None

    def excluded(conditions: int) -> tuple[int, int]:
        runs = liveness.fair_runs(conditions)
        return graph.excluded(runs.acceptance, runs.automaton.accepts_all)

    states, first = excluded(liveness.condition_count)
    if not states:
        return None
    is_total = states == graph.counts.distinct
    # A further condition only rules out more, so bisection finds the one that tips the balance.
    prefixes = range(1, liveness.condition_count)
    index = bisect_left(prefixes, states if is_total else 1, key=lambda n: excluded(n)[0])
    at = liveness.condition_at(index) or search.evaluator.spec.behaviour.fairness[0].at
    return Exclusion(states, is_total, len(graph.path_to(first)) - 1, at)
