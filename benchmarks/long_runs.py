"""The explorer on large models, as whole processes with no cache.

symmetry  Each model of tests/cases/symmetry, against plain TLC on MCBakery
earlier   Six long runs of tlaplus/Examples, against an earlier checkout whose kernel is built
serial    The share of those runs' work that is done on one thread. It needs idle cores.
examples  Each exhaustive model there that takes TLC on two workers 5 to 60 s, against that TLC
"""

import argparse
import csv
import json
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.gate import yardstick
from benchmarks.measure import ROOT, Measured, measure, plain_tlc, print_table
from schedcheck.backends.native.graph import NativeGraph
from schedcheck.engines.explore.engine import run_together
from schedcheck.limits import LIMITS
from schedcheck.machine import cores
from schedcheck.plan import targets
from schedcheck.plan.options import Options
from schedcheck.plan.planner import Planner
from schedcheck.results import Outcome

Rows = Iterator[tuple[str, ...]]
_LONG = "MCKVSSafetySmall", "bosco", "MCBoulanger", "SlushMedium", "cf1s_folklore", "EWD998Small"
_LEAST_TLC_SECONDS, _MOST_TLC_SECONDS = 5, 60
# The repository's own times come from other machines, so TLC is timed on a wider range of them.
_RECORDED = "00:00:03", "00:02:00"
# A moment in which the system takes a core away is a large share of a short run.
_SERIAL_RUNS, _SERIAL_SECONDS = 5, 10


class Model(NamedTuple):
    module: Path
    config: Path
    runtime: str


def _models(args: argparse.Namespace) -> Iterator[Model]:
    examples = args.examples
    for manifest in sorted(examples.glob("specifications/*/manifest.json")):
        for module in json.loads(manifest.read_text())["modules"]:
            for model in module["models"]:
                is_wanted = not args.only or any(part in model["path"] for part in args.only)
                is_wanted &= Path(model["path"]).stem not in args.skip
                is_whole = model["mode"] == "exhaustive search" and model["result"] == "success"
                if is_wanted and is_whole:
                    yield Model(
                        examples / module["path"], examples / model["path"], model["runtime"]
                    )


def _long_models(args: argparse.Namespace) -> list[Model]:
    return [model for model in _models(args) if model.config.stem in _LONG]


def _checked(module: Path, config: Path, checkout: Path = ROOT) -> Measured:
    with tempfile.TemporaryDirectory() as out:
        command = ["env", f"PYTHONPATH={checkout / 'checker'}", sys.executable, "-m", "schedcheck"]
        command += ["check", str(module), "--config", str(config), "--json", "--no-cache"]
        return measure([*command, "--out", out], checkout, 3600)


def _states(ran: Measured) -> int:
    assert all(result["ok"] for result in ran.results), ran.results
    return max(int(result["distinct_states"]) for result in ran.results)


def _with_memory(ran: Measured) -> str:
    return f"{ran}, {ran.megabytes:,.0f} MB"


def _summary(ratios: list[float]) -> tuple[str, ...]:
    mean = statistics.geometric_mean(ratios)
    return f"Geometric mean of {len(ratios)}", "", "", f"{mean:.1f}, and at least {min(ratios):.1f}"


def symmetry(args: argparse.Namespace) -> Rows:
    folder, tlc = (
        ROOT / "tests/cases/symmetry",
        yardstick(args.examples / "specifications", args.jar),
    )
    for row in csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"):
        ran = _checked(folder / f"{row['module']}.tla", folder / row["config"])
        assert _states(ran) == int(row["distinct_states"])
        work = f"{row['config']}, {_states(ran):,} states"
        yield work, _with_memory(ran), f"{tlc} on MCBakery", f"{tlc.seconds / ran.seconds:.1f}"


def earlier(args: argparse.Namespace) -> Rows:
    ratios = []
    for module, config, _ in _long_models(args):
        now, before = _checked(module, config), _checked(module, config, args.earlier)
        assert _states(now) == _states(before)
        ratios.append(before.seconds / now.seconds)
        work = f"{config.stem}, {_states(now):,} states"
        yield work, _with_memory(now), _with_memory(before), f"{ratios[-1]:.1f}"
    yield _summary(ratios)


class _Time(NamedTuple):
    wall: float = 0
    cpu: float = 0

    def minus(self, other: "_Time") -> "_Time":
        return _Time(self.wall - other.wall, self.cpu - other.cpu)

    @property
    def serial(self) -> float:
        """By Amdahl's law, from how long the cores were idle. No thread spins while it waits."""
        return (cores() * self.wall - self.cpu) / (cores() - 1)


