"""On a tiny spec, loading libraries is most of a run."""

import os
from importlib.metadata import version

from support import run, write_spec


def test_a_passing_check_loads_no_slow_library(tmp_path):
    write_spec(tmp_path, "VARIABLE x\nInit == x = 0\nNext == x' = 1 - x\nInv == x < 2")
    ran = run(tmp_path, "check", "M.tla", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in ran.err.splitlines()}
    assert ran.status == 0
    assert "click" in loaded
    assert not loaded & {"hypothesis", "prompt_toolkit", "z3"}


def test_the_version_is_printed_and_leaves_the_last_reports(cli, tmp_path):
    summary = tmp_path / ".schedcheck/junit.xml"
    summary.parent.mkdir()
    summary.write_text('<testsuites name="schedcheck"/>')
    assert cli("--version").out == f"schedcheck {version('schedcheck')}\n"
    assert summary.exists()
