import pytest

from schedcheck.engines import smt
from schedcheck.limits import LIMITS
from schedcheck.plan import engines
from schedcheck.records import replace
from support import CASES, checks, quiet, summary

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


WORKER = """
VARIABLES job, light
vars == <<job, light>>
Init == job = "queued" /\\ light = 0
Blink == light' = 1 - light /\\ UNCHANGED job
Start == job = "queued" /\\ light = 1 /\\ job' = "done" /\\ UNCHANGED light
Spec == Init /\\ [][Blink \\/ Start]_vars /\\ WF_vars(Blink) /\\ {}_vars(Start)
Finishes == <>(job = "done")
"""


@pytest.mark.parametrize(("fairness", "verdict"), [("WF", "violated"), ("SF", "bounded")])
def test_a_loop_counts_only_if_it_is_fair(ask, spec, fairness, verdict):
    path = spec(WORKER.format(fairness), "SPECIFICATION Spec PROPERTY Finishes")
    result = ask("search", path, "--depth", 6).results[-1]
    assert result["verdict"] == verdict
    if verdict == "violated":
        assert (result["property"], result["confirmed_by"]) == ("Finishes", ["evaluator"])
        assert summary(ask("replay", path, result["trace"]).only) == summary(result)
    else:
        assert "No loop of up to 6 steps" in result["message"]


@pytest.mark.parametrize(
    ("module", "broken"),
    [
        ("autoscaler-departing-nodes/ScaleUp.tla", "PendingPodsRun"),
        ("ray-remove-awaits-reply/GroupRemoval.tla", "RemovedIsFreed"),
    ],
)
def test_what_never_finishes_is_found_at_production_size(ask, module, broken):
    path = CASES / "schedulers" / module
    results = ask("search", path, "--config", path.with_name("prod-bug.cfg")).results
    assert [item["property"] for item in results if item["verdict"] == "violated"] == [broken]


def test_a_subset_and_a_function_in_an_action_property(ask):
    result = ask("search", CASES / "language/SubsetInRefinement.tla").only
    assert result["verdict"] == "bounded"
    assert "depth 20" in result["message"]


def test_a_slow_search_names_what_made_the_formula(spec, monkeypatch):
    monkeypatch.setattr(LIMITS.bmc, "slow_work", 1_000)
    body = """
    VARIABLE up
    Init == up \\in SUBSET (1..20)
    Next == up' = {n \\in 1..20 : Cardinality({m \\in up : m < n}) % 2 = 0}
    Inv == TRUE
    """
    (check,) = checks(spec(body), depth=2)
    message = smt.run(check, quiet).message
    assert "It was slow" in message and "M.tla:5" in message


@pytest.mark.parametrize(
    "guarded",
    [
        "(down + share) - share",
        "IF down - share < 0 THEN 0 ELSE 1",
        "Size({share})",
    ],
)
@pytest.mark.parametrize(
    "is_lost",
    [
        "down >= 2",
        "(IF down # 2 THEN share ELSE down + 7) = 9",
        "Size({n \\in {1, 2} : n = down + 1}) = 0",
    ],
)
def test_a_fact_under_a_guard_is_not_used_outside_it(spec, guarded, is_lost):
    body = f"""
    VARIABLES down, load, lost
    RECURSIVE Size(_)
    Size(S) == IF Cardinality(S) = 0 THEN 0 ELSE 1 + Size(S \\ {{CHOOSE n \\in S : TRUE}})
    share == 2 \\div (2 - down)
    Init == down \\in 0..2 /\\ load = 0 /\\ lost = FALSE
    Lend == down # 2 /\\ load' = ({guarded}) /\\ UNCHANGED <<down, lost>>
    Lose == lost' = ({is_lost}) /\\ UNCHANGED <<down, load>>
    Next == Lend \\/ Lose
    Inv == ~lost
    """
    (check,) = checks(spec(body), depth=1)
    assert smt.run(check, quiet).trace.states()[-1][0] == 2


def test_fairness_that_no_run_satisfies_is_an_error(ask, spec):
    body = WORKER.format("SF").replace("[Blink \\/ Start]", "[Blink]")
    result = ask("search", spec(body, "SPECIFICATION Spec PROPERTY Finishes"), "--depth", 3).only
    assert result["verdict"] == "error"
    assert "no run satisfies the fairness" in result["message"]


@pytest.mark.parametrize("command", ["run", "prove"])
def test_a_random_run_is_announced_before_a_shorter_one_is_sought(spec, monkeypatch, command):
    monkeypatch.setattr(LIMITS.bmc, "slow_work", 1)
    monkeypatch.setattr(LIMITS.proof, "explorer_turns", [(1, 1)] * 3)
    news = []
    (check,) = checks(spec("VARIABLE x\nInit == x = 0\nNext == x' = x + 1\nInv == x < 4"))
    check = replace(check, engine=engines.SEARCH)
    assert getattr(smt, command)(check, news.append).verdict == "violated"
    (announced,) = [item.outcome for item in news if not isinstance(item, str)]
    assert (announced.verdict, announced.trace.states()[-1]) == ("violated", (4,))
