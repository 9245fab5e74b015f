import pytest

from support import summary

NESTED = " ".join(f"\\A {name} \\in 1..200 :" for name in "abcd")
CLIMB = """
VARIABLE x
Init == x = -5
Next == \\E step \\in {3, 7} : x' = IF x + step > 40 THEN -5 ELSE x + step
Inv == x < 0
"""


@pytest.mark.parametrize(
    ("depth", "verdict", "maximum", "said"),
    [(3, "bounded", 16, "is worse: raise --depth"), (12, "holds", 40, "no deeper run")],
)
def test_the_maximum_is_exact(ask, spec, depth, verdict, maximum, said):
    best = {0: {-5}}
    for length in range(1, depth + 1):
        best[length] = {x + n for x in best[length - 1] for n in (3, 7) if x + n <= 40}
    assert max(max(values, default=0) for values in best.values()) == maximum
    steps = min(length for length, values in best.items() if maximum in values)
    path = spec(CLIMB)
    ran = ask("search", path, "--maximize", "x", "--depth", depth)
    assert (ran.status, ran.only["verdict"], ran.only["maximum"]) == (0, verdict, maximum)
    assert ran.only["steps"] == steps
    assert said in ran.only["message"]
    assert ask("replay", path, ran.only["trace"]).only["steps"] == steps


@pytest.mark.parametrize("measure", ["x > 0", "x'", "10 \\div (x + 2)", "nothing"])
def test_a_measure_must_be_an_integer_in_every_state(ask, spec, measure):
    ran = ask("search", spec(CLIMB), "--maximize", measure)
    assert ran.status == 2
    assert "--maximize" in ran.only["message"]


def test_the_depth_bounds_a_pass(ask, spec):
    path = spec(CLIMB)
    ran = ask("search", path, "--depth", 0)
    assert (ran.status, ran.only["verdict"]) == (0, "bounded")
    assert "depth 0" in ran.only["message"]
    assert summary(ask("search", path, "--depth", 1).only) == ("violated", "Inv", 1)


def test_a_choice_among_two_to_the_64_stays_symbolic(ask, spec):
    body = "VARIABLE up\nInit == up = {}\nNext == up' \\in SUBSET (1..64)\n"
    assert ask("search", spec(body + "Inv == Cardinality(up) # 41")).only["steps"] == 1


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("Cardinality({s \\in SUBSET (1..40) : x \\in s})", "too large"),
        ('TLCGet("level")', "TLCGet"),
        (f"IF {NESTED} x + a # b + c + d + 999 THEN 1 ELSE 2", "nested quantifiers"),
    ],
)
def test_what_cannot_be_translated_is_named_with_its_line(ask, spec, step, said):
    ran = ask("search", spec(f"VARIABLE x\nInit == x \\in 1..2\nNext == x' = {step}\nInv == TRUE"))
    assert (ran.status, ran.only["verdict"]) == (2, "unsupported")
    assert "M.tla:5" in ran.only["message"]
    assert said in ran.only["message"]
