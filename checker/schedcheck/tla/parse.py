"""This module parses a spec with the front end if that can read it, and otherwise with SANY."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from schedcheck.tla.cache_files import read_entry, write_entry
from schedcheck.tla.frontend import LeftToSany
from schedcheck.tla.frontend.reading import read
from schedcheck.tla.jvm.jar import Jar
from schedcheck.tla.jvm.runtime import embedded_jar_path, java_command
from schedcheck.tla.jvm.translator import translating
from schedcheck.tla.nesting import room_to_recurse
from schedcheck.tla.parse_with_sany import parse_with_sany
from schedcheck.tla.parsed import Parsed
from schedcheck.tla.pluscal import to_translate, translated
from schedcheck.tla.sources import Sources


@room_to_recurse()
def parse(sources: Sources, jar: Jar, cache: Path | None) -> Parsed:
    if jar.path == embedded_jar_path():  # Another jar's SANY may read the same text otherwise.
        with suppress(LeftToSany):
            return _parse_with_the_front_end(sources, jar, cache)
    return parse_with_sany(sources, jar, cache)


def _parse_with_the_front_end(sources: Sources, jar: Jar, cache: Path | None) -> Parsed:
    """Meanwhile each PlusCal algorithm is translated again, to find a stale translation."""
    algorithms = to_translate(sources)
    if any(algorithms.values()):
        raise LeftToSany("an algorithm has no translation")
    with ExitStack() as running:
        waiting = {
            name: running.enter_context(_translation(name, sources.staged(name).text, jar, cache))
            for name in algorithms
        }
        graph = read(sources, jar.standard_module)
        answers = {name: {"text": wait()} for name, wait in waiting.items()}
    return Parsed(graph, sources, tuple(translated(sources, answers)[1]))


@contextmanager
def _translation(name: str, text: str, jar: Jar, cache: Path | None) -> Iterator[Callable[[], str]]:
    """Gives a function that waits for the module's new text, which is cached by content."""
    key = hashlib.sha256(f"{jar.digest} {text}".encode()).hexdigest()[:32]
    if cache is not None and (kept := read_entry(cache / f"{key}.tla")):
        yield lambda: kept
        return
    if java_command() is None:
        raise LeftToSany("only JPype can find this machine's Java")
    with translating(jar.path, name, text) as new_text:

        def wait() -> str:
            if (fresh := new_text()) is None:
                raise LeftToSany(f"{name} was not translated")
            if cache is not None:
                write_entry(cache / f"{key}.tla", fresh)
            return fresh

        yield wait
