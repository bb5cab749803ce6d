import os
import signal
import socket
from tempfile import mkdtemp

import pytest

pytest.register_assert_rewrite("support.world")

from support.shortcuts import shortcuts  # noqa: E402
from support.world import open_world, stub_programs  # noqa: E402

NOWHERE = "http://hidratador.invalid"
INHERITED = ("HIDRATADOR_", "GH_", "GITHUB_", "XDG_")


def pytest_xdist_auto_num_workers():
    """One more than the cores, since tests also wait."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(scope="session")
def stubs(tmp_path_factory):
    return stub_programs(tmp_path_factory.mktemp("stubs"), ["gh"])


@pytest.fixture(scope="session", autouse=True)
def with_shortcuts():
    with shortcuts():
        yield


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell's `&` ignores Ctrl-C, and the processes that tests interrupt would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory, stubs):
    """No test sees the developer's home, checkout, tokens or `gh` login, or another host."""
    for name in list(os.environ):
        if name.startswith(INHERITED) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", mkdtemp(prefix="home", dir=tmp_path_factory.getbasetemp()))
    monkeypatch.chdir(os.environ["HOME"])
    monkeypatch.setenv("GITHUB_API_URL", NOWHERE)
    monkeypatch.setenv("PATH", str(stubs), prepend=os.pathsep)
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost", "::1"):
            pytest.fail(f"a test tried to reach {host}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture
def world(tmp_path):
    with open_world(tmp_path / "support.world") as opened:
        yield opened
