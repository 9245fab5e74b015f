"""The command line's options, declared once for all the commands that take them."""

import shlex
from pathlib import Path
from typing import Any

from click import Argument, BadParameter, Choice, Context, FloatRange, IntRange, Option, Parameter

from schedcheck.plan.engines import ENGINE_NAMES
from schedcheck.plan.options import DEFAULT_OUT, Options

ABOUT_TARGETS = (
    "A TARGET is a built-in model, a folder with schedcheck.toml in or under it, or a .tla file."
)


def _option(flag: str, metavar: str, about: str, name: str | None = None, **rules: Any) -> Option:
    if not rules.get("multiple"):
        # Left to itself, click keeps the last value and drops the others.
        default = [rules["default"]] if "default" in rules else []
        rules |= {"multiple": True, "default": default, "callback": _only_value}
    return Option([flag, name] if name else [flag], metavar=metavar, help=about, **rules)


def _only_value(_context: Context, _option: Parameter, values: tuple[Any, ...]) -> Any:
    first, *others = dict.fromkeys(values or [None])
    if others:
        raise BadParameter(f"it takes one value, but was given both {first} and {others[0]}")
    return first


def _flag(flag: str, about: str, name: str | None = None) -> Option:
    return Option([flag, name] if name else [flag], is_flag=True, help=about)


def _count(flag: str, about: str, **rules: Any) -> Option:
    return _option(flag, "N", about, type=IntRange(min=1), **rules)


TARGET = Argument(["target"], metavar="TARGET")
TARGETS = Argument(["target"], metavar="[TARGET]...", nargs=-1)
TRACE = Argument(["trace"], metavar="TRACE", type=Path)
LOGS = Argument(["logs"], metavar="LOG...", type=Path, nargs=-1, required=True)
NEW_FOLDER = Argument(["folder"], metavar="DIR", type=Path)

ENGINE = _option(
    "--engine", f"[{'|'.join(ENGINE_NAMES)}]", "Run this engine alone.", type=Choice(ENGINE_NAMES)
)
DEPTH = _option("--depth", "K", "The most steps that Z3 looks at.", type=IntRange(min=0))
MAXIMIZE = _option("--maximize", "EXPR", "Find this integer's largest value, and a run to it.")
USING = _option(
    "--using", "EXPR", "A lemma. It is proved too, or left out.", "lemmas", multiple=True
)
MERGE = _flag("--merge", "The logs are one history, and each is a lane or several.")
FOR_ALL = _option(
    "--for-all", "NAME", "Prove it for every larger value of this constant too.", multiple=True
)
FROM = _option("--from", "TARGET", "A model to copy, or your own .tla file.", "source")
_STYLES = "plain", "asyncio", "threads", "go", "rust", "cpp", "controller"
STYLE = _option(
    "--style", f"[{'|'.join(_STYLES)}]", "The language or the kind of code.", type=Choice(_STYLES)
)
CONFIG = _option("--config", "FILE", "TLC's .cfg file.", type=Path)
JAR = _option(
    "--jar",
    "FILE",
    "Another tla2tools.jar, for its parser and TLC (also TLA2TOOLS_JAR).",
    type=Path,
)
LIB = _option("--lib", "DIR", "A folder with more modules.", "libraries", type=Path, multiple=True)
JSON = _flag("--json", "Print the results alone, as JSON.", "as_json")

FUZZING = (
    _option("--seed", "N", "The fuzzer's seed.", type=int, default=0),
    _count("--examples", "How many runs to fuzz."),
    _count("--steps", "The most steps in a fuzzed run."),
    _count("--seeds", "Fuzz with this many seeds, from --seed on.", default=1),
    _flag(
        "--require-actions", "Fail a fuzz run in which some action never fired.", "requires_actions"
    ),
)

KEEP_GOING = _flag(
    "--keep-going", "Go on after a failure, and report each distinct one.", "keeps_going"
)

