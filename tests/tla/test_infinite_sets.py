"""A question about infinite sets gets the right answer, or an error with its line."""

import pytest

from schedcheck.backends.native.system import Kernel
from searches import shown
from support import checks, named, write_spec

# Each line is an expression, then its value where x = 3, or nothing if it is refused.
TABLE = r"""
Nat \ {} = Nat /\ Nat \ {-x} = Nat /\ Nat \cup {x} = Nat ==> TRUE
(Nat \ {x}) \cup {3} = Nat /\ (Nat \ {1}) \ {x} = (Nat \ {x}) \ {1} ==> TRUE
(Int \ Nat) \cup Nat = Int /\ Int \cap Nat = Nat ==> TRUE
Nat \ {x} = Nat \/ Nat = Int \/ Nat = {x} ==> FALSE
Nat \ (100..600) = Nat \ (100..601) ==> FALSE
Seq(1..99) = Seq(1..100) \/ Seq({x}) \ {<<>>} = Seq({x}) ==> FALSE
Seq(Nat \ {}) = Seq(Nat) /\ SUBSET (Nat \cup {x}) = SUBSET Nat ==> TRUE
[k : Nat] \cup [j : STRING] = [j : STRING] \cup [k : Nat] ==> TRUE
[k : Nat] \cup [j : STRING] = [k : Nat] \cup [j : Nat] ==> FALSE
[k |-> <<Nat \ {-x}>>] = [k |-> <<Nat>>] /\ Nat \ {} \in {Nat, Int} ==> TRUE
Cardinality({Nat, Nat \ {-x}, Nat \ {x}, Int \cap Nat}) ==> 2
(Nat :> x)[Nat \ {}] ==> 3
Nat \ {x} \subseteq Int /\ Nat \in SUBSET Int /\ Nat \X Nat \subseteq Seq(Int) ==> TRUE
Int \subseteq Nat \/ Nat \subseteq 0..x \/ [k : Nat] \subseteq [k : Nat \ {x}] ==> FALSE
IsFiniteSet(Nat \ {x}) \/ IsFiniteSet(Int \ Nat) \/ IsFiniteSet([k : Nat]) ==> FALSE
IsFiniteSet(Nat \ Int) ==>
IsFiniteSet(Nat \cap STRING) ==>
IsFiniteSet(Few) ==>
IsFiniteSet(SUBSET Few) ==>
IsFiniteSet(Seq(Few \ (0..x))) ==>
Few = 0..x ==>
Few = {n \in Nat : n < x + 1} ==>
0..x \in {Few} ==>
Few \in {0..x} ==>
Few \subseteq 0..x ==>
Cardinality(Few) ==>
Cardinality({Few, 0..x}) ==>
2 \in Few /\ 0..x \subseteq Few /\ 4 \notin Few ==> TRUE
"""
ROWS = [[part.strip() for part in line.split("==>")] for line in TABLE.strip().split("\n")]
HEAD = "VARIABLE x\nInit == x = 3\nNext == x' = x\nFew == {n \\in Nat : n <= x}\n"


@pytest.fixture(scope="module")
def setup(tmp_path_factory):
    module = HEAD + "".join(f"E{i} == {text}\n" for i, (text, _) in enumerate(ROWS))
    module += "Types == <<1, x>> \\in UNION {[1..n -> Few] : n \\in 0..2}"
    path = write_spec(tmp_path_factory.mktemp("table"), module, "INIT Init NEXT Next")
    return checks(path)[0].setup


@pytest.mark.parametrize("index", range(len(ROWS)), ids=[text for text, _ in ROWS])
def test_the_right_value_or_none(setup, index):
    node = setup.spec.formula(named(f"E{index}"))
    with Kernel(setup.spec) as kernel:
        found = [shown(system, node, (3,)) for system in (setup.evaluator, kernel)]
    assert found == [ROWS[index][1] or None] * 2


def test_a_union_does_not_compare_its_parts(setup):
    assert setup.evaluator.holds(setup.spec.formula(named("Types")), (3,))


def test_equal_infinite_sets_are_one_state(ask, spec):
    body = """
        VARIABLE free
        Init == free = Nat
        Next == \\E n \\in 1..3 : free' = free \\ {n} \\/ free' = free \\cup {n}
        Inv == 0 \\in free
    """
    result = ask("check", spec(body)).only
    assert (result["verdict"], result["distinct_states"]) == ("holds", 8)


@pytest.mark.parametrize("command", ["check", "simulate", "search", "prove"])
def test_no_engine_guesses_whether_a_filter_is_finite(ask, spec, command):
    result = ask(command, spec(f"{HEAD}Inv == IsFiniteSet(Few)")).only
    assert result["verdict"] in ("error", "unsupported")
    assert "M.tla:7" in result["message"]
