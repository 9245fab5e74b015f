"""Internal steps are followed within a budget, and a budget that runs out blames nobody."""

import json

import pytest

import schedcheck
from schedcheck.engines import logs
from schedcheck.limits import LIMITS
from schedcheck.plan import targets
from schedcheck.plan.planner import Planner
from support import PARSES, options_with, quiet

DRAIN = """
CONSTANT N
VARIABLES left, phase
Init == left = N /\\ phase = "up"
Ask == phase = "up" /\\ phase' = "draining" /\\ UNCHANGED left
Evict == phase = "draining" /\\ left > 0 /\\ left' = left - 1 /\\ UNCHANGED phase
Stop == phase = "draining" /\\ left = 0 /\\ phase' = "down" /\\ UNCHANGED left
Next == Ask \\/ Evict \\/ Stop
"""
# The clock has no bound, so its steps never come to an end.
CLOCK = """
VARIABLES now, stamp
Init == now = 0 /\\ stamp = 0
Tick == now' = now + 1 /\\ UNCHANGED stamp
Stamp == stamp' = now /\\ UNCHANGED now
Late == now >= 50 /\\ stamp' = -5 /\\ UNCHANGED now
Next == Tick \\/ Stamp \\/ Late
Inv == stamp # 40
"""


def drain(left_after_ask, shows=("left", "phase")):
    class Driver:
        def __init__(self, constants):
            self.left, self.phase = constants["N"], "up"

        def ask(self):
            self.left, self.phase = left_after_ask, "draining"

        def stop(self):
            self.phase = "wrong"

        def observe(self):
            return {name: getattr(self, name) for name in shows}

    return Driver


def clock(stamp, shows=("now", "stamp")):
    class Driver:
        def __init__(self, constants):
            self.state = {"now": 0, "stamp": 0}

        def stamp(self):
            self.state = {"now": self.state["now"] + 40, "stamp": stamp}

        def late(self):
            self.state = {"now": 60, "stamp": -5}

        def observe(self):
            return {name: self.state[name] for name in shows}

    return Driver


def verdict_of(folder, *entries):
    """Validates a log in this process, where the budgets can be changed."""
    (folder / "log").write_text("\n".join(map(json.dumps, entries)))
    planner = Planner(targets.load(folder / "schedcheck.toml"), options_with(out=PARSES))
    return logs.run(planner.check_of_log(folder / "log"), quiet).verdict


@pytest.fixture
def small_budgets(monkeypatch):
    monkeypatch.setattr(LIMITS.conformance, "internal_steps", 50)
    monkeypatch.setattr(LIMITS.conformance, "internal_steps_of_retries", (100, 500))


@pytest.mark.usefixtures("small_budgets")
@pytest.mark.parametrize("steps", [17, 60, 400])
def test_a_call_may_take_many_internal_steps(model, steps):
    config = f"CONSTANT N = {steps} INIT Init NEXT Next"
    model(DRAIN, config, drain(0), internal=["Evict"]).replay([("Ask",)])
    with pytest.raises(schedcheck.Violation, match="observed -1"):
        model(DRAIN, config, drain(-1), internal=["Evict"]).replay([("Ask",)])


def test_a_call_is_made_that_needs_many_hidden_steps_before_it(model):
    hidden = drain(0, shows=["phase"])
    spec = model(DRAIN, "CONSTANT N = 300 INIT Init NEXT Next", hidden, internal=["Evict"])
    with pytest.raises(schedcheck.Violation, match="after Stop"):
        spec.replay([("Ask",), ("Stop",)])


@pytest.mark.usefixtures("small_budgets")
def test_past_the_budget_there_is_no_verdict(model):
    spec = model(DRAIN, "CONSTANT N = 5000 INIT Init NEXT Next", drain(0), internal=["Evict"])
    with pytest.raises(schedcheck.Error, match="too many internal steps"):
        spec.replay([("Ask",)])


