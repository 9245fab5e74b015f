"""Writes `reports/`: for each protocol the reported bug, the fix, and what the fix leaves open."""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from schedcheck.model import engines
from schedcheck.model.checks import Check
from schedcheck.model.options import Options
from schedcheck.report import wording
from schedcheck.report.files import ReportFolder
from schedcheck.report.progress import ProgressDisplay
from schedcheck.results import Result, TracedResult
from schedcheck.run import runner
from schedcheck.run.execution import execute
from schedcheck.run.pool import Pool
from schedcheck.run.workers import PLANNING_RECURSION

_OUT = Path("reports")
_BUG, _FIX, _OPEN = "The bug", "The fix", "Left open"
_MODEL_ONLY = "Only in the model"
_RECORDED = "Real code: recordings of Fluxion"


class Exhibit(NamedTuple):
    role: str
    design: str
    property: str | None  # None for all those that hold
    seen: str


_EXHIBITS = {
    "pin": [
        Exhibit(
            _BUG, "exact-match", "NoAvoidableStall", "Reported upstream; that code is in no release"
        ),
        Exhibit(_BUG, "exact-match", "GrowStall", "Reported upstream; that code is in no release"),
        Exhibit(_FIX, "snapshot", None, _MODEL_ONLY),
        Exhibit(_OPEN, "snapshot", "NoStall", _MODEL_ONLY),
        Exhibit(_OPEN, "snapshot-stale-read", "NoAvoidableStall", _MODEL_ONLY),
        Exhibit(_OPEN, "unpinned", "NoAvoidableStall", "Real code: [Ray 2.61.0](../docs/ray.md)"),
    ],
    "gang": [
        Exhibit(_BUG, "task-gated", "WholeBind", "Reported upstream; not run here"),
        Exhibit(_BUG, "task-gated", "SmallSessionRuns", "Reported upstream; not run here"),
        Exhibit(_FIX, "kept-warm", None, _MODEL_ONLY),
        Exhibit(_OPEN, "executor-loss", "NoLastingPartialGang", _MODEL_ONLY),
        Exhibit(_OPEN, "failed-bind", "WholeBind", _MODEL_ONLY),
    ],
    "partial-cancel": [
        Exhibit(_BUG, "fault-A", "UsedExact", _RECORDED),
        Exhibit(_FIX, "repaired", None, f"{_MODEL_ONLY}: the merged fix mends less"),
        Exhibit(_OPEN, "fault-B2", "UsedExact", _RECORDED),
        Exhibit(_OPEN, "fault-F", "Exclusive", _RECORDED),
    ],
    "terminate": [
        Exhibit(_BUG, "per-node-locks", "NodeExclusive", f"{_MODEL_ONLY}; a reviewer feared it"),
        Exhibit(_BUG, "pool", "ClientNotShared", "Reported upstream, and reverted; not run here"),
        Exhibit(_FIX, "repaired", None, f"{_MODEL_ONLY}: upstream went back to `serial`"),
        Exhibit(_OPEN, "serial", "GoneIsSuccess", "Real code: [Ray 2.61.0](../docs/ray.md)"),
        Exhibit(_OPEN, "pool-relocking", "Deadlock", f"{_MODEL_ONLY}; no release is built so"),
    ],
    "load-pull": [
        Exhibit(
            _BUG, "captures-this", "NoUseAfterFree", f"{_MODEL_ONLY}; it was flagged in review"
        ),
        Exhibit(_FIX, "merged", None, _MODEL_ONLY),
        Exhibit(
            _OPEN,
            "merged-reordered",
            "NoStaleOverwrite",
            f"{_MODEL_ONLY}; replies may never reorder",
        ),
    ],
}


def _results() -> list[Result]:
    options = Options(engine=engines.EXPLORE)
    with ProgressDisplay() as display, Pool(options, display) as pool:
        checks = {
            (check.setup.model.name, check.setup.design, check.goal.label): check
            for check in runner.plan([*_EXHIBITS], options, display)
            if isinstance(check, Check)
        }
        wanted = [
            checks[m, item.design, item.property] for m, own in _EXHIBITS.items() for item in own
        ]
        results = [replace(result, cached=False) for result in execute(wanted, pool)]
    return [replace(r, calls=None) if isinstance(r, TracedResult) else r for r in results]


def _row(exhibit: Exhibit, result: Result) -> str:
    verdict = wording.cell(result)
    if isinstance(result, TracedResult) and result.page:
        page = Path(result.page).relative_to(_OUT)
        verdict = f"[{verdict}]({page.with_suffix('.md')}), [HTML]({page})"
    cells = (
        exhibit.role,
        f"`{exhibit.design}`: {result.about}",
        exhibit.property or "the rest",
        verdict,
    )
    return f"| {' | '.join(cells)} | {exhibit.seen} |"


def main() -> None:
    sys.setrecursionlimit(PLANNING_RECURSION)
    results = _results()
    if failures := [result.message for result in results if not result.ok]:
        sys.exit("\n".join(failures))
    shutil.rmtree(_OUT, ignore_errors=True)
    saved = iter(ReportFolder(Options(out=_OUT)).write(results))
    for name in ("report.md", "junit.xml", "results.sarif"):
        (_OUT / name).unlink()
    lines = [
        "# Gallery\n",
        "`make reports` writes this folder. Every result is the explorer's, at size `small`.",
        "Every counterexample was replayed on the reference implementation.",
        "The last column says where else it has been seen.",
    ]
    for model, exhibits in _EXHIBITS.items():
        lines += [
            f"\n## [{model}](../docs/models/{model}.md)\n",
            "| | Design | Property | Verdict | Seen |",
        ]
        lines += ["|---|---|---|---|---|", *(_row(exhibit, next(saved)) for exhibit in exhibits)]
    (_OUT / "README.md").write_text("\n".join(lines) + "\n")
    _photograph(
        next(_OUT.glob("pin/exact-match.*.NoAvoidableStall.*.html")), Path("docs/stall.png")
    )


def _photograph(page: Path, picture: Path) -> None:
    """For the README. Without Chromium the old picture stays."""
    if browser := shutil.which("chromium"):
        flags = [
            "--headless",
            "--hide-scrollbars",
            "--window-size=1280,1000",
            f"--screenshot={picture}",
        ]
        flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        with tempfile.TemporaryDirectory() as profile:
            command = [browser, *flags, f"--user-data-dir={profile}", page.resolve().as_uri()]
            subprocess.run(command, check=True, capture_output=True)


if __name__ == "__main__":
    main()
