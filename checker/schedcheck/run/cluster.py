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
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.run import uploads
from schedcheck.run.cache import own_digest
from schedcheck.run.jobs import Job, Lost
from schedcheck.run.workers import Delivery, Running
from schedcheck.tla.errors import InputError, Location

T = TypeVar("T")
_AT = Location("--cluster")
_TICK_SECONDS = 0.1


class _Submission(NamedTuple):
    """A job that was sent to the cluster, with the edition of the files that went with it."""

    future: Any
    upload: uploads.Upload
    edition: int


class Cluster:
    """Sends jobs to a Dask scheduler. Closing it stops the jobs that still run."""

    def __init__(self, address: str) -> None:
        try:
            dask = importlib.import_module("distributed")
        except ImportError:
            raise InputError("it needs the extra: install schedcheck[dask]", _AT) from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client: Any = dask.Client(
                address, timeout=LIMITS.running.connecting_seconds, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}", _AT) from None
        self._uploads: dict[int, uploads.Upload] = {}
        self._files: dict[
            tuple[uploads.Upload, int], Any
        ] = {}  # An upload's files are sent once for each edition.

    def close(self) -> None:
        self._client.close()

    @property
    def size(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def _upload(self, check: Check | None) -> uploads.Upload:
        assert check, "a job for a cluster names the check whose files it needs"
        key = id(check.log or check.setup.model)
        if key not in self._uploads:
            self._uploads[key] = uploads.Upload(check)
        return self._uploads[key]

    def _submit(self, job: Job[T], timeout: float | None) -> _Submission:
        upload = self._upload(job.check)
        key = upload, upload.edition
        if key not in self._files:
            # As a Dask task, and not as scattered data, it outlives the worker that holds it.
            self._files[key] = self._client.submit(bytes, upload.archive(), pure=False)
        given = own_digest(), self._files[key], uploads.pack(job, timeout, upload.packages)
        return _Submission(self._client.submit(_on_a_worker, *given, pure=False), *key)

    def run_all(
        self, jobs: Sequence[Job[T]], timeout: float | None, on_tick: Callable[[Running], None]
    ) -> Generator[Delivery[T], None, None]:
        waiting = {index: self._submit(job, timeout) for index, job in enumerate(jobs)}
        patience = LIMITS.running.idle_cluster_seconds
        last_seen = time.monotonic()
        while waiting:
            for index in [index for index, sent in waiting.items() if sent.future.done()]:
                sent = waiting.pop(index)
                answers, imported = _answers(sent.future, jobs[index].parts)
                if sent.upload.served(imported, sent.edition):
                    yield from ((index, *answer) for answer in answers)
                else:
                    waiting[index] = self._submit(jobs[index], timeout)
            on_tick({(index, 0): "on the cluster" for index in [*waiting][:2]})
            time.sleep(_TICK_SECONDS)
            if self._client.status == "running" and self._client.nthreads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > patience:
                lost = Lost(f"The cluster has had no worker for {patience} s.")
                for index in waiting:
                    yield from ((index, part, lost, 0.0) for part in jobs[index].parts)
                return


def _answers(future: Any, parts: range) -> tuple[uploads.Answers, set[str]]:
    try:
        return uploads.unpack_answers(future.result())
    except InputError:
        raise
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt):
            raise
        lost = Lost(f"The cluster lost the check: {type(error).__name__}: {error}")
        return [(part, lost, 0.0) for part in parts], set()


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
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        with process:
            # Dask cannot stop a task's thread. It only marks the task, once no client wants it,
            # which is so when the client has closed and also when it was killed.
            while process.poll() is None and task.state != "cancelled":
                time.sleep(_TICK_SECONDS)
            process.terminate()
        if not (folder / "answer").exists():
            raise RuntimeError(log.read_text(errors="replace").strip().rpartition("\n")[2])
        return (folder / "answer").read_bytes()


def _memory_of(worker: Any) -> machine.MemoryShare:
    """Each of a Dask worker's threads may run a job, so each job gets an equal share."""
    free, limit = machine.memory_share().whole, worker.memory_manager.memory_limit
    return machine.MemoryShare(min(free, limit or free), 1 / worker.state.nthreads)
