"""How costs grow: `validate` with the log, a report with its trace, and a release with the tree."""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import ROOT, print_table, schedcheck
from schedcheck.engines import explore, logs
from schedcheck.limits import LIMITS
from schedcheck.plan import targets
from schedcheck.plan.options import Options
from schedcheck.plan.planner import Planner
from schedcheck.report.files import ReportFolder
from schedcheck.report.terminal import as_text
from schedcheck.results import Outcome
from schedcheck.run.findings import Findings
from schedcheck.run.pipeline import CheckState, run_stages
from schedref.partial_cancel.resources import ResourceTree
from schedref.partial_cancel.topology import Vertex

_RESIZE = ROOT / "tests/cases/scale/Resize.tla"
_BACKLOG = ROOT / "benchmarks/Backlog.tla"
_NODES_IN_A_RACK = 50
# Each spec's shortest counterexample has about N steps.
_SHAPES = {
    "a counter": r"""
VARIABLE n
Init == n = 0
Next == n' = n + 1
Property == [](n < N)
Spec == Init /\ [][Next]_n
""",
    "a growing queue": r"""
VARIABLES q, n
Init == q = <<>> /\ n = 0
Next == q' = Append(q, [id |-> n]) /\ n' = n + 1
Property == [](n < N)
Spec == Init /\ [][Next]_<<q, n>>
""",
    "three actors": r"""
VARIABLES done, lock, total
Actors == 1..3
Init == done = [a \in Actors |-> 0] /\ lock = 0 /\ total = 0
Take(a) == lock = 0 /\ lock' = a /\ UNCHANGED <<done, total>>
Work(a) == /\ lock = a /\ \A b \in Actors : done[a] <= done[b] + 1
           /\ done' = [done EXCEPT ![a] = @ + 1] /\ total' = total + 1 /\ lock' = 0
Yield(a) == lock = a /\ lock' = 0 /\ UNCHANGED <<done, total>>
Property == [](2 * total < N)
Spec == Init /\ [][\E a \in Actors : Take(a) \/ Work(a) \/ Yield(a)]_<<done, lock, total>>
""",
    "a lasso": r"""
VARIABLES n, done
Init == n = 0 /\ done = FALSE
Tick == n' = (IF n = N THEN N \div 2 ELSE n + 1) /\ UNCHANGED done
Finish == n = N /\ done' = TRUE /\ UNCHANGED n
Property == []<>done
Spec == Init /\ [][Tick \/ Finish]_<<n, done>> /\ WF_n(Tick) /\ WF_done(Finish)
""",
}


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


def seconds_to_report(shape: str, steps: int) -> float:
    """Returns the CPU time from the search's answer to the written pages."""
    with tempfile.TemporaryDirectory() as folder:
        module, options = Path(folder, "M.tla"), Options(out=Path(folder), use_cache=False)
        head = f"---- MODULE M ----\nEXTENDS Integers, Sequences\nN == {steps}"
        module.write_text(f"{head}{_SHAPES[shape]}====\n")
        module.with_suffix(".cfg").write_text("SPECIFICATION Spec PROPERTY Property")
        (check,) = Planner(targets.load(module), options).checks(None)
        ((_, found),) = explore.run_together([check], lambda _: None)
        assert isinstance(found, Outcome)
        began = time.process_time()
        finished = run_stages(CheckState(check, lambda: Findings(found), save=lambda _: None))
        assert finished
        result = finished.result
        as_text(*ReportFolder(options).write([result]))
        assert result.steps == steps and "cut short" not in result.message, result.message
        return time.process_time() - began


def long_traces() -> Iterator[tuple[str, ...]]:
    sys.setrecursionlimit(LIMITS.running.planning_recursion)
    for shape in _SHAPES:
        seconds_to_report(shape, 10)  # This loads the modules and the templates.
        few, many = (seconds_to_report(shape, steps) for steps in (200, 2_000))
        work = f"Explaining and reporting 200 and 2,000 steps of {shape}: CPU time"
        yield work, f"{few:.2g} s", f"{many:.2g} s", f"{many / few:.2f}"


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
        ["Work", "Small", "Ten times as large", "Ratio"],
        [*validation(), wide_lines(), *long_traces(), release],
    )
