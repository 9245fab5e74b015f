import json
import os
import subprocess
import sys
import zipfile

from support import COMMAND, ROOT


def test_the_wheel_works_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    assert {path.name for path in site.iterdir() if "-" not in path.name} == {
        "schedcheck",
        "schedref",
    }
    question = ["search", "pin", "--design", "exact-match", "--invariant", "NoStall", "--json"]
    env = {**os.environ, "PYTHONPATH": str(site)}
    done = subprocess.run([*COMMAND, *question], cwd=tmp_path, env=env, capture_output=True)
    (result,) = json.loads(done.stdout)["results"]
    assert "site/schedcheck/models/pin/Pin.tla" in result["message"]
    assert result["confirmed_by"] == ["evaluator", "driver"]
