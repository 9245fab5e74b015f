import json

import pytest

import schedcheck
from support import PARSES


@pytest.fixture
def model(spec, tmp_path):
    """Writes a spec and a manifest with these `[driver]` settings, and loads it with a driver."""

    def load(body, config, driver=None, **settings):
        spec(body, f"{config} CHECK_DEADLOCK FALSE")
        lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        (tmp_path / "schedcheck.toml").write_text(
            f'format = 1\nmodule = "M.tla"\n[driver]\n{lines}'
        )
        return schedcheck.load(tmp_path, driver=driver, out=PARSES)

    return load
