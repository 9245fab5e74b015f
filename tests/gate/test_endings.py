"""A run that fails, is killed or has no room leaves nothing that misleads or lingers."""

import errno
import os
import resource
import signal
import subprocess
import time

import psutil
import pytest

import schedcheck
from schedcheck.cli import ending
from schedcheck.run import runner
from support import COMMAND, edit

SUMMARIES = {"junit.xml", "results.sarif", "index.html", "report.md"}
FLIP = "VARIABLE x\nInit == x = 0\nNext == x' = 1 - x\nInv == x < 2"
# It starts a server in a session of its own, makes a temporary file, and never answers.
PROGRAM = "setsid sleep 600 & mktemp >started; exec sleep 600"


def summaries(out):
    return SUMMARIES.intersection(os.listdir(out))


@pytest.fixture
def passed(cli, spec, tmp_path):
    assert cli("check", spec(FLIP)).status == 0
    assert summaries(tmp_path / ".schedcheck") == SUMMARIES
    return tmp_path / ".schedcheck"


@pytest.mark.parametrize(
    "words", ["check M.tla --dpeth 3", "prove", "chekc M.tla", "check M.tla --const N"]
)
def test_a_usage_error_leaves_no_older_report(cli, passed, words):
    assert cli(*words.split()).status == 2
    assert not summaries(passed)


def test_only_our_own_reports_go_and_only_for_a_run(passed, monkeypatch):
    monkeypatch.chdir(passed.parent)
    for words in ("", "list", "eval M.tla 1", "check --help", "check --out other"):
        ending.forget_the_last_run(words.split())
        assert summaries(passed) == SUMMARIES
    out = passed.rename("a=b")
    ending.forget_the_last_run(["check", "--out=a=b", "--out", "other"])
    assert not summaries(out)
    for name in SUMMARIES:
        (out / name).write_text("How we use schedcheck")
    ending.forget_the_last_run(["check", "--out", "a=b"])
    assert summaries(out) == SUMMARIES


def test_bad_input_leaves_a_report_that_fails(cli, passed):
    edit(passed.parent / "M.tla", "1 - x", "(")
    assert cli("check", "M.tla").status == 2
    assert 'errors="1"' in (passed / "junit.xml").read_text()


def test_a_crash_leaves_no_older_report(passed, monkeypatch):
    monkeypatch.setattr(runner, "plan", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        schedcheck.load(passed.parent / "M.tla", out=passed).check()
    assert not summaries(passed)


def test_a_report_that_cannot_be_finished_leaves_no_part_that_passes(passed):
    (passed / "results.sarif").unlink()
    (passed / "results.sarif").mkdir()
    results = schedcheck.load(passed.parent / "M.tla", out=passed).check()
    assert [result.ok for result in results] == [True, False]
    assert summaries(passed) == {"results.sarif"}


def eventually(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def start(folder, *arguments, **named):
    (folder / "tmp").mkdir()
    env = {**os.environ, "TMPDIR": str(folder / "tmp")}
    env["PYTHONDONTWRITEBYTECODE"] = "1"  # under a limit on sizes, Python would keep half a file
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | named
    return psutil.Popen([*COMMAND, *arguments], cwd=folder, env=env, **pipes)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_killed_run_leaves_no_program_folder_or_older_report(passed, number):
    def as_in_a_terminal():  # the tests themselves may be run under nohup
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    folder, driver = passed.parent, ("--driver-command", f"sh -c '{PROGRAM}' ")
    run = start(folder, "fuzz", "M.tla", *driver, preexec_fn=as_in_a_terminal)
    try:
        eventually((folder / "started").exists)
        children = run.children(recursive=True)
        assert len(children) >= 3
    finally:
        run.send_signal(number)
    assert "Traceback" not in run.communicate()[1]
    assert run.returncode == (-number if number == signal.SIGKILL else 130)
    eventually(lambda: all(map(is_gone, children)) and not os.listdir(folder / "tmp"))
    assert not summaries(passed)


def test_a_group_that_is_killed_while_parsing_leaves_no_folder(spec, tmp_path):
    for_sany = FLIP.replace("x < 2", r"x < \h2")  # The front end reads only decimal numbers.
    run = start(tmp_path, "check", spec(for_sany), start_new_session=True)
    eventually(lambda: any(os.getsid(child.pid) == child.pid for child in run.children()))
    assert any(tmp_path.glob("tmp/*/spec"))  # The child is SANY, and no worker.
    os.killpg(run.pid, signal.SIGKILL)
    run.communicate()
    eventually(lambda: not os.listdir(tmp_path / "tmp"))


@pytest.mark.parametrize("most_bytes", [0, 2_000])
def test_no_room_for_a_file_is_a_message(spec, tmp_path, most_bytes):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    run = start(tmp_path, "check", spec(FLIP), preexec_fn=limit)
    said = run.communicate()[1]
    assert run.returncode == 2 and "be written" in said
    assert "Traceback" not in said and "fault in schedcheck" not in said
    assert not os.listdir(tmp_path / "tmp")


@pytest.mark.parametrize("words", [["list"], ["list", "--json"]])
def test_no_room_for_the_output_is_a_message(tmp_path, words):
    with open("/dev/full", "w") as full:
        run = start(tmp_path, *words, stdout=full)
    said = run.communicate()[1]
    assert said == f"error: a file or the output cannot be written: {os.strerror(errno.ENOSPC)}\n"
    assert run.returncode == 2
