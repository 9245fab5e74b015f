"""A counterexample."""

from dataclasses import dataclass

from schedcheck.backends.python.evaluator import Action, Step
from schedcheck.foreign.matching import Difference
from schedcheck.tla.values import State

CONFORMANCE = "Conformance"


@dataclass(frozen=True)
class Departure:
    """How code left the spec, in the last step of a trace."""

    cause: str
    differences: tuple[Difference, ...] = ()
    stack: str = ""
    is_hang: bool = False  # so that running it again is slow
    is_crash: bool = False


@dataclass(frozen=True)
class Trace:
    property: str
    steps: tuple[Step, ...]  # the first holds the initial state, and no action
    loop: int | None = None  # the state that follows the last one, again and again
    departure: Departure | None = None
    calls: tuple[Action, ...] | None = None  # what a driver was asked, if one was running
    diagnosis: str = ""  # that driver's own account of the last state

    def states(self) -> list[State]:
        return [step.state for step in self.steps]
