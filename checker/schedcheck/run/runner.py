"""A whole run, from targets to reports.

It plans the checks, takes them through `RUN_STAGES`, and writes the files. That list is the whole
way from a plan to the results. Its first stage is `pipeline.STAGES` for each check, and the others
need all the results at once.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Final

from schedcheck.explain.narration import Narrator
from schedcheck.plan import engines, targets
from schedcheck.plan.checks import Check
from schedcheck.plan.options import Options
from schedcheck.plan.planner import Planner
from schedcheck.records import replace
from schedcheck.report.files import ReportFolder
from schedcheck.report.progress import ProgressDisplay
from schedcheck.report.stale import remove_summaries, report_folder
from schedcheck.results import Outcome, Result
from schedcheck.run.building import building_trees
from schedcheck.run.execution import Answer, execute
from schedcheck.run.omissions import omissions
from schedcheck.run.pool import Pool
from schedcheck.run.repeats import without_repeats
from schedcheck.run.warnings import vacuous_parts, with_warnings
from schedcheck.tla.errors import InputError, Location, full_disk

Entry = Check | Result  # A result stands in for what could not be planned.


class Plan:
    """Gathers a run's checks in order. Each command fills it in through one of its methods."""

    def __init__(self, options: Options, display: ProgressDisplay) -> None:
        self._options = options
        self._display = display
        self._model_file: str | None = None  # This one is being planned.
        self.entries: list[Entry] = []

    @contextmanager
    def _attempt(self, model: str, design: str | None = None) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            outcome, options = Outcome.of_failure(error), self._options
            engine = (options.engine or engines.EXPLORE).name
            failure = Result(model, design, options.size, engine, outcome.verdict)
            failure = replace(failure, message=outcome.message, at=outcome.at)
            self.entries.append(replace(failure, model_file=self._model_file))

    def add(self, target: str, planning: "Planning", seen: set[Path]) -> None:
        self._model_file = None
        with self._attempt(Path(target).stem or target):
            for path in targets.find(target):
                if targets.identity(path) not in seen:
                    seen.add(targets.identity(path))
                    self._model_file = str(path)
                    self._display.update(0, 0, [f"parsing {targets.name_of(path)}"])
                    with self._attempt(targets.name_of(path)):
                        planning(self, targets.load(path))

    def designs(self, model: targets.Model) -> None:
        planner = Planner(model, self._options)
        planned, narrated = len(self.entries), set[Hashable]()
        for design in planner.designs:
            with self._attempt(model.name, design):
                checks = planner.checks(design)
                if planner.form(design) not in narrated:
                    Narrator(planner.setup(design))  # A mistake in `[actions]` fails here, early.
                    narrated.add(planner.form(design))
                self.entries += checks
        if len(self.entries) == planned:
            cause = (
                f"nothing to check: the driver implements only {model.manifest.driver.implements}"
            )
            raise InputError(cause, model.manifest.place("driver", "implements"))

    def logs(self, model: targets.Model, logs: Sequence[Path], merge: bool = False) -> None:
        for log, *merged in [logs] if merge else zip(logs):
            self._display.update(0, 0, [f"reading {log}"])
            with self._attempt(model.name, next(iter(self._options.designs), None)):
                self.entries.append(Planner(model, self._options, log).check_of_log(log, *merged))

    def saved_trace(self, model: targets.Model, trace: Path) -> None:
        from schedcheck.engines.replay import plan_replay  # The drivers are slow to load.

        if self.entries:
            raise InputError("replay needs a target with one model", Location(str(model.folder)))
        self.entries.append(plan_replay(model, trace, self._options))


Planning = Callable[[Plan, targets.Model], None]
Execution = Callable[[Sequence[Entry], Pool], list[Answer]]


def plan(
    target_names: Sequence[str],
    options: Options,
    display: ProgressDisplay,
    planning: Planning = Plan.designs,
) -> list[Entry]:
    found, seen = Plan(options, display), set[Path]()
    for target in target_names:
        building_trees(partial(found.add, target, planning, seen))
    return found.entries


@dataclass
class RunState:
    """Carries a run from one stage to the next."""

    options: Options
    entries: Sequence[Entry]
    execution: Execution
    is_the_gate: bool
    answers: list[Answer] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)

    @property
    def checks(self) -> list[Check]:
        return [entry for entry in self.entries if isinstance(entry, Check)]


def answer(state: RunState, pool: Pool) -> None:
    """Takes each check through `pipeline.STAGES`, in the pool's processes."""
    state.answers = state.execution(state.entries, pool)


def merge_repeats(state: RunState, _: Pool) -> None:
    """Keeps one of the failures that have the same cause."""
    state.results = without_repeats(state.answers)


def warn(state: RunState, pool: Pool) -> None:
    """Adds the warnings about a whole model: what was not checked, and what never happens."""
    results, checks = state.results, state.checks
    vacuous = vacuous_parts(results, checks, pool) if state.is_the_gate else ()
    state.results = with_warnings(results, [*omissions(results, checks), *vacuous])


RUN_STAGES: Final = (answer, merge_repeats, warn)


def run(
    target_names: Sequence[str],
    options: Options,
    planning: Planning = Plan.designs,
    execution: Execution = execute,
    is_the_gate: bool = True,
    is_quiet: bool = False,
) -> list[Result]:
    with ProgressDisplay(is_quiet) as display:
        entries = plan(target_names, options, display, planning)
        results = _results(RunState(options, entries, execution, is_the_gate), display)
    try:
        return ReportFolder(options).write(results)
    except InputError as error:
        # Those that were written do not have this error.
        remove_summaries(report_folder(options.out, options.command))
        return [*results, Result("reports", message=str(error))]


def _results(state: RunState, display: ProgressDisplay) -> list[Result]:
    try:
        with Pool(state.options, display) as pool:
            for stage in RUN_STAGES:
                stage(state, pool)
    except InputError as error:  # The checks could not be sent to where they run.
        place = "cluster" if state.options.cluster else "workers"
        return [Result(place, message=str(error), at=error.at)]
    except OSError as error:
        if not (message := full_disk(error)):
            raise
        return [Result("workers", message=message)]
    return state.results
