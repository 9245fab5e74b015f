"""Collects each `schedcheck.toml` as tests, one a check.

Every pytest run loads this file, so the checker itself is imported only when it is needed.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from schedcheck import Error, Violation

if TYPE_CHECKING:
    from schedcheck.plan.checks import Check
    from schedcheck.plan.options import Options

_MANIFEST = "schedcheck.toml"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("schedcheck")
    group.addoption("--schedcheck-size", metavar="NAME", help="The default is small.")
    group.addoption("--schedcheck-out", metavar="DIR", help="The default is .schedcheck.")
    group.addoption("--schedcheck-timeout", metavar="SECONDS", type=float, help="For each check.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "schedcheck: a check of a schedcheck.toml")
    # pytest would rewrite the assertions of this whole package, as it does of every plugin's. That
    # takes longer than a short search where no bytecode is cached, and has no public switch.
    getattr(config.pluginmanager.rewrite_hook, "_must_rewrite", set()).discard("schedcheck")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> "ManifestFile | None":
    is_manifest = file_path.name == _MANIFEST or _is_misspelt(file_path)
    return ManifestFile.from_parent(parent, path=file_path) if is_manifest else None


def _is_misspelt(file: Path) -> bool:
    if file.suffix == ".py" or not file.name.lower().startswith(("sc", "sh")):
        return False
    from schedcheck.plan import targets

    return targets.is_misspelt(file)


def pytest_collectstart(collector: pytest.Collector) -> None:
    if isinstance(collector, pytest.Module):
        _use_the_modules_beside(collector.path)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if getattr(getattr(item, "function", None), "is_interleaved", False):
        from schedcheck.interleaving import fixtures

        fixtures.defer(item)
    _use_the_modules_beside(item.path)


def pytest_runtest_makereport(item: pytest.Item, call: "pytest.CallInfo[None]") -> None:
    """A `Violation` is shown with the frames of the test and of the code alone."""
    marks = getattr(getattr(item, "function", None), "__dict__", {})
    kinds = (Violation, Error) if marks.get("is_interleaved") else (Violation,)
    if said := marks.pop("last_pass", None):
        item.user_properties.append(("schedcheck", said))
    if call.excinfo and call.excinfo.errisinstance(kinds):
        from schedcheck.conformance.driver.stacks import is_the_user_s

        frames = call.excinfo.traceback
        call.excinfo.traceback = frames.filter(lambda entry: is_the_user_s(entry.frame.raw))


def pytest_itemcollected(item: pytest.Item) -> None:
    """Lets `@settings` and `@seed` go on an interleaved test, which has no `@given`."""
    marks = getattr(getattr(item, "function", None), "__dict__", {})
    if marks.get("is_interleaved"):
        marks.pop("_hypothesis_internal_settings_applied", None)
        if "_hypothesis_internal_use_seed" in marks:
            marks["interleaving_seed"] = marks.pop("_hypothesis_internal_use_seed")


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """Says of each interleaved test that passed what was tried, and what was not."""
    passes = [
        f"{report.nodeid}: {said}"
        for report in terminalreporter.stats.get("passed", ())
        for name, said in getattr(report, "user_properties", ())
        if name == "schedcheck"
    ]
    if passes:
        terminalreporter.section("schedules")
        terminalreporter.line("\n".join(passes))


def _use_the_modules_beside(test: Path) -> None:
    """Keeps a test in a model's folder from getting another model's module of the same name."""
    if test.suffix == ".py" and test.with_name(_MANIFEST).is_file():
        from schedcheck.plan import imports

        imports.switch_to([test.parent])


def _options(config: pytest.Config) -> "Options":
    from schedcheck.engines.fuzz.profile import current_profile
    from schedcheck.plan.options import DEFAULT_OUT, Options

    seed = str(config.getoption("hypothesis_seed", None) or 0)
    return Options(
        size=config.getoption("schedcheck_size"),
        out=Path(config.getoption("schedcheck_out") or config.rootpath / DEFAULT_OUT),
        timeout=config.getoption("schedcheck_timeout"),
        seed=int(seed) if seed.isdecimal() else int.from_bytes(seed.encode()),
        profile=current_profile(),
    )


class ManifestFile(pytest.File):
    """A manifest, as pytest collects it."""

    def collect(self) -> Iterator[pytest.Item]:
        from schedcheck.limits import LIMITS
        from schedcheck.plan.checks import Check
        from schedcheck.report.progress import ProgressDisplay
        from schedcheck.run import omissions, runner

        sys.setrecursionlimit(max(sys.getrecursionlimit(), LIMITS.running.planning_recursion))
        entries = runner.plan([str(self.path)], _options(self.config), ProgressDisplay(True))
        if errors := [entry.message for entry in entries if not isinstance(entry, Check)]:
            raise self.CollectError("\n".join(dict.fromkeys(errors)))
        checks, repeats = [entry for entry in entries if isinstance(entry, Check)], Counter[str]()
        for notice in omissions.foreseen(checks):
            self.warn(pytest.PytestWarning(str(notice)))
        for check in checks:
            name = "-".join(filter(None, (check.setup.design, check.engine.name, check.goal.label)))
            repeats[name] += 1
            item = CheckItem.from_parent(self, name=name + "+" * (repeats[name] - 1), check=check)
            item.add_marker("schedcheck")
            yield item


class CheckItem(pytest.Item):
    """One check of a manifest, as a test."""

    def __init__(self, *, check: "Check", **named: Any) -> None:
        super().__init__(**named)
        self._check = check

    def runtest(self) -> None:
        from schedcheck.report.files import ReportFolder
        from schedcheck.report.progress import ProgressDisplay
        from schedcheck.report.terminal import as_text
        from schedcheck.run.execution import execute
        from schedcheck.run.pool import Pool

        options = self._check.options
        with Pool(options, ProgressDisplay(True)) as pool:
            results = [answer.result for answer in execute([self._check], pool)]
        folder = ReportFolder(options)
        if failed := [result for result in map(folder.save, results) if not result.ok]:
            pytest.fail("\n\n".join(map(as_text, failed)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
