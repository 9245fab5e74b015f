"""This module finds the modules that a spec needs, so that SANY and TLC see no other files."""

import re
from collections.abc import Sequence
from pathlib import Path

from schedcheck.records import replace
from schedcheck.tla.community import OWN_MODULES, has_overrides, with_overrides
from schedcheck.tla.effects import WITH_EFFECTS
from schedcheck.tla.errors import InputError, Location, suggestion
from schedcheck.tla.files import read_text, shown
from schedcheck.tla.scanning import HEADER, appended_module, code_only, line_of, outline
from schedcheck.tla.sources import Module, Sources

PARTS = Path(__file__).parent / "parts"


def gather(root: Path, libraries: Sequence[Path], in_jar: frozenset[str]) -> Sources:
    """Modules are looked for beside the root, in its file, in the libraries, then in the jar.

    The modules that ship come last, so a user's own module of the same name is always preferred.
    """
    first, folders = _read(root), [root.parent, *libraries]
    sources, pending = Sources(root.stem, {root.stem: first}), [first]
    while pending:
        importer = pending.pop()
        for name, offset in outline(importer.text)[0]:
            if name in sources.modules:
                continue
            found = (
                _in_a_folder(name, folders[:1])
                or _in_a_file(name, [importer, first])
                or _in_a_folder(name, folders[1:])
            )
            # The shipped copy is preferred to the jar's if the module has effects to remove, or if
            # its text gives other results than its Java code.
            is_ours_wanted = name in WITH_EFFECTS or has_overrides(name)
            if found is None and name in in_jar and not is_ours_wanted:
                continue
            found = found or _shipped(name)
            if found is None:
                raise _missing(
                    name, importer.locate(line_of(importer.text, offset)), folders, in_jar
                )
            sources.modules[name] = found
            pending.append(found)
    for module in sources.modules.values():
        _refuse_a_variable_of_a_part(module, sources)
    return sources


def _refuse_a_variable_of_a_part(module: Module, sources: Sources) -> None:
    """SANY would take the two declarations as one variable, which is seldom what was meant."""
    for name in _listed("EXTENDS", module):
        if (part := sources.modules.get(name)) and part.is_part:
            for variable, offset in _listed("VARIABLES?", module).items():
                if variable in _listed("VARIABLES?", part):
                    cause = f"{name} has a variable {variable}. Use that one, or rename yours."
                    raise InputError(cause, module.locate(line_of(module.text, offset)))


def _listed(keyword: str, module: Module) -> dict[str, int]:
    """Returns the names that follow the keyword in a file's first module, with their offsets."""
    code = code_only(module.text)[: outline(module.text)[1]]
    lists = re.finditer(rf"\b{keyword}\s+(\w+(?:\s*,\s*\w+)*)", code)
    return {n[0]: each.start(1) + n.start() for each in lists for n in re.finditer(r"\w+", each[1])}


def _in_a_folder(name: str, folders: Sequence[Path]) -> Module | None:
    path = next((path for folder in folders if (path := folder / f"{name}.tla").is_file()), None)
    if path is None:
        return None
    module, part = _read(path), PARTS / path.name
    if part.is_file() and read_text(part) == module.text:  # `init` writes such copies, for TLC.
        return replace(module, is_part=True)
    return with_overrides(name, module)


def _in_a_file(name: str, holders: Sequence[Module]) -> Module | None:
    for holder in holders:
        if (text := appended_module(holder.text, name)) is not None:
            return with_overrides(name, Module(holder.file, text, lines=holder.lines))
    return None


def _shipped(name: str) -> Module | None:
    if (path := OWN_MODULES / f"{name}.tla").is_file():
        return Module(path.name, read_text(path), is_shipped=True)
    if (path := PARTS / f"{name}.tla").is_file():
        return Module(path.name, read_text(path), is_part=True)
    return None


def _missing(
    name: str, at: Location, folders: Sequence[Path], in_jar: frozenset[str]
) -> InputError:
    searched = [*folders, OWN_MODULES, PARTS]
    known = {path.stem for folder in searched for path in folder.glob("*.tla")}
    return InputError(
        f"cannot find module {name}.{suggestion(name, known | in_jar)} Put {name}.tla beside the "
        "spec, name its folder with --lib, or give a jar that has it with --jar.",
        at,
    )


def _read(path: Path) -> Module:
    module = Module(shown(path), read_text(path))
    header = HEADER.search(module.text)
    if header is None:
        raise InputError(f"no `---- MODULE {path.stem} ----` line", module.locate(1))
    if header[1] != path.stem:
        cause = f"the module is named {header[1]}, so its file must be {header[1]}.tla"
        raise InputError(cause, module.locate(line_of(module.text, header.start())))
    return module
