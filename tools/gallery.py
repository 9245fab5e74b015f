"""Writes `reports/`: for each protocol the reported bug, the fix, and what the fix leaves open."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from schedcheck.limits import LIMITS
from schedcheck.plan import engines
from schedcheck.plan.checks import Check
from schedcheck.plan.options import Options
from schedcheck.records import replace
from schedcheck.report import wording
from schedcheck.report.files import OWNER, ReportFolder
from schedcheck.report.progress import ProgressDisplay
from schedcheck.results import Result, TracedResult
from schedcheck.run import runner
from schedcheck.run.execution import execute
from schedcheck.run.pool import Pool

_OUT = Path("reports")
_BUG, _FIX, _OPEN = "The bug", "The fix", "Left open"
_FEARED, _AS_IN_RAY = "Feared in review", "The same, as Ray is"
_UNRELEASED = "Reported upstream; that code is in no release"
_RAY = "Real code: [Ray 2.61.0](../docs/ray.md)"
_MODEL_ONLY = "Only in the model"
_RECORDED = "Real code: recordings of Fluxion"


_Key = tuple[str, str | None, str | None]  # A model, a design and a property


class Exhibit(NamedTuple):
    role: str
    design: str
    property: str | None  # None for all those that hold
    seen: str


class Room(NamedTuple):
    size: str
    introduction: str
    exhibits: list[Exhibit]


_ROOMS = {
    "pin": Room(
        "incident",
        "Ray Train sizes a group of workers from an old view of the cluster, and pins them from a "
        "new one. In the first run it decides on 12 workers when 8 slots are left, and waits 60 s.",
        [
            Exhibit(_BUG, "exact-match", "Decided12With8Left", _UNRELEASED),
            Exhibit(_BUG, "exact-match", "Decided14WithRoomFor32", _UNRELEASED),
            Exhibit(_FIX, "snapshot", None, _MODEL_ONLY),
            Exhibit(_OPEN, "snapshot", "NoStall", _MODEL_ONLY),
            Exhibit(_OPEN, "snapshot-stale-read", "NoAvoidableStall", _MODEL_ONLY),
            Exhibit(_OPEN, "unpinned", "Decided12With8Left", _RAY),
        ],
    ),
    "gang": Room(
        "small",
        "A Flame client creates a session with one call and its task with another. A scheduler "
        "cycle between the two binds part of a gang, which then starves a small session.",
        [
            Exhibit(_BUG, "reported", "WholeBind", "Reported upstream; not run here"),
            Exhibit(_BUG, "reported", "SmallSessionRuns", "Reported upstream; not run here"),
            Exhibit(_FIX, "kept-warm", None, _MODEL_ONLY),
            Exhibit(_OPEN, "executor-loss", "NoLastingPartialGang", _MODEL_ONLY),
            Exhibit(_OPEN, "failed-bind", "WholeBind", _MODEL_ONLY),
        ],
    ),
    "partial-cancel": Room(
        "small",
        "When a job gives back some of its nodes, Fluxion takes their count off every rack that "
        "the job uses, and not only off the rack that they are in.",
        [
            Exhibit(_BUG, "fault-A", "UsedExact", _RECORDED),
            Exhibit(_FIX, "repaired", None, f"{_MODEL_ONLY}: the merged fix mends less"),
            Exhibit(_OPEN, "fault-B2", "UsedExact", _RECORDED),
            Exhibit(_OPEN, "fault-F", "Exclusive", _RECORDED),
        ],
    ),
    "terminate": Room(
        "small",
        "Ray made its GCP teardown parallel, and reverted that because the threads shared an HTTP "
        "client. A reviewer had turned down per-node locks, for fear that a create would race with "
        "a delete. That race needs a node's name to be used again, and Ray's names have a random "
        "part: `per-node-locks-unique-names` keeps `NodeExclusive`, though it too shares a client.",
        [
            Exhibit(
                _BUG, "pool", "ClientNotShared", "Reported upstream, and reverted; not run here"
            ),
            Exhibit(_FIX, "repaired", None, f"{_MODEL_ONLY}: upstream went back to `serial`"),
            Exhibit(_FEARED, "per-node-locks", "NodeExclusive", f"{_MODEL_ONLY}: it reuses a name"),
            Exhibit(_AS_IN_RAY, "per-node-locks-unique-names", None, _MODEL_ONLY),
            Exhibit(_OPEN, "serial", "GoneIsSuccess", _RAY),
            Exhibit(_OPEN, "pool-relocking", "Deadlock", f"{_MODEL_ONLY}; no release is built so"),
        ],
    ),
    "load-pull": Room(
        "small",
        "Ray moved the polling of its nodes to a second thread, and a review warned that a reply's "
        "callback could use the puller after it is freed. That needs the puller to be destroyed "
        "while its thread still runs. Ray's server stops the thread first, and in that order "
        "`captures-this-stopped-first` holds.",
        [
            Exhibit(
                _FEARED,
                "captures-this",
                "NoUseAfterFree",
                f"{_MODEL_ONLY}: not Ray's order of shutdown",
            ),
            Exhibit(_AS_IN_RAY, "captures-this-stopped-first", None, _MODEL_ONLY),
            Exhibit(_FIX, "merged", None, f"{_MODEL_ONLY}: it does not depend on that order"),
            Exhibit(
                _OPEN,
                "merged-reordered",
                "NoStaleOverwrite",
                f"{_MODEL_ONLY}; replies may never reorder",
            ),
        ],
    ),
}


def _results() -> dict[_Key, Result]:
    """Checks every property of the designs on show, so that the index's tables are whole."""
    options = Options(engine=engines.EXPLORE)
    shown = {(m, item.design, item.property) for m in _ROOMS for item in _ROOMS[m].exhibits}
    with ProgressDisplay() as display, Pool(options, display) as pool:
        checks = {
            key: check
            for model, room in _ROOMS.items()
            for check in runner.plan([model], replace(options, size=room.size), display)
            if isinstance(check, Check) and check.setup.design in {e.design for e in room.exhibits}
            for key in [(model, check.setup.design, check.goal.label)]
            if key in shown or check.goal.expects != "reached"
        }
        answers = zip(checks, execute([*checks.values()], pool), strict=True)
        return {key: _for_show(result, key in shown) for key, (result, _) in answers}


