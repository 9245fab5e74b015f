"""This module runs in the JVM's process, and translates PlusCal for `tla.pluscal`."""

from pathlib import Path
from typing import Any

import jpype


def translate(module: str, is_missing: bool) -> dict[str, Any]:
    """Translates the module's algorithm. If it had no translation, SANY then reads this one."""
    file = Path(f"{module}.tla")
    text = file.read_text(encoding="utf-8")
    # The user may have translated it with `-label`, which adds the labels that were left out.
    for options in [[]] if is_missing else [[], ["-label"]]:
        answer = _attempt(text, [*options, "-nocfg", file.name])
        if "text" in answer:
            break
    if is_missing and "text" in answer:
        file.write_text(answer["text"], encoding="utf-8")
    return answer


def _attempt(text: str, arguments: list[str]) -> dict[str, Any]:
    java = jpype.JClass
    translator = java("pcal.Translator")(text, java("java.lang.String")[:](arguments))
    # Newer jars ask whether to add checksums.
    methods = translator.getClass().getMethods()
    is_asking = any(item.getName() == "translate" and item.getParameterCount() for item in methods)
    try:
        is_done = translator.translate(
            *[java("pcal.ValidationCallBack").Noop()] if is_asking else []
        )
    except jpype.JException as error:
        return {"failure": f"the translator failed with {error}"}
    finally:
        java("util.ToolIO").setMode(java("util.ToolIO").SYSTEM)
    if not is_done:
        return {"failure": "\n".join(str(error) for error in translator.getErrors())}
    output = str(translator.getOutput())
    return {"text": output, "origins": _origins(translator.getMapping(), output.split("\n"))}


def _origins(mapping: Any, lines: list[str]) -> list[int]:
    """Returns the algorithm's line behind each line of the translation, or 0 if there is none."""
    region = jpype.JClass("pcal.Region")
    found = []
    for row, line in enumerate(lines[mapping.tlaStartLine :]):
        if "END TRANSLATION" in line:
            break
        try:
            last = region(row, max(len(line.rstrip()) - 1, 0), 1)
            origin = mapping.ApplyMapping(mapping, last)
        except jpype.JException:
            origin = None
        found.append(0 if origin is None else int(origin.getBegin().getLine()) + 1)
    return found
