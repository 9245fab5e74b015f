"""Checking a spec from Python."""

import os
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from schedcheck import Error
from schedcheck.conformance.driver.contract import Contract
from schedcheck.conformance.replaying.replay import replay_saved
from schedcheck.conformance.replaying.saved_calls import Saved, SavedCall, saved_groups
from schedcheck.engines.fuzz.profile import current_profile
from schedcheck.limits import LIMITS
from schedcheck.plan import engines, targets
from schedcheck.plan.checks import Check, Goal
from schedcheck.plan.engines import ENGINE_NAMES, EngineName
from schedcheck.plan.manifest import FILE_NAME
from schedcheck.plan.options import DEFAULT_OUT, Options
from schedcheck.plan.pipes import PipeCopies
from schedcheck.plan.planner import Planner
from schedcheck.records import replace
from schedcheck.report.stale import retire_reports
from schedcheck.results import Result
from schedcheck.run import runner
from schedcheck.search.reference import DEADLOCK
from schedcheck.tla.errors import CheckerError, InputError, Location, suggestion

if TYPE_CHECKING:  # That module loads Hypothesis, which a spec with no driver does not need.
    from schedcheck.stateful import Machine

__all__ = ["Result", "Spec", "load"]

_Path = str | os.PathLike[str]


@contextmanager
def _public_errors() -> Iterator[None]:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), LIMITS.running.planning_recursion))
    try:
        yield
    except CheckerError as error:
        raise Error(str(error)) from None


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
        """Does what `schedcheck check` does. A failure is a result that is not `ok`."""
        retire_reports(self._options.out)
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
            profile=current_profile(),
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

    def machine(self, invariant: str | None = None) -> "type[Machine]":
        """Returns a Hypothesis state machine that holds the driver against the spec.

        It checks conformance, and the properties that should hold or else `invariant`.
        """
        from schedcheck.stateful import machine_for

        with _public_errors():
            return machine_for(*self._on_the_driver(invariant))

    def replay(
        self,
        calls: Iterable[Sequence[Any] | Mapping[str, Any]],
        invariant: str | None = None,
        *,
        loop: Iterable[Sequence[Any]] | None = None,
        saved_with: Mapping[str, str] | None = None,
    ) -> None:
        """Makes calls such as `("Join", 3)` on a new driver. Raises `Violation` if that fails.

        Those of `loop` are then made again and again, and liveness is judged too.
        A call that is not possible in its turn is skipped, but one that no longer fits the spec
        raises `Error`. A generated test gives the constants of its time as `saved_with`.
        It gives calls that had a schedule as a mapping, and other schedules are then tried too.
        """
        __tracebackhide__ = True
        with _public_errors():
            check, contract = self._on_the_driver(invariant)
            saved = Saved(contract.at, check.others, saved_with, is_about_code=invariant is None)
            groups = saved_groups(calls, contract.at)
            repeated = None if loop is None else _saved(loop)
            replayed = replay_saved(contract, groups, check.goal.deadlock, saved, repeated)
            if replayed.trace:
                from schedcheck.stateful import raise_violation

                raise_violation(check, replayed.trace, replayed.error)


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
    out: _Path = DEFAULT_OUT,
    near: _Path | None = None,
) -> Spec:
    """Loads a model or a `.tla` file. The arguments mean what the options of these names do.

    With `near`, relative paths start at the nearest folder at or above it that has the target.
    """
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
