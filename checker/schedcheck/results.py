"""What an engine finds, and what the user is told."""

import builtins
import os
import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

from msgspec import Struct, field, structs

from schedcheck.explain.story import Scene, Story
from schedcheck.records import replace
from schedcheck.search.reference import FailingRun
from schedcheck.tla.errors import CheckerError, Location, OutOfResources, Unsupported, full_disk
from schedcheck.trace.trace import Trace

Verdict = Literal["holds", "bounded", "violated", "reached", "unknown", "unsupported", "error"]
CrossCheck = Literal["full", "partial", "none"]
_R = TypeVar("_R", bound="Result")


class Coverage(Struct, frozen=True):
    """Says of each part of the spec whether a fuzz run came to it."""

    actions: dict[str, bool]
    branches: dict[str, bool]  # A key is a file, a line and a column.
    reaches: dict[str, bool]
    variables: dict[str, bool]  # A variable counts if the driver ever showed it.


class Notice(Struct, frozen=True):
    """A notice is a warning about a place in a file. It changes no verdict."""

    at: Location
    rule: Literal[
        "NeverEnabled",
        "NeverTrue",
        "NotSearched",
        "StaleSurvivor",
        "IgnoredKey",
        "UnknownConstant",
        "InitialStatesOnly",
        "NotChecked",
        "MissingKey",
    ]
    text: str

    def __str__(self) -> str:
        return f"{self.at}: {self.text}"


class Usage(Struct, frozen=True):
    """Says which of a design's actions and implications came into play."""

    used: tuple[Location, ...]
    idle: tuple[Notice, ...]
    states: int
    is_whole: bool = True


class FailedInduction(Struct, frozen=True):
    """This is a counterexample to induction, in words. Its first state need not be reachable."""

    claim: str  # This is what was not shown.
    size: str
    action: str  # It is empty unless a step from the state breaks a property.
    variables: tuple[tuple[str, str, str], ...]  # Each has its value before the step and after it.
    lacking: str  # The proof had rested on this clause, which could not be proved.


class Outcome(Struct, frozen=True):
    """An outcome is an engine's answer to a check, before the later stages have worked on it."""

    verdict: Verdict
    message: str = ""
    trace: Trace | None = None  # The evaluator has confirmed this.
    run: FailingRun | None = None  # This is still to be confirmed.
    distinct_states: int | None = None
    cross_checked: CrossCheck | None = None
    maximum: int | None = None
    steps: int | None = None  # A log has this many, and its trace may have more or fewer.
    finder: str | None = None  # This says who found the trace, if the engine did not.
    coverage: Coverage | None = None
    at: Location | None = None  # It points at an error, or at a log's line that is not allowed.
    engine: str | None = None  # This names the engine that answered, if the check's own could not.
    usage: Usage | None = None  # It is known if every state was explored.
    sample: tuple[Scene, ...] = ()  # `simulate --show` prints this run, which fails nothing.
    ran_out: bool = False  # Time or memory ran out.
    has_searched_loops: bool = False  # Liveness was checked as far as the depth.
    warnings: tuple[Notice, ...] = ()
    failure: str | None = None  # This names a failure of the code, as a manifest would list it.
    is_known: bool = False  # The manifest does list it, so it must occur.
    further: tuple["Outcome", ...] = ()  # Each of these answers gets a result of its own.
    for_all: tuple[str, ...] = ()  # The proof is for every larger value of these constants.
    induction: FailedInduction | None = None
    # The failure is at another size than the check's, where these constants differ.
    constants: dict[str, str] = field(default_factory=dict)

    def lacked_memory(self) -> bool:
        return self.ran_out and "out of memory" in self.message.lower()

    @classmethod
    def of_failure(cls, error: BaseException) -> "Outcome":
        if isinstance(error, OutOfResources | MemoryError):
            return cls("unknown", str(error) or "Out of memory.", ran_out=True)
        if isinstance(error, CheckerError):
            verdict: Verdict = "unsupported" if isinstance(error, Unsupported) else "error"
            return cls(verdict, str(error), at=error.at)
        if message := full_disk(error):
            return cls("error", message)
        if os.environ.get("SCHEDCHECK_DEBUG"):
            traceback.print_exception(error)
        fault = f"A fault in schedcheck itself ({type(error).__name__}: {error})."
        return cls("error", f"{fault} SCHEDCHECK_DEBUG=1 shows where.")


class Found(NamedTuple):
    """A violation that an engine has found, and will shorten or examine before it answers.

    The engine gives this to `progress`. It stands as the answer if the engine then runs out of
    time, raises or crashes. A later one for the same check replaces it.
    """

    outcome: Outcome
    check: int = 0  # This is the index among the checks of `run_together`.


Progress = Callable[[str | Found], None]  # A string says how far the work has come.


