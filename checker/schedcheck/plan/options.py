"""The options of a run."""

from pathlib import Path
from typing import Any

from msgspec import Struct, field

from schedcheck.plan.engines import Engine

DEFAULT_OUT = Path(".schedcheck")


class Options(Struct, frozen=True):
    """What the command line, the API or the pytest plugin has asked for."""

    engine: Engine | None = None
    designs: tuple[str, ...] = ()
    size: str | None = None
    config: Path | None = None
    constants: dict[str, str] = field(default_factory=dict)
    constants_from: Path | None = None
    invariants: tuple[str, ...] = ()  # These replace the properties.
    allows_deadlock: bool = False
    timeout: float | None = None
    workers: int | None = None  # One search has this many threads.
    out: Path = DEFAULT_OUT
    use_cache: bool = True
    is_strict: bool = False
    jar: Path | None = None
    libraries: tuple[Path, ...] = ()
    depth: int | None = None
    maximize: str | None = None
    lemmas: tuple[str, ...] = ()
    for_all: tuple[str, ...] = ()  # A proof is to cover every larger value of these constants.
    driver: str | type | None = None
    driver_command: tuple[str, ...] = ()
    folder: Path = Path()  # The driver is looked for here.
    cluster: str | None = None
    requires_actions: bool = False
    seed: int = 0
    seeds: int = 1
    examples: int | None = None
    runs: int | None = None
    steps: int | None = None
    keeps_going: bool = False  # The fuzzer goes on after a failure.
    profile: Any = None  # The fuzzer reads the caller's Hypothesis settings from this.
    shows_a_run: bool = False
    command: tuple[str, ...] = ()  # These words followed `schedcheck` on the command line.

    @property
    def names_a_driver(self) -> bool:
        return bool(self.driver or self.driver_command)

    @property
    def cache(self) -> Path | None:
        return self.out / "cache" if self.use_cache else None
