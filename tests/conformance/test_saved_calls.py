"""A kept test or a trace passes once the code is fixed, and never because its calls are stale."""

import runpy

import pytest

import schedcheck
from support import edit

POOL = """
CONSTANTS Jobs, Limit, Eager
VARIABLES running, failed
Init == running = {} /\\ failed = {}
Start(j) == /\\ j \\notin running /\\ Cardinality(running) < Limit /\\ (Eager \\/ running = {})
            /\\ \\/ running' = running \\cup {j} /\\ UNCHANGED failed
               \\/ failed' = failed \\cup {j} /\\ UNCHANGED running
Stop(j) == running' = running \\ {j} /\\ UNCHANGED failed
Next == (\\E j \\in Jobs : Start(j)) \\/ \\E j \\in running : Stop(j)
"""
CONFIG = "CONSTANTS Jobs = {1, 2} Limit = 2 Eager = TRUE INIT Init NEXT Next"
# Its fault shows only when two jobs run.
DRIVER = """
class Driver:
    def __init__(self, constants): self.running, self.failed = set(), set()
    def start(self, j, *more): self.running.add(j)
    def stop(self, j): self.running -= {j} if len(self.running) < 2 else set()
    begin = start
    def observe(self): return {"running": self.running, "failed": self.failed}
"""


@pytest.fixture
def saved(model, ask, tmp_path, monkeypatch):
    """After an edit, gives what the kept test raises and the result of replaying the trace."""
    (tmp_path / "pool.py").write_text(DRIVER)
    model(POOL, CONFIG, **{"class": "pool:Driver"})
    trace = ask("check", ".", "--engine", "fuzz").only["trace"]
    (kept,) = (tmp_path / ".schedcheck").glob("*/test_*.py")
    monkeypatch.chdir(tmp_path)

    def after(file, old, new):
        edit(tmp_path / file, old, new)
        result = ask("replay", ".", trace).only
        try:
            runpy.run_path(kept)[kept.stem]()
        except (schedcheck.Error, schedcheck.Violation) as error:
            return error, result
        return None, result

    return after


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (("M.cfg", "{1, 2}", '{"a", "b"}'), "Start is not given such arguments"),
        (("M.cfg", "{1, 2}", "{1}"), "Start(2) does not fit"),
        (("M.cfg", "Limit = 2", "Limit = 1"), "Limit was 2"),
        (("M.tla", "Start(", "Begin("), "takes no action Start"),
        (("M.tla", "\\/ \\E j \\in running : Stop(j)", ""), "takes no action Stop"),
        (("M.tla", "Start(j)", "Start(j, Limit2)"), "Start takes 2 arguments"),
        (("M.tla", "< Limit", "< 1"), "no code could take it"),
    ],
    ids=["renamed-jobs", "fewer-jobs", "limit", "renamed", "removed", "arity", "guard"],
)
def test_calls_that_no_longer_fit_are_an_error(saved, tmp_path, change, said):
    if "Limit2" in change[2]:
        edit(tmp_path / "M.tla", "\\E j \\in Jobs", "\\E j \\in Jobs, Limit2 \\in {0}")
    error, result = saved(*change)
    assert (type(error), result["verdict"]) == (schedcheck.Error, "error")
    assert said in str(error) and said in result["message"]


@pytest.mark.parametrize(
    ("change", "is_fixed"),
    [
        (("M.cfg", "{1, 2}", "{1, 2, 3}"), False),
        (("pool.py", " if len(self.running) < 2 else set()", ""), True),
        (("pool.py", "self.running.add(j)", "self.failed.add(j)"), True),
        (("pool.py", "begin = start", "def enabled(self, _): return not self.running"), True),
        (("M.cfg", "Eager = TRUE", "Eager = FALSE"), True),
    ],
    ids=["more-jobs", "mended", "another-branch", "declines", "switch"],
)
def test_a_fix_may_disable_a_later_call(saved, change, is_fixed):
    error, result = saved(*change)
    assert type(error) is (type(None) if is_fixed else schedcheck.Violation)
    assert result["verdict"] == ("bounded" if is_fixed else "violated")


def test_calls_that_a_user_wrote_may_be_disabled_but_must_be_in_range(model, tmp_path):
    (tmp_path / "pool.py").write_text(DRIVER)
    spec = model(POOL, CONFIG, **{"class": "pool:Driver"})
    spec.replay([("Start", 1), ("Start", 1), ("Stop", 2)])
    with pytest.raises(schedcheck.Error, match=r"Stop\(3\) does not fit"):
        spec.replay([("Start", 1), ("Stop", 3)])


def test_a_trace_of_the_spec_does_not_pass_on_constants_that_it_does_not_fit(starter, ask):
    trace = ask("check", "--design", "trust-the-pick", "--engine", "explore").results[0]["trace"]
    assert ask("replay", ".", trace, "--design", "recheck").only["verdict"] == "bounded"
    result = ask("replay", ".", trace, "--const", "Jobs={4, 5, 6}").only
    assert result["verdict"] == "error" and "does not fit" in result["message"]
    edit(starter / trace, '"used": {', '"used": 9, "used": {')
    assert '"states.0.used" twice' in ask("replay", ".", trace).only["message"]
