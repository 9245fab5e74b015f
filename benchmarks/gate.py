"""A cold `check` of every built-in model against plain TLC on the same checks, and a rerun."""

import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import ROOT, Measured, measure, plain_tlc, print_table
from schedcheck.engines.tlc.engine import as_tlc_should_see_it
from schedcheck.model import targets
from schedcheck.model.options import Options
from schedcheck.model.plan import Planner
from schedcheck.run.workers import local_workers


def _plain_tlc_runs() -> Iterator[Measured]:
    """One after another, each with every core."""
    for manifest in targets.built_in_models().values():
        planner = Planner(targets.load(manifest), Options(engine="tlc", use_cache=False))
        for check in (check for design in planner.designs for check in planner.checks(design)):
            setup = as_tlc_should_see_it(check).setup
            with tempfile.TemporaryDirectory() as folder:
                setup.parsed.sources.stage(Path(folder))
                module = Path(folder, f"{setup.parsed.sources.root}.tla")
                flags = [] if check.goal.deadlock else ["-deadlock"]
                ran = plain_tlc(module, setup.config.render(), local_workers(), 600, flags=flags)
            wanted = (
                "No error has" if check.goal.expects == "holds" else "violated|Deadlock reached"
            )
            assert re.search(wanted, ran.output), ran.output
            print(f"{setup.model.name} {setup.design}: {ran}", file=sys.stderr)
            yield ran


def _rerun(out: str) -> float:
    """The TLC and Z3 checks, each engine as a run of its own."""
    runs = [_check(out, "--engine", engine) for engine in ("tlc", "z3")]
    fresh = [result for run in runs for result in run.results if not result["cached"]]
    print(f"{len(fresh)} were not cached", file=sys.stderr)
    return sum(run.seconds for run in runs)


def _check(out: str, *options: str) -> Measured:
    command = [sys.executable, "-m", "schedcheck", "check", "spec", "--json", "--out", out]
    ran = measure([*command, *options], ROOT, 7200)
    for result in ran.results:
        if not result["ok"] or result["warnings"]:
            print(result, file=sys.stderr)
    return ran


def _rows() -> Iterator[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as out:
        cold = _check(out)
        passed = sum(result["ok"] for result in cold.results)
        yield (
            f"Cold, {passed} of {len(cold.results)} checks as expected",
            f"{cold}, {cold.megabytes:.0f} MB",
            "",
        )
        seconds = [(result["engine"], result["seconds"]) for result in cold.results]
        share = sum(s for engine, s in seconds if engine != "fuzz") / sum(s for _, s in seconds)
        warm = _rerun(out)
    ratio = f"{warm / (share * cold.seconds):.3f}"
    yield "TLC and Z3 again, against their share of that", f"{warm:.1f} s", ratio
    plain = [run.seconds for run in _plain_tlc_runs()]
    work = f"The cold run against plain TLC on its {len(plain)} checks"
    yield work, f"{sum(plain):.0f} s", f"{cold.seconds / sum(plain):.2f}"


if __name__ == "__main__":
    print_table(["Work", "Measured", "Ratio"], _rows())
