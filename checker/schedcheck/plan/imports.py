"""Each model imports its own code, though several share a process and the names of modules."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Self

import schedcheck

_INSTALLED = (
    *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
    *(*site.getsitepackages(), site.getusersitepackages(), schedcheck.__path__[0]),
)
_NEVER_REPLACED = frozenset({*sys.stdlib_module_names, "schedcheck", "__main__"})


@dataclass
class _Imports:
    """Records what one model has imported, and from where."""

    path: list[str]  # It has the model's folders, and those that its code has added.
    loaded: set[str] = field(default_factory=set)  # Its code was the first to import these.
    set_aside: dict[str, ModuleType] = field(default_factory=dict)


class _Switchboard:
    def __init__(self) -> None:
        self.models: dict[tuple[str, ...], _Imports] = {}
        self.current = _Imports([])
        self.added: set[str] = set()  # The checker, and not the user, put these on `sys.path`.

    def switch(self, folders: Sequence[Path]) -> _Imports:
        key = tuple(dict.fromkeys(str(folder.resolve()) for folder in folders))
        before, self.current = self.current, self.models.setdefault(key, _Imports([*key]))
        self._arrange_the_path()
        is_another = before is not self.current
        if clashes := self._clashes():
            # What the last model loaded may hold on to one of those.
            _move(clashes | (before.loaded if is_another else set()), before.set_aside)
        if is_another:
            present = {*sys.modules}
            returning = self.current.set_aside.items()
            sys.modules.update({n: m for n, m in returning if _package(n) not in present})
        self.current.set_aside.clear()
        return self.current

    def _foreign(self) -> set[str]:
        return {e for model in self.models.values() for e in model.path} - {*self.current.path}

    def _arrange_the_path(self) -> None:
        """Another model's folder that the user or pytest has put there stays, but comes last."""
        own = self.current.path
        kept = [entry for entry in sys.path if entry not in self.added]
        self.added |= {*own} - {*kept}  # They stay, since a test may put an old path back.
        last = self._foreign() - {*os.environ.get("PYTHONPATH", "").split(os.pathsep)}
        sys.path[:] = [*own, *sorted((e for e in kept if e not in own), key=last.__contains__)]

    def _clashes(self) -> set[str]:
        """The loaded packages that this model would import from elsewhere, or not at all."""
        foreign = self._foreign()
        beside = {item.stem for entry in self.current.path for item in Path(entry).glob("*")}
        clashes = set()
        for name, file in [*_loaded_files.now().of_packages.items()]:
            package, home = _package(name), _home(name, file)
            if package not in _NEVER_REPLACED and (package in beside or home in foreign):
                first = _first_home(name)
                if first != os.path.realpath(home) and (first or home in foreign):
                    clashes.add(package)
        return clashes


def _package(module: str) -> str:
    return module.partition(".")[0]


def _file_of(module: ModuleType | None) -> str | None:
    file = getattr(module, "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else None


class _LoadedFiles:
    """The file of each loaded module. Thousands are loaded, so only the changes are looked at."""

    def __init__(self) -> None:
        self._modules: dict[str, ModuleType] = {}
        self.of_packages: dict[str, str] = {}  # or of its modules, if a package has no file
        self.own: dict[str, Path] = {}

    def now(self) -> Self:
        earlier, modules = self._modules, sys.modules.copy()
        if modules != earlier:
            self._modules = modules
            replaced = [name for name, module in modules.items() if earlier.get(name) is not module]
            for name in (*(earlier.keys() - modules.keys()), *replaced):
                self._update(name)
        return self

    def _update(self, name: str) -> None:
        self.of_packages.pop(name, None)
        self.own.pop(name, None)
        if file := _file_of(self._modules.get(name)):
            if "." not in name or not _file_of(self._modules.get(_package(name))):
                self.of_packages[name] = file
            if is_own(file) and not name.endswith("main__"):
                self.own[name] = Path(file)


_loaded_files = _LoadedFiles()


def _home(module: str, file: str) -> str:
    """Returns the entry of the import path that a module came from."""
    for _ in range(module.count(".") + 1 + file.endswith("__init__.py")):
        file = os.path.dirname(file)
    return file


def _first_home(module: str) -> str | None:
    """The entry that it would come from now."""
    *namespaces, name = module.split(".")
    for entry in sys.path:
        found = PathFinder.find_spec(name, [os.path.join(entry, *namespaces)])
        if found and found.origin:
            return os.path.realpath(entry)
    return None


def _move(packages: set[str], to: dict[str, ModuleType]) -> None:
    for name in [name for name in sys.modules if _package(name) in packages]:
        to[name] = sys.modules.pop(name)


_switchboard = _Switchboard()


def switch_to(folders: Sequence[Path]) -> None:
    """From now on, an import finds what it would in a process that had seen no other model."""
    _switchboard.switch(folders)


@contextmanager
def loading_from(folders: Sequence[Path]) -> Iterator[None]:
    """Switches to a model, and notes what its code adds to the path and imports."""
    model = _switchboard.switch(folders)
    path, modules = {*sys.path}, {*sys.modules}
    try:
        yield
    finally:
        added = {*sys.path} - path
        model.path = [e for e in dict.fromkeys(sys.path) if e in added or e in model.path]
        _switchboard.added |= added
        new = (name for name, _ in own_modules() if _package(name) not in modules)
        model.loaded.update(map(_package, new))


def is_own(file: str) -> bool:
    """Whether it is the user's, and no part of Python's installation."""
    return not file.startswith(_INSTALLED)


def own_modules() -> list[tuple[str, Path]]:
    """Returns the user's modules that are loaded, each with its file."""
    return [*_loaded_files.now().own.items()]
