import json
import re
import signal
import socketserver
import threading
import time
from contextlib import suppress

import pytest

from hidratador.reports import preview
from support.serving import Dashboard
from support.world import any_request, result_of


def exported(machine, *flags):
    path = machine.home / "board.html"
    machine("dashboard", "--export", path, *flags)
    return path.read_text()


def cards(machine):
    data = re.search(r'type="application/json">(.*?)</script>', exported(machine))[1]
    return {card["id"]: card for card in json.loads(data)["cards"]}


def eventually(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def test_cards_say_why_a_task_waits_and_which_need_a_person(world):
    me = world.machine()
    me.start(world.ready(scope="src/api"), owner="worker-1")
    session = me.start(world.ready(budget="1k"))
    me.apply("fail", session, "--category", "tool", "--summary", "No network", "--tokens", 1000)
    me.finish(world.ready())
    world.ready(scope="src/api/auth")
    world.ready(depends_on="#1")
    world.ready(depends_on="#404")
    world.issue(labels=["station:inbox"])
    world.ready()
    world.ready(budget="lots")

    with world.no_writes():
        found = cards(me)

    assert [(c["needs_you"], c["reason"], c["action"]) for _, c in sorted(found.items())[:8]] == [
        (False, "", ""),
        (True, "tool: No network", "/task budget N, then: /task retry"),
        (True, "the work is ready for review", "/task accept"),
        (False, "resource scope reserved by 1: src/api", ""),
        (False, "waiting for #1", ""),
        (True, "waiting for #404 (not found)", ""),
        (False, "waiting for approval", ""),
        (False, "", ""),
    ]
    assert found["9"]["needs_you"] and "lots" in found["9"]["reason"]
    assert found["1"]["owner"] == "worker-1" and found["1"]["expires_at"]


def test_the_exported_page_is_one_file_in_which_titles_stay_text(world):
    me, title = world.local(), "</script><!--<img src=x onerror=alert(1)>"
    me("task-add", "A", "--objective", "x", "--title", title)
    page = exported(me)
    assert "<img" not in page and page.count("</script>") == 2
    assert cards(me)["A"]["title"] == title
    assert "default-src &#39;none&#39;" in page and "unsafe" not in page
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_an_export_that_cannot_or_must_not_be_written_is_refused(world):
    me = world.local()
    me("task-add", "A", "--objective", "x")
    me.refused("dashboard", "--export", me.home / "no" / "board.html", words="cannot write")
    me.refused("dashboard", "--export", me.db, words="the ledger itself")
    assert me.status("A") == "INBOX"


def test_the_server_answers_only_reads_addressed_to_this_machine(world):
    me = world.local()
    served = Dashboard(me)
    for name in "ABC":
        me("task-add", name, "--objective", "x")
    me("triage", "B")

    assert [row["id"] for row in served.json("/api/tasks")["tasks"]] == ["A", "C", "B"]
    feed = me("dashboard-preview", "--url", served.url, "--status", "inbox", "--offset", 1)
    assert feed["total"] == 2 and feed["tasks"][0].items() >= {"id": "C", "objective": "x"}.items()
    assert len(served.json("/api/tasks?limit=1")["tasks"]) == 1
    version = served.json("/api/board")["version"]
    assert served.json(f"/api/board?known={version}")["cards"] is None

    page = served.ask("/", Host=f"LOCALHOST:{served.port}")
    assert page.status == 200 and "frame-ancestors" in page.getheader("Content-Security-Policy")
    for host in ("example.test", "localhost.example.test", "127.0.0.1@example.test", ""):
        assert served.ask("/api/tasks", Host=host).status == 403
    for query in ("status=nope", "offset=-1", "limit=0", "limit=1001", "limit=x"):
        assert served.ask(f"/api/tasks?{query}").status == 400
    assert served.ask("/api/tasks", "POST").status == 405
    assert served.ask("/../ledger.sqlite").status == 404
    me.refused("dashboard", "--port", served.port, kind="Conflict", words="cannot listen")

    served.process.send_signal(signal.SIGINT)
    assert result_of(served.process)["exit"] == 130


def test_it_follows_github_without_writing_and_says_when_it_cannot(world):
    served = Dashboard(world.machine(), "--apply")
    with world.no_writes():
        world.ready()
        eventually(lambda: served.json("/api/tasks?status=READY")["tasks"])
        world.github.exhaust(world.bot)
        eventually(lambda: served.json("/api/board")["trouble"])
    assert served.json("/api/tasks")["total"] == 1


def test_a_bad_token_is_refused_before_anything_is_served(world):
    world.github.fail(any_request, 401, times=None)
    world.machine().refused("dashboard", "--port", 0, words="refused the token")


@pytest.fixture
def feed():
    """Starts a server that sends the given chunks, and gives its address."""
    chunks = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(65_536)
            with suppress(OSError):
                for chunk in chunks[0]:
                    self.request.sendall(chunk)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield lambda sent: chunks.append(sent) or f"http://localhost:{server.server_address[1]}/"
        server.shutdown()


OK = b"HTTP/1.0 200 OK\r\n\r\n"


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("http://dashboard.invalid/", "dashboard host 'dashboard.invalid' is not loopback"),
        ("http://localhost.invalid/", "is not loopback"),
        ("https://{ours}/", "http://"),
        ("{ours}", "http://"),
        ("http://me:secret@{ours}/", "credentials"),
        ("http://[::1/", "malformed"),
        ("http://localhost:99999/", "malformed"),
    ],
)
def test_the_preview_refuses_other_addresses_before_it_connects(world, url, words):
    url = url.format(ours=world.github.url.removeprefix("http://"))
    result = world.local().refused("dashboard-preview", "--url", url, words=words)
    assert result["exit"] == 2 and "secret" not in str(result) and world.github.log == []


def test_the_preview_ignores_proxies(world, feed):
    me = world.local()
    me.env |= dict.fromkeys(("http_proxy", "HTTP_PROXY", "ALL_PROXY"), world.github.url)
    url = feed([OK, b'{"tasks": [{"id": "A"}]}']) + "café menu"
    assert me("dashboard-preview", "--url", url)["tasks"] == [{"id": "A"}]
    assert world.github.log == []


@pytest.mark.parametrize(
    ("chunks", "words"),
    [
        ([b"HTTP/1.0 302 Found\r\nLocation: /elsewhere\r\n\r\n"], "redirect"),
        ([b"HTTP/1.0 500 Oops\r\n\r\n"], "answered 500"),
        ([b"SSH-2.0\r\n"], "cannot read"),
        ([OK, b'{"tasks": []}', *[b" " * 2**20] * 8], "8 MiB"),
        ([OK, b"<html>"], "not JSON"),
        ([OK, b"[" * 100_000], "not JSON"),
        ([OK, b'{"tasks": [1]}'], "not JSON"),
        ([OK, b'{"tasks": [{"id": NaN}]}'], "not JSON"),
    ],
)
def test_the_preview_refuses_what_is_no_feed(world, feed, chunks, words):
    world.local().refused("dashboard-preview", "--url", feed(chunks), kind="adapter", words=words)


@pytest.mark.parametrize("opening", [OK, b"HTTP/1.0 200 OK\r\nSlow: "])
def test_a_reply_that_trickles_is_cut_off(world, feed, monkeypatch, opening):
    def trickle():
        yield opening
        for _ in range(500):
            time.sleep(0.01)
            yield b" "

    monkeypatch.setattr(preview, "SECONDS", 0.1)
    world.local().refused("dashboard-preview", "--url", feed(trickle()), words="within 0.1 s")
