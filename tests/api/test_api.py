"""In pytest runs of their own, as a user's tests would be."""

import subprocess
import sys

from support import edit

TESTS = """
import pytest
from hypothesis import Phase, settings
from hypothesis.stateful import invariant, rule

import schedcheck

spec = schedcheck.load(".")


def test_check():
    results = schedcheck.load(".", design="trust-the-pick").check("z3")
    assert [(r.verdict, r.property, r.ok) for r in results] == [
        ("violated", "WithinQuota", True), ("bounded", None, True)
    ]


def test_mistakes():
    with pytest.raises(schedcheck.Error, match="Did you mean recheck"):
        schedcheck.load(".", design="rechek")
    with pytest.raises(schedcheck.Error, match="Did you mean Pick"):
        spec.replay([("Pik", 1)])
    with pytest.raises(schedcheck.Error, match="nothing was checked"):
        spec.replay([("Admit", 1)])


class Machine(spec.machine()):
    @rule()
    def peek(self):
        self.driver.observe()


class Stricter(Machine):
    @invariant()
    def never_full(self):
        assert self.driver.quota.used < 2


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=10, deadline=None)


def test_an_invariant_of_one_s_own_can_fail():
    Stricter.TestCase.settings = settings(deadline=None, phases=[Phase.generate])
    with pytest.raises(AssertionError, match="2 < 2"):
        Stricter.TestCase().runTest()
"""


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-v", "--hypothesis-seed=0", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_the_api(starter):
    (starter / "test_own.py").write_text(TESTS)
    assert " 4 passed" in (out := run_pytest(starter, "test_own.py")), out


def test_the_example_database_brings_a_failure_back(starter):
    edit(starter / "quota.py", "self.used -= 1", "pass")
    (starter / "test_own.py").write_text(
        "import schedcheck\nTestIt = schedcheck.load('.').machine().TestCase"
    )
    (starter / "conftest.py").write_text(
        "from hypothesis import Phase, settings\n"
        "plain = settings.get_profile('default')\n"
        "settings.register_profile('find', plain, deadline=None, phases=[Phase.generate])\n"
        "settings.register_profile('reuse', plain, deadline=None, phases=[Phase.reuse])\n"
    )
    for profile in ("find", "reuse"):
        command = [sys.executable, "-m", "pytest", "test_own.py", f"--hypothesis-profile={profile}"]
        out = subprocess.run(command, cwd=starter, capture_output=True, text=True).stdout
        assert "schedcheck.Violation" in out and "used: expected" in out, out


def test_a_manifest_is_collected_as_one_item_a_check_under_xdist(starter):
    edit(starter / "quota.py", "self.used -= 1", "pass")
    edit(starter / "schedcheck.toml", 'reaches = ["Full"]', "")
    out = run_pytest(starter, "-n", "2", "-k", "not explore")
    assert "FAILED schedcheck.toml::recheck-fuzz" in out
    assert "PASSED schedcheck.toml::trust-the-pick-z3-WithinQuota" in out
    assert "1 failed, 3 passed" in out


def test_a_bad_manifest_is_a_collection_error(starter):
    edit(starter / "schedcheck.toml", "depth", "depht")
    assert "schedcheck.toml:3: unknown key depht. Did you mean depth?" in run_pytest(starter)


def test_a_written_test_runs_where_it_lies(cli, starter, tmp_path_factory):
    edit(starter / "quota.py", "self.used -= 1", "pass")
    outs = starter / ".schedcheck", tmp_path_factory.mktemp("out")
    for out in outs:
        cli(
            "search",
            ".",
            "--design",
            "recheck",
            "--invariant",
            "[][used' >= used]_used",
            "--out",
            out,
        )
    inside, outside = (next(out.glob("*/test_*.py")) for out in outs)
    assert "schedcheck.Violation" in run_pytest(inside.parent)
    edit(starter / "quota.py", "pass", "self.used -= 1")
    assert "1 passed" in run_pytest(outside.parent)
