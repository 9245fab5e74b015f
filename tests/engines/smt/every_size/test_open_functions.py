"""Clusters that a function describes: nodes of different sizes, first fit, and trees."""
# ruff: noqa: E501

import pytest

from schedcheck.engines import smt
from schedcheck.engines.smt.every_size import answer, last_stage
from schedcheck.limits import LIMITS
from schedcheck.plan import engines
from support import checks, configured, quiet, write_spec

FIRST_FIT = r"""
CONSTANTS Slots
Given == <<2, 1>>
Nodes == 1..Len(Slots)
ASSUME \A n \in Nodes : Slots[n] >= 1
VARIABLES given, queue
Min(a, b) == IF a < b THEN a ELSE b
RECURSIVE Take(_, _), Back(_, _), Left(_, _), Total(_, _), Last(_)
Take(left, n) == IF n > Len(Slots) THEN <<>> ELSE <<Min(Slots[n], left)>> \o Take(left - Min(Slots[n], left), n + 1)
Back(left, n) == IF n = 0 THEN <<>> ELSE Append(Back(left - Min(Slots[n], left), n - 1), Min(Slots[n], left))
Left(left, n) == IF n > Len(Slots) THEN left ELSE Left(left - Min(Slots[n], left), n + 1)
Total(a, n) == IF n = 0 THEN 0 ELSE Total(a, n - 1) + a[n]
Last(s) == IF s = <<>> THEN TRUE ELSE IF Tail(s) = <<>> THEN Head(s) = 0 ELSE Last(Tail(s))
Init == given = [n \in Nodes |-> 0] /\ queue = <<>>
Forward == given' = Take(900, 1) /\ UNCHANGED queue
Backward == given' = Back(900, Len(Slots)) /\ UNCHANGED queue
Few == Len(queue) < 3 /\ queue' = Append(queue, 0) /\ UNCHANGED given
Fits == Total(given, Len(Slots)) <= 900 /\ \A n \in Nodes : given[n] \in 0..Slots[n]
Exact == Total(Take(900, 1), Len(Slots)) = Min(900, Total(Slots, Len(Slots))) /\ Left(900, 1) >= 0
Under == Total(given, Len(Slots)) < 900
Small == \A n \in Nodes : given[n] <= 2
HasAll == given[1] \in {0, Slots[1]} \/ Slots[1] > 900
EndsInZero == Last(queue)
Shares == [n \in Nodes |-> Min(900, Total(Slots, n)) - Min(900, Total(Slots, n - 1))]
Shared == Total(Shares, Len(Slots)) = Min(900, Total(Slots, Len(Slots)))
AllShared == Total(Shares, Len(Slots)) = Total(Slots, Len(Slots))
"""

TREE = r"""
CONSTANTS Parent
Given == [top |-> "", rack |-> "top", host |-> "rack"]
Vertices == DOMAIN Parent
RECURSIVE Ancestors(_)
Ancestors(v) == IF Parent[v] = "" THEN {} ELSE {Parent[v]} \cup Ancestors(Parent[v])
Above == [v \in Vertices |-> Ancestors(v)]
ASSUME Above \in [Vertices -> SUBSET Vertices]
VARIABLES busy, count
In(S, a) == Cardinality({v \in S : a \in Above[v]})
Init == busy = {} /\ count = [a \in Vertices |-> 0]
Start(S) == S # {} /\ busy' = busy \cup S /\ count' = [a \in Vertices |-> count[a] + In(S, a)]
Stop(S) == S # {} /\ busy' = busy \ S /\ count' = [a \in Vertices |-> count[a] - In(S, a)]
Right == (\E S \in SUBSET (Vertices \ busy) : Start(S)) \/ \E S \in SUBSET busy : Stop(S)
Wrong == Right \/ \E S \in SUBSET Vertices : Cardinality(busy) > 500 /\ Start(S)
Exact == \A a \in Vertices : count[a] = In(busy, a)
Bounded == \A a \in Vertices : count[a] <= In(Vertices, a)
Shallow == \A v \in Vertices : Cardinality(Above[v]) <= 500
Direct == \A v \in Vertices : v \notin Ancestors(v)
"""


