import shlex
import shutil
import sys

import pytest

from support import ROOT

PROGRAM = """
import json, os, sys, time
from quota import Quota

for line in sys.stdin:
    request, reply = json.loads(line), {{}}
    if request["call"] == "new":
        quota = Quota(request["constants"]["Limit"])
        reply["actions"] = ["Pick", "Admit", "Finish"]
    else:
        getattr(quota, request["action"].lower())(*request["args"])
        if request["action"] == "Finish":
            print("last words", file=sys.stderr, flush=True)
            {fault}
    reply["state"] = {{"running": [*quota.running], "used": quota.used}}
    print(json.dumps(reply), flush=True)
"""


@pytest.fixture
def fuzz(ask, starter):
    def run(fault, *options):
        (starter / "my program.py").write_text(PROGRAM.format(fault=fault))
        command = shlex.join([sys.executable, "my program.py"])
        return ask(*(options or ("fuzz", ".", "--examples", 3)), "--driver-command", command)

    return run


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("os._exit(7)", "exited with status 7 instead of answering Finish"),
        ("print('<garbage>')", "a line that is not JSON: <garbage>"),
        ("print('[1]')", "is not a JSON object"),
        ("reply['stat'] = 1", 'unknown key "stat"'),
        ("""print('{"state": {"used": 9, "used": 0}}')""", 'the key "state.used" twice'),
        ("reply['error'] = 'no'", "with an error: no"),
        ("time.sleep(999)", "did not return"),
    ],
)
def test_a_program_that_fails_is_reported_with_its_standard_error(fuzz, starter, fault, cause):
    manifest = starter / "schedcheck.toml"
    manifest.write_text(manifest.read_text() + "timeout = 3\n")
    ran = fuzz(fault, "search", ".", "--design", "recheck", "--invariant", "[][used' >= used]_used")
    assert (ran.status, ran.only["property"]) == (1, "Conformance")
    assert cause in ran.only["message"]
    assert "last words" in ran.only["message"]


def test_a_fault_is_found_shrunk_and_replayed_until_it_is_fixed(fuzz):
    result = fuzz("quota.used += 1").results[-1]
    assert (result["property"], result["steps"]) == ("Conformance", 3)
    assert fuzz("quota.used += 1", "replay", ".", result["trace"]).status == 1
    assert fuzz("pass", "replay", ".", result["trace"]).status == 0


def test_an_answer_too_long_to_read_does_not_blame_the_program(fuzz):
    result = fuzz("reply['disabled'] = ['x' * (64 << 20)]").results[-1]
    assert result["verdict"] == "unknown" and "over 64 MB" in result["message"]


@pytest.mark.parametrize(
    ("command", "cause"), [("./absent", "cannot run ./absent"), ("sh -c 'echo oops >&2'", "oops")]
)
def test_a_program_that_cannot_start_is_an_error(ask, starter, command, cause):
    ran = ask("fuzz", ".", "--driver-command", command)
    assert ran.status == 2
    assert cause in ran.results[0]["message"]


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
def test_the_javascript_example_conforms(ask):
    ran = ask("fuzz", ROOT / "examples/node", "--examples", 20, "--require-actions")
    assert (ran.status, ran.only["verdict"]) == (0, "bounded")
