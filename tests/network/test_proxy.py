"""The proxy in this process, on a shared loopback, before a mock of the user's own proxy."""

import gzip
import socket
import ssl
import tracemalloc
from contextlib import closing, suppress

import pytest
import trustme

from hidratador.core.hosts import open_pattern
from hidratador.runner.confine.network import outbound, server, wire
from hidratador.runner.confine.network.network import Network, NetworkNeeds
from hidratador.runner.confine.network.traffic import Traffic
from support.internet import LOGIN, Inside, exchange
from support.project import executable
from support.shell import eventually

SOURCE = "the project's source"
GIT = {"Content-Type": "application/x-git-upload-pack-request"}


@pytest.fixture
def sandbox(internet, stack, tmp_path):
    def open_one(*download_hosts, opened=(), learns=False, **env):
        env = internet.env | {"PATH": ""} | env
        network = Network(env, tmp_path, [*map(open_pattern, opened)], shared=True)
        traffic = Traffic(download_hosts)
        link = stack.enter_context(network.link(env, NetworkNeeds(), traffic, tmp_path, learns))
        inside = Inside(link.env)
        inside.traffic = traffic
        return inside

    return open_one


def raw(inside, data):
    """The status with which some bytes are answered."""
    with socket.create_connection(("127.0.0.1", inside.proxy.port), 9) as line:
        line.sendall(data)
        return int(line.recv(100).split()[1])


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_a_download_host_gives_and_takes_nothing(sandbox, internet, scheme):
    inside, url = sandbox("files.test"), f"{scheme}://files.test/a%2fb/%7e?sig=%2B"
    assert inside.ask(url) == (200, "files.test/a%2fb/%7e?sig=%2B")
    assert inside.ask(url, "HEAD") == (200, "")
    assert {inside.ask(url, method, SOURCE)[0] for method in ("POST", "PUT", "GET")} == {403}
    assert inside.ask(url, "GET", iter([SOURCE.encode()]))[0] == 403
    assert [heard.method for heard in internet.heard] == ["GET", "HEAD"]
    assert inside.proxy.password not in str(internet.heard)
    assert inside.traffic.refused_hosts == ["files.test"]


def test_any_other_host_is_refused_unasked_and_named(sandbox, internet):
    inside = sandbox("files.test")
    status, text = inside.ask("http://paste.test:8080/")
    assert status == 403 and "download_hosts" in text and "--allow-host" in text
    assert inside.ask("https://www.files.test/")[0] == 403 and internet.asked_for == []
    assert inside.traffic.refused_hosts == ["paste.test:8080", "www.files.test"]


def test_each_request_in_a_tunnel_is_made_anew_for_its_host(sandbox, internet):
    inside = sandbox("files.test")
    line = inside.tunnel("files.test")
    assert exchange(line, "GET", "/a", None, {"Host": "paste.test"}, keep=True)[0] == 200
    assert exchange(line, "GET", "/redirect/paste.test/", keep=True)[0] == 302
    assert exchange(line, "PUT", "/b", SOURCE)[0] == 403
    assert exchange(inside.tunnel("files.test"), "GET", "https://paste.test/")[0] == 403
    assert internet.asked_for == ["files.test"], "the connection outward is kept too"
    assert {heard.headers["host"] for heard in internet.heard} == {"files.test"}
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
    assert inside.ask("https://files.test/upgrade", headers=upgrade)[0] == 502


def test_git_may_ask_for_objects_and_send_nothing_else(sandbox, internet):
    inside, url = sandbox("git.test"), "https://git.test/lib/git-upload-pack"
    packed = GIT | {"Content-Encoding": "gzip"}
    assert inside.ask(url, "POST", gzip.compress(b"0009done\n0000"), packed)[0] == 200
    assert inside.ask(url, "POST", SOURCE, GIT)[0] == 403
    assert inside.ask(url, "POST", gzip.compress(b"0000") + SOURCE.encode(), packed)[0] == 400
    assert inside.ask(url, "POST", gzip.compress(b"0000" * (3 << 20), 1), packed)[0] == 413
    assert [heard.body for heard in internet.heard] == [b"0009done\n0000"]


def test_an_open_host_is_a_plain_tunnel_and_needs_no_certificate_of_ours(sandbox, internet):
    inside = sandbox(opened=["*.shop.test"])
    assert inside.env["SSL_CERT_FILE"] == str(internet.certificate)
    assert inside.ask("https://api.shop.test/", "POST", "an order")[0] == 200
    assert inside.ask("http://api.shop.test/", "PUT", iter([b"an ", b"order"]))[0] == 200
    assert [heard.body for heard in internet.heard] == [b"an order"] * 2


