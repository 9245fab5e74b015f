"""Faults that are planted in the prover and the encoding must not end in a proof."""
# ruff: noqa: E501

import inspect
import sys
import textwrap
from typing import NamedTuple

import pytest

from cluster_expressions import ArithmeticWriter, ClusterWriter
from differential import Translation
from generated import CONFIG
from schedcheck.backends.smt.encoding import words
from schedcheck.backends.smt.encoding.actions import Translator
from schedcheck.backends.smt.encoding.problems import Problems
from schedcheck.backends.smt.encoding.ranges import LinearForm
from schedcheck.backends.smt.encoding.sets import SetOperators
from schedcheck.backends.smt.encoding.unbounded import UnboundedNumbers
from schedcheck.engines import smt
from schedcheck.engines.smt.proof.abstract_domains import DomainEncoder
from schedcheck.engines.smt.proof.attempt import Proof
from schedcheck.engines.smt.proof.certificate import ProofRejected
from schedcheck.engines.smt.proof.induction import Induction
from schedcheck.engines.smt.proof.spot_check import SpotCheck
from schedcheck.engines.smt.unrolling import CounterexampleFound
from schedcheck.limits import LIMITS
from schedcheck.run.worker_process import deep_recursion
from support import checks, quiet

deep_recursion()
_WORK = 2_000_000


class Fault(NamedTuple):
    owner: object
    function: str
    right: str
    wrong: str
    spec: str  # Its invariant breaks only after more steps than a random run takes.


def late(variables, start, *actions, invariant="~lost"):
    """The last action can lose something, but only once a clock has run for 1,500 steps."""
    names = ", ".join(["clock", "lost", *variables])
    *early, last = actions
    lines = [
        f"VARIABLES {names}",
        f"Init == clock = 0 /\\ lost = FALSE /\\ {start}",
        f"Tick == clock < 1500 /\\ clock' = clock + 1 /\\ UNCHANGED <<lost, {', '.join(variables)}>>",
        *(f"A{i} == {action} /\\ UNCHANGED <<clock, lost>>" for i, action in enumerate(early)),
        f"Lose == clock = 1500 /\\ {last} /\\ UNCHANGED <<clock, {', '.join(variables)}>>",
        " \\/ ".join(["Next == Tick", *(f"A{i}" for i in range(len(early))), "Lose"]),
        f"Inv == {invariant}",
    ]
    return "\n".join(lines)


FAULTS = {
    "a negative divisor is filed as an error": Fault(
        *(UnboundedNumbers, "_quotient", "self.equal(b, 0)", "self.less(b, 1)"),
        "VARIABLE debt\nInit == debt = 0\nNext == debt' = debt - 1\nInv == debt \\div (-10) < 150",
    ),
    "a range that holds under a guard is remembered outright": Fault(
        *(LinearForm, "plus", "factors.items()", "item for item in factors.items() if item[1]"),
        late(
            ["down", "load"],
            "down \\in 0..2 /\\ load = 0",
            "down # 2 /\\ UNCHANGED down "
            "/\\ (LET share == 60 \\div (2 - down) IN load' = (down + share) - share)",
            "down >= 2 /\\ lost' = TRUE",
        ),
    ),
    "a comparison ignores the sign": Fault(
        *(words, "less", "x if index == size - 1 else y", "y"),
        late(["level"], "level \\in -60..60", "lost' = (level < 0 /\\ level + 70 < 40)"),
    ),
    "a choice never takes the last member": Fault(
        *(Translator, "_candidates", "return self.in_order(members)\n    if", "return self.in_order(members)[:-1]\n    if"),
        late(["spare"], "spare = 0", "(\\E n \\in 1..3 : lost' = (n = 3))"),
    ),
    "a union forgets its second set": Fault(
        *(SetOperators, "_united", "parts[1:]", "parts[2:]"),
        late(["a", "b"], "a \\in SUBSET {1} /\\ b \\in SUBSET {2}", "lost' = (2 \\in a \\cup b)"),
    ),
    "an error in a branch that is not taken is filed as an error": Fault(
        *(Problems, "restrict", "self._circuit.both(guard, condition)", "condition"),
        late(
            ["up"],
            "up = 0",
            "up' = 1",
            "up = 0 /\\ lost' = TRUE",
            invariant="~lost /\\ (IF up # 0 THEN 9 \\div up ELSE 1) > 0",
        ),
    ),
    "the hypothesis has no set with every member": Fault(
        *(DomainEncoder, "any_value", "for x in domain.universe}", "for x in [*domain.universe][1:]}"),
        late(["busy"], "busy \\in SUBSET {1, 2}", "lost' = (busy = {1, 2})"),
    ),
    "the prover forgets to ask about a clause that it used": Fault(
        *(Induction, "_questions", "unasked = {*wanted}, [*orbits]", "unasked = {*wanted}, []"),
        late(["spare"], "spare = 0", "lost' = TRUE"),
    ),
}  # fmt: skip


