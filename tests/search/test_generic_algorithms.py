"""The search, the shrinker and the walker, on plain numbers."""

import random

import pytest

from schedcheck.search.breadth_first import (
    UNBOUNDED,
    BreadthFirstSearch,
    NotFound,
    SearchBudget,
    not_in,
)
from schedcheck.search.shrinker import ShrinkAttempt, Shrinker, without_a_block, without_a_pair
from schedcheck.search.walker import SwarmChooser, random_walk


def up_to_twenty(number):
    edges = [("add", number + 1), ("double", number * 2)]
    return [(label, target) for label, target in edges if target <= 20]


def test_the_path_to_a_goal_is_a_shortest_one():
    found = BreadthFirstSearch([1], up_to_twenty).find(lambda n: n == 10, UNBOUNDED)
    assert found.path() == [("add", 2), ("double", 4), ("add", 5), ("double", 10)]


@pytest.mark.parametrize(
    "budget", [SearchBudget(nodes=5), SearchBudget(edges=5), SearchBudget(depth=2)]
)
def test_a_search_that_is_cut_short_says_so_and_can_go_on(budget):
    search = BreadthFirstSearch([1], up_to_twenty)
    assert search.find(lambda n: n == 21, budget) is NotFound.INCOMPLETE
    assert search.find(lambda n: n == 21, UNBOUNDED) is NotFound.UNREACHABLE
    assert search.node_count == 20


def test_a_search_that_stops_at_a_goal_loses_no_edge():
    search = BreadthFirstSearch([0], lambda n: [] if n else [("a", 1), ("b", 2)])
    assert search.find(lambda n: n == 1, UNBOUNDED).node == 1
    assert not search.is_complete
    assert [visit.node for visit in search.visits(UNBOUNDED)] == [2]
    assert search.is_complete


def test_missing_edges_make_a_search_incomplete():
    search = BreadthFirstSearch([0], lambda n: [] if n else [NotFound.INCOMPLETE, ("a", 1)])
    assert not search.run(UNBOUNDED)
    assert search.node_count == 2


def test_an_error_in_an_expansion_makes_a_search_incomplete():
    search = BreadthFirstSearch([0], lambda n: [("a", 1 // n)])
    with pytest.raises(ZeroDivisionError):
        search.run(UNBOUNDED)
    assert not search.run(UNBOUNDED)


def test_a_search_avoids_the_nodes_that_its_caller_has_seen():
    seen = {1, 3, 4}
    assert BreadthFirstSearch([1], up_to_twenty, not_in(seen)).run(UNBOUNDED)
    assert seen == {1, 2, 3, 4}


def shrinker(fails, passes=(without_a_block,), **options):
    def attempt(items):
        return items if fails(items) else ShrinkAttempt.DID_NOT_FAIL

    return Shrinker(passes, attempt, lambda items: (len(items),), **options)


def test_shrinking_leaves_only_what_the_failure_needs():
    found = shrinker(lambda items: 7 in items and 31 in items).shrink(tuple(range(40)))
    assert found == ((7, 31), True)


def test_a_further_pass_shrinks_further():
    def fails(items):
        return 5 in items and sum(items) == 5

    assert shrinker(fails).shrink((1, 5, -1)).failure == (1, 5, -1)
    assert shrinker(fails, [without_a_block, without_a_pair]).shrink((1, 5, -1)).failure == (5,)


def test_a_spent_budget_leaves_a_real_failure_that_is_not_called_minimal():
    found = shrinker(lambda items: 7 in items and 31 in items).shrink(tuple(range(40)), budget=4)
    assert {7, 31} < set(found.failure)
    assert not found.is_minimal


def test_a_candidate_with_a_known_key_is_not_run_again():
    runs = []
    shrinker(lambda items: runs.append(items) or len(items) > 2, key=tuple).shrink((0,) * 9)
    assert len(runs) == len(set(runs)) > 2


def test_a_seed_gives_one_walk_which_ends_where_no_move_is_left():
    def walk(seed, most_moves=100):
        left = [*range(10)]
        chooser = SwarmChooser(random.Random(seed), lambda move: move % 3)
        return [left.remove(m) or m for m in random_walk(lambda: left, chooser, most_moves)]

    assert walk(1) == walk(1) != walk(2)
    assert sorted(walk(1)) == [*range(10)]
    assert walk(1, most_moves=4) == walk(1)[:4]
