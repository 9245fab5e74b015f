"""What the tests share: running the command, and small specs written on the spot."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from functools import cache
from pathlib import Path
from typing import NamedTuple

from schedcheck.plan import engines, targets
from schedcheck.plan.checks import Goal
from schedcheck.plan.options import Options
from schedcheck.plan.planner import Planner
from schedcheck.records import replace
from schedcheck.tla import parse_with_sany
from schedcheck.tla.config import Name, parse_config
from schedcheck.tla.errors import Location
from schedcheck.tla.files import write_text
from schedcheck.tla.jvm import process

ROOT = Path(__file__).resolve().parents[1]
CASES = ROOT / "tests" / "cases"
STARTER = ROOT / "checker" / "schedcheck" / "scaffold" / "starter"
PARSES = ROOT / ".pytest_cache" / "parses"  # which are kept by their content
COMMAND = [sys.executable, "-m", "schedcheck"]

os.environ.pop("GITHUB_STEP_SUMMARY", None)
os.environ.pop("LD_PRELOAD", None)  # a sanitizer is for this process, and not for its JVMs
# The forker outlives the test that starts it, so it must not inherit what that test has set.
_FIRST_ENVIRONMENT = dict(os.environ)


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def results(self):
        return json.loads(self.out)["results"]

    @property
    def only(self):
        (result,) = self.results
        return result


def share_parses():
    """SANY reads each text once for all tests, though each test has a cache of its own."""
    run_sany = parse_with_sany._run_sany

    def shared(sources, jar):
        file = PARSES / "trees" / parse_with_sany.cache_name(sources, jar)
        if not file.exists():
            write_text(file, json.dumps(run_sany(sources, jar)))
        return json.loads(file.read_text())

    parse_with_sany._run_sany = shared


@cache
def _forker():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, ROOT / "tests" / "forker.py"]
    return subprocess.Popen(command, cwd=ROOT, env=_FIRST_ENVIRONMENT, **pipes)


def run(folder, *arguments, env=None):
    """With `env`, in a process that starts from nothing."""
    words = [*map(str, arguments)]
    if env is None:
        print(json.dumps([str(folder), words]), file=_forker().stdin, flush=True)
        ran = Ran(*json.loads(_forker().stdout.readline()))
    else:
        done = subprocess.run(
            [*COMMAND, *words], cwd=folder, capture_output=True, text=True, env=env
        )
        ran = Ran(done.returncode, done.stdout, done.stderr)
    assert "Traceback" not in ran.out + ran.err
    assert "A fault in schedcheck itself" not in ran.out + ran.err
    return ran


def with_path(*folders, **variables):
    """An environment in which Python finds modules in these folders."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders)), **variables}


def copy_starter(folder):
    """The model that `init` writes."""
    for file in STARTER.glob("*.*"):
        shutil.copy(file, folder / file.name.removesuffix(".in"))


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def write_spec(folder, body, config="INIT Init NEXT Next INVARIANT Inv", name="M"):
    """The body starts on line 3."""
    head = f"---- MODULE {name} ----\nEXTENDS Integers, Sequences, FiniteSets, TLC\n"
    path = folder / f"{name}.tla"
    path.write_text(f"{head}{textwrap.dedent(body).strip()}\n====\n")
    path.with_suffix(".cfg").write_text(config)
    return path


def options_with(engine=None, **others):
    """An engine may go by its name."""
    return Options(engine=engines.BY_NAME.get(engine, engine), **others)


def checks(path, **options):
    """The checks of a spec or a manifest, to run in this process."""
    planner = Planner(targets.load(path), options_with(**{"out": PARSES, **options}))
    return [check for design in planner.designs for check in planner.checks(design)]


def configured(check, config):
    """The same module under another `.cfg` file, without parsing it again."""
    setup = replace(check.setup, config=parse_config(config, "test.cfg"))
    return replace(
        check, setup=setup, goal=Goal("holds", setup.claims, setup.config.check_deadlock)
    )


def named(text):
    return Name(text, Location("test"))


def plain_tlc(setup, *flags, sources=None, is_long=False):
    """What TLC itself prints, with no second opinion."""
    sources, task = sources or setup.parsed.sources, "check" if is_long else "quick check"
    arguments = [
        setup.spec.order.names,
        *flags,
        "-checkpoint",
        "0",
        "-fpmem",
        "0.02",
        "-metadir",
        "../states",
        sources.root,
    ]
    with process.start(setup.jar, sources, task, arguments, setup.config.render()) as child:
        child.process.wait()
        return child.output.read_text()


def quiet(_detail):
    """Progress that nobody watches."""


def summary(result):
    return result["verdict"], result["property"], result["steps"]