def plant(monkeypatch, fault):
    source = textwrap.dedent(inspect.getsource(getattr(fault.owner, fault.function)))
    assert source.count(fault.right) == 1
    module = sys.modules[getattr(fault.owner, "__module__", None) or fault.owner.__name__]
    defined = {}
    exec(source.replace(fault.right, fault.wrong), vars(module), defined)
    monkeypatch.setattr(fault.owner, fault.function, defined[fault.function])


def check_of(spec, body):
    return checks(spec(body, "INIT Init NEXT Next INVARIANT Inv CHECK_DEADLOCK FALSE"))[0]


@pytest.mark.parametrize("name", FAULTS)
def test_the_last_stage_catches_that(spec, monkeypatch, name):
    check = check_of(spec, FAULTS[name].spec)
    assert Proof(check, 1, quiet, _WORK).attempt() is None
    plant(monkeypatch, FAULTS[name])
    with pytest.raises(ProofRejected):
        Proof(check, 1, quiet, _WORK).attempt()
    monkeypatch.setattr(Proof, "_passes_the_last_stage", lambda *_: True)
    assert Proof(check, 1, quiet, _WORK).attempt().verdict == "holds"


@pytest.mark.parametrize("name", [*FAULTS][:2])
def test_the_differential_tests_catch_that(spec, monkeypatch, name):
    is_unbounded = FAULTS[name].owner is UnboundedNumbers
    module, texts = (ArithmeticWriter if is_unbounded else ClusterWriter)(0).module()
    plant(monkeypatch, FAULTS[name])
    translation = Translation(
        checks(spec(module, CONFIG))[0], texts, ("x", "y") if is_unbounded else ()
    )
    with pytest.raises(AssertionError, match="the evaluator has"):
        if is_unbounded:
            translation.compare_at([{"x": 1, "y": -3}])
        else:
            translation.compare_on_random_states()


def test_a_rejected_proof_is_an_error(spec, monkeypatch):
    fault = FAULTS["a negative divisor is filed as an error"]
    plant(monkeypatch, fault)
    monkeypatch.setattr(LIMITS.proof, "explorer_turns", [(100, 10_000)] * 3)
    outcome = smt.prove(check_of(spec, fault.spec), quiet)
    assert outcome.verdict == "error"
    assert "it leaves out a state for an error that the state lacks" in outcome.message


def test_the_base_case_is_checked(spec):
    body = "VARIABLE x\nInit == x \\in 0..99999\nNext == x' = IF x = 7777 THEN -1 ELSE -2\nInv == x # -1"
    with pytest.raises(CounterexampleFound) as found:
        Proof(check_of(spec, body), 1, quiet, _WORK).attempt()
    assert found.value.trace.states() == [(7777,), (-1,)]


PARTIAL_FILTER = """
VARIABLES clock, size
Sizes == {0} \\cup {n \\in Nat : 12 % n = 0}
Init == clock = 0 /\\ size = 0
Next == clock' = (clock + 1) % 5000 /\\ size' \\in 1..3
Inv == (clock = 617 * 4 => size \\in Sizes) /\\ clock <= 617 * 4
"""


def test_an_error_that_only_the_hypothesis_shows_is_caught_without_sampling(spec, monkeypatch):
    check = check_of(spec, PARTIAL_FILTER)
    assert Proof(check, 1, quiet, _WORK).attempt() is None
    right = "self.holds_under(g, self.contains, members, x) for g, x in cases"
    wrong = "g for g, x in cases if 12 % (x or self.problems.fail()) == 0"
    plant(monkeypatch, Fault(SetOperators, "contains", right, wrong, PARTIAL_FILTER))
    monkeypatch.setattr(SpotCheck, "run", lambda _: None)
    with pytest.raises(ProofRejected, match="an error that the state lacks"):
        Proof(check, 1, quiet, _WORK).attempt()
