"""A design's checks share a process, and still fail one at a time."""

import faulthandler
import signal
import time

import pytest

from schedcheck import machine
from schedcheck.engines import explore, smt, tlc
from schedcheck.engines.smt.unrolling import Unrolling
from schedcheck.records import replace
from schedcheck.results import Outcome
from schedcheck.run import runner
from schedcheck.tla.errors import Unsupported
from support import edit, options_with, summary, write_spec

COUNTER = """
    VARIABLE x
    Init == x = 0
    Up == x < 5 /\\ x' = x + 1
    Again == x = 5 /\\ x' = 0
    Next == Up \\/ Again
    Inv == x <= 5
    Low == x < 2
    Four == x = 4
    Faulty == 1 \\div (x - 1) = 7
"""
MANIFEST = """
format = 1
module = "M.tla"
engines = ["explore", "z3"]
[designs.only]
violates = ["Low"]
reaches = ["Four"]
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("out")


@pytest.fixture
def check(tmp_path, out, monkeypatch):
    """In this process, so that an engine can be replaced. Only the parse is kept between tests."""
    write_spec(tmp_path, COUNTER, "INIT Init NEXT Next INVARIANT Inv Low")
    (tmp_path / "schedcheck.toml").write_text(MANIFEST)
    monkeypatch.chdir(tmp_path)
    for entry in out.glob("cache/results/*"):
        entry.unlink()

    def run(**options):
        results = runner.run(["."], options_with(out=out, **options), is_quiet=True)
        return {(result.engine, result.property): result for result in results}

    return run


def verdicts(results, engine):
    return {name: result.verdict for (own, name), result in results.items() if own == engine}


def explorer_that(mishap, victim):
    real = explore.run_together

    def run_together(checks, progress):
        if any(check.goal.label == victim for check in checks):
            mishap()
        return real(checks, progress)

    return run_together


def crash():
    faulthandler.disable()
    signal.raise_signal(signal.SIGSEGV)


def test_z3_finds_each_violation_and_leaves_out_what_is_settled(check):
    for is_cached in (False, True):
        results = check()
        assert verdicts(results, "explore") == {"Low": "violated", "Four": "reached", None: "holds"}
        assert verdicts(results, "z3") == {"Low": "violated", "Four": "reached"}
        assert [results["z3", name].steps for name in ("Low", "Four")] == [2, 4]
        assert {result.cached for result in results.values()} == {is_cached}
    assert verdicts(check(engine="z3"), "z3")[None] == "bounded"
    assert ("z3", None) not in check()


def test_z3_does_not_search_what_is_settled(check, monkeypatch, tmp_path):
    monkeypatch.setattr(smt, "run", lambda *_: (tmp_path / "searched").touch())
    assert all(result.ok for result in check().values())
    assert not (tmp_path / "searched").exists()


def test_z3_asks_only_at_the_depths_that_the_explorer_found(check, monkeypatch, tmp_path):
    deepen_for = Unrolling.deepen_for

    def noting(self, checks, is_last):
        for each in checks.values():
            (tmp_path / f"asked {each.goal.label} {self.depth + 1}").touch()
        return deepen_for(self, checks, is_last)

    monkeypatch.setattr(Unrolling, "deepen_for", noting)
    assert all(result.ok for result in check().values())
    assert {file.name for file in tmp_path.glob("asked *")} == {"asked Low 2", "asked Four 4"}


@pytest.mark.parametrize("steps", [0, 3, 5, 99])
def test_z3_s_answer_is_its_own_whatever_length_it_is_told(check, monkeypatch, steps):
    real = smt.run_together

    def misinformed(checks, progress):
        return real([replace(each, known_steps=steps) for each in checks], progress)

    monkeypatch.setattr(smt, "run_together", misinformed)
    results = check()
    assert verdicts(results, "z3") == {"Low": "violated", "Four": "reached"}
    assert [results["z3", name].steps for name in ("Low", "Four")] == [2, 4]


def test_a_bounded_pass_settles_nothing(check, tmp_path):
    edit(tmp_path / "M.cfg", "INVARIANT", "CONSTRAINT Inv INVARIANT")
    results = check()
    assert (results["explore", None].verdict, results["z3", None].verdict) == ("bounded", "bounded")


def test_a_violation_that_z3_does_not_reach_still_fails(check):
    results = check(depth=3)
    assert (results["z3", "Four"].verdict, results["z3", "Four"].ok) == ("bounded", False)
    assert results["z3", "Low"].ok


def test_an_error_in_one_property_is_that_check_s_alone(check, tmp_path):
    edit(tmp_path / "schedcheck.toml", '["Four"]', '["Faulty", "Four"]')
    results = check()
    assert [key for key in results if not results[key].ok] == [
        ("explore", "Faulty"),
        ("z3", "Faulty"),
    ]
    assert "division by 0" in results["z3", "Faulty"].message


@pytest.mark.parametrize(
    ("mishap", "verdict"), [(crash, "error"), (lambda: time.sleep(600), "unknown")]
)
def test_a_search_that_crashes_or_hangs_loses_one_result(check, monkeypatch, mishap, verdict):
    monkeypatch.setattr(explore, "run_together", explorer_that(mishap, victim=None))
    results = check(timeout=4)
    assert verdicts(results, "explore") == {"Low": "violated", "Four": "reached", None: verdict}
    assert verdicts(results, "z3") == {"Low": "violated", "Four": "reached", None: "bounded"}


def test_checks_that_ran_out_of_time_together_each_get_their_own(check, monkeypatch):
    real = explore.run_together

    def run_together(checks, progress):
        late = [(index, Outcome("unknown")) for index in range(len(checks))]
        return iter(late) if checks[1:] else real(checks, progress)

    monkeypatch.setattr(explore, "run_together", run_together)
    assert all(result.ok for result in check().values())


def test_what_the_explorer_cannot_take_goes_to_tlc_and_says_why(check, monkeypatch):
    def refuse(checks, _):
        return ((index, Unsupported("it is odd")) for index in range(len(checks)))

    monkeypatch.setattr(explore, "run_together", refuse)
    results = check(engine="explore")
    assert verdicts(results, "tlc") == {"Low": "violated", "Four": "reached", None: "holds"}
    for result in results.values():
        assert result.message.endswith("Explored by TLC, which is slower: it is odd.")


def test_a_timeout_of_tlc_in_the_explorer_s_place_is_tlc_s(check, monkeypatch):
    monkeypatch.setattr(explore, "run_together", lambda *_: iter([(0, Unsupported("it is odd"))]))
    monkeypatch.setattr(tlc, "run", lambda *_: time.sleep(600))
    result = check(engine="explore", invariants=("Inv",), timeout=2)["tlc", None]
    assert result.verdict == "unknown"
    assert result.message.startswith("Timed out after 2 s. Explored by TLC")


def test_the_number_of_threads_is_filled_in_and_is_no_part_of_the_key(check, monkeypatch):
    def tell(checks, _):
        return ((i, Outcome("holds", str(c.options.workers))) for i, c in enumerate(checks))

    monkeypatch.setattr(explore, "run_together", tell)
    assert check(engine="explore")["explore", None].message == str(machine.cores())
    assert check(engine="explore", workers=7)["explore", None].cached
    assert check(engine="explore", workers=7, depth=1)["explore", None].message == "7"


def test_a_driver_that_hung_does_not_spoil_the_next_check(ask, starter):
    """The call that hangs holds a lock that every driver needs."""
    edit(starter / "driver.py", "class ", "LOCK = __import__('threading').Lock()\n\n\nclass ")
    hang_once = (
        "    def observe(self):\n"
        "        with LOCK:\n"
        "            if not __import__('os').path.exists('hung'):\n"
        "                open('hung', 'w').close()\n"
        "                __import__('threading').Event().wait()\n"
        "        return self._observe()\n\n"
        "    def _observe"
    )
    edit(starter / "driver.py", "    def observe", hang_once)
    edit(starter / "schedcheck.toml", "[driver]", "[driver]\ntimeout = 1")
    results = ask("check").results
    assert [summary(result)[1] for result in results if not result["ok"]] == ["Conformance"]
