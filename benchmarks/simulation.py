"""`simulate` on safety bugs at production size, on each of five seeds.

The folder has an expected.tsv with the columns folder, module, property and steps, and a
prod-bug.cfg beside each module.
"""

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import print_table, schedcheck

_SEEDS = 5


def _row(work: str, shortest: str, *question: object) -> tuple[object, ...]:
    runs = [schedcheck("simulate", *question, "--seed", seed) for seed in range(_SEEDS)]
    steps = [ran.results[0]["steps"] for ran in runs if ran.results[0]["verdict"] == "violated"]
    slowest = max(runs, key=lambda ran: ran.seconds)
    return work, f"{len(steps)} of {_SEEDS}", slowest, max(steps, default="-"), shortest


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    for row in csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"):
        if row["steps"] != "-":
            module = folder / row["folder"] / f"{row['module']}.tla"
            config = module.with_name("prod-bug.cfg")
            yield _row(row["folder"], row["steps"], module, "--config", config)
    stall = "--design", "exact-match", "--size", "large", "--invariant", "NoAvoidableStall"
    yield _row("pin `exact-match`, 64 nodes", "5", "pin", *stall)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    headings = ["Bug", "Found", "Slowest", "Most steps", "Shortest"]
    print_table(headings, _rows(given.folder.resolve()))


if __name__ == "__main__":
    main()
