"""This module reads and writes TLC's `.cfg` files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from schedcheck.records import replace
from schedcheck.tla.errors import InputError, Location, suggestion
from schedcheck.tla.files import read_text, shown
from schedcheck.tla.literals import Reader, Token
from schedcheck.tla.printing import show
from schedcheck.tla.scanning import config_section
from schedcheck.tla.values import Value

_SINGLE = ("SPECIFICATION", "INIT", "NEXT", "SYMMETRY", "VIEW", "ALIAS", "_PERIODIC", "_RL_REWARD")
_NOT_FOR_OLD_JARS = ("ALIAS", "POSTCONDITION", "_POSSIBLE", "_PERIODIC", "_RL_REWARD")
_LISTS = {
    keyword: singular
    for singular, plural in [
        ("INVARIANT", "INVARIANTS"),
        ("PROPERTY", "PROPERTIES"),
        ("CONSTRAINT", "CONSTRAINTS"),
        ("ACTION_CONSTRAINT", "ACTION_CONSTRAINTS"),
        ("POSTCONDITION", "POSTCONDITIONS"),
        ("_POSSIBLE", "_POSSIBLE"),
    ]
    for keyword in (singular, plural)
}
_OPERATOR = re.compile(r"(?!<<)[-+*^|&%$?#/<>=:@.!~]+|\\[a-zA-Z]*|\(.+\)")
KEYWORDS = frozenset({"CONSTANT", "CONSTANTS", "CHECK_DEADLOCK", *_SINGLE, *_LISTS})


class Name(Struct, frozen=True):
    """A `.cfg` file mentions this name of the spec at this place."""

    text: str
    at: Location


class Assignment(Struct, frozen=True):
    """A `.cfg` file gives a constant or a definition its value.

    The forms are `name = value`, `name(1) = value` and `name <- replacement`. Each may be limited
    to one `[module]`.
    """

    name: Name
    module: str | None = None
    value: Value = None
    replacement: str | None = None
    # The value is also kept as written, since TLC orders names by their first appearance.
    tokens: tuple[Token, ...] = ()
    arguments: tuple[Value, ...] = ()
    argument_tokens: tuple[Token, ...] = ()
    expression: str = ""  # A manifest or an option gave this, and `replacement` was made for it.

    @property
    def target(self) -> tuple[str | None, str]:
        return self.module, self.name.text

    def render(self) -> str:
        scope = f"[{self.module}]" if self.module else ""
        if self.replacement:
            return f"{self.name.text} <- {scope}{self.replacement}"
        arguments, value = (
            " ".join(token.text for token in part) for part in (self.argument_tokens, self.tokens)
        )
        return f"{self.name.text}{arguments} = {scope}{value}"

    def __str__(self) -> str:
        """Returns the assignment as a report shows it."""
        if self.expression:
            return f"{self.name.text} = {self.expression}"
        is_plain = not (self.replacement or self.module or self.arguments)
        return f"{self.name.text} = {show(self.value)}" if is_plain else self.render()


@dataclass
class Config:
    """This holds what a `.cfg` file says. A name may have several assignments, as written."""

    file: str
    assignments: list[Assignment] = field(default_factory=list)
    sections: dict[str, list[Name]] = field(default_factory=dict)
    check_deadlock: bool = True

    def all(self, keyword: str) -> list[Name]:
        return self.sections.get(keyword, [])

    def one(self, keyword: str) -> Name | None:
        return next(iter(self.all(keyword)), None)

    def in_force(self) -> list[Assignment]:
        """Returns the assignments that TLC uses when a name has several.

        A `<-` beats every `=`, wherever it stands. Otherwise the last one counts, except that the
        rows of a table add up, and the first row for some arguments counts.
        """
        chosen: dict[tuple[str | None, str], list[Assignment]] = {}
        for item in sorted(self.assignments, key=lambda item: item.replacement is not None):
            rows = chosen.setdefault(item.target, [])
            if not (item.arguments and rows and rows[0].arguments):
                rows[:] = [item]
            elif all(row.arguments != item.arguments for row in rows):
                rows.append(item)
        return [item for rows in chosen.values() for item in rows]

    def overruled(self) -> Iterator[tuple[Assignment, Assignment]]:
        """Yields each assignment that has no effect, with the one that is used instead."""
        in_force = self.in_force()
        kept = {id(item) for item in in_force}
        for item in self.assignments:
            if id(item) not in kept:
                rivals = [other for other in in_force if other.target == item.target]
                used = next((o for o in rivals if o.arguments == item.arguments), rivals[0])
                if used.render() != item.render():
                    yield item, used

    def final_replacement(self, assignment: Assignment) -> str | None:
        """Follows a chain such as `A <- B` and `B <- C` to its end. TLC itself refuses one."""
        replaced = {
            item.name.text: item.replacement
            for item in self.assignments
            if item.replacement and not item.module and item.replacement != item.name.text
        }
        name, seen = assignment.replacement, set()
        while name in replaced:
            if name in seen:
                cause = f"{name} is replaced by a name that is in turn replaced by {name}"
                raise InputError(cause, assignment.name.at)
            seen.add(name)
            name = replaced[name]
        return name

    def _tokens(self, *kinds: str) -> list[Token]:
        tokens = (
            token for item in self.assignments for token in item.argument_tokens + item.tokens
        )
        return [token for token in tokens if token.kind in kinds]

    def names_in_order(self) -> list[str]:
        """Returns the strings and model values, in the order in which TLC reads them."""
        return [token.text.strip('"') for token in self._tokens("name", "string")]

    def model_values(self) -> set[str]:
        return {token.text for token in self._tokens("name")} - {"TRUE", "FALSE"}

    def render(self) -> str:
        """Writes a file that any jar accepts. Newer keywords are applied outside TLC."""
        direct = (replace(a, replacement=self.final_replacement(a)) for a in self.assignments)
        lines = [f"CONSTANT {assignment.render()}" for assignment in direct]
        for keyword, names in self.sections.items():
            if keyword not in _NOT_FOR_OLD_JARS:
                lines += [f"{keyword} {name.text}" for name in names]
        return "\n".join(lines) + "\n"


def read_config(path: Path) -> Config:
    """Reads a `.cfg` file, or the `CONFIG` section of a `.tla` file."""
    text: str | None = read_text(path)
    if path.suffix == ".tla":
        text = config_section(text or "", path.stem)
    if text is None:
        raise InputError(f"has no `---- CONFIG {path.stem} ----` line", Location(shown(path)))
    return parse_config(text, shown(path))


def parse_config(text: str, file: str) -> Config:
    reader = Reader(text, file)
    config = Config(file)
    deadlock_setting = None
    while reader.next.kind != "end":
        keyword = reader.take()
        if keyword.text in ("CONSTANT", "CONSTANTS"):
            while not _section_ends(reader):
                config.assignments.append(_assignment(reader))
        elif keyword.text == "CHECK_DEADLOCK":
            if reader.next.text not in ("TRUE", "FALSE"):
                raise reader.unexpected("TRUE or FALSE")
            if deadlock_setting not in (None, reader.next.text):
                raise InputError("CHECK_DEADLOCK is given twice, as TRUE and as FALSE", keyword.at)
            deadlock_setting = reader.take().text
            config.check_deadlock = deadlock_setting == "TRUE"
        elif keyword.text in _LISTS:
            names = config.sections.setdefault(_LISTS[keyword.text], [])
            while not _section_ends(reader):
                names.append(_name(reader.name()))
        elif keyword.text in _SINGLE:
            if keyword.text in config.sections:
                raise InputError(f"{keyword.text} is given twice", keyword.at)
            if _section_ends(reader):
                raise InputError(f"{keyword.text} needs a name", keyword.at)
            config.sections[keyword.text] = [_name(reader.name())]
        else:
            hint = suggestion(keyword.text.upper(), KEYWORDS)
            raise InputError(f"{keyword} is not a keyword of a .cfg file.{hint}", keyword.at)
    return config


def _name(token: Token) -> Name:
    return Name(token.text, token.at)


def _section_ends(reader: Reader) -> bool:
    return reader.next.kind == "end" or reader.next.text in KEYWORDS


def _assignment(reader: Reader) -> Assignment:
    name = _name(reader.take())
    arguments, argument_tokens = reader.arguments_with_tokens()
    if any(token.kind == "symbol" and token.text not in "({,})" for token in argument_tokens):
        raise _not_a_literal(name)
    if reader.next.text not in ("=", "<-"):
        hint = suggestion(name.text, KEYWORDS)
        raise InputError(f"expected `=` or `<-` after {name.text}.{hint}", name.at)
    is_replacement = reader.take().text == "<-"
    module = None
    if reader.accept("["):
        module = reader.name().text
        if not reader.accept("]"):
            raise _not_a_literal(name)
    if _section_ends(reader):
        raise InputError(f"{name.text} is given no value", name.at)
    if is_replacement:
        if arguments:
            raise InputError(f"write `{name.text} <-` with no arguments", name.at)
        if reader.next.kind != "name" and not _OPERATOR.fullmatch(reader.next.text):
            raise _not_a_literal(name)
        return Assignment(name, module, replacement=reader.take().text)
    value, tokens = reader.value_with_tokens()
    if any(token.kind == "symbol" and token.text not in "{,}" for token in tokens):
        raise _not_a_literal(name)
    return Assignment(name, module, value, None, tokens, arguments, argument_tokens)


def _not_a_literal(name: Name) -> InputError:
    return InputError(
        f"a .cfg file cannot hold the value of {name.text}. "
        f"Define it in the module and write `{name.text} <- Definition`, or use --const.",
        name.at,
    )
