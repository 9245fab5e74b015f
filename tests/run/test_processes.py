import os
import signal
import subprocess
import time

import psutil
import pytest

from support import COMMAND

ENDLESS = "VARIABLE x\nInit == x = 0\nNext == \\E i \\in 1..3 : x' = x + i\nInv == TRUE"


@pytest.fixture
def running(spec, tmp_path):
    """A check whose TLC is exploring, and all its processes."""
    (tmp_path / "tmp").mkdir()
    process = psutil.Popen(
        [*COMMAND, "check", spec(ENDLESS)],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path / "tmp")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    try:
        while not any(tmp_path.glob("tmp/*/*/states/*")):
            assert process.poll() is None
            time.sleep(0.1)
        time.sleep(1)
        yield process, process.children(recursive=True)
    finally:
        if process.poll() is None:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing(running, tmp_path, number):
    process, children = running
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[0]
    assert process.returncode == 130
    assert len(children) == 2
    assert not any(child.is_running() for child in children)
    assert not any(tmp_path.glob("tmp/*"))
    assert [item.name for item in tmp_path.glob(".schedcheck/*")] == ["cache"]


def test_a_killed_run_takes_its_jvm_with_it(running):
    process, children = running
    process.kill()
    _, alive = psutil.wait_procs(children, timeout=5)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


def test_no_socket_is_opened(running):
    process, children = running
    assert [member.net_connections("inet") for member in (process, *children)] == [[], [], []]
