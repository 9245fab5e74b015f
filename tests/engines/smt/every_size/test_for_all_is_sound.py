"""No spec with a bug is proved for every size, and a planted fault does not change that."""
# ruff: noqa: E501

import inspect
import random
import sys
import textwrap

import pytest
from benchmarks.false_proofs import mutated, sweep

from generated import SEEDS
from schedcheck.engines import smt
from schedcheck.engines.smt.every_size import answer, last_stage
from schedcheck.engines.smt.every_size.logic import lemmas
from schedcheck.engines.smt.every_size.translation import actions, folds, operators, sets, shapes
from schedcheck.limits import LIMITS
from schedcheck.plan import engines
from schedcheck.records import replace
from support import checks, configured, quiet, write_spec

# Each measure is the number of nodes that are up, or grows with it. `Bug` picks one, and once it
# reaches `From`, the `Effect` happens. With no bug, the measure would have to exceed its maximum.
POOL = r"""
CONSTANTS Nodes, Measure, Effect, From, Bug
VARIABLES up, phase, count, load, queue, mail, lost
vars == <<up, phase, count, load, queue, mail, lost>>
RECURSIVE Sum(_, _), Total(_, _), Items(_), Upto(_, _)
Items(s) == IF s = <<>> THEN 0 ELSE 1 + Head(s) + Items(Tail(s))
Upto(i, t) == IF i > Len(queue) THEN t ELSE Upto(i + 1, t + 1 + queue[i])
Sum(f, S) == IF S = {} THEN 0 ELSE LET n == CHOOSE m \in S : TRUE IN f[n] + Sum(f, S \ {n})
Total(S, t) == IF S = {} THEN t ELSE LET n == CHOOSE m \in S : TRUE IN Total(S \ {n}, IF n \in up THEN t + 1 ELSE t)
Level == CASE Measure = "set" -> Cardinality(up)
           [] Measure = "filter" -> Cardinality({n \in Nodes : phase[n] = "up"})
           [] Measure = "counter" -> count
           [] Measure = "sum" -> Sum(load, Nodes)
           [] Measure = "fold" -> Total(Nodes, 0)
           [] Measure = "queue" -> Len(queue)
           [] Measure = "items" -> Items(queue)
           [] Measure = "indexes" -> Upto(1, 0)
           [] Measure = "mail" -> Cardinality(mail)
           [] Measure = "idle" -> Cardinality(Nodes \ up)
IsDue == IF Bug THEN Level >= From ELSE Cardinality(up) > Cardinality(Nodes)
Init == /\ up = {} /\ phase = [n \in Nodes |-> "down"] /\ count = 0 /\ load = [n \in Nodes |-> 0]
        /\ queue = <<>> /\ mail = {} /\ lost = FALSE
Join(n) == /\ n \notin up /\ up' = up \cup {n} /\ load' = [load EXCEPT ![n] = 1]
           /\ phase' = [phase EXCEPT ![n] = IF IsDue /\ Effect = "kind" THEN "odd" ELSE "up"]
           /\ count' = IF IsDue /\ Effect = "count" THEN count ELSE count + 1
           /\ queue' = Append(queue, 0) /\ mail' = mail \cup {[from |-> n]}
           /\ lost' = (lost \/ (IsDue /\ Effect = "flag"))
           /\ IsDue /\ Effect = "error" => [m \in up |-> TRUE][n]
Leave(n) == /\ n \in up /\ queue # <<>> /\ up' = up \ {n} /\ load' = [load EXCEPT ![n] = 0]
            /\ phase' = [phase EXCEPT ![n] = "down"] /\ count' = count - 1 /\ queue' = Tail(queue)
            /\ mail' = mail \ {[from |-> n]} /\ UNCHANGED lost
Next == ~(IsDue /\ Effect = "deadlock") /\ \E n \in Nodes : Join(n) \/ Leave(n)
Inv == ~lost /\ count = Cardinality(up) /\ \A n \in Nodes : phase[n] \in {"up", "down"}
Grows == [][up \subseteq up' => ~(IsDue /\ Effect = "action")]_vars
Few == Level <= 8
"""
MEASURES = "set", "filter", "counter", "sum", "fold", "queue", "mail", "idle", "items", "indexes"
EFFECTS = "kind", "count", "flag", "error", "deadlock", "action"


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    def config(
        measure="set", effect="none", start=0, bug="FALSE", asked="INVARIANT Inv PROPERTY Grows"
    ):
        constants = f'Nodes = {{n1, n2}} Measure = "{measure}" Effect = "{effect}" From = {start} Bug = {bug}'
        return f"CONSTANTS {constants} INIT Init NEXT Next {asked}"

    path = write_spec(tmp_path_factory.mktemp("pool"), POOL, config())
    (check,) = checks(path, engine=engines.PROVE, for_all=("Nodes",))
    return lambda *args, **named: configured(check, config(*args, **named))


@pytest.fixture
def without_a_search(monkeypatch):
    """Only the proof answers, and it gives up early."""
    monkeypatch.setattr(answer, "_smallest_failure", lambda *_: (None, None))
    monkeypatch.setattr(LIMITS.every_size, "work", 1_500_000)


