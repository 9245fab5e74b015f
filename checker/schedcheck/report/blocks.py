"""The parts of an explanation as plain text, which each format lays out in its own way."""

from typing import ClassVar, NamedTuple

from msgspec import Struct


class Paragraph(Struct, frozen=True):
    """A paragraph."""

    kind: ClassVar[str] = "text"
    text: str


class Code(Struct, frozen=True):
    """TLA+ or a stack, whose lines and indentation are kept."""

    kind: ClassVar[str] = "code"
    text: str


class Items(Struct, frozen=True):
    """A list."""

    kind: ClassVar[str] = "items"
    items: tuple[str, ...]


class Table(Struct, frozen=True):
    """A table. `marked` has the indexes of the rows that should stand out."""

    kind: ClassVar[str] = "table"
    headings: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    marked: frozenset[int] = frozenset()


Block = Paragraph | Code | Items | Table


class Section(NamedTuple):
    """The blocks that state one claim. `key` names its kind, for a format's styles and links."""

    key: str
    heading: str
    blocks: tuple[Block, ...]
