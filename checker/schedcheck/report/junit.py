"""The results as JUnit XML."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from schedcheck.report import terminal
from schedcheck.report.wording import printable
from schedcheck.results import LeftAlone, MutantResult, Result, left_alone

_ERRORS = ("error", "unsupported", "unknown")


def document(results: Sequence[Result]) -> str:
    results = [*results, *left_alone(results)]
    root = Element("testsuites", _totals(results), name="schedcheck")
    for model in dict.fromkeys(result.model for result in results):
        own = [result for result in results if result.model == model]
        suite = SubElement(root, "testsuite", _totals(own), name=printable(model))
        for result in own:
            _add_case(suite, result)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _totals(results: Sequence[Result]) -> dict[str, str]:
    failed = [result for result in results if not result.ok]
    errors = sum(result.verdict in _ERRORS for result in failed)
    return {
        "tests": str(len(results)),
        "failures": str(len(failed) - errors),
        "errors": str(errors),
        "skipped": str(sum(isinstance(result, LeftAlone) for result in results)),
        "time": f"{sum(result.seconds for result in results):.2f}",
    }


def _add_case(suite: Element, result: Result) -> None:
    name = result.change if isinstance(result, MutantResult) else result.title()
    attributes = {"classname": result.model, "name": name, "time": f"{result.seconds:.2f}"}
    if result.at and result.at.line:
        attributes |= {"file": result.at.file, "line": str(result.at.line)}
    case = SubElement(suite, "testcase", {key: printable(text) for key, text in attributes.items()})
    message = printable(result.message)
    if isinstance(result, LeftAlone):
        SubElement(case, "skipped", message=message)
    elif result.ok:
        SubElement(case, "system-out").text = f"{result.verdict}: {message}"
    else:
        tag = "error" if result.verdict in _ERRORS else "failure"
        SubElement(case, tag, type=result.verdict, message=message).text = terminal.as_text(result)
