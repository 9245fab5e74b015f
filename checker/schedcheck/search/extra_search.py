"""A search that backs up an engine's answer. It runs in the kernel, or else in the evaluator."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from schedcheck.backends.native.library import Halt
from schedcheck.backends.native.system import Halted, Kernel
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.limits import LIMITS
from schedcheck.search.cross_check import cross_check
from schedcheck.search.effects import effects_of
from schedcheck.search.exhaustive import Question, Search
from schedcheck.search.fairness import Exclusion, excluded_by_fairness
from schedcheck.search.reference import Exploration, FailingRun
from schedcheck.tla.errors import EvalError, LimitExceeded, OutOfResources, Unsupported
from schedcheck.tla.tree import RANDOM, Const
from schedcheck.tla.values import FALSE

_COST_IN_THE_EVALUATOR = 10  # One unit of the evaluator's work takes as long as this many.
_WORK_BETWEEN_PAUSES = 2_000  # The evaluator's meter does not count storing states.


class Effort(NamedTuple):
    """What a search may use. With a limit on work it takes one thread, and so always ends alike."""

    most_work: int | None = None
    threads: int = 1
    deadline: float | None = None  # by `time.monotonic`


class Searched(NamedTuple):
    """What a search found. If it has no failure and is not finished, it met a limit."""

    states: int = 0
    is_finished: bool = False
    failure: FailingRun | EvalError | None = None
    exclusion: Exclusion | None = None  # if it is finished, and had a liveness property
    ran_out: bool = False  # of time or of memory


def extra_search(evaluator: Evaluator, question: Question, effort: Effort) -> Searched:
    """Searches in the kernel, or in the evaluator if the spec is beyond the kernel."""
    try:
        return _natively(evaluator, question, effort)
    except (Unsupported, LimitExceeded):
        evaluator.run.restart()
        return _by_the_evaluator(evaluator, question, effort)


def _natively(evaluator: Evaluator, question: Question, effort: Effort) -> Searched:
    is_limited = effort.most_work is not None
    threads = 1 if is_limited else effort.threads
    most_bytes = LIMITS.search.value_bytes if is_limited else None
    effects = effects_of(evaluator.spec, question.properties, checks_postconditions=False)
    # Tallies are the only effects that cannot change the answer. The kernel refuses the others.
    keeper = evaluator if effects.is_repeatable and not effects.is_random else None
    evaluator.run.restart()
    evaluator.run.initialize_registers()  # The kernel's threads would race to do that.
    with (
        Kernel(evaluator.spec, threads, (), keeper, bool(keeper) and effects.needs_order) as kernel,
        _stopped_at(effort.deadline, kernel),
    ):
        search = Search(kernel, evaluator, [question])
        if effort.most_work is not None:
            kernel.allow_work(effort.most_work)
        try:
            ((_, answer),) = search.answers(most_bytes=most_bytes)
            states = search.graph.counts.distinct
            if isinstance(answer, FailingRun | EvalError) and not isinstance(answer, LimitExceeded):
                return Searched(states, failure=answer)
            if answer:
                raise answer
            kernel.allow_work()
            cross_check(search, question)
            return Searched(states, True, exclusion=excluded_by_fairness(search))
        except OutOfResources as error:
            ran_out = isinstance(error, Halted) and error.why is not Halt.OUT_OF_WORK
            return Searched(search.graph.counts.expanded, ran_out=ran_out)


@contextmanager
def _stopped_at(deadline: float | None, kernel: Kernel) -> Iterator[None]:
    if deadline is None:
        yield
        return
    timer = threading.Timer(deadline - time.monotonic(), kernel.stop)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def _by_the_evaluator(evaluator: Evaluator, question: Question, effort: Effort) -> Searched:
    """Unlike the kernel, this only finds out whether any run is fair, not which states are."""
    spec, meter = evaluator.spec, evaluator.run.meter
    behaviour = spec.behaviour
    if (behaviour.init.reads | behaviour.next.reads) & RANDOM:  # It would only see a sample.
        return Searched()

    def is_late() -> bool:
        return effort.deadline is not None and time.monotonic() > effort.deadline

    def should_pause() -> bool:
        meter.spend(_WORK_BETWEEN_PAUSES)
        return is_late()

    search = Exploration(evaluator, *question)
    search.include_liveness()
    work = (
        effort.most_work // _COST_IN_THE_EVALUATOR
        if effort.most_work
        else LIMITS.search.evaluator_search_work
    )
    try:
        with evaluator.work_limit(work):
            search.run(should_pause)
            states = search.distinct_states
            if search.violation or not search.is_finished:
                return Searched(states, failure=search.violation, ran_out=not search.violation)
            if behaviour.fairness and any(item.liveness for item in question.properties):
                from schedcheck.search.liveness import LoopSearch  # networkx is slow to load

                loops, at = LoopSearch(evaluator), behaviour.fairness[0].at
                loops.load_graph(search)
                if not loops.find(Const(at, FALSE), lambda: meter.spend(1)):
                    return Searched(states, True, exclusion=Exclusion(states, True, 0, at))
            return Searched(states, True)
    except (OutOfResources, Unsupported, LimitExceeded):
        return Searched(search.distinct_states)
    except EvalError as error:
        return Searched(search.distinct_states, failure=error)
