"""A driver that does nothing does not pass."""

import pytest

import schedcheck
from support import PARSES, edit

OBSERVE = "    def observe("
PICKED = '"picked": self.quota.picked, '


def never_enabled(folder):
    edit(folder / "driver.py", OBSERVE, f"    def enabled(self, action): pass\n{OBSERVE}")


def takes_no_step(folder):
    edit(folder / "driver.py", "self.quota.pick(job)", "return []")


IDLE = [(never_enabled, "no call was made"), (takes_no_step, "never left its initial state")]


@pytest.mark.parametrize(("damage", "said"), IDLE)
@pytest.mark.parametrize("command", [["fuzz", "."], ["check", "--engine", "fuzz"]])
def test_a_campaign_that_stands_still_is_an_error(ask, starter, command, damage, said):
    damage(starter)
    ran = ask(*command, "--examples", 2)
    assert ran.status == 2
    assert all(said in result["message"] for result in ran.results)


@pytest.mark.parametrize(("damage", "said"), IDLE)
def test_so_is_a_machine_that_does(starter, damage, said):
    schedcheck.load(starter, out=PARSES).machine()().teardown()  # a run may be empty by chance
    (starter / "idle").mkdir()
    for file in starter.glob("*.*"):
        (starter / "idle" / file.name).write_text(file.read_text())
    damage(starter / "idle")
    with pytest.raises(schedcheck.Error, match=said):
        schedcheck.load(starter / "idle", out=PARSES).machine().TestCase().runTest()


def test_moving_between_initial_states_is_not_standing_still(ask, spec, tmp_path):
    body = (
        "VARIABLES x, y\nInit == x \\in 0..1 /\\ y = 0\nFlip == x' = 1 - x /\\ y' = y\nNext == Flip"
    )
    (tmp_path / "flip.py").write_text(
        "class Driver:\n    def __init__(self, _): pass\n    def flip(self): pass\n"
        "    def observe(self): return {'y': 0}\n"
    )
    ran = ask("fuzz", spec(body, "INIT Init NEXT Next"), "--driver", "flip:Driver", "--examples", 2)
    assert ran.status == 0 and "Never shown by the driver: x." in ran.only["message"]


def test_a_pass_names_the_variables_that_were_never_shown(cli, ask, starter):
    assert "Never shown" not in cli("fuzz", ".", "--examples", 1).out
    edit(starter / "driver.py", PICKED, "")
    passed = ask("fuzz", ".", "--examples", 1).results[-1]
    assert passed["coverage"]["variables"] == {"picked": False, "running": True, "used": True}
    assert f"Never shown by the driver in {starter.name}: picked." in cli("check").out
