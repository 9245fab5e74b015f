"""What the tests share: running the command, and small specs written on the spot."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

from schedcheck.model import targets
from schedcheck.model.options import Options
from schedcheck.model.plan import Planner

ROOT = Path(__file__).resolve().parents[1]
CASES = ROOT / "tests" / "cases"
COMMAND = [sys.executable, "-m", "schedcheck"]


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


def run(folder, *arguments, env=None):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], cwd=folder, capture_output=True, text=True, env=env
    )
    assert "Traceback" not in done.stdout + done.stderr
    assert "A fault in schedcheck itself" not in done.stdout + done.stderr
    return Ran(done.returncode, done.stdout, done.stderr)


def write_spec(folder, body, config="INIT Init NEXT Next INVARIANT Inv", name="M"):
    """The body starts on line 3."""
    head = f"---- MODULE {name} ----\nEXTENDS Integers, Sequences, FiniteSets, TLC\n"
    path = folder / f"{name}.tla"
    path.write_text(f"{head}{textwrap.dedent(body).strip()}\n====\n")
    path.with_suffix(".cfg").write_text(config)
    return path


def checks(path, **options):
    """The checks of a spec or a manifest, to run in this process."""
    planner = Planner(targets.load(path), Options(**{"use_cache": False, **options}))
    return [check for design in planner.designs for check in planner.checks(design)]


def quiet(_detail):
    """Progress that nobody watches."""


def summary(result):
    return result["verdict"], result["property"], result["steps"]
