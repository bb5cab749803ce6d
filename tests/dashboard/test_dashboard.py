import json
import os
import re
import signal
import socketserver
import sys
import threading
import time
from contextlib import closing, suppress
from datetime import datetime
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest

from hidratador.dashboard.server import Server
from hidratador.packets import jinja
from hidratador.reports import preview
from support.morning import Morning
from support.project import Project
from support.reviewing import InReview
from support.serving import Dashboard
from support.world import any_request, result_of


def exported(machine, *flags):
    path = machine.home / "board.html"
    machine("dashboard", "--export", path, *flags)
    return path.read_text()


def embedded(machine):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', exported(machine))[1])


def cards(machine):
    return {task["id"]: task | task["history"] for task in embedded(machine)["details"]}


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

    drop = "hidratador task-update 6 --field depends_on --value '' --repo acme/api --apply"
    assert [(c["needs_you"], c["reason"], c["action"]) for _, c in sorted(found.items())[:8]] == [
        (False, "", ""),
        (True, "No network", "/task budget 2000, then: /task retry"),
        (True, "the work is ready for review", "/task accept"),
        (False, "resource scope reserved by 1: src/api", ""),
        (False, "waiting for #1", ""),
        (True, "waiting for #404 (not found)", drop),
        (False, "waiting for approval", "/task ready"),
        (False, "", ""),
    ]
    assert found["9"]["turn"] == "person" and "lots" in found["9"]["reason"]
    assert found["1"]["owner"] == "worker-1" and found["1"]["expires_at"]


def test_the_exported_page_is_one_file_in_which_titles_stay_text(world):
    me, title = world.local(), "</script><!--<img src=x onerror=alert(1)>"
    me("task-add", "A", "--objective", "x", "--title", title)
    page = exported(me)
    assert "<img" not in page and page.count("</script>") == 2
    assert cards(me)["A"]["title"] == title
    assert "default-src &#39;none&#39;" in page and "unsafe" not in page
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_a_large_board_is_not_taken_for_a_runaway_template(world, monkeypatch):
    me, objective = world.local(), "word " * 10_000
    me("task-add", "A", "--objective", objective)
    monkeypatch.setattr(jinja, "MOST_CHARACTERS", 45_000)
    assert cards(me)["A"]["objective"] == objective.strip()


def test_an_export_that_cannot_or_must_not_be_written_is_refused(world):
    me = world.local()
    me("task-add", "A", "--objective", "x")
    me.refused("dashboard", "--export", me.home / "no" / "board.html", words="cannot write")
    me("backup", copy := me.home / "copy.sqlite")
    me.refused("dashboard", "--export", copy, words="is no export")
    assert me("--db", copy, "task-show", "A") and exported(me) and exported(me)
    me.refused("dashboard", "--export", me.db, words="the ledger itself")
    me.refused("dashboard", "--export", f"{me.db}-wal", words="the ledger itself")


@pytest.mark.parametrize("on_github", [False, True])
def test_every_step_that_is_offered_works_as_shown(world, on_github):
    morning = Morning(world, on_github)
    assert cards(morning.me)[morning.ids["held"]]["reason"] == "on hold; Stuck"
    for name in [name for name in morning.ids if name not in ("cancelled", "egg")]:
        steps = cards(morning.me)[task := morning.ids[name]]["steps"]
        assert steps, name
        for step in steps:
            morning.type(task, step["text"])
    morning.assert_all_can_go_on()


def test_a_task_has_its_history_and_the_board_its_days_spend(world):
    world.policy("daily_cost = 50")
    work = InReview(world)
    work.ci("failure", log="assert 1 == 2")
    me = world.machine()
    session = me.start(work.issue, owner="worker-2")
    me.checkpoint(session, summary="Found it")
    me.apply("fail", session, "--category", "tool", "--summary", "x" * 3000, "--cost", 1.25)

    history = world.machine()("task-show", work.id, "--history")["history"]

    second, first = history["attempts"]
    assert (first["attempt"], first["status"], first["evidence"]) == (
        1,
        "finished",
        "12 tests pass",
    )
    assert second.items() >= {"owner": "worker-2", "revision": "checks", "cost": 1.25}.items()
    assert second["checkpoints"][0]["summary"] == "Found it"
    assert history["failure"]["summary"] == second["summary"] == "x" * 3000
    assert [(c["name"], c["state"]) for c in history["pull"]["checks"]] == [("tests", "failed")]
    spent = embedded(world.machine())["spent"]
    assert (spent["cost"], spent["cap"]) == (1.25, 50)
    assert [(task["id"], task["cost"]) for task in spent["tasks"]] == [(work.id, 1.25)]


def test_the_history_has_peoples_reasons_and_answers_but_no_hidden_text_or_secret(world):
    me, issue = world.machine(), world.ready()
    me.apply("fail", me.start(issue), "--category", "question", "--summary", "Which port?")
    world.later()
    issue.comment(world.outsider, "Port 666")
    answer = issue.comment(world.admin, f"Port 81 <!-- unseen --> ghp_{'a1B2' * 9}")
    world.later()
    me.apply("fail", me.start(issue), "--category", "tool", "--summary", "Stuck")
    issue.comment(world.writer, "/task cancel The probe is gone")
    me.apply("poll")

    cancel, answered, ready = me("task-show", issue, "--history")["history"]["events"]

    assert cancel.items() >= {"verb": "cancel", "attempt": 2, "text": "The probe is gone"}.items()
    assert (cancel["actor"], answered["attempt"], ready["verb"]) == (world.writer.login, 1, "ready")
    assert answered["text"].startswith("Port 81")
    assert "unseen" not in answered["text"] and "a1B2" not in answered["text"]
    answer.edit(world.outsider, "Port 666")
    world.later()
    assert "666" not in json.dumps(me("task-show", issue, "--history")["history"])


