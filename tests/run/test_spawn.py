"""The `spawn` start method, which macOS and Windows use."""

import subprocess
import sys

import pytest

from support import edit, with_path

SPAWN = "import multiprocessing\nmultiprocessing.set_start_method('spawn')\n"
# A worker that is forked all the same fails, so these tests cannot pass under `fork`.
NO_FORK = "import os\ndel os.fork\n"
NO_SIGHUP = "import signal\ndel signal.SIGHUP\n"

BROKEN_DRIVER = """
import schedcheck
from driver import Driver

def failures():
    class Forgetful(Driver):
        def finish(self, job):
            pass

    results = schedcheck.load(".", driver=Forgetful).check("fuzz", examples=5)
    return [result.property for result in results if not result.ok]
"""


@pytest.fixture
def env(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text(SPAWN + NO_FORK + NO_SIGHUP)
    return with_path(site)


def comparable(ran):
    return ran.status, [{**result, "seconds": 0} for result in ran.results]


@pytest.mark.parametrize("command", ["check --seeds 3 --examples 5", "mutate ."])
def test_the_results_are_those_of_a_fork(ask, starter, env, command):
    words = *command.split(), "--no-cache"
    assert comparable(ask(*words, env=env)) == comparable(ask(*words))


def test_a_script_needs_no_guard_and_may_define_its_driver(starter, env):
    (starter / "script.py").write_text(BROKEN_DRIVER + "print(failures())")
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=starter, env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("['Conformance']\n", "")


def test_a_test_file_off_the_path_may_define_its_driver(starter, env):
    (starter / "checks").mkdir()
    (starter / "checks/test_own.py").write_text(
        "import schedcheck, driver\n\n"
        "class Own(driver.Driver):\n    pass\n\n"
        "def test_it():\n"
        "    results = schedcheck.load('.', driver=Own).check('fuzz', examples=2)\n"
        "    assert results and all(result.ok for result in results), results\n"
    )
    command = [sys.executable, "-m", "pytest", "--import-mode=importlib", "checks"]
    done = subprocess.run(command, cwd=starter, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_driver_that_cannot_be_sent_is_an_error_that_says_why(starter, env):
    script = starter / "script.py"
    script.write_text(BROKEN_DRIVER + "print(failures())")
    edit(script, "(Driver):", "(Driver):\n        lock = __import__('threading').Lock()\n")
    edit(script, "result.property", "result.message")
    command = [sys.executable, script]
    done = subprocess.run(command, cwd=starter, env=env, capture_output=True, text=True)
    assert "move it to a module that can be imported" in done.stdout
