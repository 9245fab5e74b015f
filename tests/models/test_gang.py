import json
import shutil

import pytest

from schedcheck.plan import targets
from schedref.gang.cycle import Cycle
from schedref.gang.store import InvalidArgument, SessionSpec, State, Store
from support import ROOT, checks, edit, summary

# batch_size, min_instances, max_instances, the application's maximum, and whether it is accepted
VALIDATION = [
    *((4, least, most, 4, True) for least in (0, 4) for most in (None, 4)),
    *((4, least, None, 9, False) for least in (1, 3, 5)),
    *((4, 0, most, 9, False) for most in (0, 3, 5)),
    (4, 4, 4, 3, False),
    *((size, 2, most, 1, True) for size in (0, 1) for most in (None, 2, 3)),
    (1, 0, 0, 9, True),
    (1, 2, 1, 9, False),
]


@pytest.mark.parametrize(("size", "least", "most", "limit", "is_accepted"), VALIDATION)
def test_validation(size, least, most, limit, is_accepted):
    store = Store(0, limit, validates=True)
    if is_accepted:
        store.create_session("a", SessionSpec(size, least, most))
    else:
        with pytest.raises(InvalidArgument):
            store.create_session("a", SessionSpec(size, least, most))
    assert ("a" in store.sessions) == is_accepted


def test_the_spec_validates_alike():
    for limit in sorted({row[3] for row in VALIDATION}):
        rows = [
            "~" * (not ok)
            + f"IsValid(Request({size}, {least}, {-1 if most is None else most}, 1, 0))"
            for size, least, most, own_limit, ok in VALIDATION
            if own_limit == limit
        ]
        options = {"constants": {"ApplicationMax": str(limit)}, "designs": ("kept-warm",)}
        options["invariants"] = (" /\\ ".join(rows),)
        check = checks(targets.built_in_models()["gang"], **options)[0]
        assert check.setup.evaluator.holds(check.properties[0].always[0])


@pytest.mark.parametrize("uses_drf", [False, True])
@pytest.mark.parametrize(
    ("slots", "least", "tasks", "held", "held_before_the_fix"),
    [(6, 7, 0, 0, 6), (6, 7, 7, 0, 0), (7, 7, 0, 7, 7), (7, 7, 7, 7, 7), (7, 0, 0, 0, 0)],
)
def test_a_gang_binds_all_at_once(uses_drf, slots, least, tasks, held, held_before_the_fix):
    for keeps_warm, expected in ((True, held), (False, held_before_the_fix)):
        store = Store(slots, 16, validates=True)
        store.create_session("gang", SessionSpec(7, least))
        for _ in range(tasks):
            store.create_task("gang")
        for _ in range(20):
            Cycle(store, uses_drf, keeps_warm).run()
            for key in store.in_state(*State):
                store.advance(key)
        assert len(store.owned_by("gang")) == expected


def test_the_cycle_that_lands_between_the_two_calls(ask, tmp_path):
    options = "--design", "reported", "--size", "incident", "--invariant", "~SevenHoldSix"
    result = ask("search", "gang", *options).only
    states = json.loads((tmp_path / result["trace"]).read_text())["states"]
    actions = [state["#meta"]["action"] for state in states]
    assert actions[2:4] == ["CreateSession", "TakeSnapshot"]
    assert "CreateTask" not in actions
    assert len(states[-1]["owned"]["gang"]["#set"]) == 6
    assert result["confirmed_by"] == ["evaluator", "driver"]


def test_the_reported_bug_is_a_race_that_the_scheduler_s_fix_ends(ask):
    options = "--design", "reported", "--invariant", "WholeBind", "--engine", "explore"
    result = ask("check", "gang", *options).only
    assert set(result["race"]) == {"TakeSnapshot", 'CreateTask("gang")'}
    fixed = ask("replay", "gang", result["trace"], "--design", "kept-warm").only
    assert fixed["verdict"] == "bounded"
    assert "(Commit) is not possible" in fixed["message"]


def test_a_mistake_in_the_validation_breaks_only_valid_sessions(ask, tmp_path):
    model = shutil.copytree(ROOT / "spec/gang", tmp_path / "lax")
    edit(model / "Gang.tla", r"r.min \in {0, r.batch}", "r.min <= r.batch")
    options = "--design", "kept-warm", "--invariant", "OnlyValidSessions", "--engine", "explore"
    edit(model / "schedcheck.toml", 'class = "schedref.gang.driver:GangDriver"', "")
    assert summary(ask("check", model, *options).only) == ("violated", "OnlyValidSessions", 2)


@pytest.mark.parametrize(
    ("model", "design"), [("gang", "kept-warm"), ("partial-cancel", "repaired")]
)
def test_the_correct_designs_are_proved(ask, model, design):
    assert summary(ask("prove", model, "--design", design).results[-1]) == ("holds", None, None)
