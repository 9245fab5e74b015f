"""A fair internal step that idle code has not taken is a lost wake-up."""

import subprocess
import sys

import pytest
from hypothesis import Phase, settings
from hypothesis.stateful import run_state_machine_as_test

import schedcheck
from support import edit, summary

WAIT = """
VARIABLES ready, awake
vars == <<ready, awake>>
Init == ready = {} /\\ awake = {}
Signal(w) == w \\notin ready /\\ ready' = ready \\cup {w} /\\ UNCHANGED awake
Wake(w) == w \\in ready \\ awake /\\ awake' = awake \\cup {w} /\\ UNCHANGED ready
Poll(w) == w \\in ready \\ awake /\\ awake' = awake \\cup {w} /\\ UNCHANGED ready
Next == \\E w \\in 1..2 : Signal(w) \\/ Wake(w) \\/ Poll(w)
Unfair == Init /\\ [][Next]_vars
Weak == Unfair /\\ \\A w \\in 1..2 : WF_vars(Wake(w))
Strong == Unfair /\\ SF_vars(\\E w \\in 1..2 : Wake(w))
OnlyFirst == Unfair /\\ WF_vars(Wake(1))
Polled == Unfair /\\ \\A w \\in 1..2 : WF_vars(Poll(w))
Whole == Unfair /\\ WF_vars(Next)
"""
DRIVER = """
class Driver:
    wakes = {1}
    def __init__(self, constants): self.ready, self.awake = set(), set()
    def signal(self, w):
        self.ready.add(w)
        self.awake |= self.wakes & {w}
    def poll(self, w): self.awake.add(w)
    def enabled(self, action): return action != "Poll"
    def observe(self): return {"ready": self.ready, "awake": self.awake}
"""
PROGRAM = """
import json, sys
from waiter import Driver
for request in map(json.loads, sys.stdin):
    if request["call"] == "new": driver = Driver({})
    else: driver.signal(*request["args"])
    state = {name: [*value] for name, value in driver.observe().items()}
    print(json.dumps({"actions": ["Signal", "Poll"], "disabled": ["Poll"], "state": state}), flush=True)
"""  # noqa: E501
DUE = "after Signal(2), the code is idle, but Wake(2) is due"
CLASS = {"class": "waiter:Driver"}


@pytest.fixture
def waiter(model, tmp_path):
    def load(fairness="Weak", wakes="{1}", **given):
        (tmp_path / "waiter.py").write_text(DRIVER.replace("{1}", wakes))
        (tmp_path / "program.py").write_text(PROGRAM)
        return model(WAIT, f"SPECIFICATION {fairness}", internal=["Wake"], **given)

    return load


@pytest.mark.parametrize("driver", [CLASS, {"command": [sys.executable, "-B", "program.py"]}])
def test_it_fails_everywhere_until_the_code_is_fixed(waiter, ask, tmp_path, driver):
    waiter(settles=True, **driver)
    result = ask("check", ".", "--engine", "fuzz").only
    assert summary(result) == ("violated", "Conformance", 1)
    assert DUE in result["message"]
    assert DUE in ask("fuzz", ".", "--examples", 5, "--out", "other").only["message"]
    assert DUE in ask("replay", ".", result["trace"]).only["message"]
    (kept,) = (tmp_path / ".schedcheck").glob("*/test_*.py")
    command = [sys.executable, "-B", "-m", "pytest", kept, "schedcheck.toml", "-k", "fuzz"]
    failed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "2 failed" in failed and DUE in failed
    edit(tmp_path / "waiter.py", "{1}", "{1, 2}")
    assert ask("replay", ".", result["trace"]).status == 0
    fixed = ask("fuzz", ".", "--examples", 5).only
    assert (fixed["ok"], fixed["coverage"]["actions"]["Wake"]) == (True, True)


def test_a_machine_finds_it(waiter):
    quick = settings(derandomize=True, database=None, deadline=None, phases=[Phase.generate])
    with pytest.raises(schedcheck.Violation, match=r"Wake\(2\) is due"):
        run_state_machine_as_test(waiter(settles=True, **CLASS).machine(), settings=quick)


@pytest.mark.parametrize(
    ("fairness", "is_due"),
    [
        ("Strong", True),
        ("Unfair", False),
        ("OnlyFirst", False),
        ("Polled", False),
        ("Whole", False),
    ],
)
def test_only_a_step_that_fairness_demands_of_the_code_is_due(waiter, fairness, is_due):
    spec = waiter(fairness, settles=True, **CLASS)
    if is_due:
        with pytest.raises(schedcheck.Violation, match="is due"):
            spec.replay([("Signal", 2)])
    else:
        spec.replay([("Signal", 2)])


@pytest.mark.parametrize(("wakes", "is_hit"), [("set()", False), ("{1}", True)])
def test_without_settles_a_pass_names_a_step_that_was_never_taken(waiter, ask, wakes, is_hit):
    waiter(wakes=wakes, **CLASS)
    result = ask("fuzz", ".", "--examples", 5).only
    assert (result["verdict"], result["coverage"]["actions"]["Wake"]) == ("bounded", is_hit)
    assert ("lost wake-up" in result["message"]) != is_hit


def test_a_pass_says_when_nothing_is_fair(waiter, ask):
    waiter("Unfair", settles=True, **CLASS)
    assert "`settles` had nothing to check" in ask("fuzz", ".", "--examples", 5).only["message"]


def test_a_skeleton_sets_it(cli, spec, tmp_path):
    assert cli("init", "new", "--from", spec(WAIT, "SPECIFICATION Weak")).status == 0
    assert "\nsettles = true" in (tmp_path / "new/schedcheck.toml").read_text()
