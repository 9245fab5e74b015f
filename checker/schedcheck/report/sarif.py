"""What was not as expected, and the warnings, as SARIF 2.1.0 that GitHub's code scanning takes."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from schedcheck.report import causes, wording
from schedcheck.results import MutantResult, Notice, Result, TracedResult
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.files import read_text

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = ("error", "warning", "note")
_TAB_WIDTH = 8
_MOST_RESULTS = 25_000  # GitHub rejects a run with more
_RULES = {
    "Conformance": "The code or the log did something that the spec does not allow.",
    "Deadlock": "The spec reaches a state in which no step is possible.",
    "Invariant": "An invariant that was given on the command line is false in some run.",
    "SurvivingMutant": "No property notices this change to the spec.",
    "NeverEnabled": "This action is never possible, so no property depends on it.",
    "NeverTrue": "The left side of this implication is never true, so it checks nothing.",
    "IgnoredKey": "A key in the log looks like a mistake, and was ignored.",
    "MissingKey": "This EXCEPT names a key that the function does not have, so it changes nothing.",
    "error": "A check could not be run.",
    "unsupported": "An engine cannot take this part of the spec.",
    "unknown": "A check ended without an answer.",
}
_HELP = "The report that was written beside this file, index.html, has each result in full."


class _Finding(NamedTuple):
    rule: str
    level: str
    text: str
    identity: str  # It stays the same from one commit to the next.
    places: tuple[Location | None, ...]  # The best one comes first.


def document(results: Sequence[Result], report: Path) -> str:
    """An expected violation is a note, so that it raises no alert.

    A result about no file in the repository is put in its model's file, or else in the report.
    """
    findings = sorted(_findings(results), key=lambda item: _LEVELS.index(item.level))
    repository, seen, entries = _Repository(), Counter[str](), []
    for finding in findings[:_MOST_RESULTS]:
        digest = hashlib.sha256(ascii((finding.rule, finding.identity)).encode()).hexdigest()[:16]
        seen[digest] += 1
        place = repository.place(*finding.places, Location(str(report)))
        entries.append(
            {
                "ruleId": finding.rule,
                "level": finding.level,
                "message": {"text": _escaped(finding.text)},
                "locations": [{"physicalLocation": place}],
                "partialFingerprints": {"primaryLocationLineHash": f"{digest}:{seen[digest]}"},
            }
        )
    rules = [*map(_rule, dict.fromkeys(finding.rule for finding in findings[:_MOST_RESULTS]))]
    tool = {"driver": {"name": "schedcheck", "rules": rules}}
    run = {"tool": tool, "columnKind": "unicodeCodePoints", "results": entries}
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _findings(results: Sequence[Result]) -> Iterator[_Finding]:
    homes: dict[Notice, Location | None] = {}
    for result in results:
        home = Location(result.model_file) if result.model_file else None
        homes |= dict.fromkeys(result.notices, home)
        if not result.fails(strict=True):
            continue
        rule, identity = result.property or result.verdict, result.title()
        text = f"{result.title()}: {result.message}"
        if isinstance(result, MutantResult):
            rule, identity = "SurvivingMutant", f"{identity} {result.change}"
        elif isinstance(result, TracedResult):
            text = f"{text} {causes.ordering(result)}".rstrip()
        rule = rule if re.fullmatch(r"[\w!]{1,200}", rule) else "Invariant"
        yield _Finding(rule, "note" if result.ok else "error", text, identity, (result.at, home))
    for warning, home in homes.items():
        identity = f"{Path(warning.at.file).name} {warning.text}"
        yield _Finding(warning.rule, "warning", str(warning), identity, (warning.at, home))


def _rule(name: str) -> dict[str, Any]:
    about = {"text": _RULES.get(name, f"What schedcheck found about {name}.")}
    return {
        "id": name,
        "shortDescription": about,
        "fullDescription": about,
        "help": {"text": _HELP},
    }


def _escaped(text: str) -> str:
    """Brackets would make a link, and braces a placeholder."""
    return re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", wording.printable(text)))


class _Repository:
    def __init__(self) -> None:
        here = Path.cwd().resolve()
        folders = [here, *here.parents]
        roots = [folder for folder in folders if (folder / ".git").exists()]
        # A runner without git has a checkout with no .git in it.
        if workspace := os.environ.get("GITHUB_WORKSPACE"):
            roots += [folder for folder in folders if folder == Path(workspace).resolve()]
        self._root = next(iter(roots), here)
        self._lines = cache(_lines_of)

    def place(self, *places: Location | None) -> dict[str, Any]:
        """The first that is in a file of the repository. GitHub follows no symbolic link."""
        uri, at, lines = ".", Location(""), list[str]()
        for place in filter(None, places):
            path = Path(os.path.realpath(place.file))
            if os.path.isfile(path) and path.is_relative_to(self._root):
                uri = quote(os.fsencode(path.relative_to(self._root).as_posix()))
                at, lines = place, self._lines(path)
                break
        line = end_line = max(at.line, 1)
        start, end = 1, max(len(_line(lines, line)), 1)
        if at.end_column:
            end_line = max(at.end_line, line)
            start = _code_point(_line(lines, line), max(at.column, 1))
            end = _code_point(_line(lines, end_line), at.end_column)
        region = {
            "startLine": line,
            "startColumn": start,
            "endLine": end_line,
            "endColumn": end + 1,
        }
        return {"artifactLocation": {"uri": uri}, "region": region}


def _line(lines: Sequence[str], number: int) -> str:
    return "".join(lines[number - 1 : number])


def _code_point(line: str, column: int) -> int:
    """Converts a column of a `Location`, where a tab reaches the next multiple of eight."""
    width = 0
    for number, character in enumerate(line, 1):
        width += _TAB_WIDTH - width % _TAB_WIDTH if character == "\t" else 1
        if width >= column:
            return number
    return len(line) + column - width


def _lines_of(path: Path) -> list[str]:
    with suppress(InputError):  # A log may be too long to read, and then has no columns.
        return read_text(path).split("\n")
    return []
