"""A whole run: from targets to results."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from schedcheck.model import targets
from schedcheck.model.checks import Check
from schedcheck.model.options import Options
from schedcheck.model.plan import Planner
from schedcheck.report.files import ReportFolder
from schedcheck.report.progress import ProgressDisplay
from schedcheck.results import Result
from schedcheck.run.judge import Search, blank_result, describe_failure, engine_of, judge
from schedcheck.run.saved_traces import plan_replay
from schedcheck.run.workers import Lost, run_all
from schedcheck.tla.errors import InputError, Location

Job = tuple[Check, Search]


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
                model, design, options.size, engine, outcome.verdict, message=outcome.message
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
                self.entries += [(check, engine_of(check)) for check in planner.checks(design)]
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
                self.entries.append((check, engine_of(check)))

    def replay(self, traces: Sequence[Path], model: targets.Model) -> None:
        if self.entries:
            raise InputError("replay needs a target with one model", Location(str(model.folder)))
        self.entries.append(plan_replay(model, traces[0], self._options))


def run(target_names: Sequence[str], options: Options, files: Sequence[Path] = ()) -> list[Result]:
    """`files` are the logs to validate, or the trace to replay."""
    with ProgressDisplay() as display:
        plan, seen = _Plan(options, display), set[Path]()
        with_files = plan.validate if options.command == "validate" else plan.replay
        for target in target_names:
            plan.add(target, partial(with_files, files) if files else plan.search, seen)
        return _execute(plan.entries, options, display)


def _execute(
    entries: list[Job | Result], options: Options, display: ProgressDisplay
) -> list[Result]:
    jobs = {index: entry for index, entry in enumerate(entries) if not isinstance(entry, Result)}
    results = [entry if isinstance(entry, Result) else blank_result(entry[0]) for entry in entries]
    positions, done = list(jobs), 0

    def on_tick(details: dict[int, str]) -> None:
        running = [(results[positions[index]], detail) for index, detail in details.items()]
        display.update(done, len(jobs), [f"{r.title()} {detail}".strip() for r, detail in running])

    with closing(
        run_all([partial(judge, *job) for job in jobs.values()], options.timeout, on_tick)
    ) as answers:
        for index, answer, seconds in answers:
            position, done = positions[index], done + 1
            if isinstance(answer, Lost):
                answer = replace(results[position], verdict="unknown", message=answer.cause)
            results[position] = replace(answer, seconds=round(seconds, 2))
    try:
        return ReportFolder(options).write(results)
    except InputError as error:
        return [*results, Result("reports", message=str(error))]
