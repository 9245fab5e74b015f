"""Reading lines from a terminal, with history and completion."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from schedcheck.drafting.session import COMMANDS
from schedcheck.drafting.walk import ManualRun


class Names(Completer):
    """Completes commands, listed steps and the spec's names."""

    def __init__(self, walk: ManualRun) -> None:
        self._walk = walk
        scope = walk.setup.parsed.root_scope
        self._names = sorted(n for n in scope if n[0].isalpha() and not n.startswith("Schedcheck_"))

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor.lstrip()
        action, word = re.sub(r"^(take|why)\s+", "", typed), re.split(r"[^\w!]", typed)[-1]
        offers = dict.fromkeys((c.words[0] for c in COMMANDS), typed)
        offers |= dict.fromkeys((str(step.action) for step in self._walk.listed), action)
        offers |= dict.fromkeys(self._names if word else (), word)
        for text, start in offers.items():
            if text.startswith(start):
                yield Completion(text, -len(start))


def line_reader(walk: ManualRun, out: Path) -> Callable[[], str]:
    prompt = PromptSession[str](
        history=_history(out / "step-history"), completer=Names(walk), complete_while_typing=False
    )

    def read() -> str:
        while True:
            with suppress(KeyboardInterrupt):  # Ctrl-C clears the line.
                return prompt.prompt(f"{walk.position}> ")

    return read


def _history(path: Path) -> History:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    except OSError:
        return InMemoryHistory()
    return FileHistory(path)
