"""Each claim of a report is replayed from its witness, and only a real race is named."""

import csv
import gc
from itertools import groupby

import pytest

from generated import INVARIANTS, PROPERTIES, SEEDS
from schedcheck.explain.orders import safe_order
from schedcheck.explain.story import SafeOrder
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from searches import Generated
from support import CASES, ROOT, checks
from witnesses import Replay, counterexamples, race_of

# Each row has the pairs of actions that count as the spec's race, or `-`. They are model-labelled.
ROWS = [*csv.DictReader((CASES / "causes.tsv").read_text().splitlines(), delimiter="\t")]
BUILT_IN_RACES = {
    "pin": {("exact-match", "NoAvoidableStall"): ["Decide", "Tick"]},
    "load-pull": {
        ("captures-this", "NoUseAfterFree"): ["HandleReply", "ShutDown"],
        ("merged-reordered", "NoStaleOverwrite"): ["Reply", "Reply"],
    },
    "gang": {
        ("failed-bind", "WholeBind"): None,
        ("executor-loss", "WholeBind"): ["Commit", "LoseExecutor"],
    },
    "shrink-wait": {("sleep", "NeverFails"): ["LeaveOnlineList", "Look"]},
    "partial-cancel": {},
    "terminate": {},
}


@pytest.fixture(autouse=True)
def collecting_as_a_worker_does():
    """With Python's default, full collections would walk all that pytest holds again and again."""
    old = gc.get_threshold()
    gc.set_threshold(50_000)
    yield
    gc.set_threshold(*old)


def case(name):
    path = CASES / name
    config = next(
        each for each in (path.with_suffix(".cfg"), path.with_name("bug.cfg")) if each.exists()
    )
    (found,) = counterexamples(checks(path, config=config))
    return found


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["spec"])
def test_the_race_is_the_one_that_was_labelled(row):
    check, trace, story = case(row["spec"])
    races = [sorted(pair.split("/")) for pair in row["races"].split() if pair != "-"]
    assert race_of(story) in (races or [None])
    assert not story.is_cut_short
    Replay(check, trace, story).claims()


@pytest.mark.parametrize("model", BUILT_IN_RACES)
def test_every_claim_about_a_built_in_model(model):
    planned = checks(ROOT / "spec" / model / "schedcheck.toml", engine="explore")
    hunts = (check for check in planned if check.goal.expects != "holds")
    races, kinds, orders = {}, set(), set()
    for design, own in groupby(hunts, lambda check: check.setup.design):
        for check, trace, story in counterexamples([*own]):
            races[design, trace.property] = race_of(story)
            if story.order and (trace.property, story.order) in orders:
                story = replace(story, order=None)  # Two designs may have the same states.
            orders.add((trace.property, story.order))
            kinds |= Replay(check, trace, story).claims()
    assert BUILT_IN_RACES[model].items() <= races.items()
    assert kinds >= {"rule", "link", "passing_run", "contrast"}
    if model == "partial-cancel":  # Each of its faults is within one step.
        assert not any(races.values())


@pytest.mark.parametrize("seed", SEEDS[:2] if len(SEEDS) <= 4 else SEEDS)
def test_every_claim_about_generated_specs(spec, seed):
    generated, kinds = Generated(spec, seed), set()
    for number in generated.sound()[:4]:
        questions = [f"INVARIANT I{index}" for index in range(INVARIANTS)]
        for question in questions + [f"PROPERTY L{number}_{i}" for i in range(PROPERTIES)]:
            for found in counterexamples([generated.ask(number, question)]):
                kinds |= Replay(*found).claims()
    assert kinds >= {"rule", "link", "passing_run"}


@pytest.mark.parametrize(
    ("name", "claim", "spoil"),
    [
        ("Backing", "order", lambda order: replace(order, states=order.states - 1)),
        ("Backing", "order", lambda order: replace(order, awaited=("Suspend",))),
        ("Quota", "race", lambda race: replace(race, first=race.first - 1)),
        ("Quota", "chain", lambda chain: (chain[0]._replace(step=chain[0].step + 1),)),
        ("Quota", "chain", lambda chain: (chain[0]._replace(readers=(chain[0].step + 2,)),)),
        ("Lease", "race", lambda race: replace(race, stale=replace(race.stale, reader=1))),
        ("Wakeup", "nearest", lambda run: replace(run, moves=run.moves[:2], loop=run.start + 1)),
    ],
)
def test_a_false_claim_does_not_replay(name, claim, spoil):
    check, trace, story = case(f"causes/{name}.tla")
    spoilt = replace(story, **{claim: spoil(getattr(story, claim))})
    with pytest.raises(AssertionError):
        Replay(check, trace, spoilt).claims()


def test_an_order_is_checked_on_every_state():
    order = case("causes/Backing.tla")[2].order
    assert (order.waiter, order.awaited, order.states) == ("Poll", ("CloudLists",), 1599)


def test_a_large_model_s_order_is_checked_at_a_small_size(monkeypatch):
    monkeypatch.setattr(LIMITS.explaining, "order_states", 200)
    constants = {"Job": "{j1, j2, j3, j4, j5, j6, j7}"}
    (found,) = counterexamples(checks(CASES / "causes/Quota.tla", constants=constants))
    assert found[2].order.constants == (("Job", "{j1, j2, j3}"),)
    assert "order" in Replay(*found).claims()


LOST_WAKE_UP = """
    VARIABLES work, worker, noise
    vars == <<work, worker, noise>>
    Init == work = "none" /\\ worker = "awake" /\\ noise = 0
    Push == work = "none" /\\ work' = "queued" /\\ UNCHANGED noise
            /\\ worker' = IF worker = "asleep" THEN "awake" ELSE worker
    Poll == worker = "awake" /\\ worker' = "tired" /\\ UNCHANGED noise
            /\\ work' = IF work = "queued" THEN "done" ELSE work
    Sleep == worker = "tired" /\\ worker' = "asleep" /\\ UNCHANGED <<work, noise>>
    Noise == work = "queued" /\\ noise' = 1 - noise /\\ UNCHANGED <<work, worker>>
    Next == Push \\/ Poll \\/ Sleep \\/ Noise
    Spec == Init /\\ [][Next]_vars /\\ WF_vars(Poll) /\\ WF_vars(Sleep)
    Served == work = "queued" ~> work = "done"
    Safely == (work = "queued" /\\ worker = "tired") ~> work = "done"
    Rests == worker = "tired" ~> (worker = "asleep" /\\ work # "queued")
"""


@pytest.mark.parametrize(
    ("name", "waiter", "awaited", "holds"),
    [
        ("Served", "Push", "Sleep", True),
        ("Served", "Push", "Poll", False),  # The push can still come just before the sleep.
        ("Safely", "Push", "Sleep", False),  # It would hold only because its premise never does.
        ("Rests", "Sleep", "Noise", False),  # The sleep would wait forever, which must be fair.
    ],
)
def test_an_order_for_liveness_keeps_the_promise(spec, name, waiter, awaited, holds):
    (check,) = checks(spec(LOST_WAKE_UP, f"SPECIFICATION Spec PROPERTY {name}"))
    order = safe_order(check.setup, *check.goal.claims, SafeOrder(waiter, (awaited,)), {waiter})
    assert bool(order) == holds
