"""Traces in the shapes that Apalache and Quint write, on the model of `init`."""

import json

import pytest

from support import edit, summary

NONE = {"tag": "None", "value": {"#tup": []}}
# Each step's action and job, and then picked and running.
OVER_QUOTA = [
    ("init", None, [], []),
    ("pick", 1, [1], []),
    ("idle", 3, [1], []),
    ("pick", 2, [1, 2], []),
    ("admit", 1, [2], [1]),
    ("admit", 2, [], [1, 2]),
]


def big(number):
    return {"#bigint": str(number)}


def states(prefix="", member=big):
    for index, (_, _, picked, running) in enumerate(OVER_QUOTA):
        yield {
            "#meta": {"index": index},
            f"{prefix}picked": {"#set": [*map(member, picked)]},
            f"{prefix}running": {"#set": [*map(member, running)]},
            f"{prefix}used": big(len(running)),
        }


def with_params(member=big, **params):
    first, *later = states(member=member)
    meta = {"format": "ITF", "engine": "offline", "size": 3}  # whatever a tool likes
    return {"#meta": meta, "params": [*params], "states": [first | params, *later]}


def from_quint():
    told = (
        {
            "mbt::actionTaken": action,
            "mbt::nondetPicks": {"j": {"tag": "Some", "value": big(job)} if job else NONE},
        }
        for action, job, _, _ in OVER_QUOTA
    )
    return {"states": [a | b for a, b in zip(states("main::quota::"), told, strict=True)]}


@pytest.fixture
def replay(starter, ask):
    def run(document, *more, target="Quota.tla"):
        (starter / "t.itf.json").write_text(json.dumps(document))
        return ask("replay", target, "t.itf.json", *more).only

    return run


def test_params_are_the_constants_unless_an_option_says_otherwise(replay, cli, ask):
    document = with_params(Limit=big(1), Rechecks=False, Jobs={"#unserializable": "Nat"})
    result = replay(document)
    assert summary(result) == ("violated", "WithinQuota", 4)
    assert summary(ask("replay", "Quota.tla", result["trace"]).only) == summary(result)
    assert cli("eval", "Quota.tla", "<<Limit, used>>", "--trace", "t.itf.json").out == "<<1, 2>>\n"
    assert replay(document, "--const", "Limit=2")["verdict"] == "bounded"
    said = "t.itf.json: the parameter Limt is not a constant of the spec. Did you mean Limit?"
    assert replay(with_params(Limt=1))["message"] == said


@pytest.mark.parametrize("name", ["ModelValue_j{}", "j{}", "{}_OF_JOB"])
def test_apalache_s_names_for_model_values(replay, starter, name):
    edit(starter / "Quota.cfg", "{1, 2, 3}", "{j1, j2, j3}")
    jobs = {"#set": [name.format(1), name.format(2)]}
    document = with_params(name.format, Jobs=jobs, Limit=1, Rechecks=False)
    assert summary(replay(document)) == ("violated", "WithinQuota", 4)


def test_a_trace_from_quint_is_run_on_the_spec_and_the_driver(replay, starter):
    assert summary(replay(from_quint(), "--invariant", "used < 2")) == ("violated", "used < 2", 4)
    assert "The driver took 4 of its 4 calls" in replay(from_quint(), target=".")["message"]
    edit(starter / "quota.py", "self.used += 1", "self.used = 1")
    assert summary(replay(from_quint(), target=".")) == ("violated", "Conformance", 4)
    skipping = from_quint()
    del skipping["states"][3]
    assert "does not allow step 3 (Admit)" in replay(skipping)["message"]


@pytest.mark.parametrize(("taken", "shown"), [("byHand", "By_Hand"), ("timer", "Timer")])
def test_quint_s_action_tells_two_steps_to_one_state_apart(spec, replay, starter, taken, shown):
    spec("""
        VARIABLE x
        Init == x = 0
        Timer(n) == x' = 1
        By_Hand(n) == x' = 1
        Next == \\E n \\in 1..3 : Timer(n) \\/ By_Hand(n)
        Inv == x = 0
    """)
    told = {"mbt::actionTaken": taken, "mbt::nondetPicks": {"n": {"tag": "Some", "value": big(2)}}}
    result = replay({"states": [{"x": 0}, {"x": 1, **told}]}, target="M.tla")
    meta = json.loads((starter / result["trace"]).read_text())["states"][1]["#meta"]
    assert (meta["action"], meta["args"]) == (shown, [big(2)])
