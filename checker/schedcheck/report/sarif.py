"""What was not as expected, and the warnings, as SARIF 2.1.0."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from schedcheck.report import wording
from schedcheck.results import Result, TracedResult
from schedcheck.tla.errors import Location

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def document(results: Sequence[Result]) -> str:
    """An expected violation is a note, so that it raises no alert."""
    findings = [_of_result(r) for r in results if r.fails(strict=True)]
    findings += [_finding(w.rule, "warning", str(w), w.at) for w in wording.warnings(results)]
    rules = [{"id": rule} for rule in dict.fromkeys(finding["ruleId"] for finding in findings)]
    run = {"tool": {"driver": {"name": "schedcheck", "rules": rules}}, "results": findings}
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _of_result(result: Result) -> dict[str, Any]:
    rule = (
        "SurvivingMutant" if wording.is_of_mutants([result]) else result.property or result.verdict
    )
    told = [
        f"{result.title()}: {result.message}",
        wording.ordering(result.story) if isinstance(result, TracedResult) else "",
    ]
    return _finding(rule, "note" if result.ok else "error", " ".join(filter(None, told)), result.at)


def _finding(rule: str, level: str, text: str, at: Location | None) -> dict[str, Any]:
    # Brackets would make a link.
    message = re.sub(r"[\\\[\]]", r"\\\g<0>", wording.printable(text))
    finding: dict[str, Any] = {"ruleId": rule, "level": level, "message": {"text": message}}
    if at and not at.file.startswith("--"):
        path = Path(at.file)
        uri = path.as_uri() if path.is_absolute() else quote(path.as_posix())
        place = {"artifactLocation": {"uri": uri}, "region": {"startLine": max(at.line, 1)}}
        finding["locations"] = [{"physicalLocation": place}]
    return finding