def prover(folder, text, name):
    def config(action, invariants):
        asked = f"INVARIANTS {invariants} CHECK_DEADLOCK {str(action == 'Right').upper()}"
        return f"CONSTANT {name} <- Given INIT Init NEXT {action} {asked}"

    path = write_spec(folder, text, config("Init", "Exact"))
    (check,) = checks(path, engine=engines.PROVE, for_all=(name,))
    return lambda *args: smt.prove(configured(check, config(*args)), quiet)


@pytest.fixture(scope="module")
def first_fit(tmp_path_factory):
    return prover(tmp_path_factory.mktemp("first_fit"), FIRST_FIT, "Slots")


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return prover(tmp_path_factory.mktemp("tree"), TREE, "Parent")


@pytest.fixture
def obligations_alone(monkeypatch):
    """Neither a search nor the last stage can stop a false proof, and the attempt is short."""
    monkeypatch.setattr(answer, "_smallest_failure", lambda *_: (None, None))
    monkeypatch.setattr(last_stage, "check_at", lambda *_: None)
    monkeypatch.setattr(LIMITS.every_size, "work", 1_500_000)
    monkeypatch.setattr(LIMITS.every_size, "counting_rlimits", (200_000,))
    monkeypatch.setattr(LIMITS.every_size, "quantified_rlimit", 200_000)


@pytest.mark.parametrize(
    ("action", "invariants"), [("Forward", "Exact HasAll"), ("Backward", "Fits")]
)
def test_first_fit_is_proved_for_any_nodes(first_fit, action, invariants):
    outcome = first_fit(action, invariants)
    assert outcome.for_all == ("Slots",), outcome.message
    assert "every Len(Slots) from 2 up and every Slots in [1..Len(Slots) -> Int]" in outcome.message


# Each is true of every cluster that is sampled, and false of one with larger nodes or more of them.
@pytest.mark.parametrize(
    ("action", "invariant"),
    [("Forward", "Under"), ("Forward", "Small"), ("Backward", "HasAll"), ("Few", "AllShared")],
)
def test_what_holds_only_of_small_nodes_is_not_proved(
    first_fit, obligations_alone, action, invariant
):
    assert first_fit(action, invariant).verdict == "unknown"


def test_shares_by_prefix_sums_add_up(first_fit, obligations_alone):
    assert first_fit("Few", "Shared").verdict == "holds"


def test_a_recursion_over_a_queue_is_proved_only_as_far_as_it_is_unrolled(
    first_fit, obligations_alone, monkeypatch
):
    assert first_fit("Few", "EndsInZero").verdict == "holds"
    monkeypatch.setattr(LIMITS.every_size, "unwound_items", 1)
    assert first_fit("Few", "EndsInZero").verdict == "unknown"


def test_the_counts_of_a_tree_are_proved_with_no_deadlock(tree):
    outcome = tree("Right", "Exact Bounded")
    assert outcome.for_all == ("Parent",), outcome.message
    assert 'every Parent in [DOMAIN Parent -> DOMAIN Parent \\cup {""}]' in outcome.message
    assert "no deadlock" in outcome.message
    assert "Of Above, it knows only what is assumed" in outcome.message


@pytest.mark.parametrize(("action", "invariant"), [("Wrong", "Exact"), ("Right", "Shallow")])
def test_what_holds_only_of_small_trees_is_not_proved(tree, obligations_alone, action, invariant):
    assert tree(action, invariant).verdict == "unknown"


def test_a_recursion_that_no_assumption_bounds_is_refused(tree, obligations_alone):
    outcome = tree("Right", "Direct")
    assert (outcome.verdict, outcome.at.line) == ("unsupported", 7)
    assert "ASSUME" in outcome.message


