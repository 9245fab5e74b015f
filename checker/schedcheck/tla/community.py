"""This module makes a user's own copy of a community module give the results that TLC gives.

TLC replaces some of these modules' operators with Java code by name, whichever copy it reads. Their
TLA+ text gives other results, or takes exponential time.
"""

import re
from functools import cache
from pathlib import Path

from schedcheck.records import replace
from schedcheck.tla.scanning import code_only, line_of
from schedcheck.tla.sources import Module

OWN_MODULES = Path(__file__).parent / "modules"
_OVERRIDES = "SchedcheckOverrides"
_PARAMETERS = r"\(((?:[^()]|\([\s_,]*\))*)\)\s*(?:==|≜)"
_PARAMETER = re.compile(r"(\w+)\s*(\([\s_,]*\))?")


@cache
def _overridden() -> dict[tuple[str, str], list[int]]:
    """Returns the arity of each parameter of each overridden operator, by module and name."""
    text = (OWN_MODULES / f"{_OVERRIDES}.tla").read_text(encoding="utf-8")
    headings = re.findall(rf"^([A-Za-z]+)_(\w+){_PARAMETERS}", text, re.MULTILINE)
    return {(module, name): _arities(parameters) for module, name, parameters in headings}


def has_overrides(module: str) -> bool:
    """Returns whether TLC computes some of the module's operators in Java."""
    return any(name == module for name, _ in _overridden())


def _arities(parameters: str) -> list[int]:
    return [blanks.count("_") for _, blanks in _PARAMETER.findall(parameters)]


def with_overrides(module: str, copy: Module) -> Module:
    """Returns the copy with each overridden operator redirected to `SchedcheckOverrides`."""
    text, code = copy.text, code_only(copy.text)
    lines = list(copy.lines or range(1, line_of(text, len(text)) + 1))
    headings = re.finditer(rf"^[ \t]*(?:LOCAL\s+)?(\w+){_PARAMETERS}", code, re.MULTILINE)
    for heading in reversed([*headings]):
        name, parameters, end = heading[1], heading[2], heading.end()
        if _overridden().get((module, name)) == _arities(parameters):
            arguments = ", ".join(given for given, _ in _PARAMETER.findall(parameters))
            call = f"LET AsJava == INSTANCE {_OVERRIDES} IN AsJava!{module}_{name}({arguments})"
            # The rest of the line keeps its columns, since they delimit bulleted lists.
            is_followed = code[end:].partition("\n")[0].strip()
            margin = (
                "\n" + re.sub(r"\S", " ", text[:end].rpartition("\n")[2]) if is_followed else ""
            )
            if margin:
                lines.insert(row := line_of(text, end) - 1, lines[row])
            text = f"{text[:end]} IF TRUE THEN ({call}) ELSE {margin}{text[end:]}"
    return copy if text == copy.text else replace(copy, text=text, lines=tuple(lines))
