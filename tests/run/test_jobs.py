import faulthandler
import os
import signal
import time
from functools import partial

import pytest

from schedcheck.run import workers
from schedcheck.run.jobs import Job, Lost, Retry


def answers(*jobs, timeout=None, cores=None):
    found = workers.run_all(jobs, timeout, lambda _: None, cores)
    return {(index, part): answer for index, part, answer, _ in found}


def one_by_one(mishap, attempt):
    for part in attempt.parts:
        attempt.working_on([part])
        if part == 1:
            mishap()
        yield part, "done"


def all_at_once(mishap, attempt):
    attempt.working_on(attempt.parts)
    if 1 in attempt.parts:
        mishap()
    yield from ((part, "done") for part in attempt.parts)


def die_of(number):
    faulthandler.disable()
    signal.raise_signal(number)


@pytest.mark.parametrize("work", [one_by_one, all_at_once])
@pytest.mark.parametrize(
    ("mishap", "verdict", "said"),
    [
        (partial(time.sleep, 60), "unknown", "Timed out after 1 s"),
        (partial(die_of, signal.SIGKILL), "unknown", "lack of memory"),
        (partial(die_of, signal.SIGSEGV), "error", "crashed (SIGSEGV)"),
        (partial(die_of, signal.SIGBUS), "error", "crashed (SIGBUS)"),
        (partial(die_of, signal.SIGABRT), "error", "crashed (SIGABRT)"),
        (partial(die_of, signal.SIGILL), "error", "crashed (SIGILL)"),
        (partial(die_of, signal.SIGFPE), "error", "crashed (SIGFPE)"),
    ],
)
def test_a_part_that_hangs_or_dies_takes_no_other_with_it(work, mishap, verdict, said):
    found = answers(Job(["a", "b", "c"], partial(work, mishap)), timeout=1)
    lost = found.pop((0, 1))
    assert isinstance(lost, Lost) and lost.verdict == verdict and said in lost.cause
    assert found == {(0, 0): "done", (0, 2): "done"}


def test_each_part_has_the_whole_time_limit():
    def slowly(attempt):
        for part in attempt.parts:
            attempt.working_on([part])
            time.sleep(0.4)
            yield part, os.getpid()

    found = answers(Job(["a", "b", "c", "d"], slowly), timeout=1)
    assert (len(found), len(set(found.values()))) == (4, 1)


def test_what_a_process_leaves_goes_to_another_with_the_answers_so_far():
    def only_the_first(attempt):
        yield attempt.parts[0], len(attempt.answered)

    assert answers(Job(["a", "b", "c"], only_the_first)) == {(0, 0): 0, (0, 1): 1, (0, 2): 2}


def test_a_part_can_ask_to_be_alone():
    def fussy(attempt):
        for part in attempt.parts:
            yield part, Retry.ALONE if part and attempt.parts[1:] else len(attempt.parts)

    assert answers(Job(["a", "b"], fussy)) == {(0, 0): 2, (0, 1): 1}


@pytest.mark.parametrize(
    ("threaded", "shares"), [([True], [8]), ([True, True], [4, 4]), ([True, False], [7, 1])]
)
def test_a_search_gets_the_cores_that_nothing_else_uses(monkeypatch, threaded, shares):
    monkeypatch.setattr(workers, "local_workers", lambda: 8)
    jobs = [Job(["a"], lambda attempt: iter([(0, attempt.cores)]), each) for each in threaded]
    found = answers(*jobs, cores=8)
    assert [found[key] for key in sorted(found)] == shares
