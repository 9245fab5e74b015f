import json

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


def test_the_fix_is_proved_at_64_nodes(ask):
    options = "--design", "snapshot", "--size", "large", "--invariant", "NoAvoidableStall"
    assert ask("prove", "pin", *options).only["verdict"] == "holds"


def test_the_bug_s_inputs_do_not_stall_the_fix(ask):
    trace = ask("search", *BUG, "--invariant", "NoAvoidableStall").only["trace"]
    assert ask("replay", "pin", trace).only["verdict"] == "violated"
    assert ask("replay", "pin", trace, "--design", "snapshot").only["verdict"] == "bounded"
