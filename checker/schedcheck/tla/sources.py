"""Finding the modules that a spec needs, so that tools see those files and no others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from schedcheck.tla.community import OWN_MODULES, with_overrides
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.files import read_text, shown
from schedcheck.tla.literals import comment_end

_HEADER = re.compile(r"(?<!-)-{4,}+\s*MODULE\s+(\w+)")
_NOT_CODE = re.compile(r'\(\*|\\\*[^\n]*|"(?:[^"\\\n]|\\.)*"?')
_STRUCTURE = re.compile(
    rf"{_HEADER.pattern}|(={{4,}})|\bEXTENDS\s+(\w+(?:\s*,\s*\w+)*)|\bINSTANCE\s+(\w+)"
)


@dataclass(frozen=True)
class Module:
    file: str
    text: str
    # For generated text: the first line of each passage, and where the user wrote it.
    origins: tuple[tuple[int, Location], ...] = ()


@dataclass(frozen=True)
class Sources:
    """A root module and all that it imports, except the modules inside the jar."""

    root: str
    modules: dict[str, Module] = field(default_factory=dict)

    def stage(self, folder: Path) -> None:
        # A class file or a jar beside the user's spec would be loaded as code.
        for name, module in self.modules.items():
            (folder / f"{name}.tla").write_text(module.text, encoding="utf-8")

    def words(self) -> set[str]:
        """Every identifier outside comments and strings."""
        code = (_code_only(module.text, 0) for module in self.modules.values())
        return {word for text in code for word in re.findall(r"\w+", text)}

    def locate(self, module: str, *span: int) -> Location:
        """Where the user can find a span that a tool reported."""
        found = self.modules.get(module)
        if found is None:
            return Location(f"{module}.tla", *span)
        for first_line, origin in reversed(found.origins):
            if not span or span[0] >= first_line:
                return origin
        return Location(found.file, *span)

    def quote(self, at: Location) -> str | None:
        """The text of a span, with its indentation kept relative to its start."""
        module = next((item for item in self.modules.values() if item.file == at.file), None)
        if module is None or not at.end_line:
            return None
        # SANY counts a tab as reaching the next multiple of eight columns.
        lines = [line.expandtabs() for line in module.text.split("\n")[at.line - 1 : at.end_line]]
        lines[-1] = lines[-1][: at.end_column]
        lines[0] = " " * (at.column - 1) + lines[0][at.column - 1 :]
        margin = min(len(line) - len(line.lstrip()) for line in lines if line.strip())
        return "\n".join(line[margin:].rstrip() for line in lines).lstrip()


def gather(root: Path, libraries: Sequence[Path], in_jar: frozenset[str]) -> Sources:
    """Modules are looked for beside the root, in the libraries, then in the jar."""
    sources = Sources(root.stem)
    pending = [root]
    while pending:
        path = pending.pop()
        if path.stem in sources.modules:
            continue
        text = read_text(path)
        if path is not root and path.parent != OWN_MODULES:
            text = with_overrides(path.stem, text, _code_only(text, 0))
        module = sources.modules[path.stem] = Module(shown(path), text)
        for name, at in _imports(module, path.stem):
            found = _find(name, [root.parent, *libraries])
            if found is None and name in in_jar:
                continue
            found = found or _find(name, [OWN_MODULES])
            if found is None:
                raise InputError(
                    f"cannot find module {name}. Put {name}.tla beside the spec, name its "
                    "folder with --lib, or give a jar that has it with --jar.",
                    at,
                )
            pending.append(found)
    return sources


def _find(name: str, folders: Sequence[Path]) -> Path | None:
    return next((path for folder in folders if (path := folder / f"{name}.tla").is_file()), None)


def _imports(module: Module, expected_name: str) -> list[tuple[str, Location]]:
    header = _HEADER.search(module.text)
    if header is None:
        raise InputError(f"no `---- MODULE {expected_name} ----` line", Location(module.file, 1))

    def place(offset: int) -> Location:
        return Location(module.file, module.text.count("\n", 0, offset) + 1)

    if header[1] != expected_name:
        cause = f"the module is named {header[1]}, so its file must be {header[1]}.tla"
        raise InputError(cause, place(header.start()))
    imports: list[tuple[str, Location]] = []
    nested = set()
    depth = 0
    for match in _STRUCTURE.finditer(_code_only(module.text, header.start()), header.start()):
        if match[1]:
            depth += 1
            nested.add(match[1])
        elif match[2]:
            depth -= 1
            if depth == 0:
                break
        else:
            names = re.findall(r"\w+", match[3] or match[4])
            imports += [(name, place(match.start())) for name in names]
    return [(name, at) for name, at in imports if name not in nested]


def _code_only(text: str, start: int) -> str:
    """The text with its comments and strings blanked, at the same offsets."""
    parts = [text[:start]]
    position = start
    while match := _NOT_CODE.search(text, position):
        end = (comment_end(text, match.start()) or len(text)) if match[0] == "(*" else match.end()
        parts += [text[position : match.start()], " " * (end - match.start())]
        position = end
    return "".join([*parts, text[position:]])
