"""Runs models of github.com/tlaplus/Examples against a table of expected results.

The table is tab-separated, with the columns module, config, result, distinct_states, steps,
target_steps and target. Paths are under the `specifications` folder.
"""

import argparse
import csv
import time
from pathlib import Path

from benchmarks.measure import schedcheck
from schedcheck.plan import targets
from schedcheck.plan.options import Options
from schedcheck.plan.planner import Planner
from schedcheck.search.reference import Exploration

Row = dict[str, str]
Verdict = tuple[bool, str]
_SECONDS = 60


def check(row: Row, module: Path, config: Path) -> Verdict:
    (result,) = schedcheck("check", module, "--config", config).results
    if row["result"] == "pass":
        is_right = result["ok"] and str(result["distinct_states"]) == row["distinct_states"]
    else:
        is_right = result["verdict"] == "violated" and row["steps"] in ("-", str(result["steps"]))
    return is_right, f"{result['engine']}, {result['verdict']}: {result['message']}"


def evaluate(row: Row, module: Path, config: Path) -> Verdict | None:
    if row["result"] != "pass":
        return None
    (job,) = Planner(targets.load(module), Options(config=config, use_cache=False)).checks(None)
    if not job.setup.spec.has_behaviour:
        job.setup.evaluator.check_assumptions()
        return row["distinct_states"] == "0", "only assumptions"
    began = time.monotonic()
    search = Exploration(job.setup.evaluator, job.properties, job.goal.deadlock)
    search.run(lambda: time.monotonic() - began > _SECONDS)
    is_right = search.is_finished and str(search.distinct_states) == row["distinct_states"]
    return is_right and not search.violation, f"{search.distinct_states} states"


def search(row: Row, module: Path, config: Path) -> Verdict | None:
    if row["target"] == "-":
        return None
    options = "--config", config, "--invariant", f"~({row['target']})", "--timeout", _SECONDS
    (result,) = schedcheck("search", module, *options).results
    return str(result["steps"]) == row["target_steps"], f"{result['verdict']} in {result['steps']}"


def prove(row: Row, module: Path, config: Path) -> Verdict | None:
    if row["result"] != "pass" or row["distinct_states"] == "0":
        return None
    (result,) = schedcheck("prove", module, "--config", config, "--timeout", _SECONDS).results
    return result["ok"], f"{result['verdict']}: {result['message']}"


def main() -> None:
    jobs = {job.__name__: job for job in (check, evaluate, search, prove)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("table", type=Path)
    parser.add_argument("specifications", type=Path)
    parser.add_argument("only", nargs="*", help="parts of the names of the models to run")
    args = parser.parse_args()
    lines = args.table.read_text().splitlines()
    tally = []
    for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
        if args.only and not any(part in row["config"] for part in args.only):
            continue
        paths = [args.specifications.resolve() / row[key] for key in ("module", "config")]
        began = time.monotonic()
        if verdict := jobs[args.job](row, *paths):
            tally.append(verdict[0])
            mark, seconds = "yes" if verdict[0] else "NO ", time.monotonic() - began
            detail = " ".join(verdict[1].split())[:260]
            print(f"{mark} {seconds:5.1f} s  {row['config']}  {detail}", flush=True)
    print(f"{sum(tally)} of {len(tally)}")


if __name__ == "__main__":
    main()
