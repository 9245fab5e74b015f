"""A step that chooses from more than can be listed is still confirmed by the evaluator."""

import pytest

from schedcheck.backends.smt import witnesses
from schedcheck.tla.errors import OutOfWork
from schedcheck.trace.steps import step_between, witnessed_step
from support import checks

POOL = """
CONSTANT Nodes
VARIABLES held, turn
Take(some) == Cardinality(some) <= 10 /\\ held' = held \\cup some /\\ turn' = 1 - turn
Empty == held = {} /\\ turn = 0
AnyHalf == turn = 0 /\\ \\E gone \\in SUBSET Nodes : Cardinality(gone) > 30 /\\ held = Nodes \\ gone
ByArgument == \\E some \\in SUBSET Nodes : Take(some)
Guarded == turn < 2 /\\ \\E some \\in SUBSET Nodes : Take(some)
ByFunction == \\E load \\in [Nodes -> 0..2] : Take({n \\in Nodes : load[n] = 2})
Inv == Cardinality(held) < 15
"""
NUMBERS = ", ".join(map(str, range(40)))
NAMES = ", ".join(f"n{number}" for number in range(40))


def config(init, action, nodes=NUMBERS):
    return (
        f"INIT {init} NEXT {action} INVARIANT Inv CHECK_DEADLOCK FALSE CONSTANT Nodes = {{{nodes}}}"
    )


@pytest.mark.parametrize(
    ("command", "init", "action", "nodes", "steps"),
    [
        ("search", "Empty", "ByArgument", NUMBERS, 2),
        ("search", "Empty", "ByFunction", NAMES, 2),
        ("search", "AnyHalf", "ByArgument", NAMES, 1),
        ("simulate", "Empty", "Guarded", NAMES, 2),
    ],
    ids=["an argument", "a function", "a start", "no argument"],
)
def test_it_is_found_and_replayed(ask, spec, command, init, action, nodes, steps):
    path = spec(POOL, config(init, action, nodes))
    found = ask(command, path).only
    for result in (found, ask("replay", path, found["trace"]).only):
        assert (result["verdict"], result["steps"]) == ("violated", steps)
        assert result["confirmed_by"] == ["evaluator"]


def test_a_deadlock_that_needs_every_choice_names_the_way_out(ask, spec):
    eight = "Eight == \\E some \\in SUBSET (Nodes \\ held) : Cardinality(some) = 8 /\\ Take(some)"
    path = spec(POOL + eight, config("Empty", "Eight").replace("FALSE", "TRUE"))
    refused = ask("search", path).only
    assert refused["verdict"] == "unsupported"
    assert "--no-deadlock" in refused["message"]
    assert ask("search", path, "--no-deadlock").only["verdict"] == "violated"


@pytest.fixture
def evaluator(spec):
    return checks(spec(POOL, config("Empty", "ByArgument")))[0].setup.evaluator


def test_the_witness_is_the_action_s_argument(evaluator):
    some = frozenset(range(30, 40))
    step = step_between(evaluator, (frozenset(), 0), (some, 1))
    assert step.action == ("Take", (some,))


def test_a_wrong_witness_makes_no_step(evaluator, monkeypatch):
    too_many = frozenset(range(11))
    assert witnessed_step(evaluator, (frozenset(), 0), (too_many, 1)) is None
    (binder,) = witnesses.witnesses(
        evaluator, evaluator.spec.behaviour.next, (frozenset(), 0), (frozenset({1}), 1)
    )
    for wrong in (too_many, frozenset({99})):
        monkeypatch.setattr(witnesses, "witnesses", lambda *_, wrong=wrong: {binder: [wrong]})
        assert witnessed_step(evaluator, (frozenset(), 0), (wrong, 1)) is None


def test_a_caller_s_limit_holds(evaluator):
    with pytest.raises(OutOfWork), evaluator.work_limit(1_000):
        step_between(evaluator, (frozenset(), 0), (frozenset(range(30, 40)), 1))
