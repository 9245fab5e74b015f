"""The Z3 engine's commands."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from schedcheck.engines.smt.every_size.answer import for_all
from schedcheck.engines.smt.proof.certificate import ProofRejected
from schedcheck.engines.smt.proof.methods import Methods
from schedcheck.engines.smt.search import BoundedSearch, nothing_found
from schedcheck.engines.smt.system import System
from schedcheck.engines.smt.unrolling import (
    CounterexampleFound,
    NeedsDeeperRecursion,
    Unrolling,
    with_enough_recursion,
)
from schedcheck.engines.smt.worst_case import worst_case
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.results import Outcome, Progress
from schedcheck.trace.confirm import NotConfirmed


def run(check: Check, progress: Progress) -> Outcome:
    def search(recursion_factor: int) -> Outcome:
        return BoundedSearch(check, recursion_factor, progress).answer()

    return _answered(check, partial(with_enough_recursion, search))


def prove(check: Check, progress: Progress) -> Outcome:
    if check.goal.expects != "holds":
        return run(check, progress)
    if names := check.options.for_all:
        return _answered(check, lambda: for_all(check, names, progress))
    return _answered(check, lambda: Methods(check, progress).answer())


def maximize(check: Check, progress: Progress) -> Outcome:
    return _answered(check, lambda: with_enough_recursion(lambda n: worst_case(check, n, progress)))


def _answered(check: Check, answer: Callable[[], Outcome]) -> Outcome:
    check.setup.evaluator.check_assumptions()
    try:
        return answer()
    except CounterexampleFound as found:
        return found.outcome
    except ProofRejected as error:
        message = f"A proof was found, and failed its last check: {error}."
        return Outcome("error", f"{message} This is no pass, but a fault in schedcheck.")
    except NotConfirmed as error:
        return Outcome("error", f"Z3 found a run that the evaluator rejects: {error}.")


def run_together(checks: Sequence[Check], progress: Progress) -> Iterator[tuple[int, Outcome]]:
    """One unrolling for a design's expected violations. An error may be any one check's.

    Showing that no shorter run fails is most of Z3's work. So where the explorer has found a
    shortest run, Z3 first looks for one of that length. If it finds none, it tries every depth.
    """
    checks[0].setup.evaluator.check_assumptions()
    unbroken = dict(enumerate(checks))
    likely = {
        index: [check.known_steps]
        for index, check in unbroken.items()
        if check.known_steps is not None and check.known_steps <= check.depth
    }
    yield from _violations(unbroken, likely, progress)
    every = {index: range(check.depth + 1) for index, check in unbroken.items()}
    yield from _violations(unbroken, every, progress)
    yield from ((index, nothing_found(check)) for index, check in unbroken.items())


def _violations(
    unbroken: dict[int, Check], depths: Mapping[int, Sequence[int]], progress: Progress
) -> Iterator[tuple[int, Outcome]]:
    """Asks about each check at its own depths, and removes it from `unbroken` once it fails."""

    def last_depth() -> int:
        return max((depths[index][-1] for index in depths if index in unbroken), default=-1)

    for recursion_factor in LIMITS.encoding.recursion_factors if depths else ():
        unrolling = Unrolling(System(unbroken[min(unbroken)], recursion_factor))
        try:
            while (depth := unrolling.depth + 1) <= (last := last_depth()):
                progress(f"depth {depth}")
                asked = {i: check for i, check in unbroken.items() if depth in depths.get(i, ())}
                for index, trace in unrolling.deepen_for(asked, is_last=depth == last):
                    del unbroken[index]
                    yield index, Outcome("violated", trace=trace)
            return
        except NeedsDeeperRecursion:
            if recursion_factor == LIMITS.encoding.recursion_factors[-1]:
                raise
