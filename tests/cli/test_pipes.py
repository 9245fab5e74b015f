"""An input that can be read only once gives the same result as a file."""

import json
import shlex
import subprocess

import pytest

from support import COMMAND, Ran, summary

JOB = """
CONSTANT Limit
VARIABLE used
Init == used = 0
Start == used < Limit /\\ used' = used + 1
Finish == used > 0 /\\ used' = used - 1
Next == Start \\/ Finish
Inv == used < 3
"""
READERS = """
import json
def log(lines): return map(json.loads, lines)
def constants(text): return json.loads(text)
"""
MANIFEST = 'format = 1\nmodule = "M.tla"\nlog_reader = "r:log"\nconstants_reader = "r:constants"'


def write_log(path, *entries):
    """Each line has 64 bytes, so that a lost buffer would end at the end of a line."""
    path.write_text("".join(f"{json.dumps(entry):63}\n" for entry in entries))


@pytest.fixture
def shell(spec, cli, tmp_path):
    spec(JOB, "CONSTANT Limit = 2 INIT Init NEXT Next INVARIANT Inv")
    (tmp_path / "r.py").write_text(READERS)
    (tmp_path / "schedcheck.toml").write_text(MANIFEST)
    chatter = [{"msg": "hello"}] * 63
    write_log(tmp_path / "bad.jsonl", {"action": "Finish"}, *chatter, {"action": "Start"})
    write_log(tmp_path / "good.jsonl", {"action": "Start"}, *chatter, {"action": "Finish"})
    assert cli("validate", "M.tla", "good.jsonl").status == 0  # which also caches the parse

    def run(script):
        script = f'sc() {{ {shlex.join(COMMAND)} "$@" --json; }}; {script}'
        done = subprocess.run(
            ["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=200
        )
        return Ran(done.returncode, done.stdout, done.stderr)

    return run


@pytest.mark.parametrize(
    "script",
    [
        "cat bad.jsonl | sc validate M.tla -",
        "sc validate . /dev/stdin < bad.jsonl",
        "mkfifo fifo; cat bad.jsonl > fifo & sc validate . fifo",
    ],
)
def test_a_piped_log_is_read_from_its_first_line_and_can_be_replayed(shell, ask, script):
    result = shell(script).only
    assert summary(result) == ("violated", "Conformance", 1)
    assert summary(ask("replay", ".", result["trace"]).only) == summary(result)


def test_a_pass_leaves_no_copy(shell, tmp_path):
    assert summary(shell("sc validate . <(cat good.jsonl)").only) == ("holds", None, 2)
    assert not [*(tmp_path / ".schedcheck/piped").iterdir()]


def test_a_piped_log_sets_constants_through_a_reader(shell, tmp_path):
    write_log(tmp_path / "log", {"constants": {"Limit": "1"}}, *[{"action": "Start"}] * 2)
    assert summary(shell("cat log | sc validate . -").only) == ("violated", "Conformance", 2)


def test_piped_options_serve_every_log_and_a_piped_trace_is_replayed(shell, tmp_path):
    write_log(tmp_path / "log", *[{"action": "Start"}] * 3)
    options = """--config <(cat M.cfg) --constants-from <(echo '{"Limit": "3"}')"""
    good, bad = shell(f"sc validate . good.jsonl log {options}").results
    assert (good["verdict"], summary(bad)) == ("holds", ("violated", "Inv", 3))
    assert summary(shell(f"cat {bad['trace']} | sc replay . -").only) == summary(bad)
