import os
import pty
import random
import re
import select
import signal
import subprocess
import time
from contextlib import contextmanager

import psutil
import pytest

from schedcheck.drafting.enabled import StepMenu
from schedcheck.plan import targets
from support import COMMAND, checks

WIDE = """
    VARIABLES x, state
    Many == 1..100000
    Init == x \\in Many /\\ state \\in Many
    Set(a, b) == x' = a /\\ state' = b
    Any2(n) == \\E a, b \\in Many : x' = a + n /\\ state' = b
    Divide == x' = 1 \\div (x - 1) /\\ UNCHANGED state
    Up == x' = x + 1 /\\ UNCHANGED state
    Next == (\\E a \\in Many : \\E b \\in Many : Set(a, b)) \\/ Divide \\/ Up
        \\/ \\E n \\in 1..2 : Any2(n)
"""
ENDLESS = "\\A a, b, c \\in 1..1000 : \\A d \\in 1..1000 : a + b + c + d > used"


@pytest.fixture
def walk(tmp_path):
    def run(lines, *arguments):
        command, typed = [*COMMAND, "step", *arguments], lines.replace("; ", "\n")
        done = subprocess.run(command, cwd=tmp_path, input=typed, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert not re.search("Traceback|A fault in|\x1b|Warning", done.stdout + done.stderr)
        return done.stdout, done.stderr

    return run


def arrivals(out):
    return re.findall(r"^State (\d+: .*)", out, re.MULTILINE)


def test_a_walk_to_a_violation_is_saved_and_replayed(walk, cli, ask, starter):
    typed = "help; 1; take Pick(1 + 1); Admit; Admit 1; undo; Admit(2); Admit(1); save run.json"
    out, err = walk(f"{typed}; quit; 1", ".", "--design", "trust-the-pick", "--const", "Limit=1")
    assert (
        err == "" and "Several steps fit" in out and "used: 1 -> 2\nWithinQuota is violated" in out
    )
    told = ["0: initial", "1: Pick(1)", "2: Pick(2)", "3: Admit(1)", "2: Pick(2)", "3: Admit(2)"]
    assert arrivals(out) == [*told, "4: Admit(1)"]
    result = ask("replay", ".", "run.json").only
    assert (result["property"], result["steps"], result["ok"]) == ("WithinQuota", 4, True)
    assert cli("eval", ".", "running", "--trace", "run.json", "--step", "3").out == "{2}\n"
    out, _ = walk("100 + used'; forward; save part.json", ".", "--trace", "run.json", "--step", "2")
    assert arrivals(out) == ["2: Pick(2)", "3: Admit(2)"] and "\n101\n" in out
    assert ask("replay", ".", "part.json").only["verdict"] == "bounded"


def test_the_prompt_goes_on_after_any_mistake(walk, starter):
    mistakes = {
        "1 + usde": "column 5: usde is not defined",
        "Pick(nobody)": "column 6: nobody is not defined",
        "Pick(1, 2)": "Pick takes 1 argument",
        "Finish(1)": "Finish(1) is not enabled",
        "take Pik": "Did you mean Pick?",
        "9": "there is no step 9",
        "back": "this is state 0",
        "bakc": "Did you mean back?",
        "save": "name a file",
        "save Quota.tla": "a trace is JSON",
        "save quota.py/x": "cannot be written",
    }
    out, err = walk("; ".join([*mistakes, "Limit"]), ".", "--design", "recheck")
    for said, line in zip(mistakes.values(), re.findall("^error: .*", err, re.M), strict=True):
        assert said in line
    assert out.endswith("\n2\n")


def test_action_properties_and_deadlock(walk, spec, ask):
    body = """
        VARIABLE x
        Init == x \\in {0, 5}
        Down == x > 4 /\\ x' = x - 1
        Grows == [][x' > x]_x
    """
    spec(body, "INIT Init NEXT Down PROPERTY Grows")
    out, _ = walk("save stuck.json; init; init 2; Down", "M.tla")
    assert "several initial states" in out and "2  x = 5" in out
    assert out.endswith("x: 5 -> 4\nGrows is violated.\nDeadlock: no action is enabled.\n")
    assert ask("replay", "M.tla", "stuck.json").only["property"] == "Deadlock"


def test_a_wide_or_faulty_action_hides_no_other(walk, spec):
    spec(WIDE, "INIT Init NEXT Next")
    out, err = walk("Up; Set(77, 99999); state + 1; Any2(2); init; more; init 321", "M.tla")
    assert "Set, Any2 may have more steps" in out and "M.tla:8: division by 0" in err
    assert arrivals(out)[1:3] == ["1: Up", "2: Set(77, 99999)"] and "\n100000\n" in out
    assert "Any2 has too many steps" in err
    assert "Only the first 500" in out and "state = 321\nEnabled" in out and "Deadlock" not in out


@pytest.mark.parametrize("model", targets.built_in_models())
def test_the_list_has_every_step_of_next(model):
    path, pick = targets.built_in_models()[model], random.Random(0)
    design = next(iter(targets.load(path).manifest.designs))
    evaluator = checks(path, designs=(design,), engine="explore")[0].setup.evaluator
    actions, state = StepMenu(evaluator), next(evaluator.initial_states())
    for _ in range(30):
        listing = actions.listing(state, 10_000)
        assert listing.is_whole and set(listing.steps) == set(evaluator.steps(state))
        state = pick.choice(listing.steps).state if listing.steps else state


@contextmanager
def at_a_terminal(folder):
    """Gives a function that types something, and reads until a text is shown."""
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command = ["setsid", "--ctty", *COMMAND, "step", "."]  # so that Ctrl-C is a signal
    child = subprocess.Popen(command, cwd=folder, env=env, **streams)
    os.close(theirs)

    def press(keys, *awaited):
        os.write(ours, keys.encode())
        shown = ""
        while not re.search(".*".join(map(re.escape, awaited)), shown, re.DOTALL):
            assert select.select([ours], [], [], 120)[0], shown
            shown += os.read(ours, 4096).decode(errors="replace")
        assert "Traceback" not in shown

    try:
        yield child, press
    finally:
        child.kill()
        child.wait()
        os.close(ours)


def wait_for_work(child):
    process = psutil.Process(child.pid)
    before = process.cpu_times().user
    while process.cpu_times().user < before + 1:
        assert child.poll() is None
        time.sleep(0.05)


def test_at_a_terminal(starter):
    with at_a_terminal(starter) as (child, press):
        press("", "Pick(3)", "0>")
        press("Pick(2\t", ")")
        press("\r", "{} -> {2}", "1>")
        press("41 + Lim\t", "it")
        press("\r", "43", "1>")
        press("\x1b[A", "Limit")
        press("0\r", "Limit0 is not defined", "1>")
        press(f"{ENDLESS}\r")
        wait_for_work(child)
        press("\x03", "interrupted", "1>")
        press("half typed\x03", "half typed", "1>")
        press("used + 77\r", "77\r\n", "1>")
        press("\x04")
        assert child.wait() == 0
    assert "41 + Limit" in (starter / ".schedcheck/step-history").read_text()


def test_being_told_to_stop_is_not_survived(starter):
    with at_a_terminal(starter) as (child, press):
        press("", "0>")
        child.send_signal(signal.SIGTERM)
        assert child.wait() == 130
