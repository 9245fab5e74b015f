"""Jobs on a Dask cluster. Each goes with its files, and runs there in a process of its own."""

import importlib
import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from schedcheck import machine
from schedcheck.plan.checks import Check
from schedcheck.run import uploads
from schedcheck.run.batches import Batch, Lost
from schedcheck.run.cache import own_digest
from schedcheck.run.workers import Delivery, Running
from schedcheck.tla.errors import InputError, Location

T = TypeVar("T")
_AT = Location("--cluster")
_PATIENCE_SECONDS = 10  # for the scheduler to answer
_IDLE_SECONDS = 60  # with no worker at all
_TICK_SECONDS = 0.1


class _Job(NamedTuple):
    future: Any
    upload: uploads.Upload
    edition: int


class Cluster:
    """A connection to a Dask scheduler. Closing it stops the jobs that still run."""

    def __init__(self, address: str) -> None:
        try:
            dask = importlib.import_module("distributed")
        except ImportError:
            raise InputError("it needs the extra: install schedcheck[dask]", _AT) from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client: Any = dask.Client(
                address, timeout=_PATIENCE_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}", _AT) from None
        self._uploads: dict[int, uploads.Upload] = {}
        self._files: dict[tuple[uploads.Upload, int], Any] = {}  # by edition

    def close(self) -> None:
        self._client.close()

    @property
    def size(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def _upload(self, check: Check) -> uploads.Upload:
        key = id(check.log or check.setup.model)
        if key not in self._uploads:
            self._uploads[key] = uploads.Upload(check)
        return self._uploads[key]

    def _submit(self, batch: Batch[T], upload: uploads.Upload, timeout: float | None) -> _Job:
        key = upload, upload.edition
        if key not in self._files:
            # As a task, not as scattered data, so that it outlives the worker that holds it.
            self._files[key] = self._client.submit(bytes, upload.archive(), pure=False)
        given = own_digest(), self._files[key], uploads.pack(batch, timeout, upload.packages)
        return _Job(self._client.submit(_on_a_worker, *given, pure=False), *key)

    def run_all(
        self,
        batches: Sequence[Batch[T]],
        checks: Sequence[Check],
        timeout: float | None,
        on_tick: Callable[[Running], None],
    ) -> Generator[Delivery[T], None, None]:
        waiting = {
            index: self._submit(batch, self._upload(check), timeout)
            for index, (batch, check) in enumerate(zip(batches, checks, strict=True))
        }
        last_seen = time.monotonic()
        while waiting:
            for index in [index for index, job in waiting.items() if job.future.done()]:
                job = waiting.pop(index)
                answers, imported = _answers(job.future, batches[index].size)
                if job.upload.served(imported, job.edition):
                    yield from ((index, *answer) for answer in answers)
                else:
                    waiting[index] = self._submit(batches[index], job.upload, timeout)
            on_tick({(index, 0): "on the cluster" for index in [*waiting][:2]})
            time.sleep(_TICK_SECONDS)
            if self._client.status == "running" and self._client.nthreads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > _IDLE_SECONDS:
                lost = Lost(f"The cluster has had no worker for {_IDLE_SECONDS} s.")
                for index in waiting:
                    yield from ((index, part, lost, 0.0) for part in range(batches[index].size))
                return


def _answers(future: Any, parts: int) -> tuple[uploads.Answers, set[str]]:
    try:
        return uploads.unpack_answers(future.result())
    except InputError:
        raise
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt):
            raise
        lost = Lost(f"The cluster lost the check: {type(error).__name__}: {error}")
        return [(part, lost, 0.0) for part in range(parts)], set()


def _on_a_worker(digest: str, files: bytes, work: bytes) -> bytes:
    if digest != own_digest():
        raise InputError("a worker has another version of schedcheck", _AT)
    with tempfile.TemporaryDirectory(prefix="schedcheck-") as temporary:
        folder = Path(temporary)
        (folder / "files.tar").write_bytes(files)
        (folder / "work").write_bytes(work)
        distributed = importlib.import_module("distributed")
        worker, log = distributed.get_worker(), folder / "log"
        task = worker.state.tasks[worker.get_current_task()]
        # Dask's workers may not fork.
        command = [sys.executable, "-m", uploads.__name__, temporary, *map(str, _memory_of(worker))]
        with log.open("wb") as errors:
            job = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        with job:
            # Dask cannot stop a task's thread. It only marks the task, once no client wants it,
            # which is so when the client has closed and also when it was killed.
            while job.poll() is None and task.state != "cancelled":
                time.sleep(_TICK_SECONDS)
            job.terminate()
        if not (folder / "answer").exists():
            raise RuntimeError(log.read_text(errors="replace").strip().rpartition("\n")[2])
        return (folder / "answer").read_bytes()


def _memory_of(worker: Any) -> machine.MemoryShare:
    """Each of a Dask worker's threads may run a job, so each job gets an equal share."""
    free, limit = machine.memory_share().whole, worker.memory_manager.memory_limit
    return machine.MemoryShare(min(free, limit or free), 1 / worker.state.nthreads)
