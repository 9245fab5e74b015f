"""This module parses a spec with the front end if that can read it, and otherwise with SANY."""

from contextlib import ExitStack, closing, suppress
from pathlib import Path

from schedcheck.tla.frontend import LeftToSany
from schedcheck.tla.frontend.reading import read
from schedcheck.tla.jvm.jar import Jar
from schedcheck.tla.nesting import room_to_recurse
from schedcheck.tla.parsed import Parsed
from schedcheck.tla.pluscal import to_translate, translated
from schedcheck.tla.retranslation import Retranslation
from schedcheck.tla.sources import Sources


@room_to_recurse()
def parse(sources: Sources, jar: Jar, cache: Path | None) -> Parsed:
    if jar.is_embedded:  # Another jar's SANY may read the same text otherwise.
        with suppress(LeftToSany, OSError):  # SANY meets an `OSError` again, and words it.
            return _parse_with_the_front_end(sources, jar, cache)
    from schedcheck.tla.parse_with_sany import parse_with_sany  # It is seldom needed.

    return parse_with_sany(sources, jar, cache)


def _parse_with_the_front_end(sources: Sources, jar: Jar, cache: Path | None) -> Parsed:
    is_untranslated = to_translate(sources)  # Its keys are the modules with a PlusCal algorithm.
    if any(is_untranslated.values()):
        raise LeftToSany("an algorithm has no translation")
    with ExitStack() as running:
        started = {}
        for name in is_untranslated:
            started[name] = Retranslation(name, sources.staged(name).text, jar, cache)
            running.enter_context(closing(started[name]))
        graph = read(sources, jar.standard_modules)
        answers = {name: {"text": retranslation.text()} for name, retranslation in started.items()}
    if not all(answer["text"] for answer in answers.values()):
        raise LeftToSany("an algorithm was not translated")
    _, doubts = translated(sources, answers)
    return Parsed(graph, sources, tuple(doubts))
