"""The modules that stand in for the community's give the results of their Java versions."""
# ruff: noqa: E501

import pytest

from schedcheck.backends.native.system import Kernel
from support import checks, plain_tlc, summary

CHAIN = "[node |-> 1..3, edge |-> {<<1, 2>>, <<2, 3>>}]"
FACTS = {
    "SequencesExt, BagsExt, Bitwise, Combinatorics, Graphs": [
        "FoldSet(Snoc, <<>>, {3, 1, 2}) = <<1, 2, 3>>",
        "MapThenFoldSet(Snoc, <<>>, LAMBDA n : -n, Min, {3, 1, 2}) = <<-3, -2, -1>>",
        "FoldFunction(Cons, <<>>, <<4, 5, 6>>) = <<6, 5, 4>>",
        "FoldBag(Append, <<>>, (7 :> 2) @@ (5 :> 1)) = <<5, 7, 7>>",
        "FoldLeft(Append, <<>>, <<4, 5>>) = FoldRight(Cons, <<4, 5>>, <<>>)",
        "SetToSeq({9 - n : n \\in 1..8}) = [n \\in 1..8 |-> n]",
        "Cardinality(SetToSeqs(1..4)) = factorial[4] /\\ choose(30, 15) = 155117520",
        "Cardinality(kSubset(2, 1..30)) = 435 /\\ kSubset(2, 1..3) = {{1, 2}, {1, 3}, {2, 3}}",
        "SelectInSubSeq(<<1, 2, 1, 2>>, 2, 4, LAMBDA n : n = 1) = 3",
        "ReplaceAllSubSeqs(<<0>>, <<1, 1>>, <<1, 1, 1, 2, 1, 1>>) = <<0, 1, 2, 0>>",
        "LongestCommonPrefix({<<1, 2, 3>>, <<1, 2>>, <<1, 2, 4>>}) = <<1, 2>>",
        "RemoveFirst(<<1, 2, 1>>, 1) = <<2, 1>> /\\ InsertAt(<<1, 3>>, 2, 2) = <<1, 2, 3>>",
        'RemoveAt("abc", 2) = "ac" /\\ IsSorted("a", <) /\\ SeqMod(-2147483647 - 1, 3) = 1',
        "BagRemove(BagAdd(<<2>>, 2), 1) = <<1, 1>> /\\ AntiFunction(<<2, 3, 1>>) = <<3, 1, 2>>",
        "<<12 & 10, 12 | 10, 12 ^^ 10, (-4) & 7, Not(5), shiftR(-1, 28)>> = <<8, 14, 6, 4, 2, 15>>",
        f"IsDag({CHAIN}) /\\ Ancestors({CHAIN}, 3) = {{1, 2}} /\\ IsTreeWithRoot({CHAIN}, 3)",
        f"Cardinality(SimplePath({CHAIN})) = 6 /\\ ~IsStronglyConnected({CHAIN})",
        "IsTotallyOrderedUnder(<=, 1..3) /\\ ~IsPartiallyOrderedUnder(<, 1..3)",
    ],
    "Apalache, DyadicRationals, VectorClocks, Quorum, TLCExt": [
        "ApaFoldSet(Append, <<>>, {2, 1}) = <<1, 2>> /\\ ApaFoldSeqLeft(+, 0, <<1, 2>>) = 3",
        "SetAsFun({<<1, 5>>, <<2, 6>>}) = MkSeq(2, LAMBDA i : i + 4) /\\ Repeat(+, 3, 0) = 6",
        "Add(Half(One), Half(Half(One))) = [num |-> 3, den |-> 4] /\\ Half(Zero) = Zero",
        "CausalOrder(<<<<2>>, <<1>>>>, LAMBDA e : e, LAMBDA e : 1, LAMBDA c : {1})[1][1] = 1",
        "QuorumSystem({1}) = {{{1}}} /\\ AssertEq(TLCNoOp(1), TLCCache(1, 0))",
    ],
    "Naturals, UndirectedGraphs": [
        "ConnectedComponents([node |-> 1..3, edge |-> {{1, 3}}]) = {{2}, {1, 3}}",
    ],
}


@pytest.mark.parametrize("modules", FACTS)
def test_the_evaluator_the_kernel_and_tlc_agree_on_known_values(tmp_path, modules):
    facts = "".join(f"ASSUME {fact}\n" for fact in FACTS[modules])
    (tmp_path / "M.tla").write_text(f"---- MODULE M ----\nEXTENDS {modules}\n{facts}====")
    (tmp_path / "M.cfg").write_text("")
    setup = checks(tmp_path / "M.tla")[0].setup
    with Kernel(setup.spec) as kernel:
        for fact, node in zip(FACTS[modules], setup.spec.assumptions, strict=True):
            assert (setup.evaluator.holds(node), kernel.holds(node)) == (True, True), fact
    assert "No error has been found" in (printed := plain_tlc(setup)), printed


IN_JAVA = r"""---- MODULE M ----
EXTENDS Integers, TLC, Json, CSV, IOUtils
ASSUME ToJsonObject(<<7, 8>>) = "{\"0\":7,\"1\":8}" /\ ToJsonArray(2 :> 1) = "{\"2\":1}"
ASSUME ToJson([zone |-> {"west", "east"}, host |-> 1]) = "{\"zone\":[\"west\",\"east\"],\"host\":1}"
ASSUME CSVRead(<<"host", "slots">>, "(,|;)", "n.csv") = [n \in 1..2 |-> [host |-> "h", slots |-> "4"]]
ASSUME atoi("-2147483648") < 0 /\ zeroPadN(12, -1) = "12"
===="""


def test_conversions_give_java_s_results(ask, tmp_path):
    (tmp_path / "M.tla").write_text(IN_JAVA)
    (tmp_path / "M.cfg").write_text("")
    (tmp_path / "n.csv").write_text("h,4,\nh;4;spare\n")
    result = ask("check", "M.tla").only
    assert result["verdict"] == "holds", result["message"]
    (tmp_path / "n.csv").write_text("h,4\nh\n")
    assert "line 2 has no cell for the column slots" in ask("check", "M.tla").only["message"]


OWN_COPY = """---- MODULE FiniteSetsExt ----
\\* FoldSet(op(_, _), base, set) == a comment
FoldSet(f(_,_), start,
        S) == CASE /\\ S = {}
                   /\\ TRUE -> start
                [] OTHER -> f(CHOOSE x \\in S : TRUE, start)
kSubset(S) == {S}
====
"""


@pytest.mark.parametrize("engine", ["explore", "tlc", "z3"])
def test_java_s_operator_replaces_that_of_a_user_s_own_copy(ask, tmp_path, engine):
    (tmp_path / "FiniteSetsExt.tla").write_text(OWN_COPY)
    (tmp_path / "M.tla").write_text(
        "---- MODULE M ----\nEXTENDS Naturals, FiniteSetsExt\nVARIABLE x\n"
        "Init == x \\in kSubset({})\nNext == \\E n \\in 1..2 : x' = x \\cup {n}\n"
        "Inv == FoldSet(LAMBDA n, total : 10 * total + n, 0, x) # 12\n===="
    )
    (tmp_path / "M.cfg").write_text("INIT Init NEXT Next INVARIANT Inv")
    assert summary(ask("check", "M.tla", "--engine", engine).only) == ("violated", "Inv", 2)
