"""The command line's options, declared once for all the commands that take them."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option


class EngineName(StrEnum):
    EXPLORE = "explore"
    TLC = "tlc"
    Z3 = "z3"
    FUZZ = "fuzz"


_TARGET = "A built-in model, a folder with schedcheck.toml in or under it, or a .tla file."

Target = Annotated[str, Argument(metavar="TARGET", help=_TARGET)]
Targets = Annotated[list[str] | None, Argument(metavar="[TARGET]...", help=_TARGET)]
TraceFile = Annotated[Path, Argument(metavar="TRACE", help="A saved .itf.json file.")]
Logs = Annotated[list[Path], Argument(metavar="LOG...", help="JSON Lines, a step a line.")]
ConstantsFrom = Annotated[
    Path | None, Option(metavar="FILE", help="Constants from a file that the model can read.")
]
Engine = Annotated[EngineName | None, Option(help="Run this engine alone.")]
Design = Annotated[list[str] | None, Option(metavar="NAME", help="The default is every design.")]
Size = Annotated[str | None, Option(metavar="NAME", help="The default is small.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="TLC's .cfg file.")]
Const = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="Override a constant with a TLA+ expression."),
]
Invariant = Annotated[str | None, Option(metavar="EXPR", help="Check only this.")]
Timeout = Annotated[float | None, Option(metavar="SECONDS", min=0, help="For each check.")]
Workers = Annotated[
    int | None,
    Option(metavar="N", min=1, help="Threads for one search. The default is every free core."),
]
Out = Annotated[Path, Option(metavar="DIR", help="Where reports go.")]
Json = Annotated[bool, Option("--json", help="Print the results alone, as JSON.")]
Strict = Annotated[bool, Option("--strict", help="An expected violation fails the run too.")]
NoCache = Annotated[bool, Option("--no-cache", help="Run even what is unchanged.")]
Jar = Annotated[
    Path | None, Option(metavar="FILE", help="Another tla2tools.jar (also TLA2TOOLS_JAR).")
]
Lib = Annotated[list[Path] | None, Option(metavar="DIR", help="A folder with more modules.")]
Depth = Annotated[int | None, Option(metavar="K", min=0, help="The most steps that Z3 looks at.")]
Maximize = Annotated[
    str | None, Option(metavar="EXPR", help="Find this integer's largest value, and a run to it.")
]
Using = Annotated[
    list[str] | None, Option(metavar="EXPR", help="A lemma. It is proved too, or left out.")
]
Driver = Annotated[
    str | None, Option(metavar="MODULE:CLASS", help="The code to hold against the spec.")
]
DriverCommand = Annotated[
    str | None, Option(metavar="CMD", help="A program to hold against the spec, over JSON Lines.")
]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on.")]
NewFolder = Annotated[Path, Argument(metavar="DIR", help="Where the files go.")]
From = Annotated[
    str | None, Option("--from", metavar="TARGET", help="A model to copy, or your own .tla file.")
]
Seeds = Annotated[
    int, Option(metavar="N", min=1, help="Fuzz with this many seeds, from --seed on.")
]
RequireActions = Annotated[
    bool, Option("--require-actions", help="Fail a fuzz run in which some action never fired.")
]
Seed = Annotated[int, Option(metavar="N", help="The fuzzer's seed.")]
Examples = Annotated[int | None, Option(metavar="N", min=1, help="How many runs to fuzz.")]
Steps = Annotated[int | None, Option(metavar="N", min=1, help="The most steps in a fuzzed run.")]


def constants(given: list[str] | None) -> dict[str, str]:
    parts = [item.partition("=") for item in given or []]
    for name, equals, _ in parts:
        if not equals or not name.strip():
            raise BadParameter(f"expected NAME=VALUE, but got {name!r}", param_hint="--const")
    return {name.strip(): value for name, _, value in parts}


def command(given: str | None) -> tuple[str, ...]:
    try:
        words = tuple(shlex.split(given or ""))
    except ValueError as error:
        raise BadParameter(str(error), param_hint="--driver-command") from None
    if given is not None and not words:
        raise BadParameter("it is empty", param_hint="--driver-command")
    return words
