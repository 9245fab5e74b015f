"""An answer depends on the inputs alone: not on the clock, the hashes or what ran before."""

import json
import re

import pytest

from schedcheck.explain.telling import explain
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.search.reference import Exploration
from schedcheck.trace.confirm import confirm
from support import ROOT, checks, with_path

# To the command, a machine that gets ten thousand times less done in a second.
BUSY = """
import sys, time

def fast(clock):
    def read():
        is_ours = sys._getframe(1).f_globals.get("__name__", "").startswith("schedcheck")
        return clock() * (10_000 if is_ours else 1)
    return read

for name in ("monotonic", "perf_counter", "process_time", "thread_time"):
    setattr(time, name, fast(getattr(time, name)))
"""
COMMIT = """
CONSTANT Nodes
VARIABLES phase, decision, sent
Init == phase = [n \\in Nodes |-> "working"] /\\ decision = "none" /\\ sent = {}
Move(n, from, to) == phase[n] \\in from /\\ phase' = [phase EXCEPT ![n] = to]
Send(kind, n) == sent' = sent \\cup {[kind |-> kind, node |-> n]}
Has(kind, n) == [kind |-> kind, node |-> n] \\in sent
Prepare(n) == Move(n, {"working"}, "prepared") /\\ Send("yes", n) /\\ UNCHANGED decision
GiveUp(n) == Move(n, {"working"}, "aborted") /\\ UNCHANGED <<decision, sent>>
Decide(d) == /\\ decision = "none" /\\ (d = "committed" => \\A n \\in Nodes : Has("yes", n))
             /\\ decision' = d /\\ UNCHANGED <<phase, sent>>
Learn(n) == /\\ decision # "none" /\\ Move(n, {"working", "prepared"}, decision)
            /\\ UNCHANGED <<decision, sent>>
Next == \\/ \\E n \\in Nodes : Prepare(n) \\/ GiveUp(n) \\/ Learn(n)
        \\/ \\E d \\in {"committed", "aborted"} : Decide(d)
Inv == \\A m, n \\in Nodes : ~(phase[m] = "committed" /\\ phase[n] = "aborted")
Count(p) == Cardinality({n \\in Nodes : phase[n] = p})
"""
CONFIG = "CONSTANT Nodes = {a, b, c} INIT Init NEXT Next INVARIANT Inv CHECK_DEADLOCK FALSE"
LOST_UPDATE = """
VARIABLES x, seen, done
P == {"p", "q"}
Init == x = 0 /\\ seen = [p \\in P |-> -1] /\\ done = {}
Read(p) == seen[p] < 0 /\\ seen' = [seen EXCEPT ![p] = x] /\\ UNCHANGED <<x, done>>
Write(p) == /\\ seen[p] >= 0 /\\ p \\notin done
            /\\ x' = seen[p] + 1 /\\ done' = done \\cup {p} /\\ UNCHANGED seen
Next == \\E p \\in P : Read(p) \\/ Write(p)
Inv == x = Cardinality(done)
"""
ENDLESS = "VARIABLE x\nInit == x = <<>>\nNext == \\E i \\in 0..9 : x' = Append(x, i)\nInv == TRUE"


def without_times(value):
    if isinstance(value, list):
        return [*map(without_times, value)]
    if isinstance(value, dict):
        return {key: without_times(item) for key, item in value.items() if key != "seconds"}
    return value


@pytest.fixture
def alike(cli, tmp_path, tmp_path_factory):
    """The JSON results and the stories, once an idle and a busy machine have given the same."""
    clocks = tmp_path_factory.mktemp("busy")
    (clocks / "sitecustomize.py").write_text(BUSY)

    def answer(arguments, env):
        ran = cli(*arguments, "--json", "--no-cache", env=env)
        traces = [tmp_path / result["trace"] for result in ran.results if result["trace"]]
        stories = [path.with_name(path.name.replace(".itf.json", ".md")) for path in traces]
        return {
            "json": without_times(json.loads(ran.out)),
            "traces": [path.read_text() for path in traces],
            "stories": "\n".join(path.read_text() for path in stories),
        }

    def run(*arguments):
        idle = answer(arguments, with_path(PYTHONHASHSEED="1"))
        assert answer(arguments, with_path(clocks, PYTHONHASHSEED="2")) == idle
        return idle["json"]["results"], idle["stories"]

    return run


def test_a_model_s_searches_fuzzing_and_stories(alike, starter):
    manifest = starter / "schedcheck.toml"
    manifest.write_text(manifest.read_text().replace("[driver]", "[driver]\ntimeout = 1000000000"))
    results, stories = alike("check", ".")
    assert any(result["verdict"] == "violated" for result in results)
    assert any(result["coverage"] for result in results)
    assert "How it came about" in stories


def test_the_named_race(alike, spec):
    _, story = alike("check", spec(LOST_UPDATE))
    assert "The race: " in story


def test_warnings(alike, spec):
    path = spec(COMMIT.replace("Next ==", "Never == FALSE /\\ Learn(1)\nNext == Never \\/"), CONFIG)
    (result,), _ = alike("check", path)
    assert "Never" in str(result["warnings"])


def test_a_proof_that_needs_learning(alike, spec):
    (result,), _ = alike("prove", spec(COMMIT, CONFIG))
    assert result["verdict"] == "holds"
    assert re.search(r"with \d+ learnt clauses", result["message"])


def test_z3_s_choice_among_counterexamples(alike, spec):
    (result,), _ = alike("search", spec(COMMIT, CONFIG), "--invariant", 'Count("aborted") < 2')
    assert result["steps"] == 2


def test_a_worst_case_and_its_proof(alike, spec):
    measure = 'Count("committed") * Count("aborted") + Cardinality(sent)'
    (result,), _ = alike("search", spec(COMMIT, CONFIG), "--maximize", measure, "--depth", 5)
    assert (result["verdict"], result["maximum"]) == ("holds", 3)


def test_how_far_tlc_was_cross_checked(alike, spec):
    (result,), _ = alike("check", spec(COMMIT, CONFIG), "--engine", "tlc")
    assert (result["verdict"], result["cross_checked"]) == ("holds", "full")


def test_a_story_does_not_depend_on_what_ran_before(monkeypatch):
    """At any budget, of which the small ones end in the middle of the swaps."""

    def story(check, work):
        evaluator = check.setup.evaluator
        found = Exploration(evaluator, check.properties, False).run().violation
        monkeypatch.setattr(LIMITS.explaining, "work", work)
        monkeypatch.setattr("schedcheck.explain.telling._TOLD", {})
        return explain(check, confirm(evaluator, found.states, check.properties, False))

    planned = checks(ROOT / "spec/pin/schedcheck.toml", designs=("exact-match",))
    warm = next(replace(c, others=()) for c in planned if c.goal.expects == "violated")
    kinds = set()
    for work in (1_000_000, 3_000, 300, 30):
        told = story(warm, work)
        assert told == story(replace(warm, setup=replace(warm.setup)), work)
        kinds.add((bool(told.race), told.is_cut_short))
    assert kinds >= {(True, False), (False, True)}


@pytest.mark.parametrize(
    "command", ["check", "check --engine tlc", "search --maximize Len(x) --depth 9999"]
)
def test_what_the_timeout_cuts_short_is_unknown_and_is_not_kept(ask, spec, command):
    verb, *options = command.split()
    for _ in range(2):
        result = ask(verb, spec(ENDLESS), *options, "--timeout", 1).only
        assert (result["verdict"], result["cached"]) == ("unknown", False)
