"""What fails in a driver's threads, tasks and callbacks fails the run."""

import asyncio
import os
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from os import _exit as leave

import pytest
from hypothesis import Phase, settings
from hypothesis.stateful import run_state_machine_as_test

import schedcheck
from schedcheck.threads import Conductor
from support import PARSES, edit, summary, write_spec

COUNTER = "VARIABLE n\nInit == n = 0\nUp == n' = (n + 1) % 3\nNext == Up\nInv == n < 3"


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    path = write_spec(tmp_path_factory.mktemp("counter"), COUNTER)
    return lambda driver: schedcheck.load(path, driver=driver, out=PARSES)


def doing(work, is_async=False):
    """A correct driver, whose second call also does this. It keeps what that returns."""

    class Plain:
        def __init__(self, constants):
            self.n, self.kept = 0, []

        def up(self):
            self.n = (self.n + 1) % 3
            self.kept.append(work() if self.n == 2 else None)

        def observe(self):
            return {"n": self.n}

    class Async(Plain):
        async def up(self):
            super().up()
            if asyncio.iscoroutine(self.kept[-1]):
                await self.kept[-1]

    return Async if is_async else Plain


def boom(*_):
    raise KeyError("boom")


def late(work=boom):
    time.sleep(0.02)
    work()


async def task(work=boom, delay=0):
    for _ in range(5):
        await asyncio.sleep(delay)
    work()


def thread(work):
    threading.Thread(target=work).start()


def with_a_callback():
    future = Future()
    future.add_done_callback(boom)
    future.set_result(1)


def caught_exit():
    with suppress(BaseException):
        os._exit(3)


def on_a_loop_of_its_own():
    async def main():
        kept = asyncio.create_task(task())
        await asyncio.wait([kept])

    asyncio.run(main())


def fail():
    pytest.fail("no good")


loop = asyncio.get_running_loop
PLAIN = {
    "thread": (lambda: thread(boom), "a thread raised KeyError: 'boom'"),
    "late thread": (lambda: thread(late), "in boom"),
    "timer": (lambda: threading.Timer(0.02, boom).start(), "in boom"),
    "conducted": (lambda: Conductor().spawn("a", boom), "in boom"),
    "future": (lambda: ThreadPoolExecutor().submit(late), "late() raised KeyError"),
    "future's callback": (with_a_callback, "the callback boom() raised"),
    "own loop": (on_a_loop_of_its_own, "the task task() raised"),
    "pytest.fail": (fail, "up() raised Failed: no good"),
    "pytest.skip": (lambda: pytest.skip("later"), "up() raised Skipped: later"),
    "pytest.fail in a thread": (lambda: thread(fail), "Failed: no good"),
    "sys.exit": (lambda: sys.exit(0), "SystemExit: 0"),
    "sys.exit in a thread": (lambda: thread(sys.exit), "a thread raised SystemExit"),
    "os._exit": (lambda: os._exit(3), "called os._exit(3)"),
    "imported os._exit": (lambda: leave(3), "called os._exit(3)"),
    "caught os._exit": (caught_exit, "called os._exit(3)"),
    "os._exit in a thread": (lambda: thread(lambda: os._exit(3)), "called os._exit(3)"),
}
ASYNC = {
    "task": (lambda: asyncio.create_task(task()), "the task task() raised KeyError"),
    "late task": (lambda: asyncio.create_task(task(delay=0.005)), "in boom"),
    "gather": (lambda: asyncio.gather(task()), "in boom"),
    "executor": (lambda: loop().run_in_executor(None, boom), "in boom"),
    "callback": (lambda: loop().call_soon(boom), "a callback raised KeyError"),
    "loop's timer": (lambda: loop().call_later(0.02, boom), "a callback raised KeyError"),
    "pytest.fail in a task": (lambda: asyncio.create_task(task(fail)), "Failed: no good"),
    "sys.exit in a task": (lambda: asyncio.create_task(task(sys.exit)), "SystemExit"),
}


