import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

from support import ROOT

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="the extra `ray` is not installed")
ELASTIC, GCP = ROOT / "examples/ray/elastic", ROOT / "examples/ray/gcp-terminate"


def test_the_guard_notices_a_connection(no_network, tmp_path):
    code = "import socket; socket.socket(socket.AF_UNIX).connect('no-such-socket')"
    env = {**no_network, "CONNECTION_LOG": str(tmp_path / "log")}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env)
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


def test_a_start_stalls_only_for_lack_of_room(offline, no_network):
    numbers = "Slots=<<4, 4, 4>>", "InitiallyAlive={1, 2, 3}", "MaxWorkers=12"
    options = "--design", "unpinned", *(word for n in numbers for word in ("--const", n))
    found = offline("search", ELASTIC, *options, "--invariant", "~Decided12With8Left").only
    assert (found["verdict"], found["confirmed_by"]) == ("violated", ["evaluator", "driver"])

    # The same minute passes, but a node joins before it is over. The call cannot force a timeout.
    script = """if True:
        import asyncio, elastic_driver
        driver = elastic_driver.Driver(
            dict(Slots=(4, 4, 4, 4), InitiallyAlive={1, 2, 3}, Runs={"A"})
            | dict(MinWorkers=4, MaxWorkers=12)
        )
        driver.request("A", 10)
        driver.die(3)
        asyncio.run(driver.decide("A"))
        driver.wait(40)
        driver.join(4)
        driver.wait(20)
        print(asyncio.run(driver.time_out("A")), driver.observe()["size"])
    """
    command = [sys.executable, "-B", "-c", script]
    ran = subprocess.run(command, cwd=ELASTIC, env=no_network, capture_output=True, text=True)
    assert ran.stdout == "[{'action': 'Place'}] {'A': 12}\n", ran.stderr


def test_the_finding_is_gone_without_the_fake_s_capacity_rule(offline, tmp_path):
    (tmp_path / "roomy.py").write_text(
        "import elastic_driver\n"
        "class Driver(elastic_driver.Driver):\n"
        "    def __init__(self, constants):\n"
        "        super().__init__(constants)\n"
        "        self._cluster.has_room = lambda size: True\n"
    )
    options = "--design", "unpinned", "--invariant", "NoAvoidableStall", "--driver", "roomy:Driver"
    assert offline("search", ELASTIC, *options).only["property"] == "Conformance"
