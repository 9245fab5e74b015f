"""The options of a run."""

from dataclasses import dataclass, field
from pathlib import Path

from schedcheck.plan.engines import Engine


@dataclass(frozen=True)
class Options:
    engine: Engine | None = None
    designs: tuple[str, ...] = ()
    size: str | None = None
    config: Path | None = None
    constants: dict[str, str] = field(default_factory=dict)
    constants_from: Path | None = None
    invariants: tuple[str, ...] = ()  # in place of the properties
    allows_deadlock: bool = False
    timeout: float | None = None
    workers: int | None = None  # the threads of one search
    out: Path = Path(".schedcheck")
    use_cache: bool = True
    is_strict: bool = False
    jar: Path | None = None
    libraries: tuple[Path, ...] = ()
    depth: int | None = None
    maximize: str | None = None
    lemmas: tuple[str, ...] = ()
    driver: str | type | None = None
    driver_command: tuple[str, ...] = ()
    folder: Path = Path()  # where those two are looked for
    cluster: str | None = None
    requires_actions: bool = False
    seed: int = 0
    seeds: int = 1
    examples: int | None = None
    runs: int | None = None
    steps: int | None = None
    shows_a_run: bool = False
    is_replay: bool = False

    @property
    def names_a_driver(self) -> bool:
        return bool(self.driver or self.driver_command)

    @property
    def cache(self) -> Path | None:
        return self.out / "cache" if self.use_cache else None
