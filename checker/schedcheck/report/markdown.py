"""The reports as Markdown."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from schedcheck.report import wording
from schedcheck.results import Result
from schedcheck.trace.story import Story


def _text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~#])", r"\\\1", " ".join(wording.printable(text).split("\n")))


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    """Inline code that is safe in a table cell."""
    fence, content = _fence(text, 1), wording.printable(text).replace("|", "\\|").replace("\n", " ")
    return f"{fence} {content} {fence}" if "`" in text else f"`{content}`"


def _block(text: str, language: str = "") -> str:
    return f"{_fence(text, 3)}{language}\n{wording.printable(text)}\n{_fence(text, 3)}"


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def counterexample(result: Result, story: Story, trace_file: str) -> str:
    steps = [
        [
            str(number),
            _code(scene.action),
            "<br>".join(_code(str(c)) for c in scene.changes),
        ]
        for number, scene in enumerate(story.scenes)
    ]
    parts = [
        f"# {_text(wording.headline(result))}",
        *map(_text, (result.about, wording.provenance(result), result.note)),
        _table(["Step", "Action", "What changed"], steps),
        _text(story.ending),
    ]
    if story.blame:
        parts += [_text(wording.blame(story.blame)), _block(story.blame.text, "tla")]
    if departure := story.departure:
        parts.append(_text(f"It left the spec: {departure.cause}"))
        if departure.differences:
            rows = [[*map(_code, difference)] for difference in departure.differences]
            parts.append(_table(["Variable", "Expected", "Observed"], rows))
        parts.append(departure.stack and _block(departure.stack))
    parts.append(
        f"`schedcheck replay` runs the saved trace, [{_text(trace_file)}]({quote(trace_file)})."
    )
    return "\n\n".join(filter(None, parts)) + "\n"


def summary(results: Sequence[Result], pages: Mapping[str, str]) -> str:
    """`pages` gives the page of each trace, relative to this file."""

    def cell(result: Result | None) -> str:
        text = _text(wording.cell(result)) if result else ""
        return f"[{text}]({quote(pages[result.trace])})" if result and result.trace else text

    engines, rows = wording.overview(results)
    table = [
        [_text(row.subject), _text(row.goal), *(cell(row.by_engine.get(e)) for e in engines)]
        for row in rows
    ]
    problems = [f"{r.title()}: {r.message}" for r in results if not r.ok]
    remarks = "\n".join(f"- {_text(remark)}" for remark in problems + wording.notes(results))
    parts = [
        "# Results",
        wording.tally(results),
        _table(["Model", "Property", *engines], table),
        remarks,
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
