"""What users stored with a release still works.

tests/report/test_gallery.py replays the built-in models' traces, and tests/scaffold/test_init.py
runs the generated tests.
"""

import json
import shutil

import pytest

from support import CASES, summary

PROJECT = CASES / "releases/dc7895f/projects/quota"


@pytest.fixture
def project(tmp_path):
    """The model that dc7895f's `init` wrote, with a fault in its code, its log and its traces."""
    shutil.copytree(PROJECT, tmp_path, dirs_exist_ok=True)
    (tmp_path / "schedcheck.toml.in").rename(tmp_path / "schedcheck.toml")


@pytest.mark.parametrize("trace", sorted(PROJECT.glob("*.itf.json")), ids=lambda path: path.name)
def test_each_engine_s_trace_replays(project, ask, trace):
    saved = json.loads(trace.read_text())
    result = ask("replay", ".", trace.name).only
    assert (result["engine"], result["verdict"]) == ("replay", "violated")
    assert result["property"] == saved["#meta"]["property"]


def test_the_manifest_and_the_log(project, ask):
    assert summary(ask("validate", ".", "run.jsonl").only)[:2] == ("violated", "Conformance")
    ran = ask("check", "--engine", "explore", "--design", "trust-the-pick")
    assert (ran.status, json.loads(ran.out)["format"]) == (0, 2)
    assert ran.results[0]["trace"].endswith("trust-the-pick.WithinQuota.explore.itf.json")
