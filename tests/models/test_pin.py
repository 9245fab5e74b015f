import json

import pytest

from schedref.pin.controller import State
from schedref.pin.driver import PinDriver
from support import summary

BUG = "pin", "--design", "exact-match"


def test_the_fuzzer_finds_the_stall_and_shrinks_it(ask):
    result = ask("fuzz", *BUG, "--invariant", "NoAvoidableStall").only
    assert summary(result) == ("violated", "NoAvoidableStall", 5)
    assert result["confirmed_by"] == ["evaluator", "driver"]


def test_z3_finds_the_reported_numbers(ask, tmp_path):
    for name, decided, room in (("Decided14WithRoomFor32", 14, 32), ("Decided12With8Left", 12, 8)):
        result = ask("search", *BUG, "--size", "incident", "--invariant", f"~{name}").only
        last = json.loads((tmp_path / result["trace"]).read_text())["states"][-1]
        assert int(last["size"]["A"]["#bigint"]) == decided
        assert sum(int(slots["#bigint"]) for slots in last["reserved"]["A"]) == room
        assert (last["waited"]["A"], result["confirmed_by"][-1]) == ({"#bigint": "60"}, "driver")


def test_the_first_fix_is_proved_at_64_nodes_with_no_lemma(ask):
    ran = ask(
        "prove", "pin", "--design", "tolerant", "--size", "large", "--invariant", "NoAvoidableStall"
    )
    assert ran.only["verdict"] == "holds"


def test_the_fix_is_proved_at_64_nodes(ask):
    options = "--design", "snapshot", "--size", "large", "--invariant", "NoAvoidableStall"
    assert ask("prove", "pin", *options).only["verdict"] == "holds"


def test_the_bug_s_inputs_do_not_stall_the_fix(ask):
    trace = ask("search", *BUG, "--invariant", "NoAvoidableStall").only["trace"]
    assert ask("replay", "pin", trace).only["verdict"] == "violated"
    assert ask("replay", "pin", trace, "--design", "snapshot").only["verdict"] == "bounded"


@pytest.mark.parametrize(
    ("size_from", "pin_rule", "seconds_down", "timeouts"),
    [("cache", "exact", 64, 1), ("cache", "none", 64, 1), ("fresh", "same", 2, 0)],
)
def test_the_control_loop_runs_by_itself(size_from, pin_rule, seconds_down, timeouts):
    """Twelve workers run, and a node dies. Nothing but the clock drives what follows."""
    system = PinDriver(
        {"Slots": (4, 4, 4), "InitiallyAlive": {1, 2, 3}, "Runs": {"A"}, "Policy": "elastic"}
        | {"MinWorkers": 4, "MaxWorkers": 12, "ReadsMayFail": False, "GivesUpOnLoss": False}
        | {"SizeFrom": size_from, "PinRule": pin_rule}
    )
    system.request("A", 10)
    run = system.controllers["A"]
    system.loop.run(5)
    assert (run.state, run.workers) == (State.RUNNING, 12)
    system.die(3)
    system.loop.run(seconds_down - 1)
    assert run.state is not State.RUNNING
    system.loop.run(1)
    assert (run.state, run.workers, run.failures) == (State.RUNNING, 8, timeouts)
