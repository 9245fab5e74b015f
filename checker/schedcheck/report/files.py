"""The files that a run leaves under `--out`."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from schedcheck.plan.options import Options
from schedcheck.report import html, junit, markdown, regression, sarif
from schedcheck.results import Result, TracedResult
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.files import write_text

INDEX = "index.html"
_JOB_SUMMARY_BYTES = 1 << 20  # GitHub's limit for a step
_LEAST_USEFUL_BYTES = 200
_FAILURES_IN_A_JOB_SUMMARY = 5


def folder_for_a_replay(out: Path) -> Path:
    """A replay leaves the reports of a run alone. It replaces only those of another replay."""
    try:
        is_free = html.is_of_a_replay((out / INDEX).read_bytes())
    except OSError:
        is_free = not any(os.path.exists(out / name) for name in ("junit.xml", "results.sarif"))
    return out if is_free else out / "replay"


class ReportFolder:
    """Writes a run's summaries, and the files of each counterexample under a name of its own."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._stems: dict[str, str] = {}  # Each trace's files have this name.

    def write(self, results: Sequence[Result]) -> list[Result]:
        """Returns the results, each with the paths of its files."""
        saved, out = [self.save(result) for result in results], self._options.out
        write_text(out / "report.md", markdown.summary(saved, self._pages("md")))
        write_text(out / INDEX, html.index(saved, self._pages("html"), self._options.is_replay))
        judged = [replace(r, ok=not r.fails(self._options.is_strict)) for r in saved]
        write_text(out / "junit.xml", junit.document(judged))
        write_text(out / "results.sarif", sarif.document(judged, out / "report.md"))
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            _add_to_job_summary(Path(path), saved)
        return saved

    def _pages(self, suffix: str) -> dict[str, str]:
        return {trace: f"{stem}.{suffix}" for trace, stem in self._stems.items()}

    def save(self, result: Result) -> Result:
        """Writes the files of one counterexample, and returns the result with their paths."""
        if not isinstance(result, TracedResult):
            return result
        stem = self._free_name(result)
        trace, page = (self._options.out / f"{stem}.{suffix}" for suffix in ("itf.json", "html"))
        self._stems[str(trace)] = stem
        result = replace(result, trace=str(trace), page=str(page))
        if result.calls is not None and result.verdict == "violated":
            test = page.with_name(f"{regression.name_for(page.stem)}.py")
            write_text(test, regression.source(result, test))
            result = replace(result, test=str(test))
        write_text(trace, result.itf)
        write_text(page, html.counterexample(result))
        write_text(page.with_suffix(".md"), markdown.counterexample(result))
        return result

    def _free_name(self, result: TracedResult) -> str:
        options = self._options
        name = result.property if re.fullmatch(r"\w+", result.property or "") else "invariant"
        name = name if result.maximum is None else "maximum"
        parts = (
            result.log and Path(result.log).stem,
            options.config and options.config.stem,
            result.design,
            result.size,
            name,
            result.failure if result.is_further else None,
            result.engine,
        )
        stem = f"{_safe(result.model)}/{'.'.join(_safe(part) for part in parts if part)}"
        numbered = (f"{stem}.{number}" for number in range(2, len(self._stems) + 3))
        return next(item for item in (stem, *numbered) if item not in self._stems.values())


def _safe(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:60]


def _add_to_job_summary(path: Path, results: Sequence[Result]) -> None:
    failures = [r for r in results if isinstance(r, TracedResult) and not r.ok][
        :_FAILURES_IN_A_JOB_SUMMARY
    ]
    parts = [markdown.summary(results, {}), *map(markdown.counterexample, failures)]
    try:
        with path.open("a", encoding="utf-8") as file:
            room = _JOB_SUMMARY_BYTES - file.tell() - 1
            if room > _LEAST_USEFUL_BYTES:
                file.write(markdown.within("\n".join(parts), room) + "\n")
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", Location(str(path))) from None
