"""This module keeps a spec from starting a process or writing a file, whichever jar runs it.

TLC finds an operator's Java code by its name. Such operators are renamed, which leaves only their
harmless TLA+ text.
"""

import re
from typing import Final

from schedcheck.records import replace
from schedcheck.tla.scanning import code_only
from schedcheck.tla.sources import Module, Sources

WITH_EFFECTS: Final = {
    "IOUtils": "IOExec IOEnvExec IOExecTemplate IOEnvExecTemplate IOSerialize Serialize",
    "Json": "JsonSerialize ndJsonSerialize",
    "CSV": "CSVWrite CSVWriteRecord",
}


def without_effects(sources: Sources) -> Sources:
    names = " ".join(WITH_EFFECTS.get(name, "") for name in sources.modules).split()
    if not names:
        return sources
    pattern = re.compile(rf"\b({'|'.join(names)})\b")
    modules = {name: _renamed(module, pattern) for name, module in sources.modules.items()}
    return replace(sources, modules=modules)


def _renamed(module: Module, pattern: re.Pattern[str]) -> Module:
    """Renames the operators. Each name keeps its length, since columns delimit bulleted lists."""
    letters = list(module.text)
    for name in pattern.finditer(code_only(module.text)):
        letters[name.end() - 1] = "_"
    return replace(module, text="".join(letters))
