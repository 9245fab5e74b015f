"""A liveness property does not pass for want of a fair run."""

import pytest

from schedcheck.engines.explore import engine
from schedcheck.search import extra_search
from schedcheck.search.exhaustive import Question
from support import checks, quiet

BODY = r"""
VARIABLE x
Init == x = 0
Up == x < 3 /\ x' = x + 1
Stray == x = 0 /\ x' = 10
Home == x = 10 /\ x' = 3
Reset == x = 3 /\ x' = 0
Line == Init /\ [][Up]_x /\ WF_x(Up)
Fork == Init /\ [][Up \/ Stray]_x /\ WF_x(Up)
Sound == Line
Weak == Line /\ WF_x(Reset)
Strong == Line /\ SF_x(Reset) /\ WF_x(Home)
Recurs == Line /\ []<>(x = 0)
Never == Line /\ <>(x = 7)
Forked == Fork /\ WF_x(Home)
Settles == Fork /\ <>[](x = 3)
Stays == Fork /\ [](x < 10)
Starts == x \in {0, 10} /\ [][Up]_x /\ WF_x(Up) /\ WF_x(Home)
Cycles == Init /\ [][Up \/ Reset]_x /\ []<>(x = 0) /\ []<>(x = 3)
Ends == <>(x = 3)
Low == x < 2
"""
ENDS = "PROPERTY Ends CHECK_DEADLOCK FALSE SPECIFICATION"


def answer(path):
    ((_, outcome),) = engine.run_together(checks(path), quiet)
    return outcome


@pytest.mark.parametrize(
    ("name", "line"), [("Weak", 12), ("Strong", 13), ("Recurs", 14), ("Never", 15)]
)
def test_fairness_that_no_run_satisfies_is_an_error(spec, name, line):
    outcome = answer(spec(BODY, f"{ENDS} {name}"))
    assert (outcome.verdict, outcome.at.line) == ("error", line)
    assert "no run satisfies the fairness" in outcome.message


@pytest.mark.parametrize(
    ("name", "line", "nearest"),
    [
        ("Forked", 16, "1 step"),
        ("Settles", 17, "1 step"),
        ("Stays", 18, "1 step"),
        ("Starts", 19, "an initial state"),
    ],
)
def test_the_states_on_no_fair_run_are_counted(spec, name, line, nearest):
    outcome = answer(spec(BODY, f"{ENDS} {name}"))
    assert outcome.verdict == "holds" and "every run through 1 state," in outcome.message
    (warning,) = outcome.warnings
    assert warning.at.line == line and f"The nearest is {nearest}" in warning.text


@pytest.mark.parametrize("name", ["Sound", "Cycles"])
def test_a_machine_closed_spec_is_not_blamed(spec, name):
    outcome = answer(spec(BODY, f"{ENDS} {name}"))
    assert outcome.message == "4 states: Ends." and not outcome.warnings


def test_a_constraint_that_cuts_every_fair_run_is_no_error(spec):
    outcome = answer(spec(BODY, f"{ENDS} Sound CONSTRAINT Low"))
    assert outcome.verdict == "bounded"
    assert "No fair run stays within the CONSTRAINT" in outcome.message


@pytest.mark.parametrize(("name", "verdict"), [("Weak", "error"), ("Forked", "holds")])
def test_a_pass_from_tlc_is_judged_alike(ask, spec, name, verdict):
    result = ask("check", spec(BODY, f"{ENDS} {name}"), "--engine", "tlc").only
    assert result["verdict"] == verdict and "the fairness" in result["message"].lower()


@pytest.mark.parametrize(("name", "is_empty"), [("Weak", True), ("Never", True), ("Sound", False)])
def test_the_evaluator_can_stand_in_for_the_kernel(spec, name, is_empty):
    (check,) = checks(spec(BODY, f"{ENDS} {name}"))
    question, effort = Question(check.properties, False), extra_search.Effort()
    found = extra_search._by_the_evaluator(check.setup.evaluator, question, effort)
    assert found.is_finished and bool(found.exclusion) == is_empty


def test_no_mutant_is_tried_on_a_spec_with_no_fair_run(ask, spec):
    result = ask("mutate", spec(BODY, f"{ENDS} Weak")).only
    assert result["verdict"] == "error" and "no run satisfies the fairness" in result["message"]
