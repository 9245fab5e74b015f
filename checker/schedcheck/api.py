"""Checking a spec from Python."""

import os
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn

import hypothesis

from schedcheck import Error, Violation
from schedcheck.analyses.coverage import CoverageTracker
from schedcheck.conformance.contract import Contract
from schedcheck.conformance.paths.call_graph import call_graph
from schedcheck.conformance.paths.cover import cover
from schedcheck.conformance.replay import replay_saved
from schedcheck.conformance.saved_calls import Saved, SavedCall
from schedcheck.conformance.stacks import own_traceback
from schedcheck.engines.fuzz.machine import Findings, SpecMachine, build_machine
from schedcheck.plan import engines, targets
from schedcheck.plan.checks import Check, Goal
from schedcheck.plan.engines import ENGINE_NAMES, EngineName
from schedcheck.plan.manifest import FILE_NAME
from schedcheck.plan.options import Options
from schedcheck.plan.pipes import PipeCopies
from schedcheck.plan.planner import Planner
from schedcheck.report.stale import remove_summaries
from schedcheck.report.terminal import as_text
from schedcheck.results import Result
from schedcheck.run import runner
from schedcheck.run.pipeline import failure_of_the_driver
from schedcheck.run.workers import PLANNING_RECURSION
from schedcheck.search.reference import DEADLOCK
from schedcheck.tla.errors import CheckerError, InputError, Location, suggestion
from schedcheck.trace.trace import Trace

__all__ = ["Machine", "Result", "Spec", "load"]

_Path = str | os.PathLike[str]
_GRAPH_STATES, _PATH_EXAMPLES, _LONGEST_PATH = 3_000, 40, 50


class Machine(SpecMachine):
    """A Hypothesis state machine with a rule for each action. Subclass `Spec.machine()`."""

    _check: Check

    def __init_subclass__(cls, **named: Any) -> None:
        super().__init_subclass__(**named)
        # That phase traces every line while it shrinks, and then blames one of the checker's.
        usual = cls.TestCase.settings
        phases = [phase for phase in usual.phases if phase is not hypothesis.Phase.explain]
        cls.TestCase.settings = hypothesis.settings(usual, phases=phases)

    def __init__(self) -> None:
        self._contract.use_its_modules()  # another model's may have been loaded since
        super().__init__()

    @property
    def driver(self) -> Any:
        """This run's instance of the driver class."""
        return self._follower.driver

    def _attempt(self, work: Callable[..., None], *args: Any) -> None:
        __tracebackhide__ = True
        try:
            super()._attempt(work, *args)
        except CheckerError as error:
            raise Error(str(error)) from None

    def teardown(self) -> None:
        super().teardown()
        # Hypothesis has no hook after its last run, and one short run may stand still by chance.
        if not (self._findings.coverage.has_moved or sys.exception() or self._can_move()):
            raise Error(f"{self._contract.at}: {self._findings.coverage.why_it_stood_still()}")

    def _fail(self, trace: Trace, error: BaseException | None = None) -> NoReturn:
        __tracebackhide__ = True
        _raise(_violation(self._check, trace, explains_order=False), error)


@contextmanager
def _public_errors() -> Iterator[None]:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), PLANNING_RECURSION))
    try:
        yield
    except CheckerError as error:
        raise Error(str(error)) from None


def _violation(check: Check, trace: Trace, explains_order: bool = True) -> Violation:
    # Swapping steps would run the driver again, many times in each step of shrinking.
    told = trace if explains_order else replace(trace, calls=None)
    result = failure_of_the_driver(replace(check, others=()), told)
    return Violation(as_text(replace(result, confirmed_by=("evaluator", "driver"))))


def _raise(violation: Violation, error: BaseException | None) -> NoReturn:
    """A debugger opens the last frame of what is raised, so the driver's frames go there too."""
    __tracebackhide__ = True
    frames = own_traceback(error) if error else None
    raise violation.with_traceback(frames) from error and error.with_traceback(frames)


