"""Which files a new model has, and writing them without touching any that exist."""

import json
import re
from importlib.util import find_spec
from pathlib import Path

from schedcheck.plan import targets
from schedcheck.plan.manifest import FILE_NAME
from schedcheck.plan.options import Options
from schedcheck.plan.planner import Planner
from schedcheck.scaffold import skeleton, workflow
from schedcheck.scaffold.styles import STYLES, Style
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.files import read_text, shown, write_text

_HERE = Path(__file__).parent
_OTHER_STYLES = "This driver is for plain calls. --style asyncio and --style threads write others."
_SETTLES = """\
# The code is idle when it answers, so it must have taken each fair `internal` step that is enabled.
settles = true
"""

Files = dict[str, str]


def start_a_model(
    folder: Path, source: str | None, style: str | None, options: Options
) -> tuple[list[str], str]:
    """Writes a new model. Returns the files that were written, and what to do next."""
    advice, design = f"Next: schedcheck check {folder}", None
    is_a_skeleton = False
    if source is None:
        files = {
            path.name.removesuffix(".in"): read_text(path) for path in _files_in(_HERE / "starter")
        }
    else:
        path, *others = targets.find(source)
        if others:
            raise InputError("there are several models here. Name one.", Location(source))
        model = targets.load(path)
        is_a_skeleton, chosen = model.is_bare, STYLES[style or "plain"]
        files = _for_a_spec(model, chosen, options) if is_a_skeleton else _copy_of(model)
        design = (
            None if model.manifest.driver.implements else next(iter(model.manifest.designs), None)
        )
    if is_a_skeleton:
        advice = f"Next: fill in {folder / 'driver.py'}, then run: schedcheck check {folder}"
        advice = advice if style else f"{_OTHER_STYLES}\n{advice}"
    elif style:
        raise InputError(
            "only a skeleton has a style. Give --from a .tla file.", Location("--style")
        )
    if has_driver := "[driver]" in files[FILE_NAME]:
        name = re.sub(r"\W", "_", folder.resolve().name, flags=re.ASCII)
        # The starter's test is named for the code that it tests.
        files["test_quota.py" if source is None else f"test_{name}.py"] = skeleton.test_for(design)
    origin = workflow.installed_from()
    files[workflow.PATH] = workflow.workflow(origin, has_driver)
    if not workflow.is_on_the_web(origin):
        where = shown(folder / workflow.PATH)
        advice = f"GitHub cannot install from {origin}. Set SOURCE in {where}.\n{advice}"
    new = {folder / name: text for name, text in files.items()}
    for path, text in new.items():
        if path.exists() and not (path.is_file() and read_text(path) == text):
            raise InputError("exists already, so nothing was written", Location(shown(path)))
    new.setdefault(folder / ".gitignore", ".schedcheck/\n.hypothesis/\n__pycache__/\n")
    missing = {path: text for path, text in new.items() if not path.exists()}
    for path, text in missing.items():
        write_text(path, text)
    return [*map(shown, missing)], advice


def _files_in(folder: Path) -> list[Path]:
    return [path for path in targets.files_under(folder) if path.name[0] != "."]


def _copy_of(model: targets.Model) -> Files:
    """A built-in model's driver is copied too, so that it can be changed."""
    files = {str(p.relative_to(model.folder)): read_text(p) for p in _files_in(model.folder)}
    module, _, name = (model.manifest.driver.class_ or "").partition(":")
    if module.startswith("schedref."):
        found = find_spec(module)
        assert found is not None and found.origin is not None
        files["driver.py"] = read_text(Path(found.origin))
        files[FILE_NAME] = files[FILE_NAME].replace(f"{module}:{name}", f"driver:{name}")
    return files


def _for_a_spec(model: targets.Model, style: Style, options: Options) -> Files:
    setup = Planner(model, options).setup(None)
    config = Path(setup.config.file)
    # A pipe's name, such as 63, would say nothing.
    name = config.name if config.suffix else f"{Path(model.manifest.module).stem}.cfg"
    modules = map(Path, setup.parsed.sources.users_files() - {""})
    manifest = (
        f"format = 1\nmodule = {json.dumps(model.manifest.module)}\n"
        f"config = {json.dumps(name, ensure_ascii=False)}\n\n"
        f'[driver]\nclass = "driver:Driver"\n{style.settings}{_SETTLES}'
    )
    return {
        **{file.name: read_text(file) for file in modules},
        name: read_text(config),
        FILE_NAME: manifest,
        "driver.py": skeleton.driver_for(setup, style),
    }
