import csv
import json
import os

import pytest

from schedcheck.backends.native.resources import MEMORY_LIMIT
from schedcheck.backends.native.runs import Tally
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.search import random_runs as runs
from schedcheck.search.exhaustive import Question
from schedcheck.tla.errors import OutOfResources
from support import CASES, checks, quiet, summary

SCHEDULERS = CASES / "schedulers"
SAFETY_BUGS = [
    row
    for row in csv.DictReader(
        (SCHEDULERS / "expected.tsv").read_text().splitlines(), delimiter="\t"
    )
    if row["steps"] != "-"
]
COUNTER = """
    VARIABLE x
    Init == x = 0
    Up == x < 9 /\\ x' = x + 1
    Again == x = 9 /\\ x' = 0
    Never == x > 9 /\\ x' = 0
    Next == Up \\/ Again \\/ Never
    Spec == Init /\\ [][Next]_x
    Inv == x <= 9
    Low == x < 4
    Returns == []<>(x = 0)
"""
WIDE = """
    Nodes == 1..64
    VARIABLES up, load
    Init == up = Nodes /\\ load \\in [Nodes -> 0..3]
    Lose(some) == some \\subseteq up /\\ up' = up \\ some /\\ UNCHANGED load
    Next == \\E some \\in SUBSET Nodes : Lose(some)
    Inv == Cardinality(up) > 30
"""


@pytest.mark.parametrize("row", SAFETY_BUGS, ids=lambda row: row["module"])
def test_each_safety_bug_is_found_at_production_size(ask, row):
    folder = SCHEDULERS / row["folder"]
    module = folder / f"{row['module']}.tla"
    ran = ask("simulate", module, "--config", folder / "prod-bug.cfg", "--seeds", 3)
    assert [*map(summary, ran.results)] == [("violated", row["property"], int(row["steps"]))] * 3
    assert (ran.status, {result["engine"] for result in ran.results}) == (1, {"simulate"})
    assert summary(ask("replay", module, ran.results[0]["trace"]).only) == summary(ran.results[0])


def test_pin_s_stall_is_found_at_64_nodes(ask):
    ran = ask("simulate", "pin", "--design", "exact-match", "--size", "large", "--runs", 500)
    assert summary(ran.results[0]) == ("violated", "NoAvoidableStall", 5)
    assert (ran.status, ran.results[-1]["verdict"]) == (0, "bounded")


def test_a_pass_is_bounded_and_says_what_it_left_out(ask, spec):
    path = spec(COUNTER, "SPECIFICATION Spec INVARIANT Inv PROPERTY Returns")
    ran = ask("simulate", path, "--runs", 7, "--steps", 30)
    assert (ran.status, ran.only["verdict"]) == (0, "bounded")
    assert ran.only["message"] == (
        "Nothing found in 7 random runs of up to 30 steps (seed 0). They took 210 steps. "
        "Never taken: Never. Liveness is left to the explorer: Returns."
    )


def test_no_run_is_longer_than_the_steps(ask, spec):
    path = spec(COUNTER, "SPECIFICATION Spec INVARIANT Low")
    verdicts = [ask("simulate", path, "--runs", 9, "--steps", n).only["verdict"] for n in (3, 4)]
    assert verdicts == ["bounded", "violated"]


def test_choices_that_could_never_be_listed_are_drawn_and_confirmed(ask, spec, tmp_path):
    found = ask("simulate", spec(WIDE)).only
    assert summary(found) == ("violated", "Inv", 1)
    states = json.loads((tmp_path / found["trace"]).read_text())["states"]
    assert len(states[1]["up"]["#set"]) == 30
    assert summary(ask("replay", "M.tla", found["trace"]).only) == summary(found)


@pytest.mark.parametrize(
    ("old", "new", "verdict", "said"),
    [
        ("Again == x = 9", "Again == x = 10", "violated", "no action is possible"),
        ("x' = x + 1", "x' = x + 1 + 0 \\div (5 - x)", "error", "M.tla:5: division by 0"),
        ("Inv == x <= 9", "Inv == <<1, 2>>[x + 1] > 0", "error", "M.tla:10"),
        ("Init == x = 0", "Init == x \\in {}", "error", "no initial state"),
        ("Init == x = 0", "Init == x \\in 1..99999999 /\\ x < 0", "unknown", "no initial state"),
        ("x' = x + 1", "x' = x + RandomElement({0, 1})", "bounded", "The evaluator ran them"),
    ],
)
def test_what_else_a_run_can_meet(ask, spec, old, new, verdict, said):
    result = ask("simulate", spec(COUNTER.replace(old, new)), "--runs", 20).only
    assert result["verdict"] == verdict
    assert said in result["message"]


def test_a_step_that_was_not_drawn_is_no_deadlock(ask, spec):
    rare = COUNTER.replace(
        "Again == x = 9", "Again == x = 9 /\\ \\E n \\in 1..99999999 : n = 77777"
    )
    assert ask("simulate", spec(rare), "--runs", 20).only["verdict"] == "bounded"


