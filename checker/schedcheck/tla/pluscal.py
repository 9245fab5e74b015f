"""This module supplies a missing PlusCal translation, and refuses one that is out of date."""

import re
import zlib
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any, NamedTuple

from schedcheck.records import replace
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.literals import STRING_LITERAL
from schedcheck.tla.scanning import algorithm, code_only, line_of, outline
from schedcheck.tla.sources import Module, Sources
from schedcheck.tla.symbols import SPELLINGS, SYMBOL, respelt, unescaped

_BLOCK = re.compile(
    r"(?P<head>BEGIN\s+TRANSLATION[^\n]*\n)(?P<body>(?s:.*?))^[^\n]*END\s+TRANSLATION", re.MULTILINE
)
_DEFINITION = re.compile(
    r"^\s*(\w+)\s*(?:\([^()]*\))?\s*(?:==|\u225c)|^(VARIABLES?|CONSTANTS?)\b", re.MULTILINE
)
_TOKEN = re.compile(rf"{STRING_LITERAL.pattern}|\w+|\S")
_FINISHED = re.compile(
    r"\(\(?(\s*\\A\s+self\s+\\in\s+ProcSet\s*:\s*)?"
    r'pc(\[self\])? = "Done"\)?\s*/\\\s+UNCHANGED vars\)'
)
_SYNONYMS = {
    "/=": "#",
    "=<": "<=",
    "\\leq": "<=",
    "\\geq": ">=",
    "\\circ": "\\o",
    "\\times": "\\X",
    "\\union": "\\cup",
    "\\intersect": "\\cap",
    "\\lnot": "~",
    "\\neg": "~",
}
_SPELLING = re.compile(
    "|".join([STRING_LITERAL.pattern, SYMBOL.pattern, "/=", "=<(?!<)"])
    + "".join(rf"|{re.escape(word)}\b" for word in _SYNONYMS if word[0] == "\\")
)
_RUNS_TLC = re.compile(r"PlusCal\s+options\s*\([^)]*spec")
# Translators of different ages write these differently, whatever the algorithm is.
_BOILERPLATE = {
    "VARIABLE",
    "VARIABLES",
    "CONSTANT",
    "CONSTANTS",
    "vars",
    "Terminating",
    "Termination",
}
_TRANSLATE_AGAIN = "Translate it again, or delete all between BEGIN and END TRANSLATION."

# These are the results of `jvm.pcal.translate`, by module.
Answers = Mapping[str, Mapping[str, Any]]


class TranslationWarning(NamedTuple):
    """A translation differs from its algorithm, in a way that does not stop the check."""

    at: Location
    text: str


def to_translate(sources: Sources) -> dict[str, bool]:
    """Returns the modules that have an algorithm, and whether each lacks its translation."""
    found = {}
    for name, module in sources.modules.items():
        if not algorithm(module.text)[1] or module.lines:
            continue
        if option := _RUNS_TLC.search(module.text):
            cause = "the PlusCal options `spec` and `myspec` start a process, so they are refused"
            raise InputError(cause, module.locate(line_of(module.text, option.end())))
        if block := _block(module.text):
            found[name] = not code_only(block["body"]).strip()
        elif not re.search(r"\b(Init|Next|Spec)\s*==|\bVARIABLES?\b", _own_code(module.text)):
            # If the module has a spec of its own, the algorithm only illustrates it.
            found[name] = True
    return found


def _own_code(text: str) -> str:
    return respelt(code_only(text)[: outline(text)[1]])


def _block(text: str) -> re.Match[str] | None:
    return _BLOCK.search(text, 0, outline(text)[1])


def translated(sources: Sources, answers: Answers) -> tuple[Sources, list[TranslationWarning]]:
    """Returns the sources with their translations, as SANY read them, and any warnings."""
    modules, doubts = dict(sources.modules), list[TranslationWarning]()
    for name, is_missing in to_translate(sources).items():
        module, answer = modules[name], answers[name]
        if not is_missing:
            doubts += _compare(module, answer)
        elif "failure" in answer:
            at, cause = _complaint(module, answer["failure"])
            raise InputError(cause, at)
        else:
            text = _as_written(answer["text"], sources.staged(name).text, module.text)
            modules[name] = _with_translation(module, text, answer["origins"])
    return replace(sources, modules=modules), doubts


def _complaint(module: Module, failure: str) -> TranslationWarning:
    text = " ".join(failure.rpartition("Unrecoverable error:")[2].split()).strip("-. ")
    place = re.search(r"line (\d+)", text)
    line = int(place[1]) if place else line_of(module.text, algorithm(module.text)[0])
    return TranslationWarning(
        module.locate(line), f"the PlusCal algorithm cannot be translated: {text}"
    )


