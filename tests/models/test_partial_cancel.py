import csv
import json
import random

import pytest

from schedref.partial_cancel import graphs
from schedref.partial_cancel.resources import ResourceTree
from schedref.partial_cancel.topology import Vertex
from support import CASES, ROOT, summary

SHARED = ROOT.parent / "shared/fluxion"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/fluxion is absent")
# Their first bad step is a reduction that fails half done, in the order of a hash table.
HASH_ORDER = {"before/026-shrink.jsonl", "after/026-shrink.jsonl"}


@pytest.mark.parametrize("design", ["repaired", "before-1406", "after-1406"])
def test_recordings_of_fluxion(ask, design):
    folder = SHARED if SHARED.is_dir() else CASES / "fluxion"
    rows = list(csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    rows = [row for row in rows if design == "repaired" or design[:-5] in row["file"]]
    ran = ask(
        "validate", "partial-cancel", *(folder / row["file"] for row in rows), "--design", design
    )
    for row, result in zip(rows, ran.results, strict=True):
        if row["first_bad_step"] == "none":
            assert result["verdict"] == "holds", row
        else:
            assert (result["verdict"], result["steps"]) == ("violated", int(row["first_bad_step"]))
            is_predicted = result["property"] in row["broken_there"].split(",")
            assert design == "repaired" or is_predicted == (row["file"] not in HASH_ORDER), row


def test_a_false_refusal_is_caught(ask, tmp_path):
    header = (CASES / "fluxion/minimal/after/negative-subspan.jsonl").read_text().splitlines()[0]

    def refusing(count):
        args = {"job": 1, "request": {"shape": "exclusive", "count": count, "cores": 1}}
        step = {
            "action": "Allocate",
            "args": args,
            "ok": False,
            "state": json.loads(header)["initial"],
        }
        (tmp_path / "run.jsonl").write_text(f"{header}\n{json.dumps(step)}\n")
        return summary(ask("validate", "partial-cancel", "run.jsonl", "--design", "repaired").only)

    assert refusing(3) == ("holds", None, 1)
    assert refusing(2) == ("violated", "Conformance", 1)


@pytest.mark.parametrize(
    ("invariant", "action"),
    [
        ("~TwoJobsMiscounted", "RemoveRanks"),
        ("Exclusive", "Allocate"),
    ],
    ids=["B2", "F"],
)
def test_search_finds_what_the_merged_fix_left(ask, tmp_path, invariant, action):
    options = "--design", "after-1406", "--size", "incident", "--invariant", invariant
    result = ask("search", "partial-cancel", *options).only
    assert summary(result) == ("violated", invariant, 3)
    assert (
        json.loads((tmp_path / result["trace"]).read_text())["states"][-1]["#meta"]["action"]
        == action
    )


def graph(*edges, rank=0):
    nodes = [
        {"id": str(n), "metadata": {"type": kind, "rank": r}}
        for n, kind, r in [(0, "rack", -1), (1, "node", rank), (2, "core", rank)]
    ]
    links = [{"source": str(a), "target": str(b)} for a, b in edges]
    return {"graph": {"nodes": nodes, "edges": links}}


@pytest.mark.parametrize(
    ("document", "said"),
    [
        ({"version": 1, "execution": {}}, "holds no graph"),
        ([], "holds no graph"),
        (graph((0, 1), (1, 2), rank=-1), "no vertex has a rank"),
        (graph((0, 1), (1, 2), rank="0"), "no usable rank"),
        (graph((0, 1), (1, 2), (2, 1)), "a cycle"),
        (graph((0, 1), (1, 9)), "leads nowhere"),
        (graph((0, 1), (1, 2), (0, 2)), "more than one parent"),
        (graph((0, 1)), "one root"),
    ],
)
def test_a_graph_that_cannot_be_used_says_why(document, said):
    with pytest.raises(ValueError, match=said):
        graphs.read(json.dumps(document))


def test_constants_from_an_rv1_file(ask, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps({"scheduling": graph((0, 1), (1, 2))}))
    options = "partial-cancel", "--design", "fault-D", "--constants-from", "r.json"
    result = ask("search", *options, "--invariant", "NoStaleTag").only
    assert ask("replay", "partial-cancel", result["trace"]).only["steps"] == result["steps"] == 2
    (tmp_path / "r.json").write_text("{\n,")
    assert "r.json:2: not valid JSON" in ask("fuzz", *options).only["message"]


def fuzzed(ask, path, design, invariant, examples):
    options = "--design", design, "--constants-from", path, "--invariant", invariant
    return ask("check", "partial-cancel", "--engine", "fuzz", *options, "--examples", examples).only


@needs_shared
@pytest.mark.parametrize("name", ["tiny-partial-cancel", "rabbit", "issue1284"])
def test_fuzzing_real_graphs(ask, name):
    result = fuzzed(ask, SHARED / f"graphs/{name}.json", "repaired", "SpanExact", 3)
    assert result["verdict"] == "bounded"


def test_fuzzing_any_set_of_forty_ranks(ask, tmp_path):
    vertices = {"all": (None, "cluster", -1)} | {f"r{k}": ("all", "rack", -1) for k in range(4)}
    for n in range(40):
        vertices |= {f"n{n}": (f"r{n % 4}", "node", n), f"c{n}": (f"n{n}", "core", n)}
    nodes = [{"id": v, "metadata": {"type": t, "rank": r}} for v, (_, t, r) in vertices.items()]
    edges = [{"source": parent, "target": v} for v, (parent, _, _) in vertices.items() if parent]
    (tmp_path / "g.json").write_text(json.dumps({"graph": {"nodes": nodes, "edges": edges}}))
    passed = fuzzed(ask, "g.json", "repaired", "SpanExact", 5)
    assert passed["verdict"] == "bounded" and passed["coverage"]["actions"]["PartialCancel"]
    failed = fuzzed(ask, "g.json", "fault-A", "SpanExact", 40)
    assert summary(failed) == ("violated", "SpanExact", 2)
    assert summary(ask("replay", "partial-cancel", failed["trace"]).only) == summary(failed)
    listed = "--design", "fault-A", "--constants-from", "g.json", "--invariant", "SpanExact"
    explored = ask("check", "partial-cancel", "--engine", "explore", *listed).only
    assert summary(explored) == summary(failed)  # among a few sets of ranks
    assert summary(ask("replay", "partial-cancel", explored["trace"]).only) == summary(failed)
    saved = json.loads((tmp_path / failed["trace"]).read_text())
    del saved["#meta"]["calls"]  # as in a trace that a search found
    (tmp_path / "steps.itf.json").write_text(json.dumps(saved))
    assert summary(ask("replay", "partial-cancel", "steps.itf.json").only) == summary(failed)


@pytest.mark.parametrize("seed", range(20))
def test_the_tree_reduction_gives_the_same_state(seed):
    pick = random.Random(seed)
    vertices = [Vertex("v0", None, "cluster")]
    for n in range(1, 6):
        vertices.append(Vertex(f"v{n}", f"v{pick.randrange(n)}", "rack"))
    for rank in range(12):
        vertices.append(Vertex(f"n{rank}", f"v{pick.randrange(6)}", "node", rank))
        vertices += [
            Vertex(f"n{rank}/{c}", f"n{rank}", "core", rank) for c in range(pick.randrange(3))
        ]
    trees = [ResourceTree(vertices, {"core", "node"}, (), upward) for upward in (False, True)]
    for job in range(4):
        mine, ranks = pick.sample(range(12), 4), pick.sample(range(12), 5)
        names = [vertex.name for vertex in vertices if vertex.rank in mine]
        for tree in trees:
            tree.allocate(job, names, 0, 10)
            assert tree.partial_cancel(job, ranks) and tree.remove_ranks(ranks[:1])
        assert trees[0].resources == trees[1].resources