@pytest.mark.usefixtures("small_budgets")
@pytest.mark.parametrize("shows", [("now", "stamp"), ("stamp",)])
def test_an_endless_internal_action_passes_right_code_and_keeps_sure_failures(model, shows):
    def replay(stamp, call="Stamp"):
        config, driver = "INIT Init NEXT Next INVARIANT Inv", clock(stamp, shows)
        model(CLOCK, config, driver, internal=["Tick"], guarded=["Late"]).replay([(call,)])

    replay(0)  # All the ticks come after the call.
    replay(39)  # They come before it.
    replay(0, "Late")  # It seems forbidden at first, and is allowed after 50 ticks.
    with pytest.raises(schedcheck.Violation, match="Inv is violated"):
        replay(40)
    with pytest.raises(schedcheck.Error, match="too many internal steps"):
        replay(-1)


@pytest.mark.parametrize(
    ("steps", "left", "verdict"), [(40, 0, "holds"), (40, -1, "violated"), (5000, 0, "unknown")]
)
@pytest.mark.usefixtures("small_budgets")
def test_a_log_is_followed_in_the_same_way(model, tmp_path, steps, left, verdict):
    model(DRAIN, f"CONSTANT N = {steps} INIT Init NEXT Next", internal=["Evict"])
    assert verdict_of(tmp_path, {"action": "Ask", "state": {"left": left}}) == verdict


@pytest.mark.usefixtures("small_budgets")
@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        ([("Take", 1), ("Drop", 0)], "holds"),
        ([("Take", 1), ("Drop", 1)], "violated"),
        ([("Take", 1), ("Take", 1)], "violated"),
        ([("Take", 1), ("Read", 9_000)], "unknown"),
        ([("Take", 1), ("Pass", 9_000)], "unknown"),
        ([("Take", 1), ("Late", 1)], "unknown"),
        ([("Read", None), ("Keep", 9_000)], "unknown"),
    ],
)
def test_a_failure_that_no_internal_step_could_explain_stands(model, tmp_path, lines, verdict):
    body = """
        VARIABLES now, x
        Init == now = 0 /\\ x = 0
        Tick == now' = now + 1 /\\ UNCHANGED x
        Set(n) == x' = n /\\ UNCHANGED now
        Take == x = 0 /\\ Set(1)
        Drop == x = 1 /\\ Set(0)
        Read == x >= 0 /\\ Set(now)
        Pass(t) == x >= 0 /\\ Set(t)
        Late == now > 9000 /\\ Set(x)
        Keep == x >= 0 /\\ Set(x)
        Next == Tick \\/ Take \\/ Drop \\/ Read \\/ Late \\/ Keep \\/ \\E t \\in {now} : Pass(t)
    """
    model(body, "INIT Init NEXT Next", internal=["Tick"])
    entries = ({"action": action, "state": {"x": x}} for action, x in lines)
    assert verdict_of(tmp_path, *entries) == verdict


@pytest.mark.parametrize(
    ("reported", "is_right"),
    [
        ({"args": {"by": 2}}, True),
        ({"args": [None]}, True),
        ({"by": 2}, True),
        ({"by": 1}, False),
        ({"args": {"by": 1}}, False),
    ],
)
def test_a_call_reports_its_steps_in_the_log_format(model, reported, is_right):
    class Driver:
        def __init__(self, constants):
            self.x = 0

        def add(self, by):
            self.x += by
            return [{"action": "Add", "state": {"x": self.x}, **reported}, {"state": {}}]

        def observe(self):
            return {"x": self.x}

    body = "VARIABLE x\nInit == x = 0\nAdd(by) == x' = x + by\nNext == \\E n \\in 1..2 : Add(n)"
    spec = model(body, "INIT Init NEXT Next", Driver)
    if is_right:
        spec.replay([("Add", 2)])
    else:
        with pytest.raises(schedcheck.Violation):
            spec.replay([("Add", 2)])