def _as_written(output: str, staged: str, original: str) -> str:
    """Returns the translator's output, with the user's own lines in place of their ASCII form."""
    if staged == original:
        return output
    new, old, own = (text.rstrip().split("\n") for text in (output, staged, original))
    head, tail = _common_lines(new, old), _common_lines(new[::-1], old[::-1])
    tail = min(tail, len(old) - head)
    # A string is padded to the width that it had, so that the bullets after it stay aligned.
    added = [
        _TOKEN.sub(lambda token: unescaped(token[0]).ljust(len(token[0])), line)
        for line in new[head : len(new) - tail]
    ]
    return "\n".join([*own[:head], *added, *own[len(own) - tail :], ""])


def _common_lines(left: list[str], right: list[str]) -> int:
    """Counts the lines at the start that both lists share."""
    pairs = enumerate(zip(left, right, strict=False))
    return next((row for row, (a, b) in pairs if a.rstrip() != b.rstrip()), len(right))


def _with_translation(module: Module, text: str, origins: list[int]) -> Module:
    """Returns the translated module. Each new line is located at the algorithm's line behind it."""
    block = _block(text)
    assert block is not None
    first = line_of(text, block.start("body"))
    start = line_of(module.text, algorithm(module.text)[0])
    inside = accumulate(origins, lambda last, line: line or last, initial=start)
    lines = [*range(1, first), *[*inside][1:]]
    total = line_of(text, len(text.rstrip()))
    added = total - line_of(module.text, len(module.text.rstrip()))
    lines += [row - added for row in range(len(lines) + 1, total + 1)]
    return replace(module, text=text, lines=tuple(lines))


def _compare(module: Module, answer: Mapping[str, Any]) -> Iterator[TranslationWarning]:
    block = _block(module.text)
    assert block is not None
    if "failure" in answer:
        at, cause = _complaint(module, answer["failure"])
        cause += ". So its translation is not that of this algorithm"
    else:
        fresh_block = _block(answer["text"])
        assert fresh_block is not None
        shipped, fresh = _definitions(block["body"]), _definitions(fresh_block["body"])
        differing = [name for name in fresh if shipped.get(name, (0, None))[1] != fresh[name][1]]
        if not differing:
            return
        name = differing[0]
        at = module.locate(line_of(module.text, block.start("body") + shipped.get(name, (0,))[0]))
        cause = f"{name} is not what the PlusCal algorithm translates to"
        if name == "Spec":
            yield TranslationWarning(
                at, f"{cause}. An option of the translator may have added fairness."
            )
            return
    if not _is_edited_on_purpose(block):
        raise InputError(f"{cause}. {_TRANSLATE_AGAIN}", at)
    yield TranslationWarning(
        at, f"{cause}. The translation was checked, and the algorithm was not."
    )


def _is_edited_on_purpose(block: re.Match[str]) -> bool:
    """Returns whether the first line opts out of the checksum, or has that of another text."""
    checksum = re.search(r'(?i)ch(?:ec)?ksum\(tla\+?\)\s*(?:=\s*"(\w*)"|\\in)', block["head"])
    own = f"{zlib.crc32(block['body'].replace(chr(10), '').encode()):x}"
    return checksum is not None and checksum[1] != own


def _definitions(translation: str) -> dict[str, tuple[int, list[str]]]:
    """Returns the offset and the tokens of each definition in a translation."""
    code = code_only(translation, keeps_strings=True)
    starts = [item for item in _DEFINITION.finditer(code) if _is_at_the_margin(code, item)]
    ends = [*(item.start() for item in starts[1:]), len(code)]
    return {
        name: (item.start(item.lastindex or 0), _tokens(code[item.start() : end]))
        for item, end in zip(starts, ends, strict=False)
        if (name := item[1] or item[2]) not in _BOILERPLATE
    }


def _is_at_the_margin(code: str, definition: re.Match[str]) -> bool:
    start = definition.start(definition.lastindex or 0)
    return start == 0 or code[start - 1] == "\n"


def _tokens(code: str) -> list[str]:
    """Returns the tokens, without what varies with the translator or the algorithm's position."""
    code = _SPELLING.sub(_usual_spelling, unescaped(code))
    code = re.sub(r'"Failure of assertion at [^"]*"', '""', code)
    code = re.sub(r"(\w+)'\s*=\s*\1\b(?=\s*(/\\|\\/|ELSE\b|$))", r"UNCHANGED \1", code)
    code = re.sub(r"UNCHANGED\s*<<([\w\s,]*)>>", _sorted_names, code)
    return _TOKEN.findall(_FINISHED.sub("Terminating", code))


def _usual_spelling(found: re.Match[str]) -> str:
    """Normalizes a symbol, since a converter to Unicode may have rewritten either text."""
    text = found[0]
    return text if text[0] == '"' else f" {_SYNONYMS.get(text) or SPELLINGS[text]} "


def _sorted_names(unchanged: re.Match[str]) -> str:
    names = sorted(re.findall(r"\w+", unchanged[1]))
    return f"UNCHANGED {' '.join(names)}"
