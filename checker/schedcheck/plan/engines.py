"""The engines, as planning, running and judging know them.

An engine's module is named and not imported, since a run that does not use Z3 should not load it.
"""

import importlib
from types import ModuleType
from typing import Final, Literal, get_args

from msgspec import Struct

from schedcheck.records import replace

EngineName = Literal["explore", "tlc", "z3", "fuzz"]  # Users may give these names.
ENGINE_NAMES: Final = get_args(EngineName)

# An exhaustive engine visits every state, and checks liveness too. A symbolic one asks Z3. A random
# one draws its runs from a seed, and a recorded one follows a run that it is given.
Method = Literal["exhaustive", "symbolic", "random", "recorded"]


class Engine(Struct, frozen=True):
    """An engine answers checks. Its method decides what its answers can show."""

    name: str  # Results, file names and pytest ids have this name.
    title: str  # A sentence has this one.
    method: Method
    package: str  # It is under `schedcheck.engines`.
    entry: str = "run"  # This function of the package answers one check.
    is_thorough: bool = False  # It looks further than the engine of the same name in `check` does.

    @property
    def is_exhaustive(self) -> bool:
        return self.method == "exhaustive"

    @property
    def takes_single_runs(self) -> bool:
        """Such an engine may miss a violation, and never needs to list all of a state's steps."""
        return self.method == "random" or self == REPLAY

    @property
    def calls_the_driver(self) -> bool:
        return self.name == FUZZ.name

    def load(self) -> ModuleType:
        return importlib.import_module(f"schedcheck.engines.{self.package}")


EXPLORE: Final = Engine("explore", "the explorer", "exhaustive", "explore")
TLC: Final = Engine("tlc", "TLC", "exhaustive", "tlc")
Z3: Final = Engine("z3", "Z3", "symbolic", "smt")
SEARCH: Final = replace(Z3, is_thorough=True)  # It also tries lassos and random runs.
PROVE: Final = replace(Z3, entry="prove")
MAXIMIZE: Final = replace(Z3, entry="maximize")
FUZZ: Final = Engine("fuzz", "the fuzzer", "random", "fuzz")
HYPOTHESIS: Final = replace(FUZZ, is_thorough=True)
SIMULATE: Final = Engine("simulate", "random runs", "random", "simulate")
LOG: Final = Engine("log", "the log's validation", "recorded", "logs")
REPLAY: Final = Engine("replay", "a replay", "recorded", "replay")

BY_NAME: Final[dict[EngineName, Engine]] = {"explore": EXPLORE, "tlc": TLC, "z3": Z3, "fuzz": FUZZ}
