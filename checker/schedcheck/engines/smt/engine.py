"""The Z3 engine's commands."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from schedcheck.engines.smt.maximize import maximize
from schedcheck.engines.smt.proof.attempt import Proof
from schedcheck.engines.smt.system import System
from schedcheck.engines.smt.unrolling import Found, NeedsDeeperRecursion, Unrolling
from schedcheck.model.checks import Check
from schedcheck.results import Outcome, Progress
from schedcheck.tla.errors import CheckerError
from schedcheck.trace.confirm import NotConfirmed

_UNROLLINGS = (1, 2, 4, 16, 64)
_PROOF_SECONDS = 180.0
_SLOW_SECONDS, _SHORTCUT_SECONDS = 4.0, 45.0


def run(check: Check, progress: Progress) -> Outcome:
    check.setup.evaluator.check_assumptions()
    for unrolling in _UNROLLINGS:
        try:
            return _answer(check, unrolling, progress)
        except Found as found:
            return Outcome("violated", trace=found.trace)
        except NotConfirmed as error:
            return Outcome("error", f"Z3 found a run that the evaluator rejects: {error}.")
        except NeedsDeeperRecursion as error:
            at = error.at
    return Outcome("unknown", f"{at}: this recursion goes deeper than the encoding unrolls it.")


def run_together(checks: Sequence[Check], progress: Progress) -> Iterator[tuple[int, Outcome]]:
    """One unrolling for a design's expected violations. An error may be any one check's."""
    checks[0].setup.evaluator.check_assumptions()
    unbroken = dict(enumerate(checks))
    for unrolling in _UNROLLINGS:
        search = Unrolling(System(checks[0], unrolling))
        try:
            while unbroken and search.depth < checks[0].depth:
                progress(f"depth {search.depth + 1}")
                for index, trace in search.deepen_for(unbroken):
                    del unbroken[index]
                    yield index, Outcome("violated", trace=trace)
        except NeedsDeeperRecursion:
            if unrolling == _UNROLLINGS[-1]:
                raise
        else:
            yield from ((index, _nothing_found(check)) for index, check in unbroken.items())
            return


def _answer(check: Check, unrolling: int, progress: Progress) -> Outcome:
    if check.measure:
        return maximize(check, check.measure, unrolling, progress)
    if check.options.command != "prove" or check.goal.expects != "holds":
        return _search(check, unrolling, progress)
    timeout = check.options.timeout
    proof = Proof(check, unrolling, progress, 0.85 * timeout if timeout else _PROOF_SECONDS)
    return proof.attempt() or proof.failure()


def _is_inductive(check: Check, unrolling: int, progress: Progress) -> bool:
    proof = Proof(
        replace(check, options=replace(check.options, depth=0)),
        unrolling,
        progress,
        _SHORTCUT_SECONDS,
    )
    with suppress(Found, CheckerError, NeedsDeeperRecursion):  # for the search to find
        return proof.attempt(learns=False) is not None
    return False


def _search(check: Check, unrolling: int, progress: Progress) -> Outcome:
    search, began = Unrolling(System(check, unrolling)), time.monotonic()
    may_be_inductive = check.goal.expects == "holds"
    while search.depth < check.depth:
        # Each depth costs more than the last, and one induction step covers them all.
        if (
            may_be_inductive
            and time.monotonic() - began > _SLOW_SECONDS
            and search.depth + 1 < check.depth
        ):
            may_be_inductive = False
            if _is_inductive(check, unrolling, progress):
                break
        progress(f"depth {search.depth + 1}")
        search.deepen()
    return _nothing_found(check)


def _nothing_found(check: Check) -> Outcome:
    names = check.setup.spec.constraint_names
    within = f" and CONSTRAINT {', '.join(names)}" if names else ""
    return Outcome(
        "bounded", f"Nothing found within depth {check.depth}{within}.{check.liveness_note()}"
    )
