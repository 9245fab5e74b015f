"""This module translates PlusCal afresh, so that `pluscal` can tell if a translation is stale."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from schedcheck.tla.cache_files import read_entry, write_entry
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.gathering import gather
from schedcheck.tla.jvm.jar import Jar, find_jar
from schedcheck.tla.jvm.translator import TranslatorProcess
from schedcheck.tla.pluscal import to_translate

# These were started ahead of time. The key is all that a translation depends on.
_started: dict[tuple[Path, str, str], TranslatorProcess] = {}


@contextmanager
def translating_ahead(modules: Iterable[Path]) -> Iterator[None]:
    """Starts on the algorithms of specs that are likely to be parsed. A wrong guess costs time."""
    with ExitStack() as running:
        running.callback(_started.clear)
        for module in filter(os.path.isfile, modules):  # A pipe can be read only once.
            with suppress(CheckerError, OSError):  # Whoever wants the module meets this again.
                sources = gather(module, [], (jar := find_jar()).modules)
                for name in to_translate(sources) if jar.is_embedded else ():
                    key = jar.path, name, sources.staged(name).text
                    _started[key] = running.enter_context(closing(TranslatorProcess(*key)))
        yield


def _cache_name(text: str, jar: Jar) -> str:
    return hashlib.sha256(f"{jar.digest} {text}".encode()).hexdigest()[:32] + ".tla"


class Retranslation:
    """This translates a module in the background, unless the cache has its new text."""

    def __init__(self, name: str, text: str, jar: Jar, cache: Path | None) -> None:
        self._entry = cache and cache / _cache_name(text, jar)
        self._kept = read_entry(self._entry) if self._entry else None
        self._translator = _started.pop((jar.path, name, text), None)
        if self._kept:
            self.close()
        elif self._translator is None:
            self._translator = TranslatorProcess(jar.path, name, text)

    def text(self) -> str | None:
        """Waits for the module's new text, which is None after a failure."""
        if self._kept or self._translator is None:
            return self._kept
        if (fresh := self._translator.text()) and self._entry:
            write_entry(self._entry, fresh)
        return fresh

    def close(self) -> None:
        if self._translator:
            self._translator.close()
