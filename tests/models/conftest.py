import pytest


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("out")


@pytest.fixture
def ask(ask, out):
    """With one folder for all, so that each spec is parsed once."""
    return lambda *arguments: ask(*arguments, "--out", out)
