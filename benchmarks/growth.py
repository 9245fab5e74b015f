"""How the cost grows: of `validate` with the log, and of one release with the resource tree."""

import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import ROOT, print_table, schedcheck
from schedcheck.engines import logs
from schedcheck.model import targets
from schedcheck.model.options import Options
from schedcheck.model.plan import Planner
from schedref.partial_cancel.resources import ResourceTree
from schedref.partial_cancel.topology import Vertex

_RESIZE = ROOT / "tests/cases/scale/Resize.tla"
_BACKLOG = ROOT / "benchmarks/Backlog.tla"
_NODES_IN_A_RACK = 50


def log_lines(steps: int) -> Iterator[str]:
    alive: set[int] = set()
    for step in range(steps):
        node = 1 + step * step // 7 % 96
        action = "Die" if node in alive else "Join"
        alive ^= {node}
        yield json.dumps({"action": action, "args": [node], "state": {"alive": [*alive]}}) + "\n"


def validation() -> Iterator[tuple[str, ...]]:
    runs = []
    for steps in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "run.jsonl")
            with log.open("w") as file:
                file.writelines(log_lines(steps))
            run = schedcheck("validate", _RESIZE, log, "--config", _RESIZE.with_name("fixed.cfg"))
        assert (run.results[0]["verdict"], run.results[0]["steps"]) == ("holds", steps)
        runs.append((run.seconds, run.megabytes))
    for name, unit, (few, many) in zip(
        ("time", "memory"), ("s", "MB"), zip(*runs, strict=True), strict=True
    ):
        yield (
            f"`validate`, 10,000 and 100,000 steps: {name}",
            f"{few:.3g} {unit}",
            f"{many:.3g} {unit}",
            f"{many / few:.2f}",
        )


def seconds_to_validate_records(records: int) -> float:
    """CPU time in this process, since starting the command would hide it."""
    jobs = [{"id": n, "owner": f"user{n % 7}", "nodes": [n, n + 1]} for n in range(records)]
    lines = [
        {"action": "Submit", "args": [jobs]},
        {"action": "Start", "args": [jobs[0]], "state": {"queued": jobs[:0:-1]}},
    ]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "run.jsonl")
        log.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        check = Planner(targets.load(_BACKLOG), Options(use_cache=False)).check_of_log(log)
        began = time.process_time()
        assert logs.run(check, lambda _: None).verdict == "holds"
        return time.process_time() - began


def wide_lines() -> tuple[str, ...]:
    few, many = (min(map(seconds_to_validate_records, [size] * 3)) for size in (1_000, 10_000))
    work = "`validate`, a set of 1,000 and 10,000 records in a line: CPU time"
    return work, f"{few:.2g} s", f"{many:.2g} s", f"{many / few:.2f}"


def microseconds_to_release_nodes(nodes: int) -> Iterator[float]:
    vertices = [Vertex("cluster", None, "cluster")]
    vertices += [Vertex(f"rack{k}", "cluster", "rack") for k in range(nodes // _NODES_IN_A_RACK)]
    for rank in range(nodes):
        vertices.append(Vertex(f"node{rank}", f"rack{rank // _NODES_IN_A_RACK}", "node", rank))
        vertices += [Vertex(f"node{rank}/core{c}", f"node{rank}", "core", rank) for c in range(4)]
    tree = ResourceTree(vertices, {"core", "node"})
    assert tree.allocate(1, [vertex.name for vertex in vertices if vertex.rank >= 0], 0, 3600)
    for rank in range(0, nodes, nodes // 500):
        began = time.perf_counter()
        assert tree.partial_cancel(1, [rank])
        yield 1e6 * (time.perf_counter() - began)


if __name__ == "__main__":
    # In turns, so that the machine's noise falls on both alike.
    turns = zip(*map(microseconds_to_release_nodes, (1_000, 10_000)), strict=True)
    few, many = map(statistics.median, zip(*turns, strict=True))
    work = "Releasing one node of a job on 1,000 and 10,000 nodes"
    release = work, f"{few:.0f} µs", f"{many:.0f} µs", f"{many / few:.2f}"
    print_table(
        ["Work", "Small", "Ten times as large", "Ratio"], [*validation(), wide_lines(), release]
    )
