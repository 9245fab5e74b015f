"""dask and APScheduler, unmodified."""

import subprocess
import sys
from importlib.metadata import version

import pytest

from support import ROOT

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize(
    ("example", "faults", "mended", "design"),
    [
        ("dask", {"NoWrongKill": 7}, "dask_mended:Driver", "by-job"),
        ("apscheduler", {"NoHang": 5, "NoCrash": 4}, "aps_mended:Driver", "mended"),
    ],
)
def test_the_fuzzer_finds_each_fault_and_a_subclass_mends_it(
    offline, example, faults, mended, design
):
    ran = offline("fuzz", EXAMPLES / example, "--examples", 30)
    *found, rest = ran.results
    assert {result["property"]: result["steps"] for result in found} == faults
    assert (ran.status, rest["verdict"]) == (0, "bounded")

    fixed = EXAMPLES / example, "--design", design, "--examples", 30, "--require-actions"
    assert offline("fuzz", *fixed, "--driver", mended).status == 0
    unmended = offline("fuzz", *fixed, "--driver", mended.replace("mended", "driver"))
    assert "Conformance" in [result["property"] for result in unmended.results]


def test_closing_a_semaphore_leaves_a_wait_that_never_ends(offline, no_network, tmp_path):
    example = EXAMPLES / "dask-semaphore"
    ran = offline("check", example, "--design", "released")
    endless = next(result for result in ran.results if result["property"] == "CloseEndsWaits")
    assert (ran.status, endless["confirmed_by"]) == (0, ["evaluator", "driver"])
    (test,) = tmp_path.glob(".schedcheck/*/test_*CloseEndsWaits*.py")
    command = [sys.executable, "-B", "-m", "pytest", test]
    done = subprocess.run(command, cwd=tmp_path, env=no_network, capture_output=True, text=True)
    assert "CloseEndsWaits is violated" in done.stdout

    fixed = example, "--design", "close-wakes", "--invariant", "TRUE", "--examples", 20
    assert offline("fuzz", *fixed, "--driver", "semaphore_mended:Driver").status == 0
    unmended = offline("fuzz", *fixed, "--driver", "semaphore_driver:Driver")
    assert unmended.only["property"] == "Conformance"


@pytest.mark.parametrize(
    ("script", "shown"),
    [
        ("dask/show_fault.py", "it is closed: 0 of 1 jobs are left."),
        ("apscheduler/show_faults.py", "died of JobLookupError.\nshutdown() hangs."),
        ("dask-semaphore/show_fault.py", "acquire() still waits."),
    ],
)
def test_a_script_shows_the_fault_without_schedcheck(no_network, script, shown):
    command = [sys.executable, "-B", EXAMPLES / script]
    done = subprocess.run(command, env=no_network, capture_output=True, text=True)
    assert shown in done.stdout, done.stdout + done.stderr


def test_each_example_pins_the_version_that_is_tested():
    pins = [file.read_text().strip().split("==") for file in EXAMPLES.glob("*/requirements.txt")]
    assert len(pins) == 3 and all(version(name) == pinned for name, pinned in pins)
