"""A job and its files, packed for another machine. Run as a module, this opens and runs one."""

import io
import os
import pickle
import sys
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from schedcheck.drivers import files
from schedcheck.drivers.contract import Contract
from schedcheck.model.checks import Check
from schedcheck.model.targets import files_under
from schedcheck.results import Progress
from schedcheck.run.batches import Batch, Lost, of_one
from schedcheck.run.workers import PLANNING_RECURSION, run_all
from schedcheck.tla.errors import CheckerError, InputError, Location
from schedcheck.tla.files import MAX_DATA_BYTES, MIRROR, shown
from schedcheck.tla.jvm.jar import embedded_jar
from schedcheck.tla.jvm.lifetime import die_with

_EMBEDDED_JAR = "the embedded jar"


def _imported_by_the_driver(check: Check, _: Progress) -> list[Path]:
    """Whole packages, since code may import more as it runs."""
    with suppress(CheckerError):  # for the check to report
        Contract(check.setup, check.options, ())
    tops = (file for name, file in files.loaded_modules() if "." not in name and name != "schedref")
    return [file.parent if file.stem == "__init__" else file for file in tops]


def _needed(check: Check) -> Iterator[Path]:
    model = check.setup.model
    if check.setup.jar.path != embedded_jar().resolve():
        yield check.setup.jar.path
    yield from [check.log] if check.log else []
    if not model.is_bare:
        # Hidden files may hold secrets.
        yield from (file for file in files_under(model.folder) if file.name[0] != ".")
    if check.has_driver:
        yield from files.program_files(check)
        batch = of_one(partial(_imported_by_the_driver, check))
        ((_, _, found, _),) = run_all([batch], None, lambda _: None)
        for path in () if isinstance(found, Lost) else found:
            yield from files_under(path) if path.is_dir() else [path]


def files_of(check: Check) -> bytes:
    """Under their absolute paths, so that every path between them stays true."""
    paths, archive = (
        {Path(os.path.abspath(path)) for path in _needed(check) if path.is_file()},
        io.BytesIO(),
    )
    if sum(path.stat().st_size for path in paths) > MAX_DATA_BYTES:
        cause = f"its files come to over {MAX_DATA_BYTES >> 20} MB, too much to send to a cluster"
        raise InputError(cause, Location(shown(check.setup.model.folder)))
    with tarfile.open(fileobj=archive, mode="w:gz", dereference=True) as tar:
        for path in sorted(paths):
            tar.add(path)
    return archive.getvalue()


class _Packer(pickle.Pickler):
    def persistent_id(self, item: object) -> str | None:
        if not isinstance(item, Path):
            return None
        return _EMBEDDED_JAR if item == embedded_jar().resolve() else os.path.abspath(item)


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, name: str) -> Path:
        return embedded_jar() if name == _EMBEDDED_JAR else Path(os.environ[MIRROR] + name)


def pack(batch: Batch[Any], timeout: float | None) -> bytes:
    packed = io.BytesIO()
    _Packer(packed).dump(
        (replace(batch, prepare=None), timeout, Path.cwd(), [*map(Path, sys.path)])
    )
    return packed.getvalue()


def unpack_answers(packed: bytes) -> list[tuple[int, Any, float]]:
    answers: list[tuple[int, Any, float]] = pickle.loads(packed)
    return answers


def _main(folder: Path) -> None:
    die_with(os.getppid())
    sys.setrecursionlimit(PLANNING_RECURSION)
    os.environ[MIRROR] = str(folder / "mirror")
    with tarfile.open(folder / "files.tar") as tar:
        tar.extractall(folder / "mirror", filter="data")
    with (folder / "work").open("rb") as packed:
        batch, timeout, here, import_path = _Unpacker(packed).load()
    here.mkdir(parents=True, exist_ok=True)
    os.chdir(here)
    sys.path[:0] = [str(path) for path in import_path if path.is_dir()]
    # Each of Dask's threads stands for one core.
    answers = [answer[1:] for answer in run_all([batch], timeout, lambda _: None, cores=1)]
    (folder / "answer").write_bytes(pickle.dumps(answers))


if __name__ == "__main__":
    _main(Path(sys.argv[1]).resolve())
