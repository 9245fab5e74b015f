"""Asking an engine about one check, or about several that it can answer together."""

import importlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from types import ModuleType

from schedcheck.model.checks import Check
from schedcheck.results import Outcome, Progress
from schedcheck.tla.errors import CheckerError, Unsupported

Search = Callable[[Check, Progress], Outcome]
_ENGINES = {"explore": "explore", "tlc": "tlc", "z3": "smt", "fuzz": "fuzz", "log": "logs"}


def load_engine(name: str) -> ModuleType:
    """On demand, since Z3 is slow to load."""
    return importlib.import_module(f"schedcheck.engines.{_ENGINES[name]}")


def engine_of(check: Check) -> Search:
    search: Search = load_engine(check.engine).run
    return search


def search_together(
    checks: Sequence[Check], progress: Progress
) -> Iterator[tuple[int, Outcome | CheckerError]]:
    """Each check's index and answer. All are of one setup and one engine."""
    engine = load_engine(checks[0].engine)
    if checks[1:] or checks[0].engine == "explore":
        yield from engine.run_together(checks, progress)
    else:
        yield 0, engine.run(checks[0], progress)


def with_tlc_instead(why: Unsupported, check: Check, progress: Progress) -> Outcome:
    try:
        outcome: Outcome = load_engine("tlc").run(replace(check, engine="tlc"), progress)
    except CheckerError as error:
        outcome = Outcome.of_failure(error)
    note = f"Explored by TLC, which is slower: {str(why).removesuffix('.')}."
    said = outcome.message and f"{outcome.message.removesuffix('.')}."
    message = f"{said} {note}".strip()
    return replace(outcome, message=message, explored_by=outcome.explored_by or "tlc")
