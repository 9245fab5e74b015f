import threading
from unittest.mock import Mock

import pytest

from schedref.runtime import FreeRunning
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
