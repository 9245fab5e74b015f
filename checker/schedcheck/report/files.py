"""The files that a run leaves under `--out`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from schedcheck.model.options import Options
from schedcheck.report import markdown
from schedcheck.results import Result
from schedcheck.tla.files import write_text

SUMMARY = "report.md"


class ReportFolder:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._pages: dict[str, str] = {}

    def write(self, results: Sequence[Result]) -> list[Result]:
        """The results, each with the path of its trace."""
        saved = [self._save(result) for result in results]
        write_text(self._options.out / SUMMARY, markdown.summary(saved, self._pages))
        return saved

    def _save(self, result: Result) -> Result:
        if result.story is None or result.itf is None:
            return result
        stem = self._free_name(result)
        trace = self._options.out / f"{stem}.itf.json"
        write_text(trace, result.itf)
        write_text(
            self._options.out / f"{stem}.md",
            markdown.counterexample(result, result.story, trace.name),
        )
        self._pages[str(trace)] = f"{stem}.md"
        return replace(result, trace=str(trace))

    def _free_name(self, result: Result) -> str:
        options = self._options
        name = result.property if re.fullmatch(r"\w+", result.property or "") else "invariant"
        name = name if result.maximum is None else "maximum"
        # A replay must not overwrite the trace that it was given.
        engine = "replay" if options.command == "replay" else result.engine
        parts = (
            result.log and Path(result.log).stem,
            options.config and options.config.stem,
            result.design,
            result.size,
            name,
            engine,
        )
        stem = f"{_safe(result.model)}/{'.'.join(_safe(part) for part in parts if part)}"
        numbered = (f"{stem}.{number}" for number in range(2, len(self._pages) + 3))
        return next(item for item in (stem, *numbered) if f"{item}.md" not in self._pages.values())


def _safe(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:60]
