"""The one type of counterexample, which every engine gives."""

from typing import NamedTuple

from msgspec import Struct

from schedcheck.backends.python.step import Action, Step
from schedcheck.foreign.matching import Difference
from schedcheck.tla.errors import Location
from schedcheck.tla.values import State
from schedcheck.trace.schedules import ScheduledCalls

CONFORMANCE = "Conformance"


class Departure(Struct, frozen=True):
    """How code left the spec, in the last step of a trace."""

    cause: str
    differences: tuple[Difference, ...] = ()
    stack: str = ""
    is_hang: bool = False  # Running it again is then slow.
    is_crash: bool = False
    is_in_close: bool = False  # It came to light as the driver was closed, after the last step.
    has_overlapped: bool = False  # The driver's last two calls were under way together.


class LogLine(NamedTuple):
    """The line of a log that a step stands for."""

    at: Location
    names_its_action: bool = True  # Otherwise the step is only one that fits the line's state.


class Trace(Struct, frozen=True):
    """A run that the evaluator has confirmed, and the property that it breaks."""

    property: str
    steps: tuple[Step, ...]  # The first holds the initial state, and no action.
    loop: int | None = None  # The state with this number follows the last one, forever.
    departure: Departure | None = None
    calls: tuple[Action, ...] | None = None  # These were made on a driver, if one was running.
    # These are the same calls with their schedules, if any was not the default one.
    scheduled: tuple[ScheduledCalls[Action], ...] = ()
    diagnosis: str = ""  # This is that driver's own account of the last state.
    is_flaky: bool = False  # The driver did not behave the same way on the same calls.
    # A log's trace has an entry here for each of `steps`. It is None for a step with no line.
    lines: tuple[LogLine | None, ...] = ()

    def scheduled_calls(self) -> tuple[ScheduledCalls[Action], ...]:
        """Returns all that it takes to make the driver's calls again."""
        return self.scheduled or tuple(ScheduledCalls((call,)) for call in self.calls or ())

    def states(self) -> list[State]:
        return [step.state for step in self.steps]
