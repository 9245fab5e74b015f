"""A wrong call of the checker's own API is an error. The code's own exception is a violation."""

import asyncio
import queue
import threading
from contextlib import suppress

import pytest
from hypothesis import Phase, settings
from hypothesis.stateful import run_state_machine_as_test

import schedcheck
from schedcheck import aio
from schedcheck.threads import Conductor

COUNTER = "VARIABLE x\nInit == x = 0\nUp == x < 3 /\\ x' = x + 1\nNext == Up"
CONFIG = "INIT Init NEXT Next"


def in_a_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def driver_that(work, place="up"):
    class Driver:
        def __init__(self, constants):
            self.x = 0
            self._at("__init__")

        def _at(self, here):
            if here == place:
                work()

        def up(self):
            if place == "thread":
                in_a_thread(work)
            with suppress(Exception):
                self._at("caught")
                self.x += 1
            self._at("up")

        def observe(self):
            self._at("observe")
            return {"x": self.x}

        def close(self):
            self._at("close")

    return Driver


def conducted(work):
    conductor = Conductor()
    conductor.spawn("worker", lambda: work(conductor))


async def fails():
    await asyncio.sleep("1")


MISUSES = {
    "patch": lambda: Conductor().patch(queue),
    "constructor": lambda: Conductor(1),
    "arity": lambda: Conductor().resume(),
    "keyword": lambda: Conductor().advance(ms=1),
    "seconds": lambda: Conductor().advance("1"),
    "result": lambda: Conductor().spawn("worker", None),
    "swapped": lambda: Conductor().spawn(print, "worker"),
    "parameters": lambda: Conductor().spawn("worker", lambda job: None),
    "from-a-thread": lambda: conducted(Conductor.settle),
    "method": lambda: Conductor().run(),
    "aio-arity": lambda: aio.advance(),
    "aio-backwards": lambda: aio.advance(-1),
    "aio-work": lambda: aio.spawn("task", 5),
    "aio-not-async": lambda: aio.spawn("task", lambda: None),
    "aio-pause": lambda: aio.spawn("task", lambda: aio.pause()),
    "aio-timer": lambda: aio.fire(5),
    "aio-name": lambda: aio.sleep(1),
}
FAILURES = {
    "plain": lambda: len(5),
    "attribute": lambda: queue.nothing,
    "in-a-thread": lambda: conducted(lambda _: len(5)),
    "in-a-task": lambda: aio.spawn("task", fails),
    "refused": lambda: Conductor().resume("nobody"),
}


@pytest.mark.parametrize("name", [*MISUSES, *FAILURES])
def test_only_the_code_s_own_exception_is_a_violation(model, name):
    spec = model(COUNTER, CONFIG, driver_that((MISUSES | FAILURES)[name]), time="virtual")
    with pytest.raises(schedcheck.Error if name in MISUSES else schedcheck.Violation):
        spec.replay([("Up",)])


@pytest.mark.parametrize("place", ["__init__", "up", "observe", "close", "thread", "caught"])
def test_the_error_names_the_line_wherever_the_call_is_made(model, place):
    spec = model(COUNTER, CONFIG, driver_that(lambda: aio.settle(), place))
    with pytest.raises(schedcheck.Error, match=r'test_misuse.py:\d+: .*time = "virtual"'):
        spec.replay([("Up",)])


def test_a_method_with_the_wrong_parameters_is_an_error_in_a_machine_too(model):
    class Driver(driver_that(print, None)):
        def up(self, by):
            self.x += by

    quick = settings(derandomize=True, database=None, deadline=None, phases=[Phase.generate])
    with pytest.raises(schedcheck.Error, match="missing 1 required positional argument"):
        run_state_machine_as_test(model(COUNTER, CONFIG, Driver).machine(), settings=quick)
