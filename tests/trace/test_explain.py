import pytest

from schedcheck.explain.story import Change, Fact, Race, StaleRead
from schedcheck.explain.telling import explain, shortened
from schedcheck.search.reference import Exploration
from schedcheck.trace.confirm import confirm
from support import ROOT, checks, edit

LOST_UPDATE = """
    VARIABLES x, seen, pc, noise
    P == {1, 2}
    Init == x = 0 /\\ seen = [p \\in P |-> 0] /\\ pc = [p \\in P |-> "read"] /\\ noise = 0
    Read(p) == /\\ pc[p] = "read" /\\ seen' = [seen EXCEPT ![p] = x]
               /\\ pc' = [pc EXCEPT ![p] = "write"] /\\ UNCHANGED <<x, noise>>
    Write(p) == /\\ pc[p] = "write" /\\ x' = seen[p] + 1
                /\\ pc' = [pc EXCEPT ![p] = "done"] /\\ UNCHANGED <<seen, noise>>
    Noise == noise' = 1 - noise /\\ UNCHANGED <<x, seen, pc>>
    Next == Noise \\/ \\E p \\in P : Read(p) \\/ Write(p)
    Inv == (\\A p \\in P : pc[p] = "done") => x = 2
    Spec == Init /\\ [][Next]_<<x, seen, pc, noise>>
    Counts == <>(x = 2)
"""


def run_of(check, *actions, loop=None):
    evaluator = check.setup.evaluator
    states = [next(evaluator.initial_states())]
    for action in actions:
        states.append(next(s.state for s in evaluator.steps(states[-1]) if str(s.action) == action))
    return confirm(evaluator, states, check.properties, False, loop)


def story_of(check):
    found = Exploration(check.setup.evaluator, check.properties, False).run().violation
    return explain(check, confirm(check.setup.evaluator, found.states, check.properties, False))


def test_a_padded_trace_is_shortened_and_its_race_is_named(spec):
    (check,) = checks(spec(LOST_UPDATE))
    padded = run_of(check, "Noise", "Read(1)", "Read(2)", "Noise", "Write(1)", "Noise", "Write(2)")
    story = explain(check, shortened(check, padded))
    assert [scene.action for scene in story.scenes[1:]] == [
        "Read(1)",
        "Read(2)",
        "Write(1)",
        "Write(2)",
    ]
    assert [scene.actor for scene in story.scenes[1:3]] == ["process 1", "process 2"]
    assert story.race == Race(2, 3, stale=StaleRead(2, (Change("x", "0", "1"),), 3, 4))
    assert story.edges == ((1, 3), (2, 3), (3, 4))  # the two reads are independent
    assert Fact("x", "1", 3) in story.blame.facts
    assert story.blame.step == 4


def test_the_call_of_a_community_module_is_blamed_and_not_its_text(spec):
    text = r"""
    S == INSTANCE SequencesExt
    VARIABLE job
    Init == job = 1
    Next == job' = job + 1
    Inv == job > 0 => S!Contains(<<0, 1>>, job + 0)
    """
    (check,) = checks(spec(text))
    found = story_of(check).blame
    assert found.text == "S!Contains(<<0, 1>>, job + 0)"
    assert found.facts[0] == Fact("job + 0", "2", 1)


def test_a_lasso_is_shortened_and_says_what_never_comes(spec):
    (check,) = checks(spec(LOST_UPDATE, "SPECIFICATION Spec PROPERTY Counts"))
    trace = shortened(check, run_of(check, "Read(1)", "Write(1)", "Noise", loop=2))
    assert len(trace.steps) <= 2
    (awaited,) = explain(check, trace).wait.awaited
    assert (awaited.text, awaited.facts[0].text) == ("x = 2", "x")


def test_the_correct_design_parts_at_the_step_that_matters(starter):
    story = story_of(checks(starter / "schedcheck.toml", designs=("trust-the-pick",))[0])
    (other,) = story.contrasts
    assert (other.design, other.broken, other.step) == ("recheck", (), 6)
    assert other.instead == (Change("running", "{1, 2, 3}", "{1, 2}"),)
    assert story.scenes[1].sentence == "job 1 is picked"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "Pick =",
            "Pik =",
            "schedcheck.toml:18: Pik is not an action of the spec. Did you mean Pick?",
        ),
        ("{j} is picked", "{job} is picked", "job is not a parameter of Pick"),
        (
            "depth = 8",
            'clock = "use"',
            "schedcheck.toml:3: use is not a variable of the spec. Did you mean used?",
        ),
    ],
)
def test_a_mistake_in_the_telling_is_an_error(ask, starter, old, new, cause):
    edit(starter / "schedcheck.toml", old, new)
    ran = ask("check")
    assert (ran.status, cause in ran.err) == (2, True), ran.err


def test_a_step_that_was_due_can_be_the_other_side_of_a_race():
    options = {"designs": ("task-gated",), "invariants": ("WholeBind",), "engine": "tlc"}
    story = story_of(checks(ROOT / "spec/gang/schedcheck.toml", **options)[0])
    race = story.race
    assert (story.scenes[race.first].action, race.due.action) == (
        "TakeSnapshot",
        'CreateTask("gang")',
    )


def test_an_explanation_that_cannot_finish_costs_no_counterexample(ask, spec):
    body = """
        VARIABLES up, n
        Init == up = {} /\\ n = 0
        Churn == up' \\in SUBSET (1..64) /\\ n' = n + 1
        Count == n' = n + 5 /\\ UNCHANGED up
        Next == Churn \\/ Count
        Inv == n # 6
    """
    assert ask("search", spec(body), "--timeout", 20).only["steps"] == 2