def test_an_export_has_what_task_show_has_even_for_what_is_not_written_yet(world):
    me, work, silent, plain = world.machine(), InReview(world), world.ready(), world.ready()
    me.checkpoint(me.start(silent), summary="Route added")
    me.apply("poll")
    work.ci("success")
    work.review("APPROVED")
    world.later(1000)

    found = {task["id"]: task for task in embedded(me)["details"]}

    assert found[str(silent)]["history"]["attempts"][0]["status"] == "expired"
    for task in (work.id, str(silent), str(plain)):
        shown = me("task-show", task, "--history")
        for key in ("failure", "attempts", "events", "pull", "reason"):
            assert found[task]["history"][key] == shown["history"][key], key


def test_the_cap_lifts_when_enough_of_the_spending_is_a_day_old(world):
    world.policy("daily_cost = 5")
    me, times = world.machine(), []
    for cost in (1, 3, 3):
        me.apply("release", me.start(world.ready()), "--cost", cost)
        times.append(world.github.clock.now())
        world.later(3600)

    (ask,) = embedded(me)["asks"]
    until = datetime.fromisoformat(re.search(r"until (\S+Z)", ask["action"])[1]).timestamp()

    assert until == pytest.approx(times[1] + 86_400, abs=10)
    world.later(until - world.github.clock.now() - 30)
    assert me("next")["tasks"] == []
    world.later(31)
    assert me("next")["tasks"] and embedded(me)["asks"] == []


def test_on_the_local_board_too_the_days_spend_is_that_of_the_last_day(world):
    me = world.local()
    me.db.parent.mkdir()
    (me.db.parent / "hidratador.toml").write_text("daily_cost = 5")
    me("task-add", "A", "--objective", "x")
    me("release", me.start("A"), "--cost", 6)
    assert [ask["cause"] for ask in embedded(me)["asks"]] == ["daily_cost"]

    world.later(86_401)

    board = embedded(me)
    assert (board["spent"]["cost"], board["spent"]["tasks"], board["asks"]) == (0, [], [])


def test_a_transcript_needs_the_printed_key_and_is_in_no_export(world):
    project, task = Project(world, logs=7), world.ready()
    project.deliver(task, "echo ok >health.py; echo Thinking aloud")
    served, path = Dashboard(project.me), "/api/transcript?task=1&attempt=1"
    assert served.json("/api/task?task=1")["logged"] == [1]
    for wrong in ({}, {"Authorization": "Bearer "}, {"Authorization": "Bearer caf\xe9"}):
        assert served.ask(path, **wrong).status == 403
    key = {"Authorization": f"Bearer {served.key}"}
    log = json.loads(served.ask(path, **key).text)
    assert "Thinking aloud" in log["text"]
    assert json.loads(served.ask(f"{path}&known={log['version']}", **key).text)["text"] is None
    assert served.ask("/api/transcript?task=../1&attempt=1", **key).status == 404
    assert served.ask("/api/task?task=2").status == 404
    open_to_all = served.ask("/").text + served.ask("/api/task?task=1").text + exported(project.me)
    assert "Thinking aloud" not in open_to_all and served.key not in open_to_all


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who connected")
def test_it_answers_only_the_user_who_started_it(world, monkeypatch):
    with Server(0) as server, server.serving(None):

        def status():
            with closing(HTTPConnection("127.0.0.1", server.server_address[1])) as connection:
                connection.request("GET", "/nothing")
                return connection.getresponse().status

        assert status() == 404
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        assert status() == 403


def test_where_the_user_cannot_be_told_the_address_is_a_secret(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    pages = SimpleNamespace(tasks=lambda _: {"tasks": [{"id": "A"}]})
    with Server(0) as server, server.serving(pages):
        assert preview.read_feed(server.url_with_key, {})["tasks"] == [{"id": "A"}]
        for path in ("/api/tasks", "/", "/api/board", f"/{'a' * 22}/api/tasks"):
            with closing(HTTPConnection("127.0.0.1", server.server_address[1])) as connection:
                connection.request("GET", path)
                assert connection.getresponse().status == 403


def test_the_server_answers_only_reads_addressed_to_this_machine(world):
    me = world.local()
    served = Dashboard(me)
    for name in "ABC":
        me("task-add", name, "--objective", "x")
    me("triage", "B")

    assert [row["id"] for row in served.json("/api/tasks")["tasks"]] == ["A", "C", "B"]
    feed = me("dashboard-preview", "--url", served.url, "--status", "inbox", "--offset", 1)
    assert feed["total"] == 2 and feed["tasks"][0].items() >= {"id": "C", "objective": "x"}.items()
    assert [row["id"] for row in served.json("/api/tasks?offset=1&limit=1")["tasks"]] == ["C"]
    assert [row["id"] for row in served.json("/api/tasks?offset=2")["tasks"]] == ["B"]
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