def test_a_run_ends_at_a_constraint(ask, spec):
    config = "SPECIFICATION Spec INVARIANT Inv CONSTRAINT Low"
    message = ask("simulate", spec(COUNTER, config), "--runs", 5).only["message"]
    assert "within CONSTRAINT Low (seed 0). They took 20 steps." in message


def test_show_prints_one_run(cli, ask, spec):
    printed = cli("simulate", spec(COUNTER), "--show", "--steps", 3).out
    assert [line.split()[1] for line in printed.splitlines() if "->" in line] == ["Up"] * 3
    assert ask("simulate", "M.tla", "--show").only["verdict"] == "bounded"


def test_with_no_kernel_the_evaluator_finds_and_shortens(ask, starter):
    env = {**os.environ, "SCHEDCHECK_KERNEL": str(starter / "absent.so")}
    slowly, natively = (ask("simulate", ".", "--runs", 50, **how) for how in ({"env": env}, {}))
    assert [*map(summary, slowly.results)] == [*map(summary, natively.results)]
    assert "violated" in [result["verdict"] for result in slowly.results]


def test_a_search_that_runs_out_points_to_simulate_and_search(ask, spec):
    endless = spec(COUNTER.replace("x < 9 /\\", "").replace("x <= 9", "TRUE"))
    message = ask("check", endless, "--timeout", 1).only["message"]
    assert "`schedcheck simulate`" in message and "`schedcheck search`" in message


def _stuck_after_three(choice, extra=""):
    return f"""
        VARIABLES round, last
        Init == round = 0 /\\ last = <<>>
        Next == \\E {choice} : round < 3 /\\ last' = <<s>> /\\ round' = round + 1 {extra}
        Inv == round <= 3
    """


@pytest.mark.parametrize("choice", ["s \\in SUBSET (1..13)", "s \\in 1..400, t \\in 1..400"])
def test_a_deadlock_among_more_choices_than_are_drawn_is_found(ask, spec, choice):
    result = ask("simulate", spec(_stuck_after_three(choice)), "--runs", 2).only
    assert summary(result) == ("violated", "Deadlock", 3)


def test_runs_that_may_have_ended_in_a_deadlock_are_counted(ask, spec, monkeypatch):
    monkeypatch.setenv(MEMORY_LIMIT, "20")
    result = ask("simulate", spec(_stuck_after_three("s \\in SUBSET (1..40)")), "--runs", 4).only
    assert result["verdict"] == "bounded"
    assert "gave up on 4 runs" in result["message"] and "may be a deadlock" in result["message"]


def _native_runs(path):
    (check,) = checks(path)
    return runs.NativeRuns(check.setup.evaluator, Question([], True), Tally(0))


def test_making_the_members_of_a_set_is_work(spec, monkeypatch):
    monkeypatch.setattr(LIMITS.search, "undecided_runs_work", 200_000)
    walks = _native_runs(spec(_stuck_after_three("s \\in SUBSET (1..16)")))
    assert walks.first_failure(1, 10, 10**9, quiet) is None and walks.tally.undecided == 1


GROWING = """
    VARIABLE x
    Init == x = <<>>
    Next == \\E n \\in 1..1000 : x' = [i \\in 1..{} |-> n * (Len(x) % 7) + i + Len(x)]
    Inv == TRUE
"""


def test_little_memory_gives_the_same_runs(spec, monkeypatch):
    path, tallies = spec(GROWING.format("(5000 + n)")), []
    for megabytes in ("8", "500"):
        monkeypatch.setenv(MEMORY_LIMIT, megabytes)
        walks = _native_runs(path)
        assert walks.first_failure(40, 25, 10**12, quiet) is None
        tallies.append(replace(walks.tally, work=0))
    assert tallies[0] == tallies[1] and not tallies[0].undecided


def test_memory_that_holds_no_run_is_reported(spec, monkeypatch):
    monkeypatch.setenv(MEMORY_LIMIT, "8")
    with pytest.raises(OutOfResources, match="out of memory"):
        _native_runs(spec(GROWING.format("(50000 + n)"))).first_failure(9, 200, 10**12, quiet)


def test_a_step_that_the_draws_missed_is_no_deadlock(ask, spec):
    path = spec(_stuck_after_three("s \\in 1..9000", "/\\ s = 77"))
    result = ask("simulate", path, "--runs", 3, "--steps", 3).only
    assert result["verdict"] == "bounded" and "gave up" not in result["message"]


@pytest.mark.parametrize(("reserve", "undecided"), [(100_000, 0), (100, 3)])
def test_the_evaluator_retries_or_counts_a_costly_run(spec, monkeypatch, reserve, undecided):
    monkeypatch.setattr(LIMITS.search, "run_work", 2_000)
    monkeypatch.setattr(LIMITS.search, "evaluator_undecided_runs_work", reserve)
    (check,) = checks(spec(_stuck_after_three("s \\in 1..200")))
    walks = runs.RandomRuns(check.setup.evaluator, Question([], True), Tally(0))
    failure = walks.first_failure(3, 10, 10**9, quiet)
    assert (failure is None, walks.tally.undecided) == (bool(undecided), undecided)
