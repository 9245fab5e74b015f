"""A violation that was found stands, whatever becomes of the work that follows it."""

import faulthandler
import json
import signal
import time
from pathlib import Path

import pytest

from schedcheck.engines import explore
from schedcheck.engines.fuzz import campaign
from schedcheck.explain import telling
from schedcheck.limits import LIMITS
from schedcheck.plan import engines
from schedcheck.run import on_the_driver, runner
from schedcheck.search import random_runs as runs
from schedcheck.trace import confirm, itf
from support import edit, options_with, write_spec

COUNTER = """
    VARIABLE x
    Init == x = 0
    Next == x' = (x + 1) % 6
    Inv == x < 3
    Fine == x < 6
"""


def hang(*_, **__):
    time.sleep(600)


def crash(*_, **__):
    faulthandler.disable()
    signal.raise_signal(signal.SIGSEGV)


def be_killed(*_, **__):
    signal.raise_signal(signal.SIGKILL)


def fail(*_, **__):
    raise KeyError("oops")


def exhaust_memory(*_, **__):
    raise MemoryError


MISHAPS = {
    hang: "Timed out after 2 s",
    crash: "crashed (SIGSEGV)",
    be_killed: "lack of memory",
    fail: "KeyError",
    exhaust_memory: "Out of memory",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs in this process, so that the workers inherit what a test has replaced."""
    write_spec(tmp_path, COUNTER)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(LIMITS.running, "least_stage_seconds", 2)

    def results(target="M.tla", mishap=None, **options):
        options = options_with(timeout=2 if mishap is hang else None, **options)
        return runner.run([target], options, is_quiet=True)

    return results


def states_in(result):
    return len(json.loads(Path(result.trace).read_text())["states"])


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_lost_explanation_leaves_a_plain_report_that_is_not_cached(run, monkeypatch, mishap):
    with monkeypatch.context() as patch:
        patch.setattr(telling, "explain", mishap)
        (result,) = run(mishap=mishap)
    assert (result.verdict, result.property, result.steps) == ("violated", "Inv", 3)
    assert "Explaining the counterexample was cut short." in result.message
    assert MISHAPS[mishap] in result.message
    assert states_in(result) == 4 and result.confirmed_by == ("evaluator",)
    assert "x: 2 -> 3" in Path(result.page).with_suffix(".md").read_text().replace("&gt;", ">")
    (again,) = run()
    assert not again.cached and again.story.blame and "cut short" not in again.message


@pytest.mark.parametrize("mishap", [crash, fail])
@pytest.mark.parametrize("module", [telling, runs], ids=["after the engine", "in the engine"])
def test_a_run_that_cannot_be_shortened_is_still_explained(run, monkeypatch, module, mishap):
    monkeypatch.setattr(module, "shortened", mishap)
    (result,) = run(engine=engines.SIMULATE)
    assert (result.verdict, result.steps) == ("violated", 3)
    assert "was cut short" in result.message and result.story.blame


def test_a_run_that_was_not_confirmed_says_so(run, monkeypatch):
    monkeypatch.setattr(confirm, "confirm", hang)
    (result,) = run(mishap=hang)
    assert (result.verdict, result.confirmed_by, states_in(result)) == ("violated", (), 4)
    assert "Confirming the counterexample was cut short" in result.message
    assert "not confirmed by the evaluator" in Path(result.page).read_text()


@pytest.mark.parametrize("mishap", [crash, exhaust_memory])
def test_the_verdict_stands_without_a_trace_file(run, monkeypatch, mishap):
    monkeypatch.setattr(itf, "dumps", mishap)
    (result,) = run()
    assert (result.verdict, result.property, result.steps) == ("violated", "Inv", 3)
    assert result.trace is None and "Writing the trace was cut short" in result.message


def test_a_driver_that_does_not_load_hides_no_violation(run):
    (result,) = run(driver="missing:Driver")
    assert (result.verdict, result.steps) == ("violated", 3)
    assert "on the driver was cut short" in result.message and "missing" in result.message


def test_a_trace_that_cannot_be_saved_is_reported_all_the_same(run, monkeypatch, tmp_path):
    body = "VARIABLE x\nInit == x = 0\nUp(S) == x \\in S /\\ x' = x + 1\nNext == Up(Nat)\n"
    write_spec(tmp_path, f"{body}Inv == x < 3")
    (whole,) = run(use_cache=False)
    assert states_in(whole) == 4 and "cut short" not in whole.message
    monkeypatch.setattr(telling, "explain", crash)
    (result,) = run(use_cache=False)
    assert (result.verdict, result.steps) == ("violated", 3)


@pytest.mark.parametrize("mishap", [hang, crash])
def test_a_shared_search_keeps_what_it_found_before_it_was_lost(run, monkeypatch, tmp_path, mishap):
    write_spec(tmp_path, COUNTER, "INIT Init NEXT Next INVARIANT Inv Fine")
    manifest = 'format = 1\nmodule = "M.tla"\nengines = ["explore"]\n'
    (tmp_path / "schedcheck.toml").write_text(manifest + '[designs.only]\nviolates = ["Inv"]\n')
    real, searched = explore.run_together, tmp_path / "searched"

    def only_once(checks, progress):
        if not searched.exists():
            searched.touch()
            yield next(item for item in real(checks, progress) if item[1].verdict == "violated")
        mishap()

    monkeypatch.setattr(explore, "run_together", only_once)
    results = {result.property: result for result in run(".", mishap)}
    assert results["Inv"].ok and results["Inv"].story.blame
    assert results[None].verdict == ("unknown" if mishap is hang else "error")


def test_an_expected_violation_that_the_driver_did_not_run_is_no_pass(run, starter, monkeypatch):
    monkeypatch.setattr(on_the_driver, "replay_on_driver", crash)
    results = [result for result in run(".", engine="explore") if result.verdict == "violated"]
    assert results and not any(result.ok for result in results)
    assert all("on the driver was cut short" in result.message for result in results)
    assert "The manifest expects this run" in Path(results[0].page).read_text()


@pytest.mark.parametrize("mishap", [crash, fail])
@pytest.mark.parametrize("engine", [engines.FUZZ, engines.HYPOTHESIS], ids=["check", "fuzz"])
def test_a_driver_s_failure_outlives_its_shrinking(run, starter, monkeypatch, engine, mishap):
    edit(starter / "quota.py", "self.used -= 1", "self.used -= 2")
    monkeypatch.setattr(campaign, "shrunk", mishap)
    (result,) = [item for item in run(".", engine=engine, examples=5) if not item.ok]
    assert (result.verdict, result.property) == ("violated", "Conformance")
    assert "was cut short" in result.message and result.test
