"""This module works out a current TLC's order of strings, so that no jar can change it.

TLC numbers each text when it first meets it, and orders strings by those numbers. It meets the
values of the `.cfg` file first. Then SANY reads every module, which numbers each identifier and
numeral. String literals come last, so `"done"` ranks early if any module has a name `done`.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from schedcheck.tla.scanning import code_only, outline
from schedcheck.tla.sources import Sources
from schedcheck.tla.upstream_names import BUILT_IN, MODULES, ModuleNames

# Only the group is wanted. The rest keeps the letters of `\in` or `WF_` from passing for a name.
_TOKEN = re.compile(r"/\\|\\[a-z]+|\\[AEX]+\b|[WS]F_|(?:\]|>>)_|(\w+|[(),:{}!])")
_NOTHING = ModuleNames("", "", "")


def names_in_order(sources: Sources, literals: Sequence[Sequence[str]]) -> list[str]:
    """Returns the spec's names and strings in TLC's order.

    `literals` has each string's module and text, in the order in which SANY analysed them.
    """
    users = {name for name, module in sources.modules.items() if not module.is_shipped}
    tokens = [name for module in _as_read(sources) for name in module.names.split()]
    own = [text for module, text in literals if module in users]
    return [*dict.fromkeys([*BUILT_IN.split(), *tokens, *own, *(text for _, text in literals)])]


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
