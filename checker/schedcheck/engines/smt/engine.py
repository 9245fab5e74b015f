"""The Z3 engine's commands."""

from collections.abc import Callable, Iterator, Sequence

from schedcheck.engines.smt.proof.attempt import Proof
from schedcheck.engines.smt.search import BoundedSearch, nothing_found
from schedcheck.engines.smt.system import System
from schedcheck.engines.smt.unrolling import Found, NeedsDeeperRecursion, Unrolling
from schedcheck.engines.smt.worst_case import worst_case
from schedcheck.model.checks import Check
from schedcheck.results import Outcome, Progress
from schedcheck.trace.confirm import NotConfirmed

_RECURSION_FACTORS = (1, 2, 4, 16, 64)
_PROOF_WORK = 120_000_000


def run(check: Check, progress: Progress) -> Outcome:
    return _with_enough_recursion(_search, check, progress)


def prove(check: Check, progress: Progress) -> Outcome:
    answer = _prove if check.goal.expects == "holds" else _search
    return _with_enough_recursion(answer, check, progress)


def maximize(check: Check, progress: Progress) -> Outcome:
    return _with_enough_recursion(worst_case, check, progress)


def _with_enough_recursion(
    answer: Callable[[Check, int, Progress], Outcome], check: Check, progress: Progress
) -> Outcome:
    check.setup.evaluator.check_assumptions()
    for recursion_factor in _RECURSION_FACTORS:
        try:
            return answer(check, recursion_factor, progress)
        except Found as found:
            return found.outcome
        except NotConfirmed as error:
            return Outcome("error", f"Z3 found a run that the evaluator rejects: {error}.")
        except NeedsDeeperRecursion as error:
            at = error.at
    if at is None:
        return Outcome(
            "unknown", "A SUBSET is taken of a set that grows too large to list them all."
        )
    return Outcome("unknown", f"{at}: this recursion goes deeper than the encoding unrolls it.")


def run_together(checks: Sequence[Check], progress: Progress) -> Iterator[tuple[int, Outcome]]:
    """One unrolling for a design's expected violations. An error may be any one check's."""
    checks[0].setup.evaluator.check_assumptions()
    unbroken = dict(enumerate(checks))
    for recursion_factor in _RECURSION_FACTORS:
        unrolling = Unrolling(System(checks[0], recursion_factor))
        try:
            while unbroken and unrolling.depth < checks[0].depth:
                progress(f"depth {unrolling.depth + 1}")
                for index, trace in unrolling.deepen_for(unbroken):
                    del unbroken[index]
                    yield index, Outcome("violated", trace=trace)
        except NeedsDeeperRecursion:
            if recursion_factor == _RECURSION_FACTORS[-1]:
                raise
        else:
            yield from ((index, nothing_found(check)) for index, check in unbroken.items())
            return


def _prove(check: Check, recursion_factor: int, progress: Progress) -> Outcome:
    proof = Proof(check, recursion_factor, progress, _PROOF_WORK)
    return proof.attempt() or proof.failure()


def _search(check: Check, recursion_factor: int, progress: Progress) -> Outcome:
    return BoundedSearch(check, recursion_factor, progress).answer()
