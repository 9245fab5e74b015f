"""The work for a line grows with its length. It is counted in calls, and not timed."""

import cProfile
import json
import pstats

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schedcheck.engines import logs
from schedcheck.foreign.data import encode
from schedcheck.foreign.lookup import Index
from schedcheck.foreign.matching import matches
from schedcheck.records import replace
from schedcheck.tla.values import FALSE, TRUE, ModelValue, function, is_function, pairs
from support import checks, quiet, write_spec

BODY = """
VARIABLES n, held
Job(i) == IF i % 2 = 0 THEN [id |-> i, on |-> {i, i + 1}] ELSE [id |-> i, via |-> <<i, 0>>]
Jobs == {Job(i) : i \\in 1..n}
Init == n = 0 /\\ held = {}
Grow == n' \\in Nat /\\ UNCHANGED held
Fill == held' = Jobs /\\ UNCHANGED n
Pick == held' \\in SUBSET Jobs /\\ UNCHANGED n
Number == held' = {[i \\in 2..n |-> 0]} /\\ UNCHANGED n
Choose == held' \\in SUBSET [2..n -> Nat] /\\ UNCHANGED n
Next == Grow \\/ Fill \\/ Pick \\/ Number \\/ Choose
"""


def jobs(size, start=0):
    numbers = range(start + size, start, -1)
    return [{"id": i, "via": [i, 0]} if i % 2 else {"id": i, "on": [i + 1, i]} for i in numbers]


def numbered(size, start=0):
    return [{str(i): 0 for i in range(start + size, start + 1, -1)}]


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    return checks(write_spec(tmp_path_factory.mktemp("long"), BODY, "INIT Init NEXT Next"))[0]


@pytest.mark.parametrize("is_right", [True, False])
@pytest.mark.parametrize(
    ("action", "held"), [("Fill", jobs), ("Pick", jobs), ("Number", numbered), ("Choose", numbered)]
)
def test_a_line_four_times_as_long_takes_four_times_the_work(
    check, tmp_path, action, held, is_right
):
    def calls(size):
        lines = [
            {"action": "Grow", "state": {"n": size}},
            {"action": action, "state": {"held": held(size, 0 if is_right else size // 2)}},
        ]
        (log := tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, lines)))
        with cProfile.Profile() as profile:
            outcome = logs.run(replace(check, log=log), quiet)
        assert outcome.verdict == ("holds" if is_right else "violated")
        return pstats.Stats(profile).total_calls

    calls(20)  # which compiles the spec
    assert calls(400) < 5 * calls(100)


SCALARS = st.sampled_from([1, 2, -1, "a", "A", "1", "true", TRUE, FALSE, ModelValue("m")])
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.frozensets(inner, max_size=2)
        | st.lists(inner, max_size=2).map(tuple)
        | st.dictionaries(inner, inner, max_size=2).map(function)
    ),
    max_leaves=4,
)


def as_json(value, numbers_its_items):
    if type(value) is frozenset:
        return [as_json(member, numbers_its_items) for member in value]
    if type(value) is tuple and not numbers_its_items:
        return [as_json(item, False) for item in value]
    if is_function(value) and all(type(key) is int for key, _ in pairs(value)):
        return {str(key): as_json(item, numbers_its_items) for key, item in pairs(value)}
    return encode(value)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.frozensets(VALUES, min_size=9, max_size=12))
def test_the_index_misses_no_way_to_write_a_value(values):
    index = Index(values)
    for value in values:
        for data in encode(value), as_json(value, False), as_json(value, True):
            assert {item for item in values if matches(item, data)} <= {*index.likely(data)}