class Spec:
    """A model or a `.tla` file, as `load` returns it."""

    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._options = path, options

    def check(
        self,
        engine: EngineName | None = None,
        *,
        invariant: str | None = None,
        depth: int | None = None,
        seed: int = 0,
        examples: int | None = None,
        steps: int | None = None,
        timeout: float | None = None,
        workers: int | None = None,
    ) -> list[Result]:
        """What `schedcheck check` does. A failure is a result that is not `ok`."""
        remove_summaries(self._options.out)
        if engine not in (None, *ENGINE_NAMES):
            raise Error(f"there is no engine {engine}.{suggestion(str(engine), ENGINE_NAMES)}")
        options = replace(
            self._options,
            engine=engines.BY_NAME[engine] if engine else None,
            invariants=() if invariant is None else (invariant,),
            depth=depth,
            seed=seed,
            examples=examples,
            steps=steps,
            timeout=timeout,
            workers=workers,
        )
        with _public_errors():
            return runner.run([str(self._path)], options, is_quiet=True)

    def _on_the_driver(self, invariant: str | None) -> tuple[Check, Contract]:
        is_deadlock = invariant == DEADLOCK
        invariants = () if is_deadlock or invariant is None else (invariant,)
        options = replace(self._options, engine=engines.HYPOTHESIS, invariants=invariants)
        planner = Planner(targets.load(self._path), options)
        setup = planner.only_setup("a driver")
        goal = Goal("holds", deadlock=True) if is_deadlock else planner.goals(setup)[-1]
        others = planner.check(setup, engines.HYPOTHESIS, goal).others
        check = Check(setup, engines.HYPOTHESIS, goal, options, others=others)
        setup.evaluator.check_assumptions()
        return check, Contract(setup, options, check.properties)

    def machine(self, invariant: str | None = None) -> type[Machine]:
        """It checks conformance, and the properties that should hold or else `invariant`."""
        with _public_errors():
            check, contract = self._on_the_driver(invariant)
            with call_graph(contract, _GRAPH_STATES) as graph:
                # With one seed the paths are always the same, as the example database needs.
                paths = cover(contract, graph, 0, _PATH_EXAMPLES, _LONGEST_PATH).paths
            findings = Findings(CoverageTracker(check, contract, counts_branches=False))
        name = "_".join(filter(None, (check.setup.model.name, check.setup.design, "machine")))
        base = type(name.replace("-", "_"), (Machine,), {"_check": check})
        return build_machine(base, contract, check.goal.deadlock, findings, lambda: None, paths)

    def replay(
        self,
        calls: Iterable[Sequence[Any]],
        invariant: str | None = None,
        *,
        loop: Iterable[Sequence[Any]] | None = None,
        saved_with: Mapping[str, str] | None = None,
    ) -> None:
        """Makes calls such as `("Join", 3)` on a new driver. Raises `Violation` if that fails.

        Those of `loop` are then made again and again, and liveness is judged too.
        A call that is not possible in its turn is skipped, but one that no longer fits the spec
        raises `Error`. A generated test gives the constants of its time as `saved_with`.
        """
        __tracebackhide__ = True
        with _public_errors():
            check, contract = self._on_the_driver(invariant)
            saved = Saved(contract.at, check.others, saved_with, is_about_code=invariant is None)
            repeated = None if loop is None else _saved(loop)
            replayed = replay_saved(contract, _saved(calls), check.goal.deadlock, saved, repeated)
            if replayed.trace:
                _raise(_violation(check, replayed.trace), replayed.error)


def _saved(calls: Iterable[Sequence[Any]]) -> list[SavedCall]:
    return [SavedCall(name, args) for name, *args in calls]


def _base_of(target: Path, near: _Path | None) -> Path:
    if near is None or target.is_absolute():
        return Path()
    folders = [*filter(Path.is_dir, (Path(near).resolve(), *Path(near).resolve().parents))]
    has_it = (f for f in folders if (f / target).is_file() or (f / target / FILE_NAME).is_file())
    nearly = (f for f in folders if target.name and any((f / target).glob("*.tla")))
    return next(chain(has_it, nearly), Path())


def load(
    target: _Path,
    *,
    design: str | None = None,
    size: str | None = None,
    config: _Path | None = None,
    constants: Mapping[str, str] | None = None,
    constants_from: _Path | None = None,
    driver: str | type | None = None,
    driver_command: str | Sequence[str] = (),
    jar: _Path | None = None,
    lib: Iterable[_Path] = (),
    out: _Path = Options.out,
    near: _Path | None = None,
) -> Spec:
    """As the options of these names. Paths start at the folder above `near` with the target."""
    base = _base_of(Path(target), near)

    def path(given: _Path | None) -> Path | None:
        return None if given is None else base / given

    options = Options(
        designs=(design,) if design else (),
        size=size,
        config=path(config),
        constants={name: str(text) for name, text in (constants or {}).items()},
        constants_from=path(constants_from),
        driver=driver,
        driver_command=tuple(
            shlex.split(driver_command) if isinstance(driver_command, str) else driver_command
        ),
        jar=path(jar),
        libraries=tuple(base / folder for folder in lib),
        out=Path(out),
        folder=base,
    )
    with _public_errors():
        found = targets.find(os.fspath(target if base == Path() else base / target))
        if len(found) > 1:
            raise InputError("there are several models here. Name one.", Location(str(target)))
        options = PipeCopies(options.out).options(options)
        Planner(targets.load(found[0]), options)
    return Spec(found[0], options)