def test_hosts_are_learnt_only_from_the_setup_that_writes_the_cache(sandbox):
    assert sandbox(learns=True).ask("https://files.test/", "POST", "a login")[0] == 200
    assert sandbox(opened=["shop.test"]).ask("https://shop.test/")[0] == 200
    later = sandbox()
    assert [later.ask(f"https://{host}.test/")[0] for host in ("files", "shop")] == [200, 403]
    assert later.ask("https://files.test/", "POST", SOURCE)[0] == 403


def test_a_name_that_leads_to_this_machine_is_refused(sandbox, internet, monkeypatch):
    ours = socket.getaddrinfo("127.0.0.1", internet.server_port, type=socket.SOCK_STREAM)
    look_up = socket.getaddrinfo
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, *a, **k: ours if ".test" in host else look_up(host, *a, **k),
    )
    for inside in (sandbox("rebound.test"), sandbox(opened=["rebound.test"]), sandbox(learns=True)):
        assert inside.ask("http://rebound.test/")[0] == 403
        assert inside.ask(f"http://localhost:{internet.server_port}/")[0] == 403
    assert internet.asked_for == [] and outbound.is_this_machine("127.0.0.1")


def test_a_forged_certificate_is_not_vouched_for(sandbox, internet):
    status, text = sandbox("forged.test").ask("https://forged.test/")
    assert status == 502 and "certificate" in text and internet.heard == []


def test_a_client_that_trusts_only_its_own_certificates_is_listed_as_refused(sandbox):
    inside = sandbox("files.test", "late.test")
    with pytest.raises(ssl.SSLError):
        inside.tunnel("files.test", ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)).connect()
    with closing(inside.tunnel("late.test")) as line:
        line.connect()
    eventually(lambda: inside.traffic.refused_hosts == ["files.test", "late.test"])


@pytest.mark.parametrize(("version", "quietened"), [("v18.20.0", False), ("v22.22.3", True)])
def test_node_is_kept_from_warning_of_its_proxy_if_it_knows_how(
    sandbox, tmp_path, version, quietened
):
    node = executable(tmp_path / "bin/node", f"echo {version}")
    options = sandbox(PATH=str(node.parent), NODE_OPTIONS="--no-addons").env["NODE_OPTIONS"]
    assert options.startswith("--no-addons") and ("--disable-warning" in options) == quietened


def test_nothing_secret_of_the_users_proxy_or_certificates_enters(sandbox, tmp_path):
    (both := tmp_path / "both.pem").write_bytes(
        (own := trustme.CA()).private_key_pem.bytes() + own.cert_pem.bytes()
    )
    options = f"-Xmx1g -Dhttps.proxyPassword={LOGIN}"
    inside = sandbox("a.test", PIP_CERT=str(both), ALL_PROXY=LOGIN, MAVEN_OPTS=options)
    with open(inside.env["PIP_CERT"]) as file:
        bundle = file.read()
    assert own.cert_pem.bytes().decode() in bundle and "PRIVATE" not in bundle
    assert LOGIN not in str(inside.env) and inside.env["MAVEN_OPTS"] == "-Xmx1g"


def test_on_a_shared_loopback_a_proxy_serves_only_its_own_sandbox(sandbox):
    assert exchange(sandbox(learns=True).direct(), "GET", "http://paste.test/")[0] == 407


def test_a_users_proxy_that_refuses_or_cannot_be_used_is_named(sandbox, internet, monkeypatch):
    inside = sandbox("files.test")
    monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{internet.server_port}")
    assert "your own proxy answered 407" in inside.ask("https://files.test/")[1]
    monkeypatch.setenv("HTTPS_PROXY", f"socks5://{LOGIN}@127.0.0.1:{internet.server_port}")
    status, text = inside.ask("https://files.test/")
    assert status == 502 and "http://HOST:PORT" in text and LOGIN not in text


def test_a_malformed_huge_or_endless_request_is_refused_and_holds_no_memory(sandbox, monkeypatch):
    monkeypatch.setattr(wire, "HEAD_SECONDS", 0.1)
    inside = sandbox("files.test")
    assert raw(inside, b"\x00\xff nonsense\r\n\r\n") == 400
    assert raw(inside, b"GET http://files.test/ HTTP/1.1\r\nHost: a\r\nNever: end") == 408
    monkeypatch.undo()
    tracemalloc.start()
    with socket.create_connection(("127.0.0.1", inside.proxy.port), 9) as line:
        with suppress(OSError):
            for _ in range(300):
                line.sendall(b"A" * 100_000)
        assert b" 431 " in line.recv(100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


def test_idle_connections_give_way_to_one_with_work(sandbox, stack, monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 3)
    monkeypatch.setattr(server, "IDLE_SECONDS", 0.2)
    inside = sandbox("files.test")
    address = ("127.0.0.1", inside.proxy.port)
    idle = [stack.enter_context(socket.create_connection(address, 5)) for _ in range(3)]
    assert inside.ask("http://files.test/")[0] == 200 and idle[0].recv(1) == b""
