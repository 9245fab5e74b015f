"""These classes hold the texts that SANY and TLC are given, and map them to the user's files."""

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from schedcheck.tla.errors import Location
from schedcheck.tla.scanning import algorithm, code_only
from schedcheck.tla.transliteration import Transliteration, own_number_sets, transliterate


class Module(Struct, frozen=True):
    """A module has its text, and knows the file that each line of it is from."""

    file: str
    text: str
    # Generated text has the first line of each passage here, with where the user wrote it.
    origins: tuple[tuple[int, Location], ...] = ()
    # A private copy with added lines has the file's line for each of its own here.
    lines: tuple[int, ...] = ()
    is_shipped: bool = False  # The module is schedcheck's version of a community module.
    # The module is one of schedcheck's parts for a spec. TLC reads the same text, as of a user's.
    is_part: bool = False

    def words(self) -> list[str]:
        code = code_only(self.text)
        if self.is_shipped:  # The names of its parameters mean nothing to a spec.
            return re.findall(r"(?m)^(\w+)", code)
        return re.findall(r"\w+", f"{code} {code_only(algorithm(self.text)[1])}")

    def locate(self, *span: int) -> Location:
        for first_line, origin in reversed(self.origins):
            if not span or span[0] >= first_line:
                return origin
        line, column, end_line, end_column = (*span, 0, 0, 0, 0)[:4]
        if not self.lines or not line:
            return Location(self.file, line, column, end_line, end_column)
        start, end = (self.lines[min(row, len(self.lines)) - 1] for row in (line, end_line or line))
        in_copy = line, end_line
        return Location(self.file, start, column, max(start, end), end_column, in_copy)


class Sources(Struct, frozen=True, dict=True):
    """The sources are a root module and all that it imports, except the modules inside the jar."""

    root: str
    modules: dict[str, Module] = field(default_factory=dict)

    def stage(self, folder: Path) -> None:
        """Writes the modules into a private folder, for SANY or TLC to read."""
        # TLC would load a class file or a jar beside the user's spec as code.
        for name in self.modules:
            (folder / f"{name}.tla").write_text(self.staged(name).text, encoding="utf-8")

    def staged(self, module: str) -> Transliteration:
        """Returns a module as the tools are given it. One from the jar has no text here."""
        text = self.modules[module].text if module in self.modules else ""
        return transliterate(text, self._own_number_sets)

    @cached_property
    def _own_number_sets(self) -> frozenset[str]:
        return frozenset().union(*(own_number_sets(item.text) for item in self.modules.values()))

    def words(self) -> set[str]:
        """Returns every identifier outside comments and strings, and in PlusCal algorithms."""
        return {word for module in self.modules.values() for word in module.words()}

    def users_files(self) -> set[str]:
        """Returns the files in which the user can fix an error."""
        return {m.file for m in self.modules.values() if not m.is_shipped and not m.is_part}

    def locate(self, module: str, *span: int) -> Location:
        """Returns where the user can find a span that a tool reported."""
        staged, own = self.staged(module), [*span]
        for index in range(1, len(span), 2):
            own[index] = staged.original_column(span[index - 1], span[index])
        return self.modules.get(module, Module(f"{module}.tla", "")).locate(*own)

    def locator(self, module: str) -> Callable[[tuple[int, int, int, int]], Location]:
        """Returns `locate` for one module. It is far quicker for a file that is read as it is."""
        own = self.modules.get(module, Module(f"{module}.tla", ""))
        if own.origins or own.lines or not own.text.isascii():
            return lambda span: self.locate(module, *span)
        return lambda span: Location(own.file, *span)

    def quote(self, at: Location) -> str | None:
        """Returns the text of a span, with its indentation kept relative to its start."""
        first, last = at.in_copy or (at.line, at.end_line)
        holders = [item for item in self.modules.values() if item.file == at.file]
        # Of a file's several modules, each holds the lines from its own first to the file's last.
        texts = [item.text for item in holders if not item.text.startswith("\n" * first)]
        if not texts or not last:
            return None
        # SANY counts a tab as reaching the next multiple of eight columns.
        own = max(texts, key=lambda text: len(text) - len(text.lstrip("\n")))
        lines = [line.expandtabs() for line in own.split("\n")[first - 1 : last]]
        lines[-1] = lines[-1][: at.end_column]
        lines[0] = " " * (at.column - 1) + lines[0][at.column - 1 :]
        margin = min(len(line) - len(line.lstrip()) for line in lines if line.strip())
        return "\n".join(line[margin:].rstrip() for line in lines).lstrip()
