"""Runs `check` on other people's models as they are shipped, against what their owners record.

`examples FOLDER` takes a checkout of github.com/tlaplus/Examples, and runs every exhaustive model
that its manifests record at 5 s or less. `regression FOLDER TABLE` takes the folder `test-model` of
github.com/tlaplus/tlaplus, and a tab-separated table with the columns module, config, deadlock
(`off` or `cfg`), verdict and distinct_states (`-` for any).
"""

import argparse
import csv
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import schedcheck

_QUICK = "00:00:05"
_SECONDS = 120


class Case(NamedTuple):
    module: str
    config: str
    verdict: str
    distinct_states: int | None
    flags: tuple[str, ...] = ()


def examples(folder: Path) -> Iterator[Case]:
    for manifest in sorted(folder.glob("specifications/*/manifest.json")):
        for module in json.loads(manifest.read_text())["modules"]:
            for model in module["models"]:
                if model["mode"] == "exhaustive search" and model["runtime"] <= _QUICK:
                    verdicts = {"success": "holds", "assumption failure": "error"}
                    verdict = verdicts.get(model["result"], "violated")
                    yield Case(module["path"], model["path"], verdict, model.get("distinctStates"))


def regression(table: Path) -> Iterator[Case]:
    for row in csv.DictReader(table.read_text().splitlines(), delimiter="\t"):
        states = None if row["distinct_states"] == "-" else int(row["distinct_states"])
        flags = ("--no-deadlock",) if row["deadlock"] == "off" else ()
        yield Case(row["module"], row["config"], row["verdict"], states, flags)


def grade(case: Case, folder: Path) -> tuple[str, str]:
    """Right, wrong or unanswered, and what was said.

    A pass is `bounded` under a constraint, or under a reduction that is not shown to be sound.
    """
    options = "--config", folder / case.config, "--timeout", _SECONDS, *case.flags
    ran = schedcheck("check", folder / case.module, *options, folder=folder)
    result = next((result for result in ran.results if not result["ok"]), ran.results[0])
    verdict = "holds" if result["verdict"] == "bounded" else result["verdict"]
    said = f"{ran}, {result['engine']}, {result['verdict']}: {result['message']}"
    is_miscounted = verdict == "holds" and case.distinct_states not in (
        None,
        result["distinct_states"],
    )
    if verdict == case.verdict and not is_miscounted:
        return "right", said
    return "WRONG" if verdict in ("holds", "violated") else "unanswered", said


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["examples", "regression"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("table", type=Path, nargs="?")
    parser.add_argument("--only", nargs="*", help="parts of the names of the .cfg files to run")
    args = parser.parse_args()
    tally = Counter[str]()
    for case in examples(args.folder) if args.suite == "examples" else regression(args.table):
        if not args.only or any(part in case.config for part in args.only):
            mark, said = grade(case, args.folder.resolve())
            tally[mark] += 1
            print(f"{mark:10}  {case.config}  {' '.join(said.split())[:300]}", flush=True)
    print(f"{tally['right']} of {tally.total()} right, {tally['WRONG']} wrong")


if __name__ == "__main__":
    main()
