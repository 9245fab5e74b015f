"""A job and its files, packed for another machine. Run as a module, this opens and runs one."""

import io
import os
import pickle
import signal
import sys
import tarfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from schedcheck import machine
from schedcheck.conformance.driver import files
from schedcheck.conformance.driver.contract import Contract
from schedcheck.limits import LIMITS
from schedcheck.plan import imports
from schedcheck.plan.checks import Check
from schedcheck.plan.targets import files_under
from schedcheck.records import replace
from schedcheck.results import Progress
from schedcheck.run.jobs import Job, JobAttempt, Lost, Retry
from schedcheck.run.workers import run_all
from schedcheck.tla.errors import CheckerError, InputError, Location
from schedcheck.tla.files import MIRROR, shown
from schedcheck.tla.jvm.jar import embedded_jar
from schedcheck.tla.jvm.lifetime import die_with

_EMBEDDED_JAR = "the embedded jar"
_OURS = {"schedcheck", "schedref"}
Answers = list[tuple[int, Any, float]]


def _places(check: Check, names: Collection[str], _: Progress) -> set[Path]:
    """Finds the user's own packages: those that loading the driver imports, and those named."""
    imports.switch_to([check.setup.model.folder])
    with suppress(CheckerError):  # The check itself meets this error again, and reports it.
        if check.has_driver:
            Contract(check.setup, check.options, ())
    places: list[str] = []
    for name in {*names, *(name.partition(".")[0] for name, _ in imports.own_modules())} - _OURS:
        with suppress(ImportError, ValueError):
            if found := find_spec(name):
                files = [found.origin] if found.origin and found.has_location else []
                places += found.submodule_search_locations or files
    return {Path(os.path.abspath(place)) for place in places if imports.is_own(place)}


class Upload:
    """Holds the files of a model's jobs. It grows when a job turns out to import more."""

    def __init__(self, check: Check) -> None:
        self._check = check
        self._needed_from: dict[str, int] = {}  # Each import is served from this edition on.
        self.packages = self._look_up(()) if check.has_driver else set()
        self.edition = 0

    def _look_up(self, names: Collection[str]) -> set[Path]:
        job = Job.single("imports", partial(_places, self._check, names))
        ((_, _, found, _),) = run_all([job], None, lambda _: None)
        if isinstance(found, Lost):
            cause = f"the code to send to the cluster could not be loaded. {found.cause}"
            raise InputError(cause, Location(shown(self._check.setup.model.folder)))
        return found

    def served(self, imported: Collection[str], edition: int) -> bool:
        """Says whether a job that had this edition got the user's code, and no worker's copy."""
        if names := {*imported} - self._needed_from.keys():
            more = self._look_up(names) - self.packages
            self.packages |= more
            self.edition += bool(more)
            self._needed_from |= dict.fromkeys(names, self.edition)
        return all(self._needed_from[name] <= edition for name in imported)

    def archive(self) -> bytes:
        return _archive(self._check, _needed(self._check, self.packages))


def _needed(check: Check, packages: Iterable[Path]) -> Iterator[Path]:
    model = check.setup.model
    if check.setup.jar.path != embedded_jar().resolve():
        yield check.setup.jar.path
    yield from filter(None, (check.log, *check.merged, check.saved))
    if not model.is_bare:
        # Hidden files may hold secrets.
        yield from (file for file in files_under(model.folder) if file.name[0] != ".")
    yield from files.program_files(check)
    for path in packages:
        yield from files_under(path) if path.is_dir() else [path]


def _archive(check: Check, needed: Iterable[Path]) -> bytes:
    """Packs the files under their absolute paths, so that paths between them stay true."""
    paths = {Path(os.path.abspath(path)) for path in needed if path.is_file()}
    archive = io.BytesIO()
    most = LIMITS.language.data_bytes
    if sum(path.stat().st_size for path in paths) > most:
        cause = f"its files come to over {most >> 20} MB, too much to send to a cluster"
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


def pack(job: Job[Any], timeout: float | None, packages: Iterable[Path]) -> bytes:
    # An editable install may have a finder of its own, and no entry on the path.
    import_path = [*map(Path, sys.path), *sorted({package.parent for package in packages})]
    packed = io.BytesIO()
    _Packer(packed).dump((replace(job, prepare=None), timeout, Path.cwd(), import_path))
    return packed.getvalue()


def unpack_answers(packed: bytes) -> tuple[Answers, set[str]]:
    """Returns the answers, and the packages that the job tried to import."""
    answers, imported = pickle.loads(packed)
    return answers, imported


class _ImportLog:
    """A finder that finds nothing. It writes to a file, since the job runs in other processes."""

    def __init__(self, file: Path) -> None:
        self._descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def find_spec(self, name: str, *_: object) -> None:
        if "." not in name:
            os.write(self._descriptor, f"{name}\n".encode())


def _logging_imports(
    file: Path,
    work: Callable[[JobAttempt[Any]], Iterator[tuple[int, Any | Retry]]],
    attempt: JobAttempt[Any],
) -> Iterator[tuple[int, Any | Retry]]:
    """Runs in each of the job's processes, since a spawned one inherits no finder."""
    sys.meta_path.insert(0, _ImportLog(file))
    return work(attempt)


def _main(folder: Path, memory: machine.MemoryShare) -> None:
    # Leaving `run_all` by an exception ends the job's processes and removes their files.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    machine.assign(memory)
    die_with(os.getppid(), folder)
    sys.setrecursionlimit(LIMITS.running.planning_recursion)
    os.environ[MIRROR] = str(folder / "mirror")
    with tarfile.open(folder / "files.tar") as tar:
        tar.extractall(folder / "mirror", filter="data")
    with (folder / "work").open("rb") as packed:
        job, timeout, here, import_path = _Unpacker(packed).load()
    here.mkdir(parents=True, exist_ok=True)
    os.chdir(here)
    sys.path[:0] = [str(path) for path in import_path if path.is_dir()]
    (imported := folder / "imported").touch()
    job = replace(job, work=partial(_logging_imports, imported, job.work))
    # Each of Dask's threads stands for one core.
    answers = [answer[1:] for answer in run_all([job], timeout, lambda _: None, cores=1)]
    names = {*imported.read_text(encoding="utf-8").split()}
    (folder / "answer").write_bytes(pickle.dumps((answers, names)))


if __name__ == "__main__":
    # A function of `__main__` could not be found by the processes that this one spawns.
    from schedcheck.run import uploads

    uploads._main(
        Path(sys.argv[1]).resolve(), machine.MemoryShare(int(sys.argv[2]), float(sys.argv[3]))
    )
