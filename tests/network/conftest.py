from contextlib import ExitStack

import pytest

from support.internet import mock_internet


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def internet(stack, tmp_path, monkeypatch):
    """The user's proxy and certificate, with none of the system's, which are slow to load."""
    server = stack.enter_context(mock_internet(tmp_path))
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    system = "hidratador.runner.confine.network.certificates._system_bundle"
    monkeypatch.setattr(system, lambda: server.certificate)
    return server
