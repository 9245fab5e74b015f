import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from support import ROOT, with_path

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="the extra `ray` is not installed")
ELASTIC, GCP = ROOT / "examples/ray/elastic", ROOT / "examples/ray/gcp-terminate"


def guarded(log):
    return with_path(Path(__file__).parent / "offline", CONNECTION_LOG=str(log))


@pytest.fixture
def offline(ask, tmp_path):
    log = tmp_path / "connections"
    yield lambda *arguments: ask(*arguments, env=guarded(log))
    assert not log.exists(), log.read_text()


def test_the_guard_notices_a_connection(tmp_path):
    code = "import socket; socket.socket(socket.AF_UNIX).connect('no-such-socket')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=guarded(tmp_path / "log"))
    assert "socket.connect" in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("example", "broken", "environment", "mended", "design"),
    [
        (ELASTIC, "NoAvoidableStall", "Die", "elastic_mended:Driver", "fresh-read"),
        (GCP, "GoneIsSuccess", "Vanish", "gcp_mended:Driver", "serial-mended"),
    ],
    ids=["elastic", "gcp-terminate"],
)
def test_the_fault_is_ray_s(offline, tmp_path, example, broken, environment, mended, design):
    ran = offline("fuzz", example, "--examples", 30)
    found, rest = ran.results[0], ran.results[-1]
    assert (ran.status, found["verdict"], found["property"]) == (0, "violated", broken)
    assert rest["verdict"] == "bounded"
    assert all(rest["coverage"]["actions"].values())
    states = json.loads((tmp_path / found["trace"]).read_text())["states"]
    assert environment in [state["#meta"]["action"] for state in states]

    fixed = "--design", design, "--driver", mended
    assert offline("replay", example, found["trace"], *fixed).only["verdict"] == "bounded"
    conforms = offline("fuzz", example, *fixed, "--invariant", broken, "--examples", 30)
    assert conforms.only["verdict"] == "bounded"
    released = mended.replace("mended", "driver")
    unmended = offline("replay", example, found["trace"], "--design", design, "--driver", released)
    assert unmended.only["property"] == "Conformance"


def test_a_counterexample_from_z3_replays_on_ray(offline):
    result = offline(
        "search", ELASTIC, "--design", "unpinned", "--invariant", "NoAvoidableStall"
    ).only
    assert (result["verdict"], result["confirmed_by"]) == ("violated", ["evaluator", "driver"])
