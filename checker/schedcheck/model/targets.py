"""What a TARGET names: built-in models, folders of models, or a bare `.tla` file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from schedcheck.model.manifest import FILE_NAME, Manifest
from schedcheck.tla.errors import InputError, Location, suggestion
from schedcheck.tla.files import shown

_PACKAGE = Path(__file__).resolve().parents[1]
_SKIPPED_FOLDERS = {"node_modules", "site-packages", "__pycache__"}


@dataclass(frozen=True)
class Model:
    """A bare `.tla` file has an empty manifest."""

    name: str
    folder: Path
    manifest: Manifest
    is_bare: bool = False

    @property
    def target(self) -> str:
        """How a command names it."""
        if self.is_bare:
            return shown(self.folder / self.manifest.module)
        is_built_in = built_in_models().get(self.name) == self.folder / FILE_NAME
        return self.name if is_built_in else shown(self.folder)

    def file(self, relative: str, *keys: str) -> Path:
        path = self.folder / relative
        if not path.is_file():
            raise InputError(f"there is no file {shown(path)}", self.manifest.place(*keys))
        return path


def built_in_models() -> dict[str, Path]:
    packaged = _PACKAGE / "models"
    folder = packaged if packaged.is_dir() else _PACKAGE.parents[1] / "spec"
    return {path.parent.name: path for path in sorted(folder.glob(f"*/{FILE_NAME}"))}


def find(target: str) -> list[Path]:
    """The manifests, or the one `.tla` file, that a target names. The user's own come first."""
    path = Path(target)
    if path.is_file() and (path.suffix == ".tla" or path.name == FILE_NAME):
        return [path]
    manifests = [file for file in files_under(path) if file.name == FILE_NAME]
    built_in = built_in_models()
    if manifests or target in built_in:
        return manifests or [built_in[target]]
    if path.is_dir():
        cause = f"no {FILE_NAME} is in or under this folder. To check a bare spec, name its file."
    elif path.exists():
        cause = "a target must be a .tla file, a folder or a built-in model"
    else:
        cause = f"no such file, folder or built-in model.{suggestion(target, built_in)}"
    raise InputError(cause, Location(target))


def files_under(top: Path) -> Iterator[Path]:
    """Leaving out hidden folders, and those of installed packages."""
    for folder, subfolders, files in os.walk(top):
        subfolders[:] = sorted(
            name for name in subfolders if name[0] != "." and name not in _SKIPPED_FOLDERS
        )
        yield from (Path(folder, name) for name in sorted(files))


def name_of(path: Path) -> str:
    return path.stem if path.suffix == ".tla" else path.resolve().parent.name


def load(path: Path) -> Model:
    if path.suffix == ".tla":
        manifest = Manifest(format=1, module=path.name)
        return Model(name_of(path), path.parent, manifest, is_bare=True)
    return Model(name_of(path), path.parent, Manifest.load(path))