SIMULATING = (
    _option("--seed", "N", "The same seed gives the same runs.", type=int, default=0),
    _count("--seeds", "Use this many seeds, from --seed on, side by side.", default=1),
    _count("--runs", "For each seed. The default is up to 100,000, or fewer if they are costly."),
    _count("--steps", "The most steps in a run. The default is 200."),
    _flag("--show", "Print one run.", "shows_a_run"),
)

# Of every command that runs checks.
CHECKING = (
    _option("--design", "NAME", "The default is every design.", multiple=True),
    _option("--size", "NAME", "The default is small."),
    CONFIG,
    _option("--const", "NAME=VALUE", "Override a constant with a TLA+ expression.", multiple=True),
    _option(
        "--constants-from", "FILE", "Constants from a file that the model can read.", type=Path
    ),
    _option(
        "--invariant", "EXPR", "Check only this. May be repeated.", "invariants", multiple=True
    ),
    _flag("--no-deadlock", "A state with no step is no failure.", "allows_deadlock"),
    _option(
        "--timeout",
        "SECONDS",
        "For each check's search, and again for each later stage.",
        type=FloatRange(min=0),
    ),
    _count("--workers", "Threads for one search. The default is every free core."),
    _option("--out", "DIR", "Where reports go.", type=Path, default=DEFAULT_OUT, show_default=True),
    JSON,
    _flag("--strict", "An expected violation fails the run too.", "is_strict"),
    _flag("--no-cache", "Run even what is unchanged."),
    JAR,
    LIB,
    _option("--driver", "MODULE:CLASS", "The code to hold against the spec."),
    _option("--driver-command", "CMD", "A program to hold against the spec, over JSON Lines."),
    _option("--cluster", "ADDRESS", "A Dask scheduler to run on."),
)

# Of `eval` and `step`.
EXPRESSION = Argument(["expression"], metavar="EXPR")
_SHARED = ("size", "config", "const", "constants_from", "out", "no_cache", "jar", "libraries")
DRAFTING = (
    _option("--trace", "FILE", "Start from this .itf.json file.", type=Path),
    _option("--step", "K", "In its state K. The default is the last.", type=IntRange(min=0)),
    _option("--design", "NAME", "The default is the implemented one, or one that should hold."),
    *(option for option in CHECKING if option.name in _SHARED),
)


def drafting_options(
    design: str | None, const: tuple[str, ...], no_cache: bool, **others: Any
) -> Options:
    designs = (design,) if design else ()
    return Options(designs=designs, constants=_constants(const), use_cache=not no_cache, **others)


def options_of(
    design: tuple[str, ...],
    const: tuple[str, ...],
    no_cache: bool,
    driver_command: str | None,
    **others: Any,
) -> Options:
    """The others have the names of the fields of `Options`."""
    if others["invariants"] and others.get("maximize") is not None:
        raise BadParameter("it cannot be given with --maximize", param_hint="--invariant")
    if others["driver"] and driver_command:
        raise BadParameter("it cannot be given with --driver", param_hint="--driver-command")
    return Options(
        designs=tuple(dict.fromkeys(design)),
        constants=_constants(const),
        use_cache=not no_cache,
        driver_command=_command(driver_command),
        **others,
    )


def _constants(given: tuple[str, ...]) -> dict[str, str]:
    constants: dict[str, str] = {}
    for name, equals, value in (item.partition("=") for item in given):
        if not equals or not name.strip():
            raise BadParameter(f"expected NAME=VALUE, but got {name!r}", param_hint="--const")
        if (first := constants.setdefault(name.strip(), value)).strip() != value.strip():
            cause = f"{name.strip()} takes one value, but was given both {first} and {value}"
            raise BadParameter(cause, param_hint="--const")
    return constants


def _command(given: str | None) -> tuple[str, ...]:
    try:
        words = tuple(shlex.split(given or ""))
    except ValueError as error:
        raise BadParameter(str(error), param_hint="--driver-command") from None
    if given is not None and not words:
        raise BadParameter("it is empty", param_hint="--driver-command")
    return words