class Result(Struct, frozen=True):
    """A result is what the user is told of one check, on the command line and through the API.

    `as_json` lists the fields that are public. The others serve the reports.
    """

    model: str
    design: str | None = None
    size: str | None = None
    engine: str | None = None
    verdict: Verdict = "error"
    property: str | None = None
    ok: bool = False
    steps: int | None = None
    distinct_states: int | None = None
    maximum: int | None = None
    confirmed_by: tuple[str, ...] = ()
    trace: str | None = None
    cross_checked: CrossCheck | None = None
    seconds: float = 0.0
    cached: bool = False
    message: str = ""
    coverage: Coverage | None = None
    race: tuple[str, str] | None = None
    unchecked: tuple[str, ...] = ()  # The engine did not check the liveness of these properties.
    failure: str | None = None  # This names a failure of the code, as a manifest would list it.
    for_all: tuple[str, ...] = ()  # The proof is for every larger value of these constants.

    is_further: bool = False  # Its check has an earlier result.
    notices: tuple[Notice, ...] = ()
    at: Location | None = None  # It points at the property or the error.
    model_file: str | None = None  # It is the manifest or the module.
    about: str = ""  # The manifest describes the design so.
    log: str | None = None
    merged: tuple[str, ...] = ()  # These are one history with `log`.
    asked: tuple[str, ...] = ()  # The check is about these properties.
    sample: tuple[Scene, ...] = ()
    usage: Usage | None = None
    induction: FailedInduction | None = None

    @builtins.property  # A field has taken the name `property`.
    def warnings(self) -> tuple[str, ...]:
        return tuple(map(str, self.notices))

    def __repr__(self) -> str:
        shown = (f"{name}={getattr(self, name)!r}" for name in self.as_json())
        return f"{type(self).__name__}({', '.join(shown)})"

    def subject(self) -> str:
        return " ".join(filter(None, (self.model, self.design, " + ".join(self.logs()))))

    def logs(self) -> tuple[str, ...]:
        return (self.log, *self.merged) if self.log else ()

    def title(self) -> str:
        failure = f"({self.failure})" if self.is_further and self.failure else None
        return " ".join(filter(None, (self.subject(), self.engine, self.property, failure)))

    def fails(self, strict: bool) -> bool:
        return not self.ok

    def extended(self, kind: type[_R], **more: Any) -> _R:
        """Returns this result as one of a subclass, which has `more` fields."""
        return kind(**structs.asdict(self) | more)

    def as_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "design": self.design,
            "size": self.size,
            "engine": self.engine,
            "verdict": self.verdict,
            "property": self.property,
            "ok": self.ok,
            "steps": self.steps,
            "distinct_states": self.distinct_states,
            "maximum": self.maximum,
            "confirmed_by": self.confirmed_by,
            "trace": self.trace,
            "cross_checked": self.cross_checked,
            "seconds": self.seconds,
            "cached": self.cached,
            "message": self.message,
            "warnings": self.warnings,
            "coverage": structs.asdict(self.coverage) if self.coverage else None,
            "race": self.race,
            "unchecked": self.unchecked,
            "failure": self.failure,
            "for_all": self.for_all,
        }


class RerunRequest(Struct, frozen=True):
    """Holds what a command or a generated test needs to ask a check's question again."""

    target: str
    invariant: str | None
    settings: dict[str, Any]  # `schedcheck.load` takes these.
    saved_with: dict[str, str]  # `Spec.replay` takes these values of the constants.


class TracedResult(Result, frozen=True, kw_only=True):
    """This result has a run to show, and the story of that run."""

    story: Story
    itf: str
    finder: str  # A sentence calls the engine by this name.
    note: str  # This is the part of the message that the story does not tell.
    calls: tuple[tuple[Any, ...], ...] | None  # These fail on the driver, and are plain JSON.
    loop: int | None = None  # From this call on, they repeat forever.
    kit_test: str | None = None  # A kit can replay this text.
    request: RerunRequest | None = None
    config: str = ""  # This is the `.cfg` file.
    constants: tuple[str, ...] = ()  # Each has the form `N = 3`.
    page: str | None = None
    test: str | None = None
    is_expected_but_unchecked: bool = False  # Confirming or replaying it was cut short.

    def fails(self, strict: bool) -> bool:
        return not self.ok or (strict and self.verdict == "violated")


class MutantResult(Result, frozen=True, kw_only=True):
    """Says whether any property notices one change to the spec."""

    change: str
    note: str  # It says what came of the change, or why that is right.


class LeftAlone(Result, frozen=True):
    """Stands, in an overview, for a property whose liveness no engine of the run has checked."""


def left_alone(results: Sequence[Result]) -> list[LeftAlone]:
    explored = {result.subject() for result in results if result.engine in ("explore", "tlc")}
    message = "Liveness was not checked. The explorer checks it."
    rows = (
        replace(
            LeftAlone(r.model, r.design, r.size, r.engine, "unknown", name, True, message=message),
            log=r.log,
            merged=r.merged,
        )
        for r in results
        if r.subject() not in explored
        for name in r.unchecked
    )
    return [*dict.fromkeys(rows)]


_STATUS = {"error": 2, "unsupported": 2, "unknown": 3}


def exit_status(results: Iterable[Result], strict: bool) -> int:
    failed = (item for item in results if item.fails(strict))
    return min((_STATUS.get(item.verdict, 1) for item in failed), default=0)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
