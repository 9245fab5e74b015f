"""The report on the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from schedcheck.report import wording
from schedcheck.results import Result
from schedcheck.tla.printing import clipped
from schedcheck.trace.story import Story

_ACTION_WIDTH = 28
_CHANGE_WIDTH = 400  # the report has the rest


class Terminal:
    def __init__(self, stderr: bool = False) -> None:
        self._console = Console(stderr=stderr, soft_wrap=True, highlight=False)

    def line(self, *parts: str | tuple[str, str]) -> None:
        styled = [(part, "") if isinstance(part, str) else part for part in parts]
        text = Text.assemble(*((wording.printable(words), style) for words, style in styled))
        text.rstrip()
        self._console.print(text)

    def table(self, rows: Sequence[Sequence[tuple[str, str]]]) -> None:
        # Padded here, because rich would cut or fold a row that is too wide.
        widths = [max(len(text) for text, _ in column) for column in zip(*rows, strict=True)]
        for row in rows:
            self.line(
                *((text.ljust(w + 2), style) for (text, style), w in zip(row, widths, strict=True))
            )

    def report(self, results: Sequence[Result], summary: str) -> None:
        self._overview(results)
        for result in _worth_telling(results):
            assert result.story is not None
            self.line()
            self._counterexample(result, result.story)
        self.line()
        self.line(
            (wording.tally(results), "green" if all(r.ok for r in results) else "red"),
            f" {summary}",
        )

    def problems(self, results: Sequence[Result]) -> None:
        """The failures that have no counterexample to speak for them."""
        by_message = {
            (r.verdict, r.message): r for r in reversed(results) if not r.ok and not r.story
        }
        for result in reversed(by_message.values()):
            label = result.verdict if result.verdict in ("error", "unsupported") else result.title()
            self.line((f"{label}: ", "bold red"), result.message)

    def _overview(self, results: Sequence[Result]) -> None:
        engines, rows = wording.overview(results)
        table = [[(heading, "bold") for heading in ("model", "property", *engines)]]
        for previous, row in zip([None, *rows], rows, strict=False):
            subject = "" if previous and previous.subject == row.subject else row.subject
            found = [row.by_engine.get(engine) for engine in engines]
            cells = [
                (wording.cell(r), "green" if r.ok else "bold red") if r else ("", "") for r in found
            ]
            table.append([(subject, ""), (row.goal[:40], ""), *cells])
        self.table(table)
        if notes := wording.notes(results):
            self.line()
            for note in notes:
                self.line((note, "dim"))

    def _counterexample(self, result: Result, story: Story) -> None:
        expected = " (expected)" if result.ok and result.maximum is None else ""
        self.line((wording.headline(result), "bold" if result.ok else "bold red"), expected)
        for sentence in filter(None, (result.about, wording.provenance(result), result.note)):
            self.line((sentence, "dim"))
        self.line()
        width = min(max(len(scene.action) for scene in story.scenes), _ACTION_WIDTH)
        for number, scene in enumerate(story.scenes):
            changes = [clipped(str(item), _CHANGE_WIDTH) for item in scene.changes] or [
                "(no change)"
            ]
            lines = _packed(changes, 96 - width - 6)
            if len(scene.action) > width:
                lines.insert(0, "")
            self.line(
                (f"{number:>3} ", "dim"), (scene.action.ljust(width), "cyan"), f"  {lines[0]}"
            )
            for more in lines[1:]:
                self.line(" " * (width + 6) + more)
        self.line()
        self._ending(story)
        self.line((f"Trace: {result.trace}", "dim"))

    def _ending(self, story: Story) -> None:
        if story.ending:
            self.line(story.ending)
        if story.blame:
            self.line(wording.blame(story.blame))
            for line in story.blame.text.split("\n"):
                self.line((f"    {line}", "yellow"))
        if story.departure:
            self.line((f"It left the spec: {story.departure.cause}", "red"))
            for variable, expected, observed in story.departure.differences:
                self.line(f"    {variable}: expected {expected}")
                self.line(f"    {' ' * len(variable)}  observed {observed}")
            for frame in story.departure.stack.splitlines():
                self.line(f"    {frame}")


def _packed(items: Sequence[str], width: int) -> list[str]:
    lines = [items[0]]
    for item in items[1:]:
        if len(lines[-1]) + len(item) + 3 > width:
            lines.append(item)
        else:
            lines[-1] += f"   {item}"
    return lines


def _worth_telling(results: Sequence[Result]) -> list[Result]:
    """Every surprise. Of the expected ones, a model's first if many designs ran."""
    told: dict[object, Result] = {}
    for result in results:
        if result.story is not None:
            is_one_of_many = any(
                r.model == result.model and r.design != result.design for r in results
            )
            key = (
                result.model
                if result.ok and is_one_of_many
                else (result.subject(), result.property, result.ok)
            )
            told.setdefault(key, result)
    # An expected run is told once, whatever else it shows.
    runs: dict[object, Result] = {}
    for result in told.values():
        runs.setdefault(result.story.scenes if result.ok and result.story else id(result), result)
    return sorted(runs.values(), key=lambda result: not result.ok)
