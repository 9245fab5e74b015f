"""What the reports say about a trace, as data that is free of any format."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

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


@dataclass(frozen=True)
class Box:
    """Part of a model's picture of a state."""

    label: str
    mark: str = ""
    parts: tuple["Box", ...] = ()


@dataclass(frozen=True)
class Scene:
    """One step as a report shows it."""

    action: str
    changes: tuple[Change, ...]
    name: str = ""  # This is the action without its arguments.
    actor: str = ""
    sentence: str = ""
    seconds: int = 0  # This is how long the step took.
    values: tuple[tuple[str, str], ...] = ()  # These are the changed variables, in full.
    picture: Box | None = None


class Fact(NamedTuple):
    """A part of a property, its value, and the step that gave it that value."""

    text: str
    value: str
    since: int


@dataclass(frozen=True)
class Blame:
    """The part of a formula that decides its truth, with the values in it."""

    at: Location
    text: str
    is_true: bool  # It is true if it stands under a negation.
    where: tuple[str, ...]  # These are the quantified names, as `x = 1`.
    facts: tuple[Fact, ...] = ()
    step: int | None = None  # This step gave it its truth value.


class News(NamedTuple):
    """A change that the first step of a race has not heard of, and that a later step reads."""

    step: int
    changed: tuple[str, ...]
    reader: Scene


@dataclass(frozen=True)
class Race:
    """Two steps, by number, whose order decides whether the failure occurs."""

    first: int
    second: int | None  # It is None for a step that was possible, and is not in the trace.
    over: tuple[str, ...]  # Both steps touch these.
    impossible: tuple[int, ...]  # These steps cannot happen once the two are swapped.
    due: Scene | None = None  # This is the second step, if it is not in the trace.
    is_fair: bool = False  # A fairness condition covers the second step.
    through: Scene | None = None  # `due` leads to this step, which is the one to touch `over`.
    news: News | None = None


@dataclass(frozen=True)
class LastChance:
    """The last step in whose place other steps would have ruled the failure out."""

    step: int
    instead: tuple[Scene, ...]


class Wipe(NamedTuple):
    """A step resets a variable, and a later one assigns it but puts nothing back."""

    step: int
    left_by: int
    variable: str
    value: str


@dataclass(frozen=True)
class Ordering:
    """What was found out about the order of the steps."""

    kind: Literal["race", "sequential", "no swap", "undecided", "unexamined"] = "unexamined"
    edges: tuple[tuple[int, int], ...] = ()  # These are the reduced happens-before relation.
    race: Race | None = None
    last_chance: LastChance | None = None
    history_only: Race | None = None  # This swap changes only the variables in its `over`.
    wipe: Wipe | None = None


class Exit(NamedTuple):
    """An action that would end a loop's wait, and why it is never taken."""

    action: str
    why: Literal["disabled", "no choice", "unfair", "weakly fair", "fair with others"]
    guard: Blame | None = None  # This is the conjunct that is false, or the set that is empty.
    step: int | None = None  # This step disables it, or meets its fairness condition.
    is_direct: bool = True  # The action would end the wait by itself.


@dataclass(frozen=True)
class Wait:
    """The condition that never comes true in a loop, and the actions that would make it true."""

    awaited: Blame
    exits: tuple[Exit, ...]


@dataclass(frozen=True)
class Contrast:
    """What another design does on the same actions."""

    design: str
    is_correct: bool  # The manifest says so, which only decides what is told first.
    fails: bool | None  # It is None if the actions could not be run on the design.
    step: int | None = None  # The design leaves the trace at this step.
    instead: str = ""  # This is what that step does there, or empty if it is not possible.


class Excerpt(NamedTuple):
    """The text of an action's definition."""

    at: Location
    text: str


@dataclass(frozen=True)
class Story:
    """Everything that the reports say about one counterexample."""

    scenes: tuple[Scene, ...]
    meaning: str = ""  # This is the manifest's sentence about the property.
    ending: str = ""
    loop: int | None = None
    blame: Blame | None = None
    departure: Departure | None = None
    ordering: Ordering = Ordering()
    contrasts: tuple[Contrast, ...] = ()
    excerpts: dict[str, Excerpt] = field(default_factory=dict)  # An action's name is the key.
    closing: Scene | None = None  # This step leads back into the loop, and is numbered last.
    wait: Wait | None = None

    def steps(self) -> tuple[Scene, ...]:
        return (*self.scenes, self.closing) if self.closing else self.scenes

    def scene(self, number: int) -> Scene:
        return self.steps()[number]
