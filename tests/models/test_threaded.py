import queue
import threading
from functools import partial
from unittest.mock import Mock

import pytest

from schedref.load_pull import server as load_pull
from schedref.load_pull.puller import BatchingPuller, Puller
from schedref.runtime import FreeRunning, SystemClock
from schedref.terminate.locking import OneLock
from schedref.terminate.provider import Provider, Settings
from support import summary


def test_a_deadlock_comes_with_its_wait_for_cycle(ask):
    ran = ask("search", "terminate", "--design", "pool-relocking", "--depth", "4")
    assert summary(ran.results[0]) == ("violated", "Deadlock", 4)
    assert "main waits at join for w1, w1 waits at lock for main" in ran.results[0]["message"]


@pytest.mark.parametrize(("model", "design"), [("terminate", "repaired"), ("load-pull", "merged")])
def test_the_correct_designs_are_proved(ask, model, design):
    assert summary(ask("prove", model, "--design", design).results[-1]) == ("holds", None, None)


def test_the_pool_halves_the_teardown(ask):
    options = "--design", "serial", "--design", "repaired", "--const", "MaxCalls=0"
    ran = ask("search", "terminate", *options, "--const", "MaxFaults=0", "--maximize", "elapsed")
    assert [result["maximum"] for result in ran.results] == [120, 60]


def test_the_provider_deletes_side_by_side_on_threads_that_nobody_steps():
    together, runtime = threading.Barrier(2, timeout=30), FreeRunning()
    client = Mock(delete=Mock(side_effect=lambda node: together.wait()))
    settings = Settings(workers=["a", "b"], holds_lock_for_batch=True)
    Provider(lambda: client, OneLock(runtime), runtime, settings).terminate_all([1, 2])
    assert sorted(call.args for call in client.delete.call_args_list) == [(1,), (2,)]


def test_unique_names_do_not_mend_two_phase_locking(ask):
    options = "--design", "two-phase", "--const", "ReusesNames=FALSE", "--engine", "explore"
    result = ask("check", "terminate", *options, "--invariant", "NodeExclusive").only
    assert (result["verdict"], result["confirmed_by"]) == ("violated", ["evaluator", "driver"])


@pytest.mark.parametrize("puller", [Puller, BatchingPuller])
def test_the_server_pulls_round_after_round_on_threads_that_nobody_steps(puller):
    applied, misused = queue.Queue(), []

    class Server(load_pull.Server):
        def apply(self, reports):
            super().apply(reports)
            applied.put(reports[-1].round)

    def connect(loop, node):
        return Mock(get_load=lambda on_reply: loop.post(partial(on_reply, 7)))

    settings = load_pull.Settings(
        puller, stops_thread_first=True, pull_seconds=0.002, flush_seconds=0.001
    )
    server = Server(FreeRunning(), connect, misused.append, settings, SystemClock())
    try:
        server.main.post(partial(server.add_node, 1))
        server.main.post(partial(server.on_node_added, 1))
        first = applied.get(timeout=30)
        while applied.get(timeout=30) < first + 2:
            pass
    finally:
        for loop in (server.pull_loop, server.main):
            loop.stop()
            loop.thread.join()
    assert (server.table.loads, server.table.last_writer, misused) == ({1: 7}, "main", [])
