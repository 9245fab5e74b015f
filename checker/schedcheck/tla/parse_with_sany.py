"""This module parses with SANY, and words its complaints. Its trees are cached by content."""

import hashlib
import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from schedcheck.tla.cache_files import read_entry, write_entry
from schedcheck.tla.errors import InputError, OutOfResources
from schedcheck.tla.exported import ExportedTree
from schedcheck.tla.jvm import process
from schedcheck.tla.jvm.jar import Jar
from schedcheck.tla.nesting import first_bracket_too_deep, too_deep
from schedcheck.tla.parsed import Parsed
from schedcheck.tla.pluscal import to_translate, translated
from schedcheck.tla.scanning import code_only, line_of, outline
from schedcheck.tla.sources import Sources

_EXPORTERS = [Path(__file__).parent / "jvm" / name for name in ("sany.py", "pcal.py")]
SPAN = re.compile(
    r"[lL]ine (\d+), col(?:umn)? (\d+) to line (\d+), col(?:umn)? (\d+) (?:of module|in) (\w+)"
)


def cache_name(sources: Sources, jar: Jar) -> str:
    texts = {name: sources.staged(name).text for name in sources.modules}
    code = [file.read_text(encoding="utf-8") for file in _EXPORTERS]
    inputs = json.dumps(
        [sources.root, texts, to_translate(sources), jar.digest, code], sort_keys=True
    )
    return f"{hashlib.sha256(inputs.encode()).hexdigest()[:32]}.json"


def parse_with_sany(sources: Sources, jar: Jar, cache: Path | None) -> Parsed:
    tree = _tree(sources, jar, cache)
    complete, doubts = translated(sources, tree["translations"])
    added = (name for name, is_missing in to_translate(sources).items() if is_missing)
    if any(not sources.modules[name].text.isascii() for name in added):
        # The new lines change the columns of the module's ASCII form, so the tree's are stale.
        tree = _tree(complete, jar, cache)
    if "too_deep" in tree:
        raise too_deep(complete.locate(*tree["too_deep"]))
    if "failure" in tree:
        raise _complaint(tree["failure"], complete)
    return Parsed(ExportedTree(tree, complete).graph(), complete, tuple(doubts))


def _tree(sources: Sources, jar: Jar, cache: Path | None) -> dict[str, Any]:
    name = cache_name(sources, jar)
    if cache is not None and (kept := read_entry(cache / name)):
        return dict(json.loads(kept))
    tree = _run_sany(sources, jar)
    if cache is not None and "failure" not in tree:
        write_entry(cache / name, json.dumps(tree))
    return tree


def _run_sany(sources: Sources, jar: Jar) -> dict[str, Any]:
    for name, module in sources.modules.items():
        staged = sources.staged(name).text
        offset = first_bracket_too_deep(code_only(staged)[: outline(staged)[1]])
        if offset is not None:
            raise too_deep(module.locate(line_of(staged, offset)))
    with process.start(jar, sources, "parse", [sources.root, to_translate(sources)]) as child:
        child.process.wait()
        if not (child.folder / "tree.json").exists():
            output = child.output.read_text(errors="replace").strip()
            if "OutOfMemoryError" in output:
                raise OutOfResources("the JVM ran out of memory while parsing")
            last_line = output.rpartition("\n")[2]
            raise InputError(f"the parser did not run: {last_line}", sources.locate(sources.root))
        tree: dict[str, Any] = json.loads((child.folder / "tree.json").read_text())
    return tree


def _stray_character(said: str) -> str:
    """Describes a lexical error. SANY gives a UTF-16 code and the start of the unfinished token."""
    found = re.search(r'\((\d+)\), after : "(.*)"', said)
    if not found:
        return " ".join(said.split())
    character, token = chr(int(found[1])), found[2].replace('\\"', '"').replace("\\\\", "\\")
    if token.startswith('"') and character in "\r\n":
        return "a string is not closed on its line"
    if character.isascii() and (character.isprintable() or token):
        return f"`{(token + character).strip()}` is not expected here"
    if unicodedata.category(character) == "Cs":
        return "an emoji, or another character beyond U+FFFF, is not expected here"
    name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
    return f"the character {name} is not expected here"


def _complaint(log: str, sources: Sources) -> InputError:
    """Returns the first error in SANY's log."""
    files = re.findall(r"Parsing file .*?(\w+)\.tla", log)
    module = files[-1] if files else sources.root
    if lexical := re.search(r"Lexical error at line (\d+), column (\d+)\.\s*(.*)", log):
        line = min(int(lexical[1]), sources.modules[module].text.rstrip().count("\n") + 1)
        cause = f"syntax error: {_stray_character(lexical[3])}"
        return InputError(cause, sources.locate(module, line, int(lexical[2])))
    if unclosed := re.search(r"EOF reached, possibly open comment starting around line (\d+)", log):
        cause = "syntax error: a comment or a string is not closed, or has a character not allowed"
        return InputError(cause, sources.locate(module, int(unclosed[1])))
    if syntax := re.search(r"\*\*\*Parse Error\*\*\*\s*(.*?)(?:\n\s*\n|$)", log, re.DOTALL):
        cause = re.sub(r" to line \d+, col \d+ of module \w+", "", " ".join(syntax[1].split()))
        place = re.search(r"line (\d+)(?:, col(?:umn)? (\d+))?", log[syntax.start() :])
        column = sources.staged(module).original_column
        cause = re.sub(
            r"(?:at |in block )?line (\d+), (col(?:umn)?) (\d+)",
            lambda at: f"at {at[2]} {column(int(at[1]), int(at[3]))}",
            cause,
        )
        start = map(int, place.groups("0")) if place else (1,)
        return InputError(f"syntax error: {cause}", sources.locate(module, *start))
    errors = log.rpartition("Semantic errors:")[2] if "*** Errors" not in log else log
    errors = errors[max(errors.find("*** Errors"), errors.find("*** Abort"), 0) :]
    if span := SPAN.search(errors):
        cause = " ".join(errors[span.end() :].strip().split("\n\n")[0].split())
        cause = SPAN.sub(lambda other: str(sources.locate(other[5], int(other[1]))), cause)
        return InputError(cause, sources.locate(span[5], *map(int, span.groups()[:4])))
    lines = [line for line in errors.splitlines() if line.strip() and not line.startswith("\tat ")]
    cause = " ".join(line for line in lines if not line.startswith(("***", "Parsing", "Unknown l")))
    return InputError(cause[:400], sources.locate(module, 1))
