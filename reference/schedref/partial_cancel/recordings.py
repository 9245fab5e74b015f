"""Reads recordings of Fluxion's `resource-query` as logs of the spec."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from schedref.partial_cancel.topology import Vertex, as_constant, as_tree, quoted

# The recording decides what is asked, so the spec must allow anything to be.
_ANY_CLIENT = {
    "Jobs": "Nat",
    "LateJobs": "{}",
    "Offers": "AnyVertices",
    "RankSets": "SUBSET Nat",
    "Requests": "AnyRequest",
    "CancelsTwice": "TRUE",
}
_SHAPES = {
    "exclusive": "exclusive",
    "bare": "exclusive",
    "shared": "shared",
    "rack": "rack",
    "rack-nodes": "rack",
}


def read(lines: Iterable[str]) -> Iterator[Any]:
    """A log without a topology is in the usual format already."""
    entries = map(json.loads, lines)
    for header in entries:
        if not isinstance(header, dict) or "topology" not in header:
            yield header
            yield from entries
            return
        listed = header["topology"]["vertices"]
        vertices = [Vertex(v["path"], v["parent"], v["type"], v["rank"]) for v in listed]
        as_tree(vertices)
        filters = ", ".join(map(quoted, header["topology"]["filters"]))
        constants = {**_ANY_CLIENT, "Tree": as_constant(vertices), "Filters": f"{{{filters}}}"}
        yield {"action": "Init", "state": _state(header["initial"]), "constants": constants}
        # These policies give every job whole nodes, whatever it asks for.
        is_exclusive = str(header.get("meta", {}).get("policy")).endswith("nodex")
        yield from (_step(entry, is_exclusive) for entry in entries)


def _step(entry: dict[str, Any], is_exclusive: bool) -> dict[str, Any]:
    action, given, state, ok = entry["action"], entry["args"], _state(entry["state"]), entry["ok"]
    if not isinstance(ok, bool):
        raise ValueError(f'"ok" must be true or false, not {ok!r}')
    if action != "Allocate":
        args = [given[key] for key in ("job", "ranks") if key in given]
        return {"action": action, "args": args, "state": {**state, "failed": not ok}}
    if ok:
        return {"action": action, "args": [given["job"], given["vertices"]], "state": state}
    request = given["request"]
    if request["shape"] not in _SHAPES:
        raise ValueError(f"{request['shape']!r} is not one of the shapes {', '.join(_SHAPES)}")
    shape = _SHAPES[request["shape"]]
    shape = "exclusive" if is_exclusive and shape == "shared" else shape
    refused = {"shape": shape, "count": request["count"], "cores": request["cores"]}
    return {"action": "Refuse", "args": [refused], "state": state}


def _state(state: dict[str, Any]) -> dict[str, Any]:
    return {
        **{key: {v: row for v, row in state[key].items() if row} for key in ("used", "total")},
        **{
            key: {(job, v) for v, jobs in state[key].items() for job in jobs}
            for key in ("alloc", "tags")
        },
        "spans": {
            (int(job), v): row for v, jobs in state["spans"].items() for job, row in jobs.items()
        },
    }
