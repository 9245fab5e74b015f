"""This module works out a current TLC's order of strings, so that no jar can change it.

TLC numbers each text when it first meets it, and orders strings by those numbers. It meets the
values of the `.cfg` file first. Then SANY reads every module, which numbers each identifier and
numeral. String literals come last, so `"done"` ranks early if any module has a name `done`.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from schedcheck.tla.literals import STRING_LITERAL, string_value
from schedcheck.tla.scanning import code_only, outline
from schedcheck.tla.sources import Sources
from schedcheck.tla.symbols import unescaped
from schedcheck.tla.upstream_names import BUILT_IN, MODULES, ModuleNames

# Only the group is wanted. The rest keeps the letters of `\in` or `WF_` from passing for a name.
_TOKEN = re.compile(r"/\\|\\[a-z]+|\\[AEX]+\b|[WS]F_|(?:\]|>>)_|(\w+|[(),:{}!])")
_NOTHING = ModuleNames("", "", "")


class StringLiteral(NamedTuple):
    """This is a string, or a field's name, at the place where a parser met it."""

    module: str
    line: int
    text: str


def names_in_order(
    sources: Sources, modules: Iterable[str], literals: Sequence[StringLiteral]
) -> list[str]:
    """Returns the spec's names and strings in TLC's order.

    `modules` and `literals` are in the order in which SANY analyses them.
    """
    users = [m for m in modules if m in sources.modules and not sources.modules[m].is_shipped]
    tokens = [name for module in _as_read(sources) for name in module.names.split()]
    own = [text for module in users for text in _strings_of(module, sources, literals)]
    return [*dict.fromkeys([*BUILT_IN.split(), *tokens, *own, *(item.text for item in literals)])]


def _strings_of(module: str, sources: Sources, literals: Sequence[StringLiteral]) -> Iterator[str]:
    """Yields a module's strings. Neither parser lists those in its proofs, which TLC counts too."""
    analysed = [literal for literal in literals if literal.module == module]
    known = set(analysed)
    in_proofs = deque(
        literal for literal in _strings_in_the_text(module, sources) if literal not in known
    )
    for literal in analysed:
        while in_proofs and in_proofs[0].line < literal.line:
            yield in_proofs.popleft().text
        yield literal.text
    yield from (literal.text for literal in in_proofs)


def _strings_in_the_text(module: str, sources: Sources) -> Iterator[StringLiteral]:
    text = sources.staged(module).text
    lines = code_only(text, keeps_strings=True)[: outline(text)[1]].split("\n")
    for number, line in enumerate(lines, 1):
        for string in STRING_LITERAL.findall(line):
            yield StringLiteral(module, number, unescaped(string_value(string)))


def _as_read(sources: Sources) -> Iterable[ModuleNames]:
    """Returns the modules in SANY's order: those extended come before those instantiated."""
    read: dict[str, ModuleNames] = {}

    def module(name: str) -> ModuleNames:
        if name not in read:
            read[name] = _names_of(name, sources)
        return read[name]

    extended: set[str] = set()
    instantiated: set[str] = set()

    def extend(name: str) -> None:
        if name not in extended:
            extended.add(name)
            parents = module(name).extends.split()
            for parent in parents:
                module(parent)
            for parent in parents:
                extend(parent)

    def instantiate(name: str) -> None:
        if name not in instantiated:
            instantiated.add(name)
            for instance in read[name].instances.split():
                extend(instance)
            for other in f"{read[name].extends} {read[name].instances}".split():
                instantiate(other)

    # A generated module, which has no file, wraps the user's to add the options' expressions.
    root = sources.root
    while not sources.modules[root].file and (
        wrapped := _scanned(sources.modules[root].text).extends
    ):
        root = wrapped.split()[0]
    extend(root)
    instantiate(root)
    return read.values()


def _names_of(name: str, sources: Sources) -> ModuleNames:
    """Returns a module's names. For a shipped module or the jar's, the upstream original counts."""
    module = sources.modules.get(name)
    if module is None or module.is_shipped:
        return MODULES.get(name, _NOTHING)
    return _scanned(module.text)


@cache
def _scanned(text: str) -> ModuleNames:
    imports, end = outline(text)
    code = code_only(text)[:end]
    instances = [name for name, offset in imports if code[:offset].rstrip().endswith("INSTANCE")]
    extends = [name for name, offset in imports if not code[:offset].rstrip().endswith("INSTANCE")]
    tokens = dict.fromkeys(_TOKEN.findall(code))
    return ModuleNames(" ".join(extends), " ".join(instances), " ".join(tokens))
