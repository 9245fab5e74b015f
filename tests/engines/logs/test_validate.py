import json

import pytest

from support import summary

# No choice here can be listed: a logged value must be bound first.
FLEET = """
CONSTANT Spare
VARIABLES up, view, epoch, owner
Init == up \\in SUBSET (1..60) /\\ view = {} /\\ epoch = 0 /\\ owner = [n \\in {"a"} |-> Spare]
Join(nodes) == nodes \\cap up = {} /\\ up' = up \\cup nodes /\\ UNCHANGED <<view, epoch, owner>>
Reset == \\E nodes \\in {s \\in SUBSET (1..60) : 7 \\notin s} :
            up' = nodes /\\ UNCHANGED <<view, epoch, owner>>
Jump == epoch' \\in Nat /\\ epoch' > epoch /\\ UNCHANGED <<up, view, owner>>
Sync == view # up /\\ view' = up /\\ UNCHANGED <<up, epoch, owner>>
Next == (\\E nodes \\in SUBSET (1..60) : Join(nodes)) \\/ Reset \\/ Jump \\/ Sync
Inv == 13 \\notin up
"""
COIN = """
VARIABLES side, shown, history
Init == side = "none" /\\ shown = "none" /\\ history = <<>>
Toss == side' \\in {"heads", "tails"} /\\ shown' = "none" /\\ history' = <<>>
Show == side # "none" /\\ shown' = side /\\ history' = <<{side}>> /\\ UNCHANGED side
Next == Toss \\/ Show
Inv == side # "tails"
"""
START = {"action": "Init", "state": {"up": [1]}}


@pytest.fixture
def validate(spec, ask, tmp_path):
    def run(body, *entries, internal=None):
        target = spec(body, "CONSTANT Spare = Spare INIT Init NEXT Next INVARIANT Inv")
        if internal:
            manifest = f'format = 1\nmodule = "M.tla"\n[driver]\ninternal = {json.dumps(internal)}'
            (target := tmp_path / "schedcheck.toml").write_text(manifest)
        lines = (entry if isinstance(entry, str) else json.dumps(entry) for entry in entries)
        (tmp_path / "run.jsonl").write_text("".join(f"{line}\n" for line in lines))
        return ask("validate", target, "run.jsonl", "--timeout", 30)

    return run


def test_logged_values_are_bound_before_any_choice(validate):
    ran = validate(
        FLEET,
        START,
        {"action": "Join", "args": [[2, 59]]},
        {
            "action": "Join",
            "args": {"nodes": {"#set": [{"#bigint": "3"}]}},
            "state": {"up": [1, 2, 3, 59]},
        },
        "",
        {"action": "Reset", "state": {"up": [8], "owner": {"a": "Spare"}}},
        {"action": "Jump", "state": {"epoch": 2e9, "view": None}},
    )
    assert (ran.status, *summary(ran.only), ran.only["engine"]) == (0, "holds", None, 4, "log")


@pytest.mark.parametrize(
    ("entry", "broken", "said"),
    [
        ({"action": "Join", "args": [[1]]}, "Conformance", "does not allow Join"),
        ({"action": "Join", "args": [[61]]}, "Conformance", "does not allow Join"),
        ({"action": "Reset", "state": {"up": [7]}}, "Conformance", "does not allow Reset"),
        ({"action": "Sync", "state": {"view": [2]}}, "Conformance", "expected {1}, observed {2}"),
        ({"action": "Join", "args": [[13]]}, "Inv", "M.tla:12"),
    ],
)
def test_a_failure_names_the_step_and_the_line(validate, ask, entry, broken, said):
    ran = validate(FLEET, START, "", {"action": "Jump", "state": {"epoch": 1}}, entry)
    assert (ran.status, *summary(ran.only)) == (1, "violated", broken, 2)
    assert said in ran.only["message"]
    assert "run.jsonl:4" in ran.only["message"]
    assert summary(ask("replay", "M.tla", ran.only["trace"]).only) == summary(ran.only)


def test_internal_steps_need_not_be_logged(validate):
    log = START, {"action": "Join", "args": [[2]], "state": {"view": [1, 2]}}
    assert validate(FLEET, *log).only["verdict"] == "violated"
    assert validate(FLEET, *log, internal=["Sync"]).only["verdict"] == "holds"


def test_a_hidden_variable_is_settled_by_what_follows(validate):
    def shows(*sides):
        steps = [{"action": "Show", "state": {"shown": side}} for side in sides]
        return summary(validate(COIN, {"action": "Toss"}, *steps).only)

    assert shows("heads", "heads") == ("holds", None, 3)
    assert shows("heads", "tails") == ("violated", "Conformance", 3)
    assert shows("tails") == ("violated", "Inv", 2)


def test_a_log_may_start_in_mid_run_if_it_gives_the_whole_state(validate):
    state = {"side": "heads", "shown": "heads", "history": [["heads"]]}
    assert validate(COIN, {"action": "Init", "state": state}, {"action": "Show"}).status == 0
    partial = validate(COIN, {"action": "Init", "state": {"side": "heads"}}, {"action": "Show"})
    assert summary(partial.only) == ("violated", "Conformance", 0)


def test_a_long_log_is_reported_by_its_last_steps(validate, tmp_path):
    jumps = ({"action": "Jump", "state": {"epoch": min(n, 999)}} for n in range(1, 1001))
    result = validate(FLEET, START, *jumps).only
    assert summary(result) == ("violated", "Conformance", 1000)
    assert len(json.loads((tmp_path / result["trace"]).read_text())["states"]) < 300


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ([], "has no step"),
        ([{"action": "Init"}], "has no step"),
        ([{"state": {}}, {"action": "Next"}], "observes nothing"),
        ([{"level": "info"}, {"level": "info"}], "run.jsonl:2"),
        ([{"action": "Toss"}, '{"action": '], "run.jsonl:2: not valid JSON"),
        ([{"action": "Toss"}, "[1]"], "run.jsonl:2: a step must be an object"),
        ([{"action": "Tos"}], "run.jsonl:1: Tos is not an action of the spec. Did you mean Toss?"),
        ([{"action": "Toss", "state": {"sid": 1}}], "Did you mean side?"),
        (["[" * 100_000], "run.jsonl:1"),
    ],
    ids=range(9),
)
def test_a_log_that_checks_nothing_or_is_broken_is_an_error(validate, lines, said):
    ran = validate(COIN, *lines)
    assert (ran.status, ran.only["verdict"]) == (2, "error")
    assert said in ran.only["message"]
