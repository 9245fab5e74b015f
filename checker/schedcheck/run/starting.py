"""Starting a worker's process, by a fork where that is safe and else as a new interpreter.

A forked worker inherits its job. A spawned one reads it from a file, so that the parent need
not wait for it to start. Unlike other children of `multiprocessing`, it does not run the program's
main script again, so a script that calls the API needs no `if __name__ == "__main__"`.
"""

import multiprocessing
import os
import pickle
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from types import ModuleType
from typing import Any

from schedcheck.plan import imports
from schedcheck.records import replace
from schedcheck.run import worker_process
from schedcheck.run.building import building_trees
from schedcheck.run.jobs import JobAttempt
from schedcheck.tla.errors import InputError

_FILE_NAME = "attempt"


def _forks() -> bool:
    """A program that has set another start method has reasons not to be forked.

    `forkserver` is taken for `spawn`, since a worker must be a child of the process that ends it.
    """
    usual = "fork" if sys.platform == "linux" else "spawn"
    return (multiprocessing.get_start_method(allow_none=True) or usual) == "fork"


def process_for(attempt: JobAttempt[Any], pipe: Connection, folder: str) -> BaseProcess:
    context: Any = multiprocessing.get_context("fork" if _forks() else "spawn")
    load = (lambda: attempt) if _forks() else partial(_load, Path(folder, _FILE_NAME))
    process: BaseProcess = context.Process(
        target=worker_process.main, args=(load, pipe, folder, os.getpid())
    )
    return process


def start(process: BaseProcess, attempt: JobAttempt[Any], folder: str) -> None:
    if _forks():
        if attempt.job.prepare:
            building_trees(attempt.job.prepare)
        process.start()
        return
    unprepared = replace(attempt, job=replace(attempt.job, prepare=None))
    Path(folder, _FILE_NAME).write_bytes(_pickled(unprepared))
    with _without_the_main_script(), _holding_signals():
        process.start()


def _load(file: Path) -> JobAttempt[Any]:
    attempt: JobAttempt[Any] = pickle.loads(file.read_bytes())
    return attempt


def _pickled(attempt: JobAttempt[Any]) -> bytes:
    """A driver's class that the worker could not import goes with its code."""
    import cloudpickle  # Only a spawned worker needs it.

    # pytest, for one, may load a module from a file that is not on the import path.
    own = imports.own_modules()
    unreachable = [sys.modules[name] for name, file in own if not _can_be_imported(name, file)]
    registered = cloudpickle.list_registry_pickle_by_value()
    added = {
        m for m in unreachable if sys.modules.get(m.__name__) is m and m.__name__ not in registered
    }
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        pickled: bytes = cloudpickle.dumps(attempt)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"the check cannot be sent to a new process: {error}. If the driver's class is "
            "defined in a script, a test or a function, move it to a module that can be imported."
        ) from None
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)
    return pickled


def _can_be_imported(module: str, file: Path) -> bool:
    """Says whether a new interpreter would look for the module where this one has it."""
    specs = (finder.find_spec(module.partition(".")[0], None) for finder in sys.meta_path)
    spec = next(filter(None, specs), None)
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return any(file.resolve().is_relative_to(Path(place).resolve()) for place in places)


@contextmanager
def _without_the_main_script() -> Iterator[None]:
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


@contextmanager
def _holding_signals() -> Iterator[None]:
    """The new interpreter inherits the mask, so Ctrl-C cannot make it print a stack as it loads."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Starting this would lift the mask.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, worker_process.STOPPING_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
