import os
import re
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from support import COMMAND

ENDLESS = "VARIABLE x\nInit == x = 0\nNext == \\E i \\in 1..3 : x' = x + i\nInv == TRUE"


def is_exploring(engine, process, folder):
    if engine == "tlc":
        return any(folder.glob("tmp/*/*/states/*"))
    with suppress(psutil.Error):
        return any("kernel" in m.path for c in process.children() for m in c.memory_maps())
    return False


@pytest.fixture(params=["explore", "tlc"])
def engine(request):
    return request.param


@pytest.fixture
def running(engine, spec, tmp_path):
    """A check that is exploring, and all its processes."""
    (tmp_path / "tmp").mkdir()
    process = psutil.Popen(
        [*COMMAND, "check", spec(ENDLESS), "--engine", engine],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path / "tmp")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    try:
        while not is_exploring(engine, process, tmp_path):
            assert process.poll() is None
            time.sleep(0.1)
        time.sleep(1)
        yield process, process.children(recursive=True)
    finally:
        if process.poll() is None:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing(engine, running, tmp_path, number):
    process, children = running
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[0]
    assert process.returncode == 130
    assert len(children) == (2 if engine == "tlc" else 1)
    assert not any(child.is_running() for child in children)
    assert not any(tmp_path.glob("tmp/*"))
    assert not any(tmp_path.glob(".schedcheck/*"))


def test_a_killed_run_takes_its_children_with_it(running):
    process, children = running
    process.kill()
    _, alive = psutil.wait_procs(children, timeout=5)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


@pytest.mark.parametrize("engine", ["explore"])
@pytest.mark.parametrize(
    ("number", "status", "said"), [(signal.SIGSEGV, 2, "crash"), (signal.SIGKILL, 3, "memory")]
)
def test_a_crash_of_the_kernel_is_an_error(running, number, status, said):
    process, (worker,) = running
    worker.send_signal(number)
    assert said in process.communicate()[0]
    assert process.returncode == status


@pytest.mark.parametrize("engine", ["explore"])
def test_a_long_run_shows_how_far_it_is(running):
    line = next(line for line in running[0].stdout if "states" in line)
    assert re.search(r"M explore [\d,]+ states, [\d,]+ a second, depth \d+", line)


def test_no_socket_is_opened(running):
    process, children = running
    assert [member.net_connections("inet") for member in (process, *children)] == [[]] * (
        1 + len(children)
    )
