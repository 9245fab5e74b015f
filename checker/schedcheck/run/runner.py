"""A whole run: from targets to results."""

import gc
import importlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from schedcheck.explain.narration import Narrator
from schedcheck.model import targets
from schedcheck.model.options import Options
from schedcheck.model.plan import Planner
from schedcheck.report import html
from schedcheck.report.files import ReportFolder
from schedcheck.report.progress import ProgressDisplay
from schedcheck.results import Result
from schedcheck.run.execution import Job, execute
from schedcheck.run.judge import describe_failure
from schedcheck.run.pool import Pool
from schedcheck.tla.errors import InputError, Location


class _Plan:
    """The jobs in order, with a result in place of any that could not be planned."""

    def __init__(self, options: Options, display: ProgressDisplay) -> None:
        self._options = options
        self._display = display
        self.entries: list[Job | Result] = []

    @contextmanager
    def _attempt(self, model: str, design: str | None = None) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            outcome, options = describe_failure(error), self._options
            engine = "log" if options.command == "validate" else options.engine or "tlc"
            failure = Result(
                model,
                design,
                options.size,
                "tlc" if engine == "explore" else engine,
                outcome.verdict,
                message=outcome.message,
                at=outcome.at,
            )
            self.entries.append(failure)

    def add(self, target: str, plan: Callable[[targets.Model], None], seen: set[Path]) -> None:
        with self._attempt(Path(target).stem or target):
            for path in targets.find(target):
                if path.resolve() not in seen:
                    seen.add(path.resolve())
                    self._display.update(0, 0, [f"parsing {targets.name_of(path)}"])
                    with self._attempt(targets.name_of(path)):
                        plan(targets.load(path))

    def search(self, model: targets.Model) -> None:
        planner = Planner(model, self._options)
        planned = len(self.entries)
        for design in planner.designs:
            with self._attempt(model.name, design):
                checks = planner.checks(design)
                Narrator(planner.setup(design))  # a mistake in how steps are told fails here, early
                self.entries += map(Job, checks)
        if len(self.entries) == planned:
            cause = (
                f"nothing to check: the driver implements {model.manifest.driver.implements} alone"
            )
            raise InputError(cause, model.manifest.place("driver", "implements"))

    def validate(self, logs: Sequence[Path], model: targets.Model) -> None:
        for log in logs:
            self._display.update(0, 0, [f"reading {log}"])
            with self._attempt(model.name, next(iter(self._options.designs), None)):
                check = Planner(model, self._options, log).check_of_log(log)
                self.entries.append(Job(check))

    def replay(self, traces: Sequence[Path], model: targets.Model) -> None:
        from schedcheck.run.saved_traces import plan_replay  # the drivers are slow to load

        if self.entries:
            raise InputError("replay needs a target with one model", Location(str(model.folder)))
        self.entries.append(Job(*plan_replay(model, traces[0], self._options)))


def plan(
    target_names: Sequence[str],
    options: Options,
    display: ProgressDisplay,
    files: Sequence[Path] = (),
) -> list[Job | Result]:
    """`files` are the logs to validate, or the trace to replay."""
    found, seen = _Plan(options, display), set[Path]()
    with_files = found.validate if options.command == "validate" else found.replay
    with _loading_ahead(options), _without_collecting():
        for target in target_names:
            found.add(target, partial(with_files, files) if files else found.search, seen)
    return found.entries


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Planning builds trees that stay, and the collector would walk them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _loading_ahead(options: Options) -> Iterator[None]:
    """With nothing cached a JVM parses first, and slow imports can go on meanwhile."""
    is_cold = options.cache is None or not options.cache.exists()
    engine = "z3" if options.engine == "z3" else "schedcheck.engines.explore"

    def load() -> None:
        for name in (engine, "rich.console"):
            importlib.import_module(name)
        html.prepare_index()

    thread = threading.Thread(target=load if is_cold else None)
    thread.start()
    try:
        yield
    finally:
        thread.join()


def _carry_out(entries: Sequence[Job | Result], pool: Pool) -> list[Result]:
    if pool.options.command != "mutate":
        return execute(entries, pool)
    from schedcheck.run.mutation import mutate  # slow to load

    return mutate(entries, pool)


def run(
    target_names: Sequence[str],
    options: Options,
    files: Sequence[Path] = (),
    is_quiet: bool = False,
) -> list[Result]:
    with ProgressDisplay(is_quiet) as display:
        entries = plan(target_names, options, display, files)
        try:
            with Pool(options, display) as pool:
                results = _carry_out(entries, pool)
        except InputError as error:  # the cluster
            results = [Result("cluster", message=str(error), at=error.at)]
    try:
        return ReportFolder(options).write(results)
    except InputError as error:
        return [*results, Result("reports", message=str(error))]
