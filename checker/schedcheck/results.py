"""What an engine finds, and what the user is told."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, fields
from itertools import takewhile
from typing import Any, Literal

from schedcheck.explain.story import Story
from schedcheck.tla.errors import CheckerError, Location, OutOfResources, Unsupported
from schedcheck.trace.trace import Trace

Verdict = Literal["holds", "bounded", "violated", "reached", "unknown", "unsupported", "error"]
CrossCheck = Literal["full", "partial", "none"]
Explorer = Literal["native", "tlc", "evaluator"]
Progress = Callable[[str], None]


@dataclass(frozen=True)
class Coverage:
    """Whether a fuzz run hit each."""

    actions: dict[str, bool]
    branches: dict[str, bool]  # by file, line and column
    reaches: dict[str, bool]


@dataclass(frozen=True)
class Usage:
    """Which of a design's actions and implications came into play."""

    used: tuple[Location, ...]
    idle: tuple[tuple[Location, str], ...]  # each with the words for it


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    message: str = ""
    trace: Trace | None = None  # confirmed by the evaluator
    distinct_states: int | None = None
    cross_checked: CrossCheck | None = None
    maximum: int | None = None
    steps: int | None = None  # of a log, whose trace may have more or fewer
    finder: str | None = None  # if the trace is not the engine's own
    coverage: Coverage | None = None
    at: Location | None = None  # of an error
    explored_by: Explorer | None = None
    usage: Usage | None = None  # if every state was explored

    @classmethod
    def of_failure(cls, error: CheckerError) -> "Outcome":
        if isinstance(error, OutOfResources):
            return cls("unknown", str(error))
        return cls(
            "unsupported" if isinstance(error, Unsupported) else "error", str(error), at=error.at
        )


@dataclass(frozen=True)
class Request:
    """What it takes to ask a check's question again."""

    target: str
    invariant: str | None
    settings: dict[str, Any]  # as `schedcheck.load` takes them


@dataclass(frozen=True)
class Result:
    """The fields up to `explored_by` are those of the JSON format."""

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
    warnings: tuple[str, ...] = ()
    coverage: Coverage | None = None
    explored_by: Explorer | None = None

    at: Location | None = None  # of the property, or of what went wrong
    story: Story | None = None
    itf: str | None = None
    about: str = ""
    finder: str | None = None
    log: str | None = None
    note: str = ""  # the part of the message that the story does not tell
    calls: tuple[tuple[Any, ...], ...] | None = None  # that fail on the driver, as plain JSON
    request: Request | None = None
    page: str | None = None
    test: str | None = None
    usage: Usage | None = None

    def subject(self) -> str:
        return " ".join(filter(None, (self.model, self.design, self.log)))

    def engine_name(self) -> str:
        """For people. In JSON, every exhaustive search goes by TLC's name."""
        return "explore" if self.explored_by == "native" else self.engine or ""

    def title(self) -> str:
        return " ".join(filter(None, (self.subject(), self.engine_name(), self.property)))

    def fails(self, strict: bool) -> bool:
        return not self.ok or (strict and self.verdict == "violated" and self.story is not None)

    def as_json(self) -> dict[str, Any]:
        document = {key: getattr(self, key) for key in _IN_JSON}
        return document | {"coverage": self.coverage and asdict(self.coverage)}


_IN_JSON = tuple(takewhile("at".__ne__, (item.name for item in fields(Result))))
_STATUS = {"error": 2, "unsupported": 2, "unknown": 3}


def exit_status(results: Iterable[Result], strict: bool) -> int:
    failed = (item for item in results if item.fails(strict))
    return min((_STATUS.get(item.verdict, 1) for item in failed), default=0)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
