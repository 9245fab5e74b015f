import re
import subprocess
import time

import pytest

import schedcheck
from schedcheck.run.cache import own_digest
from schedcheck.tla.cache_files import read_entry, write_entry
from support import COMMAND, edit

BUG = "check", "--design", "recheck", "--engine", "z3"


def cached(ran):
    return [result["cached"] for result in ran.results]


def without_times(ran):
    return [{**result, "seconds": 0, "cached": None} for result in ran.results]


def without_the_date(page):
    return re.sub(r"on [\d-]+ at [\d:]+ UTC", "", page.read_text())


def test_an_unchanged_rerun_gives_the_same_results_and_pages(ask, starter):
    cold = ask("check", "--design", "recheck")
    page = next((starter / ".schedcheck").glob("*/recheck.Full.explore.html"))
    before = without_the_date(page)
    page.unlink()
    warm = ask("check", "--design", "recheck")
    assert not any(cached(cold))
    assert cached(warm) == [result["engine"] != "fuzz" for result in warm.results]
    assert (without_times(warm), without_the_date(page)) == (without_times(cold), before)
    assert not any(cached(ask(*BUG, "--no-cache")))


def test_any_change_that_matters_runs_the_check_again(ask, starter):
    (starter / "Helper.tla").write_text("---- MODULE Helper ----\nOne == 1\n====\n")
    edit(starter / "Quota.tla", "FiniteSets", "FiniteSets, Helper")
    assert ask(*BUG).status == 0
    for options in (("--const", "Limit=1"), ("--depth", 7)):
        assert not any(cached(ask(*BUG, *options)))
    for file, old, new in (("Helper.tla", "1", "2"), ("Quota.cfg", "TRUE", "FALSE")):
        edit(starter / file, old, new)
        ran = ask(*BUG)
        assert not any(cached(ran))
    assert ran.status == 1


def test_a_driver_s_answer_is_never_reused(ask, starter):
    edit(starter / "quota.py", "self.used += 1", "self.used += int(open('step').read())")
    (starter / "step").write_text("1")
    assert ask(*BUG).status == 0
    (starter / "step").write_text("2")
    assert ask(*BUG).results[0]["property"] == "Conformance"
    (starter / "step").write_text("1")
    edit(starter / "quota.py", "The code", "Some code")
    assert cached(ask(*BUG)) == [False, True]


@pytest.mark.parametrize(
    "damage", [lambda text: text[:40], lambda text: text.replace("bounded", "holds")]
)
def test_a_damaged_entry_is_not_believed(ask, starter, damage):
    cold = ask(*BUG)
    for entry in (starter / ".schedcheck/cache/results").iterdir():
        entry.write_text(damage(entry.read_text()))
    assert without_times(ask(*BUG)) == without_times(cold)


def test_a_damaged_syntax_tree_is_not_believed(ask, spec, tmp_path):
    rare = "Sixteen == \\h10"  # Only SANY reads this, and only its trees are cached.
    path = spec(f"VARIABLE x\nInit == x = 1003\nNext == x' = x\nInv == x # 1003\n{rare}")
    assert ask("check", path).status == 1
    (entry,) = tmp_path.glob(".schedcheck/cache/*.json")
    entry.write_text(entry.read_text().replace('"value": 1003', '"value": 1007', 1))
    assert "1007" in entry.read_text()
    assert ask("check", path, "--no-deadlock").status == 1
    assert "1007" not in entry.read_text()


def test_an_entry_under_another_name_is_not_believed(tmp_path):
    write_entry(tmp_path / "passed", "holds")
    assert read_entry(tmp_path / "passed") == "holds"
    assert read_entry((tmp_path / "passed").rename(tmp_path / "other")) is None


def test_runs_at_once_and_a_killed_one_leave_a_sound_cache(ask, starter):
    runs = [
        subprocess.Popen([*COMMAND, *BUG], cwd=starter, stdout=subprocess.DEVNULL) for _ in range(3)
    ]
    while not [*starter.glob(".schedcheck/cache/results/*")] and runs[0].poll() is None:
        time.sleep(0.01)
    runs[0].kill()
    assert [run.wait() for run in runs][1:] == [0, 0]
    warm = ask(*BUG)
    assert (warm.status, cached(warm)) == (0, [True, True])


def test_a_timeout_is_not_kept(ask, starter):
    for _ in range(2):
        ran = ask("check", "--design", "recheck", "--engine", "tlc", "--timeout", 0.01)
        assert (ran.status, cached(ran)) == (3, [False, False])


@pytest.mark.parametrize("name", ["cache.py", "search.c", "kernel.h"])
def test_a_change_to_our_own_code_changes_every_key(monkeypatch, tmp_path, name):
    monkeypatch.setattr(schedcheck, "__path__", [str(tmp_path)])
    digests = set()
    for text in ("old", "new"):
        (tmp_path / name).write_text(text)
        digests.add(own_digest.__wrapped__())
    assert len(digests) == 2
