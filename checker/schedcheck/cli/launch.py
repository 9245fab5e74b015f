"""What the command does before the rest of it has loaded."""

import gc
import io
import os
import sys
from itertools import pairwise
from pathlib import Path

from schedcheck.cli import ending
from schedcheck.tla.jvm import process

_DRAFTING_COMMANDS = {"eval", "step"}
_PARSING_COMMANDS = {"check", "simulate", "search", "prove", "fuzz", "replay", "validate", "mutate"}
# None of these changes which modules are parsed.
_PLAIN_OPTIONS = {
    *("--config", "--depth", "--engine", "--json", "--no-cache", "--no-deadlock", "--out"),
    *("--seed", "--strict", "--timeout", "--workers"),
}


def main() -> None:
    ending.stop_on_signals()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A spec's strings may not fit its encoding.
            stream.reconfigure(errors="backslashreplace")
    gc.disable()  # Loading makes many objects and no garbage.
    try:
        ending.forget_the_last_run(sys.argv[1:])  # The process may be killed while it loads.
        if _will_parse(sys.argv[1:]) and (jar := process.embedded_jar_path()):
            process.start_a_parser_early(jar)
            if module := _parsed_as_it_is(sys.argv[1:]):
                from schedcheck.tla import parse

                parse.begin_early(module)
        from schedcheck.cli import main as commands

        if process.is_parsing_early():
            from schedcheck.report import html

            html.prepare_index()  # Later, it would take a core from the search.
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()
        commands.main()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        process.dismiss_parser()
        gc.freeze()  # This spares the collection at exit.


def _parsed_as_it_is(arguments: list[str]) -> Path | None:
    """Returns the first target if it is a module, and no option may add to what is parsed."""
    flags = {word.partition("=")[0] for word in arguments if word.startswith("-")}
    if arguments[0] in _DRAFTING_COMMANDS or not arguments[1:] or not flags <= _PLAIN_OPTIONS:
        return None
    target = Path(arguments[1])
    return target if target.suffix == ".tla" and os.path.isfile(target) else None


def _will_parse(arguments: list[str]) -> bool:
    """Guesses whether the embedded parser will be needed. A wrong guess only costs time."""
    words = [part for word in arguments for part in word.split("=", 1)]
    is_usual = {"--help", "--jar"}.isdisjoint(words) and not os.environ.get("TLA2TOOLS_JAR")
    cache = Path(dict(pairwise(words)).get("--out", ".schedcheck"), "cache")
    is_cold = "--no-cache" in words or not os.path.exists(cache)
    return (
        is_usual and is_cold and not (_PARSING_COMMANDS | _DRAFTING_COMMANDS).isdisjoint(words[:1])
    )
