import os
import socket
from unittest.mock import patch

import jinja2
import pytest

pytest.register_assert_rewrite("support.world")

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
def compiled_once():
    """Compiling the same templates again would be two fifths of each in-process command."""
    compile_source, compiled = jinja2.Environment.compile, {}

    def remembered(environment, *arguments):
        key = (type(environment), *arguments)
        if key not in compiled:
            compiled[key] = compile_source(environment, *arguments)
        return compiled[key]

    with patch.object(jinja2.Environment, "compile", remembered):
        yield


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory, stubs):
    """No test sees the developer's home, checkout, tokens or `gh` login, or another host."""
    for name in list(os.environ):
        if name.startswith(INHERITED) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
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
