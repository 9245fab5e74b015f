"""Induction and the search for lassos, on generated specs that the explorer can finish."""

from contextlib import suppress

import pytest

import protocols
from generated import PROPERTIES, SEEDS
from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.engines.smt.lassos import LassoSearch
from schedcheck.engines.smt.proof import prover
from schedcheck.engines.smt.proof.attempt import Proof
from schedcheck.engines.smt.unrolling import CounterexampleFound
from schedcheck.limits import LIMITS
from schedcheck.run.worker_process import deep_recursion
from schedcheck.tla.errors import OutOfWork
from searches import Generated, natively
from support import checks, configured, quiet

_WORK = 1_500_000
deep_recursion()


def is_inductive_if_misled(check, run):
    """It is shown the states before the violation, so that it learns what rules that out."""
    misled = prover.Prover(check, 1, quiet, SolverBudget(_WORK))
    with suppress(OutOfWork):
        misled.learn_from(run[:-1])
        return misled.attempt(1)
    return False


@pytest.mark.parametrize("splits", [False, True], ids=["whole", "by-action"])
@pytest.mark.parametrize("seed", SEEDS)
def test_only_what_holds_is_proved(spec, monkeypatch, seed, splits):
    if splits:
        monkeypatch.setattr(LIMITS.proof, "conflict_rounds", (0,))
    seen = set()
    for number in range(4 * seed + 2 * splits, 4 * seed + 2 * splits + 2):
        (base,) = checks(spec(protocols.protocol(number), protocols.CONFIG))
        for index in range(protocols.INVARIANTS):
            check = configured(base, f"{protocols.CONFIG} INVARIANT I{index}")
            truth = natively(check)
            assert not truth.error
            try:
                outcome = Proof(check, 1, quiet, _WORK).attempt()
            except CounterexampleFound as found:
                outcome = found.outcome
            verdict = outcome.verdict if outcome else "unknown"
            assert verdict in ("unknown", "violated" if truth.run else "holds"), (number, index)
            if truth.run and len(truth.run) > 1:
                assert not is_inductive_if_misled(check, truth.run), (number, index)
            seen.add(verdict)
    assert {"holds", "violated"} <= seen


@pytest.mark.parametrize("seed", SEEDS)
def test_a_lasso_is_found_only_where_there_is_one(spec, seed):
    generated, agreed = Generated(spec, seed), 0
    for number in generated.sound()[:2]:
        for index in range(PROPERTIES):
            check = generated.ask(number, f"PROPERTY L{number}_{index}")
            if not all(item.liveness and not item.safety for item in check.properties):
                continue
            search, is_found = LassoSearch(check, 4, SolverBudget()), False
            try:
                while search.depth < 6:
                    search.deepen()
            except CounterexampleFound:
                is_found = True
            is_broken = bool(natively(check).name)
            assert is_broken or not is_found, (number, index)
            agreed += is_found == is_broken
    assert agreed > PROPERTIES / 2
