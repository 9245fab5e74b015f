"""A trace in words: what each report shows, free of any format."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from schedcheck.tla.errors import Location
from schedcheck.trace.trace import Departure


class Change(NamedTuple):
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
    action: str
    changes: tuple[Change, ...]
    name: str = ""  # of the action alone
    actor: str = ""
    sentence: str = ""
    seconds: int = 0  # that it took
    values: tuple[tuple[str, str], ...] = ()  # of the variables that it changed, whole
    picture: Box | None = None


class Fact(NamedTuple):
    """A part of a property, its value, and the step that gave it that value."""

    text: str
    value: str
    since: int


@dataclass(frozen=True)
class Blame:
    at: Location
    text: str
    is_true: bool  # it is under a negation
    where: tuple[str, ...]  # the quantified names, as `x = 1`
    facts: tuple[Fact, ...] = ()
    step: int | None = None  # the one that made it so


class News(NamedTuple):
    """A change that the first step of a race has not heard of, and that a later step reads."""

    step: int
    changed: tuple[str, ...]
    reader: Scene


@dataclass(frozen=True)
class Race:
    first: int
    second: int | None  # None for a step that was possible, and is not in the trace
    over: tuple[str, ...]  # what both steps touch
    impossible: tuple[int, ...]  # the steps that cannot happen once the two are swapped
    due: Scene | None = None  # that step
    is_fair: bool = False  # the spec says that it must come
    through: Scene | None = None  # a step that it leads to, if only that one touches `over`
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
    kind: Literal["race", "sequential", "no swap", "undecided", "unexamined"] = "unexamined"
    edges: tuple[tuple[int, int], ...] = ()  # happens-before, without what follows from the rest
    race: Race | None = None
    last_chance: LastChance | None = None
    history_only: Race | None = None  # a swap that changes only the variables in its `over`
    wipe: Wipe | None = None


class Exit(NamedTuple):
    """An action that would end a loop's wait, and why it is never taken."""

    action: str
    why: Literal["disabled", "no choice", "unfair", "weakly fair", "fair with others"]
    guard: Blame | None = None  # the conjunct that is false, or the set that is empty
    step: int | None = None  # that disables it, or that meets its fairness condition
    is_direct: bool = True  # or else it is not enough by itself


@dataclass(frozen=True)
class Wait:
    """What never comes in a loop."""

    awaited: Blame
    exits: tuple[Exit, ...]


@dataclass(frozen=True)
class Contrast:
    """What another design does on the same actions."""

    design: str
    is_correct: bool  # by the manifest, which only decides what is told first
    fails: bool | None  # None if the actions could not be run on it
    step: int | None = None  # where it parts from the trace
    instead: str = ""  # what that step does there; empty if it is not possible


class Excerpt(NamedTuple):
    at: Location
    text: str


@dataclass(frozen=True)
class Story:
    scenes: tuple[Scene, ...]
    meaning: str = ""  # of the property
    ending: str = ""
    loop: int | None = None
    blame: Blame | None = None
    departure: Departure | None = None
    ordering: Ordering = Ordering()
    contrasts: tuple[Contrast, ...] = ()
    excerpts: dict[str, Excerpt] = field(default_factory=dict)  # by action
    closing: Scene | None = None  # the step back into the loop, which is numbered after the last
    wait: Wait | None = None

    def steps(self) -> tuple[Scene, ...]:
        return (*self.scenes, self.closing) if self.closing else self.scenes

    def scene(self, number: int) -> Scene:
        return self.steps()[number]
