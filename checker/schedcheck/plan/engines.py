"""The registry of engines: all that planning, running and judging need to know of each.

An engine's module is named and not imported, since a run that does not use Z3 should not load it.
"""

import importlib
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Final, Literal, get_args

Expectation = Literal["holds", "violated", "reached"]
Explorer = Literal["native", "tlc", "evaluator"]
EngineName = Literal["explore", "tlc", "z3", "fuzz"]  # that users may give
ENGINE_NAMES: Final = get_args(EngineName)
_ALL: Final = frozenset(get_args(Expectation))


@dataclass(frozen=True)
class Engine:
    package: str  # under `schedcheck.engines`
    reported: str  # in JSON and test ids, on which programs match
    title: str  # in a sentence
    entry: str = "run"  # answers one check
    # What it can show
    is_exhaustive: bool = False  # it goes through every state, and checks liveness
    may_miss: bool = False  # so that finding nothing is no failure where a violation is expected
    finds_shortest: bool = True  # its safety counterexamples have no step to drop
    looks_elsewhere: bool = False  # than Z3's runs: for loops, and in random runs
    keeps_loops: bool = False  # nor are its loops to be shortened
    explored_by: Explorer | None = None
    # How it is run. Each set has the expectations of the checks that it applies to.
    shares_a_process: frozenset[Expectation] = frozenset()  # with the rest of their design
    shares_a_search: frozenset[Expectation] = frozenset()  # through the package's `run_together`
    uses_threads: bool = False
    is_seeded: bool = False
    draws_steps: bool = False  # so that a state may have more than can be listed
    calls_the_driver: bool = False
    is_thorough: bool = False  # it takes longer than the gate can
    checks_any_design: bool = False  # that is named, even one that the driver does not implement
    skips_what_is_settled: bool = False  # by an exhaustive pass
    is_cached: bool = False
    library: str | None = None  # whose version is part of the cache's key
    fallback: "Engine | None" = None  # for what it cannot take

    def load(self) -> ModuleType:
        return importlib.import_module(f"schedcheck.engines.{self.package}")


TLC: Final = Engine(
    *("tlc", "tlc", "TLC"),
    is_exhaustive=True,
    explored_by="tlc",
    shares_a_process=frozenset({"holds"}),  # which Z3 waits for
    is_cached=True,
)
EXPLORE: Final = Engine(
    *("explore", "tlc", "the explorer"),
    is_exhaustive=True,
    explored_by="native",
    shares_a_process=_ALL,
    shares_a_search=_ALL,
    uses_threads=True,
    is_cached=True,
    fallback=TLC,
)
_SMT: Final = Engine("smt", "z3", "Z3", is_cached=True, library="z3-solver")
SEARCH: Final = replace(_SMT, looks_elsewhere=True)
Z3: Final = replace(
    _SMT, shares_a_process=_ALL, shares_a_search=_ALL - {"holds"}, skips_what_is_settled=True
)
PROVE: Final = replace(_SMT, entry="prove", finds_shortest=False)
MAXIMIZE: Final = replace(_SMT, entry="maximize")
HYPOTHESIS: Final = Engine(
    *("fuzz", "fuzz", "Hypothesis"),
    may_miss=True,
    is_seeded=True,
    draws_steps=True,
    calls_the_driver=True,
    is_thorough=True,
    checks_any_design=True,
)
FUZZ: Final = replace(
    HYPOTHESIS,
    title="the fuzzer",
    shares_a_process=_ALL,
    shares_a_search=_ALL,
    is_thorough=False,
    checks_any_design=False,
)
SIMULATE: Final = Engine(
    *("simulate", "simulate", "random runs"),
    may_miss=True,
    finds_shortest=False,
    shares_a_process=_ALL,
    shares_a_search=_ALL,
    is_seeded=True,
    draws_steps=True,
)
LOG: Final = Engine("logs", "log", "the log's validation")
REPLAY: Final = Engine(
    "replay", "tlc", "a replay", may_miss=True, keeps_loops=True, draws_steps=True
)

BY_NAME: Final[dict[EngineName, Engine]] = {"explore": EXPLORE, "tlc": TLC, "z3": Z3, "fuzz": FUZZ}
