"""An engine may give several answers to one check, and each becomes a result."""

import os
from pathlib import Path

import pytest

from schedcheck.engines import fuzz
from schedcheck.explain import telling
from schedcheck.plan import engines
from schedcheck.records import replace
from schedcheck.results import Outcome, exit_status
from schedcheck.run import runner
from support import edit, options_with


@pytest.fixture
def results(starter, monkeypatch):
    """The fuzzer's one failure stands for an unknown one, a known one, and one that is gone."""
    edit(starter / "quota.py", "self.used -= 1", "self.used -= 2")
    monkeypatch.chdir(starter)
    real = fuzz.run

    def run(check, progress):
        found = replace(real(check, progress), further=())
        known = replace(found, failure="Finish: known", is_known=True)
        gone = Outcome("bounded", "It did not occur.", failure="Admit: gone", is_known=True)
        return replace(found, failure="Finish: new", further=(known, gone))

    monkeypatch.setattr(fuzz, "run", run)
    options = options_with(engines.HYPOTHESIS, invariants=("TRUE",), examples=5, keeps_going=True)
    return lambda: runner.run(["."], options, is_quiet=True, is_the_gate=False)


@pytest.mark.parametrize("is_explained", [True, False])
def test_each_has_its_own_verdict_and_files(results, monkeypatch, is_explained):
    if not is_explained:
        monkeypatch.setattr(telling, "explain", lambda *_: os._exit(1))
    new, known, gone = found = results()
    assert [(result.failure, result.verdict, result.ok) for result in found] == [
        ("Finish: new", "violated", False),
        ("Finish: known", "violated", True),
        ("Admit: gone", "bounded", False),
    ]
    assert "Finish_known" in known.trace and Path(known.test).is_file() and new.test != known.test
    assert ("was cut short" not in known.message) == is_explained
    assert (exit_status([known], False), exit_status([gone], False)) == (0, 1)
