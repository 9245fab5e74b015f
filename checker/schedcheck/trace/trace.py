"""The one type of counterexample, which every engine gives."""

from dataclasses import dataclass

from schedcheck.backends.python.step import Action, Step
from schedcheck.foreign.matching import Difference
from schedcheck.tla.values import State

CONFORMANCE = "Conformance"


@dataclass(frozen=True)
class Departure:
    """How code left the spec, in the last step of a trace."""

    cause: str
    differences: tuple[Difference, ...] = ()
    stack: str = ""
    is_hang: bool = False  # Running it again is then slow.
    is_crash: bool = False


@dataclass(frozen=True)
class Trace:
    """A run that the evaluator has confirmed, and the property that it breaks."""

    property: str
    steps: tuple[Step, ...]  # The first holds the initial state, and no action.
    loop: int | None = None  # The state with this number follows the last one, forever.
    departure: Departure | None = None
    calls: tuple[Action, ...] | None = None  # These were made on a driver, if one was running.
    diagnosis: str = ""  # This is that driver's own account of the last state.

    def states(self) -> list[State]:
        return [step.state for step in self.steps]
