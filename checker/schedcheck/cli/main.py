"""The commands."""

import inspect
import json
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import typer

from schedcheck.cli import options as o
from schedcheck.model import targets
from schedcheck.model.options import Options
from schedcheck.report.files import INDEX
from schedcheck.report.terminal import Terminal
from schedcheck.results import exit_status
from schedcheck.run import runner
from schedcheck.run.workers import PLANNING_RECURSION
from schedcheck.tla.errors import CheckerError

app = typer.Typer(
    help="A model checker for cluster schedulers and autoscalers.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_RESULTS_FORMAT = 1


def _run(
    command: str,
    target_names: Sequence[str],
    own: dict[str, Any],
    *,
    design: o.Design = None,
    size: o.Size = None,
    config: o.Config = None,
    const: o.Const = None,
    constants_from: o.ConstantsFrom = None,
    invariant: o.Invariant = None,
    timeout: o.Timeout = None,
    workers: o.Workers = None,
    out: o.Out = Options.out,
    as_json: o.Json = False,
    strict: o.Strict = False,
    no_cache: o.NoCache = False,
    jar: o.Jar = None,
    lib: o.Lib = None,
    driver: o.Driver = None,
    driver_command: o.DriverCommand = None,
    cluster: o.Cluster = None,
) -> None:
    """The keyword arguments are the options of every command that runs checks."""
    files = own.pop("files", ())
    if invariant is not None and own.get("maximize") is not None:
        raise typer.BadParameter("it cannot be given with --maximize", param_hint="--invariant")
    if driver and driver_command:
        raise typer.BadParameter("it cannot be given with --driver", param_hint="--driver-command")
    options = Options(
        command=command,
        designs=tuple(dict.fromkeys(design or ())),
        size=size,
        config=config,
        constants=o.constants(const),
        constants_from=constants_from,
        invariant=invariant,
        timeout=timeout,
        workers=workers,
        out=out,
        use_cache=not no_cache,
        is_strict=strict,
        jar=jar,
        libraries=tuple(lib or ()),
        driver=driver,
        driver_command=o.command(driver_command),
        cluster=cluster,
        **own,
    )
    results = runner.run(target_names, options, files)
    if as_json:
        document = {"format": _RESULTS_FORMAT, "results": [item.as_json() for item in results]}
        print(json.dumps(document, indent=2))
    elif any(item.verdict != "error" for item in results):
        is_too_strict = any(item.ok and item.fails(strict) for item in results)
        remark = "--strict fails the run for its expected violations. " * is_too_strict
        Terminal().report(results, f"{remark}Report: {out / INDEX}")
    Terminal(stderr=True).problems(results)
    raise typer.Exit(exit_status(results, strict))


_Request = tuple[Sequence[str], dict[str, Any]]  # the targets, and the command's own options


def _checking_command(request: Callable[..., _Request]) -> Callable[..., None]:
    """Registers a command that takes `_run`'s options after its own."""
    own = list(inspect.signature(request).parameters.values())
    shared = [p for p in inspect.signature(_run).parameters.values() if p.kind is p.KEYWORD_ONLY]

    @wraps(request)
    def command(**given: Any) -> None:
        _run(request.__name__, *request(**{p.name: given.pop(p.name) for p in own}), **given)

    command.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in own + shared}
    return app.command()(command)


@_checking_command
def check(
    target: o.Targets = None,
    engine: o.Engine = None,
    depth: o.Depth = None,
    seed: o.Seed = 0,
    examples: o.Examples = None,
    steps: o.Steps = None,
    seeds: o.Seeds = 1,
    require_actions: o.RequireActions = False,
) -> _Request:
    """The gate: explore, Z3 and a short fuzz on each design of a model. A .tla file is explored."""
    fuzzing = {"seed": seed, "examples": examples, "steps": steps}
    fuzzing |= {"seeds": seeds, "requires_actions": require_actions}
    return target or ["."], {"engine": engine and engine.value, "depth": depth, **fuzzing}


@_checking_command
def search(target: o.Target, depth: o.Depth = None, maximize: o.Maximize = None) -> _Request:
    """Z3 looks for a shortest counterexample, or for a worst case, within a depth."""
    return [target], {"engine": "z3", "depth": depth, "maximize": maximize}


@_checking_command
def prove(target: o.Target, using: o.Using = None, depth: o.Depth = None) -> _Request:
    """Z3 proves the safety properties for every depth, at the given size."""
    return [target], {"engine": "z3", "depth": depth, "lemmas": tuple(using or ())}


@_checking_command
def fuzz(
    target: o.Target,
    seed: o.Seed = 0,
    examples: o.Examples = None,
    steps: o.Steps = None,
    seeds: o.Seeds = 1,
    require_actions: o.RequireActions = False,
) -> _Request:
    """Hypothesis drives an implementation and holds it against the spec."""
    budget = {"seed": seed, "seeds": seeds, "examples": examples, "steps": steps}
    return [target], {"engine": "fuzz", "requires_actions": require_actions, **budget}


@_checking_command
def replay(target: o.Target, trace: o.TraceFile) -> _Request:
    """Run a saved counterexample on the spec and the driver."""
    return [target], {"files": [trace]}


@_checking_command
def validate(target: o.Target, logs: o.Logs) -> _Request:
    """Is each recorded run allowed by the spec?"""
    return [target], {"files": logs}


@_checking_command
def mutate(target: o.Target) -> _Request:
    """Break the spec in small ways, and list the changes that no property notices."""
    return [target], {"engine": "tlc"}


@contextmanager
def _exit_on_bad_input() -> Iterator[None]:
    try:
        yield
    except CheckerError as error:
        Terminal(stderr=True).line(("error: ", "bold red"), str(error))
        raise typer.Exit(2) from None


@app.command()
def init(
    folder: o.NewFolder,
    source: o.From = None,
    config: o.Config = None,
    jar: o.Jar = None,
    lib: o.Lib = None,
) -> None:
    """Start a model of your own: a spec, a driver, a pytest file and a CI workflow."""
    from schedcheck.scaffold.folder import start_a_model  # which every other command would wait for

    options = Options(config=config, jar=jar, libraries=tuple(lib or ()), use_cache=False)
    with _exit_on_bad_input():
        written, advice = start_a_model(folder, source, options)
    for line in [*(f"wrote {path}" for path in written), advice]:
        Terminal().line(line)


@app.command("list")
def list_models(target: o.Targets = None, as_json: o.Json = False) -> None:
    """Models, designs and sizes. The default is the built-in models."""
    with _exit_on_bad_input():
        paths: list[Path] = [path for name in target or () for path in targets.find(name)]
        models = [targets.load(path) for path in paths or targets.built_in_models().values()]
    if as_json:
        listed = [
            {"model": m.name, "designs": [*m.manifest.designs], "sizes": [*m.manifest.sizes]}
            for m in models
        ]
        print(json.dumps({"format": _RESULTS_FORMAT, "models": listed}, indent=2))
        return
    terminal = Terminal()
    for model in models:
        terminal.line((model.name, "bold"))
        entries = [("design", name, item.about) for name, item in model.manifest.designs.items()]
        entries += [("size", name, item.about) for name, item in model.manifest.sizes.items()]
        terminal.table(
            [[(f"  {kind}", "dim"), (name, "cyan"), (about, "")] for kind, name, about in entries]
        )


def main() -> None:
    # Being told to stop is like Ctrl-C: workers are ended and their files removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.setrecursionlimit(PLANNING_RECURSION)
    app(prog_name="schedcheck")
