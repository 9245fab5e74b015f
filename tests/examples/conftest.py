from pathlib import Path

import pytest

from support import with_path


@pytest.fixture
def no_network(tmp_path):
    """An environment for a process, which fails the test if that reaches for the network."""
    log = tmp_path / "connections"
    yield with_path(Path(__file__).parent / "offline", CONNECTION_LOG=str(log))
    assert not log.exists(), log.read_text()


@pytest.fixture
def offline(ask, no_network):
    return lambda *arguments: ask(*arguments, env=no_network)
