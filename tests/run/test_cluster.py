import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time

import psutil
import pytest

from support import COMMAND, copy_starter, edit, with_path

distributed = pytest.importorskip("distributed", reason="the extra `dask` is not installed")

WORKER = """
import asyncio, os, sys
from distributed import Worker

os.environ["WORKER_PID"] = str(os.getpid())

async def main():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    async with Worker(sys.argv[1], nthreads=1, memory_limit=0, **local) as worker:
        await worker.finished()

asyncio.run(main())
"""

# A check on a worker says so, and cannot end before the test has killed one.
WAIT_FOR_THE_KILL = """
import os, pathlib, time
if worker := os.environ.get("WORKER_PID"):
    pathlib.Path({started!r}, worker).touch()
    while not os.path.exists({killed!r}):
        time.sleep(0.05)
"""


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler, and two workers in a folder of their own."""
    elsewhere = tmp_path_factory.mktemp("workers")
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        distributed.LocalCluster(n_workers=0, processes=False, **settings) as local,
        distributed.Client(local) as client,
    ):
        command = [sys.executable, "-c", WORKER, local.scheduler_address]
        workers = [
            subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL) for _ in "ab"
        ]
        try:
            client.wait_for_workers(2, timeout=90)
            yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def comparable(ran):
    return ran.status, [{**result, "seconds": 0} for result in ran.results]


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(
    ask, starter, cluster, tmp_path_factory
):
    client, workers = cluster
    edit(starter / "quota.py", "self.used -= 1", "raise KeyError(job)")
    started, killed = tmp_path_factory.mktemp("started"), tmp_path_factory.mktemp("flag") / "killed"
    with (starter / "quota.py").open("a") as code:
        code.write(WAIT_FOR_THE_KILL.format(started=str(started), killed=str(killed)))
    question = "check", "--design", "recheck", "--seeds", 2, "--examples", 5, "--no-cache"
    remote = "--cluster", client.scheduler.address
    victims = []

    def kill_one_midway():
        deadline = time.monotonic() + 120
        while not victims and time.monotonic() < deadline:
            time.sleep(0.05)
            victims.extend([w for w in workers if (started / str(w.pid)).exists()][:1])
        for worker in victims:
            worker.kill()
        killed.touch()

    mutate = "mutate", ".", "--no-cache"
    assert comparable(ask(*mutate, *remote)) == comparable(ask(*mutate))
    killer = threading.Thread(target=kill_one_midway)
    killer.start()
    there = ask(*question, *remote)
    killer.join()
    assert victims
    assert comparable(there) == comparable(ask(*question))
    assert "quota.py" in json.dumps(there.results)


def test_an_address_where_no_scheduler_answers_is_an_error(ask, starter):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        ran = ask("check", "--cluster", f"tcp://127.0.0.1:{own.getsockname()[1]}")
    assert ran.status == 2
    assert "no Dask scheduler answers" in ran.only["message"]


def test_what_a_driver_imports_as_it_runs_is_not_a_worker_s_own_copy(ask, tmp_path, cluster):
    client, workers = cluster
    model, source = tmp_path / "model", tmp_path / "src"
    for folder in (model, source):
        folder.mkdir()
    copy_starter(model)
    shutil.copy(model / "quota.py", psutil.Process(workers[0].pid).cwd())
    edit((model / "quota.py").rename(source / "quota.py"), "self.used -= 1", "self.used -= 2")
    edit(model / "driver.py", "from quota import Quota", "")
    edit(model / "driver.py", "= Quota(", "= __import__('quo' + 'ta').Quota(")
    question = "check", "--engine", "fuzz", "--examples", 2, "--cluster", client.scheduler.address
    failed = ask(*question, env=with_path(source)).results[-1]
    assert failed["property"] == "Conformance" and "used: expected" in failed["message"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_job_stops_when_its_client_does(starter, cluster, tmp_path_factory, number):
    client, workers = cluster
    started = tmp_path_factory.mktemp("started")
    with (starter / "quota.py").open("a") as code:
        code.write(WAIT_FOR_THE_KILL.format(started=str(started), killed=str(started / "never")))
    command = [*COMMAND, "fuzz", ".", "--cluster", client.scheduler.address]
    with subprocess.Popen(command, cwd=starter) as run:
        while not any(started.iterdir()):
            assert run.poll() is None
            time.sleep(0.1)
        jobs = [job for w in workers for job in psutil.Process(w.pid).children(recursive=True)]
        run.send_signal(number)
    _, alive = psutil.wait_procs(jobs, timeout=60)
    assert jobs and not alive
