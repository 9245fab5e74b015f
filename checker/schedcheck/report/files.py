"""The files that a run leaves under `--out`."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from schedcheck.plan.options import Options
from schedcheck.records import replace
from schedcheck.report import html, junit, markdown, regression, sarif
from schedcheck.report.stale import INDEX, SIDE_COMMANDS, mark_as_old, report_folder
from schedcheck.results import Result, TracedResult
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.files import write_text

OWNER = ".model"  # This file in a model's folder of reports has the path of the model's spec.
_NOT_FOR_A_MODEL = ("cache", "piped", "schedules", *SIDE_COMMANDS)
_JOB_SUMMARY_BYTES = 1 << 20  # GitHub's limit for a step
_LEAST_USEFUL_BYTES = 200
_FAILURES_IN_A_JOB_SUMMARY = 5


class ReportFolder:
    """Writes a run's summaries, and the files of each counterexample under a name of its own."""

    def __init__(self, options: Options, run: str | None = None) -> None:
        """Each page says which run wrote it. `run` replaces the command and the time there."""
        self._options = options
        self._folder = report_folder(options.out, options.command)
        self._run = _this_run(options.command) if run is None else run
        self._stems: dict[str, str] = {}  # Each trace's files have this name.

    def write(self, results: Sequence[Result]) -> list[Result]:
        """Returns the results, each with the paths of its files."""
        saved, out = [self._with_files(r, has_an_index=True) for r in results], self._folder
        is_strict = self._options.is_strict
        write_text(out / "report.md", markdown.summary(saved, self._pages("md"), is_strict))
        index = html.index_page(saved, self._pages("html"), self._options, self._run)
        write_text(out / INDEX, index)
        judged = [replace(r, ok=not r.fails(is_strict)) for r in saved]
        write_text(out / "junit.xml", junit.document(judged))
        write_text(out / "results.sarif", sarif.document(judged, out / "report.md"))
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            _add_to_job_summary(Path(path), saved, is_strict)
        return saved

    def _pages(self, suffix: str) -> dict[str, str]:
        return {trace: f"{stem}.{suffix}" for trace, stem in self._stems.items()}

    def save(self, result: Result) -> Result:
        """Writes the files of one check that runs by itself, and returns it with their paths.

        Any page that an earlier run of this check has left, and that is not replaced, is marked.
        """
        for name in result.asked:
            stem = self._stem(replace(result, property=name))
            if stem not in self._stems.values():
                mark_as_old(self._folder / f"{stem}.html")
        return self._with_files(result, (self._folder / INDEX).exists())

    def _with_files(self, result: Result, has_an_index: bool) -> Result:
        if result.induction:
            page = self._folder / f"{self._stem(replace(result, property='induction'))}.html"
            _mark_the_owner(page.parent, result)
            write_text(page, html.render("induction.html", result=result, run=self._run))
            return replace(result, message=f"{result.message}\nPage: {page}")
        if not isinstance(result, TracedResult):
            return result
        first = self._stem(result)
        numbered = (f"{first}.{number}" if number > 1 else first for number in count(1))
        stem = next(item for item in numbered if item not in self._stems.values())
        trace, page = (self._folder / f"{stem}.{suffix}" for suffix in ("itf.json", "html"))
        self._stems[str(trace)] = stem
        result = replace(result, trace=str(trace), page=str(page))
        _mark_the_owner(page.parent, result)
        if result.calls is not None and result.verdict == "violated":
            result = replace(result, test=str(regression.write(result, page)))
        write_text(trace, result.itf)
        write_text(page, html.counterexample(result, self._run, has_an_index))
        write_text(page.with_suffix(".md"), markdown.counterexample(result))
        return result

    def _stem(self, result: Result) -> str:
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
        return f"{self._model_folder(result)}/{'.'.join(_safe(part) for part in parts if part)}"

    def _model_folder(self, result: Result) -> str:
        """Returns the model's name, with a number if another model has that folder already."""
        name = _safe(result.model)
        names = (f"{name}-{number}" if number > 1 else name for number in count(1))
        folders = self._folder / name, *self._folder.glob(f"{name}-[0-9]*")
        owners = {folder.name: _owner(folder) for folder in folders}
        spec = Path(result.model_file or result.model).resolve()
        own = next((n for n in sorted(owners) if owners[n] == spec), None)
        return own or next(n for n in names if n not in _NOT_FOR_A_MODEL and not owners.get(n))


def _this_run(command: Sequence[str]) -> str:
    by = f" by `{shlex.join(['schedcheck', *command])}`" if command else ""
    return f"Written{by} on {datetime.now(UTC):%Y-%m-%d at %H:%M:%S} UTC."


def _mark_the_owner(folder: Path, result: Result) -> None:
    """Writes a relative path, which stays right when a project is moved with its reports."""
    spec = Path(result.model_file or result.model).resolve()
    if _owner(folder) != spec:
        write_text(folder / OWNER, f"{Path(os.path.relpath(spec, folder.resolve())).as_posix()}\n")


def _owner(folder: Path) -> Path | None:
    """Returns the spec whose reports are in this folder, unless that spec is gone."""
    with suppress(OSError, ValueError):
        written = (folder / OWNER).read_text(encoding="utf-8").removesuffix("\n")
        return (folder / written).resolve(strict=True)
    return None


def _safe(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:60]


def _add_to_job_summary(path: Path, results: Sequence[Result], is_strict: bool) -> None:
    failures = [r for r in results if isinstance(r, TracedResult) and not r.ok][
        :_FAILURES_IN_A_JOB_SUMMARY
    ]
    parts = [markdown.summary(results, {}, is_strict), *map(markdown.counterexample, failures)]
    try:
        with path.open("a", encoding="utf-8") as file:
            room = _JOB_SUMMARY_BYTES - file.tell() - 1
            if room > _LEAST_USEFUL_BYTES:
                file.write(markdown.within("\n".join(parts), room) + "\n")
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", Location(str(path))) from None
