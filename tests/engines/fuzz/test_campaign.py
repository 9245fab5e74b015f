import os

import pytest

from schedcheck.backends.python.step import Action
from schedcheck.conformance.driver.contract import Contract
from schedcheck.conformance.monitoring.observations import Matcher
from schedcheck.conformance.replaying.replay import replay
from schedcheck.plan import engines
from schedcheck.steps.native import KernelActions
from schedcheck.trace.confirm import NotConfirmed
from support import checks, summary, write_spec

COUNTER = """
    VARIABLE x
    Init == x = 0
    Up == x < 5 /\\ x' = x + 1
    Again == x = 5 /\\ x' = 0
    Rest == UNCHANGED x
    Next == Up \\/ Again \\/ Rest
    Low == x < 2
    Four == x = 4
    Nine == x = 9
    Inv == x <= 5
"""
DRIVER = """
class Driver:
    def __init__(self, constants):
        self.x = 0
        with open("runs", "a") as file: file.write(".")
    def up(self): self.x += 1
    def again(self): self.x = 0
    def observe(self): return {"x": self.x}
"""


@pytest.fixture
def fuzz(ask, tmp_path):
    def run(expected, spec=COUNTER, driver=DRIVER):
        write_spec(tmp_path, spec, "INIT Init NEXT Next INVARIANT Inv")
        (tmp_path / "counter.py").write_text(driver)
        (tmp_path / "runs").write_text("")
        head = 'format = 1\nmodule = "M.tla"\n[driver]\nclass = "counter:Driver"\n'
        (tmp_path / "schedcheck.toml").write_text(f"{head}[designs.only]\n{expected}\n")
        return ask("check", "--engine", "fuzz").results

    return run


def test_one_campaign_answers_every_check_of_a_design(fuzz, tmp_path):
    fuzz("")
    alone = len((tmp_path / "runs").read_text())
    results = fuzz('violates = ["Low"]\nreaches = ["Four", "Nine", "Low"]')
    assert [*map(summary, results)] == [
        ("violated", "Low", 2),
        ("reached", "Four", 4),
        ("bounded", "Nine", None),
        ("reached", "Low", 0),
        ("bounded", None, None),
    ]
    assert len((tmp_path / "runs").read_text()) < 2 * alone


def test_an_unexpected_violation_is_found_behind_an_expected_one(fuzz):
    results = fuzz('violates = ["Low"]', COUNTER.replace("Inv == x <= 5", "Inv == x < 5"))
    assert [*map(summary, results)] == [("violated", "Low", 2), ("violated", "Inv", 5)]


def test_leaving_the_spec_fails_each_check_that_is_still_open(fuzz):
    results = fuzz('reaches = ["Nine"]', driver=DRIVER.replace("): self.x = 0", "): self.x = 1"))
    assert [*map(summary, results)] == [("violated", "Conformance", 6)]
    assert "leaves 1 other check unanswered: only the rest." in results[0]["message"]


def test_a_missing_method_is_found_beside_an_action_that_changes_nothing(fuzz):
    (result,) = fuzz("", driver=DRIVER.replace("def again", "def other"))
    assert "action Again can happen" in result["message"]


def test_a_failure_that_does_not_come_again_is_called_so(fuzz):
    once = DRIVER.replace("self.x += 1", "self.x += 1 + (open('runs').read() == '.')")
    (result,) = fuzz("", driver=once)
    assert (result["property"], result["ok"]) == ("Conformance", False)
    assert "does not behave the same way" in result["message"]


def test_a_remembered_match_is_not_taken_for_data_that_differs():
    matches, data = Matcher(), [1, 0]
    assert matches((1, 0), data)
    assert not matches((1, 0), [True, False])
    data[1] = 1
    assert not matches((1, 0), data)


def test_the_kernel_alone_cannot_say_that_code_left_the_spec(tmp_path, monkeypatch):
    path = write_spec(tmp_path, COUNTER, "INIT Init NEXT Next INVARIANT Inv")
    driver = type("Driver", (), {"up": lambda _: 0, "again": lambda _: 0})
    driver.__init__, driver.observe = lambda *_: None, lambda _: {"x": 0}
    (check,) = checks(path, engine=engines.HYPOTHESIS, driver=driver)
    steps = KernelActions.steps

    def wrong(self, state, most):
        return [s._replace(state=(3,)) for s in steps(self, state, most) if s.state != state]

    monkeypatch.setattr(KernelActions, "steps", wrong)
    with pytest.raises(NotConfirmed, match="different steps"):
        replay(Contract(check.setup, check.options, ()), [Action("Up")], check_deadlock=False)


def test_a_seed_gives_one_answer_whatever_the_hashing_the_threads_and_the_cache(ask, tmp_path):
    def answer(hashing, *options):
        env = {**os.environ, "PYTHONHASHSEED": str(hashing)}
        ran = ask("check", "partial-cancel", "--design", "fault-F", *options, env=env)
        own = [result for result in ran.results if result["engine"] == "fuzz"]
        traces = [(tmp_path / result["trace"]).read_text() for result in own if result["trace"]]
        return [{**result, "seconds": 0} for result in own], traces

    assert answer(1, "--workers", 1) == answer(2)
