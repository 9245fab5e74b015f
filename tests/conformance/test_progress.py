"""A liveness counterexample on the code, and the test that it is written as."""

import subprocess
import sys

import pytest

from support import edit, write_spec

RETRYING = """
    CONSTANT Persists
    VARIABLE job
    Init == job = "new"
    Submit == job = "new" /\\ job' = "queued"
    Start == job = "queued" /\\ job' = "running"
    Fail == job = "running" /\\ job' \\in (IF Persists THEN {"queued", "done"} ELSE {"done"})
    Next == Submit \\/ Start \\/ Fail
    Spec == Init /\\ [][Next]_job /\\ WF_job(Next)
    Lazy == Init /\\ [][Next]_job /\\ WF_job(Submit)
    Ends == <>(job = "done")
"""
MANIFEST = """format = 1
module = "M.tla"
engines = ["explore"]
[designs.persists]
violates = ["Ends"]
[designs.gives-up]
constants = { Persists = "FALSE" }
[driver]
class = "retrying:Driver"
implements = "persists"
"""
CODE = """
class Driver:
    def __init__(self, constants): self.job, self.tries = "new", 0
    def submit(self): self.job = "queued"
    def start(self): self.job, self.tries = "running", self.tries + 1
    def fail(self): self.job = "queued"
    def observe(self): return {"job": self.job}
"""
RETRY = 'def fail(self): self.job = "queued"'


@pytest.fixture
def model(tmp_path):
    config = "SPECIFICATION Spec CONSTANT Persists = TRUE PROPERTY Ends CHECK_DEADLOCK FALSE"
    write_spec(tmp_path, RETRYING, config)
    (tmp_path / "schedcheck.toml").write_text(MANIFEST)
    (tmp_path / "retrying.py").write_text(CODE)
    return tmp_path


def written(folder):
    return [*folder.glob(".schedcheck/*/test_*.py")]


def run_the_test(folder):
    (test,) = written(folder)
    command = [sys.executable, "-B", "-m", "pytest", "-q", test]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_a_loop_is_written_as_a_test_that_fails_until_the_code_leaves_it(ask, model):
    assert ask("check", "--design", "persists").results[0]["confirmed_by"][-1] == "driver"
    out = run_the_test(model)
    assert "Ends is violated in 2 steps" in out and "repeat forever: Start, Fail" in out, out
    edit(model / "retrying.py", RETRY, f'{RETRY} if self.tries < 5 else "done"')
    assert "1 passed" in run_the_test(model)
    edit(model / "schedcheck.toml", 'implements = "persists"', 'implements = "gives-up"')
    assert "Conformance is violated" in run_the_test(model)


def test_code_that_goes_round_only_a_few_times_has_not_followed_the_loop(ask, model):
    edit(model / "retrying.py", RETRY, f'{RETRY} if self.tries < 5 else "done"')
    result = ask("check", "--design", "persists").results[0]
    assert (result["ok"], result["confirmed_by"], written(model)) == (True, ["evaluator"], [])


def test_code_that_breaks_on_a_later_round_is_reported(ask, model):
    edit(model / "retrying.py", RETRY, f'{RETRY} if self.tries < 3 else "lost"')
    result = ask("check", "--design", "persists").results[0]
    assert (result["property"], result["steps"]) == ("Conformance", 7)


def test_a_run_that_stops_for_good_is_a_test_too(ask, model):
    edit(model / "M.cfg", "SPECIFICATION Spec", "SPECIFICATION Lazy")
    edit(model / "M.cfg", "TRUE", "FALSE")
    edit(model / "retrying.py", RETRY, RETRY.replace("queued", "done"))
    ask("check", "--design", "persists")
    assert "stays in this state forever" in run_the_test(model)
    edit(model / "M.cfg", "SPECIFICATION Lazy", "SPECIFICATION Spec")
    assert "1 passed" in run_the_test(model)