@pytest.mark.parametrize("how", [*PLAIN, *ASYNC])
def test_it_fails_a_replay_and_leaves_python_as_it_was(counter, how):
    work, said = (PLAIN | ASYNC)[how]
    before = os._exit, leave, threading.excepthook, Future.result
    spec = counter(doing(work, how in ASYNC))
    with pytest.raises(schedcheck.Violation) as raised:
        spec.replay([("Up",)] * 2)
    assert said in str(raised.value) and "Conformance" in str(raised.value)
    assert (os._exit, leave, threading.excepthook, Future.result) == before


def test_an_exception_that_the_code_handles_is_none(counter):
    async def awaited():
        with suppress(KeyError):
            await asyncio.create_task(task())
        await asyncio.gather(task(), asyncio.to_thread(boom), return_exceptions=True)
        loop().create_future().set_exception(OSError("an answer that came too late"))
        return asyncio.create_task(asyncio.sleep(0)).cancel()

    class ReadsLater(doing(lambda: ThreadPoolExecutor().submit(boom))):
        def close(self):
            assert isinstance(self.kept[1].exception(), KeyError)

    def forks():
        child = os.fork() or os._exit(0)
        assert os.waitpid(child, 0)[1] == 0

    for driver in (doing(awaited, is_async=True), ReadsLater, doing(forks)):
        counter(driver).replay([("Up",)] * 3)


def test_a_wrong_state_is_shown_with_the_task_that_died(counter):
    class Driver(doing(None)):
        async def up(self):
            await asyncio.wait([asyncio.create_task(task())])

    with pytest.raises(schedcheck.Violation, match=r"(?s)observed 0.*Before that, the task"):
        counter(Driver).replay([("Up",)])


def test_a_machine_fails_in_the_driver_s_own_frame(counter):
    def in_a_thread():  # it is waited for, since Hypothesis needs each replay to fail alike
        (worker := threading.Thread(target=late)).start()
        worker.join()

    machine = counter(doing(in_a_thread)).machine()
    quick = settings(database=None, derandomize=True, deadline=None, phases=[Phase.generate])
    with pytest.raises(schedcheck.Violation) as raised:
        run_state_machine_as_test(machine, settings=quick)
    cause = raised.value.__cause__
    assert [frame.name for frame in traceback.extract_tb(cause.__traceback__)] == ["late", "boom"]
    assert (type(cause), raised.traceback[-1].name) == (KeyError, "boom")


@pytest.mark.parametrize(
    "code",
    [
        "__import__('threading').Timer(0.001, lambda: 1 / 0).start()",
        "__import__('os')._exit(0)",
        "__import__('pytest').fail('no')",
    ],
)
def test_the_fuzzer_shrinks_it(ask, starter, code):
    finish = "self.quota.finish(job)\n"
    edit(starter / "driver.py", finish, f"{finish}        {code}\n")
    ran = ask("check", ".", "--engine", "fuzz", "--design", "recheck", "--invariant", "TRUE")
    assert (ran.status, summary(ran.only)) == (1, ("violated", "Conformance", 3))
    assert "driver.py:21" in ran.only["message"]


def test_pdb_opens_the_frame_that_failed(starter):
    edit(starter / "quota.py", "self.used -= 1", "self.used -= 1 // (job - job)")
    calls = [("Pick", 2), ("Admit", 2), ("Finish", 2)]
    load = f"schedcheck.load('.', out={str(PARSES)!r})"
    (starter / "test_it.py").write_text(f"import schedcheck\ndef test(): {load}.replay({calls})")
    command = [sys.executable, "-m", "pytest", "--pdb", "test_it.py"]
    typed = "p f'job is {job}'\nquit\n"
    out = subprocess.run(command, cwd=starter, input=typed, capture_output=True, text=True).stdout
    assert "'job is 2'" in out and "checker/schedcheck" not in out
