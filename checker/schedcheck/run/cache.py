"""Answers kept by the content of all that they depend on. No answer of a driver is kept."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Generic, Self, TypeVar

import msgspec
from msgspec import Struct

import schedcheck
from schedcheck.explain.story import Story
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check, Setup
from schedcheck.plan.options import Options
from schedcheck.records import replace
from schedcheck.results import Outcome
from schedcheck.tla.cache_files import read_entry, write_entry
from schedcheck.tla.errors import CheckerError, InputError
from schedcheck.tla.literals import Reader
from schedcheck.tla.printing import show
from schedcheck.tla.values import State
from schedcheck.trace.confirm import follow
from schedcheck.trace.trace import Trace

T = TypeVar("T")
# A spec that names one of these reads other files or prints, so it must run again.
_NEVER_CACHED = {"IOUtils", "Json", "CSV", "IOEnv", "Print", "PrintT"}


class CacheEntry(Struct, frozen=True):
    """Holds an engine's outcome before any driver has seen it, with its trace as text."""

    outcome: Outcome
    states: tuple[tuple[str, ...], ...] = ()
    property: str = ""
    loop: int | None = None
    story: Story | None = None
    driver_digest: str = ""  # It identifies the code that last replayed the trace.

    @classmethod
    def of(cls, outcome: Outcome, story: Story | None, driver_digest: str) -> Self | None:
        """Returns None for an outcome that must be searched for again."""
        if outcome.verdict not in ("holds", "bounded", "violated"):
            return None
        if (trace := outcome.trace) is None:
            return cls(outcome)
        if (states := _written(trace.states())) is None:
            return None
        with suppress(CheckerError):  # An infinite set cannot be read back, so it is not kept.
            if _read(states) == trace.states():
                bare = replace(outcome, trace=None)
                return cls(bare, states, trace.property, trace.loop, story, driver_digest)
        return None

    def restored(self, setup: Setup) -> Outcome:
        if not self.states:
            return self.outcome
        steps = follow(setup.evaluator, _read(self.states))
        return replace(self.outcome, trace=Trace(self.property, steps, self.loop))


def _written(states: Sequence[State]) -> tuple[tuple[str, ...], ...] | None:
    """Returns None for states so large that reading them back would be no saving."""
    texts, written, size = cache(show), [], 0
    for state in reversed(states):  # States tend to grow, so the last ones tell soonest.
        written.append(tuple(map(texts, state)))
        if (size := size + sum(map(len, written[-1]))) > LIMITS.running.cached_trace_characters:
            return None
    return tuple(reversed(written))


def _read(states: Sequence[Sequence[str]]) -> list[State]:
    value = cache(lambda text: Reader(text, "the cache").value())
    return [tuple(map(value, state)) for state in states]


@cache
def own_digest() -> str:
    """Identifies the checker's code, so that a checkout never trusts another's results."""
    package = Path(schedcheck.__path__[0])
    files = sorted(file for file in package.rglob("*.*") if file.suffix in (".py", ".c", ".h"))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


def _digest(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()


class Cache(Generic[T]):
    """Keeps each answer in a file that is written atomically. An unreadable one is a miss."""

    def __init__(self, folder: Path | None, kind: type[T], name: str) -> None:
        self._folder = folder and folder / name
        self._kind = kind
        self._setups: dict[int, str | None] = {}

    def _of_setup(self, setup: Setup) -> str | None:
        if id(setup) not in self._setups:
            sources = setup.parsed.sources
            config = setup.config
            asked = config.render(), config.sections, config.check_deadlock
            inputs = sources, asked, setup.jar.digest, setup.model.manifest.text
            is_closed = sources.words().isdisjoint(_NEVER_CACHED)
            named = setup.model.name, setup.design, setup.size
            self._setups[id(setup)] = _digest((inputs, named)) if is_closed else None
        return self._setups[id(setup)]

    def key(self, checks: Sequence[Check]) -> str | None:
        if self._folder is None:
            return None
        parts: list[object] = [own_digest()]
        usual = Options()
        defaults = {name: getattr(usual, name) for name in _NOT_IN_THE_KEY}
        for check in checks:
            setups = [self._of_setup(setup) for setup in (check.setup, *check.others)]
            if None in setups:
                return None
            # Left out: what only picks the checks, places the reports, or concerns a driver.
            options = replace(check.options, **defaults)
            parts += [setups, check.engine, check.goal, options]
            if check.engine.method == "symbolic":
                parts.append(_version("z3-solver"))
        return _digest(parts)

    def get(self, key: str | None) -> T | None:
        if self._folder and key and (text := read_entry(self._folder / key)):
            with suppress(ValueError):
                return msgspec.json.decode(text, type=self._kind)
        return None

    def put(self, key: str | None, answer: T) -> None:
        if self._folder and key:
            with suppress(InputError, ValueError):  # The answer itself is not lost.
                write_entry(self._folder / key, msgspec.json.encode(answer).decode())


_NOT_IN_THE_KEY = (
    *("engine", "designs", "out", "cluster", "driver", "driver_command", "folder", "workers"),
    *("timeout", "keeps_going", "profile", "command"),
    *("seed", "seeds", "examples", "steps", "requires_actions", "is_strict"),
)


@cache
def _version(library: str) -> str:
    from importlib.metadata import version  # slow to load

    return version(library)