def _median_share(times: list[_Time]) -> str:
    share = statistics.median(each.serial / each.cpu for each in times)
    return f"{share:.1%}, or {statistics.median(each.serial for each in times):.2f} s"


def _now() -> _Time:
    """The CPU time includes that of ended children. `os.times` is too coarse for a short run."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return _Time(time.monotonic(), time.process_time() + children.ru_utime + children.ru_stime)


def _of_the_process(module: Path, config: Path) -> _Time:
    before = _now()
    _checked(module, config)
    return _now().minus(before)


def _of_the_kernel(module: Path, config: Path) -> _Time:
    """Adds up the kernel's calls that search: Init, the levels, the table and the loops."""
    spent: list[_Time] = []

    def timed(name: str) -> Any:
        method = getattr(NativeGraph, name)

        def call(*arguments: object, **named: object) -> object:
            before = _now()
            result = method(*arguments, **named)
            spent.append(_now().minus(before))
            return result

        return patch.object(NativeGraph, name, call)

    with tempfile.TemporaryDirectory() as out, timed("grow"), timed("first_lasso"):
        planner = Planner(targets.load(module), Options(config=config, out=Path(out)))
        for _, answer in run_together(planner.checks(None), lambda _: None):
            assert isinstance(answer, Outcome), answer
    return _Time(*map(sum, zip(*spent, strict=True)))


def serial(args: argparse.Namespace) -> Rows:
    """For the process, the time of a spec with one state is taken off."""
    sys.setrecursionlimit(LIMITS.running.planning_recursion)
    with tempfile.TemporaryDirectory() as folder:
        start = Path(folder, "Start.tla"), Path(folder, "Start.cfg")
        start[0].write_text(
            "---- MODULE Start ----\nVARIABLE x\nInit == x = 0\nNext == x' = x\n====\n"
        )
        start[1].write_text("INIT Init NEXT Next")
        for module, config, _ in _long_models(args):
            search: list[_Time] = []
            while len(search) < _SERIAL_RUNS or sum(run.wall for run in search) < _SERIAL_SECONDS:
                search.append(_of_the_kernel(module, config))
            process = [
                _of_the_process(module, config).minus(_of_the_process(*start)) for _ in search
            ]
            yield config.stem, _median_share(search), _median_share(process)


def examples(args: argparse.Namespace) -> Rows:
    ratios = []
    for module, config, runtime in _models(args):
        if not _RECORDED[0] <= runtime <= _RECORDED[1]:
            continue
        question = module, config.read_text(), 2, _MOST_TLC_SECONDS
        tlc = plain_tlc(*question, jar=args.jar, community=args.community.resolve())
        passes = "No error has been found" in tlc.output
        if not (tlc.is_finished and passes) or tlc.seconds < _LEAST_TLC_SECONDS:
            why = "fails" if tlc.is_finished and not passes else f"takes {tlc}"
            print(f"Left out: {config}, on which TLC {why}", file=sys.stderr)
            continue
        ran = _checked(module, config)
        if failed := [result["verdict"] for result in ran.results if not result["ok"]]:
            yield f"{config.stem}: no pass, but {failed[0]}", _with_memory(ran), str(tlc), ""
            continue
        ratios.append(tlc.seconds / ran.seconds)
        yield (
            f"{config.stem}, {_states(ran):,} states",
            _with_memory(ran),
            str(tlc),
            f"{ratios[-1]:.1f}",
        )
    yield _summary(ratios)


def main() -> None:
    jobs = {job.__name__: job for job in (symmetry, earlier, serial, examples)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("examples", type=Path, help="a checkout of github.com/tlaplus/Examples")
    parser.add_argument("jar", type=Path, help="a current tla2tools.jar")
    parser.add_argument("--earlier", type=Path, help="the checkout for the job `earlier`")
    parser.add_argument("--community", type=Path, help="CommunityModules-deps.jar, for `examples`")
    parser.add_argument("--only", nargs="*", help="parts of the names of the .cfg files to run")
    parser.add_argument("--skip", nargs="*", default=[], help="names of .cfg files to leave out")
    args = parser.parse_args()
    if args.job == "earlier" and not args.earlier:
        parser.error("the job `earlier` needs --earlier")
    if args.job == "examples" and not args.community:
        parser.error("the job `examples` needs --community")
    args.examples = args.examples.resolve()
    is_serial = args.job == "serial"
    columns = ["The search", "The process"] if is_serial else ["The explorer", "Against", "Ratio"]
    print_table(["Work", *columns], jobs[args.job](args))


if __name__ == "__main__":
    main()
