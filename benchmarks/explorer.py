"""The explorer against plain TLC on two workers, as whole processes with no cache.

The table is tab-separated, with the columns where, module, config and distinct_states. Paths are
under the `specifications` folder of github.com/tlaplus/Examples, or beside the table if `where`
is `here`.
"""

import argparse
import csv
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import ROOT, Measured, plain_tlc, print_table, schedcheck

Rows = Iterator[tuple[str, ...]]
_TINY_RUNS, _THREAD_RUNS = 7, 5


def _explored(module: Path, config: Path, states: int, *options: object) -> Measured:
    ran = schedcheck("check", module, "--config", config, *options)
    (result,) = ran.results
    found = result["verdict"], result["engine"], result["distinct_states"]
    assert found == ("holds", "explore", states), result
    return ran


def _by_tlc(module: Path, config: Path, jar: Path) -> Measured:
    ran = plain_tlc(module, config.read_text(), 2, 3600, jar=jar)
    assert "No error has been found" in ran.output, ran.output
    return ran


def _with_memory(ran: Measured) -> str:
    return f"{ran}, {ran.megabytes:,.0f} MB"


def speed(args: argparse.Namespace) -> Rows:
    ratios = []
    for row in csv.DictReader(args.table.read_text().splitlines(), delimiter="\t"):
        folder = (args.table.parent if row["where"] == "here" else args.specifications).resolve()
        module, config, states = (
            folder / row["module"],
            folder / row["config"],
            int(row["distinct_states"]),
        )
        ours, tlc = _explored(module, config, states), _by_tlc(module, config, args.jar)
        ratios.append(tlc.seconds / ours.seconds)
        yield f"{module.stem}, {states:,} states", _with_memory(ours), str(tlc), f"{ratios[-1]:.1f}"
    yield "Geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}"


def tiny(args: argparse.Namespace) -> Rows:
    """Medians, of runs in turn."""
    module = args.specifications.resolve() / "transaction_commit/TCommit.tla"
    config = module.with_suffix(".cfg")
    pairs = [
        (_explored(module, config, 34).seconds, _by_tlc(module, config, args.jar).seconds)
        for _ in range(_TINY_RUNS)
    ]
    ours, tlc = map(statistics.median, zip(*pairs, strict=True))
    yield "TCommit, 34 states", f"{ours:.2f} s", f"{tlc:.2f} s", f"{tlc / ours:.1f}"


def threads(args: argparse.Namespace) -> Rows:
    """Medians, of runs in turn, since shared cores change their speed from run to run."""
    module = args.specifications.resolve() / "transaction_commit/PaxosCommit.tla"
    question = module, module.with_suffix(".cfg"), 1_321_761, "--workers"
    pairs = [[_explored(*question, n).seconds for n in (1, 2)] for _ in range(_THREAD_RUNS)]
    print(pairs, file=sys.stderr)
    one, two = map(statistics.median, zip(*pairs, strict=True))
    yield "PaxosCommit, two threads against one", f"{two:.1f} s", f"{one:.1f} s", f"{one / two:.2f}"


def memory(_: argparse.Namespace) -> Rows:
    module = ROOT / "benchmarks/Fleet.tla"
    ran = _explored(module, module.with_suffix(".cfg"), 50_000_000)
    yield "Fleet, 50,000,000 states", _with_memory(ran), "", ""


def main() -> None:
    jobs = {job.__name__: job for job in (speed, tiny, threads, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("specifications", type=Path)
    parser.add_argument("jar", type=Path, help="a current tla2tools.jar")
    parser.add_argument("--only", action="append", choices=jobs)
    args = parser.parse_args()
    rows = (row for name in args.only or jobs for row in jobs[name](args))
    print_table(["Work", "The explorer", "Against", "Ratio"], rows)


if __name__ == "__main__":
    main()
