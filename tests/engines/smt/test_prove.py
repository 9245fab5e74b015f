import pytest

from support import summary

LOCK = """
CONSTANTS N, Checked
VARIABLES pc, owner
Init == pc = [n \\in 1..N |-> "idle"] /\\ owner = 0
Acquire(n) == pc[n] = "idle" /\\ (Checked => owner = 0)
              /\\ owner' = n /\\ pc' = [pc EXCEPT ![n] = "got"]
Enter(n) == pc[n] = "got" /\\ pc' = [pc EXCEPT ![n] = "in"] /\\ UNCHANGED owner
Leave(n) == pc[n] = "in" /\\ pc' = [pc EXCEPT ![n] = "idle"] /\\ owner' = 0
Next == \\E n \\in 1..N : Acquire(n) \\/ Enter(n) \\/ Leave(n)
Inv == \\A m, n \\in 1..N : pc[m] = "in" /\\ pc[n] = "in" => m = n
"""
# True because x is always a square, which no learnt clause can say.
SQUARES = """
VARIABLES x, n
Init == x = 0 /\\ n = 0
Next == IF n < 300 THEN x' = x + 2 * n + 1 /\\ n' = n + 1 ELSE x' = 0 /\\ n' = 0
Inv == x # 5000
"""


def lock(spec, checked):
    return spec(LOCK, f"CONSTANTS N = 20 Checked = {checked} INIT Init NEXT Next INVARIANT Inv")


def test_an_invariant_that_is_not_inductive_is_strengthened(ask, spec):
    result = ask("prove", lock(spec, "TRUE")).only
    assert result["verdict"] == "holds"
    assert "learnt clause" in result["message"]


def test_a_false_invariant_gets_a_shortest_real_run(ask, spec):
    assert summary(ask("prove", lock(spec, "FALSE")).only) == ("violated", "Inv", 4)


def test_a_failed_proof_shows_why_and_a_lemma_mends_it(ask, spec):
    path = spec(SQUARES)
    failed = ask("prove", path, "--depth", 3, "--timeout", 15)
    assert (failed.status, failed.only["verdict"], failed.only["trace"]) == (3, "unknown", None)
    assert "counterexample to induction" in failed.only["message"]
    assert "/\\ x = " in failed.only["message"]
    lemma = "n \\in 0..300 /\\ x = n * n"
    assert ask("prove", path, "--using", lemma).only["verdict"] == "holds"


@pytest.mark.parametrize("lemma", ["FALSE", "x < 5"])
def test_a_false_lemma_is_not_assumed(ask, spec, lemma):
    path = spec("VARIABLE x\nInit == x = 0\nNext == x' = x + 1\nInv == x < 1000000")
    result = ask("prove", path, "--using", lemma, "--timeout", 15).only
    assert result["verdict"] == "unknown"
    assert f"The lemma {lemma}" in result["message"]


@pytest.mark.parametrize(
    "body",
    [
        "Next == x' = x + 1\nInv == x # 123456",
        "Next == x' = x + 1\nInv == <<TRUE>>[1 + (x \\div 123456)]",
        "Next == x < 123456 /\\ x' = x + 1\nInv == TRUE",
        "Next == x' = x + 1\nInv == Cardinality(1..x) < 123456",
        "Next == x' = IF x < 123456 THEN x + 1 ELSE CHOOSE y \\in {} : TRUE\nInv == TRUE",
    ],
    ids=["invariant", "error", "deadlock", "untranslatable", "error-in-next"],
)
def test_what_goes_wrong_only_far_away_is_never_proved(ask, spec, body):
    path = spec(f"VARIABLE x\nInit == x = 0\n{body}")
    assert ask("prove", path, "--timeout", 15).only["verdict"] == "unknown"


@pytest.mark.parametrize(
    "body",
    [
        "Init == x = 0 /\\ y = 0\nNext == x' = x + 2 /\\ y' = y + 1\nInv == x >= y",
        "Init == x = {} /\\ y = 12\nInv == y >= 0\nNext == \\E n \\in 1..12 : IF n \\in x "
        "THEN x' = x \\ {n} /\\ y' = y + 1 ELSE x' = x \\cup {n} /\\ y' = y - 1",
        "Init == x = <<>> /\\ y = 0\nInv == Len(x) <= 5\nNext == IF y < 5 "
        "THEN x' = Append(x, y) /\\ y' = y + 1 ELSE x' = Tail(x) /\\ y' = y - 1",
    ],
    ids=["unbounded", "conserved", "queue"],
)
def test_relations_between_variables_are_found(ask, spec, body):
    assert ask("prove", spec(f"VARIABLES x, y\n{body}")).only["verdict"] == "holds"


def test_liveness_alone_is_not_called_proved(ask, spec):
    body = "VARIABLE x\nSpec == x = 0 /\\ [][x' = x]_x\nMoves == <>(x = 1)"
    result = ask("prove", spec(body, "SPECIFICATION Spec PROPERTY Moves CHECK_DEADLOCK FALSE")).only
    assert result["verdict"] == "bounded"
    assert "left to the explorer: Moves" in result["message"]