HOSTS = r"""
CONSTANTS Hosts, Host
Given == [h \in Hosts |-> [cores |-> 2, labels |-> {"gpu"}]]
ASSUME \A h \in Hosts : Host[h].cores >= 0
VARIABLE used
Init == used = [h \in Hosts |-> 0]
Next == \E h \in Hosts : "gpu" \in Host[h].labels /\ used[h] < Host[h].cores /\ used' = [used EXCEPT ![h] = @ + 1]
Fits == \A h \in Hosts : used[h] <= Host[h].cores
FewBusy == Cardinality({h \in Hosts : used[h] > 0}) < 6
"""


def test_a_function_on_an_open_set_has_a_bug_that_replays(ask, spec):
    path = spec(
        HOSTS,
        "CONSTANTS Hosts = {a, b} Host <- Given INIT Init NEXT Next INVARIANTS Fits FewBusy CHECK_DEADLOCK FALSE",
    )
    opened = "--for-all", "Hosts", "--for-all", "Host"
    result = ask("prove", path, *opened, "--invariant", "Fits").only
    assert result["for_all"] == ["Hosts", "Host"]
    assert '[Hosts -> [cores : Int, labels : SUBSET {"gpu"}]]' in result["message"]
    result = ask("prove", path, *opened).only
    assert (result["verdict"], result["steps"]) == ("violated", 6)
    again = ask("replay", path, result["trace"]).only
    assert again["verdict"] == "violated", again["message"]


GATHER = r"""
CONSTANT N
INSTANCE FiniteSetsExt
VARIABLE up
RECURSIVE Both(_), Until(_, _)
Both(S) == IF S = {} THEN {} ELSE LET n == CHOOSE m \in S : TRUE IN Both(S \ {n}) \cup {n, -n}
Until(S, seen) == IF S = {} THEN seen ELSE LET n == CHOOSE m \in S : TRUE IN IF n = 500 THEN seen ELSE Until(S \ {n}, seen \cup {n})
Init == up = {}
Next == \E n \in 1..N : up' = up \cup {n}
Doubled == FoldSet(LAMBDA n, f : (n :> 2 * n) @@ f, 0 :> 0, up)
Right == up \subseteq Both(up) /\ \A n \in up \cup {0} : Doubled[n] = 2 * n
Early == up \ {500} \subseteq Until(up, {})
Clash == LET f == FoldSet(LAMBDA n, g : ((n % 500) :> n) @@ g, <<>>, up) IN \A n \in up : f[n % 500] \in up
"""


@pytest.mark.parametrize(
    ("invariant", "verdict"), [("Right", "holds"), ("Early", "unsupported"), ("Clash", "unknown")]
)
def test_a_fold_may_build_a_set_or_a_function_if_its_order_does_not_matter(
    spec, obligations_alone, invariant, verdict
):
    path = spec(GATHER, f"CONSTANT N = 2 INIT Init NEXT Next INVARIANT {invariant}")
    outcome = smt.prove(checks(path, engine=engines.PROVE, for_all=("N",))[0], quiet)
    assert outcome.verdict == verdict, outcome.message


BINS = r"""
CONSTANTS Cap, Pods
INSTANCE FiniteSetsExt
Given == <<2, 1, 3>>
ASSUME \A n \in DOMAIN Cap : Cap[n] \in Nat
VARIABLES at, free
Init == at = [p \in Pods |-> 0] /\ free = Cap
Fitting == {n \in DOMAIN Cap : free[n] >= 1}
Next == \E p \in Pods : /\ at[p] = 0 /\ Fitting # {} /\ at' = [at EXCEPT ![p] = Min(Fitting)]
                        /\ free' = [free EXCEPT ![Min(Fitting)] = @ - 1]
Inv == \A n \in DOMAIN Cap : Cardinality({p \in Pods : at[p] = n}) <= Cap[n]
"""


def test_the_first_node_with_room_is_never_overcommitted(spec):
    config = "CONSTANTS Cap <- Given Pods = {a, b, c} INIT Init NEXT Next INVARIANT Inv CHECK_DEADLOCK FALSE"
    (check,) = checks(spec(BINS, config), engine=engines.PROVE, for_all=("Cap", "Pods"))
    outcome = smt.prove(check, quiet)
    assert outcome.for_all == ("Cap", "Pods"), outcome.message
