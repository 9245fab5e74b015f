import os
from functools import partial

import pytest

import support

os.environ.pop("GITHUB_STEP_SUMMARY", None)
os.environ.pop("LD_PRELOAD", None)  # a sanitizer is for this process, and not for its JVMs


@pytest.fixture
def cli(tmp_path):
    """Runs the command in the test's own folder."""
    return partial(support.run, tmp_path)


@pytest.fixture
def ask(cli):
    """The same, with JSON results."""
    return lambda *arguments, **named: cli(*arguments, "--json", **named)


@pytest.fixture
def spec(tmp_path):
    return partial(support.write_spec, tmp_path)


@pytest.fixture
def starter(tmp_path):
    """The test's folder, with the model that `init` writes."""
    support.copy_starter(tmp_path)
    return tmp_path