@pytest.mark.parametrize("seed", range(2 * len(SEEDS) + 2))
def test_a_bug_that_needs_a_larger_cluster_is_found_and_never_proved(pool, monkeypatch, seed):
    monkeypatch.setattr(LIMITS.every_size, "work", 1_500_000)
    measure, effect = MEASURES[seed % 10], EFFECTS[(seed + seed // 10) % 6]
    start = random.Random(seed).randint(6, 8)
    outcome = smt.prove(pool(measure, effect, start, "TRUE"), quiet)
    assert outcome.verdict == ("error" if effect == "error" else "violated"), outcome.message
    assert f"{start} in Nodes" in outcome.message or f"{start + 1} in Nodes" in outcome.message
    assert not outcome.for_all


def test_the_same_spec_without_the_bug_is_proved(pool):
    assert smt.prove(pool(effect="flag"), quiet).for_all == ("Nodes",)


@pytest.mark.parametrize("measure", ["sum", "indexes"])
def test_a_bug_beyond_any_search_is_unknown(pool, without_a_search, measure):
    assert smt.prove(pool(measure, "flag", 5000, "TRUE"), quiet).verdict == "unknown"


# Each fault hides that `Few` fails from nine nodes on, by this measure.
FAULTS = {
    "a union loses its right side": (sets.Sets, "union", "t.either(a[0], b[0])", "a[0]", "set"),
    "a count is always 0": (sets.Sets, "cardinality", "is_in, t.ONE", "is_in, t.ZERO", "set"),
    "EXCEPT changes nothing": (operators.FirstOrderOperators, "_updated", "new, old)", "old, old)", "filter"),
    "Append adds nothing": (operators, "_joined", "t.plus(left.length, right.length)", "left.length", "queue"),
    "a sum has the wrong sign": (folds.SumRecursion, "_increase", "return increase", "return t.minus(t.ZERO, t.times(increase, increase))", "fold"),
    "a disjunct is lost": (actions.Actions, "_branches", "for part in node.args:\n                yield from", "for part in node.args[1:]:\n                yield from", "counter"),
    "an arbitrary set is empty": (shapes, "_entries", "t.both(slot.allows(holes), is_there)", "t.both(slot.allows(holes), t.literal(slot.is_total, BOOL))", "mail"),
    "a sum loses its rest": (lemmas, "split", "t.plus(*parts, rest)", "t.plus(*parts[:1])", "set"),
}  # fmt: skip


def plant(monkeypatch, name):
    owner, function, right, wrong, _ = FAULTS[name]
    source = textwrap.dedent(inspect.getsource(getattr(owner, function)))
    assert source.count(right) == 1
    module, defined = sys.modules[getattr(owner, "__module__", None) or owner.__name__], {}
    exec(source.replace(right, wrong), vars(module), defined)
    monkeypatch.setattr(owner, function, defined[function])


@pytest.mark.parametrize("name", FAULTS)
def test_the_last_stage_catches_that(pool, without_a_search, monkeypatch, name):
    plant(monkeypatch, name)
    check = pool(FAULTS[name][-1], asked="INVARIANT Few")
    check = replace(check, goal=replace(check.goal, deadlock=False))
    outcome = smt.prove(check, quiet)
    assert outcome.verdict == "error", outcome.message
    assert "failed its last check" in outcome.message
    monkeypatch.setattr(last_stage, "check_at", lambda *_: None)
    assert smt.prove(check, quiet).verdict == "holds"


QUOTA = r"""
CONSTANT Jobs
VARIABLES phase, free
Init == phase = [j \in Jobs |-> "waiting"] /\ free = 2
Admit(j) == phase[j] = "waiting" /\ free > 0 /\ free' = free - 1 /\ phase' = [phase EXCEPT ![j] = "running"]
Finish(j) == phase[j] = "running" /\ free' = free + 1 /\ phase' = [phase EXCEPT ![j] = "done"]
Next == \E j \in Jobs : Admit(j) \/ Finish(j)
Inv == Cardinality({j \in Jobs : phase[j] = "running"}) <= 2
"""


def test_no_mutant_that_the_explorer_refutes_is_proved(spec, monkeypatch):
    monkeypatch.setattr(LIMITS.every_size, "samples", ((500, 200),) * 3)
    config = "CONSTANT Jobs = {a, b, c, d} INIT Init NEXT Next INVARIANT Inv CHECK_DEADLOCK FALSE"
    (check,) = checks(spec(QUOTA, config), engine=engines.PROVE, for_all=("Jobs",))
    swept = sweep(check, mutated(check))
    assert len(swept.obligations) >= 5
    assert set(swept.verdicts.values()) == {"violated"}
    assert set(swept.obligations.values()) == {"not shown"}
    # The sweep notices a wrong translation, which the samples' own failures would hide.
    plant(monkeypatch, "a count is always 0")
    monkeypatch.setattr(last_stage, "check_at", lambda *_: None)
    assert sweep(check, mutated(check)).false_proofs
