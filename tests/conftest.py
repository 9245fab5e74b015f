from functools import partial

import pytest

import support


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
