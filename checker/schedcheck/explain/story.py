"""The claims that a report makes about a trace, as data. `report/` turns them into words.

Each claim holds its witness: the numbers of steps of the trace, another run, or the count of a
finished search. A claim that could not be shown is absent.
"""

from typing import Literal, NamedTuple

from msgspec import Struct, field

from schedcheck.tla.errors import Location
from schedcheck.trace.trace import Departure


class Change(NamedTuple):
    """What a step did to a variable or to a part of one. `before` is None if it had no value."""

    name: str
    before: str | None
    after: str

    def __str__(self) -> str:
        if self.before is not None:
            return f"{self.name}: {self.before} -> {self.after}"
        has_verb = " " in self.name.rpartition("]")[2]
        return f"{self.name} {self.after}" if has_verb else f"{self.name} = {self.after}"


class Box(Struct, frozen=True):
    """Part of a model's picture of a state."""

    label: str
    mark: str = ""
    parts: tuple["Box", ...] = ()


class Scene(Struct, frozen=True):
    """One step as a report shows it."""

    action: str
    changes: tuple[Change, ...]
    name: str = ""  # This is the action without its arguments.
    actor: str = ""
    sentence: str = ""
    seconds: int = 0  # This is how long the step took.
    values: tuple[tuple[str, str], ...] = ()  # These are the changed variables, in full.
    picture: Box | None = None
    line: int | None = None  # This is the step's line in a log.
    is_guess: bool = False  # It fits what a log or a driver showed, but neither named it.


class Excerpt(NamedTuple):
    """The text of a definition."""

    at: Location
    text: str


class Fact(NamedTuple):
    """A part of a property, its value, and the step that gave it that value."""

    text: str
    value: str
    since: int | None  # It is None for a constant, or where the step is not known.


class Blame(Struct, frozen=True):
    """The part of a formula that decides its truth, with the values in it."""

    at: Location
    text: str
    is_true: bool  # It is true if it stands under a negation.
    where: tuple[str, ...]  # These are the quantified names, as `x = 1`.
    facts: tuple[Fact, ...] = ()
    step: int | None = None  # This step gave it its truth value.


class Link(NamedTuple):
    """A step wrote these values. Each was read by the property, or by one of the `readers`."""

    step: int
    wrote: tuple[Change, ...]
    readers: tuple[int, ...]


class OtherStep(NamedTuple):
    """A step of another run. `origin` numbers the step of the trace that it repeats."""

    action: str
    sentence: str
    changes: tuple[Change, ...]
    origin: int | None


class PassingRun(Struct, frozen=True):
    """A run that starts as the trace does, and does not fail. It leaves the trace at `start`."""

    start: int
    moves: tuple[OtherStep, ...]  # The first stands in the place of step `start`.
    lost: tuple[int, ...] = ()  # These steps of the trace cannot happen in it.
    loop: int | None = None  # For liveness, the state with this number follows its last one.


class StaleRead(Struct, frozen=True):
    """Step `reader` would have done something else, had it seen these changes.

    Either `writer` made them later, perhaps before `user` read what that step had written. Or they
    come first in the race's other order, and the old values may not yet reflect step `missed`.
    """

    reader: int
    values: tuple[Change, ...]
    writer: int | None = None
    user: int | None = None
    missed: int | None = None


class Race(Struct, frozen=True):
    """Two steps that were possible at once. With the second one first, the run does not fail."""

    first: int
    second: int | None  # It is None for a step that was possible, and is not in the trace.
    due: Scene | None = None  # This is the second step, if it is not in the trace.
    moved: tuple[OtherStep, ...] = ()  # These other steps come before the first one too.
    stale: StaleRead | None = None


class SafeOrder(Struct, frozen=True):
    """With `waiter` held back while one of `awaited` is possible, the property always holds."""

    waiter: str
    awaited: tuple[str, ...]
    states: int = 0
    constants: tuple[tuple[str, str], ...] = ()  # These were lowered, since the model is large.
    is_constrained: bool = False  # The search kept to the `CONSTRAINT` of the `.cfg` file.


class Waiter(Struct, frozen=True):
    """Someone who takes no further step, with what stops that, and what they have taken."""

    who: str  # This is an actor or an action's first argument, and may be empty.
    action: str = ""  # This is impossible in every state of the loop, or in the deadlock.
    guard: Blame | None = None  # This is false in the last state.
    holds: tuple[Fact, ...] = ()


class WayOut(NamedTuple):
    """A step that is possible in a loop and starts a run that passes, and why it is not taken."""

    run: PassingRun
    why: Literal["unfair", "weakly fair", "fair with others"]
    step: int | None = None  # This step disables it, or meets its fairness condition.


class Wait(Struct, frozen=True):
    """What a loop or a deadlock waits for."""

    awaited: tuple[Blame, ...] = ()  # The property promises each, and each is false in the loop.
    waiters: tuple[Waiter, ...] = ()
    ways_out: tuple[WayOut, ...] = ()
    has_fairness: bool = True


class Contrast(Struct, frozen=True):
    """What another design does on the same actions."""

    design: str
    broken: tuple[str, ...] | None  # These properties fail. It is None if nothing could be run.
    is_reached: bool = False  # The trace reaches a predicate, and so does this design.
    step: int | None = None  # This step is the first to give the design other values.
    instead: tuple[Change, ...] = ()  # These go from the trace's values to this design's.
    skipped: tuple[int, ...] = ()  # These steps cannot happen there, and the others go on.


class Story(Struct, frozen=True):
    """A counterexample's steps, and every claim about it."""

    scenes: tuple[Scene, ...]
    meaning: str = ""  # This is the manifest's sentence about the property.
    loop: int | None = None
    closing: Scene | None = None  # This step leads back into the loop, and is numbered last.
    departure: Departure | None = None
    excerpts: dict[str, Excerpt] = field(default_factory=dict)  # An action's name is the key.
    edges: tuple[tuple[int, int], ...] = ()  # These are the reduced happens-before relation.
    rule: Excerpt | None = None  # This is the whole property.
    blame: Blame | None = None
    chain: tuple[Link, ...] = ()
    race: Race | None = None
    order: SafeOrder | None = None
    nearest: PassingRun | None = None  # Where there is a race, this is its witness.
    wait: Wait | None = None
    contrasts: tuple[Contrast, ...] = ()
    is_deadlock: bool = False
    is_cut_short: bool = False  # The search for a race ran out of work.

    def steps(self) -> tuple[Scene, ...]:
        return (*self.scenes, self.closing) if self.closing else self.scenes

    def scene(self, number: int) -> Scene:
        return self.steps()[number]