def _for_show(result: Result, has_a_page: bool) -> Result:
    result = replace(result, cached=False)
    if has_a_page and isinstance(result, TracedResult):
        return replace(result, calls=None)  # No test is written.
    return Result(**{name: getattr(result, name) for name in Result.__struct_fields__})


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
    sys.setrecursionlimit(LIMITS.running.planning_recursion)
    results = _results()
    if failures := [result.message for result in results.values() if not result.ok]:
        sys.exit("\n".join(failures))
    shutil.rmtree(_OUT, ignore_errors=True)
    folder = ReportFolder(Options(out=_OUT), "Written by `make reports`.")
    saved = dict(zip(results, folder.write([*results.values()]), strict=True))
    for name in ("report.md", "junit.xml", "results.sarif"):
        (_OUT / name).unlink()
    for owner in _OUT.glob(f"*/{OWNER}"):
        owner.unlink()
    lines = [
        "# Gallery\n",
        "`make reports` writes this folder. Every result is the explorer's, and every run was",
        "replayed on the reference implementation. The last column says where else it has been",
        'seen. "The rest" is every property that the manifest does not expect the design to break.',
        "[The index](index.html) has a table of these designs against all their properties.",
    ]
    for model, (size, introduction, exhibits) in _ROOMS.items():
        lines += [
            f"\n## [{model}](../docs/models/{model}.md)\n",
            f"{introduction} These results are at size `{size}`.\n",
            "| | Design | Property | Verdict | Seen |",
        ]
        lines.append("|---|---|---|---|---|")
        lines += (_row(item, saved[model, item.design, item.property]) for item in exhibits)
    (_OUT / "README.md").write_text("\n".join(lines) + "\n")
    _photograph(
        next(_OUT.glob("pin/exact-match.*.Decided12With8Left.*.html")), Path("docs/stall.png")
    )


def _photograph(page: Path, picture: Path) -> None:
    """For the README. Without Chromium the old picture stays."""
    if browser := shutil.which("chromium"):
        flags = [
            "--headless",
            "--hide-scrollbars",
            "--window-size=1280,1765",
            f"--screenshot={picture}",
        ]
        flags += ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
        flags += ["--disable-background-networking", "--disable-component-update"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        with tempfile.TemporaryDirectory() as profile:
            command = [browser, *flags, f"--user-data-dir={profile}", page.resolve().as_uri()]
            subprocess.run(command, check=True, capture_output=True)


if __name__ == "__main__":
    main()
