"""The order that CHOOSE follows. Each expected value is what TLC of April 2026 gives."""

import pytest

from schedcheck.backends.native.system import Kernel
from schedcheck.engines.tlc.faults import other_order
from support import checks

DEFINITIONS = r"""
VARIABLE x
Init == x = 4
Next == x' = x
Least(S) == CHOOSE any \in S : TRUE
Pick(S) == CHOOSE pair \in S : pair = {1, 4} \/ pair = {2, 3}
Hosts == {"host" \o ToString(i) : i \in 9..11}
Pairs(S) == kSubset(2, S)
"""
FACTS = {
    "a private name of a module that ships": 'Least({"waiting", "done"}) = "waiting"',
    "a private name of the community's": 'Least({"earliest", "last"}) = "last"',
    "a name of the spec": 'Least({"idle", "pair"}) = "pair"',
    "a map's set comes first": 'Least({"mapped" : n \\in {"bound"}} \\cup {"bound"}) = "bound"',
    "strings that a constant computes": 'Least(Hosts) = "host" \\o "9"',
    "records": "Least({[kind |-> 2, job |-> 1], [kind |-> 1, host |-> 1]}).kind = 2",
    "functions": "Least({2 :> 5 @@ 3 :> 5, 2 :> 0 @@ 4 :> 0})[2] = 5",
    "kSubset": "Pick(kSubset(2, 1..x)) = {2, 3}",
    "kSubset behind names": "LET all == Pairs(1..x) IN Pick(all) = {2, 3}",
    "kSubset in a fold": "SetToSeq(kSubset(2, 1..x))[3] = {2, 3}",
    "a set that is made from a kSubset": "Pick(Pairs(1..x) \\ {{1, 2}}) = {1, 4}",
}


def write(folder, facts):
    invariant = "".join(f"\n  /\\ {fact}" for fact in facts)
    head = "---- MODULE M ----\nEXTENDS Integers, SequencesExt"
    (folder / "M.tla").write_text(f"{head}{DEFINITIONS}Inv =={invariant}\n====")
    (folder / "M.cfg").write_text("INIT Init NEXT Next INVARIANT Inv")
    return folder / "M.tla"


def test_the_evaluator_and_the_kernel(tmp_path):
    setup = checks(write(tmp_path, FACTS.values()))[0].setup
    (invariant,) = setup.spec.section("INVARIANT")
    with Kernel(setup.spec) as kernel:
        for name, node in zip(FACTS, invariant.body.args, strict=True):
            assert (setup.evaluator.holds(node, (4,)), kernel.holds(node, (4,))) == (True,) * 2, (
                name
            )


def test_z3(ask, tmp_path):
    assert ask("prove", write(tmp_path, FACTS.values())).only["verdict"] == "holds"


def test_the_embedded_tlc_does_not_fail_what_a_current_one_passes(ask, tmp_path):
    result = ask("check", write(tmp_path, FACTS.values()), "--engine", "tlc").only
    assert result["verdict"] == "unknown" and "M.tla:" in result["message"]


@pytest.mark.parametrize(
    ("engine", "more"),
    [("explore", ""), ("tlc", ""), ("explore", r"ReadOnlyBySany == \h1")],
)
def test_the_strings_of_a_proof_count(ask, spec, engine, more):
    body = r"""
    VARIABLE x
    Earlier == "first"
    THEOREM TRUE
    <1>1. "proved" # "first" OBVIOUS
    <1> QED OBVIOUS
    THEOREM ASSUME NEW y \in {"assumed"} PROVE y = y
    Least(one, other) == CHOOSE any \in {one, other} : TRUE
    Init == x = <<Least("later", "proved"), Least("later", "assumed"), Least("proved", "first")>>
    Next == UNCHANGED x
    Inv == x # <<"proved", "assumed", "first">>
    """
    path = spec(body + more, "INIT Init NEXT Next INVARIANT Inv")
    assert ask("check", path, "--engine", engine).only["verdict"] == "violated"


def test_an_option_s_expression_does_not_reorder_strings(ask, tmp_path):
    path = write(tmp_path, ['Least({"waiting", "done"}) = "waiting"'])
    assert ask("check", path, "--invariant", "Inv /\\ [done |-> 1].done = 1").status == 0


@pytest.mark.parametrize("name", ["a private name of a module that ships", "records", "kSubset"])
def test_the_embedded_tlc_does_not_pass_what_a_current_one_fails(ask, tmp_path, name):
    result = ask("check", write(tmp_path, [f"~({FACTS[name]})"]), "--engine", "tlc").only
    assert result["verdict"] == "violated"


@pytest.mark.parametrize(
    ("name", "is_at_risk"), [("records", True), ("functions", True), ("a name of the spec", False)]
)
def test_an_old_jar_is_doubted_only_where_its_order_can_differ(tmp_path, name, is_at_risk):
    """A short second opinion would not reach a choice that is made deep in a search."""
    spec = checks(write(tmp_path, [FACTS[name]]))[0].setup.spec
    assert bool(other_order(spec.section("INVARIANT"), True)) == is_at_risk
